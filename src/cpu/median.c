/* Medians of small windows on the CPU, by the networks of filters/select.h. */
#include "cpu/keys.h"

#define select_min PXF_MIN
#define select_max PXF_MAX

/* A sorted row is `side` arrays, `stride` bytes apart: the least key of each window, and so on. */
typedef struct network {
    void (*sort)(char *sorted, size_t stride, const char *keys, size_t step, size_t bytes);
    void (*pair)(char *medians, size_t stride, char *const *sorted, size_t bytes);
} network;

#define DEFINE_NETWORK(bits, side)                                                                           \
    static void sort_##bits##_##side(char *sorted, size_t stride, const char *keys, size_t step,             \
                                     size_t bytes)                                                           \
    {                                                                                                        \
        typedef uint##bits##_t select_key;                                                                   \
        PXF_EACH_OF_ROW(i, select_key, bytes)                                                                \
        {                                                                                                    \
            select_key window[side];                                                                         \
            PXF_EACH_BELOW (k, side)                                                                         \
                window[k] = ((const select_key *)(keys + k * step))[i];                                      \
            MEDIAN_SORT(side, window);                                                                       \
            PXF_EACH_BELOW (k, side)                                                                         \
                ((select_key *)(sorted + k * stride))[i] = window[k];                                        \
        }                                                                                                    \
    }                                                                                                        \
    static void pair_##bits##_##side(char *medians, size_t stride, char *const *sorted, size_t bytes)        \
    {                                                                                                        \
        typedef uint##bits##_t select_key;                                                                   \
        const char *from[side + 1];                                                                          \
        PXF_EACH_BELOW (y, side + 1)                                                                         \
            from[y] = sorted[y];                                                                             \
        PXF_EACH_OF_ROW(i, select_key, bytes)                                                                \
        {                                                                                                    \
            select_key rows[(side + 1) * side], two[2];                                                      \
            PXF_EACH_BELOW (y, side + 1)                                                                     \
                PXF_EACH_BELOW (k, side)                                                                     \
                    rows[y * side + k] = ((const select_key *)(from[y] + k * stride))[i];                    \
            MEDIAN_PAIR(side, rows, two);                                                                    \
            ((select_key *)medians)[i] = two[0];                                                             \
            ((select_key *)(medians + stride))[i] = two[1];                                                  \
        }                                                                                                    \
    }
#define NETWORK_ENTRY(bits, side) {sort_##bits##_##side, pair_##bits##_##side},
#define EACH_NETWORK(X) X(8, 3) X(8, 5) X(8, 7) X(16, 3) X(16, 5) X(16, 7) X(32, 3) X(32, 5) X(32, 7)

EACH_NETWORK(DEFINE_NETWORK)
static const network networks[] = {EACH_NETWORK(NETWORK_ENTRY)};

static void network_task(void *data, int64_t index, void *scratch)
{
    pxf_key_job own = *(const pxf_key_job *)data, *job = &own;
    const pxf_box tile = pxf_keys_tile(job, index);
    pxf_keys_narrow(job, &tile);
    const network *steps = &networks[job->key_bytes / 2 * SELECT_MAX_NETWORK + job->radius - 1];
    const int side = 2 * job->radius + 1;
    const size_t stride = job->stride, bytes = (size_t)tile.width * job->pixel_bytes;
    char *keys = scratch, *medians = keys + 2 * stride, *ring = medians + 2 * stride;

    /* Reading a row ahead lets its stores retire before sort() loads across them. */
    pxf_keys_read(job, &tile, tile.y - job->radius, keys);
    for (int y = 0, next = 0; y < tile.height; y += 2) {
        for (; next <= y + side; next++) {
            pxf_keys_read(job, &tile, tile.y - job->radius + next + 1, keys + (next + 1) % 2 * stride);
            steps->sort(ring + next % (side + 1) * side * stride, stride, keys + next % 2 * stride,
                        job->pixel_bytes, bytes);
        }
        char *sorted[2 * SELECT_MAX_NETWORK + 2];
        for (int k = 0; k <= side; k++)
            sorted[k] = ring + (y + k) % (side + 1) * side * stride;
        steps->pair(medians, stride, sorted, bytes);
        for (int k = 0; k < 2 && y + k < tile.height; k++)
            pxf_keys_write(job, &tile, tile.y + y + k, medians + k * stride);
    }
}

pxf_status pxf_keys_medians(pxf_cpu *cpu, pxf_key_job *job)
{
    const int side = 2 * job->radius + 1, rows = side * (side + 1) + 4, cached_bytes = 40 << 10;
    const int64_t tiles = pxf_keys_cut(
        job, PXF_MAX(cached_bytes / rows, job->key_bytes > 1 && side == 3 ? 32768 : 0) / job->pixel_bytes,
        64);
    return pxf_cpu_share(cpu, pxf_keys_work(job, side * side), tiles, rows * job->stride, network_task, job);
}
