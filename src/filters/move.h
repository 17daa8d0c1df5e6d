/* Gathers that only move whole pixels: flips, transposes and padding. */
#pragma once

#include "plan/plan.h"

typedef struct pxf_move {
    int origin[2], across[2], down[2]; /* pixel (x, y) is from origin + x * across + y * down */
    int size[2];                       /* of the input */
    pxf_box inside;                    /* the pixels that are from inside it */
    pxf_border border;
    char fill[16]; /* one pixel, for PXF_BORDER_FILL */
} pxf_move;

/* False unless the stage is such a gather. Without a stage, the move is a copy. Leaves `fill` zero. */
bool pxf_move_of(const pxf_stage *gather, int in_width, int in_height, pxf_move *move);
