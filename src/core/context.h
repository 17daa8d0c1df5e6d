/* The context: everything that the library keeps hangs from one. */
#pragma once

#include "core/handle.h"
#include "core/pool.h"
#include "core/system.h"
#include "core/threads.h"

#include <stdatomic.h>

/* Two histograms in device memory, which take turns: counting into one zeroes the other. */
typedef struct pxf_tallies {
    pxf_block block;
    int clean, used; /* which is zero, and how many bins of the other are not */
} pxf_tallies;

struct pxf_context {
    pxf_mutex lock;
    int depth;                   /* of pxf_enter() calls */
    bool *not_forked;            /* see pxf_fork_flag_create() */
    pxf_context_options options; /* with defaults filled in, and `device` NULL */
    pxf_device *device;
    pxf_threads *threads;
    pxf_handles handles;
    pxf_pool pool;
    struct pxf_shelf *shelf; /* the filters that were loaded */
    pxf_tallies tallies;
    _Atomic uint64_t compiles; /* counted without the lock */
    uint64_t launches, uploads, downloads;
};

/* Every public call on a context runs between these. They nest. pxf_leave() returns `status`. */
pxf_status pxf_enter(pxf_context *context);
pxf_status pxf_leave(pxf_context *context, pxf_status status);

/* For giving things back, which the caller cannot try again: `release` runs inside the context, even if its
 * device cannot be entered. Not for a forked child. */
void pxf_release_inside(pxf_context *context, void (*release)(pxf_context *context, void *what), void *what);

/* The body of a public call: evaluates `call` inside the context. */
#define PXF_RETURN_INSIDE(context, call)                                                                     \
    do {                                                                                                     \
        PXF_TRY(pxf_enter(context));                                                                         \
        return pxf_leave(context, call);                                                                     \
    } while (0)

void pxf_warn(const pxf_context *context, const char *format, ...) PXF_PRINTF(2, 3);

/* Copies on the device's stream, and counts the copy. */
pxf_status pxf_transfer(pxf_context *context, const pxf_copy *copy);

/* The same for plain bytes. */
pxf_status pxf_upload_bytes(pxf_context *context, void *device, const void *host, size_t bytes);
pxf_status pxf_download_bytes(pxf_context *context, void *host, const void *device, size_t bytes);
