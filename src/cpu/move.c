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

typedef struct margins {
    const pxf_move *move;
    const pxf_binding *from;
    int bytes;
    uint32_t padding;
    char fill[384]; /* a whole number of pixels of any size */
} margins;

/* `count` pixels from (x, y) on, which are all from outside the input. */
static void make_margin(const margins *m, int x, int y, int count, char *to)
{
    const size_t size = (size_t)m->bytes, all = count * size;
    if (m->move->border == PXF_BORDER_FILL) {
        /* GCC would make a short memcpy() into a string instruction, which is slow to start. */
        for (size_t done = 0; done < all; done += sizeof m->fill)
            memmove(to + done, m->fill, PXF_MIN(sizeof m->fill, all - done));
        return;
    }
    for (int i = 0; i < count; i++, to += size) {
        memcpy(to, source_of(m->move, m->from, m->bytes, x + i, y), size);
        for (int k = 0; k < 4 && m->padding; k++)
            to[k] = (char)(to[k] | m->padding >> 8 * k);
    }
}

static int clamp(int value, int low, int high)
{
    return PXF_MIN(PXF_MAX(value, low), high);
}

void pxf_move_box(const pxf_cpu_isa *isa, const pxf_move *move, const pxf_binding *from, int bytes,
                  uint32_t padding, pxf_box box, pxf_binding to)
{
    const pxf_box in = move->inside;
    const int left = clamp(in.x - box.x, 0, box.width), right = clamp(in.x + in.width - box.x, 0, box.width);
    const int top = clamp(in.y - box.y, 0, box.height),
              bottom = clamp(in.y + in.height - box.y, 0, box.height);
    if (left < right && top < bottom)
        isa->move((pxf_binding){to.data + top * to.pitch + left * bytes, to.pitch},
                  source_of(move, from, bytes, box.x + left, box.y + top),
                  move->across[0] * bytes + move->across[1] * from->pitch,
                  move->down[0] * bytes + move->down[1] * from->pitch, bytes, padding, right - left,
                  bottom - top);
    if (right - left == box.width && bottom - top == box.height)
        return;
    margins m = {.move = move, .from = from, .bytes = bytes, .padding = padding};
    memcpy(m.fill, move->fill, (size_t)bytes);
    for (size_t done = (size_t)bytes; done < sizeof m.fill; done *= 2)
        memcpy(m.fill + done, m.fill, PXF_MIN(done, sizeof m.fill - done));
    for (int y = 0; y < box.height; y++) {
        char *row = to.data + y * to.pitch;
        make_margin(&m, box.x, box.y + y, y < top || y >= bottom ? right : left, row);
        make_margin(&m, box.x + right, box.y + y, box.width - right, row + right * bytes);
    }
}
