/* The scheduler of a block's threads.
 *
 * Threads run one after another on the host thread's stack until one has to wait; a block in which none does
 * never comes here. From then on each has a fiber. A warp runs as far as it can before the next one starts,
 * and a thread as far as it can before the next lane: the order that best shows a missing barrier. */
#include "emulate/worker.h"

#include "core/system.h"
#include "emulate/sampler.h"

#include <fenv.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef struct pxf_emu_site site;

enum {
    WARP = PXF_EMU_WARP,
    NOBODY = PXF_EMU_MAX_THREADS,
    /* Above the GPU's limit of 512 KiB a thread. The odd part spreads the tops of the stacks over the cache.
     */
    STACK_BYTES = 580 * 1024 + 448,
    GUARD_BYTES = 1024 * 1024,
    POLLING_SECONDS = 10,
};

#define EACH_LANE(lane, lanes)                                                                               \
    for (unsigned rest_ = (lanes), lane; rest_ && ((lane) = __builtin_ctz(rest_), true); rest_ &= rest_ - 1)

const char *pxf_emu_name_thread(const pxf_emu_worker *worker, unsigned thread, pxf_emu_thread_name buffer)
{
    const unsigned *size = worker->block.size;
    snprintf(buffer, sizeof(pxf_emu_thread_name), "(%u, %u, %u)", thread % size[0],
             thread / size[0] % size[1], thread / size[0] / size[1]);
    return buffer;
}

void pxf_emu_describe_fault(pxf_emu_worker *worker, unsigned thread, site where, const char *format, ...)
{
    worker->fault = (pxf_emu_fault){.thread = thread, .site = where};
    worker->failed = true;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(worker->fault.what, sizeof worker->fault.what, format, arguments);
    va_end(arguments);
}

static bool is_at_home(const pxf_emu_worker *worker)
{
    return !worker->scheduled || worker->current == worker->home_thread;
}

/* Whatever is suspended on the host thread's stack looks at `failed` as soon as it resumes. */
PXF_EMU_SUSPENDS void pxf_emu_abandon(pxf_emu_worker *worker)
{
    if (!is_at_home(worker))
        pxf_emu_fiber_switch(&worker->fibers[worker->current], &worker->fibers[worker->home_thread]);
    longjmp(worker->escape, 1);
}

/* Stacks */

static size_t mapped_bytes(unsigned stacks)
{
    return GUARD_BYTES + (size_t)stacks * STACK_BYTES;
}

static void release_stacks(pxf_emu_worker *worker)
{
    if (worker->stacks)
        munmap(worker->stacks, mapped_bytes(worker->stack_count));
    worker->stacks = NULL;
    worker->stack_count = 0;
}

/* Only the pages that a thread touches take memory. */
static bool reserve_stacks(pxf_emu_worker *worker, unsigned count)
{
    if (count <= worker->stack_count)
        return true;
    release_stacks(worker);
    char *stacks = mmap(NULL, mapped_bytes(count), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stacks == MAP_FAILED)
        return false;
    madvise(stacks, mapped_bytes(count), MADV_NOHUGEPAGE);
    mprotect(stacks, GUARD_BYTES, PROT_NONE);
    worker->stacks = stacks;
    worker->stack_count = count;
    return true;
}

static char *stack_of(const pxf_emu_worker *worker, unsigned thread)
{
    return worker->stacks + mapped_bytes(thread);
}

const char *pxf_emu_stack_top(const pxf_emu_worker *worker)
{
    return is_at_home(worker) ? worker->home_top : stack_of(worker, worker->current + 1);
}

/* Choosing the next thread */

static bool release_exchanges(pxf_emu_warp *warp)
{
    for (unsigned left = warp->exchanging; left;) {
        const unsigned mask = warp->masks[__builtin_ctz(left)];
        unsigned group = 0;
        for (unsigned lane = 0; lane < WARP; lane++)
            group |= (unsigned)(warp->masks[lane] == mask) << lane;
        group &= left;
        if (group == (mask & warp->alive))
            warp->ready |= group;
        left &= ~group;
    }
    if (!warp->ready)
        return false;
    memcpy(warp->met.value, warp->brought, sizeof warp->brought);
    warp->met.present = warp->ready;
    warp->exchanging &= ~warp->ready;
    return true;
}

/* The lanes at the earliest line go first, so that they can catch up with the rest. */
static void release_converging(pxf_emu_warp *warp, const site *sites)
{
    int line = sites[__builtin_ctz(warp->converging)].line;
    EACH_LANE (lane, warp->converging)
        line = PXF_MIN(line, sites[lane].line);
    EACH_LANE (lane, warp->converging)
        warp->ready |= (unsigned)(sites[lane].line == line) << lane;
    EACH_LANE (lane, warp->ready)
        warp->masks[lane] = warp->ready;
    warp->converging &= ~warp->ready;
}

static void describe_deadlock(pxf_emu_worker *worker, unsigned thread, const char *at, unsigned other)
{
    pxf_emu_thread_name name;
    const bool at_barrier = worker->warps[other / WARP].at_barrier >> other % WARP & 1;
    pxf_emu_describe_fault(worker, thread, worker->sites[thread],
                           "deadlock: it waits at %s here, and thread %s at %s at %s:%d", at,
                           pxf_emu_name_thread(worker, other, name),
                           at_barrier ? "a barrier" : "a warp operation with a different mask",
                           worker->sites[other].file, worker->sites[other].line);
}

static void describe_stuck_exchange(pxf_emu_worker *worker, unsigned index)
{
    const pxf_emu_warp *warp = &worker->warps[index];
    const unsigned stuck = __builtin_ctz(warp->exchanging), mask = warp->masks[stuck];
    unsigned missing = stuck;
    EACH_LANE (lane, mask & warp->alive)
        if (missing == stuck && (warp->at_barrier >> lane & 1 || warp->masks[lane] != mask))
            missing = lane;
    describe_deadlock(worker, index * WARP + stuck, "a warp operation", index * WARP + missing);
}

static bool resume_polling(pxf_emu_worker *worker)
{
    unsigned thread = NOBODY;
    for (unsigned i = 0; i < worker->warp_count; i++) {
        pxf_emu_warp *warp = &worker->warps[i];
        if (warp->polling && thread == NOBODY)
            thread = i * WARP + __builtin_ctz(warp->polling);
        warp->ready = warp->polling;
        warp->polling = 0;
    }
    if (thread == NOBODY)
        return false;
    const double now = pxf_seconds();
    if (worker->polling_since == 0)
        worker->polling_since = now;
    if (now - worker->polling_since > POLLING_SECONDS)
        pxf_emu_describe_fault(
            worker, thread, worker->sites[thread],
            "deadlock: it has waited %d seconds for memory to change; a block cannot wait for a later block",
            POLLING_SECONDS);
    return true;
}

/* Every warp has gone as far as it can. Returns whether any thread can now go on. */
static bool start_next_pass(pxf_emu_worker *worker)
{
    worker->warps_passed = 0;
    if (resume_polling(worker))
        return !worker->failed;
    for (unsigned i = 0; i < worker->warp_count; i++) {
        if (worker->warps[i].exchanging) {
            describe_stuck_exchange(worker, i);
            return false;
        }
    }
    for (unsigned i = 0; i < worker->warp_count; i++) {
        worker->warps[i].ready = worker->warps[i].at_barrier;
        worker->warps[i].at_barrier = 0;
    }
    const bool any = worker->barrier_count > 0;
    worker->last_votes = worker->votes;
    worker->votes = 0;
    worker->barrier_count = 0;
    worker->polling_since = 0;
    return any;
}

/* A warp with a lane that is ready, or -1 when the block has finished or failed. */
__attribute__((noinline)) static int find_ready_warp(pxf_emu_worker *worker)
{
    do {
        for (; worker->warps_passed < worker->warp_count; worker->warps_passed++) {
            const unsigned index =
                worker->backward ? worker->warp_count - 1 - worker->warps_passed : worker->warps_passed;
            pxf_emu_warp *warp = &worker->warps[index];
            if (!warp->ready && !release_exchanges(warp) && warp->converging)
                release_converging(warp, &worker->sites[(size_t)index * WARP]);
            if (warp->ready)
                return (int)index;
        }
    } while (start_next_pass(worker));
    return -1;
}

/* Switching */

static void run_thread(void *data);

/* Suspends the caller in `from`, and gives the turn to a lane of the warp. */
PXF_EMU_SUSPENDS static inline void enter_warp(pxf_emu_worker *worker, pxf_emu_fiber *from, unsigned index)
{
    pxf_emu_warp *warp = &worker->warps[index];
    const unsigned lane =
        worker->backward ? WARP - 1 - __builtin_clz(warp->ready) : __builtin_ctz(warp->ready);
    const unsigned thread = index * WARP + lane;
    warp->ready ^= 1U << lane;
    worker->current = thread;
    if (!(warp->started >> lane & 1)) {
        warp->started |= 1U << lane;
        pxf_emu_fiber_start(from, stack_of(worker, thread), STACK_BYTES, run_thread, worker);
    } else if (from != &worker->fibers[thread]) {
        pxf_emu_fiber_switch(from, &worker->fibers[thread]);
    }
}

/* Returns when `from` has the turn again. */
PXF_EMU_SUSPENDS static inline void pass_turn(pxf_emu_worker *worker, pxf_emu_fiber *from)
{
    int index = (int)(worker->current / WARP);
    if (!worker->warps[index].ready)
        index = find_ready_warp(worker);
    if (index >= 0)
        enter_warp(worker, from, index);
    else if (from != &worker->fibers[worker->home_thread])
        pxf_emu_fiber_switch(from, &worker->fibers[worker->home_thread]);
    if (worker->failed)
        longjmp(worker->escape, 1);
}

static void retire(pxf_emu_worker *worker, unsigned thread)
{
    worker->warps[thread / WARP].alive &= ~(1U << thread % WARP);
    worker->polling_since = 0;
}

PXF_EMU_SUSPENDS static void run_thread(void *data)
{
    pxf_emu_worker *worker = data;
    struct pxf_emu_block *block = &worker->block;
    const unsigned thread = worker->current, row = thread / block->size[0];
    block->first[0] = thread % block->size[0];
    block->first[1] = block->size[2] == 1 ? row : row % block->size[1];
    block->first[2] = block->size[2] == 1 ? 0 : row / block->size[1];
    for (int axis = 0; axis < 3; axis++)
        block->end[axis] = block->first[axis] + 1;
    worker->entry(block);
    retire(worker, thread);
    pass_turn(worker, &worker->fibers[thread]);
}

/* The lanes of a warp that are among the block's first `count` threads. */
static unsigned lanes_below(unsigned count, unsigned warp)
{
    return count <= warp * WARP ? 0 : count >= (warp + 1) * WARP ? ~0U : (1U << count % WARP) - 1;
}

/* Called by `thread`, before which all have returned; or by NOBODY, before any has run. */
__attribute__((noinline)) static void start_scheduling(pxf_emu_worker *worker, unsigned thread)
{
    const unsigned count = worker->block.size[0] * worker->block.size[1] * worker->block.size[2];
    const unsigned returned = thread == NOBODY ? 0 : thread, begun = thread == NOBODY ? 0 : thread + 1;
    if (!reserve_stacks(worker, count)) {
        pxf_emu_describe_fault(worker, returned, (site){0}, "there is no memory for the threads' stacks");
        pxf_emu_abandon(worker);
    }
    worker->scheduled = true;
    worker->warp_count = PXF_DIVIDE_UP(count, WARP);
    worker->home_thread = thread;
    worker->current = worker->backward ? count - 1 : returned;
    worker->warps_passed = returned / WARP;
    worker->barrier_count = 0;
    worker->votes = 0;
    worker->polling_since = 0;
    for (unsigned i = 0; i < worker->warp_count; i++) {
        pxf_emu_warp *warp = &worker->warps[i];
        warp->alive = lanes_below(count, i) & ~lanes_below(returned, i);
        warp->started = lanes_below(begun, i);
        warp->ready = warp->alive & ~warp->started;
        warp->at_barrier = warp->exchanging = warp->converging = warp->polling = 0;
    }
}

void pxf_emu_run_block(pxf_emu_worker *worker, bool backward)
{
    worker->scheduled = false;
    worker->backward = backward;
    worker->home_top = __builtin_frame_address(0);
    if (backward) {
        start_scheduling(worker, NOBODY);
    } else {
        worker->entry(&worker->block);
        if (!worker->scheduled)
            return;
        retire(worker, worker->home_thread);
        worker->home_thread = NOBODY;
    }
    pass_turn(worker, &worker->fibers[NOBODY]);
}

/* Services */

PXF_EMU_SUSPENDS static inline pxf_emu_warp *arrive(pxf_emu_worker *worker, unsigned thread, site where)
{
    if (!worker->scheduled)
        start_scheduling(worker, thread);
    worker->sites[thread] = where;
    return &worker->warps[thread / WARP];
}

PXF_EMU_SUSPENDS static int barrier(struct pxf_emu_block *block, unsigned thread, site where, int vote)
{
    pxf_emu_worker *worker = (pxf_emu_worker *)block;
    arrive(worker, thread, where)->at_barrier |= 1U << thread % WARP;
    if (worker->barrier_count++ == 0)
        worker->first_at_barrier = thread;
    if (where.line != worker->sites[worker->first_at_barrier].line) {
        describe_deadlock(worker, thread, "a barrier", worker->first_at_barrier);
        pxf_emu_abandon(worker);
    }
    worker->votes += vote;
    pass_turn(worker, &worker->fibers[thread]);
    return worker->last_votes;
}

PXF_EMU_SUSPENDS static const struct pxf_emu_lanes *exchange(struct pxf_emu_block *block, unsigned thread,
                                                             unsigned mask, unsigned long long value,
                                                             const site *where)
{
    pxf_emu_worker *worker = (pxf_emu_worker *)block;
    pxf_emu_warp *warp = arrive(worker, thread, *where);
    const unsigned lane = thread % WARP;
    if (!(mask >> lane & 1)) {
        pxf_emu_describe_fault(worker, thread, *where,
                               "the mask 0x%08x of a warp operation leaves out the lane that calls it, %u",
                               mask, lane);
        pxf_emu_abandon(worker);
    }
    warp->exchanging |= 1U << lane;
    warp->masks[lane] = mask;
    warp->brought[lane] = value;
    pass_turn(worker, &worker->fibers[thread]);
    return &warp->met;
}

PXF_EMU_SUSPENDS static unsigned converge(struct pxf_emu_block *block, unsigned thread, site where)
{
    pxf_emu_worker *worker = (pxf_emu_worker *)block;
    pxf_emu_warp *warp = arrive(worker, thread, where);
    warp->converging |= 1U << thread % WARP;
    pass_turn(worker, &worker->fibers[thread]);
    return warp->masks[thread % WARP];
}

PXF_EMU_SUSPENDS static void poll_memory(struct pxf_emu_block *block, unsigned thread, site where)
{
    pxf_emu_worker *worker = (pxf_emu_worker *)block;
    arrive(worker, thread, where)->polling |= 1U << thread % WARP;
    pass_turn(worker, &worker->fibers[thread]);
}

PXF_EMU_SUSPENDS static void fault(struct pxf_emu_block *block, unsigned thread, site where, const char *what,
                                   const char *detail)
{
    pxf_emu_worker *worker = (pxf_emu_worker *)block;
    pxf_emu_describe_fault(worker, thread, where, "%s %s", what, detail);
    pxf_emu_abandon(worker);
}

static void set_rounding(int mode)
{
    static const int modes[] = {[PXF_EMU_NEAREST] = FE_TONEAREST,
                                [PXF_EMU_TO_ZERO] = FE_TOWARDZERO,
                                [PXF_EMU_UPWARD] = FE_UPWARD,
                                [PXF_EMU_DOWNWARD] = FE_DOWNWARD};
    fesetround(modes[mode]);
}

pxf_emu_worker *pxf_emu_worker_create(void)
{
    pxf_emu_worker *worker = calloc(1, sizeof *worker);
    if (worker)
        worker->block = (struct pxf_emu_block){.barrier = barrier,
                                               .exchange = exchange,
                                               .converge = converge,
                                               .poll = poll_memory,
                                               .fault = fault,
                                               .look_up = pxf_emu_look_up,
                                               .set_rounding = set_rounding};
    return worker;
}

void pxf_emu_worker_destroy(pxf_emu_worker *worker)
{
    if (worker)
        release_stacks(worker);
    free(worker);
}
