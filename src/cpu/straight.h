/* Selections on pixels with straight alpha, which is last. Their keys are premultiplied, and stay
 * interleaved. These loops change a row in place, in whole vectors. */
#pragma once

#include "core/format.h"
#include "cpu/formula.h"
#include "cpu/words.h"
#include "filters/alpha.h"

/* ---- Four bytes to a pixel: a key is the exact product, in 16 bits; alpha's is alpha ---- */

PXF_FN void pxf_straight_bytes_to_keys(char *row, long pixels)
{
    for (long i = PXF_ROUND_UP(pixels, PXF_LANES) - PXF_LANES; i >= 0; i -= PXF_LANES) {
        const pxf_vu pixel = pxf_words_at(row + 4 * i), alpha = pixel >> 24;
        const pxf_vu even = (pxf_vu)((pxf_vh)(pixel & 0xff00ff) * (pxf_vh)(alpha | alpha << 16));
        const pxf_vu odd = (pxf_vu)(((pxf_vh)pixel >> 8) * (pxf_vh)(alpha | 1 << 16));
        pxf_store_words(row + 8 * i, 8, (pxf_vu[]){even, odd});
    }
}

PXF_FN pxf_vu pxf_straight_byte(pxf_vu key, pxf_vf scale)
{
    return (pxf_vu)pxf_vround(pxf_vmin(pxf_vfloat((pxf_vi)key) * scale, pxf_vsplat(255)));
}

/* Where alpha is 0, so are the other keys. */
PXF_FN void pxf_straight_keys_to_bytes(char *row, long pixels)
{
    for (long i = 0; i < pixels; i += PXF_LANES) {
        pxf_vu keys[2];
        pxf_load_words(row + 8 * i, 8, keys);
        const pxf_vu alpha = keys[1] >> 16;
        const pxf_vf scale = 1 / pxf_vmax(pxf_vfloat((pxf_vi)alpha), pxf_vsplat(1));
        pxf_vstore(row + 4 * i, (pxf_vf)(pxf_straight_byte(keys[0] & 0xffff, scale) |
                                         pxf_straight_byte(keys[1] & 0xffff, scale) << 8 |
                                         pxf_straight_byte(keys[0] >> 16, scale) << 16 | alpha << 24));
    }
}

/* ---- Any other: floats ---- */

/* The numbers of each lane's channel. */
typedef struct pxf_straight_lanes {
    float scale[PXF_CPU_BLOCK], white[PXF_CPU_BLOCK], max[PXF_CPU_BLOCK];
} pxf_straight_lanes;

/* `size` is the bytes in a sample. */
PXF_FN void pxf_straight_to_floats(char *row, long samples, int size, int step,
                                   const pxf_straight_lanes *lanes)
{
    const pxf_vi alphas = PXF_IOTA | (step - 1), is_alpha = alphas == PXF_IOTA;
    const pxf_vf scale = pxf_vload(lanes->scale);
    for (long i = PXF_ROUND_UP(samples, PXF_LANES) - PXF_LANES; i >= 0; i -= PXF_LANES) {
        const pxf_vf values =
            size == 4 ? pxf_vload(row + 4 * i) : pxf_vfloat((pxf_vi)pxf_widen(row + size * i, size)) * scale;
        pxf_vstore(row + 4 * i, pxf_vselect(is_alpha, values, values * pxf_vpick(values, alphas)));
    }
}

PXF_FN void pxf_straight_from_floats(char *row, long samples, int size, int step,
                                     const pxf_straight_lanes *lanes)
{
    const pxf_vi alphas = PXF_IOTA | (step - 1), is_alpha = alphas == PXF_IOTA;
    const pxf_vf white = pxf_vload(lanes->white), max = pxf_vload(lanes->max);
    for (long i = 0; i < samples; i += PXF_LANES) {
        const pxf_vf stored = pxf_vload(row + 4 * i), alpha = pxf_vpick(stored, alphas);
        const pxf_vf scale = (pxf_vf)((alpha > PXF_LEAST_ALPHA) & (pxf_vi)(1 / alpha));
        const pxf_vf values = pxf_vselect(is_alpha, stored, stored * scale);
        if (size == 4)
            pxf_vstore(row + 4 * i, values);
        else
            pxf_narrow(row + size * i, size, (pxf_vu)pxf_vround(pxf_vmin(values * white, max)));
    }
}
