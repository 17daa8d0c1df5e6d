/* The calls of NVRTC that we use. Each returns an nvrtcResult, which is 0 on success.
 * tests/cuda_declarations.cpp compares them with <nvrtc.h>. */
#pragma once

#include <stddef.h>

typedef struct _nvrtcProgram *nvrtcProgram;

#define PXF_NVRTC_CALLS(X)                                                                                   \
    X(nvrtcVersion, int *, int *)                                                                            \
    X(nvrtcGetNumSupportedArchs, int *)                                                                      \
    X(nvrtcGetSupportedArchs, int *)                                                                         \
    X(nvrtcCreateProgram, nvrtcProgram *, const char *, const char *, int, const char *const *,              \
      const char *const *)                                                                                   \
    X(nvrtcDestroyProgram, nvrtcProgram *)                                                                   \
    X(nvrtcCompileProgram, nvrtcProgram, int, const char *const *)                                           \
    X(nvrtcGetProgramLogSize, nvrtcProgram, size_t *)                                                        \
    X(nvrtcGetProgramLog, nvrtcProgram, char *)                                                              \
    X(nvrtcGetPTXSize, nvrtcProgram, size_t *)                                                               \
    X(nvrtcGetPTX, nvrtcProgram, char *)                                                                     \
    X(nvrtcGetCUBINSize, nvrtcProgram, size_t *)                                                             \
    X(nvrtcGetCUBIN, nvrtcProgram, char *)
