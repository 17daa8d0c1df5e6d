/* Writing a generated kernel: its argument, a function for each part, and that function's phases. */
#include "cuda/emit.h"

#include <stdio.h>
#include <stdlib.h>

extern const char pxf_source_plan_axis_h[], pxf_source_filters_sampling_h[], pxf_source_cuda_channel_h[],
    pxf_source_cuda_channel_cuh[], pxf_source_cuda_block_cuh[], pxf_source_cuda_tile_cuh[],
    pxf_source_cuda_shapes_cuh[], pxf_source_cuda_window_cuh[], pxf_source_cuda_resample_cuh[],
    pxf_source_cuda_move_cuh[], pxf_source_filters_select_h[], pxf_source_cuda_network_cuh[],
    pxf_source_cuda_choose_cuh[];

/* Opens the loop over a phase's blocks. `region` is the code for its corner and size, and `grid` the stage
 * whose size the blocks must lie in. */
static void open_loop(pxf_emitter *e, const pxf_phase *phase, const char *region, int grid)
{
    pxf_emit(
        e,
        "each_block<Area<%d, %d, CLAMPED, %d, 0, %d>, %d>(%s, a.size%d, a.aligned, [&](auto at) PXF_INLINE {",
        phase->block_x, phase->block_y, phase->left, phase->top, !e->tiling.stretchy, region, grid);
}

static void emit_filling(pxf_emitter *e, const pxf_phase *phase)
{
    const pxf_stage *stage = &e->part->stages[phase->reader];
    int id = e->first + phase->reader;
    char region[24];
    snprintf(region, sizeof region, "region%d", id);
    open_loop(e, phase, region, e->first + PXF_STAGE_OF(stage->in[0]));
    pxf_emit_inputs(e, &(pxf_scope){.columns = phase->block_x, .rows = phase->block_y}, phase->reader);
    pxf_emit(e, "put(tile%d, at, in%d);", id, id);
    pxf_emit(e, "});");
}

static void emit_window_phase(pxf_emitter *e, const pxf_phase *phase)
{
    const pxf_stage *stage = &e->part->stages[phase->reader];
    bool window = stage->shape == PXF_SHAPE_WINDOW;
    int id = e->first + phase->reader;
    pxf_emit(e, "const Region region%d = {region.x - %d, region.y - %d, %d, %d};", id, phase->halo_x,
             phase->halo_y, phase->columns, phase->rows);
    pxf_emit(e, "const Tile<%d, %d, false> tile%d = {shared + %d, region%d};", phase->columns, stage->inputs,
             id, phase->offset, id);
    emit_filling(e, phase);
    pxf_emit(e, "finish_tile<%d, %d, %d, %d>(tile%d, region%d, a.size%d);",
             window || !stage->axis ? stage->radius : 0, window || stage->axis ? stage->radius : 0,
             stage->inputs, stage->border == PXF_BORDER_MIRROR, id, id, id);
}

static void emit_resample_phase(pxf_emitter *e, const pxf_phase *phase)
{
    const pxf_stage *stage = &e->part->stages[phase->reader];
    int id = e->first + phase->reader;
    pxf_emit_member(e, "int", "offset", id, &phase->offset, sizeof(int));
    pxf_emit_member(e, "int", "skew", id, &phase->skew, sizeof(int));
    pxf_emit(e, "const Region region%d = inputs_of<%d, %d, %d>(region, weights%d);", id, stage->axis,
             phase->halo_x, phase->halo_y, id);
    pxf_emit(e, "const Tile<%d, %d, %d> tile%d = {shared + a.offset%d, region%d, a.skew%d};", phase->columns,
             stage->inputs, stage->axis == 0, id, id, id, id);
    emit_filling(e, phase);
}

static void emit_last_phase(pxf_emitter *e)
{
    const pxf_part *part = e->part;
    pxf_scope scope = {.columns = e->tiling.phases[0].block_x, .rows = e->tiling.phases[0].block_y};
    if (e->tiling.stretchy)
        pxf_emit(e, "__syncthreads();");
    open_loop(e, e->tiling.phases, "region", e->first + part->stage_count);
    for (int i = 0; i < part->stage_count; i++)
        if (part->stages[i].shape == PXF_SHAPE_STORE)
            pxf_emit_stage(e, &scope, i);
    pxf_emit(e, "});");
}

/* The part itself has the number after its last stage. */
static void emit_part(pxf_emitter *e, int index)
{
    const pxf_part *part = e->part;
    const pxf_tiling *tiling = &e->tiling;
    int id = e->first + part->stage_count, across = PXF_DIVIDE_UP(part->width, tiling->width);
    for (int i = 0; i < part->stage_count; i++)
        pxf_emit_types(e, i);
    pxf_emit_member(e, "Size", "size", id, (int[]){part->width, part->height}, 2 * sizeof(int));
    unsigned numbering[] = {e->out->blocks, (unsigned)across, UINT32_MAX / (unsigned)across};
    pxf_emit_member(e, "Tiling", "tiling", index, numbering, sizeof numbering);
    pxf_emit(e, "PXF_FN void part%d(const Argument &a, float *shared) {", index);
    if (tiling->stretchy) {
        pxf_emit_member(e, "Size", "tile", index, (int[]){tiling->width, tiling->height}, 2 * sizeof(int));
        pxf_emit(e, "const Region region = region_of(a.tiling%d, a.tile%d);", index, index);
    } else {
        pxf_emit(e, "const Region region = region_of(a.tiling%d, {%d, %d});", index, tiling->width,
                 tiling->height);
    }
    for (int i = 0; i < part->stage_count; i++)
        pxf_emit_variables(e, i);
    for (const pxf_phase *phase = &tiling->phases[tiling->phase_count - 1]; phase > tiling->phases; phase--)
        (part->stages[phase->reader].shape == PXF_SHAPE_RESAMPLE ? emit_resample_phase
                                                                 : emit_window_phase)(e, phase);
    emit_last_phase(e);
    pxf_emit(e, "}");
    e->out->blocks += (unsigned)across * (unsigned)PXF_DIVIDE_UP(part->height, tiling->height);
    e->out->shared_bytes =
        PXF_MAX(e->out->shared_bytes, (unsigned)tiling->shared_floats * (unsigned)sizeof(float));
    e->first = id + 1;
}

static void emit_kernel(pxf_emitter *e, int parts, int resident)
{
    pxf_emit(e, "extern \"C\" __global__ void __launch_bounds__(THREADS, %d) pass(const Argument a) {",
             resident);
    pxf_emit(e, "extern __shared__ float4 shared[];");
    pxf_emit(e, "wait_for_earlier_kernels();");
    for (int p = parts - 1; p > 0; p--)
        pxf_emit(e, "if (blockIdx.x >= a.tiling%d.start) return part%d(a, (float *)shared);", p, p);
    pxf_emit(e, "part0(a, (float *)shared);");
    pxf_emit(e, "}");
}

/* Each formula's source has a namespace, so that a user's names clash with nothing. */
static void assemble(const pxf_emitter *e, pxf_text *source)
{
    const char *const schedules[] = {pxf_source_plan_axis_h,       pxf_source_filters_sampling_h,
                                     pxf_source_cuda_channel_h,    pxf_source_cuda_channel_cuh,
                                     pxf_source_cuda_block_cuh,    pxf_source_cuda_tile_cuh,
                                     pxf_source_cuda_shapes_cuh,   pxf_source_cuda_window_cuh,
                                     pxf_source_cuda_resample_cuh, pxf_source_cuda_move_cuh};
    for (int i = 0; i < PXF_COUNT(schedules); i++)
        pxf_text_add(source, schedules[i]);
    if (e->chooses)
        pxf_text_print(source, "%s%s%s", pxf_source_filters_select_h, pxf_source_cuda_network_cuh,
                       pxf_source_cuda_choose_cuh);
    for (int i = 0; i < e->formula_count; i++)
        pxf_text_print(source, "namespace f%d {\n%s\n}\n", i, e->formulas[i]->source);
    pxf_text_print(source,
                   "#line 1 \"pass\"\n"
                   "struct Argument {\n"
                   "    const Plane *items;\n"
                   "    const char *tables, *weights;\n"
                   "    long long item_weights;\n"
                   "    int frame, aligned;\n"
                   "    Plane planes[%d];\n"
                   "%s};\n%s",
                   e->out->plane_count, e->members.data, e->body.data);
}

static pxf_status write_pass(pxf_emitter *e, const pxf_card *card, const pxf_pass *pass)
{
    int resident = INT32_MAX;
    for (int p = 0; p < pass->part_count; p++) {
        e->part = &pass->parts[p];
        PXF_TRY(pxf_tiling_choose(card, e->part, &e->tiling));
        emit_part(e, p);
        resident = PXF_MIN(resident, e->tiling.resident);
    }
    emit_kernel(e, pass->part_count, resident);
    PXF_TRY(e->status);
    PXF_TRY(pxf_text_status(&e->members));
    PXF_TRY(pxf_text_status(&e->body));
    PXF_TRY(pxf_text_status(&e->out->numbers));
    assemble(e, &e->out->source);
    return pxf_text_status(&e->out->source);
}

pxf_status pxf_generate(const pxf_card *card, const pxf_pass *pass, pxf_generated *generated)
{
    pxf_emitter e = {.out = generated};
    pxf_status status = write_pass(&e, card, pass);
    pxf_text_free(&e.members);
    pxf_text_free(&e.body);
    return status;
}

void pxf_generated_free(pxf_generated *generated)
{
    pxf_text_free(&generated->source);
    pxf_text_free(&generated->numbers);
    free(generated->planes);
    free(generated->tables);
    free(generated->axes);
}
