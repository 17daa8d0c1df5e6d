/* The mathematics of measuring a channel, in its own codes, and of equalize, which stands on that. */
#pragma once

#include "filters/dialect.h"

/* ---- Moments ---- */

typedef struct pxf_moments {
    double count, sum, squares;
    float min, max;
} pxf_moments;

PXF_FN pxf_moments pxf_no_moments(void)
{
    pxf_moments none = {0, 0, 0, pxf_from_bits(0x7f800000), pxf_from_bits(0xff800000)};
    return none;
}

/* NaN is left out. */
PXF_FN pxf_moments pxf_moments_of(float x)
{
    const pxf_moments none = pxf_no_moments();
    const double wide = x == x ? x : 0;
    pxf_moments one = {x == x ? 1.0 : 0.0, wide, wide * wide, x == x ? x : none.min, x == x ? x : none.max};
    return one;
}

PXF_FN pxf_moments pxf_moments_add(pxf_moments a, pxf_moments b)
{
    pxf_moments both = {a.count + b.count, a.sum + b.sum, a.squares + b.squares, pxf_min(a.min, b.min),
                        pxf_max(a.max, b.max)};
    return both;
}

/* How far apart two samples are. NaN equals NaN, and is infinitely far from all else. */
PXF_FN float pxf_sample_distance(float a, float b)
{
    const int same = (a == b) | ((a != a) & (b != b));
    const float distance = pxf_abs(a - b);
    return same ? 0 : distance == distance ? distance : pxf_from_bits(0x7f800000);
}

/* ---- Histograms ---- */

enum { PXF_MAX_BINS = 65536 };

/* A code falls in bin floor(code * scale + bias), or the nearest that there is. */
typedef struct pxf_binning {
    int bins;
    float scale, bias;
} pxf_binning;

/* -1 for NaN. */
PXF_FN int pxf_bin_of(pxf_binning binning, float code)
{
    const float place = pxf_fma(code, binning.scale, binning.bias), last = (float)(binning.bins - 1);
    const float inside = pxf_clamp(place, 0, last);
    return (int)(place == place ? inside : -1);
}

/* ---- equalize ---- */

PXF_FILTER(equalize, PXF_PLANES, "Spreads the brightness evenly over its range; colours keep their hue")

/* A REDUCTION stage's `params`. A value belongs to the level that is nearest value * scale. */
typedef struct equalize_params {
    float levels, scale, black, white;
} equalize_params;

/* For codes whose value is code * scale + bias. */
PXF_FN pxf_binning equalize_binning(equalize_params p, float scale, float bias)
{
    pxf_binning binning = {(int)p.levels, (float)((double)scale * p.scale),
                           (float)((double)bias * p.scale + 0.5)};
    return binning;
}

/* What a level becomes, when `reached` of the `total` samples are in it or below it, and `darkest` are in the
 * lowest level that has any. A picture of one level stays as it is. */
PXF_FN float equalize_level(equalize_params p, int level, double reached, double darkest, double total)
{
    if (darkest == total)
        return (float)level / p.scale;
    return pxf_mix(p.black, p.white, (float)((reached - darkest) / (total - darkest)));
}
