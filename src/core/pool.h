/* Device memory, kept for reuse up to a bound. A context works on one stream at a time, so a block that is
 * given back can be handed out again at once: its next use is queued behind its last. */
#pragma once

#include "core/device.h"

typedef struct pxf_block {
    void *data;
    size_t bytes;
} pxf_block;

enum { PXF_POOL_BLOCKS = 256 };

typedef struct pxf_pool {
    pxf_device *device;
    size_t limit, bytes_idle, bytes_in_use;
    int count;
    pxf_block idle[PXF_POOL_BLOCKS]; /* oldest first */
    uint64_t refusals;               /* how often the device has had no block to give */
} pxf_pool;

/* A block of at least `bytes`, with undefined contents. */
pxf_status pxf_pool_take(pxf_pool *pool, size_t bytes, pxf_block *block);

/* Zeroes `*block`. A zeroed block is ignored. */
void pxf_pool_give(pxf_pool *pool, pxf_block *block);

/* Releases every idle block. */
void pxf_pool_drain(pxf_pool *pool);
