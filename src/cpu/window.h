/* Sums and extremes along a row, over windows of any width, by doubling. */
#pragma once

#include "cpu/formula.h"
#include "cpu/vector.h"

#include <stddef.h>

/* Loops run over whole blocks of this many bytes, so rows in scratch memory have one to spare. */
enum { PXF_ROW_BLOCK = 64 };

#define PXF_EACH_OF_ROW(i, type, bytes)                                                                      \
    PXF_VECTORISE                                                                                            \
    for (size_t i = 0; i < (((bytes) + PXF_ROW_BLOCK - 1) & -(size_t)PXF_ROW_BLOCK) / sizeof(type); i++)

/* Joins two rows, element by element. `to` may be `a`, and `b` may lie further on in the same row. */
typedef void pxf_join(void *to, const void *a, const void *b, size_t bytes);

#define PXF_DEFINE_JOIN(name, type, operation)                                                               \
    static void name(void *to, const void *a, const void *b, size_t bytes)                                   \
    {                                                                                                        \
        PXF_EACH_OF_ROW(i, type, bytes)                                                                      \
        {                                                                                                    \
            type x = ((const type *)a)[i], y = ((const type *)b)[i];                                         \
            ((type *)to)[i] = operation;                                                                     \
        }                                                                                                    \
    }

/* Element i of `to` joins `side` elements of `row`, which are `step` bytes apart, from i on. `side` is odd
 * and at least 3, and `spare` is as long as `row`. */
PXF_FN void pxf_join_windows(pxf_join *join, char *to, const char *row, char *spare, size_t bytes,
                             size_t step, int side)
{
    const char *joined = row, *spans = row;
    int covered = 1;
    for (int span = 2; span <= side; span *= 2) {
        join(spare, spans, spans + span / 2 * step, bytes + (size_t)(side - span) * step);
        spans = spare;
        if (side & span) {
            join(to, joined, spans + covered * step, bytes);
            joined = to;
            covered += span;
        }
    }
}
