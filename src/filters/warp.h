/* Where a pixel comes from, under an affine or a perspective map. */
#pragma once

#include "filters/dialect.h"

PXF_FORMULA(affine, float m[6];)

PXF_GATHER(affine)
{
    float x = at->x, y = at->y;
    at->x = pxf_fma(o->m[0], x, pxf_fma(o->m[1], y, o->m[2]));
    at->y = pxf_fma(o->m[3], x, pxf_fma(o->m[4], y, o->m[5]));
}

PXF_FORMULA(perspective, float m[9];)

PXF_GATHER(perspective)
{
    float x = at->x, y = at->y, depth = pxf_fma(o->m[6], x, pxf_fma(o->m[7], y, o->m[8]));
    at->x = pxf_fma(o->m[0], x, pxf_fma(o->m[1], y, o->m[2])) / depth;
    at->y = pxf_fma(o->m[3], x, pxf_fma(o->m[4], y, o->m[5])) / depth;
}
