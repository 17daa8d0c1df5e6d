// The schedule of wide medians whose keys are too deep for a histogram.
//
// A block sorts the samples of a square once. A warp then goes along a row of it. As its window slides it
// counts the members that lie before a pivot in that order, and moves the pivot, 32 samples at a time, to the
// median.
//
// cuda/select.c defines RADIUS, SIDE, LOG_COUNT and Item, which has room for a key above a Place.
#pragma once

#include "cuda/keys.cuh"

constexpr int COUNT = 1 << LOG_COUNT, THREADS = COUNT / RANKS_HELD, TILE = SIDE - 2 * RADIUS;
constexpr unsigned WARP = ~0u;
using Place = unsigned short; // 256 y + x in the square

// ---- A bitonic sort. A thread takes 16 items through up to four steps in its registers. ----

// Keeps a warp's items in different banks, whatever the distance between them.
PXF_FN int swizzled(int i)
{
    return i ^ (i >> 5 & 31);
}

// Orders the items that are `step` apart: falling in each second run of `run`, else rising.
PXF_FN void exchange(Item (&items)[RANKS_HELD], int step, int run)
{
    PXF_UNROLL
    for (int i = 0; i < RANKS_HELD; i++) {
        if (i & step)
            continue;
        const Item a = items[i], b = items[i + step];
        const bool swaps = i & run ? a < b : b < a;
        items[i] = swaps ? b : a;
        items[i + step] = swaps ? a : b;
    }
}

// Those of bits `low` to `low + 3` of the index, below bit `top`, while merging runs of 2^level.
PXF_FN void merge_steps(Item *all, int level, int top, int low)
{
    const int first = (threadIdx.x >> low << (low + 4)) | (threadIdx.x & ((1 << low) - 1));
    const Item falling = first >> level & 1 ? ~Item() : Item();
    Item items[RANKS_HELD];
    __syncthreads();
    PXF_UNROLL
    for (int i = 0; i < RANKS_HELD; i++)
        items[i] = all[swizzled(first) ^ swizzled(i << low)] ^ falling;
    PXF_UNROLL
    for (int bit = 3; bit >= 0; bit--)
        if (low + bit < top)
            exchange(items, 1 << bit, RANKS_HELD);
    PXF_UNROLL
    for (int i = 0; i < RANKS_HELD; i++)
        all[swizzled(first) ^ swizzled(i << low)] = items[i] ^ falling;
}

// Of the items that the threads hold, in any order.
PXF_FN void sort(Item (&items)[RANKS_HELD], Item *all)
{
    PXF_UNROLL
    for (int level = 1; level <= 4; level++) {
        PXF_UNROLL
        for (int bit = 3; bit >= 0; bit--)
            if (bit < level)
                exchange(items, 1 << bit, 1 << level);
    }
    PXF_UNROLL
    for (int i = 0; i < RANKS_HELD; i++)
        all[swizzled(threadIdx.x * RANKS_HELD + (threadIdx.x & 1 ? RANKS_HELD - 1 - i : i))] = items[i];
#pragma unroll 1
    for (int level = 5; level <= LOG_COUNT; level++)
#pragma unroll 1
        for (int top = level; top > 0; top -= 4)
            merge_steps(all, level, top, max(top - 4, 0));
    __syncthreads();
}

// ---- Finding the medians ----

struct Square {
    const pxf_cuda_channel &in, &out;
    int left, top;         // of its outputs
    Place *places;         // in the order of their keys
    unsigned short *ranks; // by row and column, each sample's index in `places`

    __device__ __forceinline__ const char *sample(int x, int y) const
    {
        const Layout layout = in_layout(blockIdx.y);
        return row_of(in, mirror_near(top - RADIUS + y, in.height)) +
               mirror_near(left - RADIUS + x, in.width) * layout.step * sample_bytes(layout.sample);
    }

    // `places` and `ranks` take the memory that the items were sorted in.
    __device__ __forceinline__ void rank_samples() const
    {
        const char *from[RANKS_HELD];
        Item items[RANKS_HELD], *all = (Item *)places;
        PXF_UNROLL
        for (int k = 0, i = threadIdx.x; k < RANKS_HELD; k++, i += THREADS)
            from[k] = sample(i % SIDE, i / SIDE);
        PXF_UNROLL
        for (int k = 0, i = threadIdx.x; k < RANKS_HELD; k++, i += THREADS) {
            const Item key = load_key(in_layout(blockIdx.y), from[k], 0);
            items[k] = i < SIDE * SIDE ? key << 16 | (i / SIDE * 256 + i % SIDE) : ~Item();
        }
        sort(items, all);
        PXF_UNROLL
        for (int k = 0, i = threadIdx.x; k < RANKS_HELD; k++, i += THREADS)
            items[k] = all[swizzled(i)];
        __syncthreads();
        PXF_UNROLL
        for (int k = 0, i = threadIdx.x; k < RANKS_HELD; k++, i += THREADS) {
            const Place place = places[i] = (Place)items[k];
            if (i < SIDE * SIDE)
                ranks[place / 256 * SIDE + place % 256] = (unsigned short)i;
        }
        __syncthreads();
    }

    // How many samples of a window's column, which starts at (x, y), lie before the pivot.
    __device__ __forceinline__ int count_before(int pivot, int x, int y) const
    {
        int count = 0;
        PXF_UNROLL
        for (int first = 0; first <= 2 * RADIUS; first += 32) {
            const int row = first + threadIdx.x % 32;
            const int rank = ranks[(y + min(row, 2 * RADIUS)) * SIDE + x];
            count += __popc(__ballot_sync(WARP, row <= 2 * RADIUS && rank < pivot));
        }
        return count;
    }

    // Which of the 32 samples from the pivot on are in the window whose corner is (x, y).
    __device__ __forceinline__ unsigned members(int pivot, int x, int y) const
    {
        const unsigned from_corner = places[pivot + threadIdx.x % 32] - (y * 256 + x);
        return __ballot_sync(WARP, from_corner % 256 <= 2 * RADIUS && from_corner < (2 * RADIUS + 1) * 256);
    }

    // Writes the member that has `skipped` others between it and the pivot.
    __device__ __forceinline__ void write(int x, int y, int pivot, unsigned found, int skipped) const
    {
        for (; skipped > 0; skipped--)
            found &= found - 1;
        const Place place = places[pivot + __ffs(found) - 1];
        write_value(out_layout(blockIdx.y), out, left + x, top + y,
                    value_of(in_layout(blockIdx.y), in,
                             load_raw(in_layout(blockIdx.y).sample, sample(place % 256, place / 256), 0)));
    }

    // Returns the pivot of the row's first median, which is near that of the next row's.
    __device__ __forceinline__ int filter_row(int y, int pivot) const
    {
        constexpr int MIDDLE = 2 * RADIUS * (RADIUS + 1);
        const int width = min(TILE, in.width - left), lane = threadIdx.x % 32;
        int before = 0, first_pivot = pivot;
#pragma unroll 4
        for (int x = 0; x < 2 * RADIUS; x++)
            before += count_before(pivot, x, y);
        for (int start = 0; start < width; start += 32) { // a lane keeps what was found for one pixel
            int own_pivot = 0, own_before = 0;
            unsigned own_found = 0;
#pragma unroll 1
            for (int x = start; x < min(start + 32, width); x++) {
                before += count_before(pivot, x + 2 * RADIUS, y);
                unsigned found = members(pivot, x, y);
                while (before > MIDDLE) {
                    found = members(pivot -= 32, x, y);
                    before -= __popc(found);
                }
                while (before + __popc(found) <= MIDDLE) {
                    before += __popc(found);
                    found = members(pivot += 32, x, y);
                }
                if (lane == x - start)
                    own_pivot = pivot, own_before = before, own_found = found;
                before -= count_before(pivot, x, y);
            }
            if (start == 0)
                first_pivot = __shfl_sync(WARP, own_pivot, 0);
            if (start + lane < width)
                write(start + lane, y, own_pivot, own_found, MIDDLE - own_before);
        }
        return first_pivot;
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, 1024 / THREADS) ranked_median(const pxf_wide_launch a)
{
    extern __shared__ float4 memory[];
    const Square square = {a.in[blockIdx.y],
                           a.out[blockIdx.y],
                           (int)(blockIdx.x % a.across * TILE),
                           (int)(blockIdx.x / a.across * TILE),
                           (Place *)memory,
                           (unsigned short *)memory + COUNT};
    wait_for_earlier_kernels();
    square.rank_samples();
    for (int y = threadIdx.x / 32, pivot = COUNT / 2; y < min(TILE, square.in.height - square.top);
         y += THREADS / 32)
        pivot = square.filter_row(y, pivot);
}
