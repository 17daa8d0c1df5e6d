/* box: the mean of a square. */
#include "filters/filter.h"

#include "filters/running.h"

PXF_FILTER(box, PXF_PLANES, "The mean of a square window",
           PXF_RADIUS(1, 16384, "Samples each way, in each plane"))

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    pxf_stage stage = pxf_call_stage(call, PXF_SHAPE_SEPARABLE);
    if (stage.radius == 0)
        return PXF_OK;
    pxf_frame_premultiply(call->graph, frame, true);
    if (stage.radius > PXF_MAX_SEPARABLE_RADIUS) {
        pxf_frame_running_mean(call->graph, frame, stage.radius);
        return PXF_OK;
    }
    stage.constants[0] = PXF_EQUAL_WEIGHTS;
    stage.table_size = 2 * stage.radius + 1;
    stage.table = pxf_graph_table(call->graph, (size_t)stage.table_size);
    for (int i = 0; i < stage.table_size && stage.table; i++)
        stage.table[i] = 1 / (float)stage.table_size;
    pxf_frame_each_grid(call->graph, frame, 1, true, pxf_visit_separable, &stage);
    return PXF_OK;
}

PXF_DEFINE_FILTER(box, .build = build);
