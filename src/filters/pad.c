/* pad: the picture on a larger canvas. */
#include "filters/geometry.h"

PXF_FILTER(pad, PXF_PLANES, "Puts the picture on a larger canvas",
           PXF_INTEGER(width, PXF_AUTO, 1, PXF_MAX_SIDE,
                       "Of the canvas; auto leaves a margin of x on each side"),
           PXF_INTEGER(height, PXF_AUTO, 1, PXF_MAX_SIDE,
                       "Of the canvas; auto leaves a margin of y above and below"),
           PXF_INTEGER(x, PXF_AUTO, 0, PXF_MAX_SIDE, "Where the picture starts; auto centres it"),
           PXF_INTEGER(y, PXF_AUTO, 0, PXF_MAX_SIDE, "Where the picture starts; auto centres it"),
           PXF_COLOR_OPTION,
           PXF_OPTION(border, CHOICE, PXF_BORDER_FILL, 0, 0, "mirror|clamp|fill", 1, "What the margin shows"))

static pxf_status check(const void *options, const pxf_literal *arguments)
{
    (void)options;
    return pxf_check_color(&arguments[PXF_INDEX(pad, color)]);
}

static bool fit(float start, float length, int size, int sub, int *from, int *canvas)
{
    *canvas = !isnan(length) ? (int)length : isnan(start) ? size : size + 2 * (int)start;
    *from = isnan(start) ? pxf_centered(*canvas - size, sub) : (int)start;
    return size <= *canvas && *from + size <= *canvas;
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const pad_options *o = call->options;
    pxf_box box;
    bool across = fit(o->x, o->width, frame->desc.width, frame->space.chroma_x, &box.x, &box.width);
    bool down = fit(o->y, o->height, frame->desc.height, frame->space.chroma_y, &box.y, &box.height);
    if (!across || !down)
        return pxf_fail(PXF_ERROR_CHAIN, "pad: the %dx%d picture at (%d, %d) is not inside %dx%d",
                        frame->desc.width, frame->desc.height, box.x, box.y, box.width, box.height);
    pxf_frame_place(call->graph, frame, box, (pxf_border)o->border, &call->arguments[PXF_INDEX(pad, color)]);
    return PXF_OK;
}

PXF_DEFINE_FILTER(pad, .build = build, .check = check);
