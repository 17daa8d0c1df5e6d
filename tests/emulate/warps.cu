// Shuffles, votes, and code that counts on a warp running in step.
#include "common.cuh"

#define ALL 0xffffffffu

KERNEL(shuffles, unsigned)
{
    const unsigned word = in[rank_in_grid()];
    results put(out, 24);
    for (int width = 1; width <= 32; width *= 2) {
        put(__shfl_sync(ALL, word, (int)(word >> 8) % 100 - 50, width));
        put(__shfl_up_sync(ALL, word, 3, width));
        put(__shfl_down_sync(ALL, word, word % 8, width));
        put(__shfl_xor_sync(ALL, word, 5, width));
    }
}

KERNEL(shuffle_types, unsigned)
{
    const unsigned word = in[rank_in_grid()];
    results put(out, 4);
    put(__float_as_uint(__shfl_xor_sync(ALL, unit(word), 1)));
    put(__double2hiint(__shfl_down_sync(ALL, word * 0.5, 2)));
    put(__shfl_up_sync(ALL, (long long)word << 20, 7) >> 30);
    put(__shfl_sync(ALL, (signed char)word, 9));
}

KERNEL(warp_scan, unsigned)
{
    __shared__ unsigned totals[32];
    const unsigned lane = rank_in_block() % 32, warp = rank_in_block() / 32;
    unsigned sum = in[rank_in_grid()];
    for (int by = 1; by < 32; by *= 2) {
        const unsigned before = __shfl_up_sync(ALL, sum, by);
        sum += lane >= by ? before : 0;
    }
    if (lane == 31)
        totals[warp] = sum;
    __syncthreads();
    for (unsigned earlier = 0; earlier < warp; earlier++)
        sum += totals[earlier];
    out[rank_in_grid()] = sum;
}

KERNEL(votes, unsigned)
{
    const unsigned word = in[rank_in_grid()];
    results put(out, 4);
    put(__ballot_sync(ALL, word & 12));
    put(__any_sync(ALL, word % 40 == 0) != 0);
    put(__all_sync(ALL, word % 40) != 0);
    put(__uni_sync(ALL, word % 40 == 1) != 0);
}

KERNEL(matches, unsigned)
{
    const unsigned word = in[rank_in_grid()];
    results put(out, 4);
    int same;
    put(__match_any_sync(ALL, word % 5));
    put(__match_any_sync(ALL, (unsigned long long)(word % 3) << 40));
    put(__match_all_sync(ALL, word % 50 == 0, &same));
    put(same != 0);
}

KERNEL(warp_reductions, unsigned)
{
    const unsigned word = in[rank_in_grid()], half = threadIdx.x % 32 < 16 ? 0xffff : 0xffff0000;
    results put(out, 6);
    put(__reduce_add_sync(ALL, word));
    put(__reduce_min_sync(ALL, (int)word));
    put(__reduce_max_sync(half, word));
    put(__reduce_and_sync(half, word | 0xff0ff0f0));
    put(__reduce_or_sync(half, word & word >> 7 & word >> 13));
    put(__reduce_xor_sync(ALL, word));
}

KERNEL(divergent_masks, unsigned)
{
    unsigned word = in[rank_in_grid()];
    const unsigned odd = __ballot_sync(ALL, word & 1);
    if (word & 1) {
        word += __shfl_sync(odd, word, __ffs(odd) - 1);
        word ^= __ballot_sync(odd, word & 4);
    } else {
        word -= __shfl_sync(~odd, word, 31 - __clz(~odd));
    }
    out[rank_in_grid()] = __shfl_xor_sync(ALL, word, 1);
}

KERNEL(partial_warp, unsigned)
{
    unsigned sum = in[rank_in_grid()] >> 8;
    for (int by = 16; by > 0; by /= 2)
        sum += __shfl_down_sync(ALL, sum, by);
    results(out, 2)(sum, __ballot_sync(ALL, 1));
}

KERNEL(active_lanes, unsigned)
{
    if (in[rank_in_grid()] % 3 == 0)
        out[rank_in_grid()] = __activemask();
}

KERNEL(syncwarp_exchange, unsigned)
{
    __shared__ unsigned words[128];
    words[threadIdx.x] = in[rank_in_grid()];
    __syncwarp();
    const unsigned mirrored = words[threadIdx.x ^ 31];
    __syncwarp();
    words[threadIdx.x] = mirrored + threadIdx.x;
    __syncwarp();
    out[rank_in_grid()] = words[threadIdx.x ^ 3];
}

static __device__ void finish_sum(volatile unsigned *sums, unsigned self)
{
    sums[self] += sums[self + 32];
    sums[self] += sums[self + 16];
    sums[self] += sums[self + 8];
    sums[self] += sums[self + 4];
    sums[self] += sums[self + 2];
    sums[self] += sums[self + 1];
}

KERNEL(volatile_sum, unsigned)
{
    __shared__ unsigned sums[64];
    sums[threadIdx.x] = in[rank_in_grid()];
    __syncthreads();
    if (threadIdx.x < 32)
        finish_sum(sums, threadIdx.x);
    if (threadIdx.x == 0)
        out[blockIdx.x] = sums[0];
}

KERNEL(volatile_scan, unsigned)
{
    volatile __shared__ unsigned sums[128];
    const unsigned at = threadIdx.x / 32 * 64 + 32 + threadIdx.x % 32;
    sums[at - 32] = 0;
    sums[at] = in[rank_in_grid()];
    for (int by = 1; by < 32; by *= 2)
        sums[at] = sums[at] + sums[at - by];
    out[rank_in_grid()] = sums[at];
}
