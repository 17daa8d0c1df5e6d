/* Sharing the tiles of a pass's parts, for every item of a batch, among the threads. */
#include "cpu/pass.h"

#include "cpu/tiling.h"

#include <stdlib.h>

enum {
    MOST_STAGES = 96,
    MOST_HALO = 64,
    COARSE_HALO = 8,
    BOXES_AT_ONCE = 64, /* bounds the memory in their tables */
};

/* Input samples to an output sample. */
static double scale_of(const pxf_stage *stage)
{
    return stage->shape == PXF_SHAPE_RESAMPLE ? pxf_axis_scale(&stage->resample) : 1;
}

const char *pxf_cpu_why_cut(const pxf_stage *stage, const pxf_reach *reach)
{
    const unsigned pointwise = 1U << PXF_SHAPE_LOAD | 1U << PXF_SHAPE_AFFINE | 1U << PXF_SHAPE_POINT;
    if (stage->shape == PXF_SHAPE_STORE || reach->shapes == 1U << PXF_SHAPE_LOAD)
        return NULL;
    if (stage->shape == PXF_SHAPE_GATHER && reach->shapes & ~pointwise)
        return "a gather reads anywhere in its input";
    if (stage->shape == PXF_SHAPE_GATHER && stage->method != PXF_NEAREST && reach->stages > 8)
        return "a gather would repeat too much at each tap";
    /* Around a blur on a coarser grid, memory costs little and tiles would overlap a long way. */
    if (stage->radius > COARSE_HALO && scale_of(reach->producer) > 1.5)
        return "a wide window follows a shrink";
    if (scale_of(stage) < 1 / 1.5 && PXF_MAX(reach->halo_x, reach->halo_y) > COARSE_HALO)
        return "an enlargement follows a wide window";
    if (reach->stages > MOST_STAGES)
        return "the rows of more stages would not fit in the cache";
    if (stage->radius && PXF_MAX(reach->halo_x, reach->halo_y) > MOST_HALO)
        return "tiles would overlap too far";
    return NULL;
}

/* The tilings of one item. */
typedef struct tilings {
    pxf_tiling of[PXF_MAX_PARTS];
    pxf_status status;
} tilings;

typedef struct batch {
    pxf_cpu *cpu;
    const pxf_pass *pass;
    pxf_work work;
    tilings *each; /* one for each item if there are boxes, else one for all */
    int64_t tiles; /* the most that an item has */
} batch;

static pxf_status build(tilings *made, pxf_cpu *cpu, const pxf_pass *pass, const pxf_box *box, int share)
{
    for (int p = 0; p < pass->part_count; p++)
        PXF_TRY(pxf_tiling_build(&made->of[p], cpu, &pass->parts[p], box, share));
    return PXF_OK;
}

static void free_tilings(tilings *made)
{
    for (int p = 0; p < PXF_MAX_PARTS; p++)
        pxf_tiling_free(&made->of[p]);
}

static int64_t tiles_of(const pxf_tiling *tiling)
{
    return (int64_t)tiling->tasks_across * tiling->bands * tiling->planes;
}

static void run_tile(void *data, int64_t index, void *scratch)
{
    const batch *b = data;
    int64_t item = index / b->tiles, tile = index % b->tiles;
    const pxf_tiling *tiling = b->each[b->work.boxes ? item : 0].of;
    for (int p = 0; p < b->pass->part_count; tile -= tiles_of(&tiling[p++]))
        if (tile < tiles_of(&tiling[p])) {
            pxf_tiling_run(&tiling[p], tile, b->work.buffers + item * b->work.buffer_count, b->work.frame,
                           scratch);
            return;
        }
}

static pxf_status run_tiles(batch *b)
{
    size_t scratch_bytes = 0;
    double work = 0;
    for (int item = 0; item < (b->work.boxes ? b->work.items : 1); item++) {
        int64_t tiles = 0;
        for (int p = 0; p < b->pass->part_count; p++) {
            tiles += tiles_of(&b->each[item].of[p]);
            work += b->each[item].of[p].work * (b->work.boxes ? 1 : b->work.items);
            scratch_bytes = PXF_MAX(scratch_bytes, b->each[item].of[p].scratch_bytes);
        }
        b->tiles = PXF_MAX(b->tiles, tiles);
    }
    return pxf_cpu_share(b->cpu, work, b->tiles * b->work.items, scratch_bytes, run_tile, b);
}

static void build_item(void *data, int64_t item, void *scratch)
{
    (void)scratch;
    const batch *b = data;
    b->each[item].status = build(&b->each[item], b->cpu, b->pass, &b->work.boxes[item],
                                 PXF_DIVIDE_UP(pxf_cpu_threads(b->cpu), b->work.items));
}

/* Each box has weights of its own. The pass has been built once already, so only memory can fail here. */
static pxf_status run_boxes(batch *b)
{
    b->each = calloc((size_t)b->work.items, sizeof *b->each);
    if (!b->each)
        return pxf_out_of_memory();
    pxf_status status = pxf_cpu_parallel(b->cpu, b->work.items, 0, build_item, b);
    for (int item = 0; item < b->work.items && status == PXF_OK; item++)
        status = b->each[item].status == PXF_OK ? PXF_OK : pxf_out_of_memory();
    if (status == PXF_OK)
        status = run_tiles(b);
    for (int item = 0; item < b->work.items; item++)
        free_tilings(&b->each[item]);
    free(b->each);
    return status;
}

static bool is_boxed(const pxf_pass *pass)
{
    for (const pxf_part *part = pass->parts; part < pass->parts + pass->part_count; part++)
        for (int s = 0; s < part->stage_count; s++)
            if (part->stages[s].shape == PXF_SHAPE_RESAMPLE && part->stages[s].resample.boxed)
                return true;
    return false;
}

static pxf_status run(pxf_cpu *cpu, const pxf_pass *pass, void *prepared, const pxf_work *work)
{
    if (!work->boxes || !is_boxed(pass)) {
        batch all = {cpu, pass, *work, prepared, 0};
        all.work.boxes = NULL;
        return run_tiles(&all);
    }
    for (int first = 0; first < work->items; first += BOXES_AT_ONCE) {
        batch some = {cpu, pass, *work, NULL, 0};
        some.work.items = PXF_MIN(work->items - first, BOXES_AT_ONCE);
        some.work.buffers += (ptrdiff_t)first * work->buffer_count;
        some.work.boxes += first;
        PXF_TRY(run_boxes(&some));
    }
    return PXF_OK;
}

static void discard(pxf_cpu *cpu, void *prepared)
{
    (void)cpu;
    free_tilings(prepared);
    free(prepared);
}

static pxf_status prepare(pxf_cpu *cpu, const pxf_pass *pass, void **prepared)
{
    tilings *made = calloc(1, sizeof *made);
    if (!made)
        return pxf_out_of_memory();
    pxf_status status = build(made, cpu, pass, NULL, pxf_cpu_threads(cpu));
    for (int p = 0; p < pass->part_count && status == PXF_OK; p++)
        status = pxf_tiling_tabulate(&made->of[p], cpu);
    if (status == PXF_OK)
        *prepared = made;
    else
        discard(cpu, made);
    return status;
}

const pxf_cpu_schedule pxf_cpu_tiles = {prepare, discard, run};
