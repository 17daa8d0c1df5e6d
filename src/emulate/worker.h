/* Running blocks. A worker runs one block at a time on one thread of the host. */
#pragma once

#include "core/text.h"
#include "emulate/device/abi.h"
#include "emulate/fiber.h"

#include <setjmp.h>

typedef struct pxf_emu_launch pxf_emu_launch;

/* Each member but the arrays is a set of lanes. A lane that is alive is in one of the other sets, or running.
 */
typedef struct pxf_emu_warp {
    unsigned alive, ready, at_barrier, exchanging, converging, polling;
    unsigned started;
    unsigned masks[PXF_EMU_WARP]; /* of an exchange; after converging, who came */
    unsigned long long brought[PXF_EMU_WARP];
    struct pxf_emu_lanes met;
} pxf_emu_warp;

enum { PXF_EMU_UNKNOWN_THREAD = PXF_EMU_MAX_THREADS };

/* Why a block was abandoned. */
typedef struct pxf_emu_fault {
    unsigned thread;          /* or PXF_EMU_UNKNOWN_THREAD */
    struct pxf_emu_site site; /* if its file is NULL, `caller` says where */
    const void *caller;
    char what[512];
} pxf_emu_fault;

typedef struct pxf_emu_range {
    const void *start;
    size_t bytes;
} pxf_emu_range;

typedef struct pxf_emu_worker {
    struct pxf_emu_block block; /* first, because the services are given this */
    const pxf_emu_launch *launch;
    void (*entry)(struct pxf_emu_block *block);
    unsigned char *shared; /* the module's dynamic shared memory on this thread */
    pxf_emu_fault fault;
    bool failed;
    jmp_buf escape;
    const char *home_top;     /* of the part of the host thread's stack that the kernel uses */
    pxf_emu_range recent[64]; /* memory that passed the checks, in this launch */

    /* The rest is set up when a thread first waits. */
    bool scheduled, backward;
    unsigned warp_count;
    unsigned current;     /* the running thread */
    unsigned home_thread; /* the one on the host thread's own stack, or PXF_EMU_MAX_THREADS */
    unsigned warps_passed;
    unsigned barrier_count, first_at_barrier;
    int votes, last_votes;
    double polling_since; /* 0 while threads are getting somewhere */
    char *stacks;
    unsigned stack_count;
    pxf_emu_warp warps[PXF_EMU_MAX_THREADS / PXF_EMU_WARP];
    struct pxf_emu_site sites[PXF_EMU_MAX_THREADS];
    pxf_emu_fiber fibers[PXF_EMU_MAX_THREADS + 1];
} pxf_emu_worker;

/* NULL without memory. The caller fills in `block`'s data and the services that check.h declares. */
pxf_emu_worker *pxf_emu_worker_create(void);
void pxf_emu_worker_destroy(pxf_emu_worker *worker);

/* Runs the box that `block` describes, its threads in either order. On a fault, jumps to `escape` instead of
 * returning. */
void pxf_emu_run_block(pxf_emu_worker *worker, bool backward);

/* For a service: describes a fault of the running block, and then abandons the block. */
void pxf_emu_describe_fault(pxf_emu_worker *worker, unsigned thread, struct pxf_emu_site site,
                            const char *format, ...) PXF_PRINTF(4, 5);
void pxf_emu_abandon(pxf_emu_worker *worker);

/* The end of the stack that the running thread is on. */
const char *pxf_emu_stack_top(const pxf_emu_worker *worker);

/* "(x, y, z)", in `buffer`. */
typedef char pxf_emu_thread_name[40];
const char *pxf_emu_name_thread(const pxf_emu_worker *worker, unsigned thread, pxf_emu_thread_name buffer);
