/* normalize: (colour - mean) / std, for a network's input. */
#include "filters/color.h"
#include "filters/filter.h"

PXF_FILTER(normalize, PXF_PLANES, "(colour - mean) / std, in a float format",
           PXF_OPTION(mean, LIST, PXF_REQUIRED, -1e6, 1e6, 0, 0, "One number or (r, g, b); white is 1"),
           PXF_OPTION(std, LIST, PXF_REQUIRED, 1e-6, 1e6, 0, 0, "One number or (r, g, b); white is 1"))

static pxf_status check(const void *options, const pxf_literal *arguments)
{
    (void)options;
    for (int i = 0; i < 2; i++)
        if (arguments[i].count != 1 && arguments[i].count != 3)
            return pxf_fail(PXF_ERROR_CHAIN, "normalize: %s is one number, or three in parentheses",
                            normalize_table[i].name);
    return PXF_OK;
}

/* Integers would saturate. */
static pxf_format float_format(pxf_format format, bool color)
{
    const pxf_format_info *info = pxf_format_describe(format);
    if (!color && !info->alpha)
        return PXF_FORMAT_GRAYF32;
    if (info->family == PXF_FAMILY_RGB && info->sample >= PXF_SAMPLE_F16)
        return format;
    return info->alpha                 ? PXF_FORMAT_RGBAF32
           : format == PXF_FORMAT_RGBP ? PXF_FORMAT_RGBPF32
                                       : PXF_FORMAT_RGBF32;
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const pxf_literal *mean = &call->arguments[PXF_INDEX(normalize, mean)];
    const pxf_literal *std = &call->arguments[PXF_INDEX(normalize, std)];
    bool color =
        pxf_format_describe(frame->desc.format)->family != PXF_FAMILY_GRAY || mean->count + std->count > 2;
    pxf_frame_set_format(frame, float_format(frame->desc.format, color));
    frame->desc.range = PXF_RANGE_AUTO;
    frame->desc.alpha = PXF_ALPHA_STRAIGHT;
    pxf_space space = pxf_space_of(&frame->desc);
    pxf_frame_convert(call->graph, frame, &space);

    double scale[3], offset[3];
    for (int c = 0; c < 3; c++) {
        scale[c] = 1.0 / std->list[c % std->count];
        offset[c] = -mean->list[c % mean->count] * scale[c];
    }
    pxf_frame_scale(call->graph, frame, scale, offset);
    return PXF_OK;
}

PXF_DEFINE_FILTER(normalize, .build = build, .check = check);
