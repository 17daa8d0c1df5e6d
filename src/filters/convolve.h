/* convolve: any square kernel. p->table holds its weights, already scaled. */
#pragma once

#include "filters/dialect.h"

PXF_FILTER(convolve, PXF_PLANES, "A weighted sum over a square window",
           PXF_OPTION(kernel, LIST, PXF_REQUIRED, -1e9, 1e9, 0, 1,
                      "9, 25, 49, ... weights, row by row, as they lie on the picture"),
           PXF_OPTION(scale, NUMBER, PXF_AUTO, -1e9, 1e9, 0, 1,
                      "Multiplies the sum; auto divides by the weights' sum, unless 0"),
           PXF_OPTION(bias, NUMBER, 0, -10000, 10000, 0, 1, "Added to each colour, in 8-bit levels"))

PXF_INIT(convolve) {}

PXF_TAP(convolve)
{
    float weight = p->table[(dy + p->radius) * (2 * p->radius + 1) + dx + p->radius];
    PXF_EACH_CHANNEL (c)
        sum[c] = pxf_fma(weight, t[c], sum[c]);
}

PXF_FINISH(convolve)
{
    PXF_EACH_CHANNEL (c)
        p->v[c] = c < p->colors ? sum[c] + o->bias / 255 : sum[c];
}
