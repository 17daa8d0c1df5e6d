/* Making tiles: each STORE asks for a row, and each step asks its inputs for the rows that it lacks. */
#include "cpu/step.h"

static void make_rows(pxf_step *step, int low, int high)
{
    for (int y = low; y < high; y += step->batch)
        step->make(step, y, step->slots + (y - step->base));
}

float *const *pxf_step_fill(pxf_step *step, pxf_extent rows)
{
    const int low = rows.low & -step->batch, high = (rows.high + step->batch - 1) & -step->batch;
    if ((unsigned)(low - step->base) >= (unsigned)step->ring)
        step->base = low - low % step->ring;
    pxf_extent held = step->held;
    if (high < held.low || low > held.high)
        held = (pxf_extent){low, low};
    if (low < held.low) {
        make_rows(step, low, held.low);
        held = (pxf_extent){low, PXF_MIN(held.high, low + step->ring)};
    }
    if (high > held.high) {
        make_rows(step, held.high, high);
        held = (pxf_extent){PXF_MAX(held.low, high - step->ring), high};
    }
    step->held = held;
    return step->slots + (rows.low - step->base);
}

static pxf_cpu_call call_for(const pxf_step *step, int frame)
{
    const pxf_stage *stage = step->node->stage;
    const bool gathers = step->node->kind == PXF_NODE_GATHER;
    return (pxf_cpu_call){.params = stage->params,
                          .table = stage->table,
                          .in = step->list,
                          .xs = step->tiling->counting,
                          .ys = step->tiling->zeros,
                          .x = step->x,
                          .count = step->count,
                          .width = gathers ? stage->frame_width : stage->width,
                          .height = gathers ? stage->frame_height : stage->height,
                          .frame = frame + stage->time,
                          .radius = stage->radius,
                          .sub_x = stage->sub_x,
                          .sub_y = stage->sub_y,
                          .site_x = stage->site_x,
                          .site_y = stage->site_y};
}

/* The column of its inputs at which a step's loop starts. */
static int first_column(const pxf_step *step)
{
    const pxf_node *node = step->node;
    switch (node->kind) {
    case PXF_NODE_UPSAMPLE:
        return step->x / node->stage->sub_x;
    case PXF_NODE_DOWNSAMPLE_X:
        return 2 * step->x;
    case PXF_NODE_RESAMPLE_X:
        return node->taps.starts[step->x];
    default:
        return node->kind == PXF_NODE_GATHER ? 0 : step->x;
    }
}

static void link_inputs(pxf_step *step, pxf_step *steps)
{
    const pxf_value *in = step->node->in;
    for (int i = 0; i < step->inputs; i++) {
        pxf_step *source = &steps[PXF_STAGE_OF(in[i])];
        step->source[i] = i && PXF_STAGE_OF(in[i]) == PXF_STAGE_OF(in[i - 1]) ? NULL : source;
        step->offset[i] = PXF_CHANNEL_OF(in[i]) * source->stride + first_column(step) - source->x;
    }
}

static void start_step(const pxf_tiling *tiling, int n, pxf_extent columns, const pxf_binding *buffers,
                       char *scratch)
{
    const pxf_node *node = &tiling->nodes[n];
    float **slots = (float **)(scratch + node->pointers_at);
    float *rows = (float *)(scratch + node->rows_at) + node->margin;
    for (int s = 0; s < node->ring; s++)
        slots[s] = slots[node->ring + s] = rows + (ptrdiff_t)s * node->outputs * node->stride;
    pxf_step *step = (pxf_step *)scratch + n;
    *step = (pxf_step){.make = pxf_step_maker(node),
                       .node = node,
                       .isa = tiling->isa,
                       .x = columns.low,
                       .count = columns.high - columns.low,
                       .stride = node->stride,
                       .slots = slots,
                       .ring = node->ring,
                       .batch = node->batch,
                       .inputs = node->inputs,
                       .list = (const float **)slots + 2 * node->ring,
                       .spare = (float *)(scratch + tiling->spare_at),
                       .tiling = tiling,
                       .buffers = buffers};
    link_inputs(step, (pxf_step *)scratch);
    if (node->codec.bytes) {
        step->memory = buffers[node->buffer];
        step->memory.data += (ptrdiff_t)step->x * node->codec.bytes;
    }
}

static void move_tile(const pxf_step *step, pxf_extent rows)
{
    const pxf_node *node = step->node;
    const int top = rows.low / node->sub_y, bottom = PXF_DIVIDE_UP(rows.high, node->sub_y);
    pxf_move_box(step->isa, &node->move, &step->buffers[node->source_buffer], node->codec.bytes,
                 (pxf_box){step->x, top, step->count, bottom - top},
                 (pxf_binding){step->memory.data + top * step->memory.pitch, step->memory.pitch});
}

static void make_tile(const pxf_tiling *tiling, pxf_extent columns, pxf_extent rows,
                      const pxf_binding *buffers, int frame, void *scratch)
{
    pxf_step *steps = scratch, *stores = NULL;
    pxf_extent *extents = (pxf_extent *)(steps + tiling->node_count);
    pxf_tiling_extents(tiling, 0, columns, extents);
    for (int n = 0; n < tiling->node_count; n++) {
        start_step(tiling, n, extents[n], buffers, scratch);
        if (tiling->nodes[n].formula)
            steps[n].call = call_for(&steps[n], frame);
        if (tiling->nodes[n].kind == PXF_NODE_MOVE)
            move_tile(&steps[n], rows);
        if (tiling->nodes[n].kind == PXF_NODE_STORE && !stores)
            stores = &steps[n];
    }
    for (int y = rows.low; y < rows.high && stores; y++)
        for (pxf_step *step = stores; step < steps + tiling->node_count; step++) {
            const pxf_node *node = step->node;
            /* A subsampled row waits for the last of its rows. */
            if (node->kind == PXF_NODE_STORE && (node->sub_y == 1 || y & 1 || y + 1 == rows.high))
                step->make(step, y >> (node->sub_y - 1), NULL);
        }
}

void pxf_tiling_run(const pxf_tiling *tiling, int64_t task, const pxf_binding *buffers, int frame,
                    void *scratch)
{
    const int left = (int)(task % tiling->tasks_across) * tiling->task_width;
    const int right = PXF_MIN(left + tiling->task_width, tiling->width);
    const int top = (int)(task / tiling->tasks_across) * tiling->tile_height;
    for (int x = left; x < right; x += tiling->tile_width)
        make_tile(tiling, pxf_clip(x, x + tiling->tile_width, right),
                  pxf_clip(top, top + tiling->tile_height, tiling->height), buffers, frame, scratch);
}
