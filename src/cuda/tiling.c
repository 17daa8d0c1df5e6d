/* How a part of a generated pass is laid over threads and shared memory. */
#include "cuda/tiling.h"

enum {
    ALWAYS_TILED_WINDOW = 12, /* the least tile for it fits any card */
    RESERVED_SHARED = 1024,   /* bytes that the driver takes for each thread block */
    LEAST_WIDTH = 32,
    TILE_WIDTH = 128, /* of the output, unless it must be narrower */
};

bool pxf_reads_tile(const pxf_tiling *tiling, const pxf_part *part, const pxf_stage *stage)
{
    if (stage->shape == PXF_SHAPE_RESAMPLE)
        return pxf_shapes_behind(part, stage) & BIT(RESAMPLE);
    if (stage->shape == PXF_SHAPE_SEPARABLE)
        return stage->axis == 0 || pxf_shapes_behind(part, stage) & ~PLAIN;
    return stage->shape == PXF_SHAPE_WINDOW && stage->radius <= tiling->widest_tiled;
}

typedef struct planner {
    const pxf_part *part;
    pxf_tiling *tiling;
    uint32_t phases_of[PXF_MOST_PART_STAGES]; /* which phases make each stage's block */
    unsigned shapes[PXF_MOST_PHASES];         /* the shapes of the stages that each phase makes */
    bool turns;                               /* a stage moves rows to columns */
} planner;

/* The block that suits a stage which reads neighbours: wide where that gives vectors, tall where rows are
 * shared. */
static void suit_block(const planner *p, int index, const pxf_stage *stage, int *x, int *y)
{
    const pxf_part *part = p->part;
    bool tiled = pxf_reads_tile(p->tiling, part, stage);
    pxf_move move;
    int channels = stage->outputs, bytes = pxf_widest_pixel(part, stage);
    *x = 4;
    *y = 1;
    if (pxf_moves_blocks(part, stage, &move)) { /* turned: it is loaded by its columns */
        *x = bytes * channels == 1 && index == 0 ? 8 : bytes <= 4 ? 4 : 2;
        *y = bytes % 2 || (bytes <= 4 && channels <= 2) ? 4 : 2;
    } else if (stage->shape == PXF_SHAPE_GATHER) {
        *x = stage->method == PXF_NEAREST ? 4 : stage->method == PXF_BILINEAR ? 2 : 1;
        *y = stage->method == PXF_BILINEAR ? 2 : 1;
    } else if (pxf_resamples_runs(part, stage) && index > 0) { /* a tile's rows are its share and the taps */
        *x = 2;
        *y = 5;
    } else if (stage->shape == PXF_SHAPE_RESAMPLE) {
        *x = stage->axis == 0 || (!tiled && bytes > 8) ? 1 : 4;
        *y = stage->axis ? 1 + (tiled && pxf_fixed_taps(stage) > 1) : tiled && channels < 4 ? 8 : 4;
    } else if (stage->shape == PXF_SHAPE_WINDOW) {
        *x = tiled ? 4 : 1;
        *y = (stage->radius == 1 && channels == 1) || stage->constants[0] == PXF_MEDIAN ? 2 : 1;
    } else if (stage->axis == 0) {
        *y = channels == 1 ? 2 : 1;
    } else {
        *x = tiled ? 4 : 4 / channels;
        *y = tiled ? (channels > 2 ? 2 : 4) : *x > 1 && bytes > channels && stage->radius <= 3 ? 6 : 8;
    }
}

/* The thread blocks to a multiprocessor that leave a stage the registers that it needs. Every card has 64K.
 */
static int most_resident(const pxf_part *part, const pxf_stage *stage)
{
    if (stage->shape == PXF_SHAPE_SEPARABLE)
        return stage->radius > 12 ? 2 : pxf_widest_pixel(part, stage) >= 16 ? 3 : 4;
    if (stage->shape == PXF_SHAPE_GATHER)
        return stage->method == PXF_BICUBIC && stage->outputs > 2 ? 2 : 4;
    return stage->radius * stage->outputs > 12 || stage->radius > 7 || stage->constants[0] == PXF_MEDIAN ? 2
                                                                                                         : 4;
}

static void choose_block(planner *p, int index)
{
    const pxf_part *part = p->part;
    pxf_phase *phase = &p->tiling->phases[index];
    int bytes = 1, channels = 1, x = 0, y = 0;
    for (int i = 0; i < part->stage_count; i++) {
        const pxf_stage *stage = &part->stages[i];
        if (!(p->phases_of[i] >> index & 1))
            continue;
        pxf_move move;
        bool moves = pxf_moves_blocks(part, stage, &move), straight = moves && move.across[0];
        p->turns |= moves && !straight;
        p->shapes[index] |= straight ? BIT(LOAD) : 1U << stage->shape;
        bytes = PXF_MAX(bytes, pxf_widest_pixel(part, stage));
        channels = PXF_MAX(channels, stage->outputs);
        if (stage->shape == PXF_SHAPE_DOWNSAMPLE) {
            phase->left |= stage->sub_x > 1 && stage->site_x == 0;
            phase->top |= stage->sub_y > 1 && stage->site_y == 0;
        } else if (stage->shape >= PXF_SHAPE_SEPARABLE && !straight) {
            int own_x, own_y;
            suit_block(p, index, stage, &own_x, &own_y);
            x = x ? PXF_MIN(x, own_x) : own_x;
            y = y ? PXF_MIN(y, own_y) : own_y;
        }
    }
    if (!x) { /* about 16 bytes of each row */
        x = index > 0 ? 4 : bytes * channels == 1 ? 16 : bytes < 3 ? 8 : bytes < 8 ? 4 : 2;
        y = 2;
    }
    bool halves = p->shapes[index] & BIT(DOWNSAMPLE);
    if (halves && p->shapes[index] >= BIT(SEPARABLE))
        p->tiling->resident = 2;
    phase->block_x = halves ? PXF_MAX(x, 2) : x;
    phase->block_y = halves ? 2 : y;
}

static pxf_status find_phases(planner *p)
{
    const pxf_part *part = p->part;
    pxf_tiling *tiling = p->tiling;
    tiling->phases[tiling->phase_count++].reader = -1;
    for (int i = part->stage_count - 1; i >= 0; i--) {
        const pxf_stage *stage = &part->stages[i];
        p->phases_of[i] |= stage->shape == PXF_SHAPE_STORE;
        tiling->resident = PXF_MIN(tiling->resident, most_resident(part, stage));
        uint32_t inputs_in = p->phases_of[i];
        if (pxf_reads_tile(tiling, part, stage)) {
            if (tiling->phase_count == PXF_MOST_PHASES)
                return pxf_fail(PXF_ERROR_LIMIT, "a pass has more than %d windows", PXF_MOST_PHASES);
            inputs_in = 1U << tiling->phase_count;
            tiling->phases[tiling->phase_count++].reader = i;
            tiling->stretchy |= stage->shape == PXF_SHAPE_RESAMPLE;
        } else if (stage->shape == PXF_SHAPE_UPSAMPLE || stage->shape >= PXF_SHAPE_SEPARABLE) {
            inputs_in = 0;
        }
        for (int k = 0; k < stage->inputs; k++)
            p->phases_of[PXF_STAGE_OF(stage->in[k])] |= inputs_in;
    }
    for (int index = 0; index < tiling->phase_count; index++)
        choose_block(p, index);
    return PXF_OK;
}

/* A window's tile covers what each phase that uses the window needs. */
static void cover_readers(const planner *p, int index, int width)
{
    pxf_phase *phase = &p->tiling->phases[index];
    const pxf_stage *stage = &p->part->stages[phase->reader];
    bool window = stage->shape == PXF_SHAPE_WINDOW;
    int across = window || stage->axis == 0 ? stage->radius : 0,
        down = window || stage->axis ? stage->radius : 0;
    int bottom = 0;
    phase->halo_x = phase->halo_y = 0;
    for (int u = 0; u < index; u++) {
        const pxf_phase *user = &p->tiling->phases[u];
        if (!(p->phases_of[phase->reader] >> u & 1))
            continue;
        phase->halo_x = PXF_MAX(phase->halo_x, user->halo_x + PXF_ROUND_UP(across + user->left, 4));
        phase->halo_y = PXF_MAX(phase->halo_y, user->halo_y + user->top + down);
        bottom = PXF_MAX(bottom, user->rows - user->halo_y + down);
    }
    bool pairs = p->shapes[index] & BIT(UPSAMPLE); /* its blocks start on even rows */
    phase->halo_y += pairs && phase->halo_y % 2;
    phase->columns = width + 2 * phase->halo_x;
    phase->rows = phase->halo_y + bottom;
}

/* Lays out the windows' tiles for an output tile. Returns their floats. */
static int lay_out_windows(const planner *p, pxf_tiling *tiling, int width, int height)
{
    int floats = 0;
    tiling->width = tiling->phases[0].columns = width;
    tiling->height = tiling->phases[0].rows = height;
    for (int index = 1; index < tiling->phase_count; index++) {
        pxf_phase *phase = &tiling->phases[index];
        const pxf_stage *stage = &p->part->stages[phase->reader];
        if (stage->shape == PXF_SHAPE_RESAMPLE)
            continue;
        cover_readers(p, index, width);
        phase->rows = PXF_ROUND_UP(phase->rows, phase->block_y);
        phase->offset = floats;
        floats += phase->columns * phase->rows * stage->inputs;
    }
    return floats;
}

/* Puts the RESAMPLEs' tiles behind the first `floats`, and narrows the output tile to what their rows hold.
 * Returns the total. */
static int lay_out_resamples(const pxf_part *part, pxf_tiling *tiling, int floats)
{
    for (int index = 1; index < tiling->phase_count; index++) {
        pxf_phase *phase = &tiling->phases[index];
        const pxf_stage *stage = &part->stages[phase->reader];
        if (stage->shape != PXF_SHAPE_RESAMPLE)
            continue;
        phase->halo_x = 4 * tiling->phases[0].left;
        phase->halo_y = 4 * tiling->phases[0].top;
        while (stage->axis == 0 &&
               pxf_resample_extent(stage, tiling->width + phase->halo_x) > PXF_SKEWED_PITCH)
            tiling->width -= tiling->width > 32 ? 32 : 16;
        int height = tiling->height + phase->halo_y;
        phase->columns = stage->axis ? TILE_WIDTH + phase->halo_x : PXF_SKEWED_PITCH;
        phase->rows =
            stage->axis ? (int)PXF_ROUND_UP(pxf_resample_extent(stage, height), phase->block_y) : height;
        int stride = (int)(pxf_inputs_per_output(&stage->resample) + 0.5);
        phase->skew = stride ? PXF_MIN(stride & -stride, 8) - 1 : 0;
        phase->offset = floats;
        floats += phase->columns * phase->rows * stage->inputs;
    }
    return floats;
}

/* A resize's tile is as tall as shared memory allows, unless the card then has too few tiles to keep it busy.
 */
static int stretch(const pxf_card *card, const pxf_part *part, pxf_tiling *tiling, int floats, int budget)
{
    bool batch = part->stages[tiling->phases[1].reader].resample.boxed;
    budget += batch ? budget / 4 : 0; /* crops are small, and need little of the L1 cache */
    for (;;) {
        int total = lay_out_resamples(part, tiling, floats);
        int64_t tiles =
            (int64_t)PXF_DIVIDE_UP(part->width, tiling->width) * PXF_DIVIDE_UP(part->height, tiling->height);
        bool too_few = !batch && tiles < 3 * card->multiprocessors;
        if (tiling->height == PXF_LEAST_TILE_HEIGHT || (total <= budget && !too_few))
            return total;
        tiling->height /= 2;
    }
}

/* Halves a tile, keeping it several times as wide as tall. False if it is as small as can be. */
static bool shrink(int *width, int *height)
{
    bool narrow = *width > LEAST_WIDTH && (*width > 4 * *height || *height <= PXF_LEAST_TILE_HEIGHT);
    if (!narrow && *height <= PXF_LEAST_TILE_HEIGHT)
        return false;
    *(narrow ? width : height) /= 2;
    return true;
}

/* One phase: a warp takes a row of blocks. A gather's tile is squarish, as it may read in any direction. */
static void lay_out_alone(const planner *p, pxf_tiling *tiling)
{
    const int x = tiling->phases[0].block_x, y = tiling->phases[0].block_y;
    if (p->turns)
        lay_out_windows(p, tiling, 8 * x, PXF_PASS_THREADS / 8 * y);
    else if (p->shapes[0] & BIT(GATHER))
        lay_out_windows(p, tiling, x == 2 ? 64 : 32, x == 4 ? 64 : 32);
    else
        lay_out_windows(p, tiling, 32 * x, PXF_PASS_THREADS / 32 * y * (1 + (x == 4 && y == 2)));
}

/* Several phases, in the card's shared memory. Returns the floats of it that they take. */
static int lay_out_phases(const pxf_card *card, const planner *p, pxf_tiling *tiling)
{
    /* Several thread blocks share a multiprocessor, so that one computes while another waits. */
    int budget = PXF_MAX(card->shared_per_multiprocessor / 5, 24 << 10) / (int)sizeof(float);
    int width = TILE_WIDTH, height = 32, floats;
    const pxf_phase *last = tiling->phases, *first = last + 1;
    const pxf_stage *reader = &p->part->stages[first->reader];
    if (tiling->phase_count == 2 && p->shapes[1] & BIT(SEPARABLE) && !last->top && last->block_y <= 2) {
        /* A blur alone: its first axis has exactly one block for each thread. */
        width = PXF_PASS_THREADS - 2 * PXF_ROUND_UP(reader->radius + last->left, 4);
        return lay_out_windows(p, tiling, width, first->block_x * first->block_y);
    }
    if (tiling->phase_count == 2 && reader->shape == PXF_SHAPE_WINDOW && reader->radius > 1) {
        /* A costly window has one block for each thread too: that leaves least of the card idle at the end.
         */
        width = 64;
        height = 16 * last->block_y;
        budget = card->shared_per_block / (int)sizeof(float);
        if (reader->radius > ALWAYS_TILED_WINDOW)
            return lay_out_windows(p, tiling, width, height);
    }
    do
        floats = lay_out_windows(p, tiling, width, height);
    while (floats > budget && shrink(&width, &height));
    return tiling->stretchy ? stretch(card, p->part, tiling, floats, budget) : floats;
}

static pxf_status choose(const pxf_card *card, const pxf_part *part, int widest_tiled, pxf_tiling *tiling)
{
    planner p = {.part = part, .tiling = tiling};
    *tiling = (pxf_tiling){.widest_tiled = widest_tiled,
                           .resident = card->threads_per_multiprocessor / PXF_PASS_THREADS};
    PXF_TRY(find_phases(&p));
    if (tiling->phase_count == 1)
        lay_out_alone(&p, tiling);
    else
        tiling->shared_floats = lay_out_phases(card, &p, tiling);
    return PXF_OK;
}

pxf_status pxf_tiling_choose(const pxf_card *card, const pxf_part *part, pxf_tiling *tiling)
{
    const int most_floats = card->shared_per_block / (int)sizeof(float);
    if (part->stage_count > PXF_MOST_PART_STAGES)
        return pxf_fail(PXF_ERROR_LIMIT, "a pass has more than %d stages", PXF_MOST_PART_STAGES);
    PXF_TRY(choose(card, part, INT32_MAX, tiling));
    if (tiling->shared_floats > most_floats)
        PXF_TRY(choose(card, part, ALWAYS_TILED_WINDOW, tiling));
    if (tiling->shared_floats > most_floats)
        return pxf_fail(PXF_ERROR_LIMIT, "a pass needs more shared memory than the card has");
    /* Registers need not be spared for thread blocks that would find no shared memory. */
    int fitting =
        card->shared_per_multiprocessor / (tiling->shared_floats * (int)sizeof(float) + RESERVED_SHARED);
    if (!tiling->stretchy)
        tiling->resident = PXF_MAX(PXF_MIN(tiling->resident, fitting), 1);
    return PXF_OK;
}
