/* Recognising a gather that only moves pixels, and the margins of one. The loops are in shuffle.c. */
#include "cpu/move.h"

#include "filters/list.h"

#include <math.h>
#include <string.h>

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

static const char *source_of(const pxf_move *move, const pxf_binding *from, int bytes, int x, int y)
{
    ptrdiff_t at[2];
    for (int axis = 0; axis < 2; axis++) {
        int i = move->origin[axis] + x * move->across[axis] + y * move->down[axis], size = move->size[axis];
        at[axis] = move->border == PXF_BORDER_MIRROR ? pxf_mirror(i, size) : pxf_clamp_index(i, size);
    }
    return from->data + at[1] * from->pitch + at[0] * bytes;
}

/* `count` pixels from (x, y) on, which are all from outside the input. */
static void make_margin(const pxf_move *move, const pxf_binding *from, int bytes, int x, int y, int count,
                        char *to)
{
    const size_t size = (size_t)bytes, all = count * size;
    if (move->border != PXF_BORDER_FILL) {
        for (int i = 0; i < count; i++)
            memcpy(to + i * size, source_of(move, from, bytes, x + i, y), size);
    } else if (count) {
        memcpy(to, move->fill, size);
        for (size_t done = size; done < all; done *= 2)
            memcpy(to + done, to, PXF_MIN(done, all - done));
    }
}

static int clamp(int value, int low, int high)
{
    return PXF_MIN(PXF_MAX(value, low), high);
}

void pxf_move_box(const pxf_cpu_isa *isa, const pxf_move *move, const pxf_binding *from, int bytes,
                  pxf_box box, pxf_binding to)
{
    const pxf_box in = move->inside;
    const int left = clamp(in.x - box.x, 0, box.width), right = clamp(in.x + in.width - box.x, 0, box.width);
    const int top = clamp(in.y - box.y, 0, box.height),
              bottom = clamp(in.y + in.height - box.y, 0, box.height);
    if (left < right && top < bottom)
        isa->move((pxf_binding){to.data + top * to.pitch + left * bytes, to.pitch},
                  source_of(move, from, bytes, box.x + left, box.y + top),
                  move->across[0] * bytes + move->across[1] * from->pitch,
                  move->down[0] * bytes + move->down[1] * from->pitch, bytes, right - left, bottom - top);
    for (int y = 0; y < box.height && (right - left < box.width || bottom - top < box.height); y++) {
        char *row = to.data + y * to.pitch;
        make_margin(move, from, bytes, box.x, box.y + y, y < top || y >= bottom ? right : left, row);
        make_margin(move, from, bytes, box.x + right, box.y + y, box.width - right, row + right * bytes);
    }
}
