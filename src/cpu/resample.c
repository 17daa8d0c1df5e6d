/* Resampling along a row.
 *
 * Where a vector of positions reads samples that are near each other, each tap is one shuffle. Elsewhere each
 * position loads its taps four at a time: quarter q of vector j holds those of position 4 q + j, so that the
 * sums across each four end in their positions' order. The channels share the weights. */
#include "cpu/loops.h"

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
                weights[taps->order == PXF_TAPS_APART ? in_quads : k * PXF_LANES + i] =
                    spare[(ptrdiff_t)i * taps->most + k];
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

typedef struct samples {
    pxf_vf low, high;
} samples;

PXF_FN samples load_samples(const float *from)
{
    return (samples){pxf_vload(from), pxf_vload(from + PXF_SHUFFLE_REACH - PXF_LANES)};
}

PXF_FN pxf_vf pick(samples from, pxf_vi index)
{
    return PXF_SHUFFLE_REACH > PXF_LANES ? pxf_vpick2(from.low, from.high, index)
                                         : pxf_vpick(from.low, index);
}

PXF_FN void resample_near(pxf_vf *sums, const float *const *in, int channels, const int *starts,
                          const float *weights, int taps, bool together)
{
    const pxf_vi index = (pxf_vi)pxf_vload(starts) - starts[0];
    samples first[PXF_MAX_CHANNELS];
    PXF_EACH_BELOW (c, channels) {
        first[c] = load_samples(in[c] + starts[0]);
        sums[c] = (pxf_vf){0};
    }
    pxf_vi moving = index;
    for (ptrdiff_t k = 0; k < taps; k++, moving += 1)
        PXF_EACH_BELOW (c, channels)
            sums[c] =
                add_tap(pxf_vload(weights + k * PXF_LANES),
                        together ? pick(first[c], moving) : pick(load_samples(in[c] + starts[0] + k), index),
                        sums[c]);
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

PXF_FN void resample_apart(pxf_vf *sums, const float *const *in, int channels, const int *starts,
                           const float *weights, int taps)
{
    pxf_vf quads[PXF_MAX_CHANNELS][QUAD];
    PXF_EACH_BELOW (j, QUAD) {
        PXF_EACH_BELOW (c, channels)
            quads[c][j] = (pxf_vf){0};
        ptrdiff_t k = 0;
        do {
            PXF_EACH_BELOW (c, channels)
                quads[c][j] = add_tap(pxf_vload(weights + (k + j) * PXF_LANES),
                                      load_quads(in[c] + k, starts + j), quads[c][j]);
        } while ((k += QUAD) < taps);
    }
    PXF_EACH_BELOW (c, channels)
        sums[c] = add_pairs(add_pairs(quads[c][0], quads[c][1]), add_pairs(quads[c][2], quads[c][3]));
}

PXF_FN void resample_row(float *out, ptrdiff_t stride, const float *const *rows, int channels,
                         const pxf_taps *table, int first, long count, pxf_tap_order order, int taps)
{
    const int *starts = table->starts + first;
    const float *weights = table->weights + (size_t)first * taps, *in[PXF_MAX_CHANNELS];
    PXF_EACH_BELOW (c, channels)
        in[c] = rows[c] - starts[0];
    for (long i = 0; i < count; i += PXF_LANES) {
        pxf_vf sums[PXF_MAX_CHANNELS];
        if (order == PXF_TAPS_APART)
            resample_apart(sums, in, channels, starts + i, weights + i * taps, taps);
        else
            resample_near(sums, in, channels, starts + i, weights + i * taps, taps,
                          order == PXF_TAPS_TOGETHER);
        PXF_EACH_BELOW (c, channels)
            pxf_vstore(out + c * stride + i, sums[c]);
    }
}

PXF_FN void resample_channels(float *out, ptrdiff_t stride, const float *const *in, int channels,
                              const pxf_taps *taps, int first, int count)
{
    if (taps->order == PXF_TAPS_TOGETHER)
        resample_row(out, stride, in, channels, taps, first, count, PXF_TAPS_TOGETHER, taps->most);
    else if (taps->order == PXF_TAPS_NEAR)
        resample_row(out, stride, in, channels, taps, first, count, PXF_TAPS_NEAR, taps->most);
    else if (taps->most == QUAD)
        resample_row(out, stride, in, channels, taps, first, count, PXF_TAPS_APART, QUAD);
    else
        resample_row(out, stride, in, channels, taps, first, count, PXF_TAPS_APART, taps->most);
}

void PXF_LOOP(resample)(float *out, ptrdiff_t stride, const float *const *in, int channels,
                        const pxf_taps *taps, int first, int count)
{
    PXF_EACH_BELOW (c, PXF_MAX_CHANNELS)
        if (channels == c + 1)
            resample_channels(out, stride, in, c + 1, taps, first, count);
}
