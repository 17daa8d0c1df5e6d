/* Copying a rectangle of pixels as it is, mirrored or transposed. */
#include "cpu/loops.h"
#include "cpu/words.h"

#include <stdlib.h>

typedef struct rectangle {
    pxf_binding to;
    const char *from;
    ptrdiff_t across, down;
    long width, height;
} rectangle;

PXF_FN void copy_singly(const rectangle *r, int bytes)
{
    for (long y = 0; y < r->height; y++)
        for (long x = 0; x < r->width; x++)
            memcpy(r->to.data + y * r->to.pitch + x * bytes, r->from + y * r->down + x * r->across,
                   (size_t)bytes);
}

PXF_FN void copy_mirrored(const rectangle *r, int bytes)
{
    for (long y = 0; y < r->height; y++) {
        const char *from = r->from + y * r->down - (PXF_LANES - 1) * bytes;
        char *to = r->to.data + y * r->to.pitch;
        for (long x = 0; x < r->width; x = pxf_next_vector(x, r->width)) {
            pxf_vu words[4];
            __builtin_prefetch(from - x * bytes + r->down);
            __builtin_prefetch(to + x * bytes + r->to.pitch, 1);
            pxf_load_words(from - x * bytes, bytes, words);
            PXF_EACH_BELOW (k, (bytes + 3) / 4)
                words[k] = (pxf_vu)pxf_vpick((pxf_vf)words[k], PXF_LANES - 1 - PXF_IOTA);
            pxf_store_words(to + x * bytes, bytes, words);
        }
    }
}

/* Each round interleaves the first half of the vectors with the second. */
static void transpose_words(pxf_vu *square)
{
    const pxf_vi low = (PXF_IOTA >> 1) + (PXF_IOTA & 1) * PXF_LANES;
    pxf_vu now[PXF_LANES], next[PXF_LANES];
    PXF_EACH_BELOW (i, PXF_LANES)
        now[i] = square[i];
    PXF_EACH_BELOW (round, __builtin_ctz(PXF_LANES)) {
        PXF_EACH_BELOW (i, PXF_LANES)
            next[i] = pxf_words_pick(now[i / 2], now[(i + PXF_LANES) / 2], low + i % 2 * PXF_LANES / 2);
        PXF_EACH_BELOW (i, PXF_LANES)
            now[i] = next[i];
    }
    PXF_EACH_BELOW (i, PXF_LANES)
        square[i] = now[i];
}

PXF_FN void transpose_square(char *to, ptrdiff_t pitch, const char *from, ptrdiff_t across, int bytes)
{
    pxf_vu squares[4][PXF_LANES], words[4];
#pragma GCC unroll 2
    for (int i = 0; i < PXF_LANES; i++) {
        __builtin_prefetch(from + (i + PXF_LANES) * across);
        pxf_load_words(from + i * across, bytes, words);
        PXF_EACH_BELOW (k, (bytes + 3) / 4)
            squares[k][i] = words[k];
    }
    PXF_EACH_BELOW (k, (bytes + 3) / 4)
        transpose_words(squares[k]);
#pragma GCC unroll 2
    for (int i = 0; i < PXF_LANES; i++) {
        PXF_EACH_BELOW (k, (bytes + 3) / 4)
            words[k] = squares[k][i];
        __builtin_prefetch(to + i * pitch + 128, 1);
        pxf_store_words(to + i * pitch, bytes, words);
    }
}

/* Where the input runs backwards, so do the rows of the output. */
PXF_FN void copy_transposed(rectangle r, int bytes)
{
    if (r.down < 0) {
        r.from += (r.height - 1) * r.down;
        r.to.data += (r.height - 1) * r.to.pitch;
        r.to.pitch = -r.to.pitch;
    }
    for (long x = 0; x < r.width; x = pxf_next_vector(x, r.width))
        for (long y = 0; y < r.height; y = pxf_next_vector(y, r.height))
            transpose_square(r.to.data + y * r.to.pitch + x * bytes, r.to.pitch,
                             r.from + x * r.across + y * bytes, r.across, bytes);
}

PXF_FN void copy_sized(const rectangle r, int bytes)
{
    if (r.across == -bytes && r.width >= PXF_LANES)
        copy_mirrored(&r, bytes);
    else if (labs(r.down) == bytes && r.width >= PXF_LANES && r.height >= PXF_LANES)
        copy_transposed(r, bytes);
    else
        copy_singly(&r, bytes);
}

#define COPY(size)                                                                                           \
    if (bytes == (size))                                                                                     \
        copy_sized((rectangle){to, from, across, down, width, height}, size);

void PXF_LOOP(move)(pxf_binding to, const char *from, ptrdiff_t across, ptrdiff_t down, int bytes, int width,
                    int height)
{
    if (across != bytes) {
        PXF_EACH_PIXEL_SIZE(COPY)
        return;
    }
    for (ptrdiff_t y = 0; y < height; y++)
        memcpy(to.data + y * to.pitch, from + y * down, (size_t)width * bytes);
}
