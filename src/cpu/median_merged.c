/* Medians of middling windows on the CPU, by the network of merges.h.
 *
 * Each lane of a vector has a patch of its own. So a tile's keys are dealt out to planes, one for each place
 * in a patch, in which the keys of neighbouring patches follow each other, row after row. */
#include "cpu/median.h"

enum { ACROSS = PXF_MERGES_ACROSS };

typedef struct merge_job {
    pxf_key_job keys;
    const pxf_merges *merges;
} merge_job;

typedef struct planes {
    char *data;
    size_t pixel, row, size; /* bytes */
    int down;
} planes;

static planes planes_for(const merge_job *job, int width, int height)
{
    const pxf_merges *merges = job->merges;
    const size_t pixel = (size_t)job->keys.pixel_bytes,
                 row = (PXF_DIVIDE_UP(width, ACROSS) + (merges->columns - 1) / ACROSS) * pixel;
    const size_t rows = PXF_DIVIDE_UP(height, merges->down) + (merges->rows - 1) / merges->down;
    return (planes){NULL, pixel, row,
                    (PXF_ROUND_UP(rows * row, PXF_ROW_BLOCK) + PXF_SLOT_BYTES) | PXF_ROW_BLOCK, merges->down};
}

PXF_FN char *key_at(const planes *p, unsigned x, unsigned y)
{
    return p->data + (y % p->down * ACROSS + x % ACROSS) * p->size + y / p->down * p->row +
           x / ACROSS * p->pixel;
}

PXF_FN void deal_sized(char *dealt, size_t apart, char *keys, long patches, size_t pixel, bool back)
{
    PXF_VECTORISE
    for (long i = 0; i < patches; i++)
        PXF_EACH_BELOW (x, ACROSS) {
            char *in_row = keys + (i * ACROSS + x) * pixel, *in_plane = dealt + x * apart + i * pixel;
            memcpy(back ? in_row : in_plane, back ? in_plane : in_row, pixel);
        }
}

/* Copies a row of keys to the planes, or back. */
PXF_FN void deal(const planes *p, int y, char *keys, int width, bool back)
{
#define DEAL(bytes)                                                                                          \
    if (p->pixel == (bytes))                                                                                 \
        deal_sized(key_at(p, 0, y), p->size, keys, PXF_DIVIDE_UP(width, ACROSS), bytes, back);
    PXF_EACH_PIXEL_SIZE(DEAL)
}

PXF_FN char *slot_at(char *slots, size_t slot)
{
    return slots + slot * PXF_SLOT_BYTES;
}

PXF_FN void exchange(pxf_exchange which, char *slots, int key_bytes)
{
    const char *first = slot_at(slots, which & 0xffff), *second = slot_at(slots, which >> 16 & 0xffff);
    char *lesser = slot_at(slots, which >> 32 & 0xffff), *greater = slot_at(slots, which >> 48);
    PXF_EACH_BELOW (part, PXF_SLOT_BYTES / PXF_VECTOR_BYTES) {
        const int at = part * PXF_VECTOR_BYTES;
        const pxf_vq a = (pxf_vq)pxf_vload(first + at), b = (pxf_vq)pxf_vload(second + at);
        pxf_vstore(lesser + at, (pxf_vf)pxf_keys_extreme(a, b, key_bytes, false));
        pxf_vstore(greater + at, (pxf_vf)pxf_keys_extreme(a, b, key_bytes, true));
    }
}

/* Exchanges are read a group ahead, or their loads would wait to learn where earlier ones store. */
PXF_FN void run_exchanges(const pxf_merges *merges, char *slots, int key_bytes)
{
    const pxf_exchange *end = merges->exchanges + merges->count;
    pxf_exchange group[PXF_EXCHANGE_GROUP] = {0};
    for (const pxf_exchange *next = merges->exchanges; next < end + PXF_EXCHANGE_GROUP;
         next += PXF_EXCHANGE_GROUP)
        PXF_EACH_BELOW (k, PXF_EXCHANGE_GROUP) {
            const pxf_exchange now = group[k];
            group[k] = next[k];
            exchange(now, slots, key_bytes);
        }
}

/* Replaces a slot's worth of keys in each plane, from `at` on, by medians. No later patch reads those. */
static void merge_patches(const pxf_merges *merges, const planes *p, size_t at, char *slots, int key_bytes)
{
    const uint16_t *input = merges->inputs;
    for (int y = 0; y < merges->rows; y++) {
        const char *row = key_at(p, 0, y) + at;
        for (unsigned x = 0; x < (unsigned)merges->columns; x++)
            memcpy(slot_at(slots, *input++), row + x % ACROSS * p->size + x / ACROSS * p->pixel,
                   PXF_SLOT_BYTES);
    }
    PXF_EACH_BELOW (k, 3)
        if (key_bytes == 1 << k)
            run_exchanges(merges, slots, 1 << k);
    for (int y = 0; y < merges->down; y++)
        for (int x = 0; x < ACROSS; x++)
            memcpy(p->data + (y * ACROSS + x) * p->size + at, slot_at(slots, merges->medians[y][x]),
                   PXF_SLOT_BYTES);
}

static void merge_task(void *data, int64_t index, void *scratch)
{
    merge_job job = *(const merge_job *)data;
    const pxf_box tile = pxf_keys_tile(&job.keys, index);
    pxf_keys_narrow(&job.keys, &tile);
    const int radius = job.keys.radius;
    char *slots = scratch, *keys = slots + (size_t)job.merges->slots * PXF_SLOT_BYTES;
    planes p = planes_for(&job, tile.width, tile.height);
    p.data = keys + job.keys.stride;
    for (int y = 0; y < tile.height + 2 * radius; y++) {
        pxf_keys_read(&job.keys, &tile, tile.y - radius + y, keys);
        deal(&p, y, keys, tile.width + 2 * radius, false);
    }
    const size_t end = (tile.height - 1) / p.down * p.row + PXF_DIVIDE_UP(tile.width, ACROSS) * p.pixel;
    for (size_t at = 0; at < end; at += PXF_SLOT_BYTES)
        merge_patches(job.merges, &p, at, slots, job.keys.key_bytes);
    for (int y = 0; y < tile.height; y++) {
        deal(&p, y, keys, tile.width, true);
        pxf_keys_write(&job.keys, &tile, tile.y + y, keys);
    }
}

pxf_status pxf_keys_merged_medians(pxf_cpu *cpu, pxf_key_job *keys, const pxf_merges *merges)
{
    const int64_t tiles = pxf_keys_cut_evenly(keys, PXF_MAX(2048 / keys->pixel_bytes, 512), 64);
    merge_job job = {*keys, merges};
    const size_t bytes = (size_t)merges->slots * PXF_SLOT_BYTES + keys->stride +
                         planes_for(&job, keys->tile_width, keys->tile_height).size * ACROSS * merges->down;
    return pxf_cpu_share(cpu, pxf_keys_work(keys, 4 * merges->count / (ACROSS * merges->down)), tiles, bytes,
                         merge_task, &job);
}
