/* Medians on the CPU: small windows by the networks of filters/select.h, and the rest by a sliding histogram.
 */
#include "cpu/keys.h"

/* ---- Networks ---- */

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
    const pxf_key_job *job = data;
    const pxf_box tile = pxf_keys_tile(job, index);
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

/* ---- The sliding histogram ---- */

/* A bin is a key of up to 16 bits, or the rank of a wider key among the tile's. Where there are many, their
 * counts are also kept by the span, for the median to skip. */
enum { SPAN = 32 };

typedef struct histogram {
    uint16_t *counts, *spans;
    uint32_t median;
    int below; /* keys in the bins before the median's */
} histogram;

PXF_FN void count_bin(histogram *h, bool by_span, uint32_t bin, int change)
{
    h->counts[bin] += change;
    if (by_span)
        h->spans[bin / SPAN] += change;
    h->below += change * (bin < h->median);
}

/* Takes out the `count` bins that lie `stride` apart from `leaving` on, and puts in those from `entering`. */
PXF_FN void exchange(histogram *h, bool by_span, const uint32_t *leaving, const uint32_t *entering,
                     long stride, int count)
{
    for (long k = 0; k < count; k++) {
        count_bin(h, by_span, entering[k * stride], 1);
        count_bin(h, by_span, leaving[k * stride], -1);
    }
}

PXF_FN uint32_t seek(histogram *h, bool by_span, int rank)
{
    uint32_t bin = h->median;
    int below = h->below;
    while (below > rank) {
        const bool skip = by_span && bin % SPAN == 0 && below - h->spans[bin / SPAN - 1] > rank;
        bin -= skip ? SPAN : 1;
        below -= skip ? h->spans[bin / SPAN] : h->counts[bin];
    }
    while (below + h->counts[bin] <= rank) {
        const bool skip = by_span && bin % SPAN == 0 && below + h->spans[bin / SPAN] <= rank;
        below += skip ? h->spans[bin / SPAN] : h->counts[bin];
        bin += skip ? SPAN : 1;
    }
    h->below = below;
    return h->median = bin;
}

/* Winds through the tile, and leaves each window's median where `bins` has its first key. */
PXF_FN void wind(histogram h, bool by_span, const uint32_t *bins, uint32_t *medians, pxf_box tile, int radius)
{
    const int side = 2 * radius + 1, rank = side * side / 2;
    const long columns = tile.width + 2 * radius;
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++)
            count_bin(&h, by_span, bins[y * columns + x], 1);
    for (long y = 0, x = 0; y < tile.height; y++) {
        const uint32_t *row = bins + y * columns;
        if (y)
            exchange(&h, by_span, row - columns + x, row + 2 * radius * columns + x, 1, side);
        for (int done = 1;; done++, x += y % 2 ? -1 : 1) {
            medians[y * columns + x] = seek(&h, by_span, rank);
            if (done == tile.width)
                break;
            exchange(&h, by_span, row + x + (y % 2 ? side - 1 : 0), row + x + (y % 2 ? -1 : side), columns,
                     side);
        }
    }
}

/* Replaces keys by their ranks, with a radix sort. Leaves each key, in order, in the top half of `sorted`. */
static void rank_keys(uint32_t *keys, uint32_t count, uint64_t *sorted, uint64_t *spare)
{
    uint32_t starts[4][256] = {{0}};
    for (uint32_t i = 0; i < count; i++) {
        sorted[i] = (uint64_t)keys[i] << 32 | i;
        PXF_EACH_BELOW (digit, 4)
            starts[digit][keys[i] >> 8 * digit & 255]++;
    }
    for (int digit = 0; digit < 4; digit++) {
        for (uint32_t value = 0, before = 0; value < 256; value++) {
            before += starts[digit][value];
            starts[digit][value] = before - starts[digit][value];
        }
        const uint64_t *from = digit % 2 ? spare : sorted;
        uint64_t *to = digit % 2 ? sorted : spare;
        for (uint32_t i = 0; i < count; i++)
            to[starts[digit][from[i] >> (32 + 8 * digit) & 255]++] = from[i];
    }
    for (uint32_t i = 0; i < count; i++)
        keys[(uint32_t)sorted[i]] = i;
}

static uint32_t get_key(const char *at, int bytes)
{
    return bytes == 1 ? *(const uint8_t *)at : bytes == 2 ? *(const uint16_t *)at : *(const uint32_t *)at;
}

static void set_key(char *at, int bytes, uint32_t key)
{
    if (bytes == 1)
        *(uint8_t *)at = (uint8_t)key;
    else if (bytes == 2)
        *(uint16_t *)at = (uint16_t)key;
    else
        *(uint32_t *)at = key;
}

static size_t tile_samples(const pxf_key_job *job)
{
    return (size_t)(job->tile_width + 2 * job->radius) * (job->tile_height + 2 * job->radius);
}

static size_t bin_count(const pxf_key_job *job)
{
    return job->key_bytes < 4 ? (size_t)1 << 8 * job->key_bytes : PXF_ROUND_UP(tile_samples(job), SPAN);
}

/* Replaces one channel of the tile's keys, from their top left corner on, by its medians. */
static void filter_channel(const pxf_key_job *job, pxf_box tile, char *keys, uint64_t *sorted)
{
    const int bytes = job->key_bytes, columns = tile.width + 2 * job->radius,
              rows = tile.height + 2 * job->radius;
    const size_t samples = tile_samples(job), count = bin_count(job);
    uint32_t *bins = (uint32_t *)(sorted + 2 * samples), *medians = bins + samples;
    histogram empty = {.counts = (uint16_t *)(medians + samples)};
    empty.spans = empty.counts + count;
    memset(empty.counts, 0, (count + count / SPAN) * sizeof(uint16_t));
    for (long y = 0; y < rows; y++)
        for (long x = 0; x < columns; x++)
            bins[y * columns + x] = get_key(keys + y * job->stride + x * job->pixel_bytes, bytes);

    if (bytes == 4)
        rank_keys(bins, (uint32_t)(rows * columns), sorted, sorted + samples);
    if (bytes == 1)
        wind(empty, false, bins, medians, tile, job->radius);
    else
        wind(empty, true, bins, medians, tile, job->radius);
    for (long y = 0; y < tile.height; y++)
        for (long x = 0; x < tile.width; x++) {
            const uint32_t bin = medians[y * columns + x];
            set_key(keys + y * job->stride + x * job->pixel_bytes, bytes,
                    bytes == 4 ? sorted[bin] >> 32 : bin);
        }
}

static void histogram_task(void *data, int64_t index, void *scratch)
{
    const pxf_key_job *job = data;
    const pxf_box tile = pxf_keys_tile(job, index);
    const int rows = tile.height + 2 * job->radius;
    char *keys = scratch;
    for (int y = 0; y < rows; y++)
        pxf_keys_read(job, &tile, tile.y - job->radius + y, keys + y * job->stride);
    for (int place = 0; place < job->run.in->step; place++)
        if (job->run.channel[place] >= 0)
            filter_channel(job, tile, keys + place * job->key_bytes, (uint64_t *)(keys + rows * job->stride));
    for (int y = 0; y < tile.height; y++)
        pxf_keys_write(job, &tile, tile.y + y, keys + y * job->stride);
}

pxf_status pxf_keys_medians(pxf_cpu *cpu, pxf_key_job *job)
{
    const int side = 2 * job->radius + 1;
    if (job->radius <= SELECT_MAX_NETWORK) {
        const int rows = side * (side + 1) + 4, cached_bytes = 40 << 10;
        int64_t tiles = pxf_keys_cut(job, cached_bytes / rows / job->pixel_bytes, 64);
        return pxf_cpu_parallel(cpu, tiles, rows * job->stride, network_task, job);
    }
    int64_t tiles = pxf_keys_cut(job, 64 + side, 64 + side);
    size_t bytes = (job->tile_height + side) * job->stride + 2 * bin_count(job) * sizeof(uint16_t) +
                   2 * tile_samples(job) * (sizeof(uint64_t) + sizeof(uint32_t));
    return pxf_cpu_parallel(cpu, tiles, bytes, histogram_task, job);
}
