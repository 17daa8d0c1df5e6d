/* The margins of a move. The loops for its inside are in shuffle.c. */
#include "cpu/move.h"

#include <string.h>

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
