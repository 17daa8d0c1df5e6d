/* resize: antialiased resampling of each plane. */
#include "filters/geometry.h"
#include "filters/resample.h"

PXF_FILTER(resize, PXF_PLANES, "Changes the size; antialiased when it shrinks",
           PXF_INTEGER(width, PXF_AUTO, 1, PXF_MAX_SIDE, "auto keeps the aspect ratio"),
           PXF_INTEGER(height, PXF_AUTO, 1, PXF_MAX_SIDE, "auto keeps the aspect ratio"),
           PXF_OPTION(method, CHOICE, PXF_LANCZOS, 0, 0, "nearest|bilinear|bicubic|lanczos|area", 1,
                      "Bicubic is Catmull-Rom; Lanczos has three lobes"),
           PXF_OPTION(fit, CHOICE, 0, 0, 0, "stretch|pad|crop", 1,
                      "How a picture of another shape fills the size"),
           PXF_COLOR_OPTION)

enum { STRETCH, PAD, CROP };

static pxf_status check(const void *options, const pxf_literal *arguments)
{
    const resize_options *o = options;
    if (isnan(o->width) && isnan(o->height))
        return pxf_fail(PXF_ERROR_CHAIN, "resize needs a width, a height or both");
    return pxf_check_color(&arguments[PXF_INDEX(resize, color)]);
}

static bool takes_boxes(const void *options)
{
    const resize_options *o = options;
    return !isnan(o->width) && !isnan(o->height) && (int)o->fit == STRETCH;
}

/* A size that follows from the other holds whole chroma samples, as encoders want, unless it stays as it was.
 */
static int derived_size(double length, double scale, int sub, int limit)
{
    return (int)fmin(scale == 1 ? length : fmax(round(length * scale / sub), 1) * sub, limit);
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const resize_options *o = call->options;
    const pxf_format_info *format = pxf_format_describe(frame->desc.format);
    const float wanted[2] = {o->width, o->height};
    const int sub[2] = {format->chroma_x, format->chroma_y};
    pxf_regrid regrid = {.length = {call->boxed ? call->box.width : frame->desc.width,
                                    call->boxed ? call->box.height : frame->desc.height},
                         .method = (pxf_method)o->method,
                         .border = PXF_BORDER_FILL,
                         .boxed = call->boxed};
    const double scale[2] = {wanted[0] / regrid.length[0], wanted[1] / regrid.length[1]};
    int canvas[2];
    for (int a = 0; a < 2; a++) {
        canvas[a] = isnan(wanted[a]) ? derived_size(regrid.length[a], scale[!a], sub[a], PXF_MAX_SIDE + 1)
                                     : (int)wanted[a];
        regrid.span[a] = canvas[a];
        if ((int)o->fit == PAD && scale[a] > scale[!a])
            regrid.span[a] = derived_size(regrid.length[a], scale[!a], sub[a], canvas[a]);
        if ((int)o->fit == CROP && scale[a] < scale[!a]) {
            regrid.from[a] = (regrid.length[a] - canvas[a] / scale[!a]) / 2;
            regrid.length[a] = canvas[a] / scale[!a];
        }
    }

    bool same = !call->boxed && regrid.span[0] == frame->desc.width && regrid.span[1] == frame->desc.height;
    if (regrid.method != PXF_NEAREST && !same)
        pxf_frame_premultiply(call->graph, frame, true);
    bool rows_stay = regrid.span[1] == frame->desc.height && regrid.length[1] == frame->desc.height;
    bool by_field = regrid.span[1] > frame->space.chroma_y && !rows_stay;
    pxf_frame_each_grid(call->graph, frame, 1, by_field, pxf_visit_regrid, &regrid);
    frame->desc.width = regrid.span[0];
    frame->desc.height = regrid.span[1];
    if (canvas[0] != regrid.span[0] || canvas[1] != regrid.span[1]) {
        pxf_box box = {pxf_centered(canvas[0] - regrid.span[0], sub[0]),
                       pxf_centered(canvas[1] - regrid.span[1], sub[1]), canvas[0], canvas[1]};
        pxf_frame_place(call->graph, frame, box, PXF_BORDER_FILL, &call->arguments[PXF_INDEX(resize, color)]);
    }
    return PXF_OK;
}

PXF_DEFINE_FILTER(resize, .build = build, .check = check, .takes_boxes = takes_boxes);
