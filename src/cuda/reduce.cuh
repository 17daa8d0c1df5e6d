// Kernels that measure a channel, and equalize. cuda/reduce.c defines which of them to compile.
#pragma once

#include "cuda/channel.cuh"
#include "cuda/reduce.h"

// Up to 16 bytes' worth of neighbouring samples of a channel. If they are whole and aligned, loading starts
// at once.
struct Chunk {
    static constexpr int BYTES = sample_bytes(in_layout(0).sample), SIZE = 16 / BYTES,
                         STEP = in_layout(0).step;
    const char *from;
    int size;
    bool whole;
    uint4 words;

    __device__ __forceinline__ void load(const pxf_cuda_channel &in, int x, int y)
    {
        from = row_of(in, y) + x * STEP * BYTES;
        size = min(in.width - x, SIZE);
        whole = STEP == 1 && (size_t)from % 16 == 0 && size == SIZE;
        if (whole)
            words = __ldg((const uint4 *)from);
    }
    __device__ __forceinline__ unsigned raw(int k, bool from_words) const
    {
        if (!from_words)
            return load_raw(in_layout(0).sample, from, k * STEP);
        const unsigned word[] = {words.x, words.y, words.z, words.w};
        return word[k * BYTES / 4] >> k * BYTES % 4 * 8 & ~0u >> (32 - 8 * BYTES);
    }
};

// Calls visit(raw, raw) for each sample of two chunks, which may be one. The kernels are so short that
// fetching their code takes much of their time, so the rare way is kept small.
template <class Visit>
PXF_FN void each_sample(const Chunk &a, const Chunk &b, Visit visit)
{
    constexpr int BATCH = Chunk::STEP == 1 ? 4 : Chunk::SIZE;
    if (a.whole && b.whole) {
        PXF_UNROLL
        for (int k = 0; k < Chunk::SIZE; k++)
            visit(a.raw(k, true), b.raw(k, true));
        return;
    }
#pragma unroll 1
    for (int first = 0; first < a.size; first += BATCH) {
        unsigned one[BATCH], other[BATCH];
        PXF_UNROLL
        for (int k = 0; k < BATCH; k++)
            one[k] = a.raw(min(first + k, a.size - 1), false),
            other[k] = b.raw(min(first + k, a.size - 1), false);
        PXF_UNROLL
        for (int k = 0; k < BATCH; k++)
            if (first + k < a.size)
                visit(one[k], other[k]);
    }
}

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
        return column * Chunk::SIZE;
    }
    __device__ __forceinline__ void next()
    {
        column += columns_on, row += rows_on;
        if (column >= across)
            column -= across, row++;
    }
};

#ifdef MOMENTS_OF // one channel, or the distances between two

extern "C" __global__ void __launch_bounds__(REDUCE_THREADS) moments(const pxf_reduce_launch a)
{
    __shared__ pxf_moments of_thread[REDUCE_THREADS];
    pxf_moments sum = pxf_no_moments();
    for (Walk at(a); at.row < a.in[0].height; at.next()) {
        Chunk one, other;
        one.load(a.in[0], at.x(), at.row);
        if (MOMENTS_OF == 2)
            other.load(a.in[1], at.x(), at.row);
        each_sample(one, MOMENTS_OF == 2 ? other : one, [&](unsigned raw, unsigned other_raw) {
            const float code = code_of(in_layout(0), raw);
            const float x =
                MOMENTS_OF == 2 ? pxf_sample_distance(code, code_of(in_layout(0), other_raw)) : code;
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
    __shared__ __align__(16) unsigned counts[REDUCE_SHARED_COUNTS];
    const pxf_cuda_channel &in = a.in[0];
    const int cells = BYTES ? 256 : a.binning.bins,
              copies = BYTES ? 32 : min(REDUCE_SHARED_COUNTS / cells, 32);

    Walk at(a);
    Chunk ahead;
    if (at.row < in.height)
        ahead.load(in, at.x(), at.row);
    PXF_UNROLL
    for (int i = 0; i < REDUCE_SHARED_COUNTS; i += REDUCE_THREADS)
        counts[i + threadIdx.x] = 0;
#pragma unroll 1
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
#pragma unroll 1
    while (at.row < in.height) {
        const Chunk chunk = ahead;
        at.next();
        if (at.row < in.height)
            ahead.load(in, at.x(), at.row);
        each_sample(chunk, chunk, [&](unsigned raw, unsigned) {
            const int cell = BYTES ? (int)raw : pxf_bin_of(a.binning, code_of(in_layout(0), raw));
            if (BYTES || (copies && cell >= 0))
                atomicAdd(copy + cell * copies, 1);
            else if (!copies && cell != last)
                end_run(cell);
            run++;
        });
    }
    end_run(-1);
    __syncthreads();

#pragma unroll 1
    for (unsigned cell = threadIdx.x; copies && cell < cells; cell += REDUCE_THREADS) {
        unsigned sum = 0;
        if (copies == 32) {
            PXF_UNROLL
            for (unsigned k = 0; k < 8; k++) {
                const uint4 four = ((const uint4 *)counts)[cell * 8 + (k + cell) % 8];
                sum += four.x + four.y + four.z + four.w;
            }
        } else {
            for (unsigned k = 0; k < copies; k++)
                sum += counts[cell * copies + (k + cell) % copies];
        }
        if (sum)
            atomicAdd(a.counts + (BYTES ? pxf_bin_of(a.binning, (float)cell) : cell),
                      (unsigned long long)sum);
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
