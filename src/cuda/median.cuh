// The schedule of medians too wide for a network. Each thread has a histogram of 256 bins, and goes down a
// column.
//
// For 8-bit keys the histogram slides with the window. Deeper ones, where the window is too wide even for
// cuda/ranks.cuh, are found a byte at a time, from the top,
// by counting the keys of the window that begin as the median does.
#pragma once

#include "cuda/keys.cuh"

// Two counts to a word, and a thread's words in one bank. Its atomics only spare it the wait for a load.
struct Histogram {
    unsigned *words;

    __device__ __forceinline__ void clear()
    {
        for (int i = 0; i < 128; i++)
            words[i * MEDIAN_THREADS] = 0;
    }
    __device__ __forceinline__ void add(unsigned bin, int count)
    {
        atomicAdd(words + bin / 2 * MEDIAN_THREADS, (unsigned)count << bin % 2 * 16);
    }
    __device__ __forceinline__ int operator[](unsigned bin) const
    {
        return words[bin / 2 * MEDIAN_THREADS] >> bin % 2 * 16 & 0xffff;
    }
    // Moves `bin` from 0 to within 8 of where seek() would.
    __device__ __forceinline__ void approach(int rank, unsigned &bin, int &below) const
    {
        unsigned pairs = 0;
#pragma unroll 8
        for (int i = 0; i < 128; i += 4) {
            PXF_UNROLL
            for (int k = 0; k < 4; k++)
                pairs += words[(i + k) * MEDIAN_THREADS];
            const int reached = (pairs & 0xffff) + (pairs >> 16);
            if (reached <= rank)
                bin = 2 * i + 8, below = reached;
        }
    }
    // Moves `bin`, which has `below` keys before it, to the one that holds the key of the given rank.
    __device__ __forceinline__ void seek(int rank, unsigned &bin, int &below) const
    {
        while (below > rank)
            below -= (*this)[--bin];
        for (int here; below + (here = (*this)[bin]) <= rank; bin++)
            below += here;
    }
};

// Calls visit(key, true) for the keys of row y that are within the radius of column x, and visit(key, false)
// for a few more: whole batches have their loads on the way together, and no branches.
template <class Visit>
PXF_FN void each_key(const pxf_wide_launch &a, int x, int y, Visit visit)
{
    constexpr int BATCH = 16;
    const Layout layout = in_layout(blockIdx.y);
    const pxf_cuda_channel &in = a.in[blockIdx.y];
    const char *row = row_of(in, pxf_mirror(y, in.height));
    const int last = x + a.radius;
    for (int at = x - a.radius; at <= last; at += BATCH) {
        unsigned keys[BATCH];
        if (at >= 0 && at + BATCH <= in.width) {
            PXF_UNROLL
            for (int k = 0; k < BATCH; k++)
                keys[k] = load_key(layout, row + at * layout.step * sample_bytes(layout.sample), k);
        } else {
            PXF_UNROLL
            for (int k = 0; k < BATCH; k++)
                keys[k] = load_key(layout, row, pxf_mirror(at + k, in.width));
        }
        PXF_UNROLL
        for (int k = 0; k < BATCH; k++)
            visit(keys[k], at + k <= last);
    }
}

PXF_FN unsigned median_by_bytes(const pxf_wide_launch &a, Histogram histogram, int x, int y, int rank)
{
    unsigned median = 0;
    for (int shift = 8 * sample_bytes(in_layout(blockIdx.y).sample) - 8; shift >= 0; shift -= 8) {
        histogram.clear();
        for (int dy = -a.radius; dy <= a.radius; dy++)
            each_key(a, x, y + dy, [&](unsigned key, bool inside) {
                const unsigned bin = (key ^ median) >> shift;
                histogram.add(bin % 256, inside && bin < 256);
            });
        unsigned bin = 0;
        int below = 0;
        histogram.approach(rank, bin, below);
        histogram.seek(rank, bin, below);
        median |= bin << shift;
        rank -= below;
    }
    return median;
}

extern "C" __global__ void __launch_bounds__(MEDIAN_THREADS) wide_median(const pxf_wide_launch a)
{
    __shared__ unsigned words[128 * MEDIAN_THREADS];
    const Layout layout = in_layout(blockIdx.y);
    const pxf_cuda_channel &in = a.in[blockIdx.y], &out = a.out[blockIdx.y];
    const int x = blockIdx.x % a.across * MEDIAN_THREADS + threadIdx.x, top = blockIdx.x / a.across * a.rows;
    const int bottom = min(top + a.rows, in.height), rank = 2 * a.radius * (a.radius + 1);
    wait_for_earlier_kernels();
    if (x >= in.width)
        return;
    Histogram histogram = {words + threadIdx.x};
    if (layout.sample != SAMPLE_U8) {
        for (int y = top; y < bottom; y++)
            write_value(out_layout(blockIdx.y), out, x, y,
                        value_of_key(layout, in, median_by_bytes(a, histogram, x, y, rank)));
        return;
    }

    unsigned median = 0;
    int below = 0;
    const auto count_row = [&](int y, int count) {
        each_key(a, x, y, [&](unsigned key, bool inside) {
            histogram.add(key, inside ? count : 0);
            below += inside && key < median ? count : 0;
        });
    };
    histogram.clear();
    for (int y = top - 2 * a.radius; y < bottom; y++) {
        count_row(y + a.radius, 1);
        if (y < top)
            continue;
        histogram.seek(rank, median, below);
        write_value(out_layout(blockIdx.y), out, x, y, value_of_key(layout, in, median));
        count_row(y - a.radius, -1);
    }
}
