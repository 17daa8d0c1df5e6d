// The kernels of denoise that depend on the format: survey, prepare and finish. The source before this one
// defines RGB and the channels' layouts. RGB's three colours are worked on together; else blockIdx.y is the
// colour.
#pragma once

#include "cuda/channel.cuh"
#include "cuda/denoise_arguments.h"
#include "filters/denoise_estimate.h"

constexpr int TOGETHER = RGB ? 3 : 1;

PXF_FN float read_input(const denoise_pictures &a, int channel, int x, int y)
{
    return read_value(in_layout(a.frame * COLORS + channel), a.in[channel], x, y);
}

PXF_FN float color_of(int color, const float levels[TOGETHER])
{
    return RGB ? denoise_from_rgb(color, levels[0], levels[1 % TOGETHER], levels[2 % TOGETHER]) : levels[0];
}

// ---- Survey ----

struct Probes {
    float samples[64][DENOISE_SURVEYED + 1], clipped[DENOISE_SURVEYED], level[DENOISE_SURVEYED];
};

PXF_FN float sum_over_eight(float x)
{
    DENOISE_UNROLLED (i, 3)
        x += __shfl_xor_sync(~0U, x, 1 << i);
    return x;
}

// Eight neighbouring threads read a probe, a column each.
PXF_FN void read_probe(const denoise_pictures &a, int color, int probe, Probes &probes)
{
    const int first = RGB ? 0 : color, slot = threadIdx.x / 8, column = threadIdx.x % 8;
    int x, y;
    denoise_probe_place(&a.job.plane[color], probe, &x, &y);
    const int luma_x = denoise_probe_luma(x, a.job.chroma_x), luma_y = denoise_probe_luma(y, a.job.chroma_y);
    float light = 0, clipped = 0;
    DENOISE_UNROLLED (row, 8) {
        float levels[TOGETHER];
        DENOISE_UNROLLED (c, TOGETHER) {
            levels[c] = denoise_level(read_input(a, first + c, x + column, y + row));
            clipped += (float)denoise_is_clipped(levels[c], a.job.top[first + c]);
            light += first ? denoise_level(read_input(a, 0, luma_x + column, luma_y + row)) : levels[c];
        }
        probes.samples[8 * row + column][slot] = color_of(color, levels);
    }
    light = sum_over_eight(light);
    clipped = sum_over_eight(clipped);
    if (column == 0) {
        probes.level[slot] = light / (64 * TOGETHER);
        probes.clipped[slot] = clipped / (64 * TOGETHER);
    }
}

// Then one thread measures it.
extern "C" __global__ void __launch_bounds__(8 * DENOISE_SURVEYED) survey(const denoise_pictures a)
{
    __shared__ Probes probes;
    const int color = blockIdx.y, first = blockIdx.x * DENOISE_SURVEYED, slot = threadIdx.x;
    const int count = min(denoise_probe_count(&a.job, color) - first, (int)DENOISE_SURVEYED);
    if (count <= 0)
        return;
    read_probe(a, color, first + min(slot / 8, count - 1), probes);
    __syncthreads();
    if (slot >= count)
        return;
    float block[64], bands[DENOISE_BANDS + 1];
    DENOISE_UNROLLED (i, 64)
        block[i] = probes.samples[i][slot];
    denoise_measure(block, bands);
    denoise_record(&a.job, color, first + slot, bands, probes.clipped[slot], probes.level[slot]);
}

// ---- Prepare and finish ----

// A thread of prepare or finish has one column of DENOISE_RUN cells. Blocks are counted as for luma.
struct Column {
    int first, x, cell_row;
};

PXF_FN Column my_column(const denoise_job &job)
{
    const int first = RGB ? 0 : blockIdx.y;
    const unsigned across = (job.plane[first].width + DENOISE_THREADS - 1) / DENOISE_THREADS;
    return {first, (int)(blockIdx.x % across * DENOISE_THREADS + threadIdx.x),
            (int)(blockIdx.x / across * DENOISE_RUN)};
}

// Reads the column first, so that all its loads are in flight at once. The plane's last row and column
// repeat.
PXF_FN void read_column(const denoise_pictures &a, Column at, float values[4 * DENOISE_RUN][TOGETHER])
{
    const denoise_plane &plane = a.job.plane[at.first];
    DENOISE_UNROLLED (i, 4 * DENOISE_RUN)
        DENOISE_UNROLLED (c, TOGETHER)
            values[i][c] = read_input(a, at.first + c, min(at.x, plane.width - 1),
                                      min(4 * at.cell_row + i, plane.height - 1));
}

extern "C" __global__ void __launch_bounds__(DENOISE_THREADS) prepare(const denoise_pictures a)
{
    const Column at = my_column(a.job);
    const denoise_plane &cells = a.job.plane[at.first + DENOISE_COARSE];
    if (at.cell_row >= cells.height)
        return;
    float levels[4 * DENOISE_RUN][TOGETHER];
    read_column(a, at, levels);
    DENOISE_UNROLLED (c, TOGETHER) {
        const float *overshoot = a.job.state->overshoot + 2 * (at.first + c);
        DENOISE_UNROLLED (i, 4 * DENOISE_RUN)
            levels[i][c] = denoise_unclip(levels[i][c], a.job.top[at.first + c], overshoot[0], overshoot[1]);
    }

    float *set = a.job.sets + a.frame * a.job.set_size;
    DENOISE_UNROLLED (cell, DENOISE_RUN)
        DENOISE_UNROLLED (c, TOGETHER) {
            const int color = at.first + c, row = at.cell_row + cell;
            const bool inside = at.x < 4 * cells.width && row < cells.height;
            float sum = 0;
            DENOISE_UNROLLED (i, 4) {
                const float sample = color_of(c, levels[4 * cell + i]);
                sum += sample;
                if (inside)
                    denoise_row(&a.job, set, color, 4 * row + i)[at.x] = sample;
            }
            sum += __shfl_xor_sync(~0U, sum, 1);
            sum += __shfl_xor_sync(~0U, sum, 2);
            if (inside && at.x % 4 == 0)
                denoise_row(&a.job, set, color + DENOISE_COARSE, row)[at.x / 4] = sum / 16;
        }
}

// One colour of the column, with the correction of its cells added.
PXF_FN void read_cleaned(const denoise_job &job, Column at, int color, float cleaned[4 * DENOISE_RUN])
{
    const denoise_plane &cells = job.plane[color + DENOISE_COARSE];
    int left, right;
    const float across = denoise_between_cells(at.x, cells.width, &left, &right);
    float corrections[DENOISE_RUN + 2];
    DENOISE_UNROLLED (i, DENOISE_RUN + 2) {
        const int y = pxf_clamp_index(at.cell_row - 1 + i, cells.height);
        const float *row = denoise_row(&job, job.result, color + DENOISE_COARSE, y);
        corrections[i] = pxf_mix(row[left], row[right], across);
    }
    DENOISE_UNROLLED (i, 4 * DENOISE_RUN) {
        int above, below;
        const float down = denoise_between_cells(4 + i, DENOISE_RUN + 2, &above, &below);
        const int y = min(4 * at.cell_row + i, job.plane[color].height - 1);
        cleaned[i] = denoise_row(&job, job.result, color, y)[at.x] +
                     pxf_mix(corrections[above], corrections[below], down);
    }
}

extern "C" __global__ void __launch_bounds__(DENOISE_THREADS) finish(const denoise_pictures a)
{
    const Column at = my_column(a.job);
    const denoise_plane &plane = a.job.plane[at.first];
    if (at.x >= plane.width || 4 * at.cell_row >= plane.height)
        return;
    float values[4 * DENOISE_RUN][TOGETHER], cleaned[TOGETHER][4 * DENOISE_RUN];
    read_column(a, at, values);
    DENOISE_UNROLLED (c, TOGETHER)
        read_cleaned(a.job, at, at.first + c, cleaned[c]);
    DENOISE_UNROLLED (i, 4 * DENOISE_RUN)
        DENOISE_UNROLLED (c, TOGETHER) {
            const int channel = at.first + c, y = 4 * at.cell_row + i;
            const float level =
                RGB ? denoise_to_rgb(c, cleaned[0][i], cleaned[1 % TOGETHER][i], cleaned[2 % TOGETHER][i])
                    : cleaned[0][i];
            if (y < plane.height)
                write_value(out_layout(channel), a.out[channel], at.x, y,
                            denoise_restore(values[i][c], level, a.job.top[channel]));
        }
}
