/* Formulas of two images, both premultiplied: p->v is the chain's, and p->w the other. */
#pragma once

#include "filters/dialect.h"

PXF_FORMULA(mix, float amount;)

PXF_POINT(mix)
{
    PXF_EACH_CHANNEL (c)
        p->v[c] = pxf_mix(p->v[c], p->w[c], o->amount);
}

PXF_FORMULA(wipe, float position;)

PXF_POINT(wipe)
{
    PXF_EACH_CHANNEL (c)
        p->v[c] = (float)p->x + 0.5f < o->position * (float)p->width ? p->w[c] : p->v[c];
}

PXF_FORMULA(over, float opacity;)

/* The other image's alpha follows its colours, also where the chain's has none. */
PXF_POINT(over)
{
    float through = 1 - p->w[p->colors] * o->opacity;
    PXF_EACH_CHANNEL (c)
        p->v[c] = pxf_fma(p->w[c], o->opacity, p->v[c] * through);
}
