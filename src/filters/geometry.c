/* Cropping, placing and gathering, for the filters that move pixels. */
#include "filters/geometry.h"

#include "filters/color.h"
#include "filters/resample.h"

static void swap_fields(pxf_frame *frame)
{
    if (frame->desc.fields)
        frame->desc.fields = PXF_TOP_FIELD_FIRST + PXF_BOTTOM_FIELD_FIRST - frame->desc.fields;
}

/* Interlaced chroma rows alternate between the fields, and stay with their luma only in steps of four rows.
 */
static void free_chroma_rows(pxf_graph *graph, pxf_frame *frame, int shift)
{
    if (frame->desc.fields && frame->space.chroma_y > 1 && shift % 4)
        pxf_frame_to_full_chroma(graph, frame);
}

void pxf_frame_crop(pxf_graph *graph, pxf_frame *frame, pxf_box box)
{
    pxf_grid grids[2];
    free_chroma_rows(graph, frame, box.y);
    for (int g = 0, count = pxf_frame_grids(frame, grids); g < count; g++) {
        pxf_grid *grid = &grids[g];
        int x = box.x / grid->sub_x, y = box.y / grid->sub_y;
        pxf_graph_view(graph, grid, x, y, PXF_DIVIDE_UP(box.x + box.width, grid->sub_x) - x,
                       PXF_DIVIDE_UP(box.y + box.height, grid->sub_y) - y, 1);
        /* From an odd pixel, the new chroma samples lie between the old. */
        pxf_visit_regrid(graph, grid,
                         &(pxf_regrid){.from = {box.x % grid->sub_x, box.y % grid->sub_y},
                                       .length = {box.width, box.height},
                                       .span = {box.width, box.height},
                                       .method = PXF_BILINEAR,
                                       .border = PXF_BORDER_FILL});
        pxf_frame_put(frame, grid);
    }
    frame->desc.width = box.width;
    frame->desc.height = box.height;
    if (box.y % 2)
        swap_fields(frame);
}

static void gather_grid(pxf_graph *graph, pxf_grid *grid, const void *data)
{
    const pxf_gather *gather = data;
    pxf_stage stage = gather->stage;
    stage.constants[0] = gather->exact ? PXF_MOVES : 0;
    stage.sub_x = grid->sub_x;
    stage.sub_y = grid->sub_y;
    /* Taken as centred, a chroma sample lands on another whenever its pixels do. */
    stage.site_x = gather->exact ? (float)(grid->sub_x - 1) / 2 : grid->site_x;
    stage.site_y = gather->exact ? (float)(grid->sub_y - 1) / 2 : grid->site_y;
    stage.width = PXF_DIVIDE_UP(gather->width, grid->sub_x);
    stage.height = PXF_DIVIDE_UP(gather->height, grid->field ? grid->sub_y / 2 : grid->sub_y);
    stage.height = pxf_grid_field((pxf_grid){.height = stage.height}, grid->field).height;
    for (int c = 0; c < grid->channels; c++)
        stage.fill[c] = gather->stage.fill[grid->first + c];
    pxf_graph_add(graph, grid, &stage);
}

void pxf_frame_gather(pxf_graph *graph, pxf_frame *frame, const pxf_gather *gather)
{
    pxf_gather own = *gather;
    if (own.stage.method != PXF_NEAREST)
        pxf_frame_premultiply(graph, frame, true);
    pxf_color_in(&frame->space, own.color ? own.color->list : NULL, own.color ? own.color->count : 0,
                 own.stage.fill);
    own.stage.frame_width = frame->desc.width;
    own.stage.frame_height = frame->desc.height;
    pxf_frame_each_grid(graph, frame, 1, !own.exact && own.height > frame->space.chroma_y, gather_grid, &own);
    frame->desc.width = own.width;
    frame->desc.height = own.height;
}

pxf_stage pxf_affine_gather(const double m[6])
{
    pxf_stage stage = {.shape = PXF_SHAPE_GATHER, .formula = &pxf_formula_affine};
    for (int i = 0; i < 6; i++)
        stage.params[i] = (float)m[i];
    return stage;
}

void pxf_frame_place(pxf_graph *graph, pxf_frame *frame, pxf_box box, pxf_border border,
                     const pxf_literal *color)
{
    free_chroma_rows(graph, frame, box.y);
    if (box.x % frame->space.chroma_x || box.y % frame->space.chroma_y)
        pxf_frame_to_full_chroma(graph, frame);
    pxf_gather gather = {pxf_affine_gather((double[]){1, 0, -box.x, 0, 1, -box.y}), box.width, box.height,
                         color, true};
    gather.stage.border = border;
    pxf_frame_gather(graph, frame, &gather);
    if (box.y % 2)
        swap_fields(frame);
}

void pxf_frame_reorient(pxf_graph *graph, pxf_frame *frame, bool transpose, bool mirror_x, bool mirror_y)
{
    int width = transpose ? frame->desc.height : frame->desc.width;
    int height = transpose ? frame->desc.width : frame->desc.height;
    if (transpose && (frame->space.chroma_x != frame->space.chroma_y || frame->desc.fields))
        pxf_frame_to_full_chroma(graph, frame);
    free_chroma_rows(graph, frame, mirror_y ? height : 0);

    double m[6] = {0}, *from_x = &m[transpose ? 3 : 0], *from_y = &m[transpose ? 0 : 3];
    from_x[0] = mirror_x ? -1 : 1;
    from_x[2] = mirror_x ? width - 1 : 0;
    from_y[1] = mirror_y ? -1 : 1;
    from_y[2] = mirror_y ? height - 1 : 0;
    pxf_gather gather = {pxf_affine_gather(m), width, height, NULL, true};
    gather.stage.border = PXF_BORDER_CLAMP;
    pxf_frame_gather(graph, frame, &gather);
    if (transpose)
        frame->desc.fields = PXF_PROGRESSIVE; /* its fields are columns now, which no tag describes */
    else if (mirror_y && height % 2 == 0)
        swap_fields(frame);
}

pxf_status pxf_check_color(const pxf_literal *color)
{
    if (color->count > PXF_MAX_CHANNELS)
        return pxf_fail(PXF_ERROR_CHAIN, "a color is gray, (gray, alpha), (r, g, b) or (r, g, b, alpha)");
    return PXF_OK;
}
