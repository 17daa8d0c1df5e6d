/* One part of a pass, as the CPU runs it.
 *
 * The part's grid is cut into tiles, and a tile is made a row at a time. Each node keeps, in a ring, the few
 * rows that its readers still need, so nothing is computed twice within a tile and the rows stay in the
 * cache. A node is a stage, or a LOAD or STORE with its neighbour folded in. */
#pragma once

#include "cpu/move.h"

typedef enum pxf_node_kind {
    PXF_NODE_LOAD,
    PXF_NODE_STORE,
    PXF_NODE_MOVE,    /* a STORE of pixels that are copied from memory without being unpacked */
    PXF_NODE_LOOK_UP, /* likewise, through a table of bytes */
    PXF_NODE_YUV,     /* an AFFINE stage, with the LOADs and the UPSAMPLE before it */
    PXF_NODE_AFFINE,
    PXF_NODE_POINT,
    PXF_NODE_WINDOW,
    PXF_NODE_GATHER,
    PXF_NODE_CONVOLVE_X,
    PXF_NODE_CONVOLVE_Y,
    PXF_NODE_RESAMPLE_X,
    PXF_NODE_RESAMPLE_Y,
    PXF_NODE_UPSAMPLE,
    PXF_NODE_DOWNSAMPLE,
} pxf_node_kind;

enum {
    PXF_NODE_INPUTS = 2 * PXF_MAX_CHANNELS,
    PXF_GATHER_SAMPLES = 1024, /* taps that a GATHER works on at a time */
    PXF_GATHER_ARRAYS = 12,    /* of that many floats, in which it works */
    PXF_MOST_ROWS =
        384, /* a RESAMPLE with more taps keeps no rows, and makes each as often as it is needed */
};

typedef struct pxf_node {
    pxf_node_kind kind;
    const pxf_stage *stage;
    int width, height, in_width, in_height;
    int inputs, outputs;
    pxf_value in[PXF_NODE_INPUTS]; /* counting nodes */
    unsigned used;                 /* bit c: some node reads output c */
    int batch; /* rows that it makes at once, from a multiple of that many: a power of 2 */

    /* A GATHER computes its inputs afresh at each tap, with the nodes from `first_tapped` up to itself. Those
     * are `tapped`: they have no other reader, and their one row holds taps. */
    int first_tapped;
    bool tapped;

    int sub_x, sub_y; /* STORE and MOVE: pixels of the part's grid to one of its own */
    pxf_codec codec;  /* those and LOAD. A STORE's row after its inputs is zeros. */
    int buffer, source_buffer;
    bool moves; /* whether `move` describes this MOVE or GATHER */
    pxf_move move;
    uint32_t padding; /* bits that a MOVE sets in each pixel of four bytes */
    pxf_cpu_row *formula;
    pxf_taps taps;
    pxf_byte_table table;
    pxf_yuv yuv;
    const pxf_stage *upsample; /* of a YUV node, or of a STORE that has taken one in */
    int chroma_width, chroma_height;

    /* Where its rows are in a worker's scratch. Each has `margin` floats on both sides, for borders. */
    int ring, margin;
    ptrdiff_t stride; /* floats from one channel's row to the next's */
    size_t rows_at, pointers_at;
} pxf_node;

static inline bool pxf_node_writes(const pxf_node *node)
{
    return node->kind == PXF_NODE_STORE || node->kind == PXF_NODE_MOVE;
}

typedef struct pxf_tiling {
    const pxf_cpu_isa *isa;
    pxf_part part, flat; /* the first may be the second, which is then the tiling's own */
    int planes;          /* times that it runs, each with the buffers one further on */
    int width, height;
    int node_count;
    pxf_node *nodes; /* each after its inputs */

    /* A `pointwise` part has no need of tiles, and goes through memory in order, `tile_width` pixels at a
     * time. If it is `placeless` too, rows that follow each other without a gap are as good as one. */
    bool pointwise, placeless;
    double work; /* roughly, in taps */

    /* A task makes `task_width` columns of a band, tile after tile. */
    int tile_width, tile_height, task_width;
    int tasks_across, bands;
    size_t scratch_bytes, spare_at;
    int *counting, *zeros; /* 0, 1, 2, ... and 0, 0, 0, ..., as long as any row */
} pxf_tiling;

/* `box` is the item's, or NULL. `share` is how many threads the tiling should keep busy. The tiling must be
 * freed even after a failure. */
pxf_status pxf_tiling_build(pxf_tiling *tiling, pxf_cpu *cpu, const pxf_part *part, const pxf_box *box,
                            int share);
void pxf_tiling_free(pxf_tiling *tiling);

void pxf_tiling_run(const pxf_tiling *tiling, int64_t task, const pxf_binding *buffers, int frame,
                    void *scratch);

/* Runs a pointwise part on `count` pixels, with node n's memory at pixels + n * stride. */
void pxf_tiling_try(const pxf_tiling *tiling, char *pixels, size_t stride, int count, void *scratch);

/* Makes a part into LOOK_UP nodes, if it can be: table.c. Not for use in a task. */
pxf_status pxf_tiling_tabulate(pxf_tiling *tiling, pxf_cpu *cpu);

/* Gives `flat` the stages of an equivalent part of one channel, or none if there is no such part: flatten.c.
 * Its `stages` must be freed either way. */
pxf_status pxf_part_flatten(const pxf_part *part, pxf_part *flat, int *planes);

/* ---- Folding stages into a LOAD or STORE: fold.c ----
 *
 * Each changes the node and returns true, or leaves it. A node's inputs still count stages. */

/* A STORE of what is loaded in the same form, perhaps through a gather that only moves it. */
bool pxf_fold_move(pxf_node *store, const pxf_part *part, const pxf_cpu_isa *isa);
/* A STORE of AFFINE stages. */
bool pxf_fold_store(pxf_node *store, const pxf_part *part);
/* An AFFINE stage on bytes of YUV becomes a YUV node; and a STORE of packed bytes takes in such a stage. */
bool pxf_fold_yuv(pxf_node *affine, const pxf_part *part);
bool pxf_fold_yuv_store(pxf_node *store, const pxf_part *part);
/* An AFFINE stage that makes one colour or three of packed colours becomes their LOAD. */
bool pxf_fold_load(pxf_node *affine, const pxf_part *part);
/* Likewise a POINT stage that premultiplies whole pixels; and a STORE takes in one that undoes it. */
bool pxf_fold_premultiply(pxf_node *point, const pxf_part *part);
bool pxf_fold_unpremultiply(pxf_node *store, const pxf_part *part);

/* ---- Weights: taps.c ---- */

pxf_status pxf_taps_make(pxf_taps *taps, const pxf_axis *axis, bool along_rows, const pxf_cpu_isa *isa);
void pxf_taps_free(pxf_taps *taps);

/* ---- Geometry: layout.c ---- */

typedef struct pxf_extent {
    int low, high; /* [low, high) */
} pxf_extent;

static inline pxf_extent pxf_clip(int low, int high, int size)
{
    return (pxf_extent){PXF_MAX(low, 0), PXF_MIN(high, size)};
}

/* Chooses the tiles, and places the nodes' rows. */
pxf_status pxf_tiling_lay_out(pxf_tiling *tiling, int share);

/* Sets extents[node] to the columns that each node makes for those of the part, or to the rows. */
void pxf_tiling_extents(const pxf_tiling *tiling, int axis, pxf_extent wanted, pxf_extent *extents);

/* The rows of its inputs that a node reads for its batch at row y. */
static inline pxf_extent pxf_node_rows(const pxf_node *node, pxf_node_kind kind, int y)
{
    const pxf_stage *stage = node->stage;
    if (kind == PXF_NODE_WINDOW || kind == PXF_NODE_CONVOLVE_Y)
        return pxf_clip(y - stage->radius, y + node->batch + stage->radius, node->in_height);
    if (kind == PXF_NODE_RESAMPLE_Y)
        return (pxf_extent){node->taps.starts[y], node->taps.starts[y] + node->taps.counts[y]};
    if (kind == PXF_NODE_DOWNSAMPLE && stage->sub_y > 1)
        return pxf_clip(2 * y - (stage->site_y == 0), 2 * y + 2, node->in_height);
    bool two = kind == PXF_NODE_UPSAMPLE && stage->sub_y > 1 && pxf_chroma_up(y, stage->site_y, &y) != 0;
    return pxf_clip(y, y + 1 + two, node->in_height);
}
