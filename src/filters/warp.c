/* warp: any affine or perspective map. */
#include "filters/geometry.h"

PXF_FILTER(warp, PXF_PLANES, "An affine or perspective transform",
           PXF_OPTION(matrix, LIST, PXF_REQUIRED, -1e9, 1e9, 0, 0,
                      "2x3 or 3x3, row by row: takes an input pixel's (x, y, 1) to its place in the output"),
           PXF_INTEGER(width, PXF_AUTO, 1, PXF_MAX_SIDE, "Of the result; auto keeps the input's"),
           PXF_INTEGER(height, PXF_AUTO, 1, PXF_MAX_SIDE, "Of the result; auto keeps the input's"),
           PXF_METHOD_OPTION, PXF_BORDER_OPTION, PXF_COLOR_OPTION,
           PXF_FLAG(inverse, 0, "The matrix takes the output to the input"))

/* The map from the output to the input. False if there is none. */
static bool backward_map(const warp_options *o, const pxf_literal *matrix, double map[9])
{
    double m[3][3] = {[2][2] = 1}, determinant = 0;
    for (int i = 0; i < matrix->count; i++)
        m[i / 3][i % 3] = matrix->list[i];
    for (int i = 0; i < 9; i++) {
        int r = (i % 3 + 1) % 3, s = (i % 3 + 2) % 3, c = (i / 3 + 1) % 3, d = (i / 3 + 2) % 3;
        map[i] = m[r][c] * m[s][d] - m[r][d] * m[s][c];
        determinant += i < 3 ? map[i] * m[i][0] : 0;
    }
    for (int i = 0; i < 9; i++)
        map[i] = o->inverse != 0 ? m[i / 3][i % 3] : map[i] / determinant;
    return o->inverse != 0 || fabs(determinant) > 1e-12;
}

static pxf_status check(const void *options, const pxf_literal *arguments)
{
    const pxf_literal *matrix = &arguments[PXF_INDEX(warp, matrix)];
    double map[9];
    if (matrix->count != 6 && matrix->count != 9)
        return pxf_fail(PXF_ERROR_CHAIN, "warp: the matrix is 6 or 9 numbers in parentheses, not %d",
                        matrix->count);
    if (!backward_map(options, matrix, map))
        return pxf_fail(PXF_ERROR_CHAIN, "warp: the matrix has no inverse");
    return pxf_check_color(&arguments[PXF_INDEX(warp, color)]);
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const warp_options *o = call->options;
    const pxf_literal *matrix = &call->arguments[PXF_INDEX(warp, matrix)];
    double map[9];
    backward_map(o, matrix, map);
    pxf_gather gather = {.stage = pxf_affine_gather(map),
                         .width = isnan(o->width) ? frame->desc.width : (int)o->width,
                         .height = isnan(o->height) ? frame->desc.height : (int)o->height,
                         .color = &call->arguments[PXF_INDEX(warp, color)]};
    for (int i = 6; i < matrix->count; i++) {
        gather.stage.formula = &pxf_formula_perspective;
        gather.stage.params[i] = (float)map[i];
    }
    gather.stage.method = (pxf_method)o->method;
    gather.stage.border = gather.color->count ? PXF_BORDER_FILL : (pxf_border)o->border;
    pxf_frame_gather(call->graph, frame, &gather);
    return PXF_OK;
}

PXF_DEFINE_FILTER(warp, .build = build, .check = check);
