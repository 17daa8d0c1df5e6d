// The kernels of denoise that work on its own planes, whatever the format: fit, settle, track, merge and
// filter.
#pragma once

#include "cuda/denoise_arguments.h"
#include "filters/denoise_estimate.h"
#include "filters/denoise_motion.h"

extern "C" __global__ void __launch_bounds__(DENOISE_FIT_THREADS) fit(const denoise_arguments a)
{
    __shared__ denoise_fitting team;
    denoise_fit(&a.job, blockIdx.y, blockIdx.x, &team);
}

extern "C" __global__ void __launch_bounds__(DENOISE_SETTLE_THREADS) settle(const denoise_arguments a)
{
    __shared__ denoise_settling team;
    denoise_settle(&a.job, &team);
}

#if MOVING

extern "C" __global__ void __launch_bounds__(DENOISE_TRACK_THREADS) track(const denoise_arguments a)
{
    __shared__ __align__(16) denoise_tracking team;
    denoise_track(&a.job, blockIdx.y + 1, blockIdx.x % a.job.patch_columns, blockIdx.x / a.job.patch_columns,
                  &team);
}

extern "C" __global__ void __launch_bounds__(DENOISE_THREADS) merge(const denoise_arguments a)
{
    const denoise_plane &cells = a.job.plane[blockIdx.y + DENOISE_COARSE];
    const long long cell = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (cell < (long long)cells.width * cells.height)
        denoise_merge(&a.job, blockIdx.y, (int)(cell % cells.width), (int)(cell / cells.width));
}

#endif

// ---- Filter ----
//
// A block walks down a strip, a band of 8 rows at a time. In each band, thread t filters the 8x8 block that
// starts at column t, wholly in registers. Shared memory holds the last 16 rows of samples and of sums. Each
// warp has sums of its own, so adding to them needs neither atomics nor the block's barrier. Pitches are 8
// more than a multiple of 32, which keeps the staggered rows of a warp's blocks in different banks.

constexpr int SQUARES = DENOISE_THREADS / 8;

struct Strip {
    float samples[16][DENOISE_THREADS + 8];
    float sums[DENOISE_THREADS / 32][16][40];
    denoise_rule rule;
    // These begin a band above the tile.
    const float *rows[8 * (DENOISE_MOST_BANDS + 3)];
    float calms[DENOISE_MOST_BANDS + 1][SQUARES];
};

// A thread's part of eight rows: its own column, and one of the 8x8 samples beyond the last thread.
struct Band {
    float own[8], beyond;
};

// `rows` are the starts of the band's rows.
PXF_FN Band fetch_band(const float *const *rows, int x, int beyond_x)
{
    Band band;
    DENOISE_UNROLLED (i, 8)
        band.own[i] = __ldg(rows[i] + x);
    band.beyond = __ldg(rows[threadIdx.x / 8 % 8] + beyond_x);
    return band;
}

PXF_FN void keep_band(Strip &strip, const Band &band, int top)
{
    DENOISE_UNROLLED (i, 8)
        strip.samples[(top & 8) + i][threadIdx.x] = band.own[i];
    if (threadIdx.x < 64)
        strip.samples[(top & 8) + threadIdx.x / 8][DENOISE_THREADS + threadIdx.x % 8] = band.beyond;
}

PXF_FN void filter_block(Strip &strip, int top, float calm)
{
    const int first = top + denoise_first_row(threadIdx.x), warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    float block[64];
    DENOISE_UNROLLED (i, 64)
        block[i] = strip.samples[(first + i / 8) & 15][threadIdx.x + i % 8];
    denoise_block(&strip.rule, calm, block);
    DENOISE_UNROLLED (column, 8) {
        float sums[8];
        DENOISE_UNROLLED (i, 8)
            sums[i] = strip.sums[warp][(first + i) & 15][lane + column];
        denoise_finish_column(block, column, sums);
        DENOISE_UNROLLED (i, 8)
            strip.sums[warp][(first + i) & 15][lane + column] = sums[i];
        __syncwarp();
    }
}

// Empties the sums of the thread's column in a ring's row, the part that the warp before added included.
PXF_FN float take_sum(Strip &strip, int row)
{
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    float sum = strip.sums[warp][row][lane];
    strip.sums[warp][row][lane] = 0;
    if (warp > 0 && lane < 8) {
        sum += strip.sums[warp - 1][row][32 + lane];
        strip.sums[warp - 1][row][32 + lane] = 0;
    }
    return sum;
}

// Readies shared memory for the tile of a plane that starts at (left + 8, start).
PXF_FN void open_strip(Strip &strip, const denoise_arguments &a, int plane, int left, int start)
{
    const denoise_job *job = &a.job;
    DENOISE_SHARE_OUT (i, 8 * (a.bands + 3))
        strip.rows[i] =
            denoise_row(job, job->merged, plane, pxf_mirror(start - 8 + i, job->plane[plane].height));
    DENOISE_SHARE_OUT (i, (a.bands + 1) * SQUARES)
        strip.calms[i / SQUARES][i % SQUARES] =
            denoise_calm_at(job, plane, left / 8 + i % SQUARES, start / 8 - 1 + i / SQUARES);
    DENOISE_SHARE_OUT (i, (int)(sizeof strip.rule / sizeof(float)))
        ((float *)&strip.rule)[i] = ((const float *)&job->state->rule[plane])[i];
    DENOISE_SHARE_OUT (i, (int)(sizeof strip.sums / sizeof(float)))
        ((float *)strip.sums)[i] = 0;
    __syncthreads();
}

extern "C" __global__ void __launch_bounds__(DENOISE_THREADS, DENOISE_RESIDENT)
    filter(const denoise_arguments a)
{
    __shared__ __align__(16) Strip strip;
    int index = 0;
    DENOISE_UNROLLED (i, DENOISE_PLANES)
        index = blockIdx.x >= a.first_tile[i] ? i : index;
    const denoise_plane &plane = a.job.plane[index];
    const int tile = blockIdx.x - a.first_tile[index],
              strips = (plane.width + DENOISE_STRIP - 1) / DENOISE_STRIP;
    const int left = tile % strips * DENOISE_STRIP - 8, start = tile / strips * a.bands * 8;
    const int end = min(start + 8 * a.bands, plane.height), x = left + threadIdx.x;
    const int own_x = pxf_mirror(x, plane.width),
              beyond_x = pxf_mirror(left + DENOISE_THREADS + threadIdx.x % 8, plane.width);
    open_strip(strip, a, index, left, start);

    Band band = fetch_band(strip.rows + 8, own_x, beyond_x);
    keep_band(strip, fetch_band(strip.rows, own_x, beyond_x), start - 8);
    for (int top = start - 8, step = 0; top < end; top += 8, step++) {
        keep_band(strip, band, top + 8);
        __syncthreads();
        band = fetch_band(strip.rows + 8 * (step + 2), own_x, beyond_x);
        if (x - (int)threadIdx.x % 32 < plane.width)
            filter_block(strip, top, strip.calms[step][threadIdx.x / 8]);
        __syncthreads();

        const int rows = step > 0 && threadIdx.x >= 8 && x < plane.width ? end - top : 0;
        float *result = denoise_row(&a.job, a.job.result, index, max(top, 0)) + max(x, 0);
        DENOISE_UNROLLED (i, 8) {
            const float sample = strip.samples[(top & 8) + i][threadIdx.x];
            const float filtered = denoise_filtered(index, sample, take_sum(strip, (top & 8) + i));
            if (i < rows)
                result[i * plane.pitch] = filtered;
        }
    }
}
