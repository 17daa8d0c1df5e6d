// What the conformance kernels share. Each takes INPUTS random words, and writes into zeroed memory.
#pragma once

#define INPUTS 4096
#define KERNEL(name, T) extern "C" __global__ void name(const unsigned *in, T *out)

static __device__ inline unsigned rank_in_block()
{
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

static __device__ inline unsigned block_rank()
{
    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

static __device__ inline unsigned rank_in_grid()
{
    return block_rank() * blockDim.x * blockDim.y * blockDim.z + rank_in_block();
}

// A float in [0, 1), made without rounding.
static __device__ inline float unit(unsigned word)
{
    return (word >> 8) * 0x1p-24f;
}

// Writes a thread's results one after another, `room` to a thread.
template <class T>
struct results {
    T *next;
    __device__ results(T *out, int room) : next(out + rank_in_grid() * room) {}
    template <class... Values>
    __device__ void operator()(Values... values)
    {
        ((*next++ = values), ...);
    }
};
