/* Measuring images on the CPU, and the REDUCTION shape. A task has a band of rows, and reads it in pieces. */
#include "filters/reduce.h"
#include "cpu/alone.h"
#include "cpu/loops.h"

#include <stdatomic.h>

enum {
    PIECE = 1024,
    MOST_BANDS = 64,
    LEAST_SAMPLES = 1 << 16, /* of a band */
    COPIES = 4,              /* of a small histogram, so that equal neighbours do not wait for each other */
    SMALL = 1024,
};

typedef struct reduce_job {
    pxf_measured views[2];
    pxf_codec readers[2], writer; /* of each view's codes, and of the second's values */
    int count, bands;
    pxf_moments moments[MOST_BANDS];
    pxf_binning binning;
    uint64_t *counts;
    const float *table;
    pxf_byte_table bytes; /* the same from code to code, if both are planes of bytes */
} reduce_job;

/* The bands depend on the image alone, and so then do sums over them. */
static pxf_status run_bands(pxf_cpu *cpu, reduce_job *job, size_t scratch_bytes, pxf_cpu_task *task)
{
    const pxf_channel *channel = &job->views->channel;
    int64_t worth = PXF_DIVIDE_UP((int64_t)channel->width * channel->height,
                                  PXF_MAX(LEAST_SAMPLES, 4 * job->binning.bins));
    for (int view = 0; view < PXF_MAX(job->count, 1); view++) {
        pxf_channel codes = job->views[view].channel;
        codes.scale = 1, codes.bias = 0;
        job->readers[view] = pxf_codec_for_unpacking(&codes, 1);
    }
    job->bands = (int)PXF_MIN(worth, PXF_MIN(channel->height, MOST_BANDS));
    return pxf_cpu_parallel(cpu, job->bands, scratch_bytes, task, job);
}

/* Moves to the band's next piece, or its first if `piece` is zeroed. False past the last. */
static bool next_piece(const reduce_job *job, int64_t band, pxf_box *piece)
{
    const pxf_channel *channel = &job->views->channel;
    if (!piece->width)
        piece->y = (int)(band * channel->height / job->bands);
    piece->x += piece->width;
    if (piece->x == channel->width)
        piece->x = 0, piece->y++;
    piece->width = PXF_MIN(PIECE, channel->width - piece->x);
    return piece->y < (band + 1) * channel->height / job->bands;
}

/* The start of the piece's first pixel, whichever of its samples the view is of. */
static char *pixels_of(const pxf_measured *view, const pxf_box *piece)
{
    const ptrdiff_t sample = (ptrdiff_t)piece->x * view->channel.step;
    return view->at.data + piece->y * view->at.pitch + sample * pxf_sample_bytes(view->channel.sample);
}

static void read_codes(const reduce_job *job, int view, const pxf_box *piece, float *codes)
{
    const pxf_measured *from = &job->views[view];
    PXF_LOOP(unpack)(&job->readers[view], pixels_of(from, piece), &codes, piece->width, from->at.pitch);
}

/* ---- Moments ---- */

/* The moments of every LANESth sample, field by field, which is how they vectorise. */
enum { LANES = 64 };
typedef struct lane_moments {
    double count[LANES], sum[LANES], squares[LANES];
    float min[LANES], max[LANES];
} lane_moments;

PXF_FN pxf_moments get_lane(const lane_moments *lanes, int i)
{
    return (pxf_moments){lanes->count[i], lanes->sum[i], lanes->squares[i], lanes->min[i], lanes->max[i]};
}

PXF_FN void set_lane(lane_moments *lanes, int i, pxf_moments m)
{
    lanes->count[i] = m.count, lanes->sum[i] = m.sum, lanes->squares[i] = m.squares;
    lanes->min[i] = m.min, lanes->max[i] = m.max;
}

static void moments_task(void *data, int64_t band, void *scratch PXF_UNUSED)
{
    reduce_job *job = data;
    _Alignas(64) float codes[PIECE], others[PIECE];
    _Alignas(64) lane_moments lanes;
    for (int i = 0; i < LANES; i++)
        set_lane(&lanes, i, pxf_no_moments());
    for (pxf_box piece = {0}; next_piece(job, band, &piece);) {
        read_codes(job, 0, &piece, codes);
        if (job->count == 2) {
            read_codes(job, 1, &piece, others);
            for (int x = 0; x < piece.width; x++)
                codes[x] = pxf_sample_distance(codes[x], others[x]);
        }
        for (int x = piece.width; x % LANES; x++)
            codes[x] = __builtin_nanf("");
        for (const float *from = codes; from < codes + piece.width; from += LANES)
            for (int i = 0; i < LANES; i++)
                set_lane(&lanes, i, pxf_moments_add(get_lane(&lanes, i), pxf_moments_of(from[i])));
    }
    job->moments[band] = pxf_no_moments();
    for (int i = 0; i < LANES; i++)
        job->moments[band] = pxf_moments_add(job->moments[band], get_lane(&lanes, i));
}

pxf_status PXF_LOOP(moments)(pxf_cpu *cpu, const pxf_measured *views, int count, pxf_moments *moments)
{
    reduce_job job = {.views = {views[0], views[count - 1]}, .count = count};
    PXF_TRY(run_bands(cpu, &job, 0, moments_task));
    *moments = pxf_no_moments();
    for (int band = 0; band < job.bands; band++)
        *moments = pxf_moments_add(*moments, job.moments[band]);
    return PXF_OK;
}

/* ---- Histograms ---- */

static void read_bins(const reduce_job *job, const pxf_box *piece, float *codes, int *bins)
{
    const pxf_binning binning = job->binning;
    read_codes(job, 0, piece, codes);
    const int width = piece->width;
    PXF_EACH_PIXEL (x, width)
        bins[x] = pxf_bin_of(binning, codes[x]);
}

static int copies_of(const reduce_job *job)
{
    return job->binning.bins <= SMALL ? COPIES : 1;
}

static size_t counts_bytes(const reduce_job *job)
{
    return sizeof(uint32_t) * copies_of(job) * (job->binning.bins + 1);
}

static void add_count(const reduce_job *job, long bin, uint64_t count)
{
    if (count)
        atomic_fetch_add_explicit((_Atomic uint64_t *)&job->counts[bin], count, memory_order_relaxed);
}

/* Bytes are counted as they are, and their 256 counts then put in bins. */
static void count_bytes(const reduce_job *job, int64_t band)
{
    const pxf_measured *view = job->views;
    const long step = view->channel.step;
    uint32_t counts[COPIES][256 + 16] = {{0}};
    for (pxf_box piece = {0}; next_piece(job, band, &piece);) {
        const uint8_t *from = (const uint8_t *)pixels_of(view, &piece) + view->channel.offset,
                      *end = from + piece.width / COPIES * COPIES * step;
        for (; from < end; from += COPIES * step)
            PXF_EACH_BELOW (copy, COPIES)
                counts[copy][from[copy * step]]++;
        for (int x = 0; x < piece.width % COPIES; x++)
            counts[0][from[x * step]]++;
    }
    for (int code = 0; code < 256; code++) {
        uint64_t sum = 0;
        for (int copy = 0; copy < COPIES; copy++)
            sum += counts[copy][code];
        add_count(job, pxf_bin_of(job->binning, (float)code), sum);
    }
}

static void histogram_task(void *data, int64_t band, void *scratch)
{
    const reduce_job *job = data;
    if (job->views->channel.sample == PXF_SAMPLE_U8) {
        count_bytes(job, band);
        return;
    }
    const long copies = copies_of(job);
    uint32_t *counts = (uint32_t *)memset(scratch, 0, counts_bytes(job)) + copies; /* NaN's come before */
    _Alignas(64) float codes[PIECE];
    _Alignas(64) int bins[PIECE];
    for (pxf_box piece = {0}; next_piece(job, band, &piece);) {
        read_bins(job, &piece, codes, bins);
        for (long x = 0; x < piece.width; x++)
            bins[x] = (int)(bins[x] * copies + (x & (copies - 1)));
        for (long x = 0, width = piece.width; x < width; x++)
            counts[bins[x]]++;
    }
    for (long bin = 0; bin < job->binning.bins; bin++) {
        uint64_t sum = 0;
        for (long copy = 0; copy < copies; copy++)
            sum += counts[bin * copies + copy];
        add_count(job, bin, sum);
    }
}

pxf_status PXF_LOOP(histogram)(pxf_cpu *cpu, const pxf_tally *tally)
{
    reduce_job job = {.views = {tally->view}, .binning = *tally->binning, .counts = tally->counts};
    memset(tally->spare, 0, tally->spare_bins * sizeof *tally->spare);
    return run_bands(cpu, &job, counts_bytes(&job), histogram_task);
}

/* ---- equalize ---- */

/* A level that no sample has gets 0. */
static void make_table(equalize_params params, const uint64_t *counts, float *table)
{
    uint64_t total = 0, darkest = 0, reached = 0;
    for (int level = 0; level < (int)params.levels; level++) {
        total += counts[level];
        darkest = darkest ? darkest : total;
    }
    for (int level = 0; level < (int)params.levels; level++) {
        reached += counts[level];
        table[level] = counts[level]
                           ? equalize_level(params, level, (double)reached, (double)darkest, (double)total)
                           : 0;
    }
}

/* The second view is the output. */
static void map_task(void *data, int64_t band, void *scratch PXF_UNUSED)
{
    const reduce_job *job = data;
    const float *table = job->table;
    const pxf_measured *out = &job->views[1];
    _Alignas(64) float values[PIECE];
    _Alignas(64) int levels[PIECE] = {0};
    for (pxf_box piece = {0}; next_piece(job, band, &piece);) {
        read_bins(job, &piece, values, levels);
        for (int x = 0, width = piece.width; x < width; x++)
            values[x] = table[levels[x]];
        PXF_LOOP(pack)
        (&job->writer, pixels_of(out, &piece), &(const float *){values}, piece.width, out->at.pitch);
    }
}

static void look_up_task(void *data, int64_t band, void *scratch PXF_UNUSED)
{
    const reduce_job *job = data;
    const pxf_channel *channel = &job->views->channel;
    pxf_box row = {.y = (int)(band * channel->height / job->bands)};
    for (; row.y < (band + 1) * channel->height / job->bands; row.y++)
        PXF_LOOP(look_up)
    (pixels_of(&job->views[1], &row), pixels_of(job->views, &row), &job->bytes, channel->width);
}

static bool make_byte_table(reduce_job *job)
{
    const pxf_channel out = job->views[1].channel;
    if (out.sample != PXF_SAMPLE_U8 || out.step != 1 || job->views->channel.sample != PXF_SAMPLE_U8 ||
        job->views->channel.step != 1)
        return false;
    float values[256];
    for (int code = 0; code < 256; code++)
        values[code] = job->table[pxf_bin_of(job->binning, (float)code)];
    job->bytes.looked_up = UINT32_MAX;
    PXF_LOOP(pack)(&job->writer, (char *)job->bytes.of, &(const float *){values}, 256, 0);
    return true;
}

static pxf_status run(pxf_cpu *cpu, const pxf_pass *pass, void *prepared PXF_UNUSED, const pxf_work *work)
{
    equalize_params params;
    memcpy(&params, pass->stage.params, sizeof params);
    reduce_job job = {.views = {{*pass->in, work->buffers[pass->in->buffer]},
                                {*pass->out, work->buffers[pass->out->buffer]}},
                      .writer = pxf_codec_for_packing(pass->out, 1),
                      .binning = equalize_binning(params, pass->in->scale, pass->in->bias)};
    pxf_pool *pool = &cpu->device.context->pool;
    pxf_block scratch;
    PXF_TRY(pxf_pool_take(pool, (job.binning.bins + 1) * (sizeof(uint64_t) + sizeof(float)), &scratch));
    job.counts = memset(scratch.data, 0, job.binning.bins * sizeof(uint64_t));
    float *table = (float *)(job.counts + job.binning.bins) + 1;
    table[-1] = __builtin_nanf("");
    job.table = table;

    pxf_status status = run_bands(cpu, &job, counts_bytes(&job), histogram_task);
    if (status == PXF_OK) {
        make_table(params, job.counts, table);
        status = run_bands(cpu, &job, 0, make_byte_table(&job) ? look_up_task : map_task);
    }
    pxf_pool_give(pool, &scratch);
    return status;
}

const pxf_cpu_schedule PXF_ISA(pxf_cpu_reduction) = {.run = run};
