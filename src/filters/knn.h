/* knn: each pixel becomes a mean of the neighbours that are near it in colour. */
#pragma once

#include "filters/dialect.h"

PXF_FILTER(knn, PXF_RGB, "Fast denoising by a mean of the neighbours that are near in colour",
           PXF_NUMBER(noise, 0.32, 0.001, 10, "Colour distance at which a weight falls to 1/e; white is 1"),
           PXF_NUMBER(blend, 0.2, 0, 1, "Share of the original in flat areas, and of the mean at edges"),
           PXF_RADIUS(3, 32, "Pixels searched each way"),
           PXF_FLAG(map, 0, "Show flat areas in red and edges in blue"))

/* The formula's colours come multiplied by this over `noise`, so that their squared distance is an exponent
 * of 2. */
#define KNN_GAIN 1.20112241f

/* sum[0..3] are the channels. KNN_FAR holds the bits of an integer. */
enum { KNN_WEIGHT = 4, KNN_FAR };

PXF_INIT(knn) {}

/* Weights are 50 times the definition's, which cancels. One is then under 0.02 where its exponent has its
 * sign set. */
PXF_TAP(knn)
{
    const float log2_e = 1.44269504f, log2_50 = 5.64385619f, side = (float)(2 * p->radius + 1);
    float exponent = pxf_fma((float)(dx * dx + dy * dy), -log2_e / (side * side), log2_50);
    PXF_EACH_COLOR (c) {
        float difference = t[c] - p->v[c];
        exponent = pxf_fma(-difference, difference, exponent);
    }
    float weight = pxf_fade(-exponent);
    PXF_EACH_CHANNEL (c)
        sum[c] = pxf_fma(weight, t[c], sum[c]);
    sum[KNN_WEIGHT] += weight;
    sum[KNN_FAR] = pxf_from_bits(pxf_bits(sum[KNN_FAR]) + (pxf_bits(exponent) >> 31));
}

PXF_FINISH(knn)
{
    const int area = (2 * p->radius + 1) * (2 * p->radius + 1);
    int flat = area - (int)pxf_bits(sum[KNN_FAR]) > 79 * area / 100;
    float original = flat ? o->blend : 1 - o->blend, mean = (1 - original) * pxf_reciprocal(sum[KNN_WEIGHT]);
    PXF_EACH_CHANNEL (c) {
        float shown = c == 3 || c == (flat ? 0 : 2) ? 1.0f : 0.0f;
        float mixed = pxf_fma(sum[c], mean, p->v[c] * original) * (c == 3 ? 1 : o->noise * (1 / KNN_GAIN));
        p->v[c] = o->map != 0 ? shown : mixed;
    }
}
