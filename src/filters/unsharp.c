#include "filters/filter.h"

#include "filters/blur.h"
#include "filters/unsharp.h"

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    pxf_stage stage = pxf_call_stage(call, PXF_SHAPE_POINT);
    pxf_frame_premultiply(call->graph, frame, true);
    pxf_frame pair[2] = {*frame, *frame};
    pxf_frame_gaussian(call->graph, &pair[1], ((const unsharp_options *)call->options)->sigma);
    pxf_frame_point(call->graph, pair, 2, &stage);
    *frame = pair[0];
    return PXF_OK;
}

PXF_DEFINE_FILTER(unsharp, .formula = &pxf_formula_unsharp, .build = build);
