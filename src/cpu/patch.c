/* The PATCH shape on the CPU: nlmeans.
 *
 * A task has one tile, as rows of floats with their margins. For each vertical offset and each group of
 * horizontal ones it goes down the tile, and for each row slides the columns' sums, turns them into weights
 * and adds up the weighted pixels. Within one frame, a weight serves both of its pixels. A tile's rows depend
 * on the image's size alone and its columns change no sum, so the result does not depend on the threads. */
#include "cpu/alone.h"
#include "cpu/window.h"
#include "filters/nlmeans.h"

enum {
    TILE_WIDTH = 256,
    TILE_HEIGHT = 96,
    GROUP = 8, /* offsets whose sums and weights stay in the first cache */
    BLOCK = PXF_CPU_BLOCK,
};

typedef struct search_job {
    const pxf_cpu *cpu;
    const pxf_pass *pass;
    const pxf_binding *buffers;
    int planes, patch, reach;
    float gain;
    int tile_width, tile_height, across;
    int64_t whole_tiles; /* the rest are made in halves, so that the threads finish closer together */
    int lead;            /* columns of sums before the first weight */
    int margin;          /* columns of weights beyond the tile, each way */
    long stride, picture_rows;
} search_job;

/* Rows hold each plane in turn, `stride` floats apart, and these point at the tile's first column. */
typedef struct search_tile {
    int x, y, width, height;
    float *own, *other; /* the pictures, at the tile's first row */
    float *totals; /* each plane's weighted differences from the centre, which stay small, then the weights */
    float *sums, *weights, *zeros, *spare;
} search_tile;

/* Offsets (dx, dy) to (dx + count - 1, dy). If they are mutual, they are all on one side of dx = 0. */
typedef struct offsets {
    int dx, dy, count;
    bool mutual;
    int from, to; /* the own columns that need weights */
} offsets;

/* ---- Rows ---- */

PXF_FN void slide(int planes, long stride, float *sum, const float *const *rows, int count)
{
    const float *own_in = rows[0], *other_in = rows[1], *own_out = rows[2], *other_out = rows[3];
    PXF_EACH_PIXEL (x, count) {
        float entering[PXF_MAX_CHANNELS], leaving[PXF_MAX_CHANNELS];
        PXF_EACH_BELOW (p, planes) {
            entering[p] = own_in[p * stride + x] - other_in[p * stride + x];
            leaving[p] = own_out[p * stride + x] - other_out[p * stride + x];
        }
        sum[x] += nlmeans_share(entering, planes) - nlmeans_share(leaving, planes);
    }
}

/* The same as pxf_join_windows(), in registers, and with each window ending at its own element. */
PXF_FN void add_near_columns(int patch, float *to, const float *sums, int count)
{
    pxf_vf before[5] = {0};
    for (long x = 0; x < count; x += PXF_LANES) {
        pxf_vf spans = pxf_vload(sums + x), total = spans;
        PXF_EACH_BELOW (level, 5) {
            const int span = 1 << level, covered = patch & (span - 1);
            const pxf_vf previous = before[level];
            before[level] = spans;
            if (level && patch & span)
                total += pxf_vpick2(previous, spans, PXF_IOTA + PXF_LANES - covered);
            if (2 * span <= patch)
                spans += pxf_vpick2(previous, spans, PXF_IOTA + PXF_LANES - span);
        }
        pxf_vstore(to + x, total);
    }
}

PXF_DEFINE_JOIN(add_rows, float, x + y)

/* Element x of `to` becomes the sum of the `patch` columns that end at x. Spoils the `lead` before it. */
static void add_columns(const search_job *job, float *to, const float *sums, float *spare, int count)
{
#define NEAR(patch)                                                                                          \
    case patch:                                                                                              \
        add_near_columns(patch, to - job->lead, sums - job->lead, count + job->lead);                        \
        return;
    switch (job->patch < 2 * PXF_LANES ? job->patch : 0) {
        // clang-format off
        NEAR(1) NEAR(3) NEAR(5) NEAR(7) NEAR(9) NEAR(11) NEAR(13) NEAR(15) NEAR(17) NEAR(19) NEAR(21)
            // clang-format on
            default : pxf_join_windows(add_rows, (char *)to, (const char *)(sums - (job->patch - 1)),
                                       (char *)spare, count * sizeof *to, sizeof *to, job->patch);
    }
}

static void make_weights(float *row, int count)
{
    PXF_EACH_PIXEL (x, count)
        row[x] = nlmeans_weight(row[x] * NLMEANS_BOUNDED_RATE);
}

/* Adds `count` rows of weights, times `pixels`, to the totals of the `centres`. From one to the next the
 * pixels move by `move`; if they move back, so do the weights. */
PXF_FN void add_weighted(int planes, long stride, float *totals, const float *centres, const float *weights,
                         const float *pixels, int move, int count, int width)
{
    for (long x = 0; x < width; x += PXF_LANES) {
        pxf_vf sum[PXF_MAX_CHANNELS] = {0}, weight_sum = {0};
        for (long i = 0; i < count; i++) {
            const pxf_vf weight = pxf_vload(weights + i * (move < 0 ? stride - 1 : stride) + x);
            PXF_EACH_BELOW (p, planes)
                sum[p] = pxf_vfma(weight, pxf_vload(pixels + p * stride + i * move + x), sum[p]);
            weight_sum += weight;
        }
        PXF_EACH_BELOW (p, planes + 1) {
            const long at = p * stride + x;
            const pxf_vf more =
                p < planes ? pxf_vfma(-weight_sum, pxf_vload(centres + at), sum[p]) : weight_sum;
            pxf_vstore(totals + at, pxf_vload(totals + at) + more);
        }
    }
}

/* ---- A tile ---- */

PXF_FN void march(int planes, const search_job *job, const search_tile *tile, const float *other, offsets at)
{
    const long stride = job->stride, line = planes * stride, totals_line = line + stride;
    const int half = job->patch / 2, first = at.mutual ? -at.dy : 0, start = at.from - job->lead;
    const float *own = tile->own;
    other += at.dy * line + at.dx;
    for (int i = 0; i < at.count; i++)
        memset(tile->sums + i * stride + start, 0, (at.to - start) * sizeof(float));

    for (int y = first - 2 * half; y < tile->height; y++) {
        const long entering = (y + half) * line + start + half, leaving = entering - job->patch * line;
        for (int i = 0; i < at.count; i++) {
            const float *rows[] = {own + entering, other + entering + i,
                                   y > first ? own + leaving : tile->zeros,
                                   y > first ? other + leaving + i : tile->zeros};
            slide(planes, stride, tile->sums + i * stride + start, rows, at.to - start);
            if (y >= first)
                add_columns(job, tile->weights + i * stride + at.from, tile->sums + i * stride + at.from,
                            tile->spare, at.to - at.from);
        }
        for (int i = 0; y >= first && i < at.count; i++)
            make_weights(tile->weights + i * stride + at.from, at.to - at.from);
        if (y >= 0)
            add_weighted(planes, stride, tile->totals + y * totals_line, own + y * line, tile->weights,
                         other + y * line, 1, at.count, tile->width);
        if (at.mutual && y >= first && y + at.dy < tile->height)
            add_weighted(planes, stride, tile->totals + (y + at.dy) * totals_line, own + (y + at.dy) * line,
                         tile->weights - at.dx, own + y * line - at.dx, -1, at.count, tile->width);
    }
}

static void march_offsets(const search_job *job, const search_tile *tile, const float *other, offsets at)
{
    at.from = at.mutual && at.dx > 0 ? -PXF_ROUND_UP(at.dx + at.count - 1, BLOCK) : 0;
    at.to = PXF_ROUND_UP(tile->width + (at.mutual && at.dx < 0 ? -at.dx : 0), BLOCK);
    if (job->planes == 1)
        march(1, job, tile, other, at);
    else if (job->planes == 2)
        march(2, job, tile, other, at);
    else if (job->planes == 3)
        march(3, job, tile, other, at);
    else
        march(4, job, tile, other, at);
}

static void search_frame(const search_job *job, const search_tile *tile, bool own)
{
    const int reach = job->reach;
    for (int dy = own ? 0 : -reach; dy <= reach; dy++)
        for (int dx = own && dy == 0 ? 1 : -reach, count; dx <= reach; dx += count) {
            int left = (own && dx <= 0 ? 0 : reach) + 1 - dx;
            count = PXF_DIVIDE_UP(left, PXF_DIVIDE_UP(left, GROUP));
            march_offsets(job, tile, own ? tile->own : tile->other,
                          (offsets){.dx = dx, .dy = dy, .count = count, .mutual = own});
        }
}

static void read_frame(const search_job *job, const search_tile *tile, int frame, float *picture)
{
    const int half = job->patch / 2, left = half - job->margin - job->lead;
    const int count = PXF_ROUND_UP(tile->width, BLOCK) + 2 * job->margin + job->lead;
    const pxf_channel *channels = &job->pass->in[frame * job->planes];
    const float gain = job->gain;
    for (int y = -job->reach - half; y < tile->height + job->reach + half; y++) {
        float *rows[PXF_MAX_CHANNELS];
        for (int p = 0; p < job->planes; p++)
            rows[p] = picture + ((long)y * job->planes + p) * job->stride + left;
        pxf_cpu_read_row(job->cpu, channels, job->planes, job->buffers, tile->x + left, tile->y + y, count,
                         rows);
        for (int p = 0; p < job->planes; p++)
            PXF_EACH_PIXEL (x, count)
                rows[p][x] *= gain;
    }
}

static void write_means(const search_job *job, const search_tile *tile)
{
    const float loss = 1 / job->gain;
    for (int y = 0; y < tile->height; y++) {
        float *totals = tile->totals + (long)y * (job->planes + 1) * job->stride;
        const float *weights = totals + job->planes * job->stride, *rows[PXF_MAX_CHANNELS];
        const float *centres = tile->own + (long)y * job->planes * job->stride;
        for (int p = 0; p < job->planes; p++, totals += job->stride, centres += job->stride) {
            rows[p] = totals;
            PXF_EACH_PIXEL (x, tile->width)
                totals[x] = (centres[x] + totals[x] / (weights[x] + 1)) * loss; /* the centre weighs 1 */
        }
        pxf_cpu_write_row(job->cpu, job->pass->out, job->planes, job->buffers, tile->x, tile->y + y,
                          tile->width, rows);
    }
}

static long scratch_rows(const search_job *job)
{
    const int pictures = job->pass->stage.inputs > job->planes ? 2 : 1;
    return 1 + job->planes + 2 * GROUP + (long)job->tile_height * (job->planes + 1) +
           pictures * job->picture_rows;
}

static search_tile tile_of(const search_job *job, int64_t task)
{
    const pxf_stage *stage = &job->pass->stage;
    const int64_t halves = task - job->whole_tiles, index = halves < 0 ? task : job->whole_tiles + halves / 2;
    search_tile tile = {.x = (int)(index % job->across) * job->tile_width,
                        .y = (int)(index / job->across) * job->tile_height};
    tile.width = PXF_MIN(job->tile_width, stage->width - tile.x);
    tile.height = PXF_MIN(job->tile_height, stage->height - tile.y);
    if (halves >= 0) {
        const int left = PXF_MIN(PXF_ROUND_UP(tile.width / 2, BLOCK), tile.width);
        tile.x += halves % 2 ? left : 0;
        tile.width = halves % 2 ? tile.width - left : left;
    }
    return tile;
}

static void search_task(void *data, int64_t index, void *scratch)
{
    const search_job *job = data;
    const pxf_stage *stage = &job->pass->stage;
    const long stride = job->stride;
    const int half = job->patch / 2;
    search_tile tile = tile_of(job, index);
    if (!tile.width)
        return;
    tile.spare = scratch;
    tile.zeros = tile.spare + stride;
    tile.sums = tile.zeros + job->planes * stride + job->margin + job->lead;
    tile.weights = tile.sums + GROUP * stride;
    tile.totals = tile.weights + GROUP * stride;
    /* Half a patch back, so that the columns that slide() reads are aligned. */
    tile.own = tile.totals +
               (job->tile_height * (job->planes + 1) + (job->reach + half) * job->planes) * stride - half;
    memset(tile.zeros, 0, job->planes * stride * sizeof(float));

    read_frame(job, &tile, 0, tile.own);
    memset(tile.totals - job->margin - job->lead, 0,
           tile.height * (job->planes + 1) * stride * sizeof(float));
    search_frame(job, &tile, true);
    for (int frame = 1; frame < stage->inputs / job->planes; frame++) {
        tile.other = tile.own + job->picture_rows * stride;
        read_frame(job, &tile, frame, tile.other);
        search_frame(job, &tile, false);
    }
    write_means(job, &tile);
}

static pxf_status run(pxf_cpu *cpu, const pxf_pass *pass, void *prepared PXF_UNUSED, const pxf_work *work)
{
    const pxf_stage *stage = &pass->stage;
    search_job job = {.cpu = cpu,
                      .pass = pass,
                      .buffers = work->buffers,
                      .planes = stage->outputs,
                      .patch = stage->constants[NLMEANS_PATCH],
                      .reach = stage->constants[NLMEANS_SEARCH] / 2};
    job.gain = nlmeans_gain(stage->params[0], job.patch, job.planes);
    job.tile_width =
        PXF_ROUND_UP(PXF_DIVIDE_UP(stage->width, PXF_DIVIDE_UP(stage->width, TILE_WIDTH)), BLOCK);
    job.tile_height = PXF_DIVIDE_UP(stage->height, PXF_DIVIDE_UP(stage->height, TILE_HEIGHT));
    job.across = PXF_DIVIDE_UP(stage->width, job.tile_width);
    job.lead = PXF_ROUND_UP(job.patch - 1, BLOCK);
    job.margin = PXF_ROUND_UP(job.reach, BLOCK);
    /* An odd number of cache lines spreads the rows over the cache's sets. */
    job.stride = (job.tile_width + 2 * job.margin + job.lead + BLOCK) | BLOCK;
    job.picture_rows = (long)(job.tile_height + 2 * job.reach + job.patch - 1) * job.planes;
    const int64_t tiles = (int64_t)job.across * PXF_DIVIDE_UP(stage->height, job.tile_height);
    job.whole_tiles = pxf_cpu_threads(cpu) > 1 ? PXF_MAX(tiles - pxf_cpu_threads(cpu), 0) : tiles;
    return pxf_cpu_parallel(cpu, 2 * tiles - job.whole_tiles, scratch_rows(&job) * job.stride * sizeof(float),
                            search_task, &job);
}

const pxf_cpu_schedule PXF_ISA(pxf_cpu_patch) = {.run = run};
