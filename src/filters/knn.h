/* knn: each pixel becomes a mean of the neighbours that are near it in colour. */
#pragma once

#include "filters/dialect.h"

PXF_FILTER(knn, PXF_RGB, "Fast denoising by a mean of the neighbours that are near in colour",
           PXF_NUMBER(noise, 0.32, 0.001, 10, "Colour distance at which a weight falls to 1/e; white is 1"),
           PXF_NUMBER(blend, 0.2, 0, 1, "Share of the original in flat areas, and of the mean at edges"),
           PXF_RADIUS(3, 32, "Pixels searched each way"),
           PXF_FLAG(map, 0, "Show flat areas in red and edges in blue"))

/* sum[0..3] are the channels. */
enum { KNN_WEIGHT = 4, KNN_CLOSE };

PXF_INIT(knn) {}

PXF_TAP(knn)
{
    const float log2_e = 1.44269504f, side = (float)(2 * p->radius + 1);
    float distance = (t[0] - p->v[0]) * (t[0] - p->v[0]);
    PXF_EACH_COLOR (c)
        distance = c ? pxf_fma(t[c] - p->v[c], t[c] - p->v[c], distance) : distance;
    float halvings = pxf_fma(distance, log2_e / (o->noise * o->noise),
                             (float)(dx * dx + dy * dy) * (log2_e / (side * side)));
    float weight = pxf_fade(halvings);
    PXF_EACH_CHANNEL (c)
        sum[c] = pxf_fma(weight, t[c], sum[c]);
    sum[KNN_WEIGHT] += weight;
    sum[KNN_CLOSE] += halvings < 5.6438562f ? 1.0f : 0.0f; /* a weight above 0.02 */
}

PXF_FINISH(knn)
{
    const float side = (float)(2 * p->radius + 1), scale = pxf_reciprocal(sum[KNN_WEIGHT]);
    int flat = sum[KNN_CLOSE] > 0.79f * side * side;
    float original = flat ? o->blend : 1 - o->blend;
    PXF_EACH_CHANNEL (c) {
        float shown = c == 3 || c == (flat ? 0 : 2) ? 1.0f : 0.0f;
        float mixed = pxf_mix(sum[c] * scale, p->v[c], original);
        p->v[c] = o->map != 0 ? shown : mixed;
    }
}
