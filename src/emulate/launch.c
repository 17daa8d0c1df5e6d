/* Shares a launch's blocks among the workers, and words its fault. */
#include "emulate/emulator.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { RUNS_PER_WORKER = 32, POISON = 0xff /* a NaN in every float format */ };

typedef struct job {
    pxf_emu_launch launch;
    int64_t blocks, blocks_per_run;
    _Atomic int64_t failed_block; /* the lowest so far, or `blocks` */
    pxf_mutex lock;
    pxf_emu_worker *failed_worker; /* holds that block's fault, and runs nothing more */
} job;

/* What the last block left would often be right by chance. */
static void poison_shared(const pxf_emu_worker *worker)
{
    const pxf_emu_loaded *module = worker->launch->function->module;
    if (module->has_dynamic_shared)
        memset(worker->shared, POISON, worker->launch->shared_bytes);
    for (int i = 0; i < module->symbol_count; i++) {
        const pxf_emu_symbol *symbol = &module->symbols[i];
        if (symbol->shared && symbol->declared)
            memset(worker->shared + symbol->place, POISON, symbol->bytes);
    }
}

/* Runs from the block at `index` on, and returns how many it ran: one, or up to `most` of the same row. */
static unsigned run_next(pxf_emu_worker *worker, const unsigned index[3], int64_t most)
{
    const pxf_emu_launch *launch = worker->launch;
    struct pxf_emu_block *block = &worker->block;
    const unsigned row_end = PXF_MIN(launch->grid[0], INT32_MAX / launch->block[0]);
    const bool by_rows = launch->function->export->by_rows && index[0] < row_end;
    const unsigned count = by_rows ? PXF_MIN(row_end - index[0], most) : 1;
    memcpy(block->index, index, sizeof block->index);
    memset(block->first, 0, sizeof block->first);
    memcpy(block->end, block->size, sizeof block->end);
    if (by_rows) {
        block->index[0] = 0;
        block->first[0] = index[0] * block->size[0];
        block->end[0] = (index[0] + count) * block->size[0];
    }
    if (launch->emulator->strict || launch->function->module->table->checked)
        poison_shared(worker);
    pxf_emu_run_block(worker, launch->emulator->strict && (index[0] + index[1] + index[2]) % 2);
    return count;
}

static void run_blocks(job *work, pxf_emu_worker *worker, int64_t first, int64_t end)
{
    const unsigned *grid = work->launch.grid;
    unsigned index[3] = {first % grid[0], first / grid[0] % grid[1], first / grid[0] / grid[1]};
    while (first < end && first < atomic_load_explicit(&work->failed_block, memory_order_relaxed)) {
        const unsigned count = run_next(worker, index, end - first);
        first += count;
        index[0] += count;
        for (int axis = 0; axis < 2 && index[axis] == grid[axis]; axis++) {
            index[axis] = 0;
            index[axis + 1]++;
        }
    }
}

static void record_fault(job *work, pxf_emu_worker *worker)
{
    const unsigned *index = worker->block.index, *grid = work->launch.grid;
    const int64_t block = ((int64_t)index[2] * grid[1] + index[1]) * grid[0] + index[0];
    pxf_mutex_lock(&work->lock);
    if (block < work->failed_block) {
        work->failed_block = block;
        work->failed_worker = worker;
    }
    pxf_mutex_unlock(&work->lock);
}

static void run_task(void *data, int64_t run, int worker_index)
{
    job *work = data;
    pxf_emu_worker *worker = work->launch.emulator->workers[worker_index];
    if (worker->failed)
        return;
    worker->shared = work->launch.function->module->table->dynamic_shared();
    pxf_emu_guard_worker(worker);
    if (setjmp(worker->escape) == 0)
        run_blocks(work, worker, run * work->blocks_per_run,
                   PXF_MIN((run + 1) * work->blocks_per_run, work->blocks));
    else
        record_fault(work, worker);
    pxf_emu_guard_worker(NULL);
}

static pxf_status prepare_workers(const pxf_emu_launch *launch)
{
    pxf_emulator *emulator = launch->emulator;
    for (int i = 0; i < pxf_threads_count(emulator->context->threads); i++) {
        if (i == emulator->worker_count && !PXF_APPEND(emulator->workers, emulator->worker_count))
            return PXF_ERROR_MEMORY;
        if (!emulator->workers[i] && !(emulator->workers[i] = pxf_emu_worker_create()))
            return pxf_out_of_memory();
        pxf_emu_worker *worker = emulator->workers[i];
        worker->launch = launch;
        worker->entry = launch->function->export->entry;
        worker->failed = false;
        if (launch->function->module->table->checked)
            memset(worker->recent, 0, sizeof worker->recent);
        memcpy(worker->block.grid, launch->grid, sizeof launch->grid);
        memcpy(worker->block.size, launch->block, sizeof launch->block);
        worker->block.arguments = launch->arguments;
        worker->block.textures = emulator->textures;
        worker->block.texture_count = emulator->texture_count;
        pxf_emu_offer_memory_services(&worker->block);
    }
    return PXF_OK;
}

/* The driver copies arguments, so a caller need not align them. */
static void **copy_arguments(const pxf_emu_launch *launch, size_t *bytes)
{
    const struct pxf_emu_parameter *parameters = launch->function->export->parameters;
    int count = 0;
    for (*bytes = sizeof(void *); parameters[count].size; count++)
        *bytes += sizeof(void *) + parameters[count].size + parameters[count].alignment;
    void **copies = malloc(*bytes);
    char *next = copies ? (char *)(copies + count) : NULL;
    for (int i = 0; copies && i < count; i++) {
        next += -(uintptr_t)next % parameters[i].alignment;
        copies[i] = memcpy(next, launch->arguments[i], parameters[i].size);
        next += parameters[i].size;
    }
    return copies;
}

static pxf_status report_fault(const pxf_emu_launch *launch, const pxf_emu_worker *worker)
{
    const pxf_emu_fault *fault = &worker->fault;
    const unsigned *index = worker->block.index;
    pxf_text place = {0};
    if (fault->site.file)
        pxf_text_print(&place, "%s:%d", fault->site.file, fault->site.line);
    else if (fault->caller)
        pxf_emu_locate(launch->function->module, fault->caller, &place);
    pxf_text_print(&place, "%skernel '%s'", place.data ? ": " : "", launch->function->export->name);
    const bool known = fault->thread != PXF_EMU_UNKNOWN_THREAD;
    pxf_emu_thread_name thread;
    if (known)
        pxf_text_print(&place, ", thread %s of block (%u, %u, %u)",
                       pxf_emu_name_thread(worker, fault->thread, thread), index[0], index[1], index[2]);
    const pxf_status status = pxf_fail(
        PXF_ERROR_KERNEL, "%s: %s%s", place.failed ? "a kernel" : place.data, fault->what,
        known ? ""
              : "; the process's memory may be damaged. Run it with --check to find the first bad access");
    pxf_text_free(&place);
    return status;
}

pxf_status pxf_emu_run(const pxf_emu_launch *launch)
{
    job work = {.launch = *launch, .blocks = (int64_t)launch->grid[0] * launch->grid[1] * launch->grid[2]};
    void **copies = copy_arguments(launch, &work.launch.argument_bytes);
    work.launch.arguments = copies;
    pxf_status status = copies ? prepare_workers(&work.launch) : pxf_out_of_memory();
    if (status == PXF_OK) {
        pxf_threads *threads = launch->emulator->context->threads;
        work.failed_block = work.blocks;
        const int64_t share = work.blocks / pxf_threads_count(threads) / RUNS_PER_WORKER,
                      row = launch->grid[0];
        work.blocks_per_run =
            PXF_MAX(1, share > row ? share - share % row : share); /* whole rows, if it can */
        pxf_mutex_init(&work.lock);
        const bool guarded = pxf_emu_guard_install();
        pxf_threads_run(threads, PXF_DIVIDE_UP(work.blocks, work.blocks_per_run), run_task, &work);
        if (guarded)
            pxf_emu_guard_remove();
        pxf_mutex_destroy(&work.lock);
        if (work.failed_worker)
            status = report_fault(launch, work.failed_worker);
    }
    free(copies);
    return status;
}
