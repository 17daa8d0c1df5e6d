/* Writing a clip as numbered images, with a writer of its own for each. Files are finished, which encodes
 * them, on several threads. */
#include "media/names.h"
#include "media/queue.h"
#include "media/writer.h"

#include <stdlib.h>

enum { MOST_THREADS = 16 };

typedef struct sequence_sink {
    pxf_writer *file; /* the next frame's */
    pxf_queue queue;
    pthread_t threads[MOST_THREADS];
    int thread_count;
    atomic_flag failing;
    pxf_outcome failure; /* the first */
} sequence_sink;

static void *finish_files(void *state)
{
    sequence_sink *sink = state;
    for (pxf_writer *file; (file = pxf_queue_pop(&sink->queue)); pxf_writer_close(file)) {
        pxf_status status = pxf_writer_finish(file);
        if (status != PXF_OK && !atomic_flag_test_and_set(&sink->failing)) {
            pxf_outcome_keep(&sink->failure, status);
            pxf_queue_close(&sink->queue);
        }
    }
    return NULL;
}

static pxf_status sink_open(pxf_writer *writer)
{
    sequence_sink *sink = writer->state;
    sink->queue = PXF_EMPTY_QUEUE;
    writer->many_frames = true;
    pxf_context_info info;
    PXF_TRY(pxf_context_describe(writer->context, &info));
    while (sink->thread_count < PXF_MIN(info.threads, MOST_THREADS) &&
           !pthread_create(&sink->threads[sink->thread_count], NULL, finish_files, sink))
        sink->thread_count++;
    return sink->thread_count ? PXF_OK : pxf_fail(PXF_ERROR_MEMORY, "cannot start a thread");
}

static pxf_status open_file(pxf_writer *writer)
{
    sequence_sink *sink = writer->state;
    pxf_writer_close(sink->file);
    sink->file = NULL;
    char *path = pxf_name_number(writer->path, writer->frames);
    if (!path)
        return pxf_out_of_memory();
    pxf_writer_options options = writer->options;
    if (writer->frames) /* the first has said it all */
        options.hooks.warn = NULL;
    pxf_status status = pxf_name_make_folders(path);
    if (status == PXF_OK)
        status = pxf_writer_open_part(writer->context, path, &options, &sink->file);
    free(path);
    PXF_TRY(status);
    pxf_image room;
    return pxf_writer_prepare(sink->file, &writer->given, &room);
}

static pxf_status sink_choose(pxf_writer *writer)
{
    sequence_sink *sink = writer->state;
    PXF_TRY(open_file(writer));
    writer->stored = sink->file->stored;
    writer->encoder = sink->file->encoder;
    writer->holds = ~0U;
    writer->depth = PXF_FLOAT_DEPTH;
    return PXF_OK;
}

static pxf_status sink_room(pxf_writer *writer, pxf_planes *planes, pxf_memory *memory)
{
    sequence_sink *sink = writer->state;
    if (!sink->file)
        PXF_TRY(open_file(writer));
    return pxf_image_describe(writer->context, sink->file->room, NULL, planes, memory);
}

static void stop_threads(sequence_sink *sink)
{
    pxf_queue_close(&sink->queue);
    while (sink->thread_count)
        pthread_join(sink->threads[--sink->thread_count], NULL);
}

static pxf_status sink_finish(pxf_writer *writer)
{
    sequence_sink *sink = writer->state;
    stop_threads(sink);
    return pxf_outcome_raise(&sink->failure);
}

static pxf_status sink_submit(pxf_writer *writer, double time, double duration)
{
    (void)time;
    sequence_sink *sink = writer->state;
    PXF_TRY(
        pxf_writer_write(sink->file, &(pxf_media_frame){.image = sink->file->room, .duration = duration}));
    if (!pxf_queue_push(&sink->queue, sink->file))
        return sink_finish(writer);
    sink->file = NULL;
    return PXF_OK;
}

static void sink_close(pxf_writer *writer)
{
    sequence_sink *sink = writer->state;
    stop_threads(sink);
    pxf_writer_close(sink->file);
}

const pxf_sink pxf_sequence_sink = {.state_size = sizeof(sequence_sink),
                                    .no_file = true,
                                    .open = sink_open,
                                    .choose = sink_choose,
                                    .room = sink_room,
                                    .submit = sink_submit,
                                    .finish = sink_finish,
                                    .close = sink_close};
