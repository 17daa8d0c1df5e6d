/* Gathers that only move whole pixels: flips, transposes and padding. */
#pragma once

#include "cpu/isa.h"

typedef struct pxf_move {
    int origin[2], across[2], down[2]; /* pixel (x, y) is from origin + x * across + y * down */
    int size[2];                       /* of the input */
    pxf_box inside;                    /* the pixels that are from inside it */
    pxf_border border;
    char fill[16]; /* one pixel, for PXF_BORDER_FILL */
} pxf_move;

/* False unless the stage is such a gather. Without a stage, the move is a copy. Leaves `fill` zero. */
bool pxf_move_of(const pxf_stage *gather, int in_width, int in_height, pxf_move *move);

/* Makes the pixels in `box`, which are `bytes` each. `to` is where its corner goes. */
void pxf_move_box(const pxf_cpu_isa *isa, const pxf_move *move, const pxf_binding *from, int bytes,
                  pxf_box box, pxf_binding to);
