/* The SELECT and RUNNING shapes on the CPU. Medians are in median*.c; extremes and means are here.
 *
 * Rows are made in blocks no taller than the window. Down a column, each window is then a tail of the rows
 * above and a head of the rows below; along a row, windows come by doubling or trebling. Nothing is ever
 * taken back out of a sum, so a NaN reaches only the windows that hold it. */
#include "cpu/median.h"

#include <stdlib.h>

/* The extreme of each element of `from` and those `second` and `third` bytes on. `to` may be `from`. */
typedef void join_three(void *to, const char *from, size_t second, size_t third, size_t bytes);

typedef struct joins {
    pxf_join *two;
    join_three *three; /* only where joining a key twice does no harm */
} joins;

#define DEFINE_EXTREME(name, type, EXTREME)                                                                  \
    PXF_DEFINE_JOIN(name##_of_two, type, EXTREME(x, y))                                                      \
    static void name##_of_three(void *to, const char *from, size_t second, size_t third, size_t bytes)       \
    {                                                                                                        \
        PXF_EACH_OF_ROW(i, type, bytes)                                                                      \
        {                                                                                                    \
            const type x = ((const type *)from)[i], y = ((const type *)(from + second))[i];                  \
            const type z = ((const type *)(from + third))[i], two = EXTREME(x, y);                           \
            ((type *)to)[i] = EXTREME(two, z);                                                               \
        }                                                                                                    \
    }                                                                                                        \
    static const joins name = {name##_of_two, name##_of_three};

DEFINE_EXTREME(least_8, uint8_t, PXF_MIN)
DEFINE_EXTREME(least_16, uint16_t, PXF_MIN)
DEFINE_EXTREME(least_32, uint32_t, PXF_MIN)
DEFINE_EXTREME(greatest_8, uint8_t, PXF_MAX)
DEFINE_EXTREME(greatest_16, uint16_t, PXF_MAX)
DEFINE_EXTREME(greatest_32, uint32_t, PXF_MAX)
PXF_DEFINE_JOIN(sum_floats, float, x + y)

enum { SPARE_ROWS = 4, BUNCH = 128 };

/* A mean has one channel at a time, as floats, in place of a run of keys. */
typedef struct window_job {
    pxf_key_job keys;
    joins join;
    int mean_channel; /* or -1 */
    int block;        /* rows */
} window_job;

static void read_row(const window_job *job, const pxf_box *inside, int y, char *to)
{
    const pxf_key_job *keys = &job->keys;
    if (job->mean_channel < 0)
        pxf_keys_read_inside(keys, inside, y, to);
    else
        pxf_cpu_read_row(keys->cpu, &keys->pass->in[job->mean_channel], 1, keys->buffers, inside->x, y,
                         inside->width, &(float *){(float *)to});
}

/* How many of the rows from `first` to `last`, which may lie outside the image, mirror to its row y. */
static int times_read(int y, int first, int last, int height)
{
    const int period = PXF_MAX(2 * height - 2, 1), lift = PXF_ROUND_UP(PXF_MAX(-first, 0) + height, period);
    const int upright = (last + lift - y) / period - (first - 1 + lift - y) / period;
    const int flipped = (last + lift + y) / period - (first - 1 + lift + y) / period;
    return y == 0 || y == height - 1 ? upright : upright + flipped;
}

/* Reads row y as its part of all those. Only a sum changes when a row is repeated. */
static void read_repeated(const window_job *job, const pxf_box *inside, int y, int first, int last, char *to)
{
    const float times = (float)times_read(y, first, last, job->keys.pass->stage.height);
    const int width = inside->width;
    read_row(job, inside, y, to);
    if (job->mean_channel >= 0 && times > 1) {
        PXF_EACH_PIXEL (x, width)
            ((float *)to)[x] *= times;
    }
}

/* Joins the rows that all the windows of a block have. They go in bunches, which keeps a long sum precise. */
static void join_rows(const window_job *job, const pxf_box *inside, int first, int last, char *to, char *row,
                      char *spare)
{
    const int from = PXF_MAX(first, 0), end = PXF_MIN(last + 1, job->keys.pass->stage.height);
    const size_t bytes = (size_t)inside->width * job->keys.pixel_bytes;
    for (int y = from; y < end; y += BUNCH) {
        char *bunch = y == from ? to : spare;
        read_repeated(job, inside, y, first, last, bunch);
        for (int k = 1; k < BUNCH && y + k < end; k++) {
            read_repeated(job, inside, y + k, first, last, row);
            job->join.two(bunch, bunch, row, bytes);
        }
        if (y > from)
            job->join.two(to, to, bunch, bytes);
    }
}

static void write_row(const window_job *job, const pxf_box *tile, int y, char *from)
{
    const pxf_key_job *keys = &job->keys;
    if (job->mean_channel < 0) {
        pxf_keys_write(keys, tile, y, from);
        return;
    }
    const float side = (float)(2 * keys->radius + 1), share = 1 / (side * side);
    float *sums = (float *)from;
    PXF_EACH_PIXEL (x, tile->width)
        sums[x] *= share;
    pxf_cpu_write_row(keys->cpu, &keys->pass->out[job->mean_channel], 1, keys->buffers, tile->x, y,
                      tile->width, &(const float *){sums});
}

/* Joins each window along `row`, which is spoilt. Returns where the result is. */
static char *join_along(const window_job *job, char *row, char *spare, char *result, int width)
{
    const int side = 2 * job->keys.radius + 1;
    const size_t step = job->keys.pixel_bytes;
    if (!job->join.three) {
        pxf_join_windows(job->join.two, result, row, spare, width * step, step, side);
        return result;
    }
    for (int span = 1; span < side; span *= 3) {
        const int last = PXF_MIN(2 * span, side - span);
        job->join.three(row, row, PXF_MIN(span, last) * step, last * step,
                        (width + side - span - last) * step);
    }
    return row;
}

/* The rows from `top - radius` on go in `tails`, and each is joined to those below it. A block as tall as the
 * window leaves the next one's rows there, which are then `kept`. */
static void make_block(const window_job *job, const pxf_box *tile, int top, int rows, bool kept,
                       char *scratch)
{
    const int radius = job->keys.radius;
    const pxf_box inside = pxf_keys_inside(&job->keys, tile);
    const size_t stride = job->keys.stride, step = job->keys.pixel_bytes, bytes = inside.width * step;
    char *row = scratch, *joined = row + stride, *spare = joined + stride, *result = spare + stride;
    char *tails = scratch + SPARE_ROWS * stride, *columns = row + (inside.x - tile->x + radius) * step;

    const int count = kept ? job->block : rows;
    char *last = tails + (count - 1) * stride;
    if (kept)
        read_row(job, &inside, top + radius, last);
    else
        join_rows(job, &inside, top + rows - 1 - radius, top + radius, last, row, spare);
    for (int i = count - 2; i >= 0; i--) {
        char *tail = tails + i * stride;
        if (!kept)
            read_row(job, &inside, top + i - radius, tail);
        job->join.two(i ? tail : columns, tail, tail + stride, bytes);
    }
    if (count == 1)
        memcpy(columns, tails, bytes);
    const char *head = NULL;
    for (int i = 0; i < rows; i++) {
        if (i > 0) {
            char *newest = tails + (i - 1) * stride;
            read_row(job, &inside, top + radius + i, newest);
            if (head)
                job->join.two(joined, head, newest, bytes);
            head = head ? joined : newest;
            job->join.two(columns, tails + i * stride, head, bytes);
        }
        pxf_keys_mirror(&job->keys, tile, row);
        write_row(job, tile, top + i, join_along(job, row, spare, result, tile->width));
    }
}

static joins joins_for(const window_job *job)
{
    static const joins *const extremes[][3] = {{&least_8, &least_16, &least_32},
                                               {&greatest_8, &greatest_16, &greatest_32}};
    if (job->mean_channel >= 0)
        return (joins){sum_floats, NULL};
    return *extremes[job->keys.pass->stage.constants[0] == SELECT_GREATEST][job->keys.key_bytes / 2];
}

static void window_task(void *data, int64_t index, void *scratch)
{
    window_job job = *(const window_job *)data;
    const pxf_box tile = pxf_keys_tile(&job.keys, index);
    pxf_keys_narrow(&job.keys, &tile);
    job.join = joins_for(&job);
    for (int y = 0; y < tile.height; y += job.block)
        make_block(&job, &tile, tile.y + y, PXF_MIN(job.block, tile.height - y),
                   y > 0 && job.block == 2 * job.keys.radius + 1, scratch);
}

static pxf_status run_windows(pxf_cpu *cpu, window_job job)
{
    /* Taller blocks read each row fewer times, but take more memory and make fewer tasks. */
    enum { TALLEST_WHOLE = 63 };
    const int side = 2 * job.keys.radius + 1, width = PXF_MAX(4096 / job.keys.pixel_bytes, 8 * side);
    job.block = side <= TALLEST_WHOLE ? side : PXF_MIN(PXF_MAX(side / 4, TALLEST_WHOLE), 256);
    const int height = PXF_ROUND_UP(side <= TALLEST_WHOLE ? PXF_MAX(48, 2 * side) : 1, job.block);
    const int64_t tiles = pxf_keys_cut(&job.keys, width, height);
    const size_t rows = SPARE_ROWS + PXF_MIN(job.block, job.keys.tile_height);
    return pxf_cpu_share(cpu, pxf_keys_work(&job.keys, 8), tiles, rows * job.keys.stride, window_task, &job);
}

static pxf_status run_extremes(pxf_cpu *cpu, pxf_key_job keys)
{
    const pxf_stage *stage = &keys.pass->stage;
    keys.radius = PXF_MIN(keys.radius, PXF_MAX(stage->width, stage->height)); /* more reaches no new sample */
    return run_windows(cpu, (window_job){.keys = keys, .mean_channel = -1});
}

/* A network's cost grows with the radius and the bytes of a key, and that of the other ways hardly does. */
static bool is_merged(int radius, int key_bytes)
{
    const int most = PXF_MERGES_MOST_RADIUS - (key_bytes == 4 ? 3 : 0) - (PXF_LANES < 8 ? 3 : 0);
    return radius > SELECT_MAX_NETWORK && radius <= most;
}

static pxf_status prepare_select(pxf_cpu *cpu PXF_UNUSED, const pxf_pass *pass, void **prepared)
{
    const bool merged = pass->stage.constants[0] == SELECT_MEDIAN && is_merged(pass->stage.radius, 1);
    return merged ? pxf_merges_build(pass->stage.radius, (pxf_merges **)prepared) : PXF_OK;
}

static void discard_select(pxf_cpu *cpu PXF_UNUSED, void *prepared)
{
    free(prepared);
}

static pxf_status run_select(pxf_cpu *cpu, const pxf_pass *pass, void *prepared, const pxf_work *work)
{
    pxf_key_job job = {.cpu = cpu, .pass = pass, .buffers = work->buffers, .radius = pass->stage.radius};
    pxf_run runs[PXF_MAX_CHANNELS];
    for (int i = 0, count = pxf_pass_runs(pass, runs); i < count; i++) {
        pxf_keys_choose(&job, runs[i]);
        PXF_TRY(pass->stage.constants[0] != SELECT_MEDIAN ? run_extremes(cpu, job)
                : job.radius <= SELECT_MAX_NETWORK        ? pxf_keys_medians(cpu, &job)
                : is_merged(job.radius, job.key_bytes)    ? pxf_keys_merged_medians(cpu, &job, prepared)
                                                          : pxf_keys_wide_medians(cpu, &job));
    }
    return PXF_OK;
}

static pxf_status run_running(pxf_cpu *cpu, const pxf_pass *pass, void *prepared, const pxf_work *work)
{
    if (pass->stage.constants[0] != SELECT_MEAN)
        return run_select(cpu, pass, prepared, work);
    const pxf_key_job floats = {.cpu = cpu,
                                .pass = pass,
                                .buffers = work->buffers,
                                .radius = pass->stage.radius,
                                .pixel_bytes = sizeof(float)};
    for (int c = 0; c < pass->stage.outputs; c++)
        PXF_TRY(run_windows(cpu, (window_job){.keys = floats, .mean_channel = c}));
    return PXF_OK;
}

const pxf_cpu_schedule PXF_ISA(pxf_cpu_select) = {prepare_select, discard_select, run_select};
const pxf_cpu_schedule PXF_ISA(pxf_cpu_running) = {.run = run_running};
