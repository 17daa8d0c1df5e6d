/* A network that finds the medians of a patch of neighbouring windows, built when their radius is known.
 * What the windows share is sorted once; then each half of the patch merges in what its own windows share,
 * and so on down to single windows. */
#pragma once

#include "core/format.h"

enum { PXF_MERGES_ACROSS = 4, PXF_MERGES_MOST_DOWN = 8, PXF_MERGES_MOST_RADIUS = 10 };

/* A slot holds a run of keys, each from another patch: so many that an exchange seldom waits for the one
 * before. */
enum { PXF_SLOT_BYTES = 256 };

/* Four slots, of 16 bits each from the lowest up: two to read, and those for the lesser and the greater of
 * each pair of keys. Slot 0 is never needed. Two groups of exchanges that are 0 follow the last. */
typedef uint64_t pxf_exchange;
enum { PXF_EXCHANGE_GROUP = 8 };

typedef struct pxf_merges {
    int down;          /* windows; there are PXF_MERGES_ACROSS the other way */
    int columns, rows; /* of the keys that they cover */
    int slots, count;
    uint16_t *inputs; /* their slots, row by row */
    uint16_t medians[PXF_MERGES_MOST_DOWN][PXF_MERGES_ACROSS];
    pxf_exchange exchanges[];
} pxf_merges;

/* For a radius from 4 to PXF_MERGES_MOST_RADIUS. The result is one block, for free(). */
pxf_status pxf_merges_build(int radius, pxf_merges **made);
