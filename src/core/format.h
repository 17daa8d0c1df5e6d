/* Pixel formats, and how their samples map to the floats that stages work on. */
#pragma once

#include "core/error.h"

/* One channel in memory. Sample x of a row is element `offset + x * step` of that row. Its value is
 * `(sample >> shift) * scale + bias`; a store inverts that and, for integers, rounds and saturates to [0,
 * max]. At every depth, 255 times a value is the 8-bit code: limited-range black is 16/255, neutral chroma
 * 128/255. */
typedef struct pxf_channel {
    int buffer; /* in a plan, which memory plane; from pxf_channel_of(), the image's plane */
    int width, height;
    pxf_sample sample;
    int offset, step, shift;
    int max; /* 0 for floats */
    float scale, bias;
} pxf_channel;

static inline int pxf_sample_bytes(pxf_sample sample)
{
    return sample == PXF_SAMPLE_U8 ? 1 : sample == PXF_SAMPLE_F32 ? 4 : 2;
}

/* What a store multiplies by. White is a whole code from 8 bits up, and ties round as they should only if it
 * is exact. */
static inline float pxf_channel_white(const pxf_channel *channel)
{
    const float white = 1 / channel->scale;
    return channel->max >= 255 ? (float)(int)(white + 0.5f) : white;
}

/* The rest take a `desc` that pxf_image_layout() has accepted. */
pxf_channel pxf_channel_of(const pxf_image_desc *desc, int channel);

/* `desc` with the usual guess in place of each AUTO tag. */
pxf_image_desc pxf_desc_resolve(const pxf_image_desc *desc);

/* "nv12 1920x1080", in `buffer`. */
typedef char pxf_desc_name[48];
const char *pxf_desc_print(const pxf_image_desc *desc, pxf_desc_name buffer);
