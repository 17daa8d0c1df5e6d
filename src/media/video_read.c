/* The FFmpeg source. A thread decodes a few frames ahead. On a GPU it works in a second context, over the
 * same CUDA context but with a stream of its own, so that NVDEC and uploads overlap the caller's kernels. */
#include "media/decoder.h"
#include "media/origin.h"
#include "media/queue.h"

#include <libavutil/hwcontext.h>
#include <math.h>

/* More than any chain's latency. */
enum { RECENT_CAPTIONS = 64 };

typedef struct decoded {
    AVFrame *frame;
    void *converted; /* its pixels, if we lack its format */
    pxf_planes converted_planes;
    pxf_image uploaded; /* in the side context */
    pxf_stored_frame stored;
    pxf_packets packets; /* of the other streams, since the frame before */
    enum AVPixelFormat coded_format;
} decoded;

typedef struct av_source {
    pxf_reader *reader;
    pxf_context *side;
    pxf_av_origin origin;

    /* The thread's. */
    pxf_demuxer demuxer;
    pxf_decoder decoder;
    struct SwsContext *scaler;
    double rate, last_time, last_duration;
    int64_t count;
    pxf_outcome outcome;

    pthread_t thread;
    bool running;
    pxf_queue queue;

    /* The caller's. */
    decoded *current;
    pxf_packets packets;
    struct {
        double time;
        AVBufferRef *bytes;
    } captions[RECENT_CAPTIONS];
    int next_caption;
} av_source;

static void free_decoded(av_source *source, decoded *item)
{
    if (!item)
        return;
    if (item->uploaded.id)
        pxf_image_destroy(source->side, item->uploaded);
    av_frame_free(&item->frame);
    av_free(item->converted);
    pxf_packets_free(&item->packets);
    free(item);
}

/* ---- On the thread ---- */

/* Times only rise; a frame with none, or a wrong one, follows the one before. */
static void set_time(av_source *source, decoded *item)
{
    const pxf_demuxer *demuxer = &source->demuxer;
    const AVFrame *frame = item->frame;
    double tick = av_q2d(demuxer->video->time_base);
#if PXF_FFMPEG_6_0
    int64_t ticks = frame->duration;
#else
    int64_t ticks = frame->pkt_duration;
#endif
    bool stamped = demuxer->timed && frame->best_effort_timestamp != AV_NOPTS_VALUE;
    double time =
        stamped ? (double)frame->best_effort_timestamp * tick : (double)source->count / source->rate;
    if (source->count && demuxer->timed && (!stamped || time <= source->last_time))
        time = source->last_time + (stamped ? tick : source->last_duration);
    source->last_time = time;
    source->last_duration = demuxer->timed && ticks > 0 ? (double)ticks * tick : 1 / source->rate;
    source->count++;
    item->stored.time = time - demuxer->origin;
    item->stored.duration = source->last_duration;
}

/* From a display matrix, whose rows say where the stored x and y axes point. */
static int orientation_of(const int32_t *matrix)
{
    if (llabs(matrix[1]) > llabs(matrix[0]))
        return matrix[1] > 0 ? (matrix[3] > 0 ? 5 : 6) : (matrix[3] > 0 ? 8 : 7);
    return matrix[0] >= 0 ? (matrix[4] >= 0 ? 1 : 4) : (matrix[4] >= 0 ? 2 : 3);
}

static int find_orientation(const av_source *source, const AVFrame *frame)
{
    enum { MATRIX_BYTES = 9 * sizeof(int32_t) };
    const AVPacketSideData *of_stream =
        pxf_av_side_data(source->origin.video, AV_PKT_DATA_DISPLAYMATRIX, MATRIX_BYTES);
    const AVFrameSideData *of_frame = av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    if (of_stream)
        return orientation_of((const int32_t *)of_stream->data);
    return of_frame && of_frame->size >= MATRIX_BYTES ? orientation_of((const int32_t *)of_frame->data) : 0;
}

static bool has_opaque_palette(const AVFrame *frame)
{
    for (int i = 0; frame->format == AV_PIX_FMT_PAL8 && i < AVPALETTE_COUNT; i++) {
        uint32_t color = ((const uint32_t *)frame->data[1])[i];
        for (int y = 0; color >> 24 != 0xFF && y < frame->height; y++)
            if (memchr(frame->data[0] + (ptrdiff_t)y * frame->linesize[0], i, frame->width))
                return false;
    }
    return frame->format == AV_PIX_FMT_PAL8;
}

static pxf_status convert(av_source *source, decoded *item)
{
    pxf_stored_frame *stored = &item->stored;
    if (has_opaque_palette(item->frame))
        stored->desc.format = PXF_FORMAT_RGB24;
    PXF_TRY(pxf_av_allocate(&stored->desc, &item->converted, &stored->planes));
    item->converted_planes = stored->planes;
    return pxf_av_unpack(&source->scaler, item->frame, &stored->desc, &stored->planes);
}

static void describe_surface(decoded *item)
{
    AVFrame *frame = item->frame;
    pxf_stored_frame *stored = &item->stored;
    enum AVPixelFormat format = ((AVHWFramesContext *)frame->hw_frames_ctx->data)->sw_format;
    bool exact;
    stored->desc.format = pxf_av_carrier(format, &exact);
    if (av_pix_fmt_desc_get(item->coded_format)->comp[0].depth == 12)
        stored->desc.format = PXF_FORMAT_P012;
    stored->memory = PXF_MEMORY_DEVICE;
    stored->planes = pxf_av_planes(frame, format);
    /* FFmpeg crops a surface only at the right and the bottom. */
    const pxf_format_info *layout = pxf_format_describe(stored->desc.format);
    for (int i = 0; i < layout->planes; i++)
        stored->planes.data[i] =
            (char *)stored->planes.data[i] + frame->crop_left * (layout->depth > 8 ? 2 : 1) +
            (ptrdiff_t)frame->crop_top / (i ? layout->chroma_y : 1) * stored->planes.stride[i];
    frame->width -= (int)frame->crop_left;
    frame->height -= (int)frame->crop_top;
    pxf_av_read_tags(frame, &stored->desc);
    if (pxf_av_is_yuvj(item->coded_format))
        stored->desc.range = PXF_RANGE_FULL;
}

static pxf_status describe_pixels(av_source *source, decoded *item)
{
    pxf_stored_frame *stored = &item->stored;
    bool exact;
    stored->desc.format = pxf_av_carrier(item->frame->format, &exact);
    pxf_av_read_tags(item->frame, &stored->desc);
    if (source->decoder.codec->codec_id == AV_CODEC_ID_EXR) {
        stored->desc.transfer = PXF_TRANSFER_LINEAR;
        stored->desc.alpha = PXF_ALPHA_PREMULTIPLIED;
    }
    if (exact)
        stored->planes = pxf_av_planes(item->frame, item->frame->format);
    else
        PXF_TRY(convert(source, item));
    if (!source->side)
        return PXF_OK;
    PXF_TRY(pxf_image_create(source->side, &stored->desc, &item->uploaded));
    PXF_TRY(pxf_image_upload(source->side, item->uploaded, &stored->planes));
    return pxf_image_describe(source->side, item->uploaded, NULL, &stored->planes, &stored->memory);
}

static pxf_status decode_wanted(av_source *source, decoded *item)
{
    const pxf_reader *reader = source->reader;
    do {
        if (reader->input.stop)
            return PXF_END;
        PXF_TRY(pxf_media_go_on(&reader->options.hooks, reader->name));
        PXF_TRY(pxf_decoder_read(&source->decoder, item->frame));
        set_time(source, item);
    } while (!source->demuxer.still && item->stored.time < reader->from - PXF_TIME_SLACK);
    if (!source->demuxer.still && item->stored.time >= reader->until - PXF_TIME_SLACK)
        return pxf_demuxer_read_rest(&source->demuxer, source->decoder.packet);
    bool surface = item->frame->format == AV_PIX_FMT_CUDA;
    item->coded_format = surface ? source->decoder.codec->sw_pix_fmt : item->frame->format;
    item->stored.orientation = find_orientation(source, item->frame);
    pxf_packets_move(&item->packets, &source->demuxer.others);
    if (!surface)
        return describe_pixels(source, item);
    describe_surface(item);
    return PXF_OK;
}

static void *decode_ahead(void *state)
{
    av_source *source = state;
    pxf_status status;
    decoded *item;
    do {
        item = calloc(1, sizeof *item);
        if (item)
            item->frame = av_frame_alloc();
        status = item && item->frame ? decode_wanted(source, item) : pxf_out_of_memory();
    } while (status == PXF_OK && pxf_queue_push(&source->queue, item));
    pxf_outcome_keep(&source->outcome, status);
    free_decoded(source, item);
    pxf_queue_close(&source->queue);
    return NULL;
}

/* ---- On the caller's thread ---- */

static pxf_status open_decoder(av_source *source)
{
    const pxf_reader *reader = source->reader;
    pxf_context_info info;
    PXF_TRY(pxf_context_describe(reader->context, &info));
    int threads = pxf_av_thread_count(&info);
    AVBufferRef *device = NULL;
    if (pxf_is_card(&info) && !source->demuxer.still) {
        pxf_context_options options = {
            .device = info.device, .cuda_context = info.cuda_context, .threads = PXF_MIN(info.threads, 4)};
        PXF_TRY(pxf_context_create(&options, &source->side));
        PXF_TRY(pxf_context_describe(source->side, &info));
        device = reader->options.software ? NULL : pxf_av_cuda_device(&info);
    }
    pxf_status status = pxf_decoder_open(&source->decoder, &source->demuxer, device, threads);
    av_buffer_unref(&device);
    return status;
}

static pxf_status source_open(pxf_reader *reader)
{
    av_source *source = reader->state;
    source->reader = reader;
    source->queue = PXF_EMPTY_QUEUE;
    reader->input.stop = false;
    PXF_TRY(pxf_demuxer_open(&source->demuxer, reader));
    source->rate = reader->info.rate;
    PXF_TRY(pxf_av_origin_copy(&source->origin, &source->demuxer));
    PXF_TRY(open_decoder(source));
    source->running = !pthread_create(&source->thread, NULL, decode_ahead, source);
    return source->running ? PXF_OK : pxf_fail(PXF_ERROR_MEMORY, "cannot start a thread");
}

static pxf_status note_first_frame(av_source *source, const decoded *item)
{
    pxf_reader *reader = source->reader;
    const AVFrame *frame = item->frame;
    source->origin.pixel_format = item->coded_format;
    reader->info.hardware = frame->format == AV_PIX_FMT_CUDA;
    if (av_frame_get_side_data(frame, AV_FRAME_DATA_DYNAMIC_HDR_PLUS))
        reader->extras |= PXF_EXTRA_DYNAMIC_HDR;
    if (av_frame_get_side_data(frame, AV_FRAME_DATA_ICC_PROFILE))
        reader->extras |= PXF_EXTRA_ICC;
    if (pxf_av_is_yuv(item->coded_format) && frame->colorspace != AVCOL_SPC_UNSPECIFIED &&
        frame->colorspace != AVCOL_SPC_RESERVED && !pxf_av_matrix(frame->colorspace))
        pxf_media_warn(&reader->options.hooks, reader->name,
                       "its matrix, %s, is not one that converts to RGB here",
                       av_color_space_name(frame->colorspace));
    return av_frame_copy_props(source->origin.first, frame) < 0 ? pxf_out_of_memory() : PXF_OK;
}

static void keep_captions(av_source *source, const decoded *item)
{
    const AVFrameSideData *captions = av_frame_get_side_data(item->frame, AV_FRAME_DATA_A53_CC);
    if (!captions)
        return;
    int slot = source->next_caption++ % RECENT_CAPTIONS;
    av_buffer_unref(&source->captions[slot].bytes);
    source->captions[slot].time = item->stored.time;
    source->captions[slot].bytes = av_buffer_ref(captions->buf);
}

/* The caller's kernels may still be reading the frame. */
static pxf_status release_current(av_source *source)
{
    pxf_status status =
        source->side && source->current ? pxf_context_finish(source->reader->context) : PXF_OK;
    free_decoded(source, source->current);
    source->current = NULL;
    return status;
}

static pxf_status source_next(pxf_reader *reader, pxf_stored_frame *frame)
{
    av_source *source = reader->state;
    if (source->current && !reader->writer_attached)
        pxf_packets_free(&source->packets);
    decoded *item = pxf_queue_pop(&source->queue);
    pxf_packets_move(&source->packets, item ? &item->packets : &source->demuxer.others);
    if (!item)
        return pxf_outcome_raise(&source->outcome);
    pxf_status status = source->current ? release_current(source) : note_first_frame(source, item);
    source->current = item;
    *frame = item->stored;
    keep_captions(source, item);
    PXF_TRY(status);
    if (!source->side)
        return PXF_OK;
    pxf_context_info side;
    PXF_TRY(pxf_context_describe(source->side, &side));
    reader->uploads = side.uploads;
    return pxf_context_finish(source->side);
}

static void source_close(pxf_reader *reader)
{
    av_source *source = reader->state;
    reader->input.stop = true;
    pxf_queue_close(&source->queue);
    if (source->running)
        pthread_join(source->thread, NULL);
    release_current(source);
    for (decoded *item; (item = pxf_queue_pop(&source->queue));)
        free_decoded(source, item);
    for (int i = 0; i < RECENT_CAPTIONS; i++)
        av_buffer_unref(&source->captions[i].bytes);
    pxf_packets_free(&source->packets);
    pxf_decoder_close(&source->decoder);
    pxf_demuxer_close(&source->demuxer);
    sws_freeContext(source->scaler);
    pxf_av_origin_free(&source->origin);
    pxf_context_destroy(source->side);
}

const pxf_source pxf_av_source = {.state_size = sizeof(av_source),
                                  .cuts = true,
                                  .open = source_open,
                                  .next = source_next,
                                  .close = source_close};

const pxf_av_origin *pxf_av_origin_of(pxf_reader *reader)
{
    return reader && reader->source == &pxf_av_source ? &((av_source *)reader->state)->origin : NULL;
}

void pxf_av_take_packets(pxf_reader *reader, pxf_packets *to)
{
    pxf_packets_move(to, &((av_source *)reader->state)->packets);
}

pxf_status pxf_av_copy_captions(pxf_reader *reader, double time, AVFrame *frame)
{
    av_source *source = reader->state;
    for (int i = 0; i < RECENT_CAPTIONS; i++) {
        AVBufferRef **bytes = &source->captions[i].bytes;
        if (!*bytes || source->captions[i].time != time)
            continue;
        if (!av_frame_new_side_data_from_buf(frame, AV_FRAME_DATA_A53_CC, *bytes))
            return pxf_out_of_memory();
        *bytes = NULL;
    }
    return PXF_OK;
}

static bool are_same_pixels(const pxf_image_desc *desc, const pxf_planes *a, const pxf_planes *b)
{
    pxf_layout layout;
    bool same = pxf_image_layout(desc, &layout) == PXF_OK;
    for (int i = 0; same && i < layout.planes; i++)
        for (ptrdiff_t y = 0; same && y < layout.rows[i]; y++)
            same = !memcmp((char *)a->data[i] + y * a->stride[i], (char *)b->data[i] + y * b->stride[i],
                           layout.row_bytes[i]);
    return same;
}

bool pxf_av_copy_unchanged(pxf_reader *reader, const pxf_image_desc *desc, const pxf_planes *planes,
                           AVFrame *to)
{
    const decoded *item = pxf_av_origin_of(reader) ? ((av_source *)reader->state)->current : NULL;
    if (!item || !item->converted)
        return false;
    const AVFrame *from = item->frame;
    pxf_matrix matrix = pxf_av_matrix(from->colorspace);
    return from->format == to->format && from->width == to->width && from->height == to->height &&
           (from->color_range == AVCOL_RANGE_JPEG) == (to->color_range == AVCOL_RANGE_JPEG) &&
           (!matrix || matrix == pxf_av_matrix(to->colorspace)) && desc->format == item->stored.desc.format &&
           are_same_pixels(desc, planes, &item->converted_planes) && av_frame_copy(to, from) >= 0;
}
