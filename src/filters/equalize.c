/* equalize: histogram equalisation of gray or luma. See reduce.h. */
#include "filters/filter.h"

#include "filters/reduce.h"

#include <string.h>

/* The levels are the codes of the frame's format, or those of 16 bits if it has floats. */
static equalize_params params_for(const pxf_frame *frame)
{
    pxf_image_desc desc = frame->desc;
    const pxf_format_info *format = pxf_format_describe(desc.format);
    bool floats = format->sample >= PXF_SAMPLE_F16, limited = frame->space.range == PXF_RANGE_LIMITED;
    desc.bits = floats ? 16 : desc.bits ? desc.bits : format->depth;
    desc.format = PXF_FORMAT_GRAY16;
    desc.range = frame->space.range;
    pxf_channel luma = pxf_channel_of(&desc, 0);
    return (equalize_params){.levels = (float)(luma.max + 1),
                             .scale = 1 / luma.scale,
                             .black = limited ? 16.0f / 255 : 0,
                             .white = limited ? 235.0f / 255 : 1};
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    pxf_space space = frame->space;
    space.premultiplied = false;
    if (space.family == PXF_FAMILY_RGB) {
        space.family = PXF_FAMILY_YUV;
        space.range = PXF_RANGE_FULL;
        space.matrix = PXF_MATRIX_BT601;
    }
    pxf_frame_convert(call->graph, frame, &space);

    pxf_stage stage = {.shape = PXF_SHAPE_REDUCTION};
    equalize_params params = params_for(frame);
    memcpy(stage.params, &params, sizeof params);
    pxf_grid grids[2];
    pxf_frame_grids(frame, grids);
    grids[0].count = grids[0].channels = 1;
    grids[0].alpha = false;
    pxf_graph_add(call->graph, &grids[0], &stage);
    pxf_frame_put(frame, &grids[0]);
    return PXF_OK;
}

PXF_DEFINE_FILTER(equalize, .build = build);
