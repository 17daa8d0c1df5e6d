/* Weighted sums of rows and along rows. */
#include "cpu/loops.h"

/* Vectors summed side by side, to keep the multipliers busy. */
enum { ABREAST = 8 };

/* ---- Sums of rows ---- */

PXF_FN void sum_few(float *out, const float *const *rows, ptrdiff_t offset, const float *weights, int taps,
                    float bias, long count)
{
    const float *in[5];
    pxf_vf weight[5];
    PXF_EACH_BELOW (k, taps) {
        in[k] = rows[k] + offset;
        weight[k] = pxf_vsplat(weights[k]);
    }
    for (long i = 0; i < count; i += PXF_LANES) {
        pxf_vf sum = pxf_vsplat(bias);
        PXF_EACH_BELOW (k, taps)
            sum = pxf_vfma(weight[k], pxf_vload(in[k] + i), sum);
        pxf_vstore(out + i, sum);
    }
}

/* Tap k is at rows[k] + offset or, without `rows`, at along + k. */
PXF_FN void sum_vectors(float *out, const float *const *rows, const float *along, ptrdiff_t offset,
                        const float *weights, int taps, float bias, int vectors)
{
    pxf_vf sum[ABREAST];
    PXF_EACH_BELOW (v, vectors)
        sum[v] = pxf_vsplat(bias);
    for (int k = 0; k < taps; k++) {
        const float *in = (rows ? rows[k] : along + k) + offset;
        PXF_EACH_BELOW (v, vectors)
            sum[v] = pxf_vfma(pxf_vsplat(weights[k]), pxf_vload(in + v * PXF_LANES), sum[v]);
    }
    PXF_EACH_BELOW (v, vectors)
        pxf_vstore(out + v * PXF_LANES, sum[v]);
}

PXF_FN void sum_many(float *out, const float *const *rows, const float *along, ptrdiff_t offset,
                     const float *weights, int taps, float bias, long count)
{
    long i = 0;
    PXF_UNROLL
    for (int shift = 0; shift < 4; shift++) {
        const int vectors = ABREAST >> shift;
        for (; i + (vectors - 1) * PXF_LANES < count; i += vectors * PXF_LANES)
            sum_vectors(out + i, rows, along, offset + i, weights, taps, bias, vectors);
    }
}

#define SUM_FEW(taps)                                                                                        \
    case taps:                                                                                               \
        sum_few(out, rows, offset, weights, taps, bias, count);                                              \
        break

__attribute__((nonnull(2))) void PXF_LOOP(sum)(float *out, const float *const *rows, ptrdiff_t offset,
                                               const float *weights, int taps, float bias, int count)
{
    switch (taps) {
        SUM_FEW(1);
        SUM_FEW(2);
        SUM_FEW(3);
        SUM_FEW(4);
        SUM_FEW(5);
    default:
        sum_many(out, rows, NULL, offset, weights, taps, bias, count);
    }
}

void PXF_LOOP(convolve)(float *out, const float *in, const float *weights, int taps, int count)
{
    sum_many(out, NULL, in, 0, weights, taps, 0, count);
}

/* ---- Chroma ---- */

PXF_FN void upsample_sited(float *out, const float *in, float site, long count)
{
    for (long i = 0; i < count; i += PXF_LANES) {
        pxf_vf samples = pxf_vload(in + i / 2 - 1), sum;
        pxf_vi first;
        PXF_EACH_BELOW (lane, PXF_LANES) {
            int sample;
            sum[lane] = pxf_chroma_up(lane, site, &sample);
            first[lane] = sample + 1;
        }
        pxf_vf a = pxf_vpick(samples, first), b = pxf_vpick(samples, first + 1);
        pxf_vstore(out + i, pxf_vselect(sum != 0, pxf_vfma(b - a, sum, a), a));
    }
}

void PXF_LOOP(upsample)(float *out, const float *in, float site, int count)
{
    if (site == 0)
        upsample_sited(out, in, 0, count);
    else
        upsample_sited(out, in, 0.5f, count);
}

PXF_FN void downsample_sited(float *out, const float *in, float site, long count)
{
    PXF_EACH_PIXEL (i, count)
        out[i] = pxf_chroma_down(in[2 * i - 1], in[2 * i], in[2 * i + 1], site);
}

void PXF_LOOP(downsample)(float *out, const float *in, float site, int count)
{
    if (site == 0)
        downsample_sited(out, in, 0, count);
    else
        downsample_sited(out, in, 0.5f, count);
}

/* ---- Resampling a row ----
 *
 * Where a vector of positions reads samples that are near each other, each tap is one load and one shuffle.
 * Elsewhere each position loads its taps four at a time: quarter q of vector j holds those of position
 * 4 q + j, so that the sums across each four end in their positions' order. */

enum { QUAD = 4 };

void PXF_LOOP(arrange)(pxf_taps *taps, float *spare)
{
    const size_t block = (size_t)taps->most * PXF_LANES;
    for (int first = 0; first < taps->size; first += PXF_LANES) {
        float *weights = taps->weights + (size_t)first * taps->most;
        memcpy(spare, weights, block * sizeof *spare);
        PXF_EACH_LANE (i)
            for (ptrdiff_t k = 0; k < taps->most; k++) {
                ptrdiff_t in_quads = (k - k % QUAD + i % QUAD) * PXF_LANES + i - i % QUAD + k % QUAD;
                weights[taps->narrow ? k * PXF_LANES + i : in_quads] = spare[(ptrdiff_t)i * taps->most + k];
            }
    }
}

/* A tap of weight zero only pads the table, and must not let an infinity in. */
PXF_FN pxf_vf add_tap(pxf_vf weight, pxf_vf samples, pxf_vf sum)
{
#if PXF_LANES == 16
    return _mm512_mask3_fmadd_ps(weight, samples, sum, _mm512_cmpneq_ps_mask(weight, (pxf_vf){0}));
#else
    return pxf_vfma(weight, (pxf_vf)((pxf_vi)samples & (weight != 0)), sum);
#endif
}

PXF_FN pxf_vf resample_narrow(const float *in, const int *starts, const float *weights, int taps)
{
    pxf_vi index = (pxf_vi)pxf_vload(starts) - starts[0];
    pxf_vf sum = {0};
    for (int k = 0; k < taps; k++)
        sum =
            add_tap(pxf_vload(weights + k * PXF_LANES), pxf_vpick(pxf_vload(in + starts[0] + k), index), sum);
    return sum;
}

/* Four samples from each of starts[0], starts[4], ... */
PXF_FN pxf_vf load_quads(const float *in, const int *starts)
{
#if PXF_LANES == 16
    __m512 quads = _mm512_broadcast_f32x4(_mm_loadu_ps(in + starts[0]));
    quads = _mm512_insertf32x4(quads, _mm_loadu_ps(in + starts[4]), 1);
    quads = _mm512_insertf32x4(quads, _mm_loadu_ps(in + starts[8]), 2);
    return _mm512_insertf32x4(quads, _mm_loadu_ps(in + starts[12]), 3);
#elif PXF_LANES == 8
    return _mm256_loadu2_m128(in + starts[4], in + starts[0]);
#else
    return pxf_vload(in + starts[0]);
#endif
}

/* In each four lanes: a0 + a1, a2 + a3, b0 + b1, b2 + b3. */
PXF_FN pxf_vf add_pairs(pxf_vf a, pxf_vf b)
{
    pxf_vi even = (PXF_IOTA & -QUAD) + (PXF_IOTA & 1) * 2 + (PXF_IOTA & 2) * (PXF_LANES / 2);
    return pxf_vpick2(a, b, even) + pxf_vpick2(a, b, even + 1);
}

PXF_FN pxf_vf resample_quads(const float *in, const int *starts, const float *weights, int taps)
{
    pxf_vf sum[QUAD] = {0};
    for (ptrdiff_t k = 0; k < taps; k += QUAD)
        PXF_EACH_BELOW (j, QUAD)
            sum[j] =
                add_tap(pxf_vload(weights + (k + j) * PXF_LANES), load_quads(in + k, starts + j), sum[j]);
    return add_pairs(add_pairs(sum[0], sum[1]), add_pairs(sum[2], sum[3]));
}

PXF_FN void resample_row(float *out, const float *in, const pxf_taps *table, int first, long count,
                         bool narrow, int taps)
{
    const int *starts = table->starts + first;
    const float *weights = table->weights + (size_t)first * taps;
    for (long i = 0; i < count; i += PXF_LANES)
        pxf_vstore(out + i, narrow ? resample_narrow(in, starts + i, weights + i * taps, taps)
                                   : resample_quads(in, starts + i, weights + i * taps, taps));
}

void PXF_LOOP(resample)(float *out, const float *in, int origin, const pxf_taps *taps, int first, int count)
{
    in -= origin;
    if (taps->narrow && taps->most == 2)
        resample_row(out, in, taps, first, count, true, 2);
    else if (taps->narrow && taps->most == 4)
        resample_row(out, in, taps, first, count, true, 4);
    else if (taps->narrow)
        resample_row(out, in, taps, first, count, true, taps->most);
    else if (taps->most == QUAD)
        resample_row(out, in, taps, first, count, false, QUAD);
    else
        resample_row(out, in, taps, first, count, false, taps->most);
}
