/* The table that a back end fills in. Callers have checked every argument, and hold the context's lock unless
 * an entry says otherwise. */
#pragma once

#include "core/error.h"

typedef struct pxf_device pxf_device;
struct pxf_moments;
struct pxf_pass;
struct pxf_plan;
struct pxf_reach;
struct pxf_stage;
struct pxf_tally;
struct pxf_measured;
struct pxf_work;

/* A rectangle of bytes. Strides may be negative. */
typedef struct pxf_copy {
    void *to;
    const void *from;
    ptrdiff_t to_stride, from_stride;
    pxf_memory to_memory, from_memory;
    size_t row_bytes;
    int rows;
} pxf_copy;

typedef struct pxf_device_ops {
    void (*destroy)(pxf_device *device);

    /* Optional. Around each public call: makes the device current, and restores what was. Never nested. */
    pxf_status (*enter)(pxf_device *device);
    void (*leave)(pxf_device *device);

    /* Memory. Only the pool allocates device memory; HOST is pinned, on a GPU. Both are aligned to 64 bytes.
     */
    pxf_status (*allocate)(pxf_device *device, pxf_memory where, size_t bytes, void **memory);
    void (*release)(pxf_device *device, pxf_memory where, void *memory);
    pxf_status (*copy)(pxf_device *device, const pxf_copy *copy); /* is done with host memory on return */
    pxf_status (*zero)(pxf_device *device, void *memory, size_t bytes);

    /* Optional. */
    pxf_status (*finish)(pxf_device *device);
    pxf_status (*set_stream)(pxf_device *device, void *stream);

    /* Optional; else the host's clock is used. Seconds that the device spends on what `queue` queues, leaving
     * out the time that it would wait for the host. */
    pxf_status (*time)(pxf_device *device, pxf_status (*queue)(void *data), void *data, double *seconds);

    /* Why `stage` cannot share a pass with what it reads (a static string), or NULL if it can. */
    const char *(*why_cut)(const struct pxf_stage *stage, const struct pxf_reach *reach);
    /* Whether it takes extremes and small medians as SEPARABLE and WINDOW stages: see pxf_combining. */
    bool fuses_selections;

    /* Fills the caches that `prepare` will ask. Called without the lock, and not between `enter` and `leave`.
     */
    pxf_status (*compile)(pxf_device *device, const struct pxf_plan *plan);

    /* Makes what a pass needs to run many times: code and tables. The plan outlives the result. Changing an
     * option or a size prepares again, so with warm caches this takes microseconds. */
    pxf_status (*prepare)(pxf_device *device, const struct pxf_plan *plan, const struct pxf_pass *pass,
                          void **prepared);
    void (*discard)(pxf_device *device, void *prepared);
    pxf_status (*run)(pxf_device *device, const struct pxf_pass *pass, void *prepared,
                      const struct pxf_work *work);

    /* Evaluates the formula of a separable stage that the user wrote, at offsets -radius to radius. */
    pxf_status (*weigh)(pxf_device *device, const struct pxf_stage *stage, float *weights);

    /* The moments of one channel, or of the distances between two; the result is in host memory. */
    pxf_status (*moments)(pxf_device *device, const struct pxf_measured *views, int count,
                          struct pxf_moments *moments);
    pxf_status (*histogram)(pxf_device *device, const struct pxf_tally *tally);
} pxf_device_ops;

/* A back end's own struct begins with this. */
struct pxf_device {
    const pxf_device_ops *ops;
    pxf_context *context;
    char id[16], name[128]; /* as in pxf_context_info */
    bool host_memory;       /* device and host memory are the same thing */
    void *cuda_context, *cuda_stream;
    struct pxf_cuda
        *cuda; /* what runs the user's kernels: the device itself, or on the CPU an emulator once needed */
    _Atomic bool warned_of_cache;
};

/* Carries out a copy between two host rectangles. */
void pxf_copy_on_host(const pxf_copy *copy);
