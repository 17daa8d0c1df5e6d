/* From a part's stages to nodes. */
#include "cpu/tiling.h"
#include "cpu/user.h"

#include <stdlib.h>
#include <string.h>

typedef struct builder {
    pxf_tiling *tiling;
    pxf_cpu *cpu;
    const pxf_part *part;
    const pxf_box *box;
} builder;

/* ---- Resampling tables ---- */

static pxf_status fill_taps(pxf_taps *taps, const pxf_axis *axis)
{
    int size = pxf_axis_size(axis), padded = PXF_ROUND_UP(size, PXF_CPU_BLOCK), room = pxf_axis_taps(axis);
    taps->size = size;
    taps->starts = malloc(2 * (size_t)padded * sizeof(int));
    size_t bytes = (size_t)(padded + PXF_CPU_BLOCK) * PXF_ROUND_UP(room, 4) * sizeof(float);
    taps->weights = pxf_aligned_allocate(bytes);
    if (!taps->starts || !taps->weights)
        return pxf_out_of_memory();
    memset(taps->weights, 0, bytes);
    taps->counts = taps->starts + padded;
    taps->most = PXF_ROUND_UP(room, 4);
    for (int i = 0; i < size; i++)
        taps->counts[i] =
            pxf_axis_row(axis, i, &taps->starts[i], taps->weights + (size_t)i * taps->most, 1, room);
    for (int i = size; i < padded; i++) {
        taps->starts[i] = taps->starts[size - 1];
        taps->counts[i] = 0;
    }
    return PXF_OK;
}

/* Drops the taps that no position uses, and orders the rest for the loop along rows. */
static void arrange_taps(pxf_taps *taps, const pxf_cpu_isa *isa)
{
    int padded = PXF_ROUND_UP(taps->size, PXF_CPU_BLOCK), most = 1;
    taps->narrow = true;
    for (int i = 0; i < padded; i++) {
        most = PXF_MAX(most, taps->counts[i]);
        taps->narrow &= (unsigned)(taps->starts[i] - taps->starts[i & -isa->lanes]) < (unsigned)isa->lanes;
    }
    most = taps->narrow ? most : PXF_ROUND_UP(most, 4);
    for (size_t i = 1; i < (size_t)padded; i++)
        memmove(taps->weights + i * most, taps->weights + i * taps->most, (size_t)most * sizeof(float));
    taps->most = most;
    isa->arrange(taps, taps->weights + (size_t)padded * most);
}

static pxf_status make_taps(const builder *b, pxf_node *node)
{
    pxf_axis axis = node->stage->resample;
    if (b->box)
        axis = node->stage->axis ? pxf_axis_for_box(axis, b->box->y, b->box->height)
                                 : pxf_axis_for_box(axis, b->box->x, b->box->width);
    PXF_TRY(fill_taps(&node->taps, &axis));
    if (node->kind == PXF_NODE_RESAMPLE_X)
        arrange_taps(&node->taps, b->tiling->isa);
    return PXF_OK;
}

/* ---- Nodes ---- */

static pxf_status find_formula(const builder *b, pxf_node *node)
{
    const pxf_stage *stage = node->stage;
    const pxf_cpu_formula *formula;
    PXF_TRY(pxf_cpu_formula_of(b->cpu, stage, &formula));
    node->formula =
        node->kind == PXF_NODE_GATHER ? formula->row[0][0] : formula->row[stage->outputs - 1][stage->alpha];
    if (!node->formula)
        return pxf_fail(PXF_ERROR_ARGUMENT, "%s cannot work on %d channels", stage->name, stage->outputs);
    return PXF_OK;
}

static pxf_status complete(const builder *b, pxf_node *node)
{
    switch (node->kind) {
    case PXF_NODE_LOAD:
        node->codec = pxf_codec_for_unpacking(node->stage->channel, node->outputs);
        return PXF_OK;
    case PXF_NODE_STORE:
        node->codec = pxf_codec_for_packing(node->stage->channel, node->inputs);
        node->outputs = 0;
        node->sub_x = node->in_width < b->part->width ? 2 : 1;
        node->sub_y = node->in_height < b->part->height ? 2 : 1;
        node->width = node->in_width;
        node->height = node->in_height;
        return PXF_OK;
    case PXF_NODE_POINT:
    case PXF_NODE_WINDOW:
    case PXF_NODE_GATHER:
        return find_formula(b, node);
    case PXF_NODE_RESAMPLE_X:
    case PXF_NODE_RESAMPLE_Y:
        return make_taps(b, node);
    default:
        return PXF_OK;
    }
}

/* Appends `node` as that kind and size, and makes it ready to be appended again, reading itself. */
static pxf_status append(const builder *b, pxf_node *node, pxf_node_kind kind, int width, int height)
{
    pxf_tiling *tiling = b->tiling;
    pxf_node *added = PXF_APPEND(tiling->nodes, tiling->node_count);
    if (!added)
        return PXF_ERROR_MEMORY;
    *added = *node;
    added->kind = kind;
    node->in_width = added->width = width;
    node->in_height = added->height = height;
    for (int c = 0; c < node->outputs; c++)
        node->in[c] = PXF_VALUE(tiling->node_count - 1, c);
    return complete(b, added);
}

/* Chroma goes down columns first, both ways: that leaves the fewest samples to move along rows. */
static pxf_status append_chroma(const builder *b, pxf_node *node, pxf_node_kind along, pxf_node_kind down)
{
    const pxf_stage *stage = node->stage;
    if (stage->sub_y > 1)
        PXF_TRY(append(b, node, down, node->in_width, stage->height));
    return stage->sub_x > 1 ? append(b, node, along, stage->width, stage->height) : PXF_OK;
}

static pxf_node_kind kind_of(const pxf_stage *stage)
{
    switch (stage->shape) {
    case PXF_SHAPE_LOAD:
        return PXF_NODE_LOAD;
    case PXF_SHAPE_STORE:
        return PXF_NODE_STORE;
    case PXF_SHAPE_AFFINE:
        return PXF_NODE_AFFINE;
    case PXF_SHAPE_POINT:
        return PXF_NODE_POINT;
    case PXF_SHAPE_WINDOW:
        return PXF_NODE_WINDOW;
    case PXF_SHAPE_SEPARABLE:
        return stage->axis ? PXF_NODE_CONVOLVE_Y : PXF_NODE_CONVOLVE_X;
    case PXF_SHAPE_RESAMPLE:
        return stage->axis ? PXF_NODE_RESAMPLE_Y : PXF_NODE_RESAMPLE_X;
    default:
        return PXF_NODE_GATHER;
    }
}

static pxf_status lower(const builder *b, int index, int *made, bool tapped);

static pxf_status lower_inputs(const builder *b, pxf_node *node, int *made, bool tapped)
{
    const pxf_stage *stage = node->stage;
    for (int i = 0; i < stage->inputs; i++) {
        int source = PXF_STAGE_OF(stage->in[i]);
        PXF_TRY(lower(b, source, made, tapped));
        node->in[i] = PXF_VALUE(made[source] - 1, PXF_CHANNEL_OF(stage->in[i]));
        node->in_width = b->part->stages[source].width;
        node->in_height = b->part->stages[source].height;
    }
    return PXF_OK;
}

static pxf_status lower_tapped(const builder *b, pxf_node *node)
{
    int *made = calloc((size_t)b->part->stage_count, sizeof *made);
    if (!made)
        return pxf_out_of_memory();
    node->first_tapped = b->tiling->node_count;
    pxf_status status = lower_inputs(b, node, made, true);
    free(made);
    return status;
}

/* Adds the nodes of a stage and of what it reads. made[stage] is 0, or 1 more than its last node's index. */
static pxf_status lower(const builder *b, int index, int *made, bool tapped)
{
    if (made[index])
        return PXF_OK;
    const pxf_stage *stage = &b->part->stages[index];
    pxf_node node = {.stage = stage, .inputs = stage->inputs, .outputs = stage->outputs, .tapped = tapped};
    PXF_TRY(stage->shape == PXF_SHAPE_GATHER ? lower_tapped(b, &node) : lower_inputs(b, &node, made, tapped));
    if (stage->shape == PXF_SHAPE_UPSAMPLE)
        PXF_TRY(append_chroma(b, &node, PXF_NODE_UPSAMPLE_X, PXF_NODE_UPSAMPLE_Y));
    else if (stage->shape == PXF_SHAPE_DOWNSAMPLE)
        PXF_TRY(append_chroma(b, &node, PXF_NODE_DOWNSAMPLE_X, PXF_NODE_DOWNSAMPLE_Y));
    else
        PXF_TRY(append(b, &node, kind_of(stage), stage->width, stage->height));
    made[index] = b->tiling->node_count;
    return PXF_OK;
}

pxf_status pxf_tiling_build(pxf_tiling *tiling, pxf_cpu *cpu, const pxf_part *part, const pxf_box *box,
                             int share)
{
    *tiling = (pxf_tiling){.isa = cpu->isa, .width = part->width, .height = part->height};
    const builder b = {tiling, cpu, part, box};
    int *made = calloc((size_t)part->stage_count, sizeof *made);
    pxf_status status = made ? PXF_OK : pxf_out_of_memory();
    for (int s = 0; s < part->stage_count && status == PXF_OK; s++)
        if (part->stages[s].shape == PXF_SHAPE_STORE)
            status = lower(&b, s, made, false);
    free(made);
    return status == PXF_OK ? pxf_tiling_lay_out(tiling, share) : status;
}

void pxf_tiling_free(pxf_tiling *tiling)
{
    for (int n = 0; n < tiling->node_count; n++) {
        free(tiling->nodes[n].taps.starts);
        pxf_aligned_free(tiling->nodes[n].taps.weights);
    }
    free(tiling->nodes);
    pxf_aligned_free(tiling->counting);
    *tiling = (pxf_tiling){0};
}
