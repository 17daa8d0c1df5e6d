/* The SELECT and RUNNING shapes on the CPU. Medians are in cpu/median.c; extremes and means are here.
 *
 * Rows are made in blocks no taller than the window. Down a column, each window is then a tail of the rows
 * above and a head of the rows below; along a row, windows come by doubling. Nothing is ever taken back out
 * of a sum, so a NaN reaches only the windows that hold it. */
#include "cpu/keys.h"

PXF_DEFINE_JOIN(least_8, uint8_t, PXF_MIN(x, y))
PXF_DEFINE_JOIN(least_16, uint16_t, PXF_MIN(x, y))
PXF_DEFINE_JOIN(least_32, uint32_t, PXF_MIN(x, y))
PXF_DEFINE_JOIN(greatest_8, uint8_t, PXF_MAX(x, y))
PXF_DEFINE_JOIN(greatest_16, uint16_t, PXF_MAX(x, y))
PXF_DEFINE_JOIN(greatest_32, uint32_t, PXF_MAX(x, y))
PXF_DEFINE_JOIN(sum_floats, float, x + y)

enum { SPARE_ROWS = 4, BUNCH = 128 };

/* A mean has one channel at a time, as floats, in place of a run of keys. */
typedef struct window_job {
    pxf_key_job keys;
    pxf_join *join;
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
            job->join(bunch, bunch, row, bytes);
        }
        if (y > from)
            job->join(to, to, bunch, bytes);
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

static void make_block(const window_job *job, const pxf_box *tile, int top, int rows, char *scratch)
{
    const int radius = job->keys.radius;
    const pxf_box inside = pxf_keys_inside(&job->keys, tile);
    const size_t stride = job->keys.stride, step = job->keys.pixel_bytes, bytes = inside.width * step;
    char *row = scratch, *head = row + stride, *spare = head + stride, *result = spare + stride;
    char *tail = scratch + (SPARE_ROWS + rows - 1) * stride;

    join_rows(job, &inside, top + rows - 1 - radius, top + radius, tail, row, spare);
    for (int i = rows - 2; i >= 0; i--, tail -= stride) {
        read_row(job, &inside, top + i - radius, row);
        job->join(tail - stride, tail, row, bytes);
    }
    char *columns = row + (inside.x - tile->x + radius) * step;
    for (int i = 0; i < rows; i++, tail += stride) {
        if (i > 0)
            read_row(job, &inside, top + radius + i, i == 1 ? head : row);
        if (i > 1)
            job->join(head, head, row, bytes);
        if (i > 0)
            job->join(columns, tail, head, bytes);
        else
            memcpy(columns, tail, bytes);
        pxf_keys_mirror(&job->keys, tile, row);
        pxf_join_windows(job->join, result, row, spare, tile->width * step, step, 2 * radius + 1);
        write_row(job, tile, top + i, result);
    }
}

static void window_task(void *data, int64_t index, void *scratch)
{
    const window_job *job = data;
    const pxf_box tile = pxf_keys_tile(&job->keys, index);
    for (int y = 0; y < tile.height; y += job->block)
        make_block(job, &tile, tile.y + y, PXF_MIN(job->block, tile.height - y), scratch);
}

static pxf_status run_windows(pxf_cpu *cpu, window_job job)
{
    /* Taller blocks read each row fewer times, but take more memory and make fewer tasks. */
    const int side = 2 * job.keys.radius + 1, width = PXF_MAX(4096 / job.keys.pixel_bytes, 8 * side);
    job.block = PXF_MIN(side, PXF_MIN(PXF_MAX(side / 4, 32), 256));
    int64_t tiles = pxf_keys_cut(&job.keys, width, PXF_ROUND_UP(32, job.block));
    size_t rows = SPARE_ROWS + PXF_MIN(job.block, job.keys.tile_height);
    return pxf_cpu_parallel(cpu, tiles, rows * job.keys.stride, window_task, &job);
}

static pxf_status run_extremes(pxf_cpu *cpu, pxf_key_job keys)
{
    static pxf_join *const joins[][3] = {{least_8, least_16, least_32},
                                         {greatest_8, greatest_16, greatest_32}};
    const pxf_stage *stage = &keys.pass->stage;
    keys.radius = PXF_MIN(keys.radius, PXF_MAX(stage->width, stage->height)); /* more reaches no new sample */
    return run_windows(cpu,
                       (window_job){.keys = keys,
                                    .join = joins[stage->constants[0] == SELECT_GREATEST][keys.key_bytes / 2],
                                    .mean_channel = -1});
}

static pxf_status run_select(pxf_cpu *cpu, const pxf_pass *pass, void *prepared PXF_UNUSED,
                             const pxf_work *work)
{
    pxf_key_job job = {.cpu = cpu, .pass = pass, .buffers = work->buffers, .radius = pass->stage.radius};
    pxf_run runs[PXF_MAX_CHANNELS];
    for (int i = 0, count = pxf_pass_runs(pass, runs); i < count; i++) {
        job.run = runs[i];
        job.key_bytes = pxf_sample_bytes(runs[i].in->sample);
        job.pixel_bytes = job.key_bytes * runs[i].in->step;
        PXF_TRY(pass->stage.constants[0] == SELECT_MEDIAN ? pxf_keys_medians(cpu, &job)
                                                          : run_extremes(cpu, job));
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
        PXF_TRY(run_windows(cpu, (window_job){.keys = floats, .join = sum_floats, .mean_channel = c}));
    return PXF_OK;
}

const pxf_cpu_schedule PXF_ISA(pxf_cpu_select) = {.run = run_select};
const pxf_cpu_schedule PXF_ISA(pxf_cpu_running) = {.run = run_running};
