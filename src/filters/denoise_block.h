/* denoise: finding the noise in one 8x8 block.
 *
 * A block starts at every column x of a plane, and at every eighth row from denoise_first_row(x), so eight
 * cover each sample. A small learnt rule looks at how far each of a block's DCT coefficients stands above the
 * noise, and says which share of each is noise. tools/denoise/train_block.py fits it.
 *
 * A `denoise_lanes` is a float. A schedule that works on several blocks at once defines DENOISE_LANES, makes
 * that type a vector, and supplies the five functions below.
 */
#pragma once

#include "filters/denoise_block_weights.h"
#include "filters/denoise_job.h"

#ifndef DENOISE_LANES
typedef float denoise_lanes;
PXF_FN float denoise_splat(float x)
{
    return x;
}
PXF_FN float denoise_fma(float a, float b, float c)
{
    return pxf_fma(a, b, c);
}
PXF_FN float denoise_abs(float x)
{
    return pxf_abs(x);
}
PXF_FN float denoise_reciprocal(float x)
{
    return pxf_reciprocal(x);
}
PXF_FN float denoise_clamp(float x, float high)
{
    return pxf_clamp(x, 0, high);
}
#endif

/* The GPU holds a block in registers, and the weights in its instructions. A CPU does better with loops. */
#if PXF_ON_GPU
#define DENOISE_EACH DENOISE_UNROLLED
#define DENOISE_WEIGHTS constexpr float
#else
#define DENOISE_EACH(i, count) _Pragma("GCC unroll 1") for (int i = 0; i < (count); i++)
#define DENOISE_WEIGHTS static const float
#endif

PXF_FN int denoise_first_row(int x)
{
    return 5 * (x & 7) & 7;
}

/* a * weight + b */
PXF_FN denoise_lanes denoise_madd(denoise_lanes a, float weight, denoise_lanes b)
{
    return denoise_fma(a, denoise_splat(weight), b);
}

/* The transform leaves out a factor of each coefficient. This is its square, for frequency k. */
PXF_FN float denoise_energy_scale(int k)
{
    return k & 1 ? 0.24048494f : k & 2 ? 0.21338835f : 0.125f;
}

/* The parts of the DCT that are their own transposes: frequencies 2 and 6 in x[0..2), and odd ones after. */
PXF_FN void denoise_rotate(denoise_lanes x[6])
{
    const float t6 = 0.41421356f;                                     /* cos(6 pi / 16) / cos(2 pi / 16) */
    const float t3 = 0.84775907f, t5 = 0.56645450f, t7 = 0.19891237f; /* cos(k pi / 16) / cos(pi / 16) */
    const denoise_lanes p = x[0], q = x[1], a = x[2], b = x[3], c = x[4], d = x[5];
    x[0] = denoise_madd(q, t6, p);
    x[1] = denoise_madd(p, t6, -q);
    x[2] = denoise_madd(d, t7, denoise_madd(c, t5, denoise_madd(b, t3, a)));
    x[3] = denoise_madd(d, -t5, denoise_madd(b, -t7, denoise_madd(a, t3, -c)));
    x[4] = denoise_madd(d, t3, denoise_madd(c, t7, denoise_madd(a, t5, -b)));
    x[5] = denoise_madd(c, t3, denoise_madd(b, -t5, denoise_madd(a, t7, -d)));
}

/* Transforms eight values that are `step` apart. */
PXF_FN void denoise_forward(denoise_lanes *x, int step)
{
    denoise_lanes sum[4], turned[6];
    DENOISE_UNROLLED (i, 4) {
        sum[i] = x[i * step] + x[(7 - i) * step];
        turned[2 + i] = x[i * step] - x[(7 - i) * step];
    }
    const denoise_lanes outer = sum[0] + sum[3], inner = sum[1] + sum[2];
    turned[0] = sum[0] - sum[3];
    turned[1] = sum[1] - sum[2];
    denoise_rotate(turned);
    x[0] = outer + inner;
    x[4 * step] = outer - inner;
    x[2 * step] = turned[0];
    x[6 * step] = turned[1];
    DENOISE_UNROLLED (i, 4)
        x[(2 * i + 1) * step] = turned[2 + i];
}

/* Eight times the inverse. */
PXF_FN void denoise_inverse(denoise_lanes *x, int step)
{
    const float even_scale = 8 * denoise_energy_scale(2), odd_scale = 8 * denoise_energy_scale(1);
    denoise_lanes turned[6] = {x[2 * step], x[6 * step], x[step], x[3 * step], x[5 * step], x[7 * step]};
    const denoise_lanes level[2] = {x[0] + x[4 * step], x[0] - x[4 * step]};
    denoise_rotate(turned);
    DENOISE_UNROLLED (i, 4) {
        const int half = i < 2 ? i : 3 - i;
        const denoise_lanes even = denoise_madd(turned[half], i < 2 ? even_scale : -even_scale, level[half]);
        x[i * step] = denoise_madd(turned[2 + i], odd_scale, even);
        x[(7 - i) * step] = denoise_madd(turned[2 + i], -odd_scale, even);
    }
}

PXF_FN void denoise_transform(denoise_lanes block[64])
{
    DENOISE_EACH (row, 8)
        denoise_forward(block + 8 * row, 1);
    DENOISE_EACH (column, 8)
        denoise_forward(block + column, 8);
}

/* How alike in size the differences between neighbours are, along one axis: 2 / pi for noise, and less for
 * edges and print. */
PXF_FN denoise_lanes denoise_evenness(const denoise_lanes block[64], int along, int across)
{
    denoise_lanes sizes = denoise_splat(0), squares = denoise_splat(0);
    DENOISE_EACH (line, 8)
        DENOISE_UNROLLED (i, 7) {
            const denoise_lanes step =
                block[line * across + (i + 1) * along] - block[line * across + i * along];
            sizes += denoise_abs(step);
            squares = denoise_fma(step, step, squares);
        }
    return sizes * sizes * denoise_reciprocal(squares * 56 + 5e-4f);
}

/* The mean energy of the coefficients in each band, leaving out the block's mean, and then the block's
 * evenness. Spoils the block. */
PXF_FN void denoise_measure(denoise_lanes block[64], denoise_lanes bands[DENOISE_BANDS + 1])
{
    bands[DENOISE_EVENNESS] = (denoise_evenness(block, 1, 8) + denoise_evenness(block, 8, 1)) / 2;
    denoise_transform(block);
    block[0] = denoise_splat(0);
    DENOISE_EACH (band, DENOISE_BANDS) {
        bands[band] = denoise_splat(0);
        DENOISE_UNROLLED (i, 4) {
            const int row = band / 4 * 2 + i / 2, column = band % 4 * 2 + i % 2;
            const float scale = denoise_energy_scale(row) * denoise_energy_scale(column) / (band ? 4 : 3);
            bands[band] = denoise_madd(block[8 * row + column] * block[8 * row + column], scale, bands[band]);
        }
    }
}

/* What kind of block this is, judged from which of its coefficients are quiet. */
PXF_FN void denoise_features(const denoise_rule *rule, const denoise_lanes quiet[64],
                             denoise_lanes features[DENOISE_FEATURES])
{
    DENOISE_WEIGHTS weights[64 * DENOISE_FEATURES] = {DENOISE_FEATURE};
    DENOISE_EACH (group, DENOISE_FEATURES / 8) {
        denoise_lanes sums[8];
        DENOISE_UNROLLED (i, 8)
            sums[i] = denoise_splat(rule->feature_bias[8 * group + i]);
        DENOISE_EACH (k, 63)
            DENOISE_UNROLLED (i, 8)
                sums[i] =
                    denoise_madd(quiet[k + 1], weights[(k + 1) * DENOISE_FEATURES + 8 * group + i], sums[i]);
        DENOISE_UNROLLED (i, 8)
            features[8 * group + i] = denoise_clamp(sums[i], 1e30f);
    }
}

/* Replaces a block by its noise, still transformed along its columns: denoise_finish_column() is next.
 * `calm` is from denoise_calm_at(). */
PXF_FN void denoise_block(const denoise_rule *rule, denoise_lanes calm, denoise_lanes block[64])
{
    DENOISE_WEIGHTS own[64] = {DENOISE_OWN};
    DENOISE_WEIGHTS bias[64] = {DENOISE_SHARE_BIAS};
    DENOISE_WEIGHTS weights[64 * DENOISE_FEATURES] = {DENOISE_SHARE};
    denoise_lanes quiet[64], features[DENOISE_FEATURES];

    /* A coefficient is quiet, near 1, if it is lost in the noise. Far above the noise this falls as its
     * inverse square, and so does the share that is removed, whatever the weights. */
    denoise_transform(block);
    DENOISE_EACH (k, 64)
        quiet[k] = denoise_reciprocal(
            denoise_fma(block[k] * block[k], calm * rule->sensitivity[k], denoise_splat(1)));
    denoise_features(rule, quiet, features);

    DENOISE_EACH (row, 8) {
        denoise_lanes noise[8];
        DENOISE_UNROLLED (i, 8)
            noise[i] = denoise_madd(quiet[8 * row + i], own[8 * row + i], denoise_splat(bias[8 * row + i]));
        DENOISE_EACH (j, DENOISE_FEATURES)
            DENOISE_UNROLLED (i, 8)
                noise[i] = denoise_madd(features[j], weights[(8 * row + i) * DENOISE_FEATURES + j], noise[i]);
        DENOISE_UNROLLED (i, 8)
            noise[i] = block[8 * row + i] * denoise_clamp(noise[i] * quiet[8 * row + i], 1);
        noise[0] = row ? noise[0] : denoise_splat(0);
        denoise_inverse(noise, 1);
        DENOISE_UNROLLED (i, 8)
            block[8 * row + i] = noise[i];
    }
}

/* Adds one column of the block's noise to the sums that are `sums[0..8)` for its rows. */
PXF_FN void denoise_finish_column(denoise_lanes block[64], int column, denoise_lanes sums[8])
{
    DENOISE_WEIGHTS window[64] = {DENOISE_WINDOW};
    denoise_inverse(block + column, 8);
    DENOISE_UNROLLED (row, 8)
        sums[row] = denoise_madd(block[8 * row + column], window[8 * row + column], sums[row]);
}

/* The window has a mean of 1, and so the sums are this many times the noise. */
enum { DENOISE_SUM_SCALE = 8 * 64 };

/* The result of the filter step: a cleaned sample, or for a cell, what must be added to its samples. */
PXF_FN denoise_lanes denoise_filtered(int plane, denoise_lanes sample, denoise_lanes sum)
{
    return denoise_madd(sum, -1.0f / DENOISE_SUM_SCALE, plane < DENOISE_COARSE ? sample : denoise_splat(0));
}
