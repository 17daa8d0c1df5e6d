// CUDA's device side in plain C++17: read before every source file that runs on the CPU.
// It includes no standard header, and agrees with those that the source may include after it.
// The qualifiers __global__, __device__, __host__, __constant__, __managed__, __shared__, __noinline__ and
// __launch_bounds__ are left for the rewriter, which also drops whatever here the source never names.
#pragma once

#define PXF_EMULATED 1
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define CUDA_VERSION 13000
#define CUDART_VERSION 13000

#define __global__ __global__
#define __device__ __device__
#define __host__ __host__
#define __constant__ __constant__
#define __managed__ __managed__
#define __shared__ __shared__
#define __forceinline__ inline
#define __inline_hint__
#define __grid_constant__
#define __maxnreg__(registers)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#ifdef __clang__
struct pxf_emu_compiled_by_clang; // the library looks for this in the preprocessor's output
#else
#define __builtin_assume(condition) ((void)0)
#endif
#define __assume(condition) ((void)0)

#ifndef NULL
#define NULL __null
#endif

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t, CUtexObject, CUsurfObject;

// Each needs those above it.
// clang-format off
#include "abi.h"
#include "vectors.cuh"
#include "integers.cuh"
#include "math.cuh"
#include "threads.cuh"
#include "atomics.cuh"
#include "rounding.cuh"
#include "textures.cuh"
#include "warps.cuh"
#include "launch.cuh"
#include "host.cuh"
// clang-format on
