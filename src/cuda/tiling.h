/* How one part of a generated pass is laid over a block of threads.
 *
 * A thread block makes one tile of the output, in phases. Each phase but the last fills shared memory with
 * the input of a stage that needs neighbours; the last one stores. In a phase, each thread takes a small
 * block of pixels through all the stages back to memory or to an earlier tile. */
#pragma once

#include "cuda/program.h"
#include "cuda/stages.h"

enum { PXF_PASS_THREADS = 256, PXF_MOST_PHASES = 32, PXF_MOST_PART_STAGES = 512 };
enum {
    PXF_LEAST_TILE_HEIGHT = 8,
    PXF_SKEWED_PITCH =
        288, /* of a tile that is resampled along x: enough to halve a whole tile with Lanczos */
};

typedef struct pxf_phase {
    int reader;           /* the stage whose input it makes; -1 for the last phase */
    int block_x, block_y; /* the pixels that a thread takes at once */
    int left, top;        /* its margins, where chroma is downsampled */
    int halo_x, halo_y;   /* where its region starts, before the output tile's corner */
    int columns, rows;    /* its region; for a RESAMPLE's tile, the most that it can be */
    int offset;           /* of its tile, in floats */
    int skew;             /* see Tile in cuda/tile.cuh */
} pxf_phase;

typedef struct pxf_tiling {
    /* Of the output. Where `stretchy`, these depend on the sizes, as do RESAMPLEs' tiles, and are arguments.
     */
    int width, height;
    bool stretchy;
    int widest_tiled; /* the radius beyond which a window reads through the cache instead */
    int phase_count;
    pxf_phase phases[PXF_MOST_PHASES]; /* the last to run comes first */
    int shared_floats;
    int resident; /* thread blocks that a multiprocessor should have registers for */
} pxf_tiling;

/* Whether a stage reads a tile. If not, it evaluates its input where it needs it. */
bool pxf_reads_tile(const pxf_tiling *tiling, const pxf_part *part, const pxf_stage *stage);

pxf_status pxf_tiling_choose(const pxf_card *card, const pxf_part *part, pxf_tiling *tiling);
