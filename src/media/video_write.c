/* The FFmpeg sink. Chains write straight into the encoder's frames, which are in pinned memory, or for NVENC
 * in the device's. A thread encodes and muxes a few frames behind. */
#include "media/encoder.h"
#include "media/queue.h"

#include <libavutil/hwcontext.h>
#include <libavutil/imgutils.h>
#include <math.h>

/* More frames than an encoder holds back. */
enum { RECENT_FRAMES = 512, ALIGNMENT = 64 };

typedef struct pending {
    AVFrame *frame;
    void *unpacked; /* the pixels, if we lack the encoder's format */
    pxf_planes planes;
    int64_t duration;
    pxf_packets packets; /* of the other streams */
} pending;

typedef struct av_sink {
    pxf_image_desc desc; /* of the first frame */
    AVBufferPool *pool;
    pending *next;
    int64_t first_stamp, last_stamp;
    double first_time;
    bool warned_times;

    pthread_t thread;
    bool running;
    pxf_queue queue;

    /* The thread's, while it runs. */
    pxf_muxer muxer;
    pxf_encoder encoder;
    struct SwsContext *scaler;
    AVPacket *packet;
    struct {
        int64_t stamp, duration;
    } recent[RECENT_FRAMES];
    int64_t sent;
    pxf_outcome outcome;
} av_sink;

static void free_pending(pending *item)
{
    if (!item)
        return;
    av_frame_free(&item->frame);
    av_free(item->unpacked);
    pxf_packets_free(&item->packets);
    free(item);
}

/* ---- On the thread ---- */

/* Encoders drop a frame's duration, which containers need for the last one. */
static int64_t duration_at(const av_sink *sink, int64_t stamp)
{
    for (int64_t i = sink->sent - 1; i >= 0 && i >= sink->sent - RECENT_FRAMES; i--)
        if (sink->recent[i % RECENT_FRAMES].stamp == stamp)
            return sink->recent[i % RECENT_FRAMES].duration;
    return 0;
}

/* NULL is the end. */
static pxf_status encode(av_sink *sink, const AVFrame *frame)
{
    PXF_AV_TRY(avcodec_send_frame(sink->encoder.codec, frame), "cannot encode a frame");
    for (;;) {
        int error = avcodec_receive_packet(sink->encoder.codec, sink->packet);
        if (error < 0)
            return error == AVERROR(EAGAIN) || error == AVERROR_EOF
                       ? PXF_OK
                       : pxf_av_fail(error, "cannot encode a frame");
        /* So few frames are never reordered, and x265 then takes their decoding times from unset memory. */
        if (!frame && sink->sent <= 2)
            sink->packet->dts = sink->packet->pts;
        sink->packet->duration = duration_at(sink, sink->packet->pts);
        PXF_TRY(pxf_muxer_write_video(&sink->muxer, sink->packet));
    }
}

static pxf_status write_pending(av_sink *sink, pending *item)
{
    if (item->unpacked)
        PXF_TRY(pxf_av_pack(&sink->scaler, &item->planes, &sink->desc, item->frame));
    sink->recent[sink->sent % RECENT_FRAMES].stamp = item->frame->pts;
    sink->recent[sink->sent++ % RECENT_FRAMES].duration = item->duration;
    PXF_TRY(encode(sink, item->frame));
    return pxf_muxer_write_others(&sink->muxer, &item->packets);
}

static void *encode_behind(void *state)
{
    av_sink *sink = state;
    pxf_status status = PXF_OK;
    for (pending *item; status == PXF_OK && (item = pxf_queue_pop(&sink->queue)); free_pending(item))
        status = write_pending(sink, item);
    pxf_outcome_keep(&sink->outcome, status);
    pxf_queue_close(&sink->queue);
    return NULL;
}

/* ---- On the caller's thread ---- */

static void free_pinned(void *context, uint8_t *bytes)
{
    pxf_host_free(context, bytes);
}

static AVBufferRef *allocate_pinned(void *context, size_t size)
{
    void *bytes;
    if (pxf_host_allocate(context, size, &bytes) != PXF_OK)
        return NULL;
    AVBufferRef *buffer = av_buffer_create(bytes, size, free_pinned, context, 0);
    if (!buffer)
        pxf_host_free(context, bytes);
    return buffer;
}

static pxf_status sink_open(pxf_writer *writer)
{
    av_sink *sink = writer->state;
    sink->queue = PXF_EMPTY_QUEUE;
    PXF_TRY(pxf_muxer_open(&sink->muxer, writer));
    writer->many_frames = !sink->muxer.image;
    if (sink->muxer.carries)
        writer->options.source->writer_attached = true;
    return pxf_encoder_check(writer, &sink->muxer);
}

static pxf_status sink_choose(pxf_writer *writer)
{
    av_sink *sink = writer->state;
    free_pending(sink->next);
    sink->next = NULL;
    if (sink->running) {
        writer->stored.fields = writer->given.fields;
        return PXF_OK;
    }
    PXF_TRY(pxf_encoder_open(&sink->encoder, writer, &sink->muxer));
    PXF_TRY(pxf_muxer_start(&sink->muxer, sink->encoder.codec));
    sink->desc = writer->stored;
    /* Encoders may read whole blocks past the last row. */
    int bytes = av_image_get_buffer_size(sink->encoder.pixel_format, sink->desc.width,
                                         sink->desc.height + ALIGNMENT, ALIGNMENT);
    PXF_AV_TRY(bytes, "the frame is too large for FFmpeg");
    sink->pool = av_buffer_pool_init2(bytes, writer->context, allocate_pinned, NULL);
    sink->packet = av_packet_alloc();
    if (!sink->pool || !sink->packet)
        return pxf_out_of_memory();
    sink->running = !pthread_create(&sink->thread, NULL, encode_behind, sink);
    return sink->running ? PXF_OK : pxf_fail(PXF_ERROR_MEMORY, "cannot start a thread");
}

static pxf_status allocate_frame(av_sink *sink, AVFrame *frame)
{
    const pxf_encoder *encoder = &sink->encoder;
    if (encoder->codec->hw_frames_ctx) {
        PXF_AV_TRY(av_hwframe_get_buffer(encoder->codec->hw_frames_ctx, frame, 0),
                   "cannot make a frame for NVENC");
        return PXF_OK;
    }
    frame->format = encoder->pixel_format;
    frame->buf[0] = av_buffer_pool_get(sink->pool);
    if (!frame->buf[0])
        return pxf_out_of_memory();
    av_image_fill_arrays(frame->data, frame->linesize, frame->buf[0]->data, frame->format, sink->desc.width,
                         sink->desc.height, ALIGNMENT);
    return PXF_OK;
}

static pxf_status sink_room(pxf_writer *writer, pxf_planes *planes, pxf_memory *memory)
{
    av_sink *sink = writer->state;
    free_pending(sink->next);
    pending *item = sink->next = calloc(1, sizeof *item);
    if (item)
        item->frame = av_frame_alloc();
    if (!item || !item->frame)
        return pxf_out_of_memory();
    AVFrame *frame = item->frame;
    PXF_TRY(allocate_frame(sink, frame));
    pxf_av_write_tags(&writer->stored, frame);
    const AVFrame *tags = sink->encoder.tags;
    frame->colorspace = tags->colorspace;
    frame->color_range = tags->color_range;
    frame->sample_aspect_ratio = tags->sample_aspect_ratio;
    frame->quality = tags->quality;
    if (sink->encoder.exact)
        item->planes = pxf_av_planes(frame, sink->encoder.pixel_format);
    else
        PXF_TRY(pxf_av_allocate(&writer->stored, &item->unpacked, &item->planes));
    *planes = item->planes;
    *memory = frame->hw_frames_ctx ? PXF_MEMORY_DEVICE : PXF_MEMORY_HOST;
    return PXF_OK;
}

static void set_stamp(pxf_writer *writer, double time, double duration)
{
    av_sink *sink = writer->state;
    double tick = av_q2d(sink->muxer.video_time_base);
    int64_t stamp = llround(time / tick);
    if (!writer->frames)
        sink->first_time = time;
    else if (stamp <= sink->last_stamp || (sink->muxer.fixed_rate && !sink->muxer.carries))
        stamp = sink->last_stamp + 1;
    if (!writer->frames)
        sink->first_stamp = stamp;
    double drift = (double)(stamp - sink->first_stamp) * tick - (time - sink->first_time);
    if (fabs(drift) > fmax(0.6 * tick, 0.002) && !sink->warned_times) {
        pxf_media_warn(&writer->options.hooks, writer->name,
                       "cannot hold the input's timestamps; every frame is kept, at %.5g a second",
                       writer->options.rate);
        sink->warned_times = true;
    }
    sink->next->frame->pts = sink->last_stamp = stamp;
    sink->next->duration = PXF_MAX(llround(duration / tick), 1);
}

static void stop_thread(av_sink *sink)
{
    pxf_queue_close(&sink->queue);
    if (sink->running)
        pthread_join(sink->thread, NULL);
    sink->running = false;
}

static pxf_status sink_submit(pxf_writer *writer, double time, double duration)
{
    av_sink *sink = writer->state;
    pending *item = sink->next;
    set_stamp(writer, time, duration);
    if (item->frame->hw_frames_ctx)
        PXF_TRY(pxf_context_finish(writer->context));
    if (item->unpacked && !writer->part &&
        pxf_av_copy_unchanged(writer->options.source, &writer->stored, &item->planes, item->frame))
        av_freep(&item->unpacked);
    if (sink->muxer.carries) {
        pxf_av_take_packets(writer->options.source, &item->packets);
        PXF_TRY(pxf_av_copy_captions(writer->options.source, time, item->frame));
    }
    if (!pxf_queue_push(&sink->queue, item))
        return pxf_outcome_raise(&sink->outcome);
    sink->next = NULL;
    return PXF_OK;
}

static pxf_status sink_finish(pxf_writer *writer)
{
    av_sink *sink = writer->state;
    stop_thread(sink);
    PXF_TRY(pxf_outcome_raise(&sink->outcome));
    PXF_TRY(encode(sink, NULL));
    pxf_packets rest = {0};
    if (sink->muxer.carries)
        pxf_av_take_packets(writer->options.source, &rest);
    pxf_status status = pxf_muxer_write_others(&sink->muxer, &rest);
    pxf_packets_free(&rest);
    PXF_TRY(status);
    return pxf_muxer_finish(&sink->muxer);
}

static void sink_close(pxf_writer *writer)
{
    av_sink *sink = writer->state;
    stop_thread(sink);
    for (pending *item; (item = pxf_queue_pop(&sink->queue));)
        free_pending(item);
    free_pending(sink->next);
    if (sink->muxer.carries)
        writer->options.source->writer_attached = false;
    av_packet_free(&sink->packet);
    pxf_encoder_close(&sink->encoder);
    pxf_muxer_close(&sink->muxer);
    sws_freeContext(sink->scaler);
    av_buffer_pool_uninit(&sink->pool);
}

const pxf_sink pxf_av_sink = {.state_size = sizeof(av_sink),
                              .open = sink_open,
                              .choose = sink_choose,
                              .room = sink_room,
                              .submit = sink_submit,
                              .finish = sink_finish,
                              .close = sink_close};
