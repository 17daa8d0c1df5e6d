/* Many files at once. Each worker takes whole files, in a context of its own, so that decoding and encoding
 * fill the cores and a GPU has a stream for each. */
#include "media/names.h"
#include "media/writer.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CARDS = 64, LISTED_FAILURES = 10 };

typedef struct entry {
    const char *input;
    char *output, *canonical; /* the output's */
    bool done, failed;
} entry;

typedef struct shared {
    const pxf_file_batch *batch;
    entry *entries;
    int entry_count, count; /* all, and those of this shard, which come first */
    atomic_int next;
    char cards[MOST_CARDS][16];
    int card_count;

    pthread_mutex_t lock; /* for the rest, and the `finished` hook */
    int done, failures;
    pxf_outcome last_failure;
} shared;

typedef struct worker {
    shared *all;
    pxf_recipe recipe;
    pxf_context *context;
    pxf_chain chain;
    pthread_t thread;
    bool started;
} worker;

/* ---- Names ---- */

static int by_output(const void *a, const void *b)
{
    return strcmp(((const entry *)a)->canonical, ((const entry *)b)->canonical);
}

static int by_input(const void *a, const void *b)
{
    return strcmp(((const entry *)a)->input, ((const entry *)b)->input);
}

/* The entries are in the order of their outputs. An output may replace its own input, but no other. */
static pxf_status check_not_written(const shared *all, const char *input, const entry *own)
{
    entry wanted = {.canonical = pxf_name_canonical(input)};
    if (!wanted.canonical)
        return pxf_out_of_memory();
    const entry *found = bsearch(&wanted, all->entries, all->entry_count, sizeof wanted, by_output);
    free(wanted.canonical);
    if (found && found != own)
        return pxf_fail(PXF_ERROR_ARGUMENT, "%s is an input, and would also be the output of %s", input,
                        found->input);
    return PXF_OK;
}

static pxf_status check_collisions(shared *all)
{
    const pxf_job *job = &all->batch->job;
    qsort(all->entries, all->entry_count, sizeof *all->entries, by_output);
    for (const entry *it = all->entries + 1; it < all->entries + all->entry_count; it++)
        if (!by_output(it - 1, it))
            return pxf_fail(
                PXF_ERROR_ARGUMENT, "%s and %s would both be written to %s; %s", it[-1].input, it->input,
                it->output,
                strstr(job->output, "{name}")
                    ? "{ext} or {dir} in the output's name tells them apart"
                    : "put {name} in the output's name, or to join frames, {frame} in the input's");
    for (const entry *it = all->entries; it < all->entries + all->entry_count; it++)
        PXF_TRY(check_not_written(all, it->input, it));
    for (int i = 0; job->with && i < job->with_count; i++)
        PXF_TRY(check_not_written(all, job->with[i], NULL));
    return PXF_OK;
}

static pxf_status name_outputs(shared *all)
{
    const pxf_file_batch *batch = all->batch;
    all->entries = calloc(batch->input_count, sizeof *all->entries);
    if (!all->entries)
        return pxf_out_of_memory();
    while (all->entry_count < batch->input_count) {
        entry *it = &all->entries[all->entry_count];
        it->input = batch->inputs[all->entry_count++];
        PXF_NEED(it->input);
        it->output = pxf_name_fill(batch->job.output, it->input);
        it->canonical = it->output ? pxf_name_canonical(it->output) : NULL;
        if (!it->canonical)
            return pxf_out_of_memory();
    }
    if (batch->input_count > 1 && !pxf_name_discards(batch->job.output))
        PXF_TRY(check_collisions(all));
    /* By name, so that machines whose shells sort differently still agree on the shards. */
    qsort(all->entries, all->entry_count, sizeof *all->entries, by_input);
    int shards = PXF_MAX(batch->shards, 1);
    for (int i = batch->shard % shards; i < all->entry_count; i += shards) {
        entry taken = all->entries[i];
        all->entries[i] = all->entries[all->count];
        all->entries[all->count++] = taken;
    }
    return PXF_OK;
}

/* ---- Workers ---- */

/* False, with the file still to do, if memory ran out while it was shared with other workers. */
static bool run_entry(worker *self, entry *file, bool alone)
{
    shared *all = self->all;
    const pxf_file_batch *batch = all->batch;
    pxf_job job = batch->job;
    job.input = file->input;
    job.output = file->output;
    job.write.literal |=
        !pxf_name_frame_field(batch->job.output); /* it may have come from the input's name */
    pxf_file_result result = {.report = {.input = job.input, .output = job.output},
                              .skipped = batch->skip_existing && !pxf_name_discards(job.output) &&
                                         access(job.output, F_OK) == 0,
                              .context = self->context,
                              .chain = self->chain,
                              .total = all->count};
    if (!result.skipped && job.write.literal && pxf_name_is_pattern(batch->job.output))
        result.status = pxf_name_make_folders(job.output);
    if (!result.skipped && result.status == PXF_OK)
        result.status = pxf_media_run(self->context, self->chain, &job, &result.report);
    if (result.status == PXF_ERROR_MEMORY && !alone)
        return false;
    if (batch->input_count > 1 && result.status != PXF_OK && !strstr(pxf_error_message(), job.input))
        pxf_media_blame(job.input, result.status);

    pthread_mutex_lock(&all->lock);
    result.done = ++all->done;
    pxf_status status = batch->finished ? batch->finished(job.user, &result) : result.status;
    file->done = true;
    file->failed = status != PXF_OK;
    if (file->failed) {
        all->failures++;
        pxf_outcome_keep(&all->last_failure, status);
    }
    pthread_mutex_unlock(&all->lock);
    return true;
}

static bool goes_on(const shared *all)
{
    return pxf_media_go_on(&all->batch->job.read.hooks, "") == PXF_OK;
}

/* A worker that runs out of memory retires, so as many stay as the memory allows. */
static void work(worker *self)
{
    shared *all = self->all;
    for (int i; goes_on(all) && (i = all->next++) < all->count;)
        if (!run_entry(self, &all->entries[i], false))
            return;
}

/* If its context cannot be made, as when the card is full, the others do its share. */
static void *start_and_work(void *state)
{
    worker *self = state;
    if (pxf_recipe_make(&self->recipe, &self->context, &self->chain) == PXF_OK)
        work(self);
    else
        pxf_media_warn(&self->all->batch->job.read.hooks, "a worker could not start", "%s",
                       pxf_error_message());
    pxf_context_destroy(self->context);
    return NULL;
}

static void note_card(void *state, const pxf_device_info *info)
{
    shared *all = state;
    if (info->usable && !strncmp(info->name, "cuda:", 5) && all->card_count < MOST_CARDS)
        snprintf(all->cards[all->card_count++], sizeof *all->cards, "%s", info->name);
}

static int core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
}

static pxf_status run_workers(shared *all, worker *workers, int count, int threads)
{
    for (int i = 0; i < count; i++) {
        workers[i] = (worker){.all = all, .recipe = all->batch->recipe};
        pxf_context_options *options = &workers[i].recipe.context;
        options->threads = PXF_MAX(threads / count + (i < threads % count), 1);
        options->device = all->card_count ? all->cards[i % all->card_count] : options->device;
        options->warn = i ? NULL : options->warn; /* they would all say the same */
    }
    /* The first finds a wrong chain or device, and compiles the loaded files, before the others start. */
    pxf_status status = pxf_recipe_make(&workers->recipe, &workers->context, &workers->chain);
    if (status == PXF_OK) {
        for (int i = 1; i < count; i++)
            workers[i].started = !pthread_create(&workers[i].thread, NULL, start_and_work, &workers[i]);
        if (count > 1)
            work(workers);
        for (int i = 1; i < count; i++)
            if (workers[i].started)
                pthread_join(workers[i].thread, NULL);
        for (entry *file = all->entries; file < all->entries + all->count && goes_on(all); file++)
            if (!file->done)
                run_entry(workers, file, true);
    }
    pxf_context_destroy(workers->context);
    return status;
}

static pxf_status run_all(shared *all)
{
    const pxf_context_options *options = &all->batch->recipe.context;
    const char *device = options->device ? options->device : getenv("PIXFUSE_DEVICE");
    if (device && !strcmp(device, "cuda:all")) {
        PXF_TRY(pxf_device_list(note_card, all));
        if (!all->card_count) /* for its message, which says what is missing */
            strcpy(all->cards[all->card_count++], "cuda");
    }
    int threads = options->threads > 0 ? options->threads : core_count();
    int count = PXF_MAX(PXF_MIN(PXF_MAX(threads, all->card_count), all->count), 1);
    worker *workers = calloc(count, sizeof *workers);
    pxf_status status = workers ? run_workers(all, workers, count, threads) : pxf_out_of_memory();
    free(workers);
    return status;
}

static pxf_status sum_up(const shared *all)
{
    if (all->batch->input_count == 1 && all->failures)
        return pxf_outcome_raise(&all->last_failure);
    if (all->done < all->count)
        return pxf_fail(PXF_ERROR_FILE, "interrupted after %d of %d files", all->done - all->failures,
                        all->count);
    if (!all->failures)
        return PXF_OK;
    (void)pxf_fail(PXF_ERROR_FILE, "%d of %d files failed:", all->failures, all->count);
    for (int i = 0, listed = 0; i < all->count && listed <= LISTED_FAILURES; i++)
        if (all->entries[i].failed)
            (void)pxf_fail(PXF_ERROR_FILE, "%s\n  %s", pxf_error_message(),
                           listed++ < LISTED_FAILURES ? all->entries[i].input : "...");
    return PXF_ERROR_FILE;
}

static pxf_status run_batch(shared *all)
{
    const pxf_file_batch *batch = all->batch;
    if (batch->input_count < 1 || batch->shard < 0 || batch->shard > batch->shards)
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "a batch needs inputs, and a shard from 0 to the number of shards");
    if (*pxf_name_base(batch->job.output) && !strstr(batch->job.output, "{ext}"))
        PXF_TRY(pxf_writer_check_name(batch->job.output));
    PXF_TRY(name_outputs(all));
    PXF_TRY(run_all(all));
    return sum_up(all);
}

pxf_status pxf_media_run_batch(const pxf_file_batch *batch)
{
    PXF_NEED(batch && batch->inputs && batch->job.output);
    shared all = {.batch = batch, .lock = PTHREAD_MUTEX_INITIALIZER};
    pxf_status status = run_batch(&all);
    for (int i = 0; i < all.entry_count; i++) {
        free(all.entries[i].output);
        free(all.entries[i].canonical);
    }
    free(all.entries);
    return status;
}
