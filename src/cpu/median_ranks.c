/* Medians of wide windows of keys that are too deep for a histogram, on the CPU.
 *
 * One channel of a tile is sorted, and that order cut into blocks. Each column of windows has a pivot: a
 * block, and the number of the window's keys that come before it. As the window moves down a row, the pivot
 * moves to the block that holds the median, by asking of all a block's keys at once which are in the window.
 */
#include "cpu/median.h"

enum { BLOCK = 64, MOST_DIGIT = 11, LONGEST = PXF_RANKED_LENGTH };

/* A key, its row and its column, from the top bits down. */
typedef uint64_t item;

typedef struct order {
    int side, columns, rows;
    const item *items;
    uint16_t *blocks; /* of the keys, as they lie in the tile */
    /* In order, each key's column and row; but those that all windows hold count as one, so that the rest fit
     * in a byte. A window is then `reach` long. */
    uint8_t *places[2];
    int reach;
} order;

/* ---- Sorting ---- */

/* Returns the range of the keys, and sets `least`. */
PXF_FN uint32_t make_items(item *items, const order *o, const char *keys, size_t stride, long step, int bytes,
                           uint32_t *least)
{
    uint32_t low = UINT32_MAX, high = 0;
    const long columns = o->columns;
    for (long y = 0; y < o->rows; y++, keys += stride)
        for (long x = 0; x < columns; x++) {
            const uint32_t key =
                bytes == 2 ? *(const uint16_t *)(keys + x * step) : *(const uint32_t *)(keys + x * step);
            low = PXF_MIN(low, key), high = PXF_MAX(high, key);
            *items++ = (item)key << 32 | (item)(y << 16 | x);
        }
    *least = low;
    return high - low;
}

static void sort_digit(item *to, const item *from, long count, uint32_t least, int shift, int bits)
{
    uint32_t starts[1 << MOST_DIGIT];
    const item base = (item)least << 32, mask = (1U << bits) - 1;
    memset(starts, 0, sizeof *starts << bits);
    for (long i = 0; i < count; i++)
        starts[(from[i] - base) >> shift & mask]++;
    for (uint32_t digit = 0, before = 0; digit <= mask; digit++) {
        before += starts[digit];
        starts[digit] = before - starts[digit];
    }
    for (long i = 0; i < count; i++)
        to[starts[(from[i] - base) >> shift & mask]++] = from[i];
}

/* Returns which of the two arrays has the result. */
static item *sort_items(item *items, item *spare, long count, uint32_t least, uint32_t range)
{
    const int bits = 32 - __builtin_clz(range | 1), digits = PXF_DIVIDE_UP(bits, MOST_DIGIT),
              each = PXF_DIVIDE_UP(bits, digits);
    for (int digit = 0; digit < digits; digit++)
        sort_digit(digit % 2 ? items : spare, digit % 2 ? spare : items, count, least, 32 + digit * each,
                   each);
    return digits % 2 ? spare : items;
}

static void note_places(const order o, long count)
{
    const int shared = o.side - o.reach;
    PXF_VECTORISE
    for (long i = 0; i < count; i++)
        PXF_EACH_BELOW (axis, 2) {
            const int at = (int)(o.items[i] >> 16 * axis & 0xffff);
            o.places[axis][i] = (uint8_t)PXF_MAX(at - shared, PXF_MIN(at, o.reach - 1));
        }
    memset(o.places[0] + count, UINT8_MAX, BLOCK);
    for (long i = 0; i < count; i++)
        o.blocks[(o.items[i] >> 16 & 0xffff) * o.columns + (o.items[i] & 0xffff)] =
            (uint16_t)((unsigned long)i / BLOCK);
}

/* ---- Pivots ---- */

typedef struct pivots {
    _Alignas(64) uint16_t block[LONGEST], before[LONGEST];
    uint64_t inside[LONGEST]; /* which of the block's keys are in the window */
} pivots;

PXF_FN uint64_t inside_window(const order *o, long block, int x, int y)
{
    typedef uint8_t bytes __attribute__((vector_size(PXF_VECTOR_BYTES)));
    uint64_t inside = 0;
    PXF_EACH_BELOW (part, BLOCK / PXF_VECTOR_BYTES) {
        const long at = block * BLOCK + part * PXF_VECTOR_BYTES;
        const pxf_vq further =
            pxf_keys_extreme((pxf_vq)((bytes)pxf_vload(o->places[0] + at) - (uint8_t)x),
                             (pxf_vq)((bytes)pxf_vload(o->places[1] + at) - (uint8_t)y), 1, true);
#if PXF_LANES == 16
        inside = _mm512_cmplt_epu8_mask(further, _mm512_set1_epi8((char)o->reach));
#elif defined(PXF_X86)
        inside |= (uint64_t)(uint32_t)PXF_X86(movemask_epi8)((pxf_vq)((bytes)further < (uint8_t)o->reach))
                  << part * PXF_VECTOR_BYTES;
#else
        for (int i = 0; i < PXF_VECTOR_BYTES; i++)
            inside |= (uint64_t)(((bytes)further)[i] < o->reach) << (part * PXF_VECTOR_BYTES + i);
#endif
    }
    return inside;
}

PXF_FN int nth_bit(uint64_t bits, int n)
{
#if defined(__BMI2__)
    return __builtin_ctzll(_pdep_u64(1ULL << n, bits));
#else
    for (; n; n--)
        bits &= bits - 1;
    return __builtin_ctzll(bits);
#endif
}

/* Counts row y into the windows, or out of them. */
PXF_FN void count_row(pivots *p, const order *o, int y, int width, bool entering)
{
    typedef int16_t shorts __attribute__((vector_size(PXF_VECTOR_BYTES)));
    const uint16_t *row = o->blocks + (long)y * o->columns;
    for (long x = 0; x < width; x += 2 * PXF_LANES) {
        const shorts pivot = (shorts)pxf_vload(p->block + x);
        shorts before = {0};
        for (long k = 0; k < o->side; k++)
            before -= (shorts)pxf_vload(row + x + k) < pivot;
        pxf_vstore(p->before + x,
                   (pxf_vf)((pxf_vh)pxf_vload(p->before + x) + (pxf_vh)(entering ? before : -before)));
    }
}

/* Each round moves the pivots that have not arrived by a block. No branch could foresee which those are. */
static void seek_row(pivots *p, const order o, int y, int width)
{
    const int rank = o.side * o.side / 2;
    uint8_t moving[LONGEST];
    for (int x = 0; x < LONGEST; x++)
        moving[x] = (uint8_t)x;
    for (long count = width, left = 0; count; count = left, left = 0)
        for (long i = 0; i < count; i++) {
            const int x = moving[i], back = p->before[x] > rank, block = p->block[x] - back;
            const int held = __builtin_popcountll(p->inside[x] = inside_window(&o, block, x, y));
            const int before = p->before[x] - (held & -back), on = before + held <= rank;
            p->block[x] = (uint16_t)(block + on);
            p->before[x] = (uint16_t)(before + (held & -on));
            moving[left] = (uint8_t)x;
            left += on | (before > rank);
        }
}

PXF_FN void filter_channel(const pxf_key_job *job, pxf_box tile, char *keys, char *scratch, int bytes)
{
    const int side = 2 * job->radius + 1;
    const long step = job->pixel_bytes, count = (long)(tile.width + side - 1) * (tile.height + side - 1);
    item *items = (item *)scratch, *spare = items + count;
    order o = {side, tile.width + side - 1, tile.height + side - 1, .reach = PXF_MIN(side, LONGEST)};
    uint32_t least;
    const uint32_t range = make_items(items, &o, keys, job->stride, step, bytes, &least);
    o.items = sort_items(items, spare, count, least, range);
    o.places[0] = (uint8_t *)(o.items == items ? spare : items);
    o.places[0] += -(uintptr_t)o.places[0] % BLOCK;
    o.places[1] = o.places[0] + PXF_ROUND_UP(count, BLOCK) + BLOCK;
    o.blocks = (uint16_t *)(o.places[1] + PXF_ROUND_UP(count, BLOCK));
    note_places(o, count);

    pivots p = {0};
    for (int x = 0; x < LONGEST; x++)
        p.block[x] = (uint16_t)(count / BLOCK / 2);
    for (int y = 0; y < side - 1; y++)
        count_row(&p, &o, y, tile.width, true);
    for (int y = 0; y < tile.height; y++, keys += job->stride) {
        count_row(&p, &o, y + side - 1, tile.width, true);
        seek_row(&p, o, y, tile.width);
        for (long x = 0; x < tile.width; x++) {
            const item median =
                o.items[p.block[x] * BLOCK + nth_bit(p.inside[x], side * side / 2 - p.before[x])];
            if (bytes == 2)
                *(uint16_t *)(keys + x * step) = (uint16_t)(median >> 32);
            else
                *(uint32_t *)(keys + x * step) = (uint32_t)(median >> 32);
        }
        count_row(&p, &o, y, tile.width, false);
    }
}

void pxf_keys_rank_channel(const pxf_key_job *job, pxf_box tile, char *keys, void *scratch)
{
    if (job->key_bytes == 2)
        filter_channel(job, tile, keys, scratch, 2);
    else
        filter_channel(job, tile, keys, scratch, 4);
}

size_t pxf_keys_rank_bytes(const pxf_key_job *job)
{
    return 2 * sizeof(item) * (size_t)(job->tile_width + 2 * job->radius) *
           (job->tile_height + 2 * job->radius);
}
