/* Reading numbered images as one clip, with a reader of its own for each file. */
#include "media/names.h"
#include "media/reader.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
