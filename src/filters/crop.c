/* crop: a rectangle of the picture. */
#include "filters/geometry.h"

PXF_FILTER(crop, PXF_PLANES, "Keeps a rectangle",
           PXF_INTEGER(x, PXF_AUTO, 0, PXF_MAX_SIDE, "Its left edge; auto centres it"),
           PXF_INTEGER(y, PXF_AUTO, 0, PXF_MAX_SIDE, "Its top edge; auto centres it"),
           PXF_INTEGER(width, PXF_AUTO, 1, PXF_MAX_SIDE, "auto reaches the right edge"),
           PXF_INTEGER(height, PXF_AUTO, 1, PXF_MAX_SIDE, "auto reaches the bottom edge"))

static bool fit(float start, float length, int size, int sub, int *from, int *count)
{
    *count = !isnan(length) ? (int)length : isnan(start) ? size : size - (int)start;
    *from = isnan(start) ? pxf_centered(size - *count, sub) : (int)start;
    return *count > 0 && *count <= size && *from + *count <= size;
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const crop_options *o = call->options;
    pxf_box box;
    bool across = fit(o->x, o->width, frame->desc.width, frame->space.chroma_x, &box.x, &box.width);
    bool down = fit(o->y, o->height, frame->desc.height, frame->space.chroma_y, &box.y, &box.height);
    if (!across || !down)
        return pxf_fail(PXF_ERROR_CHAIN, "crop: %dx%d at (%d, %d) is not inside the %dx%d picture", box.width,
                        box.height, box.x, box.y, frame->desc.width, frame->desc.height);
    pxf_frame_crop(call->graph, frame, box);
    return PXF_OK;
}

PXF_DEFINE_FILTER(crop, .build = build);
