/* Finding NVRTC, and compiling with it. None of this needs a GPU or a lock. */
#pragma once

#include "jit/cache.h"

/* What code is compiled for. */
typedef struct pxf_target {
    int architecture;   /* 90 for sm_90; 0 for whichever is the compiler's oldest */
    int driver_version; /* 13000 for CUDA 13.0; 0 for any */
} pxf_target;

/* The path of an NVRTC that suits the target: $PIXFUSE_NVRTC, or one from the toolkit, pip or conda. It is
 * not loaded yet, which a cached kernel never needs. Fails saying how to get it. */
pxf_status pxf_nvrtc_find(const pxf_target *target, pxf_path library);

/* 13000 for 13.0. */
pxf_status pxf_nvrtc_version(const char *library, int *version);

typedef struct pxf_nvrtc_job {
    const char *library;
    int architecture;
    bool ptx; /* PTX rather than a cubin, which is also what a card newer than NVRTC gets */
    const char *name, *source;
    const char *const *flags; /* ends with NULL */
    const char *const *header_names, *const *header_texts;
    int header_count;
    pxf_text *log; /* receives the warnings and errors */
} pxf_nvrtc_job;

/* Appends the code to `image`, without the cache. On PXF_ERROR_COMPILE the message is the log. */
pxf_status pxf_nvrtc_run(const pxf_nvrtc_job *job, pxf_text *image);

/* Compiles the library's own source, as pxf_program_get() takes it, through the disk cache. `context` may be
 * NULL. */
pxf_status pxf_nvrtc_compile_generated(pxf_context *context, const char *library, int architecture,
                                       const char *source, pxf_product *product);
