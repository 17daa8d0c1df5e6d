/* Recognising a gather that only moves pixels. */
#include "filters/move.h"

#include "filters/list.h"

#include <math.h>

/* Row `axis` of an affine map, which must follow one axis of the output, a sample to a sample. */
static bool read_axis(const pxf_stage *gather, int axis, pxf_move *move)
{
    const float *m = gather->params + 3 * axis;
    const int sub[2] = {gather->sub_x, gather->sub_y};
    const double site[2] = {gather->site_x, gather->site_y};
    if (fabsf(m[0]) + fabsf(m[1]) != 1 || m[0] * m[1] != 0 || sub[m[0] == 0] != sub[axis] ||
        m[2] != floorf(m[2]) || fabsf(m[2]) > PXF_MAX_SIDE)
        return false;
    move->across[axis] = (int)m[0];
    move->down[axis] = (int)m[1];
    move->origin[axis] = (int)floor((m[0] * site[0] + m[1] * site[1] + m[2] - site[axis]) / sub[axis] + 0.5);
    return true;
}

bool pxf_move_of(const pxf_stage *gather, int in_width, int in_height, pxf_move *move)
{
    *move = (pxf_move){.across = {1, 0}, .down = {0, 1}, .size = {in_width, in_height}};
    if (gather &&
        (gather->formula->id != PXF_FORMULA_affine || gather->method != PXF_NEAREST ||
         !read_axis(gather, 0, move) || !read_axis(gather, 1, move) || !move->across[0] == !move->across[1]))
        return false;
    move->border = gather ? gather->border : PXF_BORDER_CLAMP;
    for (int axis = 0; axis < 2; axis++) {
        bool forward = move->across[axis] + move->down[axis] > 0;
        *(move->across[axis] ? &move->inside.x : &move->inside.y) =
            forward ? -move->origin[axis] : move->origin[axis] - move->size[axis] + 1;
        *(move->across[axis] ? &move->inside.width : &move->inside.height) = move->size[axis];
    }
    return true;
}
