/* transpose: rows become columns. */
#include "filters/geometry.h"

PXF_FILTER(transpose, PXF_PLANES, "Swaps rows and columns")

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    pxf_frame_reorient(call->graph, frame, true, false, false);
    return PXF_OK;
}

PXF_DEFINE_FILTER(transpose, .build = build);
