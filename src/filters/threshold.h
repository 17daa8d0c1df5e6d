/* threshold: black or white. */
#pragma once

#include "filters/dialect.h"

PXF_FILTER(threshold, PXF_PLANES, "Each colour becomes white above the level, and black elsewhere",
           PXF_NUMBER(level, 127.5, -100000, 100000, "In 8-bit levels"))

/* The margin, under a seventh of a 16-bit step, keeps a sample that equals the level from rounding above it.
 */
PXF_POINT(threshold)
{
    PXF_EACH_COLOR (c)
        p->v[c] = p->v[c] > o->level / 255 + 2e-6f ? 1.0f : 0.0f;
}
