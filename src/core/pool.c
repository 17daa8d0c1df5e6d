/* The bounded pool of device memory. */
#include "core/pool.h"

#include <string.h>

/* Eight sizes to an octave: images of similar sizes share blocks, and at most an eighth is wasted. */
static size_t size_class(size_t bytes)
{
    size_t grain = 512;
    while (grain < bytes / 16)
        grain *= 2;
    return PXF_ROUND_UP(PXF_MAX(bytes, 1), grain);
}

static pxf_block remove_idle(pxf_pool *pool, int index)
{
    pxf_block block = pool->idle[index];
    pool->count--;
    pool->bytes_idle -= block.bytes;
    memmove(&pool->idle[index], &pool->idle[index + 1], (size_t)(pool->count - index) * sizeof block);
    return block;
}

static void release_oldest(pxf_pool *pool)
{
    pool->device->ops->release(pool->device, PXF_MEMORY_DEVICE, remove_idle(pool, 0).data);
}

pxf_status pxf_pool_take(pxf_pool *pool, size_t bytes, pxf_block *block)
{
    pxf_block taken = {.bytes = size_class(bytes)};
    for (int i = pool->count - 1; i >= 0 && !taken.data; i--)
        if (pool->idle[i].bytes == taken.bytes)
            taken = remove_idle(pool, i);
    while (!taken.data) {
        pxf_status status =
            pool->device->ops->allocate(pool->device, PXF_MEMORY_DEVICE, taken.bytes, &taken.data);
        if (status == PXF_ERROR_MEMORY && pool->count > 0)
            pxf_pool_drain(pool);
        else if (status != PXF_OK) {
            pool->refusals++;
            return status;
        }
    }
    pool->bytes_in_use += taken.bytes;
    *block = taken;
    return PXF_OK;
}

void pxf_pool_give(pxf_pool *pool, pxf_block *block)
{
    if (!block->data)
        return;
    if (pool->count == PXF_POOL_BLOCKS)
        release_oldest(pool);
    pool->idle[pool->count++] = *block;
    pool->bytes_in_use -= block->bytes;
    pool->bytes_idle += block->bytes;
    while (pool->bytes_idle > pool->limit)
        release_oldest(pool);
    *block = (pxf_block){0};
}

void pxf_pool_drain(pxf_pool *pool)
{
    while (pool->count > 0)
        release_oldest(pool);
}
