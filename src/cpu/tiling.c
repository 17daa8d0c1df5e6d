/* From a part's stages to nodes. */
#include "cpu/tiling.h"
#include "cpu/user.h"
#include "filters/list.h"

#include <stdlib.h>
#include <string.h>

typedef struct builder {
    pxf_tiling *tiling;
    pxf_cpu *cpu;
    const pxf_part *part;
    const pxf_box *box;
} builder;

static pxf_status make_taps(const builder *b, pxf_node *node)
{
    pxf_axis axis = node->stage->resample;
    if (b->box)
        axis = node->stage->axis ? pxf_axis_for_box(axis, b->box->y, b->box->height)
                                 : pxf_axis_for_box(axis, b->box->x, b->box->width);
    return pxf_taps_make(&node->taps, &axis, node->kind == PXF_NODE_RESAMPLE_X, b->tiling->isa);
}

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

/* Rows that are made together share their loads, and in a box their sums too. A small window
 * gains only where rows are so short that each would wait for the stores of the stage before. */
static int batch_for(const pxf_stage *separable)
{
    enum { LEAST_RADIUS = 3, SHORT_ROW = 128, MOST_IN_A_BOX = 16 };
    if (separable->radius < (separable->width > SHORT_ROW ? LEAST_RADIUS : 1))
        return 1;
    int batch = PXF_CPU_BATCH;
    while (separable->constants[0] == PXF_EQUAL_WEIGHTS && batch <= separable->radius &&
           batch < MOST_IN_A_BOX)
        batch *= 2;
    return batch;
}

static pxf_status complete(const builder *b, pxf_node *node)
{
    switch (node->kind) {
    case PXF_NODE_GATHER:
        node->moves = pxf_move_of(node->stage, node->in_width, node->in_height, &node->move);
        for (const pxf_node *tap = b->tiling->nodes + node->first_tapped; tap < node; tap++)
            node->moves &= tap->kind != PXF_NODE_POINT; /* which is told where each tap is */
        return find_formula(b, node);
    case PXF_NODE_POINT:
    case PXF_NODE_WINDOW:
        return find_formula(b, node);
    case PXF_NODE_CONVOLVE_Y:
        node->batch = batch_for(node->stage);
        return PXF_OK;
    case PXF_NODE_RESAMPLE_X:
    case PXF_NODE_RESAMPLE_Y:
        return make_taps(b, node);
    default:
        return PXF_OK;
    }
}

static pxf_status append(const builder *b, const pxf_node *node)
{
    pxf_tiling *tiling = b->tiling;
    pxf_node *added = PXF_APPEND(tiling->nodes, tiling->node_count);
    if (!added)
        return PXF_ERROR_MEMORY;
    *added = *node;
    for (int i = 0; i < node->inputs; i++)
        tiling->nodes[PXF_STAGE_OF(node->in[i])].used |= 1U << PXF_CHANNEL_OF(node->in[i]);
    return complete(b, added);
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
    case PXF_SHAPE_UPSAMPLE:
        return PXF_NODE_UPSAMPLE;
    case PXF_SHAPE_DOWNSAMPLE:
        return PXF_NODE_DOWNSAMPLE;
    case PXF_SHAPE_SEPARABLE:
        return stage->axis ? PXF_NODE_CONVOLVE_Y : PXF_NODE_CONVOLVE_X;
    case PXF_SHAPE_RESAMPLE:
        return stage->axis ? PXF_NODE_RESAMPLE_Y : PXF_NODE_RESAMPLE_X;
    default:
        return PXF_NODE_GATHER;
    }
}

/* The node of a stage, with inputs that still count stages. */
static pxf_node node_of(const builder *b, const pxf_stage *stage)
{
    const pxf_stage *input = stage->inputs ? &b->part->stages[PXF_STAGE_OF(stage->in[0])] : stage;
    pxf_node node = {.kind = kind_of(stage),
                     .stage = stage,
                     .width = stage->width,
                     .height = stage->height,
                     .in_width = input->width,
                     .in_height = input->height,
                     .inputs = stage->inputs,
                     .outputs = stage->outputs,
                     .batch = 1,
                     .buffer = stage->channel[0].buffer};
    memcpy(node.in, stage->in, sizeof node.in);
    if (node.kind == PXF_NODE_LOAD) {
        node.codec = pxf_codec_for_unpacking(stage->channel, stage->outputs);
    } else if (node.kind == PXF_NODE_AFFINE) {
        if (!pxf_fold_yuv(&node, b->part))
            pxf_fold_load(&node, b->part);
    } else if (node.kind == PXF_NODE_POINT) {
        pxf_fold_premultiply(&node, b->part);
    } else if (node.kind == PXF_NODE_STORE) {
        node.codec = pxf_codec_for_packing(stage->channel, stage->inputs);
        node.outputs = 0;
        node.sub_x = node.width < b->part->width ? 2 : 1;
        node.sub_y = node.height < b->part->height ? 2 : 1;
        if (!pxf_fold_move(&node, b->part, b->tiling->isa) && !pxf_fold_unpremultiply(&node, b->part) &&
            !pxf_fold_yuv_store(&node, b->part))
            pxf_fold_store(&node, b->part);
    }
    return node;
}

static pxf_status lower(const builder *b, int index, int *made, bool tapped);

static pxf_status lower_inputs(const builder *b, pxf_node *node, int *made, bool tapped)
{
    for (int i = 0; i < node->inputs; i++) {
        int source = PXF_STAGE_OF(node->in[i]);
        PXF_TRY(lower(b, source, made, tapped));
        node->in[i] = PXF_VALUE(made[source] - 1, PXF_CHANNEL_OF(node->in[i]));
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
    pxf_node node = node_of(b, &b->part->stages[index]);
    node.tapped = tapped;
    PXF_TRY(node.kind == PXF_NODE_GATHER ? lower_tapped(b, &node) : lower_inputs(b, &node, made, tapped));
    PXF_TRY(append(b, &node));
    made[index] = b->tiling->node_count;
    return PXF_OK;
}

static void classify(pxf_tiling *tiling, const pxf_part *part)
{
    tiling->pointwise = tiling->placeless = true;
    for (const pxf_stage *stage = part->stages; stage < part->stages + part->stage_count; stage++) {
        tiling->pointwise &= stage->shape <= PXF_SHAPE_POINT;
        tiling->placeless &= stage->shape != PXF_SHAPE_POINT || pxf_formula_is_placeless(stage->formula->id);
    }
    for (int n = 0; n < tiling->node_count; n++)
        tiling->pointwise &= tiling->nodes[n].kind != PXF_NODE_MOVE;
}

pxf_status pxf_tiling_build(pxf_tiling *tiling, pxf_cpu *cpu, const pxf_part *part, const pxf_box *box,
                            int share)
{
    *tiling = (pxf_tiling){.isa = cpu->isa};
    PXF_TRY(pxf_part_flatten(part, &tiling->flat, &tiling->planes));
    tiling->part = tiling->flat.stage_count ? tiling->flat : *part;
    part = &tiling->part;
    tiling->width = part->width;
    tiling->height = part->height;
    const builder b = {tiling, cpu, part, box};
    int *made = calloc((size_t)part->stage_count, sizeof *made);
    pxf_status status = made ? PXF_OK : pxf_out_of_memory();
    for (int s = 0; s < part->stage_count && status == PXF_OK; s++)
        if (part->stages[s].shape == PXF_SHAPE_STORE)
            status = lower(&b, s, made, false);
    free(made);
    classify(tiling, part);
    return status == PXF_OK ? pxf_tiling_lay_out(tiling, share) : status;
}

void pxf_tiling_free(pxf_tiling *tiling)
{
    for (int n = 0; n < tiling->node_count; n++)
        pxf_taps_free(&tiling->nodes[n].taps);
    free(tiling->nodes);
    free(tiling->flat.stages);
    pxf_aligned_free(tiling->counting);
    *tiling = (pxf_tiling){0};
}
