/* Compiling and launching the library's own kernels. */
#pragma once

#include "core/device.h"

/* What schedules may know of the card. */
typedef struct pxf_card {
    int architecture; /* 90 for sm_90 */
    int multiprocessors;
    int shared_per_block; /* bytes, the most that a kernel can ask for */
    int shared_per_multiprocessor, threads_per_multiprocessor;
    int reads_host_pages; /* so the driver need not stage a copy from ordinary memory before it returns */
} pxf_card;

const pxf_card *pxf_cuda_card(const pxf_device *device);

typedef struct pxf_program pxf_program;
typedef struct pxf_program_kernel pxf_program_kernel;

/* Compiles C++17 source that includes nothing, with contraction off, through the memory and disk caches. The
 * result lives as long as the device. Safe without the context's lock, and holds up no other caller while it
 * compiles. */
pxf_status pxf_program_get(pxf_device *device, const char *source, pxf_program **program);

/* The same from the memory cache alone, or NULL. */
pxf_program *pxf_program_known(pxf_device *device, const char *source);

/* An extern "C" kernel. Quick after the first time. */
pxf_status pxf_program_find(pxf_device *device, pxf_program *program, const char *name,
                            pxf_program_kernel **kernel);

typedef struct pxf_program_launch {
    unsigned grid[3], block[3]; /* 0 means 1 */
    unsigned shared_bytes;      /* dynamic; the kernel's limit is raised as needed */
    void *argument;             /* the kernel's one parameter, a struct */
    /* The kernel begins with wait_for_earlier_kernels(), so it may be started while the one before it drains.
     */
    bool early;
} pxf_program_launch;

/* Queues a launch on the context's stream. */
pxf_status pxf_program_run(pxf_device *device, pxf_program_kernel *kernel, const pxf_program_launch *launch);
