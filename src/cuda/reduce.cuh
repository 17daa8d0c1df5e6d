// Kernels that measure a channel, and equalize. cuda/reduce.c defines which of them to compile.
#pragma once

#include "cuda/channel.cuh"
#include "cuda/reduce.h"

// Up to 16 bytes' worth of neighbouring samples of input I, packed.
template <int I>
struct Chunk {
    static constexpr int BYTES = sample_bytes(in_layout(I).sample), SIZE = 16 / BYTES;
    unsigned words[4];

    __device__ __forceinline__ void load(const pxf_cuda_channel &in, int x, int y)
    {
        constexpr Layout layout = in_layout(I);
        const char *from = row_of(in, y) + x * layout.step * BYTES;
        if (layout.step == 1 && (size_t)from % 16 == 0 && x + SIZE <= in.width) {
            const uint4 whole = __ldg((const uint4 *)from);
            words[0] = whole.x, words[1] = whole.y, words[2] = whole.z, words[3] = whole.w;
            return;
        }
        words[0] = words[1] = words[2] = words[3] = 0;
        PXF_UNROLL
        for (int k = 0; k < SIZE; k++)
            if (x + k < in.width)
                words[k * BYTES / 4] |= load_raw(layout.sample, from, k * layout.step) << k * BYTES % 4 * 8;
    }
    __device__ __forceinline__ unsigned raw(int k) const
    {
        return words[k * BYTES / 4] >> k * BYTES % 4 * 8 & ~0u >> (32 - 8 * BYTES);
    }
    __device__ __forceinline__ float code(int k) const
    {
        return code_of(in_layout(I), raw(k));
    }
};

// A thread's way through the chunks of a channel, in strides of the whole grid.
struct Walk {
    unsigned across, column, row, columns_on, rows_on;

    __device__ __forceinline__ explicit Walk(const pxf_reduce_launch &a)
        : across(a.across), columns_on(a.columns_on), rows_on(a.rows_on)
    {
        const unsigned first = blockIdx.x * REDUCE_THREADS + threadIdx.x;
        row = (unsigned)(first * a.inverse_across >> 40), column = first - row * across;
    }
    __device__ __forceinline__ int x() const
    {
        return column * Chunk<0>::SIZE;
    }
    __device__ __forceinline__ void next()
    {
        column += columns_on, row += rows_on;
        if (column >= across)
            column -= across, row++;
    }
};

// Calls visit(k) for the first `count` samples of a chunk.
template <class Visit>
PXF_FN void each_sample(int count, Visit visit)
{
    if (count >= Chunk<0>::SIZE) {
        PXF_UNROLL
        for (int k = 0; k < Chunk<0>::SIZE; k++)
            visit(k);
    } else {
        PXF_UNROLL
        for (int k = 0; k < Chunk<0>::SIZE; k++)
            if (k < count)
                visit(k);
    }
}

#ifdef MOMENTS_OF // one channel, or the distances between two

extern "C" __global__ void __launch_bounds__(REDUCE_THREADS) moments(const pxf_reduce_launch a)
{
    __shared__ pxf_moments of_thread[REDUCE_THREADS];
    pxf_moments sum = pxf_no_moments();
    for (Walk at(a); at.row < a.in[0].height; at.next()) {
        Chunk<0> one;
        Chunk<1> other;
        one.load(a.in[0], at.x(), at.row);
        if (MOMENTS_OF == 2)
            other.load(a.in[1], at.x(), at.row);
        each_sample(a.in[0].width - at.x(), [&](int k) {
            const float x = MOMENTS_OF == 2 ? pxf_sample_distance(one.code(k), other.code(k)) : one.code(k);
            sum = pxf_moments_add(sum, pxf_moments_of(x));
        });
    }
    for (int half = REDUCE_THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half)
            of_thread[threadIdx.x] = sum;
        __syncthreads();
        if (threadIdx.x < half)
            sum = pxf_moments_add(sum, of_thread[threadIdx.x + half]);
    }
    if (threadIdx.x == 0)
        a.moments[blockIdx.x] = sum;
}

#else

// A block counts in shared memory, in as many copies as fit; with 32, no two lanes meet in a bank. Bytes are
// counted as they are, and binned at the end. Too many bins are counted in global memory, a run at a time.
extern "C" __global__ void __launch_bounds__(REDUCE_THREADS) histogram(const pxf_reduce_launch a)
{
    constexpr bool BYTES = in_layout(0).sample == SAMPLE_U8;
    __shared__ unsigned counts[REDUCE_SHARED_COUNTS];
    const pxf_cuda_channel &in = a.in[0];
    const int cells = BYTES ? 256 : a.binning.bins,
              copies = BYTES ? 32 : min(REDUCE_SHARED_COUNTS / cells, 32);

    Walk at(a);
    Chunk<0> ahead;
    if (at.row < in.height)
        ahead.load(in, at.x(), at.row);
    PXF_UNROLL
    for (int i = 0; i < REDUCE_SHARED_COUNTS; i += REDUCE_THREADS)
        counts[i + threadIdx.x] = 0;
    for (int i = blockIdx.x * REDUCE_THREADS + threadIdx.x; i < a.spare_bins; i += gridDim.x * REDUCE_THREADS)
        a.spare[i] = 0;
    __syncthreads();

    unsigned *copy = counts + threadIdx.x % max(copies, 1);
    int last = -1;
    unsigned run = 0;
    const auto end_run = [&](int bin) {
        if (last >= 0)
            atomicAdd(a.counts + last, (unsigned long long)run);
        last = bin, run = 0;
    };
    while (at.row < in.height) {
        const Chunk<0> chunk = ahead;
        const int size = in.width - at.x();
        at.next();
        if (at.row < in.height)
            ahead.load(in, at.x(), at.row);
        each_sample(size, [&](int k) {
            const int cell = BYTES ? (int)chunk.raw(k) : pxf_bin_of(a.binning, chunk.code(k));
            if (BYTES || (copies && cell >= 0))
                atomicAdd(copy + cell * copies, 1);
            else if (!copies && cell != last)
                end_run(cell);
            run++;
        });
    }
    end_run(-1);
    __syncthreads();

    for (unsigned cell = threadIdx.x; copies && cell < cells; cell += REDUCE_THREADS) {
        unsigned long long sum = 0;
        for (unsigned k = 0; k < copies; k++)
            sum += counts[cell * copies + (k + cell) % copies];
        if (sum)
            atomicAdd(a.counts + (BYTES ? pxf_bin_of(a.binning, (float)cell) : cell), sum);
    }
}

#endif
#ifdef EQUALIZE

// One block. Each thread has a stretch of the levels.
extern "C" __global__ void __launch_bounds__(EQUALIZE_THREADS) equalize_table(const pxf_reduce_launch a)
{
    __shared__ unsigned long long totals[EQUALIZE_THREADS], firsts[EQUALIZE_THREADS];
    const int stretch = (a.binning.bins + EQUALIZE_THREADS - 1) / EQUALIZE_THREADS;
    const int from = threadIdx.x * stretch, to = min(from + stretch, a.binning.bins);
    unsigned long long total = 0, darkest = 0, reached = 0;
    for (int level = from; level < to; level++) {
        total += a.counts[level];
        darkest = darkest ? darkest : total;
    }
    totals[threadIdx.x] = total, firsts[threadIdx.x] = darkest;
    __syncthreads();
    total = darkest = 0;
    for (int thread = 0; thread < EQUALIZE_THREADS; thread++) {
        reached = thread == threadIdx.x ? total : reached;
        total += totals[thread];
        darkest = darkest ? darkest : firsts[thread];
    }
    for (int level = from; level < to; level++) {
        reached += a.counts[level];
        a.table[level] = equalize_level(a.equalize, level, (double)reached, (double)darkest, (double)total);
    }
}

extern "C" __global__ void __launch_bounds__(EQUALIZE_THREADS) equalize_map(const pxf_reduce_launch a)
{
    constexpr Layout layout = in_layout(0);
    const pxf_cuda_channel &in = a.in[0];
    const unsigned across = (in.width + EQUALIZE_THREADS - 1) / EQUALIZE_THREADS;
    const int x = blockIdx.x % across * EQUALIZE_THREADS + threadIdx.x,
              top = blockIdx.x / across * EQUALIZE_ROWS;
    if (x >= in.width)
        return;
    float values[EQUALIZE_ROWS];
    PXF_UNROLL
    for (int k = 0; k < EQUALIZE_ROWS; k++) {
        const char *row = row_of(in, min(top + k, in.height - 1));
        const float code = code_of(layout, load_raw(layout.sample, row, x * layout.step));
        const int level = pxf_bin_of(a.binning, code);
        values[k] = level < 0 ? code : __ldg(a.table + level);
    }
    PXF_UNROLL
    for (int k = 0; k < EQUALIZE_ROWS; k++)
        if (top + k < in.height)
            write_value(out_layout(0), a.out, x, top + k, values[k]);
}

#endif
