// Medians of small windows by the networks of filters/select.h, in registers.
#pragma once

#include "filters/select.h"

// If PAIRED, two keys of 16 bits.
template <bool PAIRED>
struct Keys {
    unsigned bits;
};
template <bool PAIRED>
PXF_FN Keys<PAIRED> select_min(Keys<PAIRED> a, Keys<PAIRED> b)
{
    return {PAIRED ? __vminu2(a.bits, b.bits) : min(a.bits, b.bits)};
}
template <bool PAIRED>
PXF_FN Keys<PAIRED> select_max(Keys<PAIRED> a, Keys<PAIRED> b)
{
    return {PAIRED ? __vmaxu2(a.bits, b.bits) : max(a.bits, b.bits)};
}

#define MEDIANS_OF_SIDE(side)                                                                                \
    if constexpr (sizeof window[0] == side * sizeof(select_key)) {                                           \
        PXF_UNROLL                                                                                           \
        for (int y = 0; y < ROWS + side - 1; y++)                                                            \
            MEDIAN_SORT(side, window[y]);                                                                    \
        PXF_UNROLL                                                                                           \
        for (int y = 0; y < ROWS; y += 2) {                                                                  \
            select_key rows[(side + 1) * side];                                                              \
            PXF_UNROLL                                                                                       \
            for (int i = 0; i < (side + 1) * side; i++)                                                      \
                rows[i] = window[y + i / side][i % side];                                                    \
            MEDIAN_PAIR(side, rows, result + y);                                                             \
        }                                                                                                    \
    }

// A column of results, an even number, from their windows' rows.
template <class select_key, int LINES, int SIDE, int ROWS>
PXF_FN void medians(select_key (&window)[LINES][SIDE], select_key (&result)[ROWS])
{
    MEDIANS_OF_SIDE(3)
    MEDIANS_OF_SIDE(5)
    MEDIANS_OF_SIDE(7)
}
