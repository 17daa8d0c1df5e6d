/* One part of a pass, as the CPU runs it.
 *
 * The part's grid is cut into tiles, and a tile is made a row at a time. Each node keeps, in a ring, the few
 * rows that its readers still need, so nothing is computed twice within a tile and the rows stay in the
 * cache. A node is a stage, or one axis of one. */
#pragma once

#include "cpu/isa.h"

typedef enum pxf_node_kind {
    PXF_NODE_LOAD,
    PXF_NODE_STORE,
    PXF_NODE_AFFINE,
    PXF_NODE_POINT,
    PXF_NODE_WINDOW,
    PXF_NODE_GATHER,
    PXF_NODE_CONVOLVE_X,
    PXF_NODE_CONVOLVE_Y,
    PXF_NODE_RESAMPLE_X,
    PXF_NODE_RESAMPLE_Y,
    PXF_NODE_UPSAMPLE_X,
    PXF_NODE_UPSAMPLE_Y,
    PXF_NODE_DOWNSAMPLE_X,
    PXF_NODE_DOWNSAMPLE_Y,
} pxf_node_kind;

enum {
    PXF_NODE_INPUTS = 2 * PXF_MAX_CHANNELS,
    PXF_GATHER_SAMPLES = 512, /* taps that a GATHER works on at a time */
    PXF_MOST_ROWS = 512,      /* that a RESAMPLE sums at a time */
};

typedef struct pxf_node {
    pxf_node_kind kind;
    const pxf_stage *stage;
    int width, height, in_width, in_height;
    int inputs, outputs;
    pxf_value in[PXF_NODE_INPUTS]; /* counting nodes */

    /* A GATHER computes its inputs afresh at each tap, with the nodes from `first_tapped` up to itself. Those
     * are `tapped`: they have no other reader, and their one row holds taps. */
    int first_tapped;
    bool tapped;

    int sub_x, sub_y; /* STORE: pixels of the part's grid to one of its own */
    pxf_codec codec;  /* LOAD and STORE */
    pxf_cpu_row *formula;
    pxf_taps taps;

    /* Where its rows are in a worker's scratch. Each has `margin` floats on both sides, for borders. */
    int ring, margin;
    ptrdiff_t stride; /* floats from one channel's row to the next's */
    size_t rows_at, pointers_at;
} pxf_node;

typedef struct pxf_tiling {
    const pxf_cpu_isa *isa;
    int width, height;
    int node_count;
    pxf_node *nodes; /* each after its inputs */

    int tile_width, tile_height, strips, bands;
    size_t scratch_bytes, gather_at;
    int *counting, *zeros; /* 0, 1, 2, ... and 0, 0, 0, ..., as long as any row */
} pxf_tiling;

/* `box` is the item's, or NULL. `share` is how many threads the tiling should keep busy. The tiling must be
 * freed even after a failure. */
pxf_status pxf_tiling_build(pxf_tiling *tiling, pxf_cpu *cpu, const pxf_part *part, const pxf_box *box,
                             int share);
void pxf_tiling_free(pxf_tiling *tiling);

void pxf_tiling_run(const pxf_tiling *tiling, int64_t tile, const pxf_binding *buffers, int frame,
                     void *scratch);

/* ---- Geometry: layout.c ---- */

typedef struct pxf_extent {
    int low, high; /* [low, high) */
} pxf_extent;

/* Chooses the tiles, and places the nodes' rows. */
pxf_status pxf_tiling_lay_out(pxf_tiling *tiling, int share);

/* Sets extents[node] to the columns that each node makes for those of the part, or to the rows. */
void pxf_tiling_extents(const pxf_tiling *tiling, int axis, pxf_extent wanted, pxf_extent *extents);

/* The rows of its inputs that a node reads for row y. */
pxf_extent pxf_node_rows(const pxf_node *node, int y);

/* A node's part of a worker's scratch, which begins with an array of these and one of extents. */
typedef struct pxf_ring {
    float *
        *slots; /* row y is at slots[y % ring]; the list is repeated once, so runs of rows are runs of it */
    pxf_extent held; /* the rows that are there */
} pxf_ring;
