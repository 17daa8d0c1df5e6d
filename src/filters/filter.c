/* The table of built-in filters, and the stock builders. */
#include "filters/filter.h"

#include "filters/geometry.h"

#include <string.h>

#define DEFINE_FORMULA(name, shape, file)                                                                    \
    extern const char pxf_source_filters_##file##_h[];                                                       \
    const pxf_formula pxf_formula_##name = {#name, pxf_source_filters_##file##_h, PXF_FORMULA_##name};
PXF_EACH_FORMULA(DEFINE_FORMULA)

const pxf_filter *pxf_builtin_filter(int index)
{
#define ADDRESS(name) &pxf_filter_##name,
    static const pxf_filter *const filters[] = { PXF_EACH_FILTER(ADDRESS) };
    return index >= 0 && index < PXF_COUNT(filters) ? filters[index] : NULL;
}

int pxf_filter_option(const pxf_filter *filter, const char *name)
{
    for (int i = 0; i < filter->info.option_count; i++)
        if (strcmp(filter->info.options[i].name, name) == 0)
            return i;
    return -1;
}

pxf_stage pxf_call_stage(const pxf_call *call, pxf_shape shape)
{
    pxf_stage stage = {.shape = shape, .formula = call->filter->formula};
    memcpy(stage.params, call->options, (size_t)call->filter->info.option_count * sizeof(float));
    int radius = pxf_filter_option(call->filter, "radius");
    if (shape != PXF_SHAPE_POINT && shape != PXF_SHAPE_GATHER)
        stage.radius = radius < 0 ? 1 : (int)stage.params[radius];
    return stage;
}

static void enter_space(const pxf_call *call, pxf_frame *frame)
{
    if (call->filter->space == PXF_RGB && frame->space.family != PXF_FAMILY_RGB)
        pxf_frame_to_rgb(call->graph, frame);
}

pxf_status pxf_build_point(const pxf_call *call, pxf_frame *frame)
{
    pxf_stage stage = pxf_call_stage(call, PXF_SHAPE_POINT);
    enter_space(call, frame);
    pxf_frame_premultiply(call->graph, frame, false);
    pxf_frame_point(call->graph, frame, 1, &stage);
    return PXF_OK;
}

pxf_status pxf_build_window(const pxf_call *call, pxf_frame *frame)
{
    pxf_stage stage = pxf_call_stage(call, PXF_SHAPE_WINDOW);
    enter_space(call, frame);
    pxf_frame_filter(call->graph, frame, 1, &stage);
    return PXF_OK;
}

pxf_status pxf_build_gather(const pxf_call *call, pxf_frame *frame)
{
    pxf_gather gather = {pxf_call_stage(call, PXF_SHAPE_GATHER), frame->desc.width, frame->desc.height};
    gather.stage.method = PXF_BILINEAR;
    enter_space(call, frame);
    pxf_frame_gather(call->graph, frame, &gather);
    return PXF_OK;
}

void pxf_visit_separable(pxf_graph *graph, pxf_grid *grid, const void *stage)
{
    pxf_stage axis = *(const pxf_stage *)stage;
    for (axis.axis = 1; axis.axis >= 0; axis.axis--)
        pxf_graph_add(graph, grid, &axis);
}

/* The table stays empty until a device has evaluated the formula: see `weigh` in core/device.h. */
pxf_status pxf_build_separable(const pxf_call *call, pxf_frame *frame)
{
    pxf_stage stage = pxf_call_stage(call, PXF_SHAPE_SEPARABLE);
    stage.table_size = 2 * stage.radius + 1;
    stage.table = pxf_graph_table(call->graph, (size_t)stage.table_size);
    enter_space(call, frame);
    pxf_frame_premultiply(call->graph, frame, true);
    pxf_frame_each_grid(call->graph, frame, 1, true, pxf_visit_separable, &stage);
    return PXF_OK;
}

pxf_status pxf_build_tone(const pxf_call *call, pxf_frame *frame)
{
    pxf_frame_to_rgb_or_gray(call->graph, frame);
    return pxf_build_point(call, frame);
}
