/* Making tiles: each STORE asks for a row, and each step asks its inputs for the rows that it lacks. */
#include "cpu/step.h"

/* A tile's rows are too short for the processor to see what is coming, so each asks for a later one. */
enum { ROWS_AHEAD = 2, BYTES_AHEAD = 4096 };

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
    case PXF_NODE_DOWNSAMPLE:
        return step->x * node->stage->sub_x;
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
        step->source[i] = source;
        step->offset[i] = PXF_CHANNEL_OF(in[i]) * source->stride + first_column(step) - source->x;
    }
}

static void start_step(const pxf_tiling *tiling, int n, pxf_extent columns, const pxf_binding *buffers,
                       int frame, char *scratch)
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
    if (node->codec.bytes && buffers) {
        step->memory = buffers[node->buffer];
        step->memory.data += (ptrdiff_t)step->x * node->codec.bytes;
        step->ahead = tiling->pointwise ? BYTES_AHEAD : ROWS_AHEAD * step->memory.pitch;
    }
    if (node->formula)
        step->call = call_for(step, frame);
}

static void move_tile(const pxf_step *step, pxf_extent rows)
{
    const pxf_node *node = step->node;
    const int top = rows.low / node->sub_y, bottom = PXF_DIVIDE_UP(rows.high, node->sub_y);
    pxf_move_box(step->isa, &node->move, &step->buffers[node->source_buffer], node->codec.bytes,
                 node->padding, (pxf_box){step->x, top, step->count, bottom - top},
                 (pxf_binding){step->memory.data + top * step->memory.pitch, step->memory.pitch});
}

static void make_tile(const pxf_tiling *tiling, pxf_extent columns, pxf_extent rows,
                      const pxf_binding *buffers, int frame, void *scratch)
{
    pxf_step *steps = scratch, *stores = NULL;
    pxf_extent *extents = (pxf_extent *)(steps + tiling->node_count);
    pxf_tiling_extents(tiling, 0, columns, extents);
    for (int n = 0; n < tiling->node_count; n++) {
        start_step(tiling, n, extents[n], buffers, frame, scratch);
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

/* ---- Pointwise parts ---- */

/* Makes `count` pixels of row y, from column x on, which may run on into the rows below. */
static void make_run(const pxf_tiling *tiling, pxf_step *steps, int x, int y, ptrdiff_t count)
{
    for (ptrdiff_t done = 0, piece; done < count; done += piece) {
        /* The last two pieces are alike, or the last might be shorter than a vector. */
        const ptrdiff_t left = count - done, most = tiling->tile_width;
        piece = left <= most ? left : left < most + PXF_CPU_BLOCK ? most / 2 : most;
        for (pxf_step *step = steps; step < steps + tiling->node_count; step++) {
            const pxf_binding row = step->memory;
            if (row.data)
                step->memory.data += (x + done) * step->node->codec.bytes;
            step->count = step->call.count = (int)piece;
            step->call.x = tiling->placeless ? 0 : x + (int)done;
            step->held.high = y + 1;
            step->make(step, y, step->slots);
            step->memory = row;
        }
    }
}

static bool has_gaps(const pxf_tiling *tiling, const pxf_binding *buffers)
{
    for (const pxf_node *node = tiling->nodes; node < tiling->nodes + tiling->node_count; node++) {
        const ptrdiff_t row = (ptrdiff_t)tiling->width * node->codec.bytes;
        if (row && buffers[node->buffer].pitch != row)
            return true;
        if (node->kind == PXF_NODE_LOOK_UP && buffers[node->source_buffer].pitch != row)
            return true;
    }
    return false;
}

static void look_up(const pxf_tiling *tiling, const pxf_binding *buffers, int x, int y, ptrdiff_t count)
{
    for (const pxf_node *node = tiling->nodes; node < tiling->nodes + tiling->node_count; node++) {
        const pxf_binding to = buffers[node->buffer], from = buffers[node->source_buffer];
        const ptrdiff_t bytes = node->codec.bytes;
        tiling->isa->look_up(to.data + y * to.pitch + x * bytes, from.data + y * from.pitch + x * bytes,
                             &node->table, count * bytes);
    }
}

static void make_runs(const pxf_tiling *tiling, pxf_extent columns, pxf_extent rows,
                      const pxf_binding *buffers, int frame, void *scratch)
{
    const bool tabulated = tiling->nodes->kind == PXF_NODE_LOOK_UP;
    const ptrdiff_t width = columns.high - columns.low;
    const bool joined = tiling->placeless && width == tiling->width && !has_gaps(tiling, buffers);
    const int height = joined ? rows.high - rows.low : 1;
    for (int n = 0; n < tiling->node_count && !tabulated; n++)
        start_step(tiling, n, (pxf_extent){0, 0}, buffers, frame, scratch);
    for (int y = rows.low; y < rows.high; y += height)
        if (tabulated)
            look_up(tiling, buffers, columns.low, y, width * height);
        else
            make_run(tiling, scratch, columns.low, y, width * height);
}

void pxf_tiling_try(const pxf_tiling *tiling, char *pixels, size_t stride, int count, void *scratch)
{
    pxf_step *steps = scratch;
    for (int n = 0; n < tiling->node_count; n++) {
        start_step(tiling, n, (pxf_extent){0, 0}, NULL, 0, scratch);
        steps[n].memory.data = pixels + n * stride;
    }
    make_run(tiling, steps, 0, 0, count);
}

void pxf_tiling_run(const pxf_tiling *tiling, int64_t task, const pxf_binding *buffers, int frame,
                    void *scratch)
{
    const int64_t to_a_plane = (int64_t)tiling->tasks_across * tiling->bands;
    buffers += task / to_a_plane;
    task %= to_a_plane;
    /* Down first: tasks side by side share cache lines on every row, and should not run at once. */
    const int left = (int)(task / tiling->bands) * tiling->task_width;
    const int right = PXF_MIN(left + tiling->task_width, tiling->width);
    const int top = (int)(task % tiling->bands) * tiling->tile_height;
    const pxf_extent rows = pxf_clip(top, top + tiling->tile_height, tiling->height);
    if (tiling->pointwise) {
        make_runs(tiling, (pxf_extent){left, right}, rows, buffers, frame, scratch);
        return;
    }
    for (int x = left; x < right; x += tiling->tile_width)
        make_tile(tiling, pxf_clip(x, x + tiling->tile_width, right), rows, buffers, frame, scratch);
}
