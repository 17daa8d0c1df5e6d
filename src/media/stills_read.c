/* Still images, pages and animations, through libvips. The file's first bytes choose one loader; libvips'
 * own search would offer a damaged file to ImageMagick. */
#include "media/chunks.h"
#include "media/names.h"
#include "media/stills.h"
#include "media/tiff.h"

#include <stdlib.h>
#include <string.h>

enum { STRIP_ROWS = 16 };

typedef struct loader {
    const char *codec, *operation;
    pxf_media_kind several; /* what more than one image in such a file is */
    size_t offset, size;
    const char *magic;
} loader;

#define MAGIC(offset, literal) offset, sizeof(literal) - 1, literal

static const loader tiff_loader = {"tiff", "tiffload_source", .several = PXF_MEDIA_PAGES};
static const loader loaders[] = {
    {"png", "pngload_source", PXF_MEDIA_STILL, MAGIC(0, "\x89PNG")},
    {"jpeg", "jpegload_source", PXF_MEDIA_STILL, MAGIC(0, "\xFF\xD8\xFF")},
    {"webp", "webpload_source", PXF_MEDIA_ANIMATION, MAGIC(8, "WEBP")},
    {"gif", "gifload_source", PXF_MEDIA_ANIMATION, MAGIC(0, "GIF8")},
    {"heif", "heifload_source", PXF_MEDIA_PAGES, MAGIC(4, "ftyphei")},
    {"heif", "heifload_source", PXF_MEDIA_PAGES, MAGIC(4, "ftypmif1")},
    {"avif", "heifload_source", PXF_MEDIA_PAGES, MAGIC(4, "ftypavif")},
    {"jxl", "jxlload_source", PXF_MEDIA_ANIMATION, MAGIC(0, "\xFF\x0A")},
    {"jxl", "jxlload_source", PXF_MEDIA_ANIMATION, MAGIC(4, "JXL ")},
    {"jpeg2000", "jp2kload_source", PXF_MEDIA_STILL, MAGIC(4, "jP  ")},
};

typedef struct still_source {
    const loader *loader;
    VipsFailOn fail_on;
    VipsImage *image; /* the current page, or all of an animation, with the file's metadata */
    bool spent;       /* `image` can be read only once, and has been */
    pxf_stored_frame frame;
    void *pixels;
    int page, pages;
    double time;
    pxf_chunks chunks;
} still_source;

static pxf_status damaged(void)
{
    static const char doing[] = "the file is damaged or cut off";
    pxf_vips_fail(PXF_ERROR_FILE, doing);
    const char *reason = pxf_error_message() + strlen(doing);
    if (strcasestr(reason, "not supported") || strcasestr(reason, "unsupported"))
        return pxf_fail(PXF_ERROR_FILE, "libvips cannot read this kind of file%s", reason);
    return PXF_ERROR_FILE;
}

static const loader *find_loader(const pxf_input *input)
{
    for (int i = 0; i < PXF_COUNT(loaders); i++)
        if (pxf_input_has(input, loaders[i].offset, loaders[i].magic, loaders[i].size))
            return &loaders[i];
    return pxf_tiff_begins(input) ? &tiff_loader : NULL;
}

bool pxf_vips_reads(const pxf_input *input)
{
    return find_loader(input);
}

static bool is(const still_source *source, const char *codec)
{
    return !strcmp(source->loader->codec, codec);
}

/* Reads the header, with the loader's `option` ("page" or "n") set to `value` unless that is 0. */
static pxf_status load(pxf_reader *reader, const char *option, int value)
{
    still_source *source = reader->state;
    VipsSource *bytes = vips_source_new_from_memory(reader->input.head, reader->input.head_size);
    VipsOperation *operation = bytes ? vips_operation_new(source->loader->operation) : NULL;
    VipsImage *loaded = NULL, *own = NULL;
    if (operation) {
        g_object_set(operation, "source", bytes, "access", VIPS_ACCESS_SEQUENTIAL, "fail_on", source->fail_on,
                     value ? option : NULL, value, NULL);
        if (is(source, "tiff")) /* else libvips 8.17 and later refuse a strip of more than 50 MB */
            pxf_vips_default(operation, "unlimited", TRUE);
        if (!vips_object_build(VIPS_OBJECT(operation)))
            g_object_get(operation, "out", &loaded, NULL);
        vips_object_unref_outputs(VIPS_OBJECT(operation));
    }
    bool failed = !loaded || vips_copy(loaded, &own, NULL);
    VIPS_UNREF(loaded);
    VIPS_UNREF(operation);
    VIPS_UNREF(bytes);
    pxf_vips_replace(&source->image, own);
    return failed ? damaged() : PXF_OK;
}

static pxf_status join_channels(VipsImage **image, pxf_tiff_stack stack)
{
    VipsImage *channels[PXF_MAX_CHANNELS] = {0}, *joined = NULL;
    bool failed = false;
    for (int i = 0; i < stack.channels && !failed; i++)
        failed = vips_crop(*image, &channels[i], 0, i * stack.step, (*image)->Xsize, stack.height, NULL);
    failed = failed || vips_bandjoin(channels, &joined, stack.channels, NULL);
    for (int i = 0; i < stack.channels; i++)
        VIPS_UNREF(channels[i]);
    pxf_vips_replace(image, joined);
    return failed ? damaged() : PXF_OK;
}

static bool is_animation(const still_source *source)
{
    return source->pages > 1 && source->loader->several == PXF_MEDIA_ANIMATION;
}

/* The current page, or all of an animation. */
static pxf_status load_current(void *state)
{
    pxf_reader *reader = state;
    still_source *source = reader->state;
    PXF_TRY(is_animation(source) ? load(reader, "n", -1) : load(reader, "page", source->page));
    return reader->stack.channels && !source->page ? join_channels(&source->image, reader->stack) : PXF_OK;
}

static double page_duration(const pxf_reader *reader, int page)
{
    const still_source *source = reader->state;
    int *delays = NULL, count = 0;
    if (reader->info.kind == PXF_MEDIA_ANIMATION && vips_image_get_typeof(source->image, "delay"))
        vips_image_get_array_int(source->image, "delay", &delays, &count);
    if (delays && page < count) /* browsers show a frame with no delay for 100 ms */
        return delays[page] > 0 ? delays[page] / 1000.0 : 0.1;
    return 1 / (reader->options.rate ? reader->options.rate : PXF_DEFAULT_RATE);
}

static void fill_info(pxf_reader *reader)
{
    still_source *source = reader->state;
    pxf_media_info *info = &reader->info;
    *info = (pxf_media_info){.kind = source->pages > 1 ? source->loader->several : PXF_MEDIA_STILL,
                             .codec = source->loader->codec,
                             .frames = source->pages,
                             .lossless = source->chunks.lossless};
    if (vips_image_get_typeof(source->image, "loop"))
        vips_image_get_int(source->image, "loop", &reader->plays);
    double duration = 0;
    for (int page = 0; page < source->pages; page++)
        duration += page_duration(reader, page);
    info->rate = source->pages / duration;
    info->duration = source->pages > 1 ? duration : 0;
}

/* Motion JPEG is JPEGs one after another, and so are photographs with a preview or a depth map. */
static bool is_motion_jpeg(const pxf_reader *reader)
{
    return PXF_WITH_FFMPEG && pxf_name_is_one_of(reader->path, "mjpeg mjpg");
}

static pxf_status source_open(pxf_reader *reader)
{
    still_source *source = reader->state;
    source->loader = find_loader(&reader->input);
    /* libjpeg only warns of data that ends early. */
    source->fail_on = is(source, "jpeg") ? VIPS_FAIL_ON_WARNING : VIPS_FAIL_ON_ERROR;
    if (reader->options.salvage)
        source->fail_on = VIPS_FAIL_ON_NONE;
    PXF_TRY(pxf_vips_start());
    if (is_motion_jpeg(reader) || !vips_type_find("VipsOperation", source->loader->operation))
        return PXF_AGAIN;
    PXF_TRY(pxf_input_load(&reader->input));
    source->chunks = pxf_chunks_scan(&reader->input);
    const pxf_chunks *chunks = &source->chunks;
    if (chunks->needs_ffmpeg) {
        reader->extras = chunks->extras;
        reader->plays = chunks->plays;
        return PXF_AGAIN;
    }
    reader->extras =
        chunks->extras & ~(PXF_EXTRA_ICC | PXF_EXTRA_EXIF); /* libvips has the last word on these */
    if (is(source, "tiff") && !reader->stack.channels)      /* after a seek, the file is rewritten already */
        reader->stack = pxf_tiff_stack_channels(&reader->input);
    PXF_TRY(pxf_vips_attempt(load_current, reader));
    source->pages = source->loader->several == PXF_MEDIA_STILL ? 1 : vips_image_get_n_pages(source->image);
    if (is_animation(source))
        PXF_TRY(pxf_vips_attempt(load_current, reader));
    fill_info(reader);
    return PXF_OK;
}

/* Replaces `*image` with what a libvips call made of it. */
#define APPLY(image, call, ...)                                                                              \
    do {                                                                                                     \
        VipsImage *result_;                                                                                  \
        if (call(*(image), &result_, __VA_ARGS__))                                                           \
            return pxf_vips_fail(PXF_ERROR_FILE, "cannot convert its colours");                              \
        pxf_vips_replace(image, result_);                                                                    \
    } while (0)

static pxf_status to_gray_or_rgb(VipsImage **image)
{
    VipsInterpretation space = (*image)->Type;
    if (space == VIPS_INTERPRETATION_CMYK || space == VIPS_INTERPRETATION_LAB ||
        space == VIPS_INTERPRETATION_LABS || space == VIPS_INTERPRETATION_LABQ ||
        space == VIPS_INTERPRETATION_XYZ) {
        bool wide = vips_format_sizeof((*image)->BandFmt) > 1;
        APPLY(image, vips_colourspace, wide ? VIPS_INTERPRETATION_RGB16 : VIPS_INTERPRETATION_sRGB, NULL);
        APPLY(image, vips_copy, NULL);
        vips_image_remove(*image, VIPS_META_ICC_NAME);
    }
    VipsBandFormat sample = (*image)->BandFmt;
    if ((*image)->Bands > PXF_MAX_CHANNELS || vips_band_format_iscomplex(sample))
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "it has %d channels of %s; up to 4 real ones can be read",
                        (*image)->Bands, vips_enum_nick(VIPS_TYPE_BAND_FORMAT, sample));
    if (sample == VIPS_FORMAT_UCHAR || sample == VIPS_FORMAT_USHORT)
        return PXF_OK;
    if (sample != VIPS_FORMAT_FLOAT)
        APPLY(image, vips_cast, VIPS_FORMAT_FLOAT, NULL); /* signed and 32-bit samples keep their values */
    if ((*image)->Bands == 2)
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "two channels of floats cannot be read");
    return PXF_OK;
}

static pxf_image_desc describe(const still_source *source, int height)
{
    const VipsImage *image = source->image;
    pxf_sample sample = image->BandFmt == VIPS_FORMAT_UCHAR    ? PXF_SAMPLE_U8
                        : image->BandFmt == VIPS_FORMAT_USHORT ? PXF_SAMPLE_U16
                                                               : PXF_SAMPLE_F32;
    return (pxf_image_desc){.format = pxf_interleaved_format(image->Bands, sample),
                            .width = image->Xsize,
                            .height = height,
                            .range = PXF_RANGE_FULL,
                            .transfer = sample == PXF_SAMPLE_F32 ? 0 : source->chunks.transfer,
                            .primaries = source->chunks.primaries};
}

static pxf_status decode_rows(still_source *source, int top, int height)
{
    pxf_stored_frame *frame = &source->frame;
    frame->orientation = vips_image_get_orientation(source->image);
    PXF_TRY(to_gray_or_rgb(&source->image));
    pxf_layout layout;
    frame->desc = describe(source, height);
    PXF_TRY(pxf_frame_allocate(&frame->desc, &source->pixels, &layout));
    frame->planes.data[0] = source->pixels;
    VipsRegion *region = vips_region_new(source->image);
    bool failed = !region;
    /* On this thread and a few rows at a time: loaders are serial, and libvips' thread pool only adds waits.
     */
    for (int y = 0; y < height && !failed; y += STRIP_ROWS) {
        VipsRect area = {0, top + y, frame->desc.width, PXF_MIN(STRIP_ROWS, height - y)};
        failed = vips_region_prepare(region, &area);
        for (int row = y; row < y + area.height && !failed; row++)
            memcpy((char *)source->pixels + row * layout.row_bytes[0], VIPS_REGION_ADDR(region, 0, top + row),
                   layout.row_bytes[0]);
    }
    VIPS_UNREF(region);
    return failed ? damaged() : PXF_OK;
}

static pxf_status decode(void *state)
{
    pxf_reader *reader = state;
    still_source *source = reader->state;
    if (source->spent)
        PXF_TRY(load_current(reader));
    bool animation = is_animation(source);
    int height = source->image->Ysize / (animation ? source->pages : 1);
    pxf_status status = decode_rows(source, animation ? source->page * height : 0, height);
    source->spent = status != PXF_OK || !animation;
    return status;
}

/* Many cameras and editors write JPEGs that libjpeg warns of, and decodes in full. */
static bool is_harmless(const char *warning)
{
    return strstr(warning, "extraneous bytes before marker") || strstr(warning, "Invalid SOS parameters") ||
           strstr(warning, "unknown JFIF revision") || strstr(warning, "Unknown Adobe color transform");
}

static pxf_status decode_despite_quirks(pxf_reader *reader)
{
    still_source *source = reader->state;
    pxf_status status = pxf_vips_attempt(decode, reader);
    if (status != PXF_ERROR_FILE || !is(source, "jpeg") || !is_harmless(pxf_error_message()))
        return status;
    pxf_media_warn(&reader->options.hooks, reader->name, "%s", strstr(pxf_error_message(), ": ") + 2);
    source->fail_on = VIPS_FAIL_ON_ERROR;
    return pxf_vips_attempt(decode, reader);
}

static void *note_extra(VipsImage *image, const char *name, GValue *value, void *extras)
{
    (void)image, (void)value;
    *(unsigned *)extras |= !strcmp(name, VIPS_META_EXIF_NAME)    ? PXF_EXTRA_EXIF
                           : !strcmp(name, VIPS_META_XMP_NAME)   ? PXF_EXTRA_XMP
                           : !strcmp(name, VIPS_META_ICC_NAME)   ? PXF_EXTRA_ICC
                           : !strcmp(name, VIPS_META_IPTC_NAME)  ? PXF_EXTRA_IPTC
                           : vips_isprefix("png-comment-", name) ? PXF_EXTRA_TEXT
                                                                 : 0;
    return NULL;
}

static pxf_status source_next(pxf_reader *reader, pxf_stored_frame *frame)
{
    still_source *source = reader->state;
    if (source->page == source->pages)
        return PXF_END;
    PXF_TRY(decode_despite_quirks(reader));
    *frame = source->frame;
    vips_image_map(source->image, note_extra, &reader->extras);
    const GByteArray *kept = source->chunks.kept;
    if (kept->len)
        vips_image_set_blob_copy(source->image,
                                 is(source, "png") ? PXF_META_PNG_CHUNKS : PXF_META_JPEG_CHUNKS, kept->data,
                                 kept->len);
    frame->time = source->time;
    frame->duration = page_duration(reader, source->page++);
    source->time += frame->duration;
    return PXF_OK;
}

static void source_close(pxf_reader *reader)
{
    still_source *source = reader->state;
    VIPS_UNREF(source->image);
    if (source->chunks.kept)
        g_byte_array_unref(source->chunks.kept);
    free(source->pixels);
}

const pxf_source pxf_vips_source = {
    .state_size = sizeof(still_source), .open = source_open, .next = source_next, .close = source_close};

VipsImage *pxf_vips_metadata(pxf_reader *reader)
{
    reader = pxf_reader_of(reader, &pxf_vips_source);
    return reader ? ((still_source *)reader->state)->image : NULL;
}
