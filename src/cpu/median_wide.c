/* Medians of windows too wide for a network, on the CPU. A task holds a whole tile of keys, and replaces
 * them, a channel at a time, from the top left corner on, by their medians. Deep keys go to median_ranks.c.
 */
#include "cpu/median.h"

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

/* ---- Tiles ---- */

static void wide_task(void *data, int64_t index, void *scratch)
{
    pxf_key_job job = *(const pxf_key_job *)data;
    const pxf_box tile = pxf_keys_tile(&job, index);
    pxf_keys_narrow(&job, &tile);
    const int rows = tile.height + 2 * job.radius;
    char *keys = scratch, *rest = keys + rows * job.stride;
    for (int y = 0; y < rows; y++)
        pxf_keys_read(&job, &tile, tile.y - job.radius + y, keys + y * job.stride);
    for (int place = 0; place < job.run.in->step; place++) {
        const bool is_byte =
            job.key_bytes == 1 || (job.coding == PXF_KEYS_PRODUCTS && place == 3); /* alpha */
        if (job.run.channel[place] >= 0 && is_byte)
            sweep_channel(&job, tile, (uint8_t *)keys + place * job.key_bytes, (level *)rest);
        else if (job.run.channel[place] >= 0)
            pxf_keys_rank_channel(&job, tile, keys + place * job.key_bytes, rest);
    }
    for (int y = 0; y < tile.height; y++)
        pxf_keys_write(&job, &tile, tile.y + y, keys + y * job.stride);
}

pxf_status pxf_keys_wide_medians(pxf_cpu *cpu, pxf_key_job *job)
{
    const int side = 2 * job->radius + 1,
              length = job->key_bytes == 1 ? 128 + 2 * side
                                           : PXF_MIN(PXF_ROUND_UP(48 + side, 32), PXF_RANKED_LENGTH);
    const int64_t tiles = pxf_keys_cut_evenly(job, length, length);
    const size_t swept = (size_t)(job->tile_width + side) * (LEVELS + 1) * sizeof(level);
    const size_t bytes = (job->tile_height + side) * job->stride +
                         PXF_MAX(swept, job->key_bytes > 1 ? pxf_keys_rank_bytes(job) : 0);
    return pxf_cpu_parallel(cpu, tiles, bytes, wide_task, job);
}
