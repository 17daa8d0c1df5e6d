/* Channels that share the pixels of one buffer, arranged for unpacking to rows of floats and packing back. */
#pragma once

#include "core/format.h"

enum { PXF_MIXED_SLOTS = 3, PXF_CODEC_ROWS = PXF_MAX_CHANNELS + 1 };

typedef struct pxf_codec {
    pxf_sample sample;
    int step, bytes; /* samples and bytes to a pixel */
    int shift;
    int count, rows; /* channels, and the rows of floats that they come from or go to */

    /* One for each sample of a pixel. `row` is its row, or -1 if it is not one of the channels. */
    struct pxf_codec_slot {
        int row;
        float scale, bias, max; /* unpacking: code * scale + bias; packing: value * scale + bias */
    } slot[PXF_MAX_CHANNELS];

    /* What an AFFINE stage leaves when it is folded in. Floats are packed as they are unless `scaled`. If
     * `mixed`, packing gives each of the first three slots its bias plus matrix[slot][j] times row j; and
     * unpacking makes one row or three: row r is slot[r].bias plus matrix[r][j] times the code in slot j. */
    bool scaled, mixed;
    float matrix[PXF_MIXED_SLOTS][PXF_MIXED_SLOTS];

    /* Whether rows hold colours times alpha, the last slot, where memory holds straight colours. */
    bool premultiplied;
} pxf_codec;

/* Whether a code means the same in two channels. */
static inline bool pxf_same_numbers(const pxf_channel *a, const pxf_channel *b)
{
    return a->sample == b->sample && a->shift == b->shift && a->max == b->max && a->scale == b->scale &&
           a->bias == b->bias;
}

/* The channels are distinct, and in one buffer. Channel i has row i. */
pxf_codec pxf_codec_for_unpacking(const pxf_channel *channels, int count);
pxf_codec pxf_codec_for_packing(const pxf_channel *channels, int count);
