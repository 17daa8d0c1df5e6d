// The schedule of wide means and extremes.
//
// Each of two turns works down columns and leaves its result transposed. A column is cut into blocks of
// RUNNING_BLOCK, whose totals come first. A window is then the tail of one block, some totals and a head.
// Nothing is ever taken back out of a sum, so a NaN reaches only the windows that hold it.
#pragma once

#include "cuda/keys.cuh"

// cuda/select.c defines OPERATION. A word is a key, or the bits of a float for the mean.
constexpr unsigned NOTHING = OPERATION == SELECT_LEAST ? ~0u : 0;

PXF_FN unsigned join(unsigned a, unsigned b)
{
    if (OPERATION == SELECT_MEAN)
        return pxf_bits(pxf_from_bits(a) + pxf_from_bits(b));
    return OPERATION == SELECT_LEAST ? min(a, b) : max(a, b);
}

// A thread's block of one column. Positions count from a radius before the column's start.
template <bool SECOND>
struct Column {
    const pxf_wide_launch &a;
    const pxf_cuda_channel &in;
    int columns, length, blocks, first_column, column, block;

    __device__ __forceinline__ explicit Column(const pxf_wide_launch &a_)
        : a(a_), in(a_.in[blockIdx.y]), columns(SECOND ? in.height : in.width),
          length(SECOND ? in.width : in.height), blocks((length + 2 * a.radius) / RUNNING_BLOCK),
          first_column(blockIdx.x % a.across * 32),
          column(min(first_column + (int)threadIdx.x % 32, columns - 1)),
          block(blockIdx.x / a.across * RUNNING_WARPS + threadIdx.x / 32)
    {
    }
    __device__ __forceinline__ unsigned *turned(int x, int y) const
    {
        return a.turned + ((long long)blockIdx.y * in.width + x) * in.height + y;
    }
    __device__ __forceinline__ unsigned &total(int index) const
    {
        return a.totals[((long long)blockIdx.y * blocks + index) * columns + column];
    }
    __device__ __forceinline__ unsigned load(int row) const
    {
        if (SECOND)
            return *turned(row, column);
        if (OPERATION == SELECT_MEAN)
            return pxf_bits(read_value(in_layout(blockIdx.y), in, column, row));
        return load_key(in_layout(blockIdx.y), row_of(in, row), column);
    }
    __device__ __forceinline__ void load_block(int position, unsigned (&words)[RUNNING_BLOCK]) const
    {
        const int row = position - a.radius;
        if (row >= 0 && row + RUNNING_BLOCK <= length) {
            PXF_UNROLL
            for (int k = 0; k < RUNNING_BLOCK; k++)
                words[k] = load(row + k);
        } else {
            PXF_UNROLL
            for (int k = 0; k < RUNNING_BLOCK; k++)
                words[k] = load(pxf_mirror(row + k, length));
        }
    }
    __device__ __forceinline__ unsigned join_block(int position, int count) const
    {
        unsigned words[RUNNING_BLOCK], joined = NOTHING;
        load_block(position, words);
        PXF_UNROLL
        for (int k = 0; k < RUNNING_BLOCK; k++)
            joined = k < count ? join(joined, words[k]) : joined;
        return joined;
    }
    __device__ __forceinline__ void make_total() const
    {
        if (block < blocks && first_column + (int)threadIdx.x % 32 < columns)
            total(block) = join_block(block * RUNNING_BLOCK, RUNNING_BLOCK);
    }
    // The windows that start in this block.
    __device__ __forceinline__ void windows(unsigned (&result)[RUNNING_BLOCK]) const
    {
        const int side = 2 * a.radius + 1, past = block + side / RUNNING_BLOCK;
        unsigned head[RUNNING_BLOCK];
        load_block(block * RUNNING_BLOCK, result);
        load_block(block * RUNNING_BLOCK + side, head);
        unsigned rest = join_block(past * RUNNING_BLOCK, side % RUNNING_BLOCK);
#pragma unroll 8
        for (int index = block + 1; index < past; index++)
            rest = join(rest, total(index));
        PXF_UNROLL
        for (int k = RUNNING_BLOCK - 2; k >= 0; k--)
            result[k] = join(result[k], result[k + 1]);
        PXF_UNROLL
        for (int k = 0; k < RUNNING_BLOCK; k++) {
            result[k] = join(result[k], rest);
            rest = join(rest, head[k]);
        }
    }
    __device__ __forceinline__ void store(int of_column, int row, unsigned word) const
    {
        const float side = (float)(2 * a.radius + 1);
        if (!SECOND)
            *turned(of_column, row) = word;
        else
            write_value(out_layout(blockIdx.y), a.out[blockIdx.y], row, of_column,
                        OPERATION == SELECT_MEAN ? pxf_from_bits(word) * (1 / (side * side))
                                                 : value_of_key(in_layout(blockIdx.y), in, word));
    }
    __device__ __forceinline__ void make_windows() const
    {
        constexpr int ROWS = RUNNING_BLOCK * RUNNING_WARPS;
        __shared__ unsigned tile[ROWS][33];
        if (block * RUNNING_BLOCK < length) {
            unsigned result[RUNNING_BLOCK];
            windows(result);
            PXF_UNROLL
            for (int k = 0; k < RUNNING_BLOCK; k++)
                tile[threadIdx.x / 32 * RUNNING_BLOCK + k][threadIdx.x % 32] = result[k];
        }
        __syncthreads();
        const int row = blockIdx.x / a.across * ROWS + threadIdx.x % ROWS;
        PXF_UNROLL
        for (int k = 0; k < RUNNING_BLOCK; k++) {
            const int i = (k * 32 * RUNNING_WARPS + threadIdx.x) / ROWS;
            if (row < length && first_column + i < columns)
                store(first_column + i, row, tile[threadIdx.x % ROWS][i]);
        }
    }
};

#define RUNNING_KERNEL(name, second, call)                                                                   \
    extern "C" __global__ void __launch_bounds__(32 * RUNNING_WARPS) name(const pxf_wide_launch a)           \
    {                                                                                                        \
        wait_for_earlier_kernels();                                                                          \
        Column<second>(a).call();                                                                            \
    }
RUNNING_KERNEL(column_totals, false, make_total)
RUNNING_KERNEL(column_windows, false, make_windows)
RUNNING_KERNEL(row_totals, true, make_total)
RUNNING_KERNEL(row_windows, true, make_windows)
