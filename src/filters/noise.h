/* noise: adds Gaussian noise that depends only on the seed, the frame and the place. */
#pragma once

#include "filters/dialect.h"

PXF_FILTER(noise, PXF_PLANES, "Adds Gaussian noise to each colour plane",
           PXF_NUMBER(sigma, 10, 0, 1000, "Standard deviation, in 8-bit levels"),
           PXF_INTEGER(seed, 0, 0, 16777215, "Chooses the pattern, which also changes with each frame"))

PXF_FN unsigned noise_scramble(unsigned x)
{
    x = (x ^ x >> 16) * 0x85ebca6bU;
    x = (x ^ x >> 13) * 0xc2b2ae35U;
    return x ^ x >> 16;
}

/* By the Box-Muller transform. The count of colours tells subsampled chroma from its luma. */
PXF_POINT(noise)
{
    const unsigned golden = 0x9e3779b9U;
    unsigned key = noise_scramble((unsigned)(int)o->seed * 4 + (unsigned)p->colors);
    key = noise_scramble(key + (unsigned)p->frame * golden);
    key = noise_scramble(key ^ (unsigned)p->y * golden);
    key = noise_scramble(key + (unsigned)p->x * golden);
    PXF_EACH_COLOR (c) {
        unsigned first = noise_scramble(key + (2U * c + 1) * golden);
        unsigned second = noise_scramble(key + (2U * c + 2) * golden);
        float uniform = ((float)(int)(first >> 16) + 0.5f) / 65536;
        float normal = pxf_sqrt(-2 * pxf_log(uniform)) * pxf_sinpi((float)(int)(second >> 8) / 8388608);
        p->v[c] = pxf_fma(normal, o->sigma / 255, p->v[c]);
    }
}
