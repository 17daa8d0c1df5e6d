/* median, erode and dilate (see select.h), and the wide mean that shares a schedule with the last two. */
#include "filters/filter.h"

#include "filters/running.h"
#include "filters/select.h"

/* As stages that share a pass with their neighbours. A median does only where that spares alpha two passes.
 */
static bool add_fused(pxf_graph *graph, pxf_frame *frame, int operation, int radius)
{
    enum { WIDEST_MEDIAN = 2 };
    if (operation == SELECT_MEDIAN && frame->space.alpha && radius <= WIDEST_MEDIAN) {
        pxf_frame_filter(graph, frame, 1,
                         &(pxf_stage){.shape = PXF_SHAPE_WINDOW,
                                      .radius = radius,
                                      .border = PXF_BORDER_MIRROR,
                                      .constants = {PXF_MEDIAN}});
        return true;
    }
    if ((operation != SELECT_LEAST && operation != SELECT_GREATEST) || radius > PXF_MAX_SEPARABLE_RADIUS)
        return false;
    pxf_stage stage = {.shape = PXF_SHAPE_SEPARABLE,
                       .radius = radius,
                       .constants = {operation == SELECT_LEAST ? PXF_LEAST : PXF_GREATEST}};
    pxf_frame_premultiply(graph, frame, true);
    pxf_frame_each_grid(graph, frame, 1, true, pxf_visit_separable, &stage);
    return true;
}

/* Whether the frame is still as it lies in memory: interleaved, and ending in straight alpha. */
static bool is_straight_in_memory(const pxf_graph *graph, const pxf_frame *frame)
{
    if (graph->status != PXF_OK || !frame->space.alpha || frame->space.premultiplied)
        return false;
    const int count = pxf_space_colors(&frame->space) + 1;
    const pxf_stage *load = pxf_graph_stage(graph, frame->values[0]);
    bool whole = load->shape == PXF_SHAPE_LOAD && load->outputs == count && load->channel[0].step == count &&
                 load->channel[count - 1].offset == count - 1;
    for (int c = 0; c < count && whole; c++)
        whole = frame->values[c] == PXF_VALUE(PXF_STAGE_OF(frame->values[0]), c) &&
                load->channel[c].bias == 0 && load->channel[c].shift == 0;
    return whole;
}

static void add_window(pxf_graph *graph, pxf_frame *frame, int operation, int radius)
{
    if (radius == 0 || (graph->fuses_selections && add_fused(graph, frame, operation, radius)))
        return;
    bool running = operation != SELECT_MEDIAN && (graph->fuses_selections || radius > SELECT_MAX_EXTREME);
    pxf_stage stage = {
        .shape = running ? PXF_SHAPE_RUNNING : PXF_SHAPE_SELECT, .radius = radius, .constants = {operation}};
    if (!graph->fuses_selections && operation != SELECT_MEAN && is_straight_in_memory(graph, frame)) {
        stage.constants[1] = SELECT_STRAIGHT;
        pxf_frame_each_grid(graph, frame, 1, true, pxf_visit_stage, &stage);
    } else {
        pxf_frame_filter(graph, frame, 1, &stage);
    }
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
