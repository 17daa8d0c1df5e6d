/* The CUDA device, on a card or on the emulator. */
#pragma once

#include "core/context.h"
#include "cuda/driver.h"
#include "cuda/program.h"
#include "jit/nvrtc.h"

enum { PXF_STAGING_SLOTS = 4, PXF_SUSPECTS = 6, PXF_RETIRED = 256 };

/* Pinned memory that one piece of a copy passes through. */
typedef struct pxf_staging {
    void *memory;
    CUevent copied;
} pxf_staging;

typedef struct pxf_cuda {
    pxf_device device;
    pxf_driver driver;
    pxf_card card;
    pxf_path nvrtc; /* "" if none was found */
    CUdevice ordinal;
    bool retained,
        pushed; /* whether we hold the primary context, and whether `enter` had to make it current */
    CUstream own_stream;
    CUevent handover, started, stopped;
    atomic_bool gate_open;

    pxf_staging staging[PXF_STAGING_SLOTS];
    unsigned next_slot;

    /* Texture and surface objects that queued work may still use. */
    struct {
        unsigned long long object;
        bool surface;
    } retired[PXF_RETIRED];
    int retired_count;

    pxf_mutex programs_lock;
    pxf_program *programs;
    struct pxf_measuring { /* recent programs of cuda/reduce.c, whose source takes longer to print than they
                              to run */
        int key;
        pxf_program *program;
    } measuring[13];

    /* The kernels that were launched since the stream was last known to be idle, each once. */
    const char *suspects[PXF_SUSPECTS];
    int suspect_count; /* one more than fit, if there were more */
    char lost[1024];   /* the message, once a fault has ended the CUDA context */
} pxf_cuda;

/* Each sets `*device`. `ordinal` -1 is the adopted context's card, else the first. `*has_card` is as for
 * pxf_driver_open(). A `strict` emulator exposes what a card might let pass. */
pxf_status pxf_cuda_open(pxf_context *context, int ordinal, pxf_device **device, bool *has_card);
pxf_status pxf_cuda_open_emulator(pxf_context *context, bool strict, pxf_device **device);

/* What runs the user's kernels: the context's device, or for the CPU an emulator that works on host pointers.
 */
pxf_status pxf_cuda_of(pxf_context *context, pxf_cuda **cuda);

/* Reads what the driver says of a card. */
pxf_status pxf_cuda_describe(const pxf_driver *driver, CUdevice ordinal, pxf_card *card, char name[128]);

/* Fails, saying how to get NVRTC, if the device cannot compile. */
pxf_status pxf_cuda_need_nvrtc(const pxf_cuda *cuda);

/* The status and message for a result of `call` that is not CUDA_SUCCESS. */
pxf_status pxf_cuda_fail(pxf_cuda *cuda, CUresult result, const char *call);

static inline pxf_status pxf_cuda_check(pxf_cuda *cuda, CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return PXF_OK;
    pxf_status status = pxf_cuda_fail(cuda, result, call);
    return status == PXF_OK ? PXF_ERROR_DEVICE : status; /* the analyser cannot see that it never is */
}

/* Makes a driver call, and gives a status. */
#define PXF_CUDA(cuda, name, ...) pxf_cuda_check(cuda, PXF_CU(&(cuda)->driver, name, __VA_ARGS__), #name)

static inline CUstream pxf_cuda_stream(const pxf_cuda *cuda)
{
    return cuda->device.cuda_stream;
}

/* Waits for the stream. */
pxf_status pxf_cuda_finish(pxf_cuda *cuda);

/* Destroys a texture or surface object once the stream has next been waited for. */
void pxf_cuda_retire(pxf_cuda *cuda, unsigned long long object, bool surface);

/* A kernel that is ready to launch. */
typedef struct pxf_cuda_function {
    CUfunction function;
    const char *name;      /* must last until the stream has been waited for */
    unsigned shared_limit; /* the dynamic shared memory that it has been allowed so far */
    bool early;            /* see pxf_program_launch */
} pxf_cuda_function;

/* Queues a launch. No size is 0. */
pxf_status pxf_cuda_launch(pxf_cuda *cuda, pxf_cuda_function *function, const unsigned grid[3],
                           const unsigned block[3], unsigned shared_bytes, void **arguments);

/* copy.c */

pxf_status pxf_cuda_copy(pxf_device *device, const pxf_copy *copy);
void pxf_cuda_free_staging(pxf_cuda *cuda);

/* A CU_MEMORYTYPE: HOST if pinned, UNIFIED if managed; 0 for ordinary host memory, and on the emulator. */
int pxf_cuda_memory_type(pxf_cuda *cuda, const void *address);

/* program.c */

void pxf_cuda_free_programs(pxf_cuda *cuda);
