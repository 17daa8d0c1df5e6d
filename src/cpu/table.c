/* Parts in which each byte of the result depends only on the byte at its place in an input. Such a part runs
 * its stages once, on every value of a byte, and from then on looks the results up. */
#include "cpu/tiling.h"
#include "filters/list.h"

#include <stdlib.h>
#include <string.h>

/* ---- What depends on what ---- */

/* A value's origin is the one loaded value that it is a function of, or one of these. */
enum { CONSTANT = -1, SEVERAL = -2 };

static pxf_value join(pxf_value a, pxf_value b)
{
    return a == CONSTANT || a == b ? b : b == CONSTANT ? a : SEVERAL;
}

static pxf_value origin_of(const pxf_stage *stage, int c, const pxf_value *origins)
{
    if (stage->shape == PXF_SHAPE_POINT)
        return pxf_formula_is_curve(stage->formula->id) ? origins[stage->in[c]] : SEVERAL;
    pxf_value origin = CONSTANT;
    for (int j = 0; j < stage->inputs; j++) {
        /* What was loaded is finite, so a weight of zero makes nothing of it. */
        const bool idle = stage->params[5 * c + j] == 0 && origins[stage->in[j]] == stage->in[j];
        if (stage->mask >> (4 * c + j) & 1 && !idle)
            origin = join(origin, origins[stage->in[j]]);
    }
    return origin;
}

/* The buffer that each sample of a STORE is from, unless constant, at the same place; or -1. */
static int source_of(const pxf_stage *store, const pxf_part *part, const pxf_value *origins)
{
    int buffer = -1;
    for (int i = 0; i < store->inputs; i++) {
        const pxf_value origin = origins[store->in[i]];
        if (origin == CONSTANT)
            continue;
        if (origin == SEVERAL)
            return -1;
        const pxf_channel *from = &part->stages[PXF_STAGE_OF(origin)].channel[PXF_CHANNEL_OF(origin)];
        if (from->step != store->channel[i].step || from->offset != store->channel[i].offset ||
            (buffer >= 0 && from->buffer != buffer))
            return -1;
        buffer = from->buffer;
    }
    return store->inputs == store->channel[0].step ? buffer : -1;
}

/* Sets each STORE's `source_buffer`, and returns whether all have one. */
static bool find_sources(pxf_tiling *tiling, const pxf_part *part, pxf_value *origins)
{
    for (int s = 0; s < part->stage_count; s++) {
        const pxf_stage *stage = &part->stages[s];
        for (int c = 0; c < stage->outputs && stage->shape != PXF_SHAPE_STORE; c++)
            origins[PXF_VALUE(s, c)] =
                stage->shape == PXF_SHAPE_LOAD ? PXF_VALUE(s, c) : origin_of(stage, c, origins);
    }
    bool found = true;
    for (pxf_node *node = tiling->nodes; node < tiling->nodes + tiling->node_count; node++)
        if (node->kind == PXF_NODE_STORE) {
            node->source_buffer = source_of(node->stage, part, origins);
            found &= node->source_buffer >= 0;
        }
    return found;
}

/* ---- Running the stages ---- */

/* 256 pixels of up to four bytes. */
typedef uint8_t ramp[256 * PXF_MAX_CHANNELS];

typedef struct trial {
    const pxf_tiling *tiling;
    ramp *ramps; /* one for each node */
} trial;

static void run_trial(void *data, int64_t index, void *scratch)
{
    (void)index;
    const trial *t = data;
    for (int n = 0; n < t->tiling->node_count; n++) {
        const pxf_node *node = &t->tiling->nodes[n];
        for (int value = 0; value < 256 && node->kind == PXF_NODE_LOAD; value++)
            for (int s = 0; s < node->codec.step; s++)
                t->ramps[n][value * node->codec.step + s] = (uint8_t)value;
    }
    pxf_tiling_try(t->tiling, (char *)t->ramps, sizeof(ramp), 256, scratch);
}

/* False if the samples of a pixel need different tables. */
static bool read_table(const uint8_t *made, int step, pxf_byte_table *table)
{
    *table = (pxf_byte_table){0};
    for (int place = 0; place < PXF_MAX_CHANNELS; place++) {
        const uint8_t *first = made + place % step;
        bool kept = step != 3, constant = step != 3, same = true;
        for (int value = 0; value < 256; value++) {
            kept &= first[value * step] == value;
            constant &= first[value * step] == *first;
            same &= first[value * step] == table->of[value];
        }
        if (kept) {
            table->kept |= 0xffU << 8 * place;
        } else if (constant) {
            table->set |= (uint32_t)*first << 8 * place;
        } else if (same || !table->looked_up) {
            table->looked_up |= 0xffU << 8 * place;
            for (int value = 0; value < 256; value++)
                table->of[value] = first[value * step];
        } else {
            return false;
        }
    }
    return true;
}

/* Leaves only the STOREs, as LOOK_UP nodes, if each can be one. */
static void take_tables(pxf_tiling *tiling, ramp *ramps)
{
    int count = 0;
    for (int n = 0; n < tiling->node_count; n++) {
        pxf_node *node = &tiling->nodes[n];
        if (node->kind == PXF_NODE_STORE && !read_table(ramps[n], node->codec.step, &node->table))
            return;
    }
    for (int n = 0; n < tiling->node_count; n++)
        if (tiling->nodes[n].kind == PXF_NODE_STORE) {
            tiling->nodes[n].kind = PXF_NODE_LOOK_UP;
            tiling->nodes[n].inputs = 0;
            tiling->nodes[count++] = tiling->nodes[n];
        }
    tiling->node_count = count;
}

static bool is_of_bytes(const pxf_part *part)
{
    for (const pxf_stage *stage = part->stages; stage < part->stages + part->stage_count; stage++)
        if (stage->shape <= PXF_SHAPE_STORE && stage->channel[0].sample != PXF_SAMPLE_U8)
            return false;
    return true;
}

pxf_status pxf_tiling_tabulate(pxf_tiling *tiling, pxf_cpu *cpu)
{
    const pxf_part *part = &tiling->part;
    if (!tiling->pointwise || !is_of_bytes(part))
        return PXF_OK;
    pxf_value *origins = calloc((size_t)part->stage_count * PXF_MAX_CHANNELS, sizeof *origins);
    trial t = {tiling, calloc((size_t)tiling->node_count, sizeof(ramp))};
    pxf_status status = origins && t.ramps ? PXF_OK : pxf_out_of_memory();
    if (origins && t.ramps && find_sources(tiling, part, origins)) {
        status = pxf_cpu_parallel(cpu, 1, tiling->scratch_bytes, run_trial, &t);
        if (status == PXF_OK)
            take_tables(tiling, t.ramps);
    }
    free(origins);
    free(t.ramps);
    return status;
}
