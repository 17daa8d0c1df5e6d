#include "filters/filter.h"

#include "filters/convolve.h"

enum { WIDEST = 129 };

static pxf_status check(const void *options, const pxf_literal *arguments)
{
    (void)options;
    int count = arguments[PXF_INDEX(convolve, kernel)].count, side = (int)sqrt(count);
    if (side * side != count || side % 2 == 0 || side > WIDEST)
        return pxf_fail(
            PXF_ERROR_CHAIN,
            "convolve: the kernel is a square of an odd side up to %d, in parentheses; it has %d weights",
            WIDEST, count);
    return PXF_OK;
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const convolve_options *o = call->options;
    const pxf_literal *kernel = &call->arguments[PXF_INDEX(convolve, kernel)];
    double total = 0, size = 0;
    for (int i = 0; i < kernel->count; i++) {
        total += kernel->list[i];
        size += fabsf(kernel->list[i]);
    }
    double scale = !isnan(o->scale) ? o->scale : fabs(total) > 1e-6 * size ? 1 / total : 1;

    pxf_stage stage = pxf_call_stage(call, PXF_SHAPE_WINDOW);
    stage.radius = (int)sqrt(kernel->count) / 2;
    stage.table_size = kernel->count;
    stage.table = pxf_graph_table(call->graph, (size_t)kernel->count);
    for (int i = 0; i < kernel->count && stage.table; i++)
        stage.table[i] = (float)(kernel->list[i] * scale);
    /* Only a kernel that keeps a flat colour means the same on YUV, and on alpha, as on RGB. */
    if (fabs(total * scale - 1) < 1e-5 && o->bias == 0)
        pxf_frame_filter(call->graph, frame, 1, &stage);
    else
        pxf_frame_derivative(call->graph, frame, &stage);
    return PXF_OK;
}

PXF_DEFINE_FILTER(convolve, .formula = &pxf_formula_convolve, .build = build, .check = check);
