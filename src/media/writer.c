/* Writing frames: picks the sink for a name, and converts frames to what it stores. */
#include "media/writer.h"
#include "media/names.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- The sink that discards ---- */

static pxf_status null_open(pxf_writer *writer)
{
    writer->many_frames = true;
    return PXF_OK;
}

static void null_close(pxf_writer *writer)
{
    pxf_image_destroy(writer->context, *(pxf_image *)writer->state);
    *(pxf_image *)writer->state = (pxf_image){0};
}

static pxf_status null_choose(pxf_writer *writer)
{
    null_close(writer);
    writer->stored = writer->given;
    writer->holds = ~0U;
    writer->encoder = "none";
    return pxf_image_create(writer->context, &writer->stored, writer->state);
}

static pxf_status null_room(pxf_writer *writer, pxf_planes *planes, pxf_memory *memory)
{
    return pxf_image_describe(writer->context, *(pxf_image *)writer->state, NULL, planes, memory);
}

static pxf_status null_submit(pxf_writer *writer, double time, double duration)
{
    (void)writer, (void)time, (void)duration;
    return PXF_OK;
}

static const pxf_sink null_sink = {.state_size = sizeof(pxf_image),
                                   .no_file = true,
                                   .open = null_open,
                                   .choose = null_choose,
                                   .room = null_room,
                                   .submit = null_submit,
                                   .close = null_close};

/* ---- For sinks ---- */

pxf_image_desc pxf_writer_interleaved(const pxf_writer *writer, int most_depth, int colors, bool alpha)
{
    const pxf_image_desc *given = &writer->given;
    const pxf_format_info *format = pxf_format_describe(given->format);
    int depth = PXF_MIN(pxf_desc_depth(given), most_depth);
    if (writer->options.bits && format->sample == PXF_SAMPLE_U16)
        depth = PXF_MIN(16, most_depth);
    pxf_sample sample = depth <= 8 ? PXF_SAMPLE_U8 : depth <= 16 ? PXF_SAMPLE_U16 : PXF_SAMPLE_F32;
    alpha &= format->alpha;
    if (!colors)
        colors = format->family == PXF_FAMILY_GRAY && !(alpha && sample == PXF_SAMPLE_F32) ? 1 : 3;
    /* Linear light from a float file would look dark in a file of integers, which has no tag for it. */
    bool encode = given->transfer == PXF_TRANSFER_LINEAR && pxf_desc_depth(given) > depth;
    return (pxf_image_desc){.format = pxf_interleaved_format(colors + alpha, sample),
                            .width = given->width,
                            .height = given->height,
                            .range = PXF_RANGE_FULL,
                            .transfer = encode ? PXF_TRANSFER_SRGB : given->transfer,
                            .primaries = given->primaries,
                            .fields = given->fields,
                            .bits = sample == PXF_SAMPLE_U16 ? writer->options.bits % 16 : 0};
}

bool pxf_writer_wants_lossless(const pxf_writer *writer)
{
    const pxf_writer_options *options = &writer->options;
    return options->quality ? options->quality == 100 : options->source && options->source->info.lossless;
}

const char *pxf_writer_option(const pxf_writer *writer, int index, pxf_key key)
{
    const char *option = writer->options.encode[index], *equals = strchr(option, '=');
    snprintf(key, sizeof(pxf_key), "%.*s", (int)(equals - option), option);
    return equals + 1;
}

/* ---- Opening ---- */

static pxf_status find_sink(const char *path, const pxf_reader *source, const pxf_sink **sink)
{
    *sink = NULL;
    if (pxf_name_discards(path))
        *sink = &null_sink;
    else if (pxf_name_is_one_of(path, "pbm pgm ppm pnm pam pfm"))
        *sink = &pxf_netpbm_sink;
    bool animated_png = source && source->info.kind == PXF_MEDIA_ANIMATION && pxf_name_is_one_of(path, "png");
#if PXF_WITH_VIPS
    if (!*sink && pxf_vips_writes(path) && !(animated_png && PXF_WITH_FFMPEG))
        *sink = &pxf_vips_sink;
#endif
#if PXF_WITH_FFMPEG
    if (!*sink && pxf_av_writes(path))
        *sink = &pxf_av_sink;
#endif
    (void)animated_png;
    if (*sink)
        return PXF_OK;
    struct stat file;
    if (stat(path, &file) == 0 && S_ISDIR(file.st_mode))
        return pxf_fail(PXF_ERROR_ARGUMENT, "%s: is a folder; to write into it, end its name with /", path);
    if (PXF_WITH_VIPS + PXF_WITH_FFMPEG < 2)
        return pxf_fail(PXF_ERROR_UNSUPPORTED,
                        "%s: this build cannot write such a file; see 'pixfuse devices'", path);
    return pxf_fail(
        PXF_ERROR_ARGUMENT,
        "%s: the extension names no kind of file that can be written; try .png, .jpg, .webp, .tif, "
        ".mp4 or .mkv",
        path);
}

pxf_status pxf_writer_check_name(const char *path)
{
    const pxf_sink *sink;
    return find_sink(path, NULL, &sink);
}

static pxf_status copy_options(pxf_writer *writer, const pxf_writer_options *given)
{
    if (given->quality < 0 || given->quality > 100 || given->bits < 0 || given->bits > 16 ||
        !(given->rate >= 0 && given->rate <= 1e6) || given->encode_count < 0)
        return pxf_fail(PXF_ERROR_ARGUMENT, "quality, bits or rate is out of range");
    PXF_NEED(given->encode || !given->encode_count);
    pxf_writer_options *options = &writer->options;
    char **encode = calloc(given->encode_count + 1, sizeof *encode);
    *options = *given;
    options->encode = (const char *const *)encode;
    options->encode_count = 0;
    options->codec = given->codec ? strdup(given->codec) : NULL;
    if (!encode || (given->codec && !options->codec))
        return pxf_out_of_memory();
    for (int i = 0; i < given->encode_count; i++) {
        if (!given->encode[i] || !strchr(given->encode[i], '='))
            return pxf_fail(PXF_ERROR_ARGUMENT, "--encode takes KEY=VALUE, such as crf=20");
        encode[options->encode_count++] = strdup(given->encode[i]);
        if (!encode[i])
            return pxf_out_of_memory();
    }
    if (!options->rate)
        options->rate =
            given->source && given->source->info.rate ? given->source->info.rate : PXF_DEFAULT_RATE;
    if (!options->bits && given->source)
        options->bits = given->source->options.bits;
    return PXF_OK;
}

static pxf_status start(pxf_writer *writer, const pxf_writer_options *options)
{
    PXF_TRY(copy_options(writer, options));
    PXF_TRY(find_sink(writer->path, writer->part ? NULL : options->source, &writer->sink));
    if (!options->literal && !writer->part && pxf_name_frame_field(writer->path))
        writer->sink = &pxf_sequence_sink;
    writer->state = calloc(1, writer->sink->state_size);
    if (!writer->state)
        return pxf_out_of_memory();
    if (!writer->sink->no_file)
        PXF_TRY(pxf_output_open(&writer->output, writer->path, options->overwrite));
    return writer->sink->open(writer);
}

static void drop_images(pxf_writer *writer)
{
    if (writer->lent.id != writer->room.id)
        pxf_image_destroy(writer->context, writer->lent);
    pxf_image_destroy(writer->context, writer->room);
    writer->lent = writer->room = (pxf_image){0};
}

static void destroy(pxf_writer *writer)
{
    drop_images(writer);
    if (writer->state && writer->sink->close)
        writer->sink->close(writer);
    pxf_output_close(&writer->output);
    for (int i = 0; i < writer->options.encode_count; i++)
        free((void *)writer->options.encode[i]);
    free((void *)writer->options.encode);
    free((void *)writer->options.codec);
    free(writer->pixels);
    free(writer->state);
    free(writer->path);
    free(writer);
}

static pxf_status create(pxf_context *context, const char *path, const pxf_writer_options *options, bool part,
                         pxf_writer **writer)
{
    *writer = NULL;
    pxf_writer *made = calloc(1, sizeof *made);
    if (!made)
        return pxf_out_of_memory();
    made->context = context;
    made->process = getpid();
    made->part = part;
    made->path = strdup(path);
    made->name = strcmp(path, "-") != 0 ? made->path : "standard output";
    pxf_status status = made->path ? start(made, options) : pxf_out_of_memory();
    if (status == PXF_OK)
        *writer = made;
    else
        destroy(made);
    return status;
}

pxf_status pxf_writer_open(pxf_context *context, const char *path, const pxf_writer_options *options,
                           pxf_writer **writer)
{
    PXF_NEED(context && path && writer);
    return create(context, path, options ? options : &(pxf_writer_options){0}, false, writer);
}

pxf_status pxf_writer_open_part(pxf_context *context, const char *path, const pxf_writer_options *options,
                                pxf_writer **writer)
{
    return create(context, path, options, true, writer);
}

void pxf_writer_close(pxf_writer *writer)
{
    if (writer && writer->process == getpid()) /* else the file and the threads are the parent's */
        destroy(writer);
}

/* ---- Frames ---- */

static pxf_status make_room(pxf_writer *writer)
{
    pxf_planes planes = {0};
    pxf_memory memory = PXF_MEMORY_HOST;
    if (writer->sink->room) {
        PXF_TRY(writer->sink->room(writer, &planes, &memory));
    } else {
        PXF_TRY(pxf_frame_allocate(&writer->stored, &writer->pixels, &writer->layout));
        planes.data[0] = writer->pixels;
    }
    return pxf_image_wrap(writer->context, &writer->stored, &planes, memory, &writer->room);
}

static bool must_resize(const pxf_writer *writer)
{
    return writer->given.width != writer->stored.width || writer->given.height != writer->stored.height;
}

/* Leaves `room` ready for a frame like `desc`. */
static pxf_status get_ready(pxf_writer *writer, const pxf_image_desc *desc)
{
    if (writer->finished)
        return pxf_fail(PXF_ERROR_ARGUMENT, "the file is finished");
    PXF_TRY(pxf_media_go_on(&writer->options.hooks, writer->name));
    if (writer->frames && !writer->many_frames) {
        if (!writer->warned_full)
            pxf_media_warn(
                &writer->options.hooks, writer->name,
                "holds one image, so it has only the first frame; {frame} in its name writes them all");
        writer->warned_full = true;
        return PXF_END;
    }
    if (!writer->given.format || !pxf_desc_equal(desc, &writer->given)) {
        pxf_layout layout;
        PXF_TRY(pxf_image_layout(desc, &layout));
        drop_images(writer);
        writer->given = *desc;
        pxf_status status = writer->sink->choose(writer);
        writer->finished = status != PXF_OK;
        PXF_TRY(status);
    }
    return writer->room.id ? PXF_OK : make_room(writer);
}

pxf_status pxf_writer_prepare(pxf_writer *writer, const pxf_image_desc *desc, pxf_image *image)
{
    PXF_NEED(writer && desc && image);
    PXF_TRY(pxf_media_blame(writer->name, get_ready(writer, desc)));
    if (!must_resize(writer))
        writer->lent = writer->room;
    else if (!writer->lent.id)
        PXF_TRY(pxf_image_create(writer->context, desc, &writer->lent));
    *image = writer->lent;
    return PXF_OK;
}

static pxf_status convert(pxf_writer *writer, pxf_image image)
{
    pxf_image_desc desc;
    PXF_TRY(pxf_image_describe(writer->context, image, &desc, NULL, NULL));
    PXF_TRY(get_ready(writer, &desc));
    char text[48] = "";
    if (must_resize(writer)) {
        snprintf(text, sizeof text, "resize(%d, %d)", writer->stored.width, writer->stored.height);
        if (!writer->warned_size)
            pxf_media_warn(&writer->options.hooks, writer->name,
                           "holds one size, so frames of %dx%d, from frame %lld on, are resized to %dx%d",
                           desc.width, desc.height, (long long)writer->frames, writer->stored.width,
                           writer->stored.height);
        writer->warned_size = true;
    }
    pxf_chain chain;
    PXF_TRY(pxf_chain_create(writer->context, text, &chain));
    pxf_status status = pxf_chain_run(writer->context, chain, image, &writer->room);
    pxf_chain_destroy(writer->context, chain);
    return status;
}

static pxf_status write_frame(pxf_writer *writer, const pxf_media_frame *frame)
{
    if (!isfinite(frame->time) || !isfinite(frame->duration))
        return pxf_fail(PXF_ERROR_ARGUMENT, "a frame's time and duration must be finite");
    if (!writer->room.id || frame->image.id != writer->room.id)
        PXF_TRY(convert(writer, frame->image));
    drop_images(writer);
    pxf_writer_report_losses(writer);
    bool timed = frame->duration > 0;
    double time = timed ? frame->time : writer->next_time;
    double duration = timed ? frame->duration : 1 / writer->options.rate;
    writer->next_time = time + duration;
    pxf_status status = writer->sink->submit(writer, time, duration);
    writer->frames++;
    writer->finished = status != PXF_OK;
    return status;
}

pxf_status pxf_writer_write(pxf_writer *writer, const pxf_media_frame *frame)
{
    PXF_NEED(writer && frame);
    return pxf_media_blame(writer->name, write_frame(writer, frame));
}

static pxf_status finish(pxf_writer *writer)
{
    if (writer->finished || !writer->frames)
        return pxf_fail(PXF_ERROR_ARGUMENT, "the file %s",
                        writer->finished ? "is finished, or has failed" : "has no frames");
    writer->finished = true;
    PXF_TRY(pxf_context_finish(writer->context));
    if (writer->sink->finish)
        PXF_TRY(writer->sink->finish(writer));
    PXF_TRY(pxf_media_go_on(&writer->options.hooks, writer->name));
    return pxf_output_commit(&writer->output);
}

pxf_status pxf_writer_finish(pxf_writer *writer)
{
    PXF_NEED(writer);
    return pxf_media_blame(writer->name, finish(writer));
}

pxf_status pxf_image_save(pxf_context *context, pxf_image image, const char *path,
                          const pxf_writer_options *options)
{
    pxf_writer *writer;
    PXF_TRY(pxf_writer_open(context, path, options, &writer));
    pxf_status status = pxf_writer_write(writer, &(pxf_media_frame){.image = image});
    if (status == PXF_OK)
        status = pxf_writer_finish(writer);
    destroy(writer);
    return status;
}
