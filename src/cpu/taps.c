/* The table of a resampled axis. */
#include "cpu/tiling.h"

#include <stdlib.h>
#include <string.h>

/* Drops the taps that no position uses, and orders the rest for the loop along rows. */
static void arrange(pxf_taps *taps, int padded, const pxf_cpu_isa *isa)
{
    int most = 1;
    unsigned spread = 0; /* of the starts within a vector; huge if they go backwards */
    for (int i = 0; i < padded; i++) {
        most = PXF_MAX(most, taps->counts[i]);
        spread = PXF_MAX(spread, (unsigned)(taps->starts[i] - taps->starts[i & -isa->lanes]));
    }
    taps->order = spread >= (unsigned)isa->reach    ? PXF_TAPS_APART
                  : (int)spread + most > isa->reach ? PXF_TAPS_NEAR
                                                    : PXF_TAPS_TOGETHER;
    most = taps->order == PXF_TAPS_APART ? PXF_ROUND_UP(most, 4) : most;
    for (size_t i = 1; i < (size_t)padded && most < taps->most; i++)
        memmove(taps->weights + i * most, taps->weights + i * taps->most, (size_t)most * sizeof(float));
    taps->most = most;
    isa->arrange(taps, taps->weights + (size_t)padded * most);
}

pxf_status pxf_taps_make(pxf_taps *taps, const pxf_axis *axis, bool along_rows, const pxf_cpu_isa *isa)
{
    const int size = pxf_axis_size(axis), padded = PXF_ROUND_UP(size, PXF_CPU_BLOCK),
              room = pxf_axis_taps(axis);
    taps->size = size;
    taps->most = PXF_ROUND_UP(room, 4);
    const size_t bytes = (size_t)(along_rows ? padded + PXF_CPU_BLOCK : size) * taps->most * sizeof(float);
    taps->starts = calloc(2 * (size_t)padded, sizeof(int));
    taps->weights = pxf_aligned_allocate(bytes);
    if (!taps->starts || !taps->weights)
        return pxf_out_of_memory();
    memset(taps->weights, 0, bytes);
    taps->counts = taps->starts + padded;
    for (int i = 0; i < size; i++)
        taps->counts[i] =
            pxf_axis_row(axis, i, &taps->starts[i], taps->weights + (size_t)i * taps->most, 1, room);
    for (int i = size; i < padded; i++)
        taps->starts[i] = taps->starts[size - 1];
    if (along_rows)
        arrange(taps, padded, isa);
    return PXF_OK;
}

void pxf_taps_free(pxf_taps *taps)
{
    free(taps->starts);
    pxf_aligned_free(taps->weights);
}
