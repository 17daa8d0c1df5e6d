/* invert: the negative. */
#include "filters/color.h"
#include "filters/filter.h"

PXF_FILTER(invert, PXF_PLANES, "The negative; alpha stays")

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    /* In every space, a colour and its negative add up to black plus white. */
    float black[PXF_MAX_CHANNELS] = {0}, white[PXF_MAX_CHANNELS] = {0};
    pxf_frame_premultiply(call->graph, frame, false);
    pxf_color_in(&frame->space, (float[]){0}, 1, black);
    pxf_color_in(&frame->space, (float[]){255}, 1, white);
    pxf_frame_scale(call->graph, frame, (double[]){-1, -1, -1},
                    (double[]){black[0] + white[0], black[1] + white[1], black[2] + white[2]});
    return PXF_OK;
}

PXF_DEFINE_FILTER(invert, .build = build);
