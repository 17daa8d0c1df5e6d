/* Saving still images, pages and animations, through libvips. An animation's frames wait in a temporary file
 * until the last is there, since libvips saves them as one tall image. */
#include "media/chunks.h"
#include "media/names.h"
#include "media/stills.h"
#include "media/tiff.h"
#include "media/writer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum kind { PNG, JPEG, WEBP, GIF, TIFF, AVIF, HEIF, JXL, JPEG2000 };
enum { PROFILES = PXF_EXTRA_EXIF | PXF_EXTRA_XMP | PXF_EXTRA_ICC };
enum { JXL_PROFILES = VIPS_MAJOR_VERSION > 8 || VIPS_MINOR_VERSION >= 16 ? PROFILES : PXF_EXTRA_ICC };

typedef struct saver {
    const char *extensions, *operation;
    int depth, quality; /* the most, and the default where it is lossy */
    int most_side;
    unsigned holds;
} saver;

static const saver savers[] = {
    [PNG] = {"png", "pngsave_buffer", 16, 0, PXF_MAX_SIDE,
             PXF_EXTRA_ALPHA | PROFILES | PXF_EXTRA_TEXT | PXF_EXTRA_GAMMA | PXF_EXTRA_HDR},
    [JPEG] = {"jpg jpeg jpe jfif", "jpegsave_buffer", 8, 95, 65500,
              PROFILES | PXF_EXTRA_IPTC | PXF_EXTRA_COMMENT},
    [WEBP] = {"webp", "webpsave_buffer", 8, 92, 16383, PXF_EXTRA_ALPHA | PROFILES},
    [GIF] = {"gif", "gifsave_buffer", 8, 0, 65535, PXF_EXTRA_ALPHA},
    [TIFF] = {"tif tiff", "tiffsave_buffer", PXF_FLOAT_DEPTH, 0, PXF_MAX_SIDE,
              PXF_EXTRA_ALPHA | PXF_EXTRA_XMP | PXF_EXTRA_ICC | PXF_EXTRA_IPTC},
    [AVIF] = {"avif", "heifsave_buffer", 16, 80, 16384, PXF_EXTRA_ALPHA | PROFILES},
    [HEIF] = {"heic heif", "heifsave_buffer", 16, 80, 16384, PXF_EXTRA_ALPHA | PROFILES},
    [JXL] = {"jxl", "jxlsave_buffer", 16, 92, PXF_MAX_SIDE, PXF_EXTRA_ALPHA | JXL_PROFILES},
    [JPEG2000] = {"jp2", "jp2ksave_buffer", 16, 60, PXF_MAX_SIDE, PXF_EXTRA_ALPHA},
};

typedef struct still_sink {
    enum kind kind;
    bool lossless, subsample, has_text;
    VipsImage *metadata; /* has no pixels */
    pxf_tiff_pages pages;
    FILE *frames;   /* of an animation */
    GArray *delays; /* milliseconds */
    double last_begin;
    VipsArea *encoded;
} still_sink;

static int find_saver(const char *path)
{
    for (int kind = 0; kind < PXF_COUNT(savers); kind++)
        if (pxf_name_is_one_of(path, savers[kind].extensions))
            return kind;
    return -1;
}

bool pxf_vips_writes(const char *path)
{
    return find_saver(path) >= 0;
}

static pxf_status apply_user_options(const pxf_writer *writer, VipsOperation *operation)
{
    for (int i = 0; i < writer->options.encode_count; i++) {
        pxf_key key;
        const char *value = pxf_writer_option(writer, i, key);
        GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(operation), key);
        if (!spec || G_IS_PARAM_SPEC_OBJECT(spec) || !strcmp(key, "buffer"))
            return pxf_fail(PXF_ERROR_ARGUMENT, "%s: there is no option '%s'; 'vips %s' lists them",
                            writer->name, key, VIPS_OBJECT_GET_CLASS(operation)->nickname);
        if (vips_object_set_argument_from_string(VIPS_OBJECT(operation), key, value))
            return pxf_vips_fail(PXF_ERROR_ARGUMENT, "--encode");
    }
    return PXF_OK;
}

/* libvips takes each option once, so the user's are set first. */
static void apply_defaults(const pxf_writer *writer, VipsOperation *operation)
{
    const still_sink *sink = writer->state;
    bool quality_given =
        savers[sink->kind].quality && vips_object_argument_isset(VIPS_OBJECT(operation), "Q");
    int quality = writer->options.quality ? writer->options.quality : savers[sink->kind].quality;
    if (savers[sink->kind].quality) {
        pxf_vips_default(operation, "lossless", sink->lossless && !quality_given);
        if (!sink->lossless || sink->kind == JPEG)
            pxf_vips_default(operation, "Q", quality);
        pxf_vips_default(operation, "subsample-mode",
                         sink->subsample ? VIPS_FOREIGN_SUBSAMPLE_ON : VIPS_FOREIGN_SUBSAMPLE_OFF);
    }
    if (sink->kind == PNG) { /* smaller than libvips' default on photographs, and faster */
        pxf_vips_default(operation, "compression", 3);
        pxf_vips_default(operation, "filter", VIPS_FOREIGN_PNG_FILTER_SUB | VIPS_FOREIGN_PNG_FILTER_UP);
    } else if (sink->kind == WEBP) {
        pxf_vips_default(operation, "exact", sink->lossless); /* also the colour under transparency */
    } else if (sink->kind == TIFF) {
        pxf_vips_default(operation, "compression", VIPS_FOREIGN_TIFF_COMPRESSION_DEFLATE);
        pxf_vips_default(operation, "predictor",
                         pxf_desc_depth(&writer->stored) == PXF_FLOAT_DEPTH
                             ? VIPS_FOREIGN_TIFF_PREDICTOR_NONE
                             : VIPS_FOREIGN_TIFF_PREDICTOR_HORIZONTAL);
        pxf_vips_default(operation, "bigtiff", writer->layout.bytes > (size_t)4e9);
    } else if (sink->kind == AVIF || sink->kind == HEIF) {
        pxf_vips_default(operation, "compression",
                         sink->kind == AVIF ? VIPS_FOREIGN_HEIF_COMPRESSION_AV1
                                            : VIPS_FOREIGN_HEIF_COMPRESSION_HEVC);
        pxf_vips_default(operation, "bitdepth", PXF_MIN(PXF_ROUND_UP(pxf_desc_depth(&writer->given), 2), 12));
    }
    /* Else libvips would make up an EXIF block. */
    const char *const kept[] = {VIPS_META_EXIF_NAME, VIPS_META_XMP_NAME, VIPS_META_ICC_NAME,
                                VIPS_META_IPTC_NAME};
    bool any = (sink->kind == PNG || sink->kind == TIFF) && !writer->options.strip && sink->has_text;
    for (int i = 0; i < PXF_COUNT(kept); i++)
        any |= vips_image_get_typeof(sink->metadata, kept[i]) != 0;
    pxf_vips_default(operation, "strip", !any);
}

static pxf_status check_user_options(void *state)
{
    const pxf_writer *writer = state;
    VipsOperation *operation = vips_operation_new(writer->encoder);
    pxf_status status = operation ? apply_user_options(writer, operation) : pxf_out_of_memory();
    VIPS_UNREF(operation);
    return status;
}

static pxf_status sink_open(pxf_writer *writer)
{
    still_sink *sink = writer->state;
    sink->kind = find_saver(writer->path);
    sink->lossless = pxf_writer_wants_lossless(writer);
    writer->encoder = savers[sink->kind].operation;
    writer->many_frames = sink->kind == TIFF || sink->kind == WEBP || sink->kind == GIF;
    if (writer->options.codec)
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "%s: --codec is for video; an image's extension chooses its codec", writer->name);
    PXF_TRY(pxf_vips_start());
    if (!vips_type_find("VipsOperation", writer->encoder))
        return pxf_fail(PXF_ERROR_UNSUPPORTED,
                        "%s: this libvips was built without a writer for such files; try .png", writer->name);
    return pxf_vips_attempt(check_user_options, writer);
}

/* ---- Metadata ---- */

static void *copy_field(VipsImage *from, const char *name, GValue *value, void *to)
{
    (void)from;
    static const char *const prefixes[] = {"exif-",          "xmp-data",        "icc-profile-data",
                                           "iptc-data",      "png-comment",     "image-description",
                                           "photoshop-data", "resolution-unit", "jpeg-thumbnail-data",
                                           "pixfuse-"};
    for (int i = 0; i < PXF_COUNT(prefixes); i++)
        if (vips_isprefix(prefixes[i], name))
            vips_image_set(to, name, value);
    return NULL;
}

static const uint8_t *blob(VipsImage *image, const char *name, size_t *size)
{
    const void *bytes = NULL;
    *size = 0;
    if (vips_image_get_typeof(image, name))
        vips_image_get_blob(image, name, &bytes, size);
    return bytes;
}

/* XMP repeats EXIF's orientation, as an attribute or as an element. */
static void reset_xmp_orientation(VipsImage *image)
{
    static const char name[] = "tiff:Orientation";
    size_t size;
    const uint8_t *xmp = blob(image, VIPS_META_XMP_NAME, &size);
    const uint8_t *found = xmp ? memmem(xmp, size, name, strlen(name)) : NULL;
    size_t at = found ? found - xmp + strlen(name) : size;
    while (at < size && xmp[at] && strchr("=>\"' \n", xmp[at]))
        at++;
    if (at == size || xmp[at] < '2' || xmp[at] > '8')
        return;
    uint8_t *changed = memcpy(g_malloc(size), xmp, size);
    changed[at] = '1';
    vips_image_set_blob_copy(image, VIPS_META_XMP_NAME, changed, size);
    g_free(changed);
}

static void take_metadata(pxf_writer *writer, VipsImage *source)
{
    still_sink *sink = writer->state;
    VipsImage *kept = sink->metadata;
    bool turned = vips_image_get_orientation(source) > 1, sideways = vips_image_get_orientation_swap(source);
    kept->Xres = sideways ? source->Yres : source->Xres;
    kept->Yres = sideways ? source->Xres : source->Yres;
    const char *subsampling;
    if (vips_image_get_typeof(source, "jpeg-chroma-subsample") &&
        !vips_image_get_string(source, "jpeg-chroma-subsample", &subsampling))
        sink->subsample = !strcmp(subsampling, "4:2:0");
    if (writer->options.strip)
        return;
    vips_image_map(source, copy_field, kept);
    sink->has_text = writer->options.source->extras & PXF_EXTRA_TEXT ||
                     vips_image_get_typeof(kept, VIPS_META_IMAGEDESCRIPTION);
    if (turned) {
        vips_image_set_int(kept, VIPS_META_ORIENTATION, 1);
        reset_xmp_orientation(kept);
    }
    /* A preview of the old picture would show it sideways, or what was cropped away. */
    if (turned || source->Xsize != writer->stored.width || source->Ysize != writer->stored.height)
        vips_image_remove(kept, "jpeg-thumbnail-data");
    size_t size;
    const uint8_t *profile = blob(kept, VIPS_META_ICC_NAME, &size);
    bool gray = pxf_format_describe(writer->stored.format)->family == PXF_FAMILY_GRAY;
    if (size >= 20 && memcmp(profile + 16, gray ? "GRAY" : "RGB ", 4) != 0) {
        vips_image_remove(kept, VIPS_META_ICC_NAME);
        writer->holds &= ~PXF_EXTRA_ICC;
    }
}

static pxf_status gather_metadata(pxf_writer *writer)
{
    still_sink *sink = writer->state;
    pxf_vips_replace(&sink->metadata, vips_image_new_memory());
    if (!sink->metadata)
        return pxf_out_of_memory();
    sink->metadata->Xres = sink->metadata->Yres = 72 / 25.4;
    sink->subsample = pxf_format_describe(writer->given.format)->chroma_y > 1;
    VipsImage *source = pxf_vips_metadata(writer->options.source);
    if (source)
        take_metadata(writer, source);
    else
        writer->holds &= PXF_EXTRA_EXIF - 1;
    sink->subsample &= writer->options.quality < 100;
    return PXF_OK;
}

static pxf_status sink_choose(pxf_writer *writer)
{
    still_sink *sink = writer->state;
    const saver *saving = &savers[sink->kind];
    if (writer->frames && sink->kind != TIFF)
        return PXF_OK;
    if (PXF_MAX(writer->given.width, writer->given.height) > saving->most_side)
        return pxf_fail(PXF_ERROR_LIMIT,
                        "such a file holds at most %d pixels each way, not %dx%d; try .png or .tif",
                        saving->most_side, writer->given.width, writer->given.height);
    writer->stored =
        pxf_writer_interleaved(writer, saving->depth, sink->kind == WEBP || sink->kind == GIF ? 3 : 0, true);
    writer->holds = saving->holds;
    if (sink->kind == AVIF || sink->kind == HEIF)
        writer->depth = 12;
    return gather_metadata(writer);
}

/* ---- Saving ---- */

static pxf_status write_file(pxf_writer *writer, uint8_t *file, size_t size)
{
    still_sink *sink = writer->state;
    size_t kept_size;
    const uint8_t *kept =
        blob(sink->metadata, sink->kind == PNG ? PXF_META_PNG_CHUNKS : PXF_META_JPEG_CHUNKS, &kept_size);
    if (sink->kind == PNG)
        return pxf_png_write(&writer->output, file, size, kept, kept_size, &writer->stored);
    if (sink->kind == JPEG)
        return pxf_jpeg_write(&writer->output, file, size, kept, kept_size);
    if (sink->kind == TIFF)
        return pxf_tiff_append(&sink->pages, &writer->output, file, size);
    if (sink->kind == WEBP && !vips_image_get_typeof(sink->metadata, VIPS_META_EXIF_NAME))
        size = pxf_webp_drop_exif(file, size);
    return pxf_output_write(&writer->output, file, size);
}

static pxf_status run_saver(pxf_writer *writer, VipsImage *image)
{
    VipsOperation *operation = vips_operation_new(writer->encoder);
    if (!operation)
        return pxf_out_of_memory();
    g_object_set(operation, "in", image, NULL);
    pxf_status status = apply_user_options(writer, operation);
    apply_defaults(writer, operation);
    if (!(writer->holds & PXF_EXTRA_ALPHA) &&
        !vips_object_argument_isset(VIPS_OBJECT(operation), "background"))
        vips_object_set_argument_from_string(VIPS_OBJECT(operation), "background", "255");
    if (status == PXF_OK && vips_object_build(VIPS_OBJECT(operation)))
        status = pxf_vips_fail(PXF_ERROR_FILE, "cannot encode it");
    if (status == PXF_OK)
        g_object_get(operation, "buffer", &((still_sink *)writer->state)->encoded, NULL);
    vips_object_unref_outputs(VIPS_OBJECT(operation));
    g_object_unref(operation);
    return status;
}

static int read_frames(VipsRegion *region, void *sequence, void *frames, void *unused, gboolean *stop)
{
    (void)sequence, (void)unused, (void)stop;
    const VipsRect *area = &region->valid;
    size_t pixel_bytes = VIPS_IMAGE_SIZEOF_PEL(region->im), bytes = area->width * pixel_bytes;
    for (int y = area->top; y < VIPS_RECT_BOTTOM(area); y++) {
        off_t position = (off_t)(((size_t)y * region->im->Xsize + area->left) * pixel_bytes);
        if (pread(fileno(frames), VIPS_REGION_ADDR(region, area->left, y), bytes, position) !=
            (ssize_t)bytes) {
            vips_error("pixfuse", "%s", "cannot read the temporary file");
            return -1;
        }
    }
    return 0;
}

/* The writer's pixels, or all the frames of an animation. */
static VipsImage *make_image(const pxf_writer *writer, int channels, VipsBandFormat sample)
{
    const still_sink *sink = writer->state;
    const pxf_image_desc *desc = &writer->stored;
    if (!sink->frames)
        return vips_image_new_from_memory(writer->pixels, writer->layout.bytes, desc->width, desc->height,
                                          channels, sample);
    VipsImage *image = vips_image_new();
    vips_image_init_fields(image, desc->width, desc->height * (int)sink->delays->len, channels, sample,
                           VIPS_CODING_NONE, VIPS_INTERPRETATION_sRGB, 1, 1);
    vips_image_set_int(image, VIPS_META_PAGE_HEIGHT, desc->height);
    vips_image_set_int(image, "loop", writer->options.source ? writer->options.source->plays : 0);
    vips_image_set_array_int(image, "delay", (int *)(void *)sink->delays->data, (int)sink->delays->len);
    if (vips_image_pipelinev(image, VIPS_DEMAND_STYLE_THINSTRIP, NULL) ||
        vips_image_generate(image, NULL, read_frames, NULL, sink->frames, NULL))
        VIPS_UNREF(image);
    return image;
}

/* Sets the sink's `encoded`. */
static pxf_status encode(void *state)
{
    pxf_writer *writer = state;
    const still_sink *sink = writer->state;
    const pxf_format_info *format = pxf_format_describe(writer->stored.format);
    bool gray = format->family == PXF_FAMILY_GRAY, wide = format->sample == PXF_SAMPLE_U16;
    VipsImage *image = make_image(writer, format->channels,
                                  wide                              ? VIPS_FORMAT_USHORT
                                  : format->sample == PXF_SAMPLE_U8 ? VIPS_FORMAT_UCHAR
                                                                    : VIPS_FORMAT_FLOAT);
    if (!image)
        return pxf_vips_fail(PXF_ERROR_FILE, "cannot encode it");
    image->Type = gray ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_sRGB;
    if (wide)
        image->Type = gray ? VIPS_INTERPRETATION_GREY16 : VIPS_INTERPRETATION_RGB16;
    image->Xres = sink->metadata->Xres;
    image->Yres = sink->metadata->Yres;
    vips_image_map(sink->metadata, copy_field, image);
    if (vips_image_get_typeof(sink->metadata, VIPS_META_ORIENTATION))
        vips_image_set_int(image, VIPS_META_ORIENTATION, 1);
    pxf_status status = run_saver(writer, image);
    g_object_unref(image);
    return status;
}

static pxf_status save(pxf_writer *writer)
{
    still_sink *sink = writer->state;
    PXF_TRY(pxf_vips_attempt(encode, writer));
    pxf_status status = write_file(writer, sink->encoded->data, sink->encoded->length);
    vips_area_unref(sink->encoded);
    return status;
}

static pxf_status spool(pxf_writer *writer)
{
    still_sink *sink = writer->state;
    if ((int64_t)writer->stored.height * (writer->frames + 1) > VIPS_MAX_COORD)
        return pxf_fail(PXF_ERROR_LIMIT, "an animation of this height holds at most %d frames; try .mp4",
                        VIPS_MAX_COORD / writer->stored.height);
    if (!sink->frames)
        sink->frames = tmpfile();
    if (!sink->frames || fwrite(writer->pixels, writer->layout.bytes, 1, sink->frames) != 1 ||
        fflush(sink->frames))
        return pxf_media_fail_errno("a temporary file");
    return PXF_OK;
}

static pxf_status sink_submit(pxf_writer *writer, double time, double duration)
{
    still_sink *sink = writer->state;
    const pxf_reader *source = writer->options.source;
    if (writer->part || !writer->many_frames)
        return PXF_OK;
    if (sink->kind == TIFF) {
        PXF_TRY(save(writer));
        writer->given.format = PXF_FORMAT_NONE; /* the next page has metadata of its own */
        return PXF_OK;
    }
    if (source && source->info.kind == PXF_MEDIA_STILL) {
        writer->many_frames = false;
        return PXF_OK;
    }
    if (!sink->delays)
        sink->delays = g_array_new(FALSE, FALSE, sizeof(int));
    /* Rounding the times, not the delays, keeps the pace. A frame lasts until the next begins. */
    int step = sink->kind == GIF ? 10 : 1;
    double begin = round(time * 1000 / step) * step;
    if (sink->delays->len)
        g_array_index(sink->delays, int, sink->delays->len - 1) = (int)fmax(begin - sink->last_begin, step);
    int delay = (int)fmax(round((time + duration) * 1000 / step) * step - begin, step);
    g_array_append_val(sink->delays, delay);
    sink->last_begin = begin;
    return spool(writer);
}

static pxf_status sink_finish(pxf_writer *writer)
{
    return ((still_sink *)writer->state)->pages.size ? PXF_OK : save(writer);
}

static void sink_close(pxf_writer *writer)
{
    still_sink *sink = writer->state;
    VIPS_UNREF(sink->metadata);
    if (sink->frames)
        fclose(sink->frames);
    if (sink->delays)
        g_array_unref(sink->delays);
}

const pxf_sink pxf_vips_sink = {.state_size = sizeof(still_sink),
                                .open = sink_open,
                                .choose = sink_choose,
                                .submit = sink_submit,
                                .finish = sink_finish,
                                .close = sink_close};
