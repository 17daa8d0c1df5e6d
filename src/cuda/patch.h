/* What the kernel in cuda/patch.cuh and its host agree on. */
#pragma once

#include "cuda/channel.h"

typedef struct pxf_patch_launch {
    float *partial; /* sums between rounds, [row][plane, then weight][column]; unused if there is one round */
    int frames;
    int tile_width, tile_height, across;
    float rate;
    pxf_cuda_channel out[4];
    pxf_cuda_channel in[60]; /* [frame][plane] */
} pxf_patch_launch;

/* The rings of rows that serve `height` neighbouring patches, and the rows of each. One ring spares fetches,
 * and is used unless it takes over `slack` rows more than three would. */
#define PATCH_RING_TAPS(patch, height, slack) ((patch) > 2 * (height) + 2 + (slack) ? 3 : 1)
#define PATCH_RING_SLOTS(patch, height, taps) ((height) + 1 + ((taps) == 1 ? (patch) : 0))
