/* Numbered images as one clip: a reader or writer of its own for each file. */
#include "media/names.h"
#include "media/queue.h"
#include "media/writer.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Reading ---- */

typedef struct sequence_source {
    struct dirent **entries; /* those that match come first, by number */
    int entry_count, count, next;
} sequence_source;

static bool matches(const char *name, const char *pattern, const char *field)
{
    size_t prefix = field - pattern;
    const char *suffix = field + strlen(PXF_FRAME_FIELD);
    if (strncmp(name, pattern, prefix) != 0 || strlen(name) <= prefix + strlen(suffix))
        return false;
    size_t digits = strlen(name) - prefix - strlen(suffix);
    return strspn(name + prefix, "0123456789") >= digits && !strcmp(name + prefix + digits, suffix);
}

static int by_number(const void *a, const void *b, void *prefix)
{
    const char *first = (*(struct dirent *const *)a)->d_name, *second = (*(struct dirent *const *)b)->d_name;
    unsigned long long x = strtoull(first + *(size_t *)prefix, NULL, 10);
    unsigned long long y = strtoull(second + *(size_t *)prefix, NULL, 10);
    return x != y ? (x > y) - (x < y) : strcmp(first, second);
}

static pxf_status source_open(pxf_reader *reader)
{
    sequence_source *source = reader->state;
    const char *pattern = pxf_name_base(reader->path), *field = pxf_name_frame_field(pattern);
    char *folder = pxf_name_folder(reader->path);
    source->entry_count = folder ? scandir(folder, &source->entries, NULL, NULL) : -1;
    pxf_status status = source->entry_count < 0 ? pxf_media_fail_errno(reader->name) : PXF_OK;
    free(folder);
    PXF_TRY(status);
    for (int i = 0; field && i < source->entry_count; i++) {
        struct dirent *entry = source->entries[i];
        if (matches(entry->d_name, pattern, field)) {
            source->entries[i] = source->entries[source->count];
            source->entries[source->count++] = entry;
        }
    }
    if (!source->count)
        return pxf_fail(PXF_ERROR_FILE, "no file has such a name, with a number for " PXF_FRAME_FIELD);
    size_t prefix = field - pattern;
    qsort_r(source->entries, source->count, sizeof *source->entries, by_number, &prefix);
    double rate = reader->options.rate ? reader->options.rate : PXF_DEFAULT_RATE;
    reader->info = (pxf_media_info){
        .kind = PXF_MEDIA_VIDEO, .rate = rate, .frames = source->count, .duration = source->count / rate};
    source->next = (int)fmin(floor((reader->options.start + fmax(reader->from, 0)) * rate), source->count);
    return PXF_OK;
}

static pxf_status source_next(pxf_reader *reader, pxf_stored_frame *frame)
{
    sequence_source *source = reader->state;
    if (source->next == source->count)
        return PXF_END;
    char *path;
    if (asprintf(&path, "%.*s%s", (int)(pxf_name_base(reader->path) - reader->path), reader->path,
                 source->entries[source->next]->d_name) < 0)
        return pxf_out_of_memory();
    pxf_reader_options options = reader->options;
    options.start = options.duration = 0;
    pxf_reader *file;
    pxf_status status = pxf_reader_open(reader->context, path, &options, &file);
    free(path);
    PXF_TRY(status);
    pxf_reader_close(reader->inner);
    reader->inner = file;
    if (file->info.kind != PXF_MEDIA_STILL)
        pxf_media_warn(&options.hooks, file->name, "only its first frame is part of the sequence");
    reader->info.codec = file->info.codec;
    reader->info.lossless = file->info.lossless;
    reader->extras = file->extras;
    frame->duration = 1 / reader->info.rate;
    frame->time = source->next++ / reader->info.rate;
    return pxf_image_describe(reader->context, file->current.image, &frame->desc, &frame->planes,
                              &frame->memory);
}

static void source_close(pxf_reader *reader)
{
    sequence_source *source = reader->state;
    pxf_reader_close(reader->inner);
    reader->inner = NULL;
    for (int i = 0; i < source->entry_count; i++)
        free(source->entries[i]);
    free(source->entries);
}

const pxf_source pxf_sequence_source = {
    .state_size = sizeof(sequence_source), .open = source_open, .next = source_next, .close = source_close};

/* ---- Writing: files are finished, which encodes them, on several threads ---- */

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
