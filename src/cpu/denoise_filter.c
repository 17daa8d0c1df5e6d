/* denoise on the CPU: the filter step.
 *
 * A task walks down a tile of one plane, a band of 8 rows at a time. Blocks that are 8 columns apart start on
 * the same row, so they share a vector. To make that cheap a row is kept as 8 phases: every eighth sample. */
#include "cpu/denoise_steps.h"

enum {
    SQUARES = 32, /* of 8x8 samples across a tile; the first is only a margin */
    TILE_WIDTH = 8 * (SQUARES - 1),
    TILE_HEIGHT = 272,
    PHASE = SQUARES + 16, /* floats; blocks reach into one more square */
};

typedef float phased_row[8][PHASE];

/* The last 16 rows. */
typedef struct ring {
    phased_row samples[16], sums[16];
    float row[8 * (SQUARES + 1)];
} ring;

typedef struct tile {
    int plane, left, top, bottom; /* `left` includes the margin */
    int squares;                  /* in whole vectors */
} tile;

static int tiles_across(const denoise_plane *plane)
{
    return pxf_denoise_pieces(plane->width, TILE_WIDTH);
}

static int64_t tiles_of(const denoise_plane *plane)
{
    return (int64_t)tiles_across(plane) * pxf_denoise_pieces(plane->height, TILE_HEIGHT);
}

static tile find_tile(const denoise_job *job, int64_t index)
{
    tile found = {0};
    while (index >= tiles_of(&job->plane[found.plane]))
        index -= tiles_of(&job->plane[found.plane++]);
    const denoise_plane *plane = &job->plane[found.plane];
    found.left = (int)(index % tiles_across(plane)) * TILE_WIDTH - 8;
    found.top = (int)(index / tiles_across(plane)) * TILE_HEIGHT;
    found.bottom = PXF_MIN(found.top + TILE_HEIGHT, plane->height);
    found.squares =
        PXF_MIN(SQUARES, PXF_LANES * pxf_denoise_pieces(plane->width - found.left, 8 * PXF_LANES));
    return found;
}

/* Three rounds of unzipping turn 8 vectors of neighbours into 8 phases, and three of zipping turn them back.
 */
PXF_FN void reorder(pxf_vf v[8], bool to_phases)
{
    const pxf_vi zipped = PXF_IOTA / 2 + PXF_IOTA % 2 * PXF_LANES;
    DENOISE_UNROLLED (round, 3) {
        pxf_vf next[8];
        DENOISE_UNROLLED (i, 8)
            next[i] = to_phases ? pxf_vpick2(v[i % 4 * 2], v[i % 4 * 2 + 1], 2 * PXF_IOTA + i / 4)
                                : pxf_vpick2(v[i / 2], v[i / 2 + 4], zipped + i % 2 * (PXF_LANES / 2));
        DENOISE_UNROLLED (i, 8)
            v[i] = next[i];
    }
}

static void load_row(const denoise_job *job, const tile *at, int y, ring *rows)
{
    const denoise_plane *plane = &job->plane[at->plane];
    const float *from = denoise_row(job, job->merged, at->plane, pxf_mirror(y, plane->height));
    const int count = 8 * (at->squares + 1), first = PXF_MAX(-at->left, 0);
    const int end = PXF_MIN(count, plane->width - at->left);
    const float *row = rows->row;
    if (first == 0 && end == count) {
        row = from + at->left;
    } else {
        memcpy(rows->row + first, from + at->left + first, (end - first) * sizeof(float));
        for (int i = 0; i < first; i++)
            rows->row[i] = from[pxf_mirror(at->left + i, plane->width)];
        for (int i = end; i < count; i++)
            rows->row[i] = i < end + 8 ? from[pxf_mirror(at->left + i, plane->width)] : 0;
    }
    for (int square = 0; square < at->squares; square += PXF_LANES) {
        pxf_vf v[8];
        DENOISE_UNROLLED (i, 8)
            v[i] = pxf_vload(row + 8 * square + i * PXF_LANES);
        reorder(v, true);
        DENOISE_UNROLLED (i, 8)
            pxf_vstore(&rows->samples[y & 15][i][square], v[i]);
    }
    for (int i = 0; i < 8; i++)
        rows->samples[y & 15][i][at->squares] = row[8 * at->squares + i];
    memset(rows->sums[y & 15], 0, sizeof(phased_row));
}

static void store_row(const denoise_job *job, const tile *at, int y, ring *rows)
{
    for (int square = 0; square < at->squares; square += PXF_LANES) {
        pxf_vf v[8];
        DENOISE_UNROLLED (i, 8)
            v[i] = denoise_filtered(at->plane, pxf_vload(&rows->samples[y & 15][i][square]),
                                    pxf_vload(&rows->sums[y & 15][i][square]));
        reorder(v, false);
        DENOISE_UNROLLED (i, 8)
            pxf_vstore(rows->row + 8 * square + i * PXF_LANES, v[i]);
    }
    const int x = at->left + 8, count = PXF_MIN(TILE_WIDTH, job->plane[at->plane].width - x);
    memcpy(denoise_row(job, job->result, at->plane, y) + x, rows->row + 8, count * sizeof(float));
}

/* Filters the blocks that start in one phase of a vector of squares. */
static void filter_blocks(const denoise_rule *rule, pxf_vf calm, int top, int square, int phase, ring *rows)
{
    const int first = top + denoise_first_row(phase);
    pxf_vf block[64], sums[8];
    DENOISE_EACH (column, 8) {
        const int x = phase + column;
        DENOISE_UNROLLED (i, 8)
            block[8 * i + column] = pxf_vload(&rows->samples[(first + i) & 15][x & 7][square + (x >> 3)]);
    }
    denoise_block(rule, calm, block);
    DENOISE_EACH (column, 8) {
        const int x = phase + column;
        DENOISE_UNROLLED (i, 8)
            sums[i] = pxf_vload(&rows->sums[(first + i) & 15][x & 7][square + (x >> 3)]);
        denoise_finish_column(block, column, sums);
        DENOISE_UNROLLED (i, 8)
            pxf_vstore(&rows->sums[(first + i) & 15][x & 7][square + (x >> 3)], sums[i]);
    }
}

static void filter_tile(void *data, int64_t index, void *scratch)
{
    const denoise_job *job = &((const denoise_run *)data)->job;
    const tile at = find_tile(job, index);
    ring *rows = scratch;
    for (int y = at.top - 8; y < at.top; y++)
        load_row(job, &at, y, rows);
    for (int top = at.top - 8; top < at.bottom; top += 8) {
        for (int y = top + 8; y < top + 16; y++)
            load_row(job, &at, y, rows);
        for (int square = 0; square < at.squares; square += PXF_LANES) {
            float calm[PXF_LANES];
            PXF_EACH_LANE (lane)
                calm[lane] = denoise_calm_at(job, at.plane, at.left / 8 + square + lane, top / 8);
            for (int phase = 0; phase < 8; phase++)
                filter_blocks(&job->state->rule[at.plane], pxf_vload(calm), top, square, phase, rows);
        }
        for (int y = PXF_MAX(top, at.top); y < PXF_MIN(top + 8, at.bottom); y++)
            store_row(job, &at, y, rows);
    }
}

pxf_status PXF_ISA(pxf_cpu_denoise_filter)(denoise_run *run)
{
    int64_t tiles = 0;
    for (int i = 0; i < DENOISE_PLANES; i++)
        tiles += tiles_of(&run->job.plane[i]);
    return pxf_cpu_parallel(run->cpu, tiles, sizeof(ring), filter_tile, run);
}
