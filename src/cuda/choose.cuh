// Extremes and small medians as stages of a generated pass.
#pragma once

#include "cuda/network.cuh"
#include "cuda/window.cuh"

PXF_FN unsigned key_of_value(float value)
{
    return select_float_key(pxf_bits(value), 0x80000000, 32);
}

PXF_FN float value_of_key(unsigned key)
{
    return pxf_from_bits(select_float_raw(key, 0x80000000, 32));
}

// For a Line. Values that are known to be FINITE are in the order of their keys, and need none.
template <bool GREATEST, bool FINITE, class S>
struct Extreme {
    static constexpr bool ALIKE = true;
    PXF_FN float enter(float value)
    {
        return FINITE ? value : pxf_from_bits(key_of_value(value));
    }
    PXF_FN float join(float a, float b)
    {
        if (FINITE)
            return GREATEST ? fmaxf(a, b) : fminf(a, b);
        return pxf_from_bits(GREATEST ? max(pxf_bits(a), pxf_bits(b)) : min(pxf_bits(a), pxf_bits(b)));
    }
    PXF_FN float leave(float joined, const float *)
    {
        return FINITE ? joined * S::GAIN : value_of_key(pxf_bits(joined));
    }
};

template <int RADIUS, int C, class A, class T>
PXF_FN BlockOf<A, C> median_window(A at, T tile)
{
    constexpr int SIDE = 2 * RADIUS + 1, ROWS = (A::H + 1) / 2 * 2, LINES = ROWS + 2 * RADIUS;
    BlockOf<A, C> out;
    PXF_EACH (c, C) {
        float lines[LINES][A::W + 2 * RADIUS];
        PXF_EACH (j, LINES) // a line that only makes the number even repeats the last
            get<RADIUS, A>(tile.at(c, at.x, at.y) + (min(j - RADIUS, A::H + RADIUS - 1) - A::TOP) * T::ROW,
                           lines[j]);
        PXF_EACH (i, A::W) {
            Keys<false> window[LINES][SIDE], column[ROWS];
            PXF_EACH (k, LINES * SIDE)
                window[k / SIDE][k % SIDE] = {key_of_value(lines[k / SIDE][i + k % SIDE])};
            medians(window, column);
            PXF_EACH (j, A::H)
                out.v[j][i][c] = value_of_key(column[j].bits);
        }
    }
    return out;
}
