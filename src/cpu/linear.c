/* Weighted sums of rows and along rows. */
#include "cpu/loops.h"

/* Vectors summed side by side, to keep the multipliers busy. */
enum { ABREAST = 8 };

/* Covers a row with runs of `most` vectors, and then of half as many, down to one. */
#define EACH_RUN(i, vectors, most, count)                                                                    \
    long i = 0;                                                                                              \
    PXF_EACH_BELOW (halvings, __builtin_ctz(most) + 1)                                                       \
        for (const int vectors = (most) >> halvings; i + (vectors - 1) * PXF_LANES < (count);                \
             i += vectors * PXF_LANES)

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

PXF_FN void sum_vectors(float *out, const float *const *rows, ptrdiff_t offset, const float *weights,
                        int taps, float bias, int vectors)
{
    pxf_vf sum[ABREAST];
    PXF_EACH_BELOW (v, vectors)
        sum[v] = pxf_vsplat(bias);
    for (int k = 0; k < taps; k++)
        PXF_EACH_BELOW (v, vectors)
            sum[v] = pxf_vfma(pxf_vsplat(weights[k]), pxf_vload(rows[k] + offset + v * PXF_LANES), sum[v]);
    PXF_EACH_BELOW (v, vectors)
        pxf_vstore(out + v * PXF_LANES, sum[v]);
}

#define SUM_FEW(taps)                                                                                        \
    case taps:                                                                                               \
        sum_few(out, rows, offset, weights, taps, bias, count);                                              \
        break

void PXF_LOOP(sum)(float *out, const float *const *rows, ptrdiff_t offset, const float *weights, int taps,
                   float bias, int count)
{
    switch (taps) {
        SUM_FEW(1);
        SUM_FEW(2);
        SUM_FEW(3);
        SUM_FEW(4);
        SUM_FEW(5);
    default: {
        EACH_RUN (i, vectors, ABREAST, count)
            sum_vectors(out + i, rows, offset + i, weights, taps, bias, vectors);
    }
    }
}

void PXF_LOOP(transform)(float *out, ptrdiff_t stride, const float *const *in, const float *matrix, int count)
{
    const float *const rows[] = {in[0], in[1], in[2]};
    pxf_vf weights[15];
    PXF_EACH_BELOW (k, 15)
        weights[k] = pxf_vsplat(matrix[k]);
    for (long i = 0; i < count; i += PXF_LANES) {
        const pxf_vf values[] = {pxf_vload(rows[0] + i), pxf_vload(rows[1] + i), pxf_vload(rows[2] + i)};
        PXF_EACH_BELOW (r, 3) {
            pxf_vf sum = weights[5 * r + 4];
            PXF_EACH_BELOW (j, 3)
                sum = pxf_vfma(weights[5 * r + j], values[j], sum);
            pxf_vstore(out + r * stride + i, sum);
        }
    }
}

/* ---- Several sums of rows at once: each row is loaded once for all ---- */

enum { BATCH = PXF_CPU_BATCH, BATCH_ABREAST = PXF_LANES == 16 ? 4 : 2 };

/* Adds a row to sums [first, end). Sum j takes it with weights[-j]. */
PXF_FN void add_row(pxf_vf sums[BATCH][BATCH_ABREAST], int first, int end, const float *row,
                    const float *weights, int vectors)
{
    PXF_EACH_BELOW (v, vectors) {
        pxf_vf samples = pxf_vload(row + v * PXF_LANES);
#if defined(__x86_64__)
        __asm__("" : "+v"(samples)); /* else the compiler loads it for each sum */
#endif
        PXF_EACH_BELOW (j, end - first)
            sums[first + j][v] = pxf_vfma(pxf_vsplat(weights[-first - j]), samples, sums[first + j][v]);
    }
}

PXF_FN void sum_batch_vectors(float *const *out, ptrdiff_t out_offset, const float *const *rows,
                              ptrdiff_t offset, const float *weights, int taps, int vectors)
{
    pxf_vf sums[BATCH][BATCH_ABREAST] = {0};
    PXF_EACH_BELOW (k, BATCH - 1)
        add_row(sums, 0, k + 1, rows[k] + offset, weights + k, vectors);
    for (int k = BATCH - 1; k < taps; k++)
        add_row(sums, 0, BATCH, rows[k] + offset, weights + k, vectors);
    PXF_EACH_BELOW (k, BATCH - 1)
        add_row(sums, k + 1, BATCH, rows[taps + k] + offset, weights + taps + k, vectors);
    PXF_EACH_BELOW (j, BATCH)
        PXF_EACH_BELOW (v, vectors)
            pxf_vstore(out[j] + out_offset + v * PXF_LANES, sums[j][v]);
}

void PXF_LOOP(sum_batch)(float *const *out, ptrdiff_t out_offset, const float *const *rows, ptrdiff_t offset,
                         const float *weights, int taps, int count)
{
    EACH_RUN (i, vectors, BATCH_ABREAST, count)
        sum_batch_vectors(out, out_offset + i, rows, offset + i, weights, taps, vectors);
}

/* Each sum is a tail of the rows down to the last that all share, and a head of those below. */
PXF_FN void box_batch_vectors(float *const *out, ptrdiff_t out_offset, const float *const *rows,
                              ptrdiff_t offset, float weight, int taps, int batch, int vectors)
{
    pxf_vf tail[ABREAST] = {0}, head[ABREAST] = {0};
    for (int k = taps - 1; k >= 0; k--) {
        const float *row = rows[k] + offset;
        PXF_EACH_BELOW (v, vectors)
            tail[v] = pxf_vfma(pxf_vsplat(weight), pxf_vload(row + v * PXF_LANES), tail[v]);
        if (k >= batch)
            continue;
        float *to = out[k] + out_offset;
        PXF_EACH_BELOW (v, vectors)
            pxf_vstore(to + v * PXF_LANES, tail[v]);
    }
    for (int j = 1; j < batch; j++) {
        const float *row = rows[taps + j - 1] + offset;
        float *to = out[j] + out_offset;
        PXF_EACH_BELOW (v, vectors) {
            head[v] = pxf_vfma(pxf_vsplat(weight), pxf_vload(row + v * PXF_LANES), head[v]);
            pxf_vstore(to + v * PXF_LANES, pxf_vload(to + v * PXF_LANES) + head[v]);
        }
    }
}

void PXF_LOOP(box_batch)(float *const *out, ptrdiff_t out_offset, const float *const *rows, ptrdiff_t offset,
                         float weight, int taps, int batch, int count)
{
    EACH_RUN (i, vectors, ABREAST, count)
        box_batch_vectors(out, out_offset + i, rows, offset + i, weight, taps, batch, vectors);
}

/* ---- Along a row ---- */

/* The samples one on from those of `now`; `next` follows it. */
PXF_FN pxf_vf advance(pxf_vf now, pxf_vf next)
{
#if PXF_LANES == 16
    return (pxf_vf)_mm512_alignr_epi32((__m512i)next, (__m512i)now, 1);
#else
    return pxf_vpick2(now, next, PXF_IOTA + 1);
#endif
}

/* `taps` is odd. Unaligned loads of the widest vectors always straddle two cache lines, so there every other
 * tap is shifted into place instead. */
PXF_FN void convolve_vectors(float *out, const float *in, const float *weights, int taps, int vectors)
{
    pxf_vf sum[ABREAST];
    PXF_EACH_BELOW (v, vectors)
        sum[v] = pxf_vload(in + v * PXF_LANES) * weights[0];
    for (int k = 1; k < taps; k += 2) {
        pxf_vf now = pxf_vload(in + k);
        PXF_EACH_BELOW (v, vectors) {
            pxf_vf next = pxf_vload(in + k + (v + 1) * PXF_LANES);
            pxf_vf second = PXF_LANES == 16 ? advance(now, next) : pxf_vload(in + k + 1 + v * PXF_LANES);
            sum[v] =
                pxf_vfma(pxf_vsplat(weights[k + 1]), second, pxf_vfma(pxf_vsplat(weights[k]), now, sum[v]));
            now = next;
        }
    }
    PXF_EACH_BELOW (v, vectors)
        pxf_vstore(out + v * PXF_LANES, sum[v]);
}

void PXF_LOOP(convolve)(float *out, const float *in, const float *weights, int taps, int count)
{
    EACH_RUN (i, vectors, ABREAST, count)
        convolve_vectors(out + i, in + i, weights, taps, vectors);
}

/* ---- Chroma ---- */

PXF_FN pxf_vf between_rows(const float *above, const float *below, long i, float share)
{
    return pxf_vfma(pxf_vload(below + i), pxf_vsplat(share), pxf_vload(above + i) * (1 - share));
}

PXF_FN pxf_vf between(pxf_vf a, pxf_vf b, float share)
{
    return pxf_vfma(b - a, pxf_vsplat(share), a);
}

PXF_FN void upsample_sited(float *out, const float *above, const float *below, float share, float site,
                           long count)
{
    const pxf_vi zip = (PXF_IOTA >> 1) + (PXF_IOTA & 1) * PXF_LANES;
    int first;
    const float even_share = pxf_chroma_up(0, site, &first), odd_share = pxf_chroma_up(1, site, &first);
    pxf_vf now = between_rows(above, below, 0, share);
    for (long i = 0; 2 * i < count; i += PXF_LANES) {
        pxf_vf next = between_rows(above, below, i + PXF_LANES, share);
        pxf_vf even =
            even_share != 0 ? between(between_rows(above, below, i - 1, share), now, even_share) : now;
        pxf_vf odd = between(now, advance(now, next), odd_share);
        pxf_vstore(out + 2 * i, pxf_vpick2(even, odd, zip));
        pxf_vstore(out + 2 * i + PXF_LANES, pxf_vpick2(even, odd, zip + PXF_LANES / 2));
        now = next;
    }
}

void PXF_LOOP(upsample)(float *out, const float *above, const float *below, float share, float site,
                        int count)
{
    if (site == 0)
        upsample_sited(out, above, below, share, 0, count);
    else
        upsample_sited(out, above, below, share, 0.5f, count);
}

PXF_FN pxf_vf sum_at(const float *const *in, const pxf_vf *weights, int taps, long i)
{
    pxf_vf sum = taps == 1 ? pxf_vload(in[0] + i) : pxf_vload(in[0] + i) * weights[0];
    PXF_EACH_BELOW (k, taps - 1)
        sum = pxf_vfma(weights[k + 1], pxf_vload(in[k + 1] + i), sum);
    return sum;
}

PXF_FN void downsample_sited(float *out, const float *const *rows, ptrdiff_t offset, const float *weights,
                             int taps, float site, long count)
{
    const float *in[3];
    pxf_vf weight[3];
    PXF_EACH_BELOW (k, taps) {
        in[k] = rows[k] + offset;
        weight[k] = pxf_vsplat(weights[k]);
    }
    const pxf_vf outer = pxf_vsplat(pxf_chroma_down(0, 0, 1, site)),
                 inner = pxf_vsplat(pxf_chroma_down(0, 1, 0, site));
    pxf_vf last_odd = sum_at(in, weight, taps, -PXF_LANES);
    for (long i = 0; i < count; i += PXF_LANES) {
        const pxf_vf low = sum_at(in, weight, taps, 2 * i),
                     high = sum_at(in, weight, taps, 2 * i + PXF_LANES);
        const pxf_vf even = pxf_vpick2(low, high, PXF_IOTA * 2),
                     odd = pxf_vpick2(low, high, PXF_IOTA * 2 + 1);
        const pxf_vf before = pxf_vpick2(last_odd, odd, PXF_IOTA + PXF_LANES - 1);
        pxf_vstore(out + i, site != 0 ? (even + odd) * inner : pxf_vfma(before + odd, outer, even * inner));
        last_odd = odd;
    }
}

void PXF_LOOP(downsample)(float *out, const float *const *rows, ptrdiff_t offset, const float *weights,
                          int taps, float site, int count)
{
    PXF_EACH_BELOW (k, 3) {
        if (taps == k + 1 && site == 0)
            downsample_sited(out, rows, offset, weights, k + 1, 0, count);
        else if (taps == k + 1)
            downsample_sited(out, rows, offset, weights, k + 1, 0.5f, count);
    }
}
