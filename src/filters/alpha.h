/* Between straight and premultiplied colour. */
#pragma once

#include "filters/dialect.h"

PXF_FORMULA(premultiply, float unused;)

PXF_POINT(premultiply)
{
    PXF_EACH_COLOR (c)
        p->v[c] *= p->v[p->channels - 1];
}

PXF_FORMULA(unpremultiply, float unused;)

/* Under a quarter of a 16-bit step, alpha is rounding noise, and the colour would be too. */
#define PXF_LEAST_ALPHA 4e-6f

PXF_POINT(unpremultiply)
{
    float alpha = p->v[p->channels - 1], scale = alpha > PXF_LEAST_ALPHA ? pxf_reciprocal(alpha) : 0;
    PXF_EACH_COLOR (c)
        p->v[c] *= scale;
}
