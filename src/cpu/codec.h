/* Channels that share the pixels of one buffer, arranged for unpacking to rows of floats and packing back. */
#pragma once

#include "core/format.h"

typedef struct pxf_codec {
    pxf_sample sample;
    int step, bytes; /* samples and bytes to a pixel */
    int shift;
    int count;
    /* One for each sample of a pixel. `row` is its place among the channels, or -1 if it is not one. */
    struct pxf_codec_slot {
        int row;
        float scale, bias, max; /* unpacking: code * scale + bias; packing: value * scale + bias */
    } slot[PXF_MAX_CHANNELS];
} pxf_codec;

/* The channels are distinct, and in one buffer. */
pxf_codec pxf_codec_for_unpacking(const pxf_channel *channels, int count);
pxf_codec pxf_codec_for_packing(const pxf_channel *channels, int count);
