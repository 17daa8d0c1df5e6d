/* unsharp: adds back the difference from a blurred copy, which is p->w. */
#pragma once

#include "filters/dialect.h"

PXF_FILTER(unsharp, PXF_PLANES, "Sharpens by unsharp masking",
           PXF_OPTION(sigma, NUMBER, 1, 0, 5000, 0, 1, "Size of the detail, in pixels"),
           PXF_NUMBER(amount, 1, -10, 100, "How much of the detail is added"),
           PXF_NUMBER(threshold, 0, 0, 255, "Detail weaker than this is left alone, in 8-bit levels"))

PXF_POINT(unsharp)
{
    PXF_EACH_CHANNEL (c) {
        float detail = p->v[c] - p->w[c];
        p->v[c] = pxf_abs(detail) < o->threshold / 255 ? p->v[c] : pxf_fma(detail, o->amount, p->v[c]);
    }
}
