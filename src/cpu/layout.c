/* The geometry of a tiling: what each node reads, how large tiles are, and where rows are kept. */
#include "cpu/step.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    NEAR_CACHE = 34 << 10, /* what a tile's rows should fit in, and what they must */
    FAR_CACHE = 512 << 10,
    LEAST_WIDTH = 150, /* below this, starting a row costs more than the nearer cache saves */
    LEAST_RUN = 128,
    GOOD_WIDTH = 1024,
    WIDEST = 2048,
    TILE_STEP = 64,
    CROSSING_WIDTH = 384, /* where each column may be from another row of the input */
    GOOD_HEIGHT = 128,
    TASKS_TO_A_THREAD = 8,
    RUN_BYTES = 3 << 10, /* of memory, for a pointwise part: so few that reading and writing overlap */
};

/* ---- What a node reads ---- */

static pxf_extent join(pxf_extent a, pxf_extent b)
{
    return (pxf_extent){PXF_MIN(a.low, b.low), PXF_MAX(a.high, b.high)};
}

static const pxf_extent nothing = {INT_MAX, INT_MIN};

static int length(pxf_extent extent)
{
    return extent.low < extent.high ? extent.high - extent.low : 0;
}

/* May widen `made` to whole batches. */
static pxf_extent rows_read(const pxf_node *node, pxf_extent *made)
{
    *made = (pxf_extent){made->low & -node->batch, PXF_ROUND_UP(made->high, node->batch)};
    made->high = PXF_MIN(made->high, PXF_ROUND_UP(node->height, node->batch));
    pxf_extent read = pxf_node_rows(node, node->kind, made->high - node->batch);
    for (int y = made->low; y < (node->kind == PXF_NODE_RESAMPLE_Y ? made->high : made->low + 1); y++)
        read = join(read, pxf_node_rows(node, node->kind, y));
    return read;
}

/* May widen `made`, where the node's loop can start only at some columns. */
static pxf_extent columns_read(const pxf_node *node, pxf_extent *made)
{
    switch (node->kind) {
    case PXF_NODE_WINDOW:
    case PXF_NODE_CONVOLVE_X:
        return pxf_clip(made->low - node->stage->radius, made->high + node->stage->radius, node->in_width);
    case PXF_NODE_RESAMPLE_X: {
        *made = pxf_clip(made->low & -PXF_CPU_BLOCK, PXF_ROUND_UP(made->high, PXF_CPU_BLOCK), node->width);
        pxf_extent read = nothing;
        for (int x = made->low; x < made->high; x++)
            read =
                join(read, (pxf_extent){node->taps.starts[x], node->taps.starts[x] + node->taps.counts[x]});
        return read;
    }
    case PXF_NODE_UPSAMPLE:
        if (node->stage->sub_x == 1)
            return *made;
        made->low &= -2;
        return pxf_clip(made->low / 2 - (node->stage->site_x != 0), made->high / 2 + 1, node->in_width);
    case PXF_NODE_DOWNSAMPLE:
        if (node->stage->sub_x == 1)
            return *made;
        return pxf_clip(2 * made->low - (node->stage->site_x == 0), 2 * made->high, node->in_width);
    default:
        return *made;
    }
}

void pxf_tiling_extents(const pxf_tiling *tiling, int axis, pxf_extent wanted, pxf_extent *extents)
{
    for (int n = 0; n < tiling->node_count; n++)
        extents[n] = nothing;
    for (int n = tiling->node_count - 1; n >= 0; n--) {
        const pxf_node *node = &tiling->nodes[n];
        if (pxf_node_writes(node)) {
            int sub = axis ? node->sub_y : node->sub_x;
            extents[n] = (pxf_extent){wanted.low / sub, PXF_DIVIDE_UP(wanted.high, sub)};
        }
        if (node->kind == PXF_NODE_YUV && !axis)
            extents[n].low &= -2;
        if (node->tapped)
            extents[n] = (pxf_extent){0, axis ? 1 : PXF_GATHER_SAMPLES};
        if (node->tapped || node->kind == PXF_NODE_GATHER || !node->inputs)
            continue;
        pxf_extent read = axis ? rows_read(node, &extents[n]) : columns_read(node, &extents[n]);
        for (int i = 0; i < node->inputs; i++)
            extents[PXF_STAGE_OF(node->in[i])] = join(extents[PXF_STAGE_OF(node->in[i])], read);
    }
}

/* The most rows that a node reads at once. */
static int window_rows(const pxf_node *node)
{
    switch (node->kind) {
    case PXF_NODE_WINDOW:
    case PXF_NODE_CONVOLVE_Y:
        return 2 * node->stage->radius + node->batch;
    case PXF_NODE_RESAMPLE_Y: {
        int most = 1;
        for (int y = 0; y < node->height; y++)
            most = PXF_MAX(most, node->taps.counts[y]);
        return node->taps.most <= PXF_MOST_ROWS ? most : 1;
    }
    case PXF_NODE_UPSAMPLE:
        return node->stage->sub_y;
    case PXF_NODE_DOWNSAMPLE:
        return node->stage->sub_y == 1 ? 1 : 2 + (node->stage->site_y == 0);
    default:
        return 1;
    }
}

/* How far beyond the columns that it needs a node may write a border or read padding. */
static int overreach(const pxf_node *node)
{
    if (node->kind == PXF_NODE_WINDOW || node->kind == PXF_NODE_CONVOLVE_X)
        return PXF_MAX(node->stage->radius, 1);
    return node->kind == PXF_NODE_RESAMPLE_X ? node->taps.most : 1;
}

/* ---- Rings ---- */

/* A node with one reader keeps that reader's window. Returns whether any has more than one. */
static bool size_own_rings(pxf_tiling *tiling, int *reader)
{
    bool shared = false;
    for (int n = 0; n < tiling->node_count; n++) {
        const pxf_node *node = &tiling->nodes[n];
        int rows = window_rows(node);
        reader[n] = 0;
        for (int i = 0; i < node->inputs; i++) {
            int s = PXF_STAGE_OF(node->in[i]);
            pxf_node *source = &tiling->nodes[s];
            source->ring = PXF_MAX(
                source->ring, PXF_ROUND_UP(PXF_MIN(rows + source->batch - 1, source->height), source->batch));
            source->margin = PXF_MAX(source->margin, PXF_ROUND_UP(overreach(node), PXF_CPU_BLOCK));
            reader[s] = !reader[s] || reader[s] == n ? n : -1;
            shared |= reader[s] < 0;
        }
    }
    return shared;
}

/* One with several keeps every row that a row of the part depends on, so that no reader can push out a row
 * that another is about to use. */
static void size_rings(pxf_tiling *tiling, int *reader, pxf_extent *extents)
{
    if (!size_own_rings(tiling, reader))
        return;
    int reach = 4; /* without resampling, rows further than this from the top are like those before them */
    for (int n = 0; n < tiling->node_count; n++)
        reach += tiling->nodes[n].kind == PXF_NODE_RESAMPLE_Y ? tiling->height
                                                              : 2 * window_rows(&tiling->nodes[n]);
    for (int y = 0; y < PXF_MIN(reach, tiling->height); y++) {
        pxf_tiling_extents(tiling, 1, (pxf_extent){y, y + 1}, extents);
        for (int n = 0; n < tiling->node_count; n++)
            if (reader[n] < 0)
                tiling->nodes[n].ring = PXF_MAX(tiling->nodes[n].ring, length(extents[n]));
    }
}

/* ---- Tiles ---- */

static pxf_extent middle(int wanted, int size)
{
    return pxf_clip((size - wanted) / 2, (size + wanted + 1) / 2, size);
}

static int choose_tile_width(const pxf_tiling *tiling, pxf_extent *extents)
{
    pxf_extent sample = middle(GOOD_WIDTH, tiling->width);
    pxf_tiling_extents(tiling, 0, sample, extents);
    double column_bytes = 1, memory_bytes = 0;
    bool crosses_rows = false;
    int overlap = 0; /* columns that neighbouring tiles both make */
    for (int n = 0; n < tiling->node_count; n++) {
        const pxf_node *node = &tiling->nodes[n];
        overlap +=
            node->kind == PXF_NODE_CONVOLVE_X || node->kind == PXF_NODE_WINDOW ? 2 * node->stage->radius : 0;
        memory_bytes += node->codec.bytes;
        crosses_rows |= node->moves ? node->move.across[1] != 0 : node->kind == PXF_NODE_GATHER;
        if (!node->tapped)
            column_bytes += 4.0 * node->ring * node->outputs * length(extents[n]) / length(sample);
    }
    if (tiling->pointwise)
        return PXF_ROUND_UP(
            PXF_MAX((int)PXF_MIN(RUN_BYTES / memory_bytes, NEAR_CACHE / column_bytes), LEAST_RUN), TILE_STEP);
    if (tiling->node_count == 1 && !crosses_rows)
        return PXF_ROUND_UP(tiling->width, TILE_STEP);
    double width = crosses_rows ? CROSSING_WIDTH : NEAR_CACHE / column_bytes;
    if (width < LEAST_WIDTH + 4 * overlap && !crosses_rows)
        width = PXF_MIN(FAR_CACHE / column_bytes, GOOD_WIDTH);

    int strips = PXF_DIVIDE_UP(tiling->width, (int)PXF_MIN(PXF_MAX(width, TILE_STEP), WIDEST));
    return PXF_ROUND_UP(PXF_DIVIDE_UP(tiling->width, strips), TILE_STEP);
}

static double taps_to_a_pixel(const pxf_node *node)
{
    double rows = window_rows(node);
    if (node->moves) /* a transpose loses more from small tasks than it gains */
        return node->kind == PXF_NODE_MOVE && !node->move.across[1] ? pxf_sample_bytes(node->codec.sample)
                                                                    : 1;
    if (node->upsample)
        return 6;
    if (node->kind == PXF_NODE_GATHER)
        return 32;
    if (node->kind == PXF_NODE_WINDOW)
        return 2 * rows * rows;
    return 2 + (node->kind == PXF_NODE_CONVOLVE_X ? 2 : 1) * overreach(node) + rows;
}

/* Roughly the work in a band of the part, the rows around it that it needs included. */
static double band_work(const pxf_tiling *tiling, int rows, pxf_extent *extents)
{
    pxf_tiling_extents(tiling, 1, middle(rows, tiling->height), extents);
    double work = 0;
    for (int n = 0; n < tiling->node_count; n++) {
        const pxf_node *node = &tiling->nodes[n];
        if (!node->tapped)
            work += taps_to_a_pixel(node) * PXF_MAX(PXF_MAX(node->inputs, node->outputs), node->codec.count) *
                    node->width * length(extents[n]);
    }
    return work;
}

/* Whether bands of that many rows repeat little of each other's work. */
static bool is_thrifty(const pxf_tiling *tiling, int rows, double whole, double waste, pxf_extent *extents)
{
    return band_work(tiling, rows, extents) * tiling->height / rows < (1 + waste) * whole;
}

/* A task takes the whole width of a short band where it can: then each page of memory is one thread's, and is
 * looked up once. There are enough tasks to even out the threads' loads. */
static void choose_tasks(pxf_tiling *tiling, int share, pxf_extent *extents)
{
    const double whole = band_work(tiling, tiling->height, extents);
    tiling->work = whole * tiling->planes;
    const int wanted =
        share > 1 ? (int)PXF_MAX(PXF_MIN(whole / PXF_LEAST_WORK, TASKS_TO_A_THREAD * share), 1) : 1;
    const int strips = PXF_DIVIDE_UP(tiling->width, tiling->tile_width);
    int bands = PXF_MAX(wanted, strips > 1 && !tiling->pointwise ? tiling->height / GOOD_HEIGHT : 1);
    /* A transpose works in squares of up to TILE_STEP. */
    int row_step =
        tiling->nodes[0].kind == PXF_NODE_MOVE && tiling->nodes[0].move.across[1] ? TILE_STEP : PXF_CPU_BATCH;
    for (int n = 0; n < tiling->node_count; n++)
        row_step = PXF_MAX(row_step, tiling->nodes[n].batch);
    for (;; bands = PXF_DIVIDE_UP(bands, 2)) {
        tiling->tile_height = PXF_ROUND_UP(PXF_DIVIDE_UP(tiling->height, bands), row_step);
        if (bands == 1 || bands * strips <= share ||
            is_thrifty(tiling, tiling->tile_height, whole, bands * strips >= 2 * wanted ? 0.04 : 0.12,
                       extents))
            break;
    }

    tiling->bands = PXF_DIVIDE_UP(tiling->height, tiling->tile_height);
    const int across =
        tiling->pointwise ? PXF_MAX(wanted / tiling->height, 1) : PXF_DIVIDE_UP(wanted, 2 * tiling->bands);
    tiling->task_width = PXF_MAX(strips / across, 1) * tiling->tile_width;
    tiling->tasks_across = PXF_DIVIDE_UP(tiling->width, tiling->task_width);
}

/* ---- Scratch ---- */

static size_t reserve(pxf_tiling *tiling, size_t bytes)
{
    size_t at = tiling->scratch_bytes;
    tiling->scratch_bytes += PXF_ROUND_UP(bytes, 64);
    return at;
}

/* Returns the length of the longest row. */
static int place_rows(pxf_tiling *tiling, pxf_extent *extents)
{
    for (int x = 0; x < tiling->width; x += tiling->tile_width) {
        pxf_tiling_extents(tiling, 0, pxf_clip(x, x + tiling->tile_width, tiling->width), extents);
        for (int n = 0; n < tiling->node_count; n++)
            tiling->nodes[n].stride =
                tiling->pointwise ? tiling->tile_width : PXF_MAX(tiling->nodes[n].stride, length(extents[n]));
    }
    int longest = 0;
    bool gathers = false;
    reserve(tiling, (size_t)tiling->node_count * (sizeof(pxf_step) + sizeof(pxf_extent)));
    for (int n = 0; n < tiling->node_count; n++) {
        pxf_node *node = &tiling->nodes[n];
        longest = PXF_MAX(longest, (int)node->stride);
        gathers |= node->tapped;
        /* An odd number of cache lines spreads the rows over the cache's sets. */
        node->stride = (PXF_DIVIDE_UP(node->stride + 2 * node->margin, PXF_CPU_BLOCK) | 1) * PXF_CPU_BLOCK;
        size_t pointers =
            2 * (size_t)node->ring + PXF_MAX((size_t)node->inputs * window_rows(node), PXF_NODE_INPUTS);
        node->pointers_at = reserve(tiling, pointers * sizeof(float *));
        node->rows_at = reserve(tiling, (size_t)node->ring * node->outputs * node->stride * sizeof(float));
    }
    /* The spare row also lets the readers of the last row read past its end. */
    longest = PXF_ROUND_UP(longest, PXF_CPU_BLOCK);
    int spare = PXF_MAX(longest + 16 * PXF_CPU_BLOCK, gathers ? PXF_GATHER_SAMPLES * PXF_GATHER_ARRAYS : 0);
    tiling->spare_at = reserve(tiling, (size_t)spare * sizeof(float));
    return longest;
}

static pxf_status make_constants(pxf_tiling *tiling, int count)
{
    tiling->counting = pxf_aligned_allocate(2 * (size_t)count * sizeof(int));
    if (!tiling->counting)
        return pxf_out_of_memory();
    tiling->zeros = tiling->counting + count;
    for (int i = 0; i < count; i++) {
        tiling->counting[i] = i;
        tiling->zeros[i] = 0;
    }
    return PXF_OK;
}

pxf_status pxf_tiling_lay_out(pxf_tiling *tiling, int share)
{
    pxf_extent *extents = calloc((size_t)tiling->node_count, sizeof *extents + sizeof(int));
    if (!extents)
        return pxf_out_of_memory();
    size_rings(tiling, (int *)(extents + tiling->node_count), extents);
    tiling->tile_width = choose_tile_width(tiling, extents);
    choose_tasks(tiling, share, extents);
    int longest = place_rows(tiling, extents);
    free(extents);
    return make_constants(tiling, longest);
}
