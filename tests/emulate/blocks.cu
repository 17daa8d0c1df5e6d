// Grids, shared memory and barriers.
#include "common.cuh"

KERNEL(indices, unsigned)
{
    results put(out, 13);
    put(threadIdx.x, threadIdx.y, threadIdx.z, blockIdx.x, blockIdx.y, blockIdx.z);
    put(blockDim.x, blockDim.y, blockDim.z, gridDim.x, gridDim.y, gridDim.z, warpSize);
}

KERNEL(grid_stride, unsigned)
{
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < INPUTS; i += gridDim.x * blockDim.x)
        out[i] = in[i] * 3 + i;
}

// On the CPU, this runs a row of blocks as one loop. The next only looks as if it could.
KERNEL(whole_rows, unsigned)
{
    const int x = threadIdx.x + blockDim.x * blockIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 461)
        out[((blockIdx.z * 2 + threadIdx.z) * 15 + y) * 461 + x] = in[x] + y * gridDim.x + blockDim.x;
}

struct position {
    __device__ unsigned column() const;
};

__device__ unsigned position::column() const
{
    return 3 * blockIdx.x * blockDim.x + threadIdx.x;
}

KERNEL(not_whole_rows, unsigned)
{
    out[blockIdx.x * blockDim.x + threadIdx.x] = in[position().column()];
}

KERNEL(transpose_tile, unsigned)
{
    __shared__ unsigned tile[16][17];
    tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * 16 + threadIdx.y) * 64 + blockIdx.x * 16 + threadIdx.x];
    __syncthreads();
    out[(blockIdx.x * 16 + threadIdx.y) * 64 + blockIdx.y * 16 + threadIdx.x] =
        tile[threadIdx.x][threadIdx.y];
}

KERNEL(tree_sum, unsigned)
{
    extern __shared__ unsigned partial[];
    partial[threadIdx.x] = in[rank_in_grid()];
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = partial[0];
}

extern __shared__ __align__(16) unsigned char pool[];

template <class T>
__device__ T *pool_as()
{
    extern __shared__ unsigned long long same_pool[];
    return reinterpret_cast<T *>(same_pool);
}

KERNEL(dynamic_aliases, unsigned)
{
    __shared__ unsigned fixed[64];
    pool_as<unsigned>()[threadIdx.x] = in[rank_in_grid()];
    fixed[threadIdx.x] = threadIdx.x * 7;
    __syncthreads();
    out[rank_in_grid()] = pool[255 - threadIdx.x] + fixed[63 - threadIdx.x] + pool_as<uint4>()[3].z;
}

KERNEL(large_shared, unsigned)
{
    unsigned *words = pool_as<unsigned>();
    for (unsigned i = threadIdx.x; i < 25000; i += blockDim.x)
        words[i] = in[i % INPUTS] + i + blockIdx.x;
    __syncthreads();
    out[rank_in_grid()] = words[in[threadIdx.x] % 25000];
}

KERNEL(bitonic_sort, unsigned)
{
    __shared__ unsigned keys[1024];
    const unsigned self = threadIdx.x;
    keys[self] = in[rank_in_grid()];
    for (unsigned run = 2; run <= 1024; run *= 2) {
        for (unsigned gap = run / 2; gap > 0; gap /= 2) {
            __syncthreads();
            const unsigned other = self ^ gap, a = keys[self], b = keys[other];
            __syncthreads();
            keys[self] = (self < other) == !(self & run) ? min(a, b) : max(a, b);
        }
    }
    out[rank_in_grid()] = keys[self];
}

KERNEL(barrier_votes, unsigned)
{
    const unsigned word = in[rank_in_grid()];
    results put(out, 5);
    put(__syncthreads_count(word & 6));
    put(__syncthreads_or(word % 200 == 0) != 0);
    put(__syncthreads_and(word % 200 != 1) != 0);
    put(__syncthreads_and(1) != 0);
    put(__syncthreads_or(0) != 0);
}

KERNEL(early_return, unsigned)
{
    __shared__ unsigned words[128];
    if (threadIdx.x < 5 || threadIdx.x >= 77)
        return;
    words[threadIdx.x] = in[rank_in_grid()];
    const int present = __syncthreads_count(1);
    if (threadIdx.x % 3 == 0)
        return;
    __syncthreads();
    out[rank_in_grid()] = words[81 - threadIdx.x] + present;
}

static __device__ __noinline__ unsigned pass_along(unsigned value, int times)
{
    static __shared__ unsigned ring[64];
    if (times == 0)
        return value;
    __syncthreads();
    ring[threadIdx.x] = value;
    __syncthreads();
    return pass_along(ring[(threadIdx.x + 5) % 64] * 3, times - 1) + value;
}

KERNEL(recursive_barriers, unsigned)
{
    out[rank_in_grid()] = pass_along(in[rank_in_grid()], 4);
}

KERNEL(local_arrays, unsigned)
{
    unsigned own[2000];
    for (int i = 0; i < 2000; i++)
        own[i] = in[(i + threadIdx.x) % INPUTS];
    __syncthreads();
    out[rank_in_grid()] = own[in[rank_in_grid()] % 2000];
}

KERNEL(tiled_blur, float)
{
    __shared__ float tile[10][10];
    for (unsigned i = rank_in_block(); i < 100; i += 64)
        tile[i / 10][i % 10] = unit(in[(blockIdx.y * 8 + i / 10) * 64 + blockIdx.x * 8 + i % 10]);
    __syncthreads();
    float sum = 0;
#pragma unroll
    for (int tap = 0; tap < 9; tap++)
        sum += tile[threadIdx.y + tap / 3][threadIdx.x + tap % 3] * (1.0f / 9);
    out[rank_in_grid()] = sum;
}
