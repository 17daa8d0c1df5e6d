/* Reading .cube files, as Adobe's and Resolve's tools write them. */
#pragma once

#include "core/error.h"

/* A file holds a 1-D table, a 3-D one, or both. It is read as two of these, then their triples in that order.
 */
typedef struct pxf_cube_table {
    float size; /* 0 if there is none */
    float low[3], high[3];
} pxf_cube_table;

enum { PXF_CUBE_HEADER = 2 * sizeof(pxf_cube_table) / sizeof(float) };

/* `text` ends its lines with '\n'. Appends to `*numbers`, which the caller frees whatever the outcome. */
pxf_status pxf_cube_parse(const char *name, const char *text, float **numbers, int *count);
