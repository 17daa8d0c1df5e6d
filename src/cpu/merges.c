/* See merges.h. Keys are numbered as values: first the inputs, and then two for each comparison. */
#include "cpu/merges.h"

#include "core/error.h"
#include "core/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_SIDE = 2 * PXF_MERGES_MOST_RADIUS + 1,
    MOST_INPUTS = (MOST_SIDE + PXF_MERGES_ACROSS) * (MOST_SIDE + PXF_MERGES_MOST_DOWN),
    IDLE = 2 * PXF_EXCHANGE_GROUP,
};

/* The keys of a rectangle in order, less those too small or too great to be the median of a window that holds
 * it. */
typedef struct sorted {
    int high[2];
    int dropped, count; /* too small, and left */
    struct sorted *next;
    int values[];
} sorted;

typedef struct builder {
    int side, patch[2], columns, inputs;
    int count, (*compared)[2];
    bool failed;
    sorted *known[MOST_INPUTS]; /* lists, by their top left corners */
    int merged[4 * MOST_INPUTS];
} builder;

/* ---- The comparisons ---- */

static void compare(builder *b, int first, int second, int *results)
{
    int *pair = b->failed ? NULL : PXF_APPEND(b->compared, b->count);
    b->failed = !pair;
    if (pair)
        pair[0] = first, pair[1] = second;
    results[0] = b->inputs + 2 * b->count - 2;
    results[1] = results[0] + 1;
}

/* Batcher's odd-even merge of values that lie `stride` apart. Works in the room after the result. */
static void merge(builder *b, const int *first, int m, const int *second, int n, ptrdiff_t stride, int *out)
{
    if (m == 1 && n == 1) {
        compare(b, *first, *second, out);
        return;
    }
    if (!m || !n) {
        for (int i = 0; i < m + n; i++)
            out[i] = (m ? first : second)[i * stride];
        return;
    }
    const int odds = m / 2 + n / 2, evens = m + n - odds;
    int *even = out + m + n, *odd = even + evens;
    merge(b, first, m - m / 2, second, n - n / 2, 2 * stride, even);
    merge(b, first + (m > 1) * stride, m / 2, second + (n > 1) * stride, n / 2, 2 * stride, odd);
    out[0] = even[0];
    out[m + n - 1] = evens > odds ? even[evens - 1] : odd[odds - 1];
    for (int i = 0; i < odds && i + 1 < evens; i++)
        compare(b, odd[i], even[i + 1], out + 2 * i + 1);
}

/* Whether a length is what only a part of the patch's windows share. */
static bool is_grown(const builder *b, int axis, int length)
{
    return length > b->side - b->patch[axis] + 1;
}

/* Parts a rectangle where the most windows can use the pieces: what has grown sheds its latest strip, and
 * other shapes are halved into long, thin ones. Returns the axis. */
static int part(const builder *b, const int *low, const int *high, int *at)
{
    const int width = high[0] - low[0], height = high[1] - low[1];
    const bool wide = is_grown(b, 0, width), tall = is_grown(b, 1, height);
    const int axis =
        wide || tall ? !wide || (tall && height > width) : height > 1 && (width == 1 || width > height);
    const int length = high[axis] - low[axis], windows = b->side - length + 1;
    *at = !is_grown(b, axis, length)         ? low[axis] + length / 2
          : (high[axis] - b->side) & windows ? high[axis] - windows
                                             : low[axis] + windows;
    return axis;
}

/* Adds a list of the `count` values in b->merged, which come after `dropped` others. */
static const sorted *remember(builder *b, const int *low, const int *high, int dropped, int count)
{
    const int middle = b->side * b->side / 2,
              missing = b->side * b->side - (high[0] - low[0]) * (high[1] - low[1]);
    const int first = PXF_MAX(middle - missing - dropped, 0),
              kept = PXF_MIN(count, middle + 1 - dropped) - first;
    sorted *made = malloc(sizeof *made + (size_t)kept * sizeof(int)),
           **list = &b->known[low[1] * b->columns + low[0]];
    if (!made)
        return NULL;
    *made = (sorted){{high[0], high[1]}, dropped + first, kept, *list};
    memcpy(made->values, b->merged + first, (size_t)kept * sizeof(int));
    return *list = made;
}

/* NULL if memory ran out. */
static const sorted *sort(builder *b, const int *low, const int *high)
{
    const int corner = low[1] * b->columns + low[0];
    for (const sorted *known = b->known[corner]; known; known = known->next)
        if (known->high[0] == high[0] && known->high[1] == high[1])
            return known;
    if (high[0] == low[0] + 1 && high[1] == low[1] + 1) {
        b->merged[0] = corner;
        return remember(b, low, high, 0, 1);
    }
    int at, end[] = {high[0], high[1]}, start[] = {low[0], low[1]};
    const int axis = part(b, low, high, &at);
    end[axis] = start[axis] = at;
    const sorted *first = sort(b, low, end), *second = first ? sort(b, start, high) : NULL;
    if (!second)
        return NULL;
    merge(b, first->values, first->count, second->values, second->count, 1, b->merged);
    return b->failed ? NULL
                     : remember(b, low, high, first->dropped + second->dropped, first->count + second->count);
}

/* Takes the windows in the order of the halvings, which keeps few values alive. */
static bool find_medians(builder *b, int medians[][PXF_MERGES_ACROSS])
{
    for (int i = 0; i < b->patch[0] * b->patch[1]; i++) {
        const int x = (i & 1) | (i >> 1 & 2), y = (i >> 1 & 1) | (i >> 2 & 6);
        const sorted *window = sort(b, (int[]){x, y}, (int[]){x + b->side, y + b->side});
        if (!window)
            return false;
        medians[y][x] = window->values[0];
    }
    return true;
}

/* ---- Their slots ---- */

/* A value that nothing reads goes to slot 0. */
typedef struct placer {
    uint16_t *places, *vacant;
    int vacancies, slots;
} placer;

static uint16_t place(placer *p, int value)
{
    if (!p->places[value])
        p->places[value] = p->vacancies ? p->vacant[--p->vacancies] : (uint16_t)p->slots++;
    return p->places[value];
}

/* Goes backwards, leaving out the comparisons that lead to no median. */
static void place_values(const builder *b, int medians[][PXF_MERGES_ACROSS], placer p, pxf_merges *made)
{
    for (int y = 0; y < made->down; y++)
        for (int x = 0; x < PXF_MERGES_ACROSS; x++)
            made->medians[y][x] = place(&p, medians[y][x]);
    pxf_exchange *first = made->exchanges + b->count;
    for (int i = b->count - 1; i >= 0; i--) {
        const uint16_t *to = p.places + b->inputs + 2 * i;
        for (int k = 0; k < 2; k++)
            if (to[k])
                p.vacant[p.vacancies++] = to[k];
        if (!to[0] && !to[1])
            continue;
        *--first = (pxf_exchange)to[0] << 32 | (pxf_exchange)to[1] << 48;
        for (int k = 0; k < 2; k++)
            *first |= (pxf_exchange)place(&p, b->compared[i][k]) << 16 * k;
    }
    made->slots = p.slots;
    made->count = (int)(made->exchanges + b->count - first);
    memmove(made->exchanges, first, (size_t)made->count * sizeof *first);
    pxf_exchange *idle = memset(made->exchanges + made->count, 0, IDLE * sizeof *idle);
    made->inputs = memcpy(idle + IDLE, p.places, (size_t)b->inputs * sizeof *p.places);
}

static pxf_merges *assemble(const builder *b, int medians[][PXF_MERGES_ACROSS])
{
    const size_t values = (size_t)b->inputs + 2 * (size_t)b->count;
    uint16_t *places = calloc(2 * values, sizeof *places);
    pxf_merges *made = places ? malloc(sizeof *made + (values / 2 + IDLE) * sizeof(pxf_exchange)) : NULL;
    if (made) {
        *made = (pxf_merges){.down = b->patch[1], .columns = b->columns, .rows = b->inputs / b->columns};
        place_values(b, medians, (placer){places, places + values, .slots = 1}, made);
    }
    free(places);
    return made;
}

pxf_status pxf_merges_build(int radius, pxf_merges **made)
{
    builder *b = calloc(1, sizeof *b);
    if (!b)
        return pxf_out_of_memory();
    b->side = 2 * radius + 1;
    b->patch[0] = PXF_MERGES_ACROSS;
    b->patch[1] = radius < 7 ? PXF_MERGES_MOST_DOWN / 2 : PXF_MERGES_MOST_DOWN;
    b->columns = 2 * radius + b->patch[0];
    b->inputs = b->columns * (2 * radius + b->patch[1]);
    int medians[PXF_MERGES_MOST_DOWN][PXF_MERGES_ACROSS] = {0};
    *made = find_medians(b, medians) ? assemble(b, medians) : NULL;
    for (int i = 0; i < b->inputs; i++)
        for (sorted *list = b->known[i], *next; list; list = next) {
            next = list->next;
            free(list);
        }
    free(b->compared);
    free(b);
    return *made ? PXF_OK : pxf_out_of_memory();
}
