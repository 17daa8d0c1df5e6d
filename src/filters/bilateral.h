/* bilateral: a blur that does not cross edges. */
#pragma once

#include "filters/dialect.h"

PXF_FILTER(bilateral, PXF_PLANES, "Smooths within regions and keeps their edges",
           PXF_RADIUS(3, 64, "Pixels each way; the window is square"),
           PXF_NUMBER(sigma_color, 30, 0.01, 10000, "Euclidean colour distance, in 8-bit levels"),
           PXF_NUMBER(sigma_space, 3, 0.01, 10000, "Distance in pixels"))

enum { BILATERAL_WEIGHT = 4 };

PXF_INIT(bilateral) {}

PXF_TAP(bilateral)
{
    const float half_log2_e = 0.72134752f;
    float distance = (t[0] - p->v[0]) * (t[0] - p->v[0]);
    PXF_EACH_CHANNEL (c)
        distance = c ? pxf_fma(t[c] - p->v[c], t[c] - p->v[c], distance) : distance;
    float weight = pxf_fade(pxf_fma(
        distance, half_log2_e * 255 * 255 * pxf_reciprocal(o->sigma_color * o->sigma_color),
        (float)(dx * dx + dy * dy) * (half_log2_e * pxf_reciprocal(o->sigma_space * o->sigma_space))));
    PXF_EACH_CHANNEL (c)
        sum[c] = pxf_fma(weight, t[c], sum[c]);
    sum[BILATERAL_WEIGHT] += weight;
}

PXF_FINISH(bilateral)
{
    float scale = pxf_reciprocal(sum[BILATERAL_WEIGHT]);
    PXF_EACH_CHANNEL (c)
        p->v[c] = sum[c] * scale;
}
