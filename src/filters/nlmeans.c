/* nlmeans: see nlmeans.h. */
#include "filters/filter.h"

#include "filters/nlmeans.h"

static pxf_status check(const void *options, const pxf_literal *arguments PXF_UNUSED)
{
    const nlmeans_options *o = options;
    bool even_patch = (int)o->patch % 2 == 0;
    int size = (int)(even_patch ? o->patch : o->search);
    if (size % 2 == 0)
        return pxf_fail(PXF_ERROR_CHAIN, "%s must be odd, such as %d or %d", even_patch ? "patch" : "search",
                        size - 1, size + 1);
    return PXF_OK;
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const nlmeans_options *o = call->options;
    pxf_frame frames[2 * PXF_MAX_FRAMES + 1] = {*frame};
    int count = 1;
    for (int offset = -(int)o->frames; offset <= (int)o->frames; offset++)
        if (offset && call->neighbour(call, offset, &frames[count]))
            count++;

    /* The schedules average over all planes. Alpha must not count as one, or an opaque picture would be
     * smoothed more than the same without alpha. */
    float colors = (float)pxf_space_colors(&frame->space);
    pxf_stage stage = {.shape = PXF_SHAPE_PATCH,
                       .params = {o->h * sqrtf(colors / (colors + (float)frame->space.alpha))}};
    stage.constants[NLMEANS_PATCH] = (int)o->patch;
    stage.constants[NLMEANS_SEARCH] = (int)o->search;
    stage.constants[NLMEANS_FRAMES] = count > 1 ? 2 * (int)o->frames + 1 : 1;
    pxf_frame_filter(call->graph, frames, count, &stage);
    *frame = frames[0];
    return PXF_OK;
}

PXF_DEFINE_FILTER(nlmeans, .build = build, .check = check);
