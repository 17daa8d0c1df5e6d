#include "filters/filter.h"

#include "filters/adjust.h"
#include "filters/color.h"

/* In gray and YUV, luma and chroma each change alone. */
static void adjust_planes(const pxf_call *call, pxf_frame *frame, double lift)
{
    const adjust_options *o = call->options;
    float black[PXF_MAX_CHANNELS] = {0}, white[PXF_MAX_CHANNELS] = {0};
    double scale[3], offset[3];
    pxf_color_in(&frame->space, (float[]){0}, 1, black);
    pxf_color_in(&frame->space, (float[]){255}, 1, white);
    for (int c = 0; c < 3; c++) {
        scale[c] = c ? (double)o->contrast * o->saturation : o->contrast;
        offset[c] = black[c] * (1 - scale[c]) + lift * (white[c] - black[c]);
    }
    pxf_frame_scale(call->graph, frame, scale, offset);
}

static void adjust_rgb(const pxf_call *call, pxf_frame *frame, double lift)
{
    const adjust_options *o = call->options;
    pxf_affine affine = {3, 3, {{0}}};
    double luma[3];
    pxf_luma_weights(frame->space.matrix, luma);
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++)
            affine.m[i][j] = o->contrast * ((1 - o->saturation) * luma[j] + (i == j ? o->saturation : 0));
        affine.m[i][PXF_CONSTANT] = lift;
    }
    pxf_stage stage = pxf_affine_stage(&affine, 0x777, 0, 3); /* every term */
    pxf_frame_point(call->graph, frame, 1, &stage);
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const adjust_options *o = call->options;
    double lift = (1 - o->contrast) / 2.0 + o->brightness / 255.0;
    pxf_frame_premultiply(call->graph, frame, false);
    if (frame->space.family == PXF_FAMILY_RGB)
        adjust_rgb(call, frame, lift);
    else
        adjust_planes(call, frame, lift);
    return o->gamma == 1 ? PXF_OK : pxf_build_tone(call, frame);
}

PXF_DEFINE_FILTER(adjust, .formula = &pxf_formula_adjust, .build = build);
