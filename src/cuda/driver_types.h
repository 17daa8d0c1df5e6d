/* The types and constants of the CUDA Driver API that we use, so that building needs no toolkit.
 * tests/cuda_declarations.cpp compares them with <cuda.h>. */
#pragma once

#include <stddef.h>

typedef int CUresult, CUdevice;
typedef unsigned long long CUdeviceptr, CUtexObject, CUsurfObject;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUarray_st *CUarray;
typedef struct CUlinkState_st *CUlinkState;
struct CUDA_RESOURCE_VIEW_DESC_st;

#define PXF_DRIVER_CONSTANTS(X)                                                                              \
    X(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6)                                              \
    X(CUDA_SUCCESS, 0)                                                                                       \
    X(CUDA_ERROR_INVALID_VALUE, 1)                                                                           \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                           \
    X(CUDA_ERROR_NOT_INITIALIZED, 3)                                                                         \
    X(CUDA_ERROR_STUB_LIBRARY, 34)                                                                           \
    X(CUDA_ERROR_NO_DEVICE, 100)                                                                             \
    X(CUDA_ERROR_INVALID_IMAGE, 200)                                                                         \
    X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                                                                     \
    X(CUDA_ERROR_INVALID_PTX, 218)                                                                           \
    X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                                                               \
    X(CUDA_ERROR_NOT_FOUND, 500)                                                                             \
    X(CUDA_ERROR_NOT_READY, 600)                                                                             \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                                                       \
    X(CUDA_ERROR_LAUNCH_TIMEOUT, 702)                                                                        \
    X(CUDA_ERROR_ASSERT, 710)                                                                                \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                                                                  \
    X(CUDA_ERROR_LAUNCH_FAILED, 719)                                                                         \
    X(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, 14)                                                             \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                          \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39)                                                \
    X(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, 51)                                                       \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                                      \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                                      \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81)                                          \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)                                             \
    X(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 100)                                 \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                                                            \
    X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                                                                \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                                                    \
    X(CU_EVENT_DISABLE_TIMING, 2)                                                                            \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                                                   \
    X(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                                                                    \
    X(CU_MEMORYTYPE_HOST, 1)                                                                                 \
    X(CU_MEMORYTYPE_DEVICE, 2)                                                                               \
    X(CU_MEMORYTYPE_ARRAY, 3)                                                                                \
    X(CU_MEMORYTYPE_UNIFIED, 4)                                                                              \
    X(CU_JIT_ERROR_LOG_BUFFER, 5)                                                                            \
    X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                                                 \
    X(CU_JIT_INPUT_CUBIN, 0)                                                                                 \
    X(CU_JIT_INPUT_PTX, 1)                                                                                   \
    X(CU_JIT_INPUT_FATBINARY, 2)                                                                             \
    X(CU_AD_FORMAT_UNSIGNED_INT8, 1)                                                                         \
    X(CU_AD_FORMAT_UNSIGNED_INT16, 2)                                                                        \
    X(CU_AD_FORMAT_UNSIGNED_INT32, 3)                                                                        \
    X(CU_AD_FORMAT_SIGNED_INT8, 8)                                                                           \
    X(CU_AD_FORMAT_SIGNED_INT16, 9)                                                                          \
    X(CU_AD_FORMAT_SIGNED_INT32, 10)                                                                         \
    X(CU_AD_FORMAT_HALF, 16)                                                                                 \
    X(CU_AD_FORMAT_FLOAT, 32)                                                                                \
    X(CU_RESOURCE_TYPE_ARRAY, 0)                                                                             \
    X(CU_RESOURCE_TYPE_LINEAR, 2)                                                                            \
    X(CU_RESOURCE_TYPE_PITCH2D, 3)                                                                           \
    X(CU_TR_ADDRESS_MODE_WRAP, 0)                                                                            \
    X(CU_TR_ADDRESS_MODE_CLAMP, 1)                                                                           \
    X(CU_TR_ADDRESS_MODE_MIRROR, 2)                                                                          \
    X(CU_TR_ADDRESS_MODE_BORDER, 3)                                                                          \
    X(CU_TR_FILTER_MODE_POINT, 0)                                                                            \
    X(CU_TR_FILTER_MODE_LINEAR, 1)                                                                           \
    X(CU_TRSF_READ_AS_INTEGER, 1)                                                                            \
    X(CU_TRSF_NORMALIZED_COORDINATES, 2)                                                                     \
    X(CUDA_ARRAY3D_LAYERED, 1)                                                                               \
    X(CUDA_ARRAY3D_SURFACE_LDST, 2)

#define PXF_DECLARE_CONSTANT(name, value) name = value,
enum { PXF_DRIVER_CONSTANTS(PXF_DECLARE_CONSTANT) };

typedef struct {
    size_t srcXInBytes, srcY, srcZ, srcLOD;
    int srcMemoryType;
    const void *srcHost;
    CUdeviceptr srcDevice;
    CUarray srcArray;
    void *reserved0;
    size_t srcPitch, srcHeight;
    size_t dstXInBytes, dstY, dstZ, dstLOD;
    int dstMemoryType;
    void *dstHost;
    CUdeviceptr dstDevice;
    CUarray dstArray;
    void *reserved1;
    size_t dstPitch, dstHeight;
    size_t WidthInBytes, Height, Depth;
} CUDA_MEMCPY3D;

typedef struct {
    size_t Width, Height, Depth;
    int Format;
    unsigned NumChannels, Flags;
} CUDA_ARRAY3D_DESCRIPTOR;

typedef struct {
    int resType;
    union {
        struct {
            CUarray hArray;
        } array;
        struct {
            CUdeviceptr devPtr;
            int format;
            unsigned numChannels;
            size_t sizeInBytes;
        } linear;
        struct {
            CUdeviceptr devPtr;
            int format;
            unsigned numChannels;
            size_t width, height, pitchInBytes;
        } pitch2D;
        int reserved[32];
    } res;
    unsigned flags;
} CUDA_RESOURCE_DESC;

typedef struct {
    int addressMode[3], filterMode;
    unsigned flags, maxAnisotropy;
    int mipmapFilterMode;
    float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
    float borderColor[4];
    int reserved[12];
} CUDA_TEXTURE_DESC;

typedef struct CUlaunchAttribute {
    int id;
    union {
        int programmaticStreamSerializationAllowed;
        long long reserved[8];
    } value;
} CUlaunchAttribute;

typedef struct CUlaunchConfig {
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    CUstream hStream;
    CUlaunchAttribute *attrs;
    unsigned numAttrs;
} CUlaunchConfig;

/* X(name, suffix of the exported symbol, parameters...). Each returns a CUresult, and takes enums as ints. */
#define PXF_DRIVER_CALLS(X)                                                                                  \
    X(cuInit, "", unsigned)                                                                                  \
    X(cuDriverGetVersion, "", int *)                                                                         \
    X(cuGetErrorName, "", CUresult, const char **)                                                           \
    X(cuGetErrorString, "", CUresult, const char **)                                                         \
    X(cuDeviceGetCount, "", int *)                                                                           \
    X(cuDeviceGet, "", CUdevice *, int)                                                                      \
    X(cuDeviceGetName, "", char *, int, CUdevice)                                                            \
    X(cuDeviceGetAttribute, "", int *, int, CUdevice)                                                        \
    X(cuDevicePrimaryCtxRetain, "", CUcontext *, CUdevice)                                                   \
    X(cuDevicePrimaryCtxRelease, "_v2", CUdevice)                                                            \
    X(cuCtxGetCurrent, "", CUcontext *)                                                                      \
    X(cuCtxPushCurrent, "_v2", CUcontext)                                                                    \
    X(cuCtxPopCurrent, "_v2", CUcontext *)                                                                   \
    X(cuCtxGetDevice, "", CUdevice *)                                                                        \
    X(cuStreamCreate, "", CUstream *, unsigned)                                                              \
    X(cuStreamDestroy, "_v2", CUstream)                                                                      \
    X(cuStreamGetCtx, "", CUstream, CUcontext *)                                                             \
    X(cuStreamQuery, "", CUstream)                                                                           \
    X(cuStreamSynchronize, "", CUstream)                                                                     \
    X(cuStreamWaitEvent, "", CUstream, CUevent, unsigned)                                                    \
    X(cuEventCreate, "", CUevent *, unsigned)                                                                \
    X(cuEventDestroy, "_v2", CUevent)                                                                        \
    X(cuEventRecord, "", CUevent, CUstream)                                                                  \
    X(cuEventSynchronize, "", CUevent)                                                                       \
    X(cuEventElapsedTime, "", float *, CUevent, CUevent)                                                     \
    X(cuLaunchHostFunc, "", CUstream, void (*)(void *), void *)                                              \
    X(cuPointerGetAttributes, "", unsigned, int *, void **, CUdeviceptr)                                     \
    X(cuMemAlloc, "_v2", CUdeviceptr *, size_t)                                                              \
    X(cuMemFree, "_v2", CUdeviceptr)                                                                         \
    X(cuMemHostAlloc, "", void **, size_t, unsigned)                                                         \
    X(cuMemFreeHost, "", void *)                                                                             \
    X(cuMemHostRegister, "_v2", void *, size_t, unsigned)                                                    \
    X(cuMemHostUnregister, "", void *)                                                                       \
    X(cuMemcpyAsync, "", CUdeviceptr, CUdeviceptr, size_t, CUstream)                                         \
    X(cuMemcpy3DAsync, "_v2", const CUDA_MEMCPY3D *, CUstream)                                               \
    X(cuMemsetD8Async, "", CUdeviceptr, unsigned char, size_t, CUstream)                                     \
    X(cuModuleLoadDataEx, "", CUmodule *, const void *, unsigned, int *, void **)                            \
    X(cuModuleUnload, "", CUmodule)                                                                          \
    X(cuModuleGetFunction, "", CUfunction *, CUmodule, const char *)                                         \
    X(cuModuleGetGlobal, "_v2", CUdeviceptr *, size_t *, CUmodule, const char *)                             \
    X(cuLinkCreate, "_v2", unsigned, int *, void **, CUlinkState *)                                          \
    X(cuLinkAddData, "_v2", CUlinkState, int, void *, size_t, const char *, unsigned, int *, void **)        \
    X(cuLinkComplete, "", CUlinkState, void **, size_t *)                                                    \
    X(cuLinkDestroy, "", CUlinkState)                                                                        \
    X(cuFuncGetAttribute, "", int *, int, CUfunction)                                                        \
    X(cuFuncSetAttribute, "", CUfunction, int, int)                                                          \
    X(cuLaunchKernel, "", CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,  \
      CUstream, void **, void **)                                                                            \
    X(cuLaunchKernelEx, "", const CUlaunchConfig *, CUfunction, void **, void **)                            \
    X(cuArray3DCreate, "_v2", CUarray *, const CUDA_ARRAY3D_DESCRIPTOR *)                                    \
    X(cuArrayDestroy, "", CUarray)                                                                           \
    X(cuTexObjectCreate, "", CUtexObject *, const CUDA_RESOURCE_DESC *, const CUDA_TEXTURE_DESC *,           \
      const struct CUDA_RESOURCE_VIEW_DESC_st *)                                                             \
    X(cuTexObjectDestroy, "", CUtexObject)                                                                   \
    X(cuSurfObjectCreate, "", CUsurfObject *, const CUDA_RESOURCE_DESC *)                                    \
    X(cuSurfObjectDestroy, "", CUsurfObject)
