/* overlay: one image over another. */
#include "filters/geometry.h"
#include "filters/resample.h"

PXF_FILTER(overlay, PXF_PLANES, "Lays another image, with its alpha, over this one",
           PXF_OPTION(image, IMAGE, PXF_REQUIRED, 0, 0, 0, 1, "in1, ... or a chain in brackets"),
           PXF_INTEGER(x, 0, -PXF_MAX_SIDE, PXF_MAX_SIDE, "Where its left edge goes"),
           PXF_INTEGER(y, 0, -PXF_MAX_SIDE, PXF_MAX_SIDE, "Where its top edge goes"),
           PXF_NUMBER(opacity, 1, 0, 1, "Scales its alpha"))

/* Chroma and its alpha go down to the frame's chroma grid, so that what the overlay leaves bare is untouched.
 */
static void subsample(pxf_graph *graph, pxf_frame *top, const pxf_frame *under, pxf_value *chroma_alpha)
{
    pxf_frame alpha = *top;
    alpha.values[1] = alpha.values[2] = top->values[3];
    pxf_frame_move_chroma(graph, top, &under->space);
    pxf_frame_move_chroma(graph, &alpha, &under->space);
    *chroma_alpha = alpha.values[1];
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const overlay_options *o = call->options;
    pxf_graph *graph = call->graph;
    pxf_frame top = call->image(call, PXF_INDEX(overlay, image));
    pxf_frame_premultiply(graph, frame, true);

    /* The frame's own colours, times alpha; outside the overlay, all are zero. */
    pxf_space space = frame->space;
    space.chroma_x = space.chroma_y = 1;
    space.alpha = space.premultiplied = true;
    pxf_frame_convert(graph, &top, &space);
    top.space.family = space.family == PXF_FAMILY_GRAY ? PXF_FAMILY_GRAY : PXF_FAMILY_RGB;
    top.space.range = PXF_RANGE_FULL;
    pxf_frame_place(graph, &top, (pxf_box){(int)o->x, (int)o->y, frame->desc.width, frame->desc.height},
                    PXF_BORDER_FILL, NULL);
    top.desc.fields = frame->desc.fields;

    pxf_grid grids[2];
    int count = pxf_frame_grids(frame, grids);
    pxf_value alpha[2] = {top.values[pxf_space_colors(&space)]};
    if (count == 2)
        subsample(graph, &top, frame, &alpha[1]);
    for (int g = 0; g < count; g++) {
        pxf_grid *grid = &grids[g];
        for (int c = 0; c < grid->channels - grid->alpha; c++)
            grid->values[grid->count++] = top.values[grid->first + c];
        grid->values[grid->count++] = alpha[g];
        pxf_graph_add(
            graph, grid,
            &(pxf_stage){.shape = PXF_SHAPE_POINT, .formula = &pxf_formula_over, .params = {o->opacity}});
        pxf_frame_put(frame, grid);
    }
    return PXF_OK;
}

PXF_DEFINE_FILTER(overlay, .build = build);
