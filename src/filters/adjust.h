/* adjust: a matrix, which the planner builds, and then this curve. */
#pragma once

#include "filters/dialect.h"

PXF_FILTER(adjust, PXF_PLANES, "Changes saturation, contrast, brightness and gamma, in that order",
           PXF_NUMBER(brightness, 0, -1000, 1000, "Added, in 8-bit levels"),
           PXF_NUMBER(contrast, 1, -100, 100, "Scales the distance from mid gray"),
           PXF_NUMBER(saturation, 1, -100, 100, "Scales the distance from the pixel's luma"),
           PXF_OPTION(gamma, NUMBER, 1, 0.01, 100, 0, 1,
                      "Raises each colour to 1/gamma: above 1 is brighter"))

/* Under a seventh of a 16-bit step, a colour is black with a rounding error, which the curve would show. */
PXF_POINT(adjust)
{
    PXF_EACH_COLOR (c) {
        float raised = pxf_pow(p->v[c], 1 / o->gamma);
        p->v[c] = p->v[c] > 2e-6f ? raised : p->v[c];
    }
}
