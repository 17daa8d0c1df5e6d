/* How each kind of node makes a row: it fetches its inputs, adds their borders, and calls a loop. */
#include "cpu/step.h"

#include <string.h>

/* ---- Reading inputs ---- */

/* Sets slots[i] to the slots of those rows of input i. Returns how many inputs there are. */
static inline int fetch_inputs(const pxf_step *step, pxf_extent rows, float *const **slots)
{
    const int inputs = step->inputs;
    for (int i = 0; i < inputs; i++)
        slots[i] = i && step->source[i] == step->source[i - 1] ? slots[i - 1]
                                                               : pxf_step_fetch(step->source[i], rows);
    return inputs;
}

/* Likewise sets in[i] to row y of input i. */
static inline int fetch_row(const pxf_step *step, int y, const float **in)
{
    const int inputs = step->inputs;
    const float *slot = NULL;
    for (int i = 0; i < inputs; i++) {
        if (!i || step->source[i] != step->source[i - 1])
            slot = *pxf_step_fetch(step->source[i], (pxf_extent){y, y + 1});
        in[i] = slot + step->offset[i];
    }
    return inputs;
}

static inline int index_inside(int i, int size, pxf_border border)
{
    return border == PXF_BORDER_MIRROR ? pxf_mirror(i, size) : pxf_clamp_index(i, size);
}

/* Fills those of columns [low, high) that are outside a row of `size`. `row` is at its column x. Readers'
 * borders differ, so each does this just before it reads. */
static inline void add_border(const float *row, int x, int low, int high, int size, pxf_border border)
{
    float *at = (float *)row;
    for (int i = low; i < 0; i++)
        at[i - x] = at[index_inside(i, size, border) - x];
    for (int i = size; i < high; i++)
        at[i - x] = at[index_inside(i, size, border) - x];
}

static inline void reverse_four(float *to, const float *from)
{
    float __attribute__((vector_size(16))) four;
    memcpy(&four, from, sizeof four);
    four = (__typeof__(four)){four[3], four[2], four[1], four[0]};
    memcpy(to, &four, sizeof four);
}

/* The same for a mirrored border that is narrower than the row. The margins have room for whole fours. */
static void add_wide_border(const float *row, int x, int low, int high, int size)
{
    float *at = (float *)row;
    for (int i = 0; i < -low; i += 4)
        reverse_four(at + (-i - 4 - x), at + (i + 1 - x));
    for (int i = 0; i < high - size; i += 4)
        reverse_four(at + (size + i - x), at + (size - i - 5 - x));
}

/* The slots of `count` rows from `first` on, which may be outside the `rows` that were fetched. */
static inline const float *const *with_border(const pxf_step *step, float *const *slots, pxf_extent rows,
                                              int first, int count, pxf_border border)
{
    if (rows.high - rows.low == count)
        return (const float *const *)slots;
    for (int k = 0; k < count; k++) {
        int y = index_inside(first + k, step->node->in_height, border);
        step->list[k] = slots[pxf_clamp_index(y - rows.low, rows.high - rows.low)];
    }
    return step->list;
}

/* ---- Memory ---- */

static void load(pxf_step *step, int y, float *const *slots)
{
    float *slot = *slots,
          *out[] = {slot, slot + step->stride, slot + 2 * step->stride, slot + 3 * step->stride};
    const pxf_binding memory = step->memory;
    step->isa->unpack(&step->node->codec, memory.data + y * memory.pitch, out, step->count, step->ahead);
}

static void store(pxf_step *step, int y, float *const *slots)
{
    (void)slots;
    const float *in[PXF_CODEC_ROWS];
    const pxf_binding memory = step->memory;
    const int inputs = fetch_row(step, y, in);
    in[inputs] = (const float *)step->tiling->zeros;
    step->isa->pack(&step->node->codec, memory.data + y * memory.pitch, in, step->count, step->ahead);
}

/* ---- Pixel by pixel ---- */

static void affine(pxf_step *step, int y, float *const *slots)
{
    const pxf_stage *stage = step->node->stage;
    const float *in[PXF_NODE_INPUTS];
    const int inputs = fetch_row(step, y, in);
    if (inputs == 3 && step->node->used == 7 && stage->mask == 0x777) {
        step->isa->transform(*slots, step->stride, in, stage->params, step->count);
        return;
    }
    for (int c = 0; c < stage->outputs; c++) {
        const float *rows[PXF_MAX_CHANNELS];
        float weights[PXF_MAX_CHANNELS];
        int taps = 0;
        for (int j = 0; j < inputs; j++) {
            rows[taps] = in[j];
            weights[taps] = stage->params[5 * c + j];
            taps += stage->mask >> (4 * c + j) & 1;
        }
        if (step->node->used >> c & 1)
            step->isa->sum(*slots + c * step->stride, rows, 0, weights, taps, stage->params[5 * c + 4],
                           step->count);
    }
}

static inline void call_formula(pxf_step *step, int y, float *slot)
{
    step->call.y = y;
    step->call.out = slot;
    step->call.stride = step->stride;
    step->node->formula(&step->call);
}

static void point(pxf_step *step, int y, float *const *slots)
{
    const int channels = step->node->outputs;
    const float **in = step->list;
    const int inputs = fetch_row(step, y, in);
    for (int i = inputs; i < channels + PXF_MAX_CHANNELS; i++)
        in[i] = (const float *)step->tiling->zeros;
    call_formula(step, y, *slots);
}

/* ---- Windows ---- */

static void window(pxf_step *step, int y, float *const *out)
{
    const pxf_node *node = step->node;
    const int radius = step->call.radius, low = step->x - radius, high = step->x + step->count + radius;
    const pxf_border border = node->stage->border;
    const pxf_extent rows = pxf_node_rows(node, PXF_NODE_WINDOW, y);
    const float **next = step->list;
    float *const *slots[PXF_NODE_INPUTS];
    const int inputs = fetch_inputs(step, rows, slots);
    for (int c = 0; c < inputs; c++)
        for (int i = y - radius; i <= y + radius; i++)
            *next++ = slots[c][index_inside(i, node->height, border) - rows.low] + step->offset[c];
    if (low < 0 || high > node->width)
        for (const float **row = step->list; row < next; row++)
            add_border(*row, step->x, low, high, node->width, border);
    call_formula(step, y, *out);
}

/* ---- Along rows ---- */

/* A wide box is a sum of short sums. */
static void box_along_row(const pxf_step *step, float *out, const float *in, int taps)
{
    static const float ones[] = {1, 1, 1, 1, 1, 1, 1};
    const int run = taps < 25 ? 3 : taps < 41 ? 5 : 7;
    const float *terms[2 * PXF_MAX_SEPARABLE_RADIUS + 1];
    int count = 0;
    for (int k = 0; k < taps; k += k + run <= taps ? run : 1)
        terms[count++] = (k + run <= taps ? step->spare : in) + k;
    step->isa->convolve(step->spare, in, ones, run, step->count + taps - run);
    step->isa->sum(out, terms, 0, step->node->stage->table, count, 0, step->count);
}

static void convolve_x(pxf_step *step, int y, float *const *slots)
{
    enum { WIDE_BOX = 9 };
    const pxf_stage *stage = step->node->stage;
    const int radius = stage->radius, x = step->x;
    const float *in[PXF_NODE_INPUTS];
    const int inputs = fetch_row(step, y, in);
    for (int c = 0; c < inputs; c++)
        if (radius > 2 && radius < stage->width)
            add_wide_border(in[c], x, x - radius, x + step->count + radius, stage->width);
        else
            add_border(in[c], x, x - radius, x + step->count + radius, stage->width, PXF_BORDER_MIRROR);
    for (int c = 0; c < inputs; c++)
        if (stage->constants[0] == PXF_EQUAL_WEIGHTS && radius >= WIDE_BOX)
            box_along_row(step, *slots + c * step->stride, in[c] - radius, 2 * radius + 1);
        else
            step->isa->convolve(*slots + c * step->stride, in[c] - radius, stage->table, 2 * radius + 1,
                                step->count);
}

static void resample_x(pxf_step *step, int y, float *const *slots)
{
    const float *in[PXF_NODE_INPUTS];
    const int inputs = fetch_row(step, y, in);
    step->isa->resample(*slots, step->stride, in, inputs, &step->node->taps, step->x, step->count);
}

/* ---- Down columns ---- */

/* Sums rows from `first` on, which may be outside the input. */
static inline void sum_rows(const pxf_step *step, float *out, pxf_extent rows, int first,
                            const float *weights, int taps, pxf_border border)
{
    float *const *slots[PXF_NODE_INPUTS];
    const int inputs = fetch_inputs(step, rows, slots);
    for (int c = 0; c < inputs; c++)
        step->isa->sum(out + c * step->stride, with_border(step, slots[c], rows, first, taps, border),
                       step->offset[c], weights, taps, 0, step->count);
}

static void convolve_y(pxf_step *step, int y, float *const *out)
{
    const pxf_stage *stage = step->node->stage;
    const pxf_extent rows = pxf_node_rows(step->node, PXF_NODE_CONVOLVE_Y, y);
    const int first = y - stage->radius, taps = 2 * stage->radius + 1;
    if (step->batch == 1) {
        sum_rows(step, *out, rows, first, stage->table, taps, PXF_BORDER_MIRROR);
        return;
    }
    float *const *slots[PXF_NODE_INPUTS];
    const int inputs = fetch_inputs(step, rows, slots);
    for (int c = 0; c < inputs; c++) {
        const float *const *in =
            with_border(step, slots[c], rows, first, taps + step->batch - 1, PXF_BORDER_MIRROR);
        if (stage->constants[0] == PXF_EQUAL_WEIGHTS && taps >= step->batch)
            step->isa->box_batch(out, c * step->stride, in, step->offset[c], stage->table[0], taps,
                                 step->batch, step->count);
        else
            step->isa->sum_batch(out, c * step->stride, in, step->offset[c], stage->table, taps, step->count);
    }
}

/* More rows than a ring holds are added to the result one by one. */
static void sum_singly(const pxf_step *step, float *out, pxf_extent rows, const float *weights)
{
    memset(out, 0, (size_t)(step->inputs * step->stride - 2 * step->node->margin) * sizeof *out);
    for (int y = rows.low; y < rows.high; y++) {
        const float *in[PXF_NODE_INPUTS];
        const int inputs = fetch_row(step, y, in);
        for (int c = 0; c < inputs; c++)
            step->isa->sum(out + c * step->stride, (const float *[]){out + c * step->stride, in[c]}, 0,
                           (float[]){1, weights[y - rows.low]}, 2, 0, step->count);
    }
}

static void resample_y(pxf_step *step, int y, float *const *slots)
{
    const pxf_taps *taps = &step->node->taps;
    const pxf_extent rows = pxf_node_rows(step->node, PXF_NODE_RESAMPLE_Y, y);
    const float *weights = taps->weights + (size_t)y * taps->most;
    if (taps->most <= PXF_MOST_ROWS)
        sum_rows(step, *slots, rows, rows.low, weights, taps->counts[y], PXF_BORDER_CLAMP);
    else
        sum_singly(step, *slots, rows, weights);
}

/* ---- Chroma ---- */

static void downsample(pxf_step *step, int y, float *const *out)
{
    const pxf_stage *stage = step->node->stage;
    const pxf_extent rows = pxf_node_rows(step->node, PXF_NODE_DOWNSAMPLE, y);
    const float site = stage->site_y, all[] = {pxf_chroma_down(1, 0, 0, site), pxf_chroma_down(0, 1, 0, site),
                                               pxf_chroma_down(0, 0, 1, site)};
    const int taps = stage->sub_y == 1 ? 1 : 3 - (all[0] == 0), first = stage->sub_y * (y + 1) - taps,
              x = 2 * step->x;
    if (stage->sub_x == 1) {
        sum_rows(step, *out, rows, first, all + 3 - taps, taps, PXF_BORDER_CLAMP);
        return;
    }
    float *const *slots[PXF_NODE_INPUTS];
    const int inputs = fetch_inputs(step, rows, slots);
    for (int c = 0; c < inputs; c++) {
        const float *const *in = with_border(step, slots[c], rows, first, taps, PXF_BORDER_CLAMP);
        for (int k = 0; k < taps; k++)
            add_border(in[k] + step->offset[c], x, x - 1, x + 2 * step->count, step->node->in_width,
                       PXF_BORDER_CLAMP);
        step->isa->downsample(*out + c * step->stride, in, step->offset[c], all + 3 - taps, taps,
                              stage->site_x, step->count);
    }
}

/* Makes rows or, for a STORE, pixels. */
static void convert_yuv(pxf_step *step, int y, float *const *slots)
{
    const pxf_node *node = step->node;
    const pxf_binding luma = step->buffers[node->yuv.buffers[0]];
    int line = y;
    pxf_yuv_row row = {.luma = luma.data + y * luma.pitch,
                       .share =
                           node->upsample->sub_y > 1 ? pxf_chroma_up(y, node->upsample->site_y, &line) : 0,
                       .x = step->x,
                       .count = step->count,
                       .chroma_width = node->chroma_width,
                       .pixels = slots ? NULL : step->memory.data + y * step->memory.pitch,
                       .ahead = {2 * luma.pitch, step->ahead, 2 * step->buffers[node->yuv.buffers[1]].pitch},
                       .spare = (uint32_t *)step->spare};
    for (int k = 0; k < 4; k++) {
        const pxf_binding chroma = step->buffers[node->yuv.buffers[1 + k % 2]];
        row.chroma[k / 2][k % 2] = chroma.data +
                                   pxf_clamp_index(line + k / 2, node->chroma_height) * chroma.pitch +
                                   (node->yuv.interleaved ? k % 2 : 0);
    }
    for (int c = 0; c < 3 && slots; c++)
        row.rows[c] = *slots + c * step->stride;
    step->isa->convert_yuv(&node->yuv, &row);
}

static void upsample(pxf_step *step, int y, float *const *out)
{
    const pxf_stage *stage = step->node->stage;
    const pxf_extent rows = pxf_node_rows(step->node, PXF_NODE_UPSAMPLE, y);
    const int last = rows.high - rows.low - 1, x = step->x / 2, end = (step->x + step->count) / 2 + 1;
    const float share = last ? pxf_chroma_up(y, stage->site_y, &y) : 0.5f;
    if (stage->sub_x == 1) {
        sum_rows(step, *out, rows, rows.low, (float[]){last ? 1 - share : 1, share}, last + 1,
                 PXF_BORDER_CLAMP);
        return;
    }
    float *const *slots[PXF_NODE_INPUTS];
    const int inputs = fetch_inputs(step, rows, slots);
    for (int c = 0; c < inputs; c++) {
        const float *above = slots[c][0] + step->offset[c], *below = slots[c][last] + step->offset[c];
        add_border(above, x, x - (stage->site_x != 0), end, step->node->in_width, PXF_BORDER_CLAMP);
        add_border(below, x, x - (stage->site_x != 0), end, step->node->in_width, PXF_BORDER_CLAMP);
        step->isa->upsample(*out + c * step->stride, above, below, share, stage->site_x, step->count);
    }
}

/* ---- Gathering ---- */

static pxf_gathering gathering_in(const pxf_step *step)
{
    enum { N = PXF_GATHER_SAMPLES };
    const pxf_stage *stage = step->node->stage;
    float *floats = step->spare;
    int *ints = (int *)floats + 4 * N;
    return (pxf_gathering){.stage = stage,
                           .size = {step->node->in_width, step->node->in_height},
                           .taps = stage->method == PXF_NEAREST    ? 1
                                   : stage->method == PXF_BILINEAR ? 2
                                                                   : 4,
                           .at = {floats, floats + N},
                           .weights = {floats + 2 * N, floats + 3 * N},
                           .indices = {ints, ints + N},
                           .inside = {ints + 2 * N, ints + 3 * N},
                           .pixels = (char *)(ints + 4 * N)};
}

/* Tells a formula where each tap is, in the arrays that said where each pixel is from. */
static void place_taps(const pxf_gathering *g, pxf_cpu_call *call)
{
    int *xs = (int *)g->at[0], *ys = (int *)g->at[1];
    call->xs = xs;
    call->ys = ys;
    for (int y = 0; y < g->taps; y++)
        for (int i = 0; i < g->count; i++)
            for (int x = 0; x < g->taps; x++) {
                *xs++ = g->interior ? g->indices[0][i] + x : g->indices[0][x * g->count + i];
                *ys++ = g->interior ? g->indices[1][i] + y : g->indices[1][y * g->count + i];
            }
}

/* Makes the row of each tapped step: `count` taps, for the pixels from (x, y) on. */
static void make_taps(pxf_step *step, const pxf_gathering *g, int x, int y, int count)
{
    const pxf_node *node = step->node;
    for (pxf_step *tap = step - (node - step->tiling->nodes) + node->first_tapped; tap < step; tap++) {
        const int bytes = tap->node->codec.bytes;
        const pxf_binding from = tap->memory;
        tap->count = tap->call.count = count;

        tap->held.high = 1;
        if (tap->node->kind == PXF_NODE_LOAD && node->moves)
            pxf_move_box(step->isa, &node->move, &from, bytes, 0, (pxf_box){x, y, count, 1},
                         (pxf_binding){g->pixels, 0});
        else if (tap->node->kind == PXF_NODE_LOAD)
            step->isa->collect(g, &from, bytes);
        else if (tap->node->kind == PXF_NODE_POINT)
            place_taps(g, &tap->call);
        tap->memory = (pxf_binding){g->pixels, 0};
        tap->make(tap, 0, tap->slots);
        tap->memory = from;
    }
}

static void gather(pxf_step *step, int y, float *const *slots)
{
    const pxf_stage *stage = step->node->stage;
    pxf_gathering g = gathering_in(step);
    const int taps = g.taps * g.taps;
    step->call.y = y;
    step->call.out = g.at[0];
    step->call.stride = g.at[1] - g.at[0];
    for (int done = 0; done < step->count; done += g.count) {
        g.count = PXF_MIN(PXF_ROUND_UP(step->count - done, PXF_CPU_BLOCK), PXF_GATHER_SAMPLES / taps);
        step->call.x = step->x + done;
        step->call.count = g.count;
        step->node->formula(&step->call);
        step->isa->locate(&g);
        make_taps(step, &g, step->x + done, y, taps * g.count);
        const float *in[PXF_NODE_INPUTS];
        const int inputs = fetch_row(step, 0, in);
        for (int c = 0; c < inputs; c++)
            step->isa->blend(*slots + c * step->stride + done, in[c], stage->fill[c], &g);
    }
}

/* A gather that only moves pixels has no need to work out where each is from. */
static void gather_moved(pxf_step *step, int y, float *const *slots)
{
    const pxf_box inside = step->node->move.inside;
    const pxf_gathering g = gathering_in(step);
    const bool fills = step->node->move.border == PXF_BORDER_FILL;
    const int width = y >= inside.y && y < inside.y + inside.height ? inside.width : 0;
    for (int done = 0; done < step->count; done += PXF_GATHER_SAMPLES) {
        const int x = step->x + done, count = PXF_MIN(step->count - done, PXF_GATHER_SAMPLES);
        const int left = fills ? pxf_clamp_index(inside.x - x, count + 1) : 0;
        const int right = fills ? pxf_clamp_index(inside.x + width - x, count + 1) : count;
        make_taps(step, &g, x, y, count);
        const float *in[PXF_NODE_INPUTS];
        const int inputs = fetch_row(step, 0, in);
        for (int c = 0; c < inputs; c++) {
            float *out = *slots + c * step->stride + done;
            if (right - left < count)
                step->isa->sum(out, in, 0, NULL, 0, step->node->stage->fill[c], count);
            memcpy(out + left, in[c] + left, (size_t)(right - left) * sizeof *out);
        }
    }
}

pxf_make_rows *pxf_step_maker(const pxf_node *node)
{
    static pxf_make_rows *const makers[] = {
        [PXF_NODE_LOAD] = load,
        [PXF_NODE_STORE] = store,
        [PXF_NODE_AFFINE] = affine,
        [PXF_NODE_POINT] = point,
        [PXF_NODE_WINDOW] = window,
        [PXF_NODE_GATHER] = gather,
        [PXF_NODE_CONVOLVE_X] = convolve_x,
        [PXF_NODE_CONVOLVE_Y] = convolve_y,
        [PXF_NODE_RESAMPLE_X] = resample_x,
        [PXF_NODE_RESAMPLE_Y] = resample_y,
        [PXF_NODE_UPSAMPLE] = upsample,
        [PXF_NODE_DOWNSAMPLE] = downsample,
    };
    if (node->upsample)
        return convert_yuv;
    return node->kind == PXF_NODE_GATHER && node->moves ? gather_moved : makers[node->kind];
}
