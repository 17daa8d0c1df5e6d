#include "filters/filter.h"

#include "filters/deinterlace.h"

static void mend(pxf_graph *graph, pxf_grid *grid, const void *stage)
{
    for (int c = 0; c < grid->channels; c++) {
        pxf_grid one = {grid->width, grid->height, .channels = 1, .count = 1, .values = {grid->values[c]}};
        pxf_graph_add(graph, &one, stage);
        grid->values[c] = one.values[0];
    }
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    pxf_stage stage = pxf_call_stage(call, PXF_SHAPE_WINDOW);
    float *field = &stage.params[PXF_INDEX(deinterlace, field)];
    if (*field == 0)
        *field = frame->desc.fields == PXF_BOTTOM_FIELD_FIRST ? 2 : 1;
    pxf_frame_premultiply(call->graph, frame, true);
    pxf_frame_each_grid(call->graph, frame, 1, false, mend, &stage);
    frame->desc.fields = PXF_PROGRESSIVE;
    return PXF_OK;
}

PXF_DEFINE_FILTER(deinterlace, .formula = &pxf_formula_deinterlace, .build = build);
