/* Medians of small windows on the CPU, by the networks of filters/select.h. */
#include "cpu/median.h"

enum { ROWS_AHEAD = 4 };

typedef pxf_vq select_key; /* a vector of them, each of `key_bytes` */

#define select_min(a, b) pxf_keys_extreme(a, b, key_bytes, false)
#define select_max(a, b) pxf_keys_extreme(a, b, key_bytes, true)

/* One step down a tile: two new rows of keys, and the two rows of medians that they complete. A sorted row is
 * `side` arrays, `stride` bytes apart: the least key of each window, and so on. */
typedef struct step_down {
    const char *keys;                         /* the second row is `stride` bytes on */
    char *sorted[2 * SELECT_MAX_NETWORK + 2]; /* the rows above, and room for the new */
    char *medians;                            /* likewise two rows */
    size_t stride, step, bytes;
    uintptr_t later[4]; /* rows in memory to prefetch, which this loop has the time for */
    int shrink;         /* from bytes of keys to theirs, as a shift */
} step_down;

#define DEFINE_NETWORK(size, side)                                                                           \
    static void step_##size##_##side(const step_down *given)                                                 \
    {                                                                                                        \
        const step_down s = *given;                                                                          \
        const int key_bytes = size;                                                                          \
        for (size_t i = 0; i < s.bytes; i += PXF_VECTOR_BYTES) {                                             \
            select_key rows[(side + 1) * side], two[2];                                                      \
            PXF_EACH_BELOW (k, 4)                                                                            \
                __builtin_prefetch((const void *)(s.later[k] + (i >> s.shrink)), 0, 2);                      \
            PXF_EACH_BELOW (y, side + 1)                                                                     \
                PXF_EACH_BELOW (k, side)                                                                     \
                    rows[y * side + k] = (select_key)pxf_vload(                                              \
                        y < side - 1 ? s.sorted[y] + i * side + k * PXF_VECTOR_BYTES                         \
                                     : s.keys + (y - side + 1) * s.stride + k * s.step + i);                 \
            PXF_EACH_BELOW (y, 2) {                                                                          \
                MEDIAN_SORT(side, rows + (side - 1 + y) * side);                                             \
                PXF_EACH_BELOW (k, side)                                                                     \
                    pxf_vstore(s.sorted[y] + i * side + k * PXF_VECTOR_BYTES,                                \
                               (pxf_vf)rows[(side - 1 + y) * side + k]);                                     \
            }                                                                                                \
            MEDIAN_PAIR(side, rows, two);                                                                    \
            PXF_EACH_BELOW (y, 2)                                                                            \
                pxf_vstore(s.medians + y * s.stride + i, (pxf_vf)two[y]);                                    \
        }                                                                                                    \
    }
#define NETWORK_ENTRY(size, side) step_##size##_##side,
#define EACH_NETWORK(X) X(1, 3) X(1, 5) X(1, 7) X(2, 3) X(2, 5) X(2, 7) X(4, 3) X(4, 5) X(4, 7)

EACH_NETWORK(DEFINE_NETWORK)
static void (*const networks[])(const step_down *) = {EACH_NETWORK(NETWORK_ENTRY)};

/* The first steps only sort: what they find in the ring, and so their medians, mean nothing. */
static void network_task(void *data, int64_t index, void *scratch)
{
    pxf_key_job job = *(const pxf_key_job *)data;
    const pxf_box tile = pxf_keys_tile(&job, index);
    pxf_keys_narrow(&job, &tile);
    job.rows_ahead = 0;
    const int radius = job.radius, kept = 2 * radius;
    const size_t stride = job.stride;
    char *keys = scratch, *ring = keys + 4 * stride;
    step_down s = {.keys = keys,
                   .medians = keys + 2 * stride,
                   .stride = stride,
                   .step = job.pixel_bytes,
                   .bytes = (size_t)tile.width * job.pixel_bytes,
                   .shrink = job.key_bytes / pxf_sample_bytes(job.run.in->sample) / 2};
    for (int y = -kept; y < tile.height; y += 2) {
        for (int k = 0; k < kept; k++)
            s.sorted[k] = ring + (y + kept + k) % kept * (kept + 1) * stride;
        for (int k = 0; k < 2; k++) {
            pxf_keys_read(&job, &tile, tile.y + y + radius + k, keys + k * stride);
            s.later[k] = pxf_keys_place(&job, false, tile.x, tile.y + y + radius + k + ROWS_AHEAD);
            s.later[2 + k] =
                pxf_keys_place(&job, job.run.direct || job.padded, tile.x, tile.y + y + k + ROWS_AHEAD - 2);
        }
        networks[job.key_bytes / 2 * SELECT_MAX_NETWORK + radius - 1](&s);
        for (int k = 0; k < 2 && y >= 0 && y + k < tile.height; k++)
            pxf_keys_write(&job, &tile, tile.y + y + k, s.medians + k * stride);
    }
}

pxf_status pxf_keys_medians(pxf_cpu *cpu, pxf_key_job *job)
{
    const int side = 2 * job->radius + 1, rows = side * (side - 1) + 4;
    const int cached_bytes =
        side == 3 ? 20 << 10 : 128 << 10; /* only the least network waits for the cache */
    const int64_t tiles = pxf_keys_cut(job, cached_bytes / rows / job->pixel_bytes, 64);
    return pxf_cpu_share(cpu, pxf_keys_work(job, side * side), tiles, rows * job->stride, network_task, job);
}
