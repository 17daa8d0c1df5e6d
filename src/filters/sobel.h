/* sobel: the size of the gradient. */
#pragma once

#include "filters/dialect.h"

PXF_FILTER(sobel, PXF_PLANES, "The unnormalised 3x3 gradient magnitude of each colour")

/* sum[c] is across and sum[4 + c] down. */
PXF_INIT(sobel) {}

PXF_TAP(sobel)
{
    if (p->radius != 1) /* never so; spares the CPU its loops for other radii */
        return;
    PXF_EACH_COLOR (c) {
        if (dx)
            sum[c] = pxf_fma(t[c], (float)(dy ? dx : 2 * dx), sum[c]);
        if (dy)
            sum[4 + c] = pxf_fma(t[c], (float)(dx ? dy : 2 * dy), sum[4 + c]);
    }
}

PXF_FINISH(sobel)
{
    PXF_EACH_COLOR (c)
        p->v[c] = pxf_sqrt(pxf_fma(sum[c], sum[c], sum[4 + c] * sum[4 + c]));
}
