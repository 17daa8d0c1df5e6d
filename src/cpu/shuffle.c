/* Copying a rectangle of pixels as it is, mirrored or transposed. */
#include "cpu/loops.h"
#include "cpu/words.h"

#include <stdlib.h>

typedef struct rectangle {
    pxf_binding to;
    const char *from;
    ptrdiff_t across, down;
    long width, height;
    uint32_t padding;
} rectangle;

PXF_FN void copy_singly(const rectangle *r, int bytes)
{
    for (long y = 0; y < r->height; y++)
        for (long x = 0; x < r->width; x++) {
            uint32_t pixel[4];
            memcpy(pixel, r->from + y * r->down + x * r->across, (size_t)bytes);
            if (bytes == 4)
                pixel[0] |= r->padding;
            memcpy(r->to.data + y * r->to.pitch + x * bytes, pixel, (size_t)bytes);
        }
}

/* Pixels of one and two bytes share words; others have words to themselves. */
PXF_FN int pixels_to_a_word(int bytes)
{
    return bytes < 3 ? 4 / bytes : 1;
}

PXF_FN void prefetch(const char *near, ptrdiff_t offset)
{
    __builtin_prefetch((const void *)((uintptr_t)near + offset));
}

PXF_FN void mirror_vector(char *to, const char *from, int bytes, uint32_t padding)
{
    const int size = bytes * pixels_to_a_word(bytes);
    pxf_vu words[4];
    pxf_load_words(from, size, words);
    PXF_EACH_BELOW (k, (size + 3) / 4)
        words[k] = (pxf_vu)pxf_vpick((pxf_vf)words[k], PXF_LANES - 1 - PXF_IOTA);
    if (bytes == 4)
        words[0] |= padding;
    if (bytes <= 2)
        words[0] = words[0] << 16 | words[0] >> 16;
    if (bytes == 1)
        words[0] = (words[0] << 8 & 0xff00ff00) | (words[0] >> 8 & 0x00ff00ff);
    pxf_store_words(to, size, words);
}

PXF_FN void copy_mirrored(const rectangle *r, int bytes, int side)
{
    for (long y = 0; y < r->height; y++) {
        const char *from = r->from + y * r->down - (side - 1) * bytes;
        char *to = r->to.data + y * r->to.pitch;
        PXF_EACH_VECTOR(x, r->width, side, prefetch(from - x * bytes, r->down);
                        prefetch(to + x * bytes, r->to.pitch);
                        mirror_vector(to + x * bytes, from - x * bytes, bytes, r->padding))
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

/* Transposes the pixels within the words of 2 or 4 rows. */
PXF_FN void transpose_within(pxf_vu *rows, int count)
{
    PXF_EACH_BELOW (round, count / 2)
        PXF_EACH_BELOW (pair, count / 2) {
            const int bits = 16 >> round, a = round ? 2 * pair : pair, b = a + (round ? 1 : count / 2);
            const unsigned low = round ? 0x00ff00ff : 0x0000ffff;
            const pxf_vu first = (rows[a] & low) | (rows[b] << bits & ~low);
            rows[b] = (rows[a] >> bits & low) | (rows[b] & ~low);
            rows[a] = first;
        }
}

/* A square whose rows are a vector of words, or of pixels that have several. */
PXF_FN void transpose_square(char *to, ptrdiff_t pitch, const char *from, ptrdiff_t across, int bytes,
                             uint32_t padding)
{
    const int rows = pixels_to_a_word(bytes), size = rows * bytes, count = rows * ((size + 3) / 4);
    pxf_vu squares[4][PXF_LANES], words[4];
#pragma GCC unroll 2
    for (ptrdiff_t i = 0; i < PXF_LANES; i++) {
        PXF_EACH_BELOW (r, rows) {
            prefetch(from, ((i + PXF_LANES) * rows + r) * across);
            pxf_load_words(from + (i * rows + r) * across, size, words + r);
        }
        transpose_within(words, rows);
        if (bytes == 4)
            words[0] |= padding;
        PXF_EACH_BELOW (k, count)
            squares[k][i] = words[k];
    }
    PXF_EACH_BELOW (k, count)
        transpose_words(squares[k]);
#pragma GCC unroll 2
    for (ptrdiff_t i = 0; i < PXF_LANES; i++) {
        PXF_EACH_BELOW (k, count)
            words[k] = squares[k][i];
        PXF_EACH_BELOW (r, rows) {
            prefetch(to, (i * rows + r) * pitch + size * PXF_LANES);
            pxf_store_words(to + (i * rows + r) * pitch, size, words + r);
        }
    }
}

/* Where the input runs backwards, so do the rows of the output. */
PXF_FN void copy_transposed(rectangle r, int bytes, int side)
{
    if (r.down < 0) {
        r.from += (r.height - 1) * r.down;
        r.to.data += (r.height - 1) * r.to.pitch;
        r.to.pitch = -r.to.pitch;
    }
    PXF_EACH_VECTOR(
        x, r.width, side,
        PXF_EACH_VECTOR(y, r.height, side,
                        transpose_square(r.to.data + y * r.to.pitch + x * bytes, r.to.pitch,
                                         r.from + x * r.across + y * bytes, r.across, bytes, r.padding)))
}

static void copy_padded(const rectangle r)
{
    for (long y = 0; y < r.height; y++)
        PXF_EACH_VECTOR(x, r.width, PXF_LANES,
                        pxf_vstore(r.to.data + y * r.to.pitch + 4 * x,
                                   (pxf_vf)(pxf_words_at(r.from + y * r.down + 4 * x) | r.padding)))
}

PXF_FN void copy_sized(const rectangle r, int bytes)
{
    const int side = PXF_LANES * pixels_to_a_word(bytes);
    if (bytes == 4 && r.across == bytes && r.width >= side)
        copy_padded(r);
    else if (r.across == -bytes && r.width >= side)
        copy_mirrored(&r, bytes, side);
    else if (labs(r.down) == bytes && r.width >= side && r.height >= side)
        copy_transposed(r, bytes, side);
    else
        copy_singly(&r, bytes);
}

#define COPY(size)                                                                                           \
    if (bytes == (size))                                                                                     \
        copy_sized((rectangle){to, from, across, down, width, height, padding}, size);

void PXF_LOOP(move)(pxf_binding to, const char *from, ptrdiff_t across, ptrdiff_t down, int bytes,
                    uint32_t padding, int width, int height)
{
    if (across != bytes || padding) {
        PXF_EACH_PIXEL_SIZE(COPY)
        return;
    }
    for (ptrdiff_t y = 0; y < height; y++)
        memcpy(to.data + y * to.pitch, from + y * down, (size_t)width * bytes);
}
