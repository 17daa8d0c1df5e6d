/* format: converts to another pixel format, matrix, range or siting. */
#include "filters/filter.h"

/* The choices are in the order of the public enumerations. */
PXF_FILTER(format, PXF_PLANES, "Converts to another pixel format",
           PXF_OPTION(name, TEXT, 0, 0, 0, 0, 1, "Such as rgb24, nv12 or yuv420p10; by default, as it is"),
           PXF_OPTION(matrix, CHOICE, 0, 0, 0, "auto|bt601|bt709|bt2020|smpte240m|fcc", 1,
                      "Of the result or, if that is RGB, of the input"),
           PXF_OPTION(range, CHOICE, 0, 0, 0, "auto|limited|full", 1,
                      "Of the result or, if that is RGB, of the input"),
           PXF_OPTION(siting, CHOICE, 0, 0, 0, "auto|left|center|topleft", 1,
                      "Where chroma sits in the result or, if that is RGB, in the input"))

static pxf_status read_name(pxf_literal *argument)
{
    pxf_format format;
    if (pxf_format_parse(argument->text, &format) != PXF_OK)
        return PXF_ERROR_CHAIN;
    argument->count = (int)format;
    return PXF_OK;
}

#define OVERRIDE(tag, option) ((tag) = (option) != 0 ? (int)(option) : (int)(tag))

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const format_options *o = call->options;
    const pxf_literal *name = &call->arguments[PXF_INDEX(format, name)];
    if (name->text)
        pxf_frame_set_format(frame, (pxf_format)name->count);
    OVERRIDE(frame->desc.matrix, o->matrix);
    if (pxf_format_describe(frame->desc.format)->family != PXF_FAMILY_RGB) {
        OVERRIDE(frame->desc.range, o->range);
        OVERRIDE(frame->desc.siting, o->siting);
    } else if (frame->space.family != PXF_FAMILY_RGB) {
        OVERRIDE(frame->space.matrix, o->matrix);
        OVERRIDE(frame->space.range, o->range);
        OVERRIDE(frame->space.siting, o->siting);
    }
    pxf_space space = pxf_space_of(&frame->desc);
    space.premultiplied = frame->space.premultiplied; /* until something needs it otherwise */
    pxf_frame_convert(call->graph, frame, &space);
    return PXF_OK;
}

PXF_DEFINE_FILTER(format, .build = build, .read = read_name);
