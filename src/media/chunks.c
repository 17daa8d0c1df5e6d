/* The parts of PNG, JPEG and WebP files that libvips passes over, or gets wrong. */
#include "media/chunks.h"

#include <stdlib.h>
#include <string.h>

/* ---- PNG ---- */

enum { PNG_SIGNATURE_BYTES = 8, PNG_HEADER_BYTES = 33, PNG_FRAMING_BYTES = 12, SRGB_GAMMA = 45455 };

static void note_png_chunk(pxf_chunks *found, const uint8_t *chunk, size_t size)
{
    char name[5] = "";
    memcpy(name, chunk + 4, 4);
    const uint8_t *body = chunk + 8;
    bool word = size >= PNG_FRAMING_BYTES + 4;
    if (!strcmp(name, "acTL") && size >= PNG_FRAMING_BYTES + 8) {
        found->needs_ffmpeg = true;
        found->plays = (int)PXF_MIN(pxf_big32(body + 4), UINT16_MAX);
    } else if (!strcmp(name, "cICP") && word) {
        found->primaries = body[0];
        found->transfer = body[1];
    } else if (!strcmp(name, "gAMA") || !strcmp(name, "cHRM") || !strcmp(name, "sRGB")) {
        g_byte_array_append(found->kept, chunk, size);
        if (*name == 'g' && word && llabs((long long)pxf_big32(body) - SRGB_GAMMA) > 1000)
            found->extras |= PXF_EXTRA_GAMMA;
    }
    found->extras |= !strcmp(name, "eXIf") ? PXF_EXTRA_EXIF : !strcmp(name, "iCCP") ? PXF_EXTRA_ICC : 0;
}

static void scan_png(const pxf_input *input, pxf_chunks *found)
{
    found->lossless = true;
    for (size_t at = PNG_SIGNATURE_BYTES, size; at + PNG_FRAMING_BYTES <= input->head_size; at += size) {
        size = PNG_FRAMING_BYTES + (size_t)pxf_big32(input->head + at);
        if (size > input->head_size - at)
            break;
        if (PXF_INPUT_HAS(input, at + 4, "IEND")) { /* more images may follow it in a pipe */
            found->extras |= PXF_INPUT_HAS(input, at + size, "\x89PNG") ? PXF_EXTRA_PICTURES : 0;
            break;
        }
        note_png_chunk(found, input->head + at, size);
    }
}

static uint32_t crc32_of(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * size; bit++)
        crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0xEDB88320 : 0);
    return ~crc;
}

pxf_status pxf_png_write(pxf_output *output, const uint8_t *file, size_t size, const uint8_t *kept,
                         size_t kept_size, const pxf_image_desc *desc)
{
    enum { UNKNOWN = 2 };
    PXF_TRY(pxf_output_write(output, file, PNG_HEADER_BYTES));
    PXF_TRY(pxf_output_write(output, kept, kept_size));
    bool wide = desc->primaries == PXF_PRIMARIES_BT2020 || desc->primaries == PXF_PRIMARIES_P3;
    if (pxf_desc_is_hdr(desc) || (wide && desc->transfer)) {
        uint8_t chunk[16] = {
            0, 0, 0, 4, 'c', 'I', 'C', 'P', desc->primaries ? desc->primaries : UNKNOWN, desc->transfer,
            0, 1};
        memcpy(chunk + 12, &(uint32_t){GUINT32_TO_BE(crc32_of(chunk + 4, 8))}, 4);
        PXF_TRY(pxf_output_write(output, chunk, sizeof chunk));
    }
    return pxf_output_write(output, file + PNG_HEADER_BYTES, size - PNG_HEADER_BYTES);
}

/* ---- JPEG ---- */

enum { BASELINE = 0xC0, PROGRESSIVE = 0xC2, LOSSLESS = 0xC3, SCAN = 0xDA, APP0 = 0xE0, COMMENT = 0xFE };

/* Of the segment at `at`; 0 at the picture's data, or anything else that is no segment. */
static size_t segment_size(const uint8_t *file, size_t size, size_t at)
{
    if (at + 5 > size || file[at] != 0xFF || file[at + 1] == SCAN)
        return 0;
    size_t length = 2 + (size_t)(file[at + 2] << 8 | file[at + 3]);
    return length <= size - at ? length : 0;
}

static void scan_jpeg(const pxf_input *input, pxf_chunks *found)
{
    for (size_t at = 2, size; (size = segment_size(input->head, input->head_size, at)); at += size) {
        int marker = input->head[at + 1], precision = input->head[at + 4];
        found->needs_ffmpeg |=
            marker == LOSSLESS || (marker >= BASELINE && marker <= PROGRESSIVE && precision > 8);
        if (marker == COMMENT) {
            g_byte_array_append(found->kept, input->head + at, size);
            found->extras |= PXF_EXTRA_COMMENT;
        } else if (marker >= APP0) {
            found->extras |= PXF_INPUT_HAS(input, at + 4, "Exif\0")          ? PXF_EXTRA_EXIF
                             : PXF_INPUT_HAS(input, at + 4, "ICC_PROFILE\0") ? PXF_EXTRA_ICC
                             : PXF_INPUT_HAS(input, at + 4, "MPF\0")         ? PXF_EXTRA_PICTURES
                                                                             : 0;
        }
    }
}

pxf_status pxf_jpeg_write(pxf_output *output, const uint8_t *file, size_t size, const uint8_t *kept,
                          size_t kept_size)
{
    size_t at = 2; /* readers expect the application segments first */
    while (segment_size(file, size, at) && file[at + 1] >= APP0)
        at += segment_size(file, size, at);
    PXF_TRY(pxf_output_write(output, file, at));
    PXF_TRY(pxf_output_write(output, kept, kept_size));
    return pxf_output_write(output, file + at, size - at);
}

/* ---- WebP ---- */

enum { WEBP_FIRST_CHUNK = 12, WEBP_FRAME_HEADER_BYTES = 24, WEBP_FLAGS = 20, WEBP_EXIF_FLAG = 8 };

static size_t webp_chunk_size(const uint8_t *chunk)
{
    return 8 + PXF_ROUND_UP((size_t)pxf_little32(chunk + 4), 2);
}

/* By its first picture, which may be inside an animation's frame. */
static bool is_lossless_webp(const pxf_input *input)
{
    for (size_t at = WEBP_FIRST_CHUNK; at + 8 <= input->head_size;) {
        if (PXF_INPUT_HAS(input, at, "VP8L") || PXF_INPUT_HAS(input, at, "VP8 "))
            return input->head[at + 3] == 'L';
        at += PXF_INPUT_HAS(input, at, "ANMF") ? WEBP_FRAME_HEADER_BYTES : webp_chunk_size(input->head + at);
    }
    return false;
}

size_t pxf_webp_drop_exif(uint8_t *file, size_t size)
{
    for (size_t at = WEBP_FIRST_CHUNK, length; at + 8 <= size; at += length) {
        length = webp_chunk_size(file + at);
        if (memcmp(file + at, "EXIF", 4) != 0 || length > size - at)
            continue;
        size -= length;
        memmove(file + at, file + at + length, size - at);
        memcpy(file + 4, &(uint32_t){GUINT32_TO_LE(size - 8)}, 4);
        file[WEBP_FLAGS] &= ~WEBP_EXIF_FLAG;
        break;
    }
    return size;
}

pxf_chunks pxf_chunks_scan(const pxf_input *input)
{
    pxf_chunks found = {.transfer = PXF_TRANSFER_SRGB, .kept = g_byte_array_new()};
    if (PXF_INPUT_HAS(input, 0, "\x89PNG"))
        scan_png(input, &found);
    else if (PXF_INPUT_HAS(input, 0, "\xFF\xD8"))
        scan_jpeg(input, &found);
    else if (PXF_INPUT_HAS(input, 8, "WEBP"))
        found.lossless = is_lossless_webp(input);
    else
        found.lossless = PXF_INPUT_HAS(input, 0, "GIF8") || pxf_tiff_begins(input);
    found.extras |= pxf_tiff_has_own_tags(input) ? PXF_EXTRA_TIFF_TAGS : 0;
    return found;
}
