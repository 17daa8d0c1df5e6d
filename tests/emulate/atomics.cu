// Atomics, locks, and threads that wait on memory. Results do not depend on the order of threads.
#include "common.cuh"

KERNEL(histogram, unsigned)
{
    __shared__ unsigned bins[64];
    if (threadIdx.x < 64)
        bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[in[rank_in_grid()] % 64], 1);
    __syncthreads();
    if (threadIdx.x < 64)
        atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

KERNEL(atomic_integers, unsigned)
{
    const unsigned word = in[rank_in_grid()];
    unsigned *own = out + word % 8 * 16;
    atomicSub(own, word);
    atomicMin((int *)own + 1, (int)word);
    atomicMax(own + 2, word);
    atomicOr(own + 3, word & word >> 5 & word >> 11 & word >> 17);
    atomicXor(own + 4, word);
    atomicInc(own + 5, 37);
    atomicDec(own + 6, 41);
    atomicAdd(own + 7, atomicExch(own + 15, 9));
    atomicAdd((unsigned long long *)(own + 8), (unsigned long long)word << 12);
    atomicMin((long long *)(own + 10), -(long long)word * 5);
    atomicAdd_system(own + 12, atomicAnd(own + 13, word) + 1);
    atomicAdd(own + 14,
              atomicCAS((unsigned short *)(out + 200) + word % 8, (unsigned short)0, (unsigned short)3));
}

KERNEL(atomic_floats, float)
{
    const unsigned word = in[rank_in_grid()];
    atomicAdd(&out[word % 16], (word >> 24) * 0.25f);
    int *bits = (int *)&out[16 + word % 16], seen = 0, expected;
    do {
        expected = seen;
        seen = atomicCAS(bits, expected, __float_as_int(fmaxf(unit(word), __int_as_float(expected))));
    } while (seen != expected);
}

KERNEL(atomic_doubles, unsigned)
{
    atomicAdd((double *)out + threadIdx.x % 4, in[rank_in_grid()]);
}

__device__ int lock;

KERNEL(spin_lock, unsigned)
{
    while (atomicCAS(&lock, 0, 1) != 0)
        ;
    __threadfence();
    *(volatile unsigned *)out = *(volatile unsigned *)out + in[rank_in_grid()];
    __threadfence();
    atomicExch(&lock, 0);
}

// Each warp waits for the one after it.
KERNEL(wait_for_flags, unsigned)
{
    __shared__ volatile unsigned flags[4];
    const unsigned warp = threadIdx.x / 32;
    if (threadIdx.x < 4)
        flags[threadIdx.x] = 0;
    __syncthreads();
    if (warp == 2)
        while (atomicAdd((unsigned *)&flags[3], 0) == 0)
            ;
    while (warp < 2 && flags[warp + 1] == 0)
        ;
    if (threadIdx.x % 32 == 0)
        out[blockIdx.x * 4 + warp] = flags[warp] = (warp < 3 ? flags[warp + 1] : 1) + in[warp] % 1000;
}

__device__ unsigned finished_blocks;

KERNEL(last_block_sums, unsigned)
{
    if (threadIdx.x != 0)
        return;
    out[1 + blockIdx.x] = in[blockIdx.x];
    __threadfence();
    if (atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1)
        for (unsigned i = 0; i < gridDim.x; i++)
            out[0] += ((volatile unsigned *)out)[1 + i];
}
