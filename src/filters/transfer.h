/* Between linear light and the sRGB curve (IEC 61966-2-1), which is continued past white and below black. */
#pragma once

#include "filters/dialect.h"

PXF_FORMULA(to_linear, float unused;)

PXF_POINT(to_linear)
{
    PXF_EACH_COLOR (c) {
        float curved = pxf_pow((p->v[c] + 0.055f) / 1.055f, 2.4f);
        p->v[c] = p->v[c] > 0.04045f ? curved : p->v[c] / 12.92f;
    }
}

PXF_FORMULA(to_srgb, float unused;)

PXF_POINT(to_srgb)
{
    PXF_EACH_COLOR (c) {
        float curved = pxf_fma(pxf_pow(p->v[c], 1 / 2.4f), 1.055f, -0.055f);
        p->v[c] = p->v[c] > 0.0031308f ? curved : p->v[c] * 12.92f;
    }
}
