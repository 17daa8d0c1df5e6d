#include "filters/filter.h"

#include "filters/color.h"
#include "filters/knn.h"

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    pxf_stage stage = pxf_call_stage(call, PXF_SHAPE_WINDOW);
    stage.border = PXF_BORDER_CLAMP;
    pxf_frame_to_rgb(call->graph, frame);
    pxf_frame_premultiply(call->graph, frame, true);
    double gain = KNN_GAIN / ((const knn_options *)call->options)->noise;
    pxf_frame_scale(call->graph, frame, (double[]){gain, gain, gain}, (double[3]){0});
    pxf_frame_filter(call->graph, frame, 1, &stage);
    return PXF_OK;
}

PXF_DEFINE_FILTER(knn, .formula = &pxf_formula_knn, .build = build);
