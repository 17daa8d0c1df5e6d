/* PBM, PGM, PPM, PAM and PFM. They are read and written here because libvips and FFmpeg 5.1 misread maxval,
 * short files and PFM's row order, and so that every build has one kind of file. */
#include "media/names.h"
#include "media/writer.h"

#include <ctype.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int channel_count(const pxf_image_desc *desc)
{
    return pxf_format_describe(desc->format)->channels;
}

static void flip_rows(void *pixels, const pxf_layout *layout, pxf_planes *planes)
{
    planes->data[0] = (char *)pixels + layout->bytes - layout->row_bytes[0];
    planes->stride[0] = -(ptrdiff_t)layout->row_bytes[0];
}

/* ---- Reading ---- */

typedef struct netpbm_source {
    pxf_input *input;
    int64_t position; /* of the byte after the buffer's */
    uint8_t buffer[4096];
    size_t at, size;
    pxf_status status; /* of the last read */
    void *pixels;
    int page;
} netpbm_source;

typedef struct header {
    int kind; /* the byte after the P */
    long width, height, channels, maxval;
    bool little_endian;
} header;

bool pxf_netpbm_reads(const pxf_input *input)
{
    const uint8_t *head = input->head;
    return input->head_size >= 3 && head[0] == 'P' && head[1] && strchr("1234567Ff", head[1]) &&
           (isspace(head[2]) || head[2] == '#');
}

static int peek_byte(netpbm_source *source)
{
    if (source->at == source->size && source->status == PXF_OK) {
        size_t size = sizeof source->buffer;
        source->status = pxf_input_read(source->input, source->position, source->buffer, &size);
        source->at = 0;
        source->size = source->status == PXF_OK ? size : 0;
        source->position += source->size;
    }
    return source->at < source->size ? source->buffer[source->at] : EOF;
}

static pxf_status ended_early(const netpbm_source *source)
{
    return source->status != PXF_OK ? source->status : pxf_input_cut_off(source->input);
}

static pxf_status read_bytes(netpbm_source *source, uint8_t *bytes, size_t size)
{
    size_t done = PXF_MIN(size, source->size - source->at);
    memcpy(bytes, source->buffer + source->at, done);
    source->at += done;
    for (size_t got; done < size; done += got, source->position += got) {
        got = size - done;
        PXF_TRY(pxf_input_read(source->input, source->position, bytes + done, &got));
        if (!got)
            return pxf_input_cut_off(source->input);
    }
    return PXF_OK;
}

/* Passes white space and comments, and gives the byte after them. */
static int skip_space(netpbm_source *source)
{
    bool comment = false;
    int byte;
    for (; (byte = peek_byte(source)) != EOF && (comment || isspace(byte) || byte == '#'); source->at++)
        comment = byte == '#' || (comment && byte != '\n' && byte != '\r');
    return byte;
}

typedef char word[40];

static pxf_status read_word(netpbm_source *source, word text, size_t most)
{
    size_t length = 0;
    for (int byte = skip_space(source); length < most && byte != EOF && !isspace(byte) && byte != '#';) {
        text[length++] = (char)byte;
        source->at++;
        byte = length < most ? peek_byte(source) : EOF;
    }
    text[length] = 0;
    return length ? PXF_OK : ended_early(source);
}

static pxf_status read_number(netpbm_source *source, size_t digits, long least, long most, long *number)
{
    word text;
    char *end;
    PXF_TRY(read_word(source, text, digits));
    *number = strtol(text, &end, 10);
    if (*end || *number < least || *number > most)
        return pxf_fail(PXF_ERROR_FILE, "the file is damaged: a number from %ld to %ld is missing", least,
                        most);
    return PXF_OK;
}

static pxf_status read_size(netpbm_source *source, long most, long *number)
{
    return read_number(source, sizeof(word) - 1, 1, most, number);
}

static pxf_status read_pam_header(netpbm_source *source, header *head)
{
    for (;;) {
        word key;
        PXF_TRY(read_word(source, key, sizeof key - 1));
        if (!strcmp(key, "ENDHDR"))
            break;
        if (!strcmp(key, "WIDTH") || !strcmp(key, "HEIGHT"))
            PXF_TRY(read_size(source, INT32_MAX, *key == 'W' ? &head->width : &head->height));
        else if (!strcmp(key, "DEPTH"))
            PXF_TRY(read_size(source, PXF_MAX_CHANNELS, &head->channels));
        else if (!strcmp(key, "MAXVAL"))
            PXF_TRY(read_size(source, UINT16_MAX, &head->maxval));
        else if (!strncmp(key, "CMYK", 4))
            return pxf_fail(PXF_ERROR_UNSUPPORTED, "a PAM file in CMYK cannot be read");
    }
    return head->width && head->height ? PXF_OK : pxf_fail(PXF_ERROR_FILE, "the header gives no size");
}

static pxf_status read_header(netpbm_source *source, header *head)
{
    word text;
    PXF_TRY(read_word(source, text, 2));
    if (text[0] != 'P' || !text[1] || !strchr("1234567Ff", text[1]))
        return pxf_fail(PXF_ERROR_FILE, "the file is damaged: what follows an image is not another");
    *head = (header){.kind = text[1], .channels = strchr("36F", text[1]) ? 3 : 1, .maxval = 1};
    if (head->kind == '7') {
        PXF_TRY(read_pam_header(source, head));
    } else {
        PXF_TRY(read_size(source, INT32_MAX, &head->width));
        PXF_TRY(read_size(source, INT32_MAX, &head->height));
    }
    if (strchr("2356", head->kind))
        PXF_TRY(read_size(source, UINT16_MAX, &head->maxval));
    if (isalpha(head->kind)) {
        PXF_TRY(read_word(source, text, sizeof text - 1));
        head->little_endian = text[0] == '-';
    }
    return PXF_OK;
}

/* One byte of white space ends the header. Some Windows programs write two, which the file's size shows. */
static void skip_header_end(netpbm_source *source, int64_t raster_bytes)
{
    bool return_first = peek_byte(source) == '\r';
    source->at += source->at < source->size;
    int64_t left = source->input->size - source->position + (int64_t)(source->size - source->at);
    if (return_first && left == raster_bytes + 1 && peek_byte(source) == '\n')
        source->at++;
}

static pxf_status read_text_samples(netpbm_source *source, const header *head, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        long value;
        PXF_TRY(read_number(source, head->kind == '1' ? 1 : sizeof(word) - 1, 0, head->maxval, &value));
        if (head->maxval > UINT8_MAX)
            ((uint16_t *)source->pixels)[i] = htobe16(value);
        else
            ((uint8_t *)source->pixels)[i] = head->kind == '1' ? !value : value;
    }
    return PXF_OK;
}

static pxf_status read_bits(netpbm_source *source, const header *head)
{
    skip_header_end(source, PXF_DIVIDE_UP(head->width, 8) * head->height);
    for (long y = 0; y < head->height; y++) {
        uint8_t *row = (uint8_t *)source->pixels + y * head->width;
        PXF_TRY(read_bytes(source, row, PXF_DIVIDE_UP(head->width, 8)));
        for (long x = head->width - 1; x >= 0; x--)
            row[x] = !(row[x / 8] >> (7 - x % 8) & 1);
    }
    return PXF_OK;
}

/* To the host's byte order, and from 0..maxval to 0..white. */
static void normalize(void *pixels, size_t count, const header *head, uint32_t white)
{
    uint32_t maxval = head->maxval;
    if (isalpha(head->kind)) {
        for (uint32_t *sample = pixels; count--; sample++)
            *sample = head->little_endian ? le32toh(*sample) : be32toh(*sample);
    } else if (maxval > UINT8_MAX) {
        for (uint16_t *sample = pixels; count--; sample++) {
            uint32_t value = PXF_MIN(be16toh(*sample), maxval);
            *sample = white == maxval ? value : (value * white + maxval / 2) / maxval;
        }
    } else if (maxval != white) {
        for (uint8_t *sample = pixels; count--; sample++)
            *sample = (PXF_MIN(*sample, maxval) * white + maxval / 2) / maxval;
    }
}

static pxf_image_desc describe(const header *head)
{
    bool floats = isalpha(head->kind), wide = head->maxval > UINT8_MAX;
    pxf_sample sample = floats ? PXF_SAMPLE_F32 : wide ? PXF_SAMPLE_U16 : PXF_SAMPLE_U8;
    bool whole_bits = wide && head->maxval < UINT16_MAX && !(head->maxval & (head->maxval + 1));
    return (pxf_image_desc){.format = pxf_interleaved_format((int)head->channels, sample),
                            .width = (int)head->width,
                            .height = (int)head->height,
                            .range = PXF_RANGE_FULL,
                            .transfer = floats ? 0 : PXF_TRANSFER_SRGB,
                            .bits = whole_bits ? __builtin_popcountl(head->maxval) : 0};
}

static pxf_status source_open(pxf_reader *reader)
{
    ((netpbm_source *)reader->state)->input = &reader->input;
    double rate = reader->options.rate ? reader->options.rate : PXF_DEFAULT_RATE;
    reader->info = (pxf_media_info){.codec = "netpbm", .lossless = true, .rate = rate, .frames = 1};
    return PXF_OK;
}

static pxf_status source_next(pxf_reader *reader, pxf_stored_frame *frame)
{
    netpbm_source *source = reader->state;
    if (skip_space(source) != 'P')
        return source->status == PXF_OK ? PXF_END : source->status;
    header head;
    pxf_layout layout;
    PXF_TRY(read_header(source, &head));
    frame->desc = describe(&head);
    PXF_TRY(pxf_image_layout(&frame->desc, &layout));
    if (reader->input.size >= 0 && layout.bytes / 8 > (size_t)reader->input.size)
        return pxf_input_cut_off(&reader->input);
    PXF_TRY(pxf_frame_allocate(&frame->desc, &source->pixels, &layout));
    size_t count = head.width * head.height * head.channels;
    if (head.kind <= '3') {
        PXF_TRY(read_text_samples(source, &head, count));
    } else if (head.kind == '4') {
        PXF_TRY(read_bits(source, &head));
    } else {
        skip_header_end(source, (int64_t)layout.bytes);
        PXF_TRY(read_bytes(source, source->pixels, layout.bytes));
    }
    normalize(source->pixels, count, &head, (1U << PXF_MIN(pxf_desc_depth(&frame->desc), 16)) - 1);
    frame->planes.data[0] = source->pixels;
    if (isalpha(head.kind))
        flip_rows(source->pixels, &layout, &frame->planes);
    if (!source->page && skip_space(source) == 'P') {
        reader->info.kind = PXF_MEDIA_PAGES;
        reader->info.frames = 0;
    }
    frame->duration = 1 / reader->info.rate;
    frame->time = source->page++ * frame->duration;
    return PXF_OK;
}

static void source_close(pxf_reader *reader)
{
    free(((netpbm_source *)reader->state)->pixels);
}

const pxf_source pxf_netpbm_source = {
    .state_size = sizeof(netpbm_source), .open = source_open, .next = source_next, .close = source_close};

/* ---- Writing; the state is the byte after the P ---- */

static pxf_status sink_open(pxf_writer *writer)
{
    const pxf_writer_options *options = &writer->options;
    if (options->codec || options->encode_count)
        return pxf_fail(PXF_ERROR_ARGUMENT, "%s: such a file takes neither --codec nor --encode",
                        writer->name);
    writer->many_frames = options->source && options->source->info.kind == PXF_MEDIA_PAGES;
    writer->encoder = "netpbm";
    return PXF_OK;
}

static pxf_status sink_choose(pxf_writer *writer)
{
    bool bitmap = pxf_name_is_one_of(writer->path, "pbm"), pam = pxf_name_is_one_of(writer->path, "pam");
    bool floats = pxf_name_is_one_of(writer->path, "pfm"), gray = pxf_name_is_one_of(writer->path, "pbm pgm");
    int colors = gray ? 1 : pxf_name_is_one_of(writer->path, "ppm") ? 3 : 0;
    pxf_image_desc *stored = &writer->stored;
    *stored = pxf_writer_interleaved(writer, floats ? PXF_FLOAT_DEPTH : bitmap ? 8 : 16, colors, pam);
    int channels = channel_count(stored), depth = pxf_desc_depth(&writer->given);
    if (floats) {
        stored->format = pxf_interleaved_format(channels, PXF_SAMPLE_F32);
        stored->bits = 0;
    } else if (!bitmap && depth > 8 && depth < 16) {
        stored->bits = depth;
    }
    if (gray && !writer->frames && pxf_format_describe(writer->given.format)->family != PXF_FAMILY_GRAY)
        pxf_media_warn(&writer->options.hooks, writer->name, "cannot hold the input's colour");
    *(char *)writer->state = floats ? "fF"[channels > 1] : pam ? '7' : bitmap ? '4' : "56"[channels > 1];
    writer->holds = pam ? PXF_EXTRA_ALPHA : 0;
    return PXF_OK;
}

static pxf_status write_header(pxf_writer *writer, char kind)
{
    static const char *const tuples[] = {"GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"};
    const pxf_image_desc *desc = &writer->stored;
    int channels = channel_count(desc), maxval = (1 << PXF_MIN(pxf_desc_depth(desc), 16)) - 1;
    char text[128];
    int length = sprintf(text, "P%c\n%d %d\n", kind, desc->width, desc->height);
    if (kind == '7')
        length = sprintf(text, "P7\nWIDTH %d\nHEIGHT %d\nDEPTH %d\nMAXVAL %d\nTUPLTYPE %s\nENDHDR\n",
                         desc->width, desc->height, channels, maxval, tuples[channels - 1]);
    else if (isalpha(kind))
        length += sprintf(text + length, "%s\n", BYTE_ORDER == LITTLE_ENDIAN ? "-1.0" : "1.0");
    else if (kind != '4')
        length += sprintf(text + length, "%d\n", maxval);
    return pxf_output_write(&writer->output, text, length);
}

static bool has_grays(const uint8_t *pixels, size_t count)
{
    for (; count--; pixels++)
        if (*pixels != 0 && *pixels != UINT8_MAX)
            return true;
    return false;
}

/* In place; returns the new size. */
static size_t pack_bits(uint8_t *pixels, int width, int height)
{
    uint8_t *packed = pixels;
    for (const uint8_t *row = pixels; height--; row += width)
        for (int x = 0; x < width; x += 8) {
            int byte = 0;
            for (int bit = 0; bit < 8; bit++)
                byte = byte << 1 | (x + bit < width && row[x + bit] < 128);
            *packed++ = byte;
        }
    return packed - pixels;
}

static pxf_status sink_submit(pxf_writer *writer, double time, double duration)
{
    (void)time, (void)duration;
    char kind = *(char *)writer->state;
    const pxf_image_desc *desc = &writer->stored;
    size_t bytes = writer->layout.bytes, row_bytes = writer->layout.row_bytes[0];
    PXF_TRY(write_header(writer, kind));
    if (isalpha(kind)) {
        for (; bytes; bytes -= row_bytes)
            PXF_TRY(pxf_output_write(&writer->output, (char *)writer->pixels + bytes - row_bytes, row_bytes));
        return PXF_OK;
    }
    if (kind == '4' && has_grays(writer->pixels, bytes))
        pxf_media_warn(&writer->options.hooks, writer->name, "holds only black and white");
    if (kind == '4')
        bytes = pack_bits(writer->pixels, desc->width, desc->height);
    if (pxf_format_describe(desc->format)->sample == PXF_SAMPLE_U16)
        for (uint16_t *sample = writer->pixels, *end = sample + bytes / 2; sample < end; sample++)
            *sample = htobe16(*sample);
    return pxf_output_write(&writer->output, writer->pixels, bytes);
}

const pxf_sink pxf_netpbm_sink = {
    .state_size = 1, .open = sink_open, .choose = sink_choose, .submit = sink_submit};
