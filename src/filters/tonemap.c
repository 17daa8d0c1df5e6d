/* tonemap: chooses the curve and the gamut from the tags. */
#include "filters/filter.h"

#include <string.h>

PXF_FILTER(tonemap, PXF_RGB, "Converts PQ or HLG to SDR in BT.709; other pictures pass unchanged",
           PXF_NUMBER(peak, 1000, 203, 10000, "The brightness, in cd/m2, that becomes white"),
           PXF_OPTION(transfer, CHOICE, 0, 0, 0, "auto|pq|hlg", 1, "Of the input; auto reads its tag"))

enum { AUTO, PQ, HLG };

/* Linear light from other primaries to BT.709's. HDR without a tag is BT.2020. */
static const float *gamut_of(int primaries)
{
    static const float bt709[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    static const float p3[9] = {1.224940f, -0.224940f, 0,          -0.042057f, 1.042057f,
                                0,         -0.019638f, -0.078636f, 1.098274f};
    static const float bt2020[9] = {1.660491f,  -0.587641f, -0.072850f, -0.124550f, 1.132900f,
                                    -0.008350f, -0.018151f, -0.100579f, 1.118730f};
    return primaries == PXF_PRIMARIES_BT709 ? bt709 : primaries == PXF_PRIMARIES_P3 ? p3 : bt2020;
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const tonemap_options *o = call->options;
    pxf_image_desc *desc = &frame->desc;
    int transfer = o->transfer != AUTO                  ? (int)o->transfer
                   : desc->transfer == PXF_TRANSFER_PQ  ? PQ
                   : desc->transfer == PXF_TRANSFER_HLG ? HLG
                                                        : AUTO;
    if (transfer == AUTO)
        return PXF_OK;
    pxf_stage stage = {.shape = PXF_SHAPE_POINT,
                       .formula = transfer == PQ ? &pxf_formula_pq : &pxf_formula_hlg,
                       .params = {o->peak / 203}};
    memcpy(&stage.params[1], gamut_of(desc->primaries), 9 * sizeof(float));
    pxf_frame_to_rgb(call->graph, frame);
    pxf_frame_point(call->graph, frame, 1, &stage);
    desc->transfer = PXF_TRANSFER_BT709;
    desc->primaries = PXF_PRIMARIES_BT709;
    desc->matrix = frame->space.matrix = PXF_MATRIX_BT709;
    return PXF_OK;
}

PXF_DEFINE_FILTER(tonemap, .build = build);
