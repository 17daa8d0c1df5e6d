/* nlmeans: each pixel becomes a mean of the pixels whose surrounding patches are like its own.
 *
 * A schedule slides a sum of squared differences down each column of patches, adds `patch` neighbouring
 * columns, and turns the total into a weight. A sliding sum remembers every rounding, and every NaN, so it
 * has two forms:
 *
 * - Exact, for 8-bit codes, whose sums a float holds without rounding.
 * - Bounded, for anything else. Values are scaled so that one pixel's share of 1 alone makes the weight
 *   vanish, and each share is limited to that. Sums then stay small, whatever the picture holds. */
#pragma once

#include "filters/dialect.h"

PXF_FILTER(nlmeans, PXF_PLANES, "Non-local means denoising",
           PXF_NUMBER(h, 10, 0, 1000, "Strength, in 8-bit levels; about the noise's standard deviation"),
           PXF_OPTION(patch, INTEGER, 7, 1, 99, 0, 1, "Side of the patches that are compared; odd"),
           PXF_OPTION(search, INTEGER, 15, 1, 99, 0, 1, "Side of the square that is searched; odd"),
           PXF_OPTION(frames, INTEGER, 0, 0, 7, 0, 1, "Frames of a clip that are searched on each side"))

/* A PATCH stage's `constants`. Its inputs are the planes of this frame, then those of each neighbour that the
 * clip has; params[0] is h. */
enum { NLMEANS_PATCH, NLMEANS_SEARCH, NLMEANS_FRAMES };

/* The exact form: halvings of the weight for each unit of a patch's sum. */
PXF_FN float nlmeans_rate(float h, int patch, int planes)
{
    h = pxf_max(h, 1e-4f);
    return 1.44269504f / (h * h * (float)(patch * patch * planes));
}

/* The exact form: a column's sum takes in one difference and lets go of another, as a² - b² = (a - b)(a + b).
 * `change` and `total` are the entering sample minus and plus the leaving one, in each of the two patches. */
PXF_FN float nlmeans_slide(float sum, float change, float total, float other_change, float other_total)
{
    return pxf_fma(change - other_change, total - other_total, sum);
}

/* The bounded form: its rate, and the factor for values whose white is 1. */
#define NLMEANS_BOUNDED_RATE 128.0f
PXF_FN float nlmeans_gain(float h, int patch, int planes)
{
    return 255 * pxf_sqrt(nlmeans_rate(h, patch, planes) / NLMEANS_BOUNDED_RATE);
}

/* The bounded form: a pixel's share, from its difference in each plane. A NaN's is 0. */
PXF_FN float nlmeans_share(const float *difference, int planes)
{
    float square = difference[0] * difference[0];
    PXF_UNROLL
    for (int p = 1; p < planes; p++)
        square = pxf_fma(difference[p], difference[p], square);
#if PXF_ON_GPU
    return __saturatef(square);
#else
    /* As integers, the minimum is one instruction. */
    const unsigned limited = pxf_bits(square) < pxf_bits(1) ? pxf_bits(square) : pxf_bits(1);
    return pxf_from_bits(limited & (square == square ? ~0u : 0));
#endif
}

/* `halvings` is a patch's sum times the rate. Rounding can leave it just below zero. */
PXF_FN float nlmeans_weight(float halvings)
{
    return pxf_fade(pxf_abs(halvings));
}
