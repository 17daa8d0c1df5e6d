/* The arguments and sizes of the kernels that cuda/select.c launches. */
#pragma once

#include "cuda/channel.h"

/* Channels that are interleaved in one input, and are filtered as one row of samples. */
typedef struct pxf_select_run {
    pxf_cuda_channel in[4], out[4]; /* by their place in the pixel, from in[0]; an absent one has no data */
    int out_layout[4][3];
    int samples; /* from the first of a row to its last */
} pxf_select_run;

typedef struct pxf_select_launch {
    pxf_select_run run[4]; /* one for each blockIdx.y */
    int across;            /* tiles in a row */
} pxf_select_launch;

enum { SELECT_WARPS = 4, SELECT_TILE_WIDTH = 128 };

/* Wide medians, and RUNNING: a channel for each blockIdx.y. */
typedef struct pxf_wide_launch {
    pxf_cuda_channel in[4], out[4];
    int radius;
    int across; /* blocks in a row */
    int rows;   /* of a block, for a median */
    unsigned *turned, *totals;
} pxf_wide_launch;

enum { MEDIAN_THREADS = 64, RANKS_HELD = 16, RUNNING_BLOCK = 16, RUNNING_WARPS = 4 };
