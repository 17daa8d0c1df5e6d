/* A node while one tile is being made. A worker's scratch begins with an array of these, and one of extents.
 */
#pragma once

#include "cpu/tiling.h"

typedef struct pxf_step pxf_step;

/* Makes the batch of rows from y on, into slots[0..batch). A slot holds a row of each channel. */
typedef void pxf_make_rows(pxf_step *step, int y, float *const *slots);

struct pxf_step {
    pxf_make_rows *make;
    const pxf_node *node;
    const pxf_cpu_isa *isa;
    int x, count; /* its columns */
    ptrdiff_t stride;

    /* Row y is at slots[y % ring]. The list is there twice over, so that any run of rows is a run of it. */
    float **slots;
    int ring, batch;
    int base;        /* a multiple of `ring` near the rows in use, which saves dividing */
    pxf_extent held; /* the rows that are there */

    /* Input i is `offset[i]` floats into the slots of `source[i]`. */
    int inputs;
    pxf_step *source[PXF_NODE_INPUTS];
    ptrdiff_t offset[PXF_NODE_INPUTS];

    const float **list; /* room for a pointer to each row that it reads */
    float *spare;       /* all steps' own, from when their inputs are ready until they return */
    const pxf_tiling *tiling;
    const pxf_binding *buffers;
    pxf_binding memory; /* LOAD and STORE: from column x */
    ptrdiff_t ahead;    /* bytes from what they touch to what they prefetch */
    pxf_cpu_call call;
};

pxf_make_rows *pxf_step_maker(const pxf_node *node);

/* The slots of some rows of a step, which are made if they are not there. */
float *const *pxf_step_fill(pxf_step *step, pxf_extent rows);

static inline float *const *pxf_step_fetch(pxf_step *step, pxf_extent rows)
{
    if (step->ring == 1) {
        if (step->held.high != rows.high) {
            step->held.high = rows.high;
            step->make(step, rows.low, step->slots);
        }
        return step->slots;
    }
    unsigned index = (unsigned)(rows.low - step->base);
    bool there = rows.low >= step->held.low && rows.high <= step->held.high && index < (unsigned)step->ring;
    return there ? step->slots + index : pxf_step_fill(step, rows);
}
