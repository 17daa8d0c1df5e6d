/* blend and split: two images of one size, mixed or side by side. */
#include "filters/filter.h"

PXF_FILTER(blend, PXF_PLANES, "Mixes in another image of the same size",
           PXF_OPTION(image, IMAGE, PXF_REQUIRED, 0, 0, 0, 1, "in1, ... or a chain in brackets"),
           PXF_NUMBER(amount, 0.5, -10, 10, "The other image's share"))

PXF_FILTER(split, PXF_PLANES, "Shows another image, by default the input, on the left",
           PXF_OPTION(image, IMAGE, 0, 0, 0, 0, 1, "in0, in1, ... or a chain in brackets"),
           PXF_NUMBER(position, 0.5, 0, 1, "Where the two meet, as a share of the width"))

/* Both filters have the image first, and then the formula's one parameter. */
static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    pxf_frame pair[2] = {*frame, call->image(call, 0)};
    if (call->graph->status != PXF_OK)
        return PXF_OK;
    if (pair[1].desc.width != frame->desc.width || pair[1].desc.height != frame->desc.height)
        return pxf_fail(PXF_ERROR_CHAIN,
                        "%s: the other image is %dx%d, but this one is %dx%d; resize one, as in "
                        "[in1 | resize(%d, %d)]",
                        call->filter->info.name, pair[1].desc.width, pair[1].desc.height, frame->desc.width,
                        frame->desc.height, frame->desc.width, frame->desc.height);
    pxf_frame_premultiply(call->graph, &pair[0], true);
    pxf_frame_convert(call->graph, &pair[1], &pair[0].space);
    pxf_stage stage = {.shape = PXF_SHAPE_POINT, .formula = call->filter->formula};
    stage.params[0] = ((const float *)call->options)[1];
    pxf_frame_point(call->graph, pair, 2, &stage);
    *frame = pair[0];
    return PXF_OK;
}

PXF_DEFINE_FILTER(blend, .formula = &pxf_formula_mix, .build = build);
PXF_DEFINE_FILTER(split, .formula = &pxf_formula_wipe, .build = build);
