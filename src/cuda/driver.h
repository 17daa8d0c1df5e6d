/* The table of driver calls, which either libcuda or the emulator fills in. */
#pragma once

#include "cuda/driver_types.h"
#include "jit/build.h"
#include "jit/system.h"

#define PXF_REAL_ENTRY(name, suffix, ...) CUresult (*name)(__VA_ARGS__);
#define PXF_EMULATED_ENTRY(name, suffix, ...) CUresult (*name)(void *emulator, __VA_ARGS__);

/* An entry that is left NULL succeeds and does nothing, as suits contexts, streams and events where all work
 * is done at once. One that fails also leaves its own message, with pxf_fail(). The caller holds the
 * context's lock. */
typedef struct pxf_emulated_calls {
    PXF_DRIVER_CALLS(PXF_EMULATED_ENTRY)

    /* Compiles and links through the disk cache. The image is for cuModuleLoadDataEx. Called without the
     * lock. */
    pxf_status (*compile)(void *emulator, const pxf_build *build, pxf_product *product);
    void (*close)(void *emulator);
} pxf_emulated_calls;

typedef struct pxf_driver {
    PXF_DRIVER_CALLS(PXF_REAL_ENTRY)
    int version; /* 13000 for CUDA 13.0 */

    void *emulator; /* NULL for the real driver */
    pxf_emulated_calls emulated;
} pxf_driver;

/* Makes a call, and gives its CUresult. */
#define PXF_CU(driver, name, ...)                                                                            \
    (!(driver)->emulator       ? (driver)->name(__VA_ARGS__)                                                 \
     : (driver)->emulated.name ? (driver)->emulated.name((driver)->emulator, __VA_ARGS__)                    \
                               : CUDA_SUCCESS)

/* Opens and initialises libcuda, which then stays loaded. `*has_card` says whether the machine seems to have
 * an NVIDIA card, also after a failure. */
pxf_status pxf_driver_open(pxf_driver *driver, bool *has_card);

/* "out of memory (CUDA_ERROR_OUT_OF_MEMORY)", in `buffer`. For the real driver. */
typedef char pxf_driver_words[160];
const char *pxf_driver_explain(const pxf_driver *driver, CUresult result, pxf_driver_words buffer);
