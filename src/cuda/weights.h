/* The argument of the kernel in cuda/weights.cuh. The host includes this, and so does device code. */
#pragma once

#include "plan/axis.h"

enum { PXF_AXES_A_LAUNCH = 8 };

/* A table has each position's weights, padded with zeros to a multiple of four, and then each position's
 * first input and number of inputs, as two ints. */
typedef struct pxf_weights_job {
    pxf_axis axis;
    int along_y, row_bytes;
    int fixed;        /* if not 0, every row has this many inputs, some perhaps with no weight */
    long long offset; /* of its table, in bytes from the item's first */
} pxf_weights_job;

typedef struct pxf_weights_argument {
    char *tables;
    long long item_bytes;
    const int *boxes; /* x, y, width and height for each item; NULL if no axis is boxed */
    pxf_weights_job jobs[PXF_AXES_A_LAUNCH];
} pxf_weights_argument;
