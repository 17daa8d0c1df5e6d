/* rotate: about the centre, by any angle. */
#include "filters/geometry.h"

PXF_FILTER(rotate, PXF_PLANES, "Rotates clockwise about the centre",
           PXF_NUMBER(degrees, PXF_REQUIRED, -1e6, 1e6, "Quarter turns move whole pixels, and lose nothing"),
           PXF_METHOD_OPTION,
           PXF_OPTION(expand, FLAG, PXF_AUTO, 0, 1, 0, 1,
                      "Grow to hold the whole picture; auto does for quarter turns"),
           PXF_BORDER_OPTION, PXF_COLOR_OPTION)

static pxf_status check(const void *options, const pxf_literal *arguments)
{
    (void)options;
    return pxf_check_color(&arguments[PXF_INDEX(rotate, color)]);
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const rotate_options *o = call->options;
    if (fmodf(o->degrees, 90) == 0 && o->expand != 0) {
        int turns = (int)(o->degrees / 90) & 3;
        if (turns)
            pxf_frame_reorient(call->graph, frame, turns % 2, turns <= 2, turns >= 2);
        return PXF_OK;
    }
    double c = cos(o->degrees * M_PI / 180), s = sin(o->degrees * M_PI / 180);
    double width = frame->desc.width, height = frame->desc.height;
    pxf_gather gather = {
        .width = (int)width, .height = (int)height, .color = &call->arguments[PXF_INDEX(rotate, color)]};
    if (o->expand == 1) {
        gather.width = (int)ceil(width * fabs(c) + height * fabs(s));
        gather.height = (int)ceil(width * fabs(s) + height * fabs(c));
    }
    double x = (gather.width - 1) / 2.0, y = (gather.height - 1) / 2.0;
    gather.stage = pxf_affine_gather(
        (double[]){c, s, (width - 1) / 2 - c * x - s * y, -s, c, (height - 1) / 2 + s * x - c * y});
    gather.stage.method = (pxf_method)o->method;
    gather.stage.border = gather.color->count ? PXF_BORDER_FILL : (pxf_border)o->border;
    pxf_frame_gather(call->graph, frame, &gather);
    return PXF_OK;
}

PXF_DEFINE_FILTER(rotate, .build = build, .check = check);
