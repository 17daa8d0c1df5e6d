/* median, erode and dilate (see select.h), and the wide mean that shares a schedule with the last two. */
#include "filters/filter.h"

#include "filters/running.h"
#include "filters/select.h"

static void add_window(pxf_graph *graph, pxf_frame *frame, int operation, int radius)
{
    bool running = operation != SELECT_MEDIAN && radius > SELECT_MAX_EXTREME;
    pxf_stage stage = {
        .shape = running ? PXF_SHAPE_RUNNING : PXF_SHAPE_SELECT, .radius = radius, .constants = {operation}};
    if (radius > 0)
        pxf_frame_filter(graph, frame, 1, &stage);
}

void pxf_frame_running_mean(pxf_graph *graph, pxf_frame *frame, int radius)
{
    add_window(graph, frame, SELECT_MEAN, radius);
}

#define DEFINE_SELECTION(name, operation)                                                                    \
    static pxf_status build_##name(const pxf_call *call, pxf_frame *frame)                                   \
    {                                                                                                        \
        add_window(call->graph, frame, operation, (int)((const name##_options *)call->options)->radius);     \
        return PXF_OK;                                                                                       \
    }                                                                                                        \
    PXF_DEFINE_FILTER(name, .build = build_##name)

DEFINE_SELECTION(median, SELECT_MEDIAN);
DEFINE_SELECTION(erode, SELECT_LEAST);
DEFINE_SELECTION(dilate, SELECT_GREATEST);
