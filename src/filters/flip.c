/* flip: a mirror image. */
#include "filters/geometry.h"

PXF_FILTER(flip, PXF_PLANES, "Mirrors the picture",
           PXF_CHOICE(direction, "horizontal|vertical|both", "Horizontal swaps left and right"))

enum { HORIZONTAL, VERTICAL };

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    int direction = (int)((const flip_options *)call->options)->direction;
    pxf_frame_reorient(call->graph, frame, false, direction != VERTICAL, direction != HORIZONTAL);
    return PXF_OK;
}

PXF_DEFINE_FILTER(flip, .build = build);
