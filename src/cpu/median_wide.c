/* Medians of windows too wide for a network, on the CPU. A task holds a whole tile of keys, and replaces
 * them, from the top left corner on, by their medians. The keys' size and the window's choose among three
 * ways. */
#include "cpu/keys.h"
#include "cpu/words.h"

/* ---- Bit by bit: a vector of medians, each bit by counting the keys below a guess ---- */

enum { MOST_COUNTED = 225 }; /* keys in a window; a byte must hold the count */

#if PXF_LANES == 16
#define TALLY(size, count, key, guess)                                                                       \
    (vector) _mm512_mask_add_epi##size((pxf_vq)(count),                                                      \
                                       _mm512_cmplt_epi##size##_mask((pxf_vq)(key), (pxf_vq)(guess)),        \
                                       (pxf_vq)(count), _mm512_set1_epi##size(1))
#else
#define TALLY(size, count, key, guess) ((count) - ((key) < (guess)))
#endif

/* Comparisons are signed, so the top bit is flipped. Only the low `bits` of a key may be set. */
#define DEFINE_COUNTING(size)                                                                                \
    static void count_##size(char *keys, size_t stride, size_t step, int side, int bits)                     \
    {                                                                                                        \
        typedef int##size##_t key;                                                                           \
        typedef key vector __attribute__((vector_size(PXF_VECTOR_BYTES)));                                   \
        const key top = (key)(1U << (size - 1));                                                             \
        vector window[MOST_COUNTED], median = (vector){0} ^ top;                                             \
        for (int y = 0; y < side; y++)                                                                       \
            for (int x = 0; x < side; x++)                                                                   \
                window[y * side + x] = (vector)pxf_vload(keys + y * stride + x * step) ^ top;                \
        for (int bit = bits - 1; bit >= 0; bit--) {                                                          \
            const vector guess = median ^ (key)(1U << bit);                                                  \
            vector below[4] = {-(window[0] < guess)};                                                        \
            for (int k = 1; k < side * side; k += 4) /* an odd square is 1 more than a multiple of 8 */      \
                PXF_EACH_BELOW (j, 4)                                                                        \
                    below[j] = TALLY(size, below[j], window[k + j], guess);                                  \
            const vector spare = (key)(side * side / 2) - below[0] - below[1] - below[2] - below[3];         \
            median ^= (spare >= 0) & (key)(1U << bit);                                                       \
        }                                                                                                    \
        pxf_vstore(keys, (pxf_vf)(median ^ top));                                                            \
    }
DEFINE_COUNTING(8)
DEFINE_COUNTING(16)
DEFINE_COUNTING(32)

/* Ten-bit samples and the like need fewer rounds. */
static int bits_in_use(const char *keys, size_t stride, int rows, size_t bytes, int key_bytes)
{
    uint16_t any = 0;
    for (int y = 0; y < rows && key_bytes == 2; y++)
        for (size_t i = 0; i < bytes / 2; i++)
            any |= ((const uint16_t *)(keys + y * stride))[i];
    return key_bytes == 2 ? 32 - __builtin_clz(any | 1U) : 8 * key_bytes;
}

static void count_tile(const pxf_key_job *job, pxf_box tile, char *keys)
{
    const int side = 2 * job->radius + 1;
    const size_t step = (size_t)job->pixel_bytes;
    const int bits = bits_in_use(keys, job->stride, tile.height + side - 1, (tile.width + side - 1) * step,
                                 job->key_bytes);
    for (int y = 0; y < tile.height; y++)
        for (size_t at = 0; at < tile.width * step; at += PXF_VECTOR_BYTES)
            (job->key_bytes == 1   ? count_8
             : job->key_bytes == 2 ? count_16
                                   : count_32)(keys + y * job->stride + at, job->stride, step, side, bits);
}

/* ---- Bytes: a histogram for each column, at a cost that does not grow with the window ----
 *
 * A histogram has a coarse level, for a key's high four bits, and a fine one for each of those. A window's
 * fine levels are brought up to date only when the median falls in them. */

/* Lane i counts the keys up to i. */
typedef uint16_t level __attribute__((vector_size(32)));
enum { NIBBLE = 16, COARSE = NIBBLE, LEVELS = NIBBLE + 1 };

PXF_FN int lanes_up_to(const level *counts, int most)
{
#if PXF_LANES >= 8
    const __m256i excess = _mm256_subs_epu16((__m256i)*counts, _mm256_set1_epi16((short)most));
    return __builtin_popcount(_mm256_movemask_epi8(_mm256_cmpeq_epi16(excess, (__m256i){0}))) / 2;
#elif defined(PXF_X86)
    __m128i within[2];
    PXF_EACH_BELOW (k, 2)
        within[k] = _mm_cmpeq_epi16(
            _mm_subs_epu16(_mm_loadu_si128((const __m128i *)counts + k), _mm_set1_epi16((short)most)),
            (__m128i){0});
    return __builtin_popcount(_mm_movemask_epi8(_mm_packs_epi16(within[0], within[1])));
#else
    int lanes = 0;
    for (int i = 0; i < NIBBLE; i++)
        lanes += (*counts)[i] <= most;
    return lanes;
#endif
}

/* Level k of column x is levels[k * columns + x]. */
PXF_FN void count_row(level *levels, long columns, const uint8_t *keys, long step, bool entering)
{
    static const _Alignas(64)
        uint16_t steps[2 * NIBBLE] = {[NIBBLE] = 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    for (long x = 0; x < columns; x++) {
        const int high = keys[x * step] / NIBBLE, low = keys[x * step] % NIBBLE;
        level coarse, fine;
        memcpy(&coarse, steps + NIBBLE - high, sizeof coarse);
        memcpy(&fine, steps + NIBBLE - low, sizeof fine);
        levels[COARSE * columns + x] += entering ? coarse : -coarse;
        levels[high * columns + x] += entering ? fine : -fine;
    }
}

/* Moves a window's level from column `from` to column `to`, or adds it up afresh if that is less work. */
PXF_FN void catch_up(level *window, const level *columns, long from, long to, long side)
{
    level sum = *window;
    if (2 * (to - from) > side) {
        sum = columns[to];
        for (long x = to + 1; x < to + side; x += 2)
            sum += columns[x] + columns[x + 1];
    } else {
        for (long x = from; x < to; x++)
            sum += columns[x + side] - columns[x];
    }
    *window = sum;
}

static void sweep_row(const level *levels, long columns, int side, uint8_t *medians)
{
    const int rank = side * side / 2;
    level coarse = {0}, fine[NIBBLE] = {0};
    long fine_at[NIBBLE];
    for (int k = 0; k < NIBBLE; k++)
        fine_at[k] = -side;
    for (long x = 0; x < side - 1; x++)
        coarse += levels[COARSE * columns + x];
    for (long x = 0; x + side <= columns; x++) {
        coarse += levels[COARSE * columns + x + side - 1];
        uint16_t before[1 + NIBBLE];
        before[0] = 0;
        memcpy(before + 1, &coarse, sizeof coarse);
        const int high = lanes_up_to(&coarse, rank);
        catch_up(&fine[high], levels + high * columns, fine_at[high], x, side);
        fine_at[high] = x;
        medians[x] = (uint8_t)(high * NIBBLE + lanes_up_to(&fine[high], rank - before[high]));
        coarse -= levels[COARSE * columns + x];
    }
}

static void sweep_channel(const pxf_key_job *job, pxf_box tile, uint8_t *keys, level *levels)
{
    const int side = 2 * job->radius + 1;
    const long columns = tile.width + side - 1, step = job->pixel_bytes;
    uint8_t *medians = (uint8_t *)(levels + LEVELS * columns);
    memset(levels, 0, LEVELS * columns * sizeof *levels);
    for (int y = 0; y < side - 1; y++)
        count_row(levels, columns, keys + y * job->stride, step, true);
    for (int y = 0; y < tile.height; y++, keys += job->stride) {
        count_row(levels, columns, keys + (side - 1) * job->stride, step, true);
        sweep_row(levels, columns, side, medians);
        count_row(levels, columns, keys, step, false);
        for (long x = 0; x < tile.width; x++)
            keys[x * step] = medians[x];
    }
}

/* ---- Wider keys: one histogram, which slides ---- */

/* A bin is a key of 16 bits, or the rank of a wider key among the tile's. Their
 * counts are also kept by the span, for the median to skip. */
enum { SPAN = 32 };

typedef struct histogram {
    uint16_t *counts, *spans;
    uint32_t median;
    int below; /* keys in the bins before the median's */
} histogram;

PXF_FN void count_bin(histogram *h, uint32_t bin, int change)
{
    h->counts[bin] += change;
    h->spans[bin / SPAN] += change;
    h->below += change * (bin < h->median);
}

/* Takes out the `count` bins that lie `stride` apart from `leaving` on, and puts in those from `entering`. */
PXF_FN void exchange(histogram *h, const uint32_t *leaving, const uint32_t *entering, long stride, int count)
{
    for (long k = 0; k < count; k++) {
        count_bin(h, entering[k * stride], 1);
        count_bin(h, leaving[k * stride], -1);
    }
}

PXF_FN uint32_t seek(histogram *h, int rank)
{
    uint32_t bin = h->median;
    int below = h->below;
    while (below > rank) {
        const bool skip = bin % SPAN == 0 && below - h->spans[bin / SPAN - 1] > rank;
        bin -= skip ? SPAN : 1;
        below -= skip ? h->spans[bin / SPAN] : h->counts[bin];
    }
    while (below + h->counts[bin] <= rank) {
        const bool skip = bin % SPAN == 0 && below + h->spans[bin / SPAN] <= rank;
        below += skip ? h->spans[bin / SPAN] : h->counts[bin];
        bin += skip ? SPAN : 1;
    }
    h->below = below;
    return h->median = bin;
}

/* Winds through the tile, and leaves each window's median where `bins` has its first key. */
PXF_FN void wind(histogram h, const uint32_t *bins, uint32_t *medians, pxf_box tile, int radius)
{
    const int side = 2 * radius + 1, rank = side * side / 2;
    const long columns = tile.width + 2 * radius;
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++)
            count_bin(&h, bins[y * columns + x], 1);
    for (long y = 0, x = 0; y < tile.height; y++) {
        const uint32_t *row = bins + y * columns;
        if (y)
            exchange(&h, row - columns + x, row + 2 * radius * columns + x, 1, side);
        for (int done = 1;; done++, x += y % 2 ? -1 : 1) {
            medians[y * columns + x] = seek(&h, rank);
            if (done == tile.width)
                break;
            exchange(&h, row + x + (y % 2 ? side - 1 : 0), row + x + (y % 2 ? -1 : side), columns, side);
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
    return bytes == 2 ? *(const uint16_t *)at : *(const uint32_t *)at;
}

static void set_key(char *at, int bytes, uint32_t key)
{
    if (bytes == 2)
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
    wind(empty, bins, medians, tile, job->radius);
    for (long y = 0; y < tile.height; y++)
        for (long x = 0; x < tile.width; x++) {
            const uint32_t bin = medians[y * columns + x];
            set_key(keys + y * job->stride + x * job->pixel_bytes, bytes,
                    bytes == 4 ? sorted[bin] >> 32 : bin);
        }
}

/* ---- Choosing ---- */

/* Counting costs a vector's operation for each bit and each key of the window. */
static bool is_counted(const pxf_key_job *job)
{
    const int side = 2 * job->radius + 1, size = job->key_bytes;
    const int cost = side * side * 8 * size * size / PXF_VECTOR_BYTES;
    return side * side <= MOST_COUNTED && cost <= (size == 1 ? 24 : size == 2 ? 14 * side : 250);
}

static void wide_task(void *data, int64_t index, void *scratch)
{
    pxf_key_job job = *(const pxf_key_job *)data;
    const pxf_box tile = pxf_keys_tile(&job, index);
    pxf_keys_narrow(&job, &tile);
    const int rows = tile.height + 2 * job.radius;
    char *keys = scratch, *rest = keys + rows * job.stride;
    for (int y = 0; y < rows; y++)
        pxf_keys_read(&job, &tile, tile.y - job.radius + y, keys + y * job.stride);
    if (is_counted(&job))
        count_tile(&job, tile, keys);
    for (int place = 0; place < job.run.in->step && !is_counted(&job); place++) {
        const bool is_byte =
            job.key_bytes == 1 || (job.coding == PXF_KEYS_PRODUCTS && place == 3); /* alpha */
        if (job.run.channel[place] >= 0 && is_byte)
            sweep_channel(&job, tile, (uint8_t *)keys + place * job.key_bytes, (level *)rest);
        else if (job.run.channel[place] >= 0)
            filter_channel(&job, tile, keys + place * job.key_bytes, (uint64_t *)rest);
    }
    for (int y = 0; y < tile.height; y++)
        pxf_keys_write(&job, &tile, tile.y + y, keys + y * job.stride);
}

pxf_status pxf_keys_wide_medians(pxf_cpu *cpu, pxf_key_job *job)
{
    const int side = 2 * job->radius + 1, length = job->key_bytes == 1 ? 128 + 2 * side : 64 + side;
    const int64_t tiles = pxf_keys_cut(job, length, length);
    const size_t swept = (size_t)(job->tile_width + side) * (LEVELS + 1) * sizeof(level);
    const size_t wound =
        2 * bin_count(job) * sizeof(uint16_t) + 2 * tile_samples(job) * (sizeof(uint64_t) + sizeof(uint32_t));
    const size_t bytes = (job->tile_height + side) * job->stride + swept + (job->key_bytes > 1 ? wound : 0);
    return pxf_cpu_parallel(cpu, tiles, bytes, wide_task, job);
}
