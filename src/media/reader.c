/* Reading frames: picks the source for a file, keeps to the times wanted and turns frames upright. */
#include "media/reader.h"
#include "media/names.h"
#include "media/tiff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* For each EXIF orientation, the chain that undoes it. */
static const char *const turns[] = {
    [2] = "flip(horizontal)",
    [3] = "flip(both)",
    [4] = "flip(vertical)",
    [5] = "transpose",
    [6] = "transpose | flip(horizontal)",
    [7] = "transpose | flip(both)",
    [8] = "transpose | flip(vertical)",
};

pxf_status pxf_reader_damaged(const pxf_reader *reader, pxf_status status)
{
    if (status != PXF_ERROR_FILE || !reader->options.salvage)
        return status;
    if (reader->options.hooks.warn)
        reader->options.hooks.warn(reader->options.hooks.user, pxf_error_message());
    return PXF_OK;
}

pxf_status pxf_frame_allocate(const pxf_image_desc *desc, void **pixels, pxf_layout *layout)
{
    PXF_TRY(pxf_image_layout(desc, layout));
    free(*pixels);
    *pixels = malloc(layout->bytes);
    if (!*pixels)
        return pxf_fail(PXF_ERROR_MEMORY, "out of memory for %dx%d pixels", desc->width, desc->height);
    return PXF_OK;
}

pxf_reader *pxf_reader_of(pxf_reader *reader, const pxf_source *source)
{
    if (reader && reader->inner)
        reader = reader->inner;
    return reader && reader->source == source ? reader : NULL;
}

static void stop_source(pxf_reader *reader)
{
    if (reader->state)
        reader->source->close(reader);
    free(reader->state);
    reader->state = NULL;
}

static pxf_status start_source(pxf_reader *reader, const pxf_source *source)
{
    stop_source(reader);
    reader->source = source;
    reader->ended = reader->unread = false;
    reader->current = (pxf_media_frame){.time = -INFINITY};
    reader->state = calloc(1, source->state_size);
    return reader->state ? source->open(reader) : pxf_out_of_memory();
}

static pxf_status open_source(pxf_reader *reader)
{
    pxf_input *input = &reader->input;
    if (pxf_name_frame_field(reader->path) && access(reader->path, F_OK) != 0)
        return start_source(reader, &pxf_sequence_source);
    PXF_TRY(pxf_input_open(input, reader->path, &reader->options.hooks));
    PXF_TRY(pxf_reader_damaged(reader, pxf_input_check_whole(input)));
    if (pxf_netpbm_reads(input))
        return start_source(reader, &pxf_netpbm_source);
#if PXF_WITH_VIPS
    pxf_status status = pxf_vips_reads(input) ? start_source(reader, &pxf_vips_source) : PXF_AGAIN;
    if (status != PXF_AGAIN)
        return status;
#endif
    if (pxf_tiff_begins(input)) /* FFmpeg decodes some valid ones as black */
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "TIFF needs libvips, which this build lacks");
#if PXF_WITH_FFMPEG
    return start_source(reader, &pxf_av_source);
#else
    return pxf_fail(PXF_ERROR_UNSUPPORTED, "this build cannot read such a file; see 'pixfuse devices'");
#endif
}

static pxf_status turn_upright(pxf_reader *reader, int orientation)
{
    pxf_context *context = reader->context;
    pxf_image_destroy(context, reader->upright);
    reader->upright = (pxf_image){0};
    reader->current.image = reader->stored;
    if (orientation < 2 || orientation >= PXF_COUNT(turns))
        return PXF_OK;
    if (orientation != reader->orientation) {
        pxf_chain_destroy(context, reader->turn);
        reader->turn = (pxf_chain){0};
        PXF_TRY(pxf_chain_create(context, turns[orientation], &reader->turn));
        reader->orientation = orientation;
    }
    PXF_TRY(pxf_chain_run(context, reader->turn, reader->stored, &reader->upright));
    reader->current.image = reader->upright;
    return PXF_OK;
}

static pxf_status adopt(pxf_reader *reader, pxf_stored_frame *frame)
{
    const pxf_format_info *format = pxf_format_describe(frame->desc.format);
    int bits = reader->options.bits;
    if (bits && format->sample == PXF_SAMPLE_U16 && format->depth == 16)
        frame->desc.bits = bits < 16 ? bits : 0;
    else if (bits && bits != format->depth && !reader->stored.id && !reader->inner)
        pxf_media_warn(&reader->options.hooks, reader->name, "--bits is for 16-bit files, and this is %s",
                       format->name);
    pxf_image_destroy(reader->context, reader->stored);
    reader->stored = (pxf_image){0};
    PXF_TRY(pxf_image_wrap(reader->context, &frame->desc, &frame->planes, frame->memory, &reader->stored));
    reader->current.time = frame->time;
    reader->current.duration = frame->duration;
    return turn_upright(reader, frame->orientation);
}

static pxf_status next_wanted(pxf_reader *reader, pxf_stored_frame *frame)
{
    bool cut_here = !reader->source->cuts && reader->info.kind != PXF_MEDIA_STILL;
    if (cut_here && reader->current.time + reader->current.duration >= reader->until - PXF_TIME_SLACK)
        return PXF_END;
    do {
        *frame = (pxf_stored_frame){0};
        PXF_TRY(pxf_media_go_on(&reader->options.hooks, reader->name));
        PXF_TRY(reader->source->next(reader, frame));
        frame->time -= cut_here ? reader->options.start : 0;
    } while (cut_here && frame->time < reader->from - PXF_TIME_SLACK);
    return PXF_OK;
}

static pxf_status check_process(const pxf_reader *reader)
{
    return reader->process == getpid() ? PXF_OK
                                       : pxf_fail(PXF_ERROR_ARGUMENT, "a reader does not survive fork()");
}

static pxf_status advance(pxf_reader *reader)
{
    PXF_TRY(check_process(reader));
    pxf_stored_frame frame;
    pxf_status status = reader->ended ? PXF_END : next_wanted(reader, &frame);
    if (status == PXF_OK)
        status = adopt(reader, &frame);
    reader->ended = status != PXF_OK;
    return status;
}

/* Makes the source's account of the whole file one of the part that is read. */
static void settle_info(pxf_reader *reader)
{
    pxf_media_info *info = &reader->info;
    if (!info->pixel_aspect)
        info->pixel_aspect = 1;
    if (reader->orientation >= 5)
        info->pixel_aspect = 1 / info->pixel_aspect;
    if (info->kind == PXF_MEDIA_STILL || !(reader->options.start || reader->options.duration))
        return;
    double rest = info->duration - reader->options.start;
    info->duration = rest > 0 ? fmin(rest, reader->until) : reader->options.duration;
    info->frames = llround(info->duration * info->rate);
}

static pxf_status start(pxf_reader *reader)
{
    const pxf_reader_options *options = &reader->options;
    if (!(options->start >= 0 && options->start <= 1e9 && options->duration >= 0 && options->rate >= 0) ||
        options->bits < 0 || options->bits > 16)
        return pxf_fail(PXF_ERROR_ARGUMENT, "start, duration, rate or bits is out of range");
    reader->from = options->start ? 0 : -INFINITY;
    reader->until = options->duration ? options->duration : INFINITY;
    PXF_TRY(open_source(reader));
    pxf_status status = advance(reader);
    if (status == PXF_END && options->start)
        return pxf_fail(PXF_ERROR_FILE, "there is no frame in the part that begins at %g s", options->start);
    if (status == PXF_END)
        return pxf_fail(PXF_ERROR_FILE, "the file has no frames");
    PXF_TRY(status);
    reader->unread = true;
    settle_info(reader);
    return pxf_image_describe(reader->context, reader->current.image, &reader->info.desc, NULL, NULL);
}

static void destroy(pxf_reader *reader)
{
    pxf_image_destroy(reader->context, reader->upright);
    pxf_image_destroy(reader->context, reader->stored);
    pxf_chain_destroy(reader->context, reader->turn);
    stop_source(reader);
    pxf_input_close(&reader->input);
    free(reader->path);
    free(reader);
}

pxf_status pxf_reader_open(pxf_context *context, const char *path, const pxf_reader_options *options,
                           pxf_reader **reader)
{
    PXF_NEED(context && path && reader);
    *reader = NULL;
    pxf_reader *made = calloc(1, sizeof *made);
    if (!made)
        return pxf_out_of_memory();
    made->context = context;
    made->process = getpid();
    made->options = options ? *options : (pxf_reader_options){0};
    made->path = strdup(path);
    made->name = strcmp(path, "-") != 0 ? made->path : "standard input";
    pxf_status status = made->path ? pxf_media_blame(made->name, start(made)) : pxf_out_of_memory();
    if (status == PXF_OK)
        *reader = made;
    else
        destroy(made);
    return status;
}

void pxf_reader_close(pxf_reader *reader)
{
    if (reader && reader->process == getpid()) /* a forked child has no threads to stop */
        destroy(reader);
}

const pxf_media_info *pxf_reader_info(const pxf_reader *reader)
{
    return reader ? &reader->info : NULL;
}

pxf_status pxf_reader_read(pxf_reader *reader, pxf_media_frame *frame)
{
    PXF_NEED(reader && frame);
    if (!reader->unread)
        PXF_TRY(pxf_media_blame(reader->name, advance(reader)));
    reader->unread = false;
    *frame = reader->current;
    return PXF_OK;
}

pxf_status pxf_reader_seek(pxf_reader *reader, double seconds)
{
    PXF_NEED(reader);
    PXF_TRY(check_process(reader));
    if (!(seconds <= 1e9) || reader->writer_attached)
        return pxf_fail(PXF_ERROR_ARGUMENT, "a seek needs a time, and a reader that is no writer's source");
    if (reader->input.size < 0)
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "%s: cannot seek in a pipe", reader->name);
    pxf_media_info info = reader->info;
    stop_source(reader);
    reader->from = reader->options.start ? fmax(seconds, 0) : seconds;
    pxf_status status = start_source(reader, reader->source);
    reader->info = info;
    reader->ended = status != PXF_OK;
    return pxf_media_blame(reader->name, status);
}

pxf_status pxf_image_load(pxf_context *context, const char *path, const pxf_reader_options *options,
                          pxf_image *image)
{
    PXF_NEED(image);
    *image = (pxf_image){0};
    pxf_reader *reader;
    PXF_TRY(pxf_reader_open(context, path, options, &reader));
    pxf_status status = pxf_image_create(context, &reader->info.desc, image);
    if (status == PXF_OK)
        status = pxf_image_copy(context, reader->current.image, *image);
    if (status != PXF_OK) {
        pxf_image_destroy(context, *image);
        *image = (pxf_image){0};
    }
    destroy(reader);
    return status;
}
