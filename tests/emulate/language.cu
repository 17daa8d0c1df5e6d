// The language: vectors, variables, classes and the heap. It is linked with linked.cu.
#include "common.cuh"

#include <assert.h>

__constant__ unsigned primes[5] = {2, 3, 5, 7, 11}, offset = 100;
__constant__ unsigned from_host[4];
static __device__ const unsigned char table[2][2] = {{9, 8}, {7, 6}};

namespace tuning
{
struct weights {
    float scale;
    short2 corner;
};
__device__ weights current = {2.0f, {3, -4}};
} // namespace tuning

extern __device__ unsigned counter;
extern __device__ unsigned rotate_in_block(unsigned value);

KERNEL(variables, unsigned)
{
    const unsigned word = in[rank_in_grid()];
    results(out, 4)(primes[word % 5] + offset, from_host[word % 4], table[word % 2][word / 2 % 2],
                    (int)tuning::current.scale * tuning::current.corner.y);
}

KERNEL(linked_files, unsigned)
{
    out[rank_in_grid()] = rotate_in_block(in[rank_in_grid()]) + counter + threadIdx.x;
}

KERNEL(vector_types, unsigned)
{
    const uint4 words = __ldg((const uint4 *)in + rank_in_grid());
    const uchar4 bytes = ((const uchar4 *)in)[rank_in_grid()];
    const ushort2 pair = *(const ushort2 *)&words.z;
    const dim3 shape = blockDim;
    ((uint4 *)out)[2 * rank_in_grid()] = make_uint4(words.w, bytes.y + bytes.w, pair.y, shape.x * dim3(3).y);
    ((uint4 *)out)[2 * rank_in_grid() + 1] = {
        sizeof(float3) * 100 + alignof(float3), alignof(char2) * 100 + alignof(short4),
        alignof(double2) * 100 + alignof(int2), sizeof(longlong3) * 100 + alignof(uchar3)};
}

struct shape {
    __device__ virtual unsigned area() const = 0;
};

struct square : shape {
    unsigned side;
    __device__ explicit square(unsigned side) : side{side} {}
    __device__ unsigned area() const override;
};

__device__ unsigned square::area() const
{
    return side * side;
}

static __device__ unsigned twice(unsigned x)
{
    return 2 * x;
}
static __device__ unsigned negated(unsigned x)
{
    return -x;
}
__device__ unsigned (*const operations[2])(unsigned) = {twice, negated};

template <int n>
__host__ __device__ constexpr unsigned factorial()
{
    if constexpr (n == 0)
        return 1;
    else
        return n * factorial<n - 1>();
}

KERNEL(classes, unsigned)
{
    const unsigned word = in[rank_in_grid()];
    const square tile(word % 100);
    const shape *any = &tile;
    const auto scaled = [&](unsigned by) { return word * by + threadIdx.x; };
    assert(any->area() < 10000);
    results(out, 3)(any->area(), operations[word % 2](word), scaled(factorial<5>()));
}

KERNEL(device_heap, unsigned)
{
    __shared__ unsigned *list;
    if (threadIdx.x == 0)
        list = (unsigned *)malloc(blockDim.x * sizeof *list);
    unsigned *own = new unsigned[3];
    memcpy(own, in + rank_in_grid(), 3 * sizeof *own);
    __syncthreads();
    list[threadIdx.x] = own[0] + own[2];
    delete[] own;
    __syncthreads();
    out[rank_in_grid()] = list[blockDim.x - 1 - threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0)
        free(list);
}
