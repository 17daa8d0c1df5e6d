/* Moving a grid's samples to another grid. */
#pragma once

#include "filters/frame.h"

/* The part of the input frame from `from`, of `length`, becomes a frame of `span` pixels. Each is x, then y.
 */
typedef struct pxf_regrid {
    double from[2], length[2];
    int span[2];
    pxf_method method;
    pxf_border border;
    bool boxed;
    const pxf_grid *onto; /* the subsampling and siting of the result; NULL keeps the grid's */
} pxf_regrid;

/* A pxf_visit, whose data is a pxf_regrid. */
void pxf_visit_regrid(pxf_graph *graph, pxf_grid *grid, const void *regrid);

/* Brings a frame's chroma to the subsampling and siting of a space. */
void pxf_frame_move_chroma(pxf_graph *graph, pxf_frame *frame, const pxf_space *to);
