/* lut: look-up tables. p->table holds RGB triples, and a colour's place in it is (colour - low) * scale. */
#pragma once

#include "filters/dialect.h"

PXF_FORMULA(curves, float size; float low[3]; float scale[3];)
PXF_FORMULA(cube, float size; float low[3]; float scale[3];)

/* The entry before the colour, and how far it is to the next. */
PXF_FN int lut_locate(float color, float low, float scale, float size, float *part)
{
    float at = pxf_clamp((color - low) * scale, 0, size - 1), whole = pxf_min(pxf_floor(at), size - 2);
    *part = at - whole;
    return (int)whole;
}

PXF_POINT(curves)
{
    PXF_UNROLL
    for (int c = 0; c < 3; c++) {
        float part;
        int entry = 3 * lut_locate(p->v[c], o->low[c], o->scale[c], o->size, &part) + c;
        p->v[c] = pxf_mix(p->table[entry], p->table[entry + 3], part);
    }
}

/* Tetrahedral: from the cell's first corner to its last, along the axis of the largest part first. */
PXF_POINT(cube)
{
    const int size = (int)o->size, red = 3, green = 3 * size, blue = 3 * size * size;
    float r, g, b;
    int first = red * lut_locate(p->v[0], o->low[0], o->scale[0], o->size, &r) +
                green * lut_locate(p->v[1], o->low[1], o->scale[1], o->size, &g) +
                blue * lut_locate(p->v[2], o->low[2], o->scale[2], o->size, &b);
    float most = pxf_max(r, pxf_max(g, b)), least = pxf_min(r, pxf_min(g, b)),
          middle = r + g + b - most - least;
    int last = first + red + green + blue;
    int second = first + (r == most ? red : g == most ? green : blue);
    int third = last - (b == least ? blue : g == least ? green : red);
    PXF_UNROLL
    for (int c = 0; c < 3; c++) {
        float sum = pxf_fma(p->table[first + c], 1 - most, p->table[second + c] * (most - middle));
        p->v[c] = pxf_fma(p->table[last + c], least, pxf_fma(p->table[third + c], middle - least, sum));
    }
}
