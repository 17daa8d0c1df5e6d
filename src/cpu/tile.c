/* Making one tile: each STORE asks for a row, and each node asks its inputs for the rows that it lacks. */
#include "cpu/tiling.h"

typedef struct tile {
    const pxf_tiling *tiling;
    const pxf_cpu_isa *isa;
    const pxf_node *nodes;
    const pxf_binding *buffers;
    int frame;
    char *scratch;
    pxf_ring *rings;
    pxf_extent *columns;
} tile;

/* The row of a node that is being made. */
typedef struct row {
    const pxf_node *node;
    int x, y, count;
    float *out[PXF_MAX_CHANNELS];
} row;

static void make_row(const tile *t, int n, int y, float *slot);

/* ---- Reading inputs ---- */

/* The slots of some rows of a node, which are made if they are not there. */
static inline float *const *fetch(const tile *t, int n, pxf_extent rows)
{
    pxf_ring *ring = &t->rings[n];
    const int size = t->nodes[n].ring;
    float *const *slots = ring->slots + (size > 1 ? (unsigned)rows.low % (unsigned)size : 0);
    if (rows.low < ring->held.low || rows.low > ring->held.high)
        ring->held = (pxf_extent){rows.low, rows.low};
    if (rows.high > ring->held.high) {
        for (int y = ring->held.high; y < rows.high; y++)
            make_row(t, n, y, slots[y - rows.low]);
        ring->held = (pxf_extent){PXF_MAX(ring->held.low, rows.high - size), rows.high};
    }
    return slots;
}

/* From a slot to column x of a value's channel. */
static inline ptrdiff_t offset_of(const tile *t, pxf_value value, int x)
{
    unsigned n = PXF_STAGE_OF((unsigned)value);
    return PXF_CHANNEL_OF((unsigned)value) * t->nodes[n].stride + x - t->columns[n].low;
}

/* Sets slots[i] to the slots of those rows of input i. */
static inline void fetch_inputs(const tile *t, const pxf_node *node, pxf_extent rows, float *const **slots)
{
    for (int i = 0, last = -1; i < node->inputs; i++) {
        int n = (int)PXF_STAGE_OF((unsigned)node->in[i]);
        slots[i] = n == last ? slots[i - 1] : fetch(t, n, rows);
        last = n;
    }
}

/* Sets in[i] to column x of row y of input i. */
static inline void fetch_row(const tile *t, const pxf_node *node, int x, int y, float **in)
{
    float *const *slots[PXF_NODE_INPUTS];
    fetch_inputs(t, node, (pxf_extent){y, y + 1}, slots);
    for (int i = 0; i < node->inputs; i++)
        in[i] = *slots[i] + offset_of(t, node->in[i], x);
}

static inline int index_inside(int i, int size, pxf_border border)
{
    return border == PXF_BORDER_MIRROR ? pxf_mirror(i, size) : pxf_clamp_index(i, size);
}

/* Fills those of columns [low, high) that are outside a row of `size`. `at` is its column x. Readers' borders
 * differ, so each does this just before it reads. */
static inline void add_border(float *at, int x, int low, int high, int size, pxf_border border)
{
    for (int i = low; i < 0; i++)
        at[i - x] = at[index_inside(i, size, border) - x];
    for (int i = size; i < high; i++)
        at[i - x] = at[index_inside(i, size, border) - x];
}

/* Room for a pointer to each row that a node reads. */
static const float **row_list(const tile *t, const pxf_node *node)
{
    return (const float **)(t->scratch + node->pointers_at) + 2 * node->ring;
}

/* ---- Memory ---- */

static char *pixels_at(const tile *t, const row *r, bool writing)
{
    const pxf_node *node = r->node;
    const pxf_binding *buffer = &t->buffers[node->stage->channel[0].buffer];
    char *pixels = buffer->data + r->y * buffer->pitch + (ptrdiff_t)r->x * node->codec.bytes;
    /* A tile's rows are too short for the processor to see what is coming. */
    if (r->y + 2 < node->height && t->tiling->strips > 1)
        for (int at = 0; at < r->count * node->codec.bytes; at += 64)
            writing ? __builtin_prefetch(pixels + 2 * buffer->pitch + at, 1, 2)
                    : __builtin_prefetch(pixels + 2 * buffer->pitch + at, 0, 2);
    return pixels;
}

static void store(const tile *t, const row *r)
{
    float *in[PXF_NODE_INPUTS];
    fetch_row(t, r->node, r->x, r->y, in);
    t->isa->pack(&r->node->codec, pixels_at(t, r, true), (const float *const *)in, r->count);
}

/* ---- Pixel by pixel ---- */

static void affine(const tile *t, const row *r, float *const *in)
{
    const pxf_stage *stage = r->node->stage;
    for (int c = 0; c < stage->outputs; c++) {
        const float *rows[PXF_MAX_CHANNELS];
        float weights[PXF_MAX_CHANNELS];
        int taps = 0;
        for (int j = 0; j < stage->inputs; j++)
            if (stage->mask >> (4 * c + j) & 1) {
                rows[taps] = in[j];
                weights[taps++] = stage->params[5 * c + j];
            }
        t->isa->sum(r->out[c], rows, 0, weights, taps, stage->params[5 * c + 4], r->count);
    }
}

static pxf_cpu_call call_for(const tile *t, const row *r, const float *const *in)
{
    const pxf_stage *stage = r->node->stage;
    return (pxf_cpu_call){.params = stage->params,
                          .table = stage->table,
                          .in = in,
                          .out = r->out,
                          .x = r->x,
                          .y = r->y,
                          .count = r->count,
                          .width = stage->width,
                          .height = stage->height,
                          .frame = t->frame + stage->time,
                          .radius = stage->radius};
}

static void point(const tile *t, const row *r, float *const *in, const int *xs, const int *ys)
{
    const pxf_node *node = r->node;
    const float *rows[PXF_NODE_INPUTS];
    for (int c = 0; c < PXF_MAX_CHANNELS; c++) {
        int second = node->outputs + c;
        rows[c] = c < node->outputs ? in[c] : NULL;
        rows[PXF_MAX_CHANNELS + c] = second < node->inputs ? in[second] : (const float *)t->tiling->zeros;
    }
    pxf_cpu_call call = call_for(t, r, rows);
    call.xs = xs;
    call.ys = ys;
    r->node->formula(&call);
}

/* ---- Windows ---- */

static void window(const tile *t, const row *r)
{
    const pxf_node *node = r->node;
    const int radius = node->stage->radius;
    const pxf_border border = node->stage->border;
    const pxf_extent rows = pxf_node_rows(node, r->y);
    const float **list = row_list(t, node), **next = list;
    float *const *slots[PXF_NODE_INPUTS];
    fetch_inputs(t, node, rows, slots);
    for (int c = 0; c < node->inputs; c++) {
        ptrdiff_t offset = offset_of(t, node->in[c], r->x);
        for (int y = r->y - radius; y <= r->y + radius; y++) {
            float *at = slots[c][index_inside(y, node->height, border) - rows.low] + offset;
            add_border(at, r->x, r->x - radius, r->x + r->count + radius, node->width, border);
            *next++ = at;
        }
    }
    pxf_cpu_call call = call_for(t, r, list);
    node->formula(&call);
}

/* ---- Along rows ---- */

static void along_row(const tile *t, const row *r)
{
    const pxf_node *node = r->node;
    const pxf_stage *stage = node->stage;
    const int end = r->x + r->count, radius = stage->radius;
    const int x = node->kind == PXF_NODE_UPSAMPLE_X     ? r->x / 2
                  : node->kind == PXF_NODE_DOWNSAMPLE_X ? 2 * r->x
                  : node->kind == PXF_NODE_RESAMPLE_X   ? node->taps.starts[r->x]
                                                        : r->x;
    float *in[PXF_NODE_INPUTS];
    fetch_row(t, node, x, r->y, in);
    for (int c = 0; c < node->inputs; c++) {
        if (node->kind == PXF_NODE_CONVOLVE_X) {
            add_border(in[c], x, x - radius, end + radius, node->in_width, PXF_BORDER_MIRROR);
            t->isa->convolve(r->out[c], in[c] - radius, stage->table, 2 * radius + 1, r->count);
        } else if (node->kind == PXF_NODE_UPSAMPLE_X) {
            add_border(in[c], x, x - 1, end / 2 + 1, node->in_width, PXF_BORDER_CLAMP);
            t->isa->upsample(r->out[c], in[c], stage->site_x, r->count);
        } else if (node->kind == PXF_NODE_DOWNSAMPLE_X) {
            add_border(in[c], x, x - 1, 2 * end, node->in_width, PXF_BORDER_CLAMP);
            t->isa->downsample(r->out[c], in[c], stage->site_x, r->count);
        } else {
            t->isa->resample(r->out[c], in[c], x, &node->taps, r->x, r->count);
        }
    }
}

/* ---- Down columns ---- */

/* Sums rows from `first` on, which may be outside the input. */
static void sum_rows(const tile *t, const row *r, int first, const float *weights, int taps,
                     pxf_border border)
{
    const pxf_node *node = r->node;
    const pxf_extent rows = pxf_node_rows(node, r->y);
    float *const *slots[PXF_NODE_INPUTS];
    fetch_inputs(t, node, rows, slots);
    for (int c = 0; c < node->inputs; c++) {
        const float **list = (const float **)slots[c];
        if (rows.high - rows.low < taps) {
            list = row_list(t, node);
            for (int k = 0; k < taps; k++)
                list[k] = slots[c][index_inside(first + k, node->in_height, border) - rows.low];
        }
        t->isa->sum(r->out[c], list, offset_of(t, node->in[c], r->x), weights, taps, 0, r->count);
    }
}

/* More rows than a ring holds are added to the result one by one. */
static void sum_in_instalments(const tile *t, const row *r, pxf_extent rows, const float *weights)
{
    const pxf_node *node = r->node;
    for (int c = 0; c < node->inputs; c++)
        t->isa->sum(r->out[c], row_list(t, node), 0, weights, 0, 0, r->count);
    for (int y = rows.low; y < rows.high; y++) {
        float *in[PXF_NODE_INPUTS];
        fetch_row(t, node, r->x, y, in);
        for (int c = 0; c < node->inputs; c++)
            t->isa->sum(r->out[c], (const float *[]){r->out[c], in[c]}, 0,
                        (float[]){1, weights[y - rows.low]}, 2, 0, r->count);
    }
}

static void down_columns(const tile *t, const row *r)
{
    const pxf_node *node = r->node;
    const pxf_stage *stage = node->stage;
    if (node->kind == PXF_NODE_CONVOLVE_Y) {
        sum_rows(t, r, r->y - stage->radius, stage->table, 2 * stage->radius + 1, PXF_BORDER_MIRROR);
    } else if (node->kind == PXF_NODE_UPSAMPLE_Y) {
        int first;
        float share = pxf_chroma_up(r->y, stage->site_y, &first);
        sum_rows(t, r, first, (float[]){1 - share, share}, 1 + (share != 0), PXF_BORDER_CLAMP);
    } else if (node->kind == PXF_NODE_DOWNSAMPLE_Y) {
        const float site = stage->site_y;
        const float weights[] = {pxf_chroma_down(1, 0, 0, site), pxf_chroma_down(0, 1, 0, site),
                                 pxf_chroma_down(0, 0, 1, site)};
        int skipped = weights[0] == 0;
        sum_rows(t, r, 2 * r->y - 1 + skipped, weights + skipped, 3 - skipped, PXF_BORDER_CLAMP);
    } else {
        const float *weights = node->taps.weights + (size_t)r->y * node->taps.most;
        if (node->taps.counts[r->y] <= PXF_MOST_ROWS)
            sum_rows(t, r, node->taps.starts[r->y], weights, node->taps.counts[r->y], PXF_BORDER_CLAMP);
        else
            sum_in_instalments(t, r, pxf_node_rows(node, r->y), weights);
    }
}

/* ---- Gathering ---- */

static inline row row_of(const tile *t, int n, int y, float *slot)
{
    const pxf_node *node = &t->nodes[n];
    row r = {node, t->columns[n].low, y, t->columns[n].high - t->columns[n].low, {0}};
    for (int c = 0; c < node->outputs; c++)
        r.out[c] = slot + c * node->stride;
    return r;
}

static float *taps_of(const tile *t, pxf_value value)
{
    return t->rings[PXF_STAGE_OF(value)].slots[0] + offset_of(t, value, 0);
}

/* Computes a tapped node at `count` places. */
static void make_taps(const tile *t, int n, const pxf_gathering *g, char *pixels, int count)
{
    row r = row_of(t, n, 0, t->rings[n].slots[0]);
    r.count = count;
    const pxf_node *node = r.node;
    float *in[PXF_NODE_INPUTS];
    for (int i = 0; i < node->inputs; i++)
        in[i] = taps_of(t, node->in[i]);
    if (node->kind == PXF_NODE_LOAD) {
        const pxf_binding *buffer = &t->buffers[node->stage->channel[0].buffer];
        t->isa->collect(pixels, buffer, node->codec.bytes, g->xs, g->ys, count);
        t->isa->unpack(&node->codec, pixels, r.out, count);
    } else if (node->kind == PXF_NODE_AFFINE) {
        affine(t, &r, in);
    } else {
        point(t, &r, in, g->xs, g->ys);
    }
}

static void gather(const tile *t, const row *r)
{
    enum { N = PXF_GATHER_SAMPLES };
    const pxf_node *node = r->node;
    const pxf_stage *stage = node->stage;
    const int taps = stage->method == PXF_NEAREST ? 1 : stage->method == PXF_BILINEAR ? 4 : 16;
    float *floats = (float *)(t->scratch + t->tiling->gather_at);
    int *ints = (int *)floats + 4 * N;
    pxf_gathering g = {.stage = stage,
                       .width = node->in_width,
                       .height = node->in_height,
                       .at = {floats, floats + N},
                       .weights = {floats + 2 * N, floats + 3 * N},
                       .inside = {ints, ints + N},
                       .xs = ints + 2 * N,
                       .ys = ints + 3 * N};
    pxf_cpu_call call = call_for(t, r, NULL);
    call.out = g.at;
    call.width = stage->frame_width;
    call.height = stage->frame_height;
    call.sub_x = stage->sub_x;
    call.sub_y = stage->sub_y;
    call.site_x = stage->site_x;
    call.site_y = stage->site_y;
    for (int done = 0; done < r->count; done += g.count) {
        call.x = r->x + done;
        call.count = g.count = PXF_MIN(PXF_ROUND_UP(r->count - done, PXF_CPU_BLOCK), N / taps);
        node->formula(&call);
        t->isa->locate(&g);
        for (int n = node->first_tapped; n < node - t->nodes; n++)
            make_taps(t, n, &g, (char *)(ints + 4 * N), taps * g.count);
        for (int c = 0; c < node->outputs; c++)
            t->isa->blend(r->out[c] + done, taps_of(t, node->in[c]), stage->fill[c], &g);
    }
}

/* ---- The tile ---- */

static void make_row(const tile *t, int n, int y, float *slot)
{
    const row r = row_of(t, n, y, slot);
    float *in[PXF_NODE_INPUTS];
    switch (r.node->kind) {
    case PXF_NODE_LOAD:
        t->isa->unpack(&r.node->codec, pixels_at(t, &r, false), r.out, r.count);
        break;
    case PXF_NODE_STORE:
        store(t, &r);
        break;
    case PXF_NODE_AFFINE:
        fetch_row(t, r.node, r.x, y, in);
        affine(t, &r, in);
        break;
    case PXF_NODE_POINT:
        fetch_row(t, r.node, r.x, y, in);
        point(t, &r, in, t->tiling->counting, t->tiling->zeros);
        break;
    case PXF_NODE_WINDOW:
        window(t, &r);
        break;
    case PXF_NODE_GATHER:
        gather(t, &r);
        break;
    case PXF_NODE_CONVOLVE_X:
    case PXF_NODE_RESAMPLE_X:
    case PXF_NODE_UPSAMPLE_X:
    case PXF_NODE_DOWNSAMPLE_X:
        along_row(t, &r);
        break;
    default:
        down_columns(t, &r);
    }
}

static void empty_rings(const tile *t)
{
    for (int n = 0; n < t->tiling->node_count; n++) {
        const pxf_node *node = &t->nodes[n];
        float **slots = (float **)(t->scratch + node->pointers_at);
        float *rows = (float *)(t->scratch + node->rows_at) + node->margin;
        for (int s = 0; s < node->ring; s++)
            slots[s] = slots[node->ring + s] = rows + (ptrdiff_t)s * node->outputs * node->stride;
        t->rings[n] = (pxf_ring){.slots = slots};
    }
}

void pxf_tiling_run(const pxf_tiling *tiling, int64_t index, const pxf_binding *buffers, int frame,
                     void *scratch)
{
    pxf_ring *rings = scratch;
    const tile t = {tiling, tiling->isa, tiling->nodes, buffers,
                    frame,   scratch,      rings,          (pxf_extent *)(rings + tiling->node_count)};
    const int left = (int)(index % tiling->strips) * tiling->tile_width;
    const int top = (int)(index / tiling->strips) * tiling->tile_height;
    const int bottom = PXF_MIN(top + tiling->tile_height, tiling->height);
    pxf_tiling_extents(tiling, 0, (pxf_extent){left, PXF_MIN(left + tiling->tile_width, tiling->width)},
                        t.columns);
    empty_rings(&t);
    for (int y = top; y < bottom; y++)
        for (int n = 0; n < tiling->node_count; n++) {
            const pxf_node *node = &t.nodes[n];
            /* A subsampled row waits for the last of its rows. */
            if (node->kind == PXF_NODE_STORE && (node->sub_y == 1 || y & 1 || y + 1 == bottom))
                make_row(&t, n, y >> (node->sub_y - 1), NULL);
        }
}
