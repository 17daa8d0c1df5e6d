/* The mathematics of moving samples: chroma siting, resampling weights and interpolation. Both back ends'
 * schedules call these. */
#pragma once

#include "filters/dialect.h"
#include "plan/axis.h"

/* ---- Chroma ---- */

/* Pixel i of an upsampled row lies between chroma samples `first` and `first + 1`; this is the second's
 * share. Where it is 0, the second is not read. Rows are upsampled first, then columns, each with pxf_mix().
 */
PXF_FN float pxf_chroma_up(int i, float site, int *first)
{
    int odd = i & 1, centred = site != 0;
    *first = (i >> 1) - (centred && !odd);
    return centred ? (odd ? 0.25f : 0.75f) : (odd ? 0.5f : 0);
}

/* Chroma sample i from pixels 2i - 1, 2i and 2i + 1. A centred sample ignores the first. Columns go first. */
PXF_FN float pxf_chroma_down(float before, float even, float odd, float site)
{
    return site != 0 ? (even + odd) * 0.5f : pxf_fma(before + odd, 0.25f, even * 0.5f);
}

/* ---- Kernels ---- */

/* Catmull-Rom, for |d| <= 2. */
PXF_FN float pxf_cubic(float d)
{
    d = pxf_abs(d);
    return d < 1 ? pxf_fma(pxf_fma(1.5f, d, -2.5f), d * d, 1)
                 : pxf_fma(pxf_fma(pxf_fma(-0.5f, d, 2.5f), d, -4), d, 2);
}

/* `d` is in input samples, and an output sample is `scale` of them wide. */
PXF_FN float pxf_kernel_weight(pxf_method method, float d, float scale)
{
    if (method == PXF_AREA)
        return pxf_max(pxf_min(d + 0.5f, scale / 2) - pxf_max(d - 0.5f, -scale / 2), 0);
    d /= pxf_max(scale, 1);
    if (method == PXF_BILINEAR)
        return pxf_max(1 - pxf_abs(d), 0);
    if (method == PXF_BICUBIC)
        return pxf_cubic(d);
    if (method == PXF_LANCZOS && pxf_abs(d) > 1e-6f)
        return pxf_sinpi(d) * pxf_sinpi(d / 3) / (3.28986813f * d * d);
    return 1;
}

/* ---- Resampling an axis ---- */

PXF_FN int pxf_floor_int(double x)
{
    return (int)x - (x < (int)x);
}
PXF_FN int pxf_ceil_int(double x)
{
    return -pxf_floor_int(-x);
}

/* Input samples to an output sample. */
PXF_FN double pxf_axis_scale(const pxf_axis *a)
{
    return a->length / a->span * a->out_sub / a->in_sub;
}

/* How far, in input samples, an output sample reads each way. */
PXF_FN double pxf_axis_support(const pxf_axis *a)
{
    double scale = pxf_axis_scale(a);
    if (a->method == PXF_NEAREST || a->method == PXF_AREA)
        return a->method == PXF_AREA ? (scale + 1) / 2 : 0.5;
    return (a->method == PXF_BILINEAR ? 1 : a->method == PXF_BICUBIC ? 2 : 3) * (scale > 1 ? scale : 1);
}

/* The positions along the axis, and the most taps that any of them has. */
PXF_FN int pxf_axis_size(const pxf_axis *a)
{
    return a->upsampled ? a->span : a->out_size;
}

PXF_FN int pxf_axis_taps(const pxf_axis *a)
{
    int taps = pxf_ceil_int(2 * pxf_axis_support(a)) + (a->upsampled ? pxf_ceil_int(pxf_axis_scale(a)) : 0);
    return taps < a->in_size ? taps : a->in_size;
}

/* The axis for one item of a batch, whose box covers [from, from + length) along it. */
PXF_FN pxf_axis pxf_axis_for_box(pxf_axis a, int from, int length)
{
    a.from = a.boxed ? from : a.from;
    a.length = a.boxed ? length : a.length;
    return a;
}

typedef struct pxf_axis_span {
    double centre;
    int first, last; /* the taps, which a mirrored border may put outside the input */
    int low, high;   /* the samples that they read */
} pxf_axis_span;

PXF_FN pxf_axis_span pxf_axis_span_of(const pxf_axis *a, int sample)
{
    pxf_axis_span s;
    double pixel = a->from + ((double)sample * a->out_sub + a->out_site + 0.5) * a->length / a->span - 0.5;
    double support = pxf_axis_support(a) - 1e-7; /* keeps a tap of weight zero out, whatever the rounding */
    s.centre = (pixel - a->in_site) / a->in_sub;
    s.first =
        a->method == PXF_NEAREST ? pxf_floor_int(s.centre + 0.5 + 1e-7) : pxf_ceil_int(s.centre - support);
    s.last = a->method == PXF_NEAREST ? s.first : pxf_floor_int(s.centre + support);
    if (a->border != PXF_BORDER_MIRROR) {
        int low = pxf_clamp_index(pxf_floor_int(a->from / a->in_sub), a->in_size);
        int high = pxf_clamp_index(pxf_ceil_int((a->from + a->length) / a->in_sub) - 1, a->in_size);
        s.low = s.first = low + pxf_clamp_index(s.first - low, high - low + 1);
        s.high = s.last = low + pxf_clamp_index(s.last - low, high - low + 1);
        return s;
    }
    s.low = s.high = pxf_mirror(s.first, a->in_size);
    for (int i = s.first; i <= s.last; i++) {
        int read = pxf_mirror(i, a->in_size);
        s.low = read < s.low ? read : s.low;
        s.high = read > s.high ? read : s.high;
    }
    return s;
}

/* Adds `share` of a span's normalised weights to those of the samples from `start` on. */
PXF_FN void pxf_axis_add(const pxf_axis *a, pxf_axis_span s, float share, int start, float *weights,
                         int stride)
{
    float scale = (float)pxf_axis_scale(a);
    double total = 0;
    for (int i = s.first; i <= s.last; i++)
        total += pxf_kernel_weight(a->method, (float)(i - s.centre), scale);
    for (int i = s.first; i <= s.last; i++) {
        float weight = pxf_kernel_weight(a->method, (float)(i - s.centre), scale);
        weights[(long)(pxf_mirror(i, a->in_size) - start) * stride] +=
            s.first == s.last ? share : (float)(weight * (share / total));
    }
}

/* Output `position` is the sum of weights[k * stride] times input `*start + k`, for k below the count that is
 * returned, and all of those are inside the input. The weights from there to `taps`, which is at least
 * pxf_axis_taps(), are zero. Starts and ends never go down along the axis. */
PXF_FN int pxf_axis_row(const pxf_axis *a, int position, int *start, float *weights, int stride, int taps)
{
    int sample = position;
    float share = a->upsampled ? pxf_chroma_up(position, a->out_site, &sample) : 0;
    pxf_axis_span one = pxf_axis_span_of(a, pxf_clamp_index(sample, a->out_size));
    pxf_axis_span two = share != 0 ? pxf_axis_span_of(a, pxf_clamp_index(sample + 1, a->out_size)) : one;
    for (int k = 0; k < taps; k++)
        weights[(long)k * stride] = 0;
    *start = one.low;
    pxf_axis_add(a, one, 1 - share, one.low, weights, stride);
    if (share != 0)
        pxf_axis_add(a, two, share, one.low, weights, stride);
    return two.high - one.low + 1;
}

/* ---- Gathering ---- */

/* A gather formula works in the frame's pixels. These take a sample's index there, and the result back. */
PXF_FN float pxf_gather_at(int index, int sub, float site)
{
    return (float)(index * sub) + site;
}

PXF_FN float pxf_gather_from(float at, int sub, float site)
{
    return pxf_clamp(sub == 1 ? at : (at - site) * (1.0f / (float)sub), -16777216.0f, 16777216.0f);
}

/* The taps of one axis around `at`: 1, 2 or 4 weights, of the samples from the returned index on. Rows are
 * summed first. The border applies to each tap. */
PXF_FN int pxf_gather_taps(pxf_method method, float at, float *weights)
{
    float whole = pxf_floor(method == PXF_NEAREST ? at + 0.5f : at), part = at - whole;
    if (method == PXF_NEAREST) {
        weights[0] = 1;
    } else if (method == PXF_BILINEAR) {
        weights[0] = 1 - part;
        weights[1] = part;
    } else {
        PXF_UNROLL
        for (int k = 0; k < 4; k++)
            weights[k] = pxf_cubic(part + (float)(1 - k));
    }
    return (int)whole - (method == PXF_BICUBIC);
}
