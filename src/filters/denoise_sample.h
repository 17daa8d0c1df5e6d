/* denoise: single samples on their way in and out, and how much noise there is at a place. */
#pragma once

#include "filters/denoise_job.h"

PXF_FN int denoise_is_finite(float value)
{
    return pxf_abs(value) < 1e5f;
}

/* The level of a value. One that is no number counts as black, and comes out as it went in. */
PXF_FN float denoise_level(float value)
{
    return denoise_is_finite(value) ? value * 255 : 0;
}

PXF_FN int denoise_is_at(float level, float limit)
{
    return pxf_abs(level - limit) < 1e-3f;
}

PXF_FN int denoise_is_clipped(float level, float top)
{
    return denoise_is_at(level, 0) | denoise_is_at(level, top);
}

/* Clipping cuts off one side of the noise, which would leave shadows milky and highlights grey. So a clipped
 * sample is put back where such samples lie on average. */
PXF_FN float denoise_unclip(float value, float top, float below, float above)
{
    const float level = denoise_level(value);
    return denoise_is_at(level, 0) ? -below : denoise_is_at(level, top) ? top + above : level;
}

/* The value to store, given the one that came in and the cleaned level. */
PXF_FN float denoise_restore(float value, float cleaned, float top)
{
    cleaned = denoise_is_at(value * 255, 0) ? pxf_max(cleaned, 0) : cleaned;
    cleaned = denoise_is_at(value * 255, top) ? pxf_min(cleaned, top) : cleaned;
    return denoise_is_finite(value) ? cleaned * (1.0f / 255) : value;
}

/* RGB is filtered as brightness and two colour differences. The matrix is orthonormal. */
PXF_FN float denoise_opponent(int color, int channel)
{
    if (color == 0)
        return 0.57735027f;
    if (color == 1)
        return 0.70710678f * (float)(1 - channel);
    return channel == 1 ? -0.81649658f : 0.40824829f;
}

PXF_FN float denoise_from_rgb(int color, float red, float green, float blue)
{
    return denoise_opponent(color, 0) * red + denoise_opponent(color, 1) * green +
           denoise_opponent(color, 2) * blue;
}

PXF_FN float denoise_to_rgb(int channel, float light, float first, float second)
{
    return denoise_opponent(0, channel) * light + denoise_opponent(1, channel) * first +
           denoise_opponent(2, channel) * second;
}

/* Sample i lies between two cells, the second of which has the share that is returned. */
PXF_FN float denoise_between_cells(int i, int cells, int *first, int *second)
{
    const int next = (i + 2) >> 2;
    *first = pxf_clamp_index(next - 1, cells);
    *second = pxf_clamp_index(next, cells);
    return 0.125f + 0.25f * (float)((i + 2) & 3);
}

/* The mean of four cells: (x, y), and those `reach` to its right and below. */
PXF_FN float denoise_four_cells(const denoise_job *job, float *set, int color, int x, int y, int reach)
{
    const int plane = color + DENOISE_COARSE, width = job->plane[plane].width;
    const float *upper = denoise_row(job, set, plane, pxf_clamp_index(y, job->plane[plane].height));
    const float *lower = denoise_row(job, set, plane, pxf_clamp_index(y + reach, job->plane[plane].height));
    const int left = pxf_clamp_index(x, width), right = pxf_clamp_index(x + reach, width);
    return 0.25f * ((upper[left] + upper[right]) + (lower[left] + lower[right]));
}

/* A colour's noise curve at the brightness of those four of its cells. */
PXF_FN float denoise_curve_at(const denoise_job *job, int color, int x, int y, int reach)
{
    const int across = color ? 1 << job->chroma_x : 1, down = color ? 1 << job->chroma_y : 1;
    const float light = denoise_four_cells(job, job->sets, 0, x * across, y * down, reach * down);
    const float place = pxf_clamp(light * (job->rgb ? denoise_opponent(0, 0) / 32 : 1.0f / 32), 0, 7.999f);
    const float *curve = job->state->noise[color].curve + (int)place;
    return pxf_mix(curve[0], curve[1], place - (float)(int)place);
}

/* One over the noise curve, for the eight blocks whose corners are in square (x, y) of a plane's 8x8 squares.
 */
PXF_FN float denoise_calm_at(const denoise_job *job, int plane, int x, int y)
{
    const int coarse = plane >= DENOISE_COARSE, color = plane % DENOISE_COARSE, reach = coarse ? 5 : 1;
    x = coarse ? 8 * x + 5 : 2 * x + 1;
    y = coarse ? 8 * y + 5 : 2 * y + 1;
    const float left = job->frames > 1 ? denoise_four_cells(job, job->left, color, x, y, reach) : 1;
    return pxf_reciprocal(denoise_curve_at(job, color, x, y, reach) * left);
}
