/* The hardware works in fixed point throughout. A normalised coordinate keeps 21 bits of fraction, a position
 * between texels 8, and the weights of the 4 or 8 texels are themselves whole 256ths that add up to one. */
#include "emulate/sampler.h"

#include "filters/dialect.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct pxf_emu_texture texture;

enum { ONE = 256, OUTSIDE = -1 };

/* The two texels around a coordinate, and the share of the second in 256ths. */
typedef struct span {
    int index[2], share;
} span;

static int address(int64_t index, int size, int mode)
{
    if (index >= 0 && index < size)
        return (int)index;
    if (mode == PXF_EMU_BORDER)
        return OUTSIDE;
    if (mode == PXF_EMU_CLAMP)
        return index < 0 ? 0 : size - 1;
    const int64_t period = mode == PXF_EMU_WRAP ? size : 2 * (int64_t)size;
    index = (index % period + period) % period;
    return (int)(index < size ? index : period - 1 - index);
}

/* For a value that fits. */
static int64_t round_down(double value)
{
    const int64_t whole = (int64_t)value;
    return whole - (value < (double)whole);
}

static span locate(const texture *from, int axis, float coordinate, bool linear)
{
    const int size = from->size[axis], mode = from->address[axis];
    double at = coordinate > 0x1p30F    ? 0x1p30
                : coordinate < -0x1p30F ? -0x1p30
                : isnan(coordinate)     ? 0
                                        : coordinate;
    if (from->normalized_coords)
        at = (double)round_down(at * 0x1p21) * 0x1p-21 * size;
    const int64_t fixed = linear ? round_down((at - 0.5) * ONE + 0.5) : round_down(at) * ONE;
    const int first = address(fixed >> 8, size, mode), second = address((fixed >> 8) + 1, size, mode);
    return (span){{first, second}, mode == PXF_EMU_CLAMP && first == second ? 0 : (int)(fixed & (ONE - 1))};
}

/* NULL for the border. */
static const unsigned char *texel_at(const texture *from, int x, int y, int z)
{
    if ((x | y | z) < 0)
        return NULL;
    return from->data + ((size_t)z * from->size[1] + y) * from->pitch +
           (size_t)x * from->bytes * from->channels;
}

/* The sample's bits, widened to those of an int, an unsigned or a float. */
static unsigned load(const texture *from, const unsigned char *texel, int channel)
{
    const unsigned char *at = texel + (size_t)channel * from->bytes;
    if (from->bytes == 1)
        return from->kind == PXF_EMU_SIGNED ? (unsigned)(int8_t)*at : *at;
    if (from->bytes == 4) {
        unsigned word;
        memcpy(&word, at, sizeof word);
        return word;
    }
    uint16_t half;
    memcpy(&half, at, sizeof half);
    if (from->kind != PXF_EMU_FLOAT)
        return from->kind == PXF_EMU_SIGNED ? (unsigned)(int16_t)half : half;
    const unsigned moved = (half & 0x8000U) << 16 | (half & 0x7fffU) << 13;
    return (half & 0x7c00) == 0x7c00 ? moved | 0x7f800000 : pxf_bits(pxf_from_bits(moved) * 0x1p112F);
}

/* The integer that a normalised read of `bytes` takes for 1. */
static int white(const texture *from, int bytes)
{
    return (bytes == 1 ? UINT8_MAX : UINT16_MAX) >> (from->kind == PXF_EMU_SIGNED);
}

static unsigned normalise(int sample, int white)
{
    return pxf_bits(sample < -white ? -1 : (float)sample / (float)white);
}

static unsigned read_channel(const texture *from, const unsigned char *texel, int channel)
{
    if (channel >= from->channels)
        return 0;
    if (!texel)
        return from->border[channel];
    const unsigned sample = load(from, texel, channel);
    return from->normalized_read ? normalise((int)sample, white(from, from->bytes)) : sample;
}

/* A filtered value has the precision of 16-bit samples, unless they were 32-bit floats. */
static unsigned round_filtered(const texture *from, double sum)
{
    if (from->normalized_read)
        return normalise((int)round_down(sum * white(from, 2) / (white(from, from->bytes) * ONE) + 0.5),
                         white(from, 2));
    const unsigned bits = pxf_bits((float)(sum / ONE));
    return from->bytes == 2 && isfinite(sum) ? (bits + 0x1000) & ~0x1fffU : bits;
}

static void accumulate(const texture *from, const unsigned char *texel, int weight, double sums[4])
{
    if (weight == 0)
        return;
    for (int channel = 0; channel < from->channels; channel++) {
        if (!texel)
            sums[channel] += (double)weight * pxf_from_bits(from->border[channel]) *
                             (from->normalized_read ? white(from, from->bytes) : 1);
        else if (from->normalized_read)
            sums[channel] += weight * (int)load(from, texel, channel);
        else
            sums[channel] += (double)weight * pxf_from_bits(load(from, texel, channel));
    }
}

static int share_of(int weight, int share)
{
    return (weight * share + ONE / 2) / ONE;
}

/* The weight is split along z, then x, then y. Rounding favours the first and the last corner of a square. */
static void filter(const texture *from, span x, span y, span z, unsigned texel[4])
{
    double sums[4] = {0};
    for (int k = 0; k <= (z.share != 0); k++) {
        const int plane = k ? z.share : ONE - z.share, right = share_of(plane, x.share), left = plane - right;
        const int top_left = share_of(left, ONE - y.share), bottom_right = share_of(right, y.share);
        const int weights[4] = {top_left, right - bottom_right, left - top_left, bottom_right};
        for (int corner = 0; corner < 4; corner++)
            accumulate(from, texel_at(from, x.index[corner % 2], y.index[corner / 2], z.index[k]),
                       weights[corner], sums);
    }
    for (int channel = 0; channel < 4; channel++)
        texel[channel] = channel < from->channels ? round_filtered(from, sums[channel]) : 0;
}

static void look_up(const texture *restrict from, int how, const float at[3], unsigned *restrict texel)
{
    if (how == PXF_EMU_FETCH) {
        const unsigned index = pxf_bits(at[0]);
        for (int channel = 0; channel < 4; channel++)
            texel[channel] = index < (unsigned)from->size[0]
                                 ? read_channel(from, texel_at(from, (int)index, 0, 0), channel)
                                 : 0;
        return;
    }
    const bool linear = from->linear || how >= PXF_EMU_GATHER;
    const span x = locate(from, 0, at[0], linear), y = locate(from, 1, at[1], linear);
    span z = {{0, 0}, 0};
    if (from->layered)
        z.index[0] = address((int64_t)at[2], from->size[2], PXF_EMU_CLAMP);
    else if (from->size[2] > 1)
        z = locate(from, 2, at[2], linear);
    if (how >= PXF_EMU_GATHER) {
        for (int i = 0; i < 4; i++) /* anticlockwise, from the bottom left */
            texel[i] = read_channel(from, texel_at(from, x.index[i == 1 || i == 2], y.index[i < 2], 0),
                                    how - PXF_EMU_GATHER);
    } else if (linear) {
        filter(from, x, y, z, texel);
    } else {
        const unsigned char *nearest = texel_at(from, x.index[0], y.index[0], z.index[0]);
        for (int channel = 0; channel < 4; channel++)
            texel[channel] = read_channel(from, nearest, channel);
    }
}

/* The branches are alike, but in each the compiler knows the format. */
__attribute__((flatten)) void pxf_emu_look_up(const texture *from, int how, const float at[3],
                                              unsigned texel[4])
{
    const bool bytes = from->normalized_read && from->bytes == 1 && from->kind == PXF_EMU_UNSIGNED;
    // NOLINTBEGIN(bugprone-branch-clone)
    if (bytes && from->channels == 4)
        look_up(from, how, at, texel);
    else if (bytes && from->channels == 1)
        look_up(from, how, at, texel);
    else if (!from->normalized_read && from->bytes == 4 && from->channels == 1)
        look_up(from, how, at, texel);
    else
        look_up(from, how, at, texel);
    // NOLINTEND(bugprone-branch-clone)
}
