#include "filters/filter.h"

#include "filters/sobel.h"

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    pxf_stage stage = pxf_call_stage(call, PXF_SHAPE_WINDOW);
    pxf_frame_derivative(call->graph, frame, &stage);
    return PXF_OK;
}

PXF_DEFINE_FILTER(sobel, .formula = &pxf_formula_sobel, .build = build);
