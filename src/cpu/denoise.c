/* denoise on the CPU: the order of the steps, and all of them but the filter. */
#include "cpu/denoise_steps.h"
#include "cpu/formula.h"
#include "filters/denoise_motion.h"

enum {
    PROBES_A_TASK = 128,
    SPAN = 2048,          /* columns that prepare and finish work on at a time */
    CELL_ROWS_A_TASK = 4, /* and their rows */
};

/* RGB's three colours are worked on together, and others one by one. */
static int together(const denoise_job *job)
{
    return job->rgb ? 3 : 1;
}

static int groups(const denoise_job *job)
{
    return job->colors / together(job);
}

/* ---- The estimate ---- */

typedef struct surveying {
    float blocks[3][64][PXF_LANES], clipped[PXF_LANES], level[PXF_LANES];
    float levels[3][64];
} surveying;

/* Reads a block of `count` channels as levels. Returns their mean, and the share that is clipped. */
static float read_block(const denoise_run *run, int first, int count, int x, int y, float levels[3][64],
                        float *clipped)
{
    /* Whole vectors are read much faster than parts of one. */
    const pxf_channel *channels = run->pass->in + first;
    const int span = PXF_MIN(channels->width, PXF_CPU_BLOCK), start = PXF_MIN(x, channels->width - span);
    float wide[8][3][PXF_CPU_BLOCK];
    for (int i = 0; i < 8; i++)
        pxf_cpu_read_row(run->cpu, channels, count, run->buffers, start, y + i, span,
                         (float *[]){wide[i][0], wide[i][1], wide[i][2]});
    for (int c = 0; c < count; c++)
        for (int i = 0; i < 8; i++)
            memcpy(levels[c] + 8 * i, wide[i][c] + x - start, 8 * sizeof(float));

    float sums[8] = {0}, sum = 0;
    int clips = 0;
    for (int c = 0; c < count; c++) {
        const float top = run->job.top[first + c];
        for (int i = 0; i < 64; i++) {
            levels[c][i] = denoise_level(levels[c][i]);
            clips += denoise_is_clipped(levels[c][i], top);
        }
        for (int i = 0; i < 64; i += 8)
            for (int k = 0; k < 8; k++)
                sums[k] += levels[c][i + k];
    }
    for (int k = 0; k < 8; k++)
        sum += sums[k];
    *clipped = (float)clips / (float)(64 * count);
    return sum / (float)(64 * count);
}

static void read_probe(const denoise_run *run, int first, int probe, int lane, surveying *own)
{
    const denoise_job *job = &run->job;
    int x, y;
    denoise_probe_place(&job->plane[first], probe, &x, &y);
    own->level[lane] = read_block(run, first, together(job), x, y, own->levels, &own->clipped[lane]);
    for (int c = 0; c < together(job); c++)
        for (int i = 0; i < 64; i++)
            own->blocks[c][i][lane] = own->levels[c][i];
    float ignored;
    if (first)
        own->level[lane] = read_block(run, 0, 1, denoise_probe_luma(x, job->chroma_x),
                                      denoise_probe_luma(y, job->chroma_y), own->levels, &ignored);
}

static void record_probes(const denoise_job *job, int color, int probe, int count, const surveying *own)
{
    pxf_vf block[64], bands[DENOISE_BANDS + 1];
    for (int i = 0; i < 64; i++) {
        float samples[PXF_LANES];
        PXF_EACH_LANE (lane)
            samples[lane] = job->rgb ? denoise_from_rgb(color, own->blocks[0][i][lane],
                                                        own->blocks[1][i][lane], own->blocks[2][i][lane])
                                     : own->blocks[0][i][lane];
        block[i] = pxf_vload(samples);
    }
    denoise_measure(block, bands);
    for (int lane = 0; lane < count; lane++) {
        float energies[DENOISE_BANDS + 1];
        for (int band = 0; band <= DENOISE_BANDS; band++)
            energies[band] = bands[band][lane];
        denoise_record(job, color, probe + lane, energies, own->clipped[lane], own->level[lane]);
    }
}

static void survey(void *data, int64_t index, void *scratch)
{
    const denoise_run *run = data;
    const denoise_job *job = &run->job;
    const int first = (int)index % groups(job), start = (int)index / groups(job) * PROBES_A_TASK;
    const int end = PXF_MIN(start + PROBES_A_TASK, denoise_probe_count(job, first));
    for (int probe = start; probe < end; probe += PXF_LANES) {
        PXF_EACH_LANE (lane)
            read_probe(run, first, PXF_MIN(probe + lane, end - 1), lane, scratch);
        for (int c = 0; c < together(job); c++)
            record_probes(job, first + c, probe, PXF_MIN(PXF_LANES, end - probe), scratch);
    }
}

static void fit(void *data, int64_t index, void *scratch)
{
    denoise_fit(&((const denoise_run *)data)->job, (int)index / DENOISE_KNOTS, (int)index % DENOISE_KNOTS,
                scratch);
}

static void settle(void *data, int64_t index, void *scratch)
{
    (void)index;
    denoise_settle(&((const denoise_run *)data)->job, scratch);
}

/* ---- Prepare and finish ---- */

/* A task's part of the pictures. Tasks are counted as for luma, so it may be empty. */
typedef struct area {
    int frame, first;
    int x, width;
    int cell_row, cell_end;
} area;

typedef struct spans {
    float values[3][SPAN], cleaned[3][SPAN], sums[3][SPAN], cells[SPAN / 4 + 2];
} spans;

static int64_t areas_a_frame(const denoise_job *job)
{
    return (int64_t)groups(job) * pxf_denoise_pieces(job->plane[0].width, SPAN) *
           pxf_denoise_pieces(job->plane[0].height, 4 * CELL_ROWS_A_TASK);
}

static area find_area(const denoise_job *job, int64_t index)
{
    const int64_t each = areas_a_frame(job) / groups(job),
                  across = pxf_denoise_pieces(job->plane[0].width, SPAN);
    area at = {.frame = (int)(index / each / groups(job)),
               .first = (int)(index / each % groups(job)),
               .x = (int)(index % across) * SPAN,
               .cell_row = (int)(index % each / across) * CELL_ROWS_A_TASK};
    at.width = PXF_MIN(SPAN, job->plane[at.first].width - at.x);
    if (at.width > 0)
        at.cell_end = PXF_MIN(at.cell_row + CELL_ROWS_A_TASK, job->plane[at.first + DENOISE_COARSE].height);
    return at;
}

/* Reads a row into own->values, and repeats its last sample to the end of a block of the widest vectors. */
static void read_span(const denoise_run *run, const area *at, int y, spans *own)
{
    const denoise_job *job = &run->job;
    float *const rows[3] = {own->values[0], own->values[1], own->values[2]};
    pxf_cpu_read_row(run->cpu, run->pass->in + at->frame * job->colors + at->first, together(job),
                     run->buffers, at->x, y, at->width, rows);
    for (int c = 0; c < together(job); c++)
        for (int x = at->width; x % PXF_CPU_BLOCK; x++)
            rows[c][x] = rows[c][x - 1];
}

/* Writes one row of a frame's planes, and adds it to own->sums. */
static void prepare_row(const denoise_run *run, const area *at, int y, spans *own)
{
    const denoise_job *job = &run->job;
    const int width = at->width;
    read_span(run, at, PXF_MIN(y, job->plane[at->first].height - 1), own);
    for (int c = 0; c < together(job); c++) {
        const float *overshoot = job->state->overshoot + 2 * (at->first + c);
        const float top = job->top[at->first + c], below = overshoot[0], above = overshoot[1];
        PXF_EACH_PIXEL (x, width)
            own->values[c][x] = denoise_unclip(own->values[c][x], top, below, above);
    }
    for (int c = 0; c < together(job); c++) {
        float *row = denoise_row(job, job->sets + at->frame * job->set_size, at->first + c, y) + at->x;
        const bool rgb = job->rgb, fresh = y % 4 == 0;
        PXF_EACH_PIXEL (x, width) {
            row[x] = rgb ? denoise_from_rgb(c, own->values[0][x], own->values[1][x], own->values[2][x])
                         : own->values[0][x];
            own->sums[c][x] = fresh ? row[x] : own->sums[c][x] + row[x];
        }
    }
}

static void prepare(void *data, int64_t index, void *scratch)
{
    const denoise_run *run = data;
    const denoise_job *job = &run->job;
    const area at = find_area(job, index);
    spans *own = scratch;
    for (int row = at.cell_row; row < at.cell_end; row++) {
        for (int i = 0; i < 4; i++)
            prepare_row(run, &at, 4 * row + i, own);
        for (int c = 0; c < together(job); c++) {
            float *cells =
                denoise_row(job, job->sets + at.frame * job->set_size, at.first + c + DENOISE_COARSE, row);
            const float *sums = own->sums[c];
            for (long x = 0; x < (at.width + 3) / 4; x++)
                cells[at.x / 4 + x] =
                    ((sums[4 * x] + sums[4 * x + 1]) + (sums[4 * x + 2] + sums[4 * x + 3])) / 16;
        }
    }
}

/* One row of a colour, with the correction of its cells added. */
static void read_cleaned(const denoise_job *job, const area *at, int color, int y, float *restrict cells,
                         float *restrict cleaned)
{
    const int plane = color + DENOISE_COARSE, first = at->x / 4, count = (at->width + 3) / 4;
    int above, below;
    const float down = denoise_between_cells(y, job->plane[plane].height, &above, &below);
    const float *upper = denoise_row(job, job->result, plane, above),
                *lower = denoise_row(job, job->result, plane, below);
    const int before = PXF_MAX(first - 1, 0), after = PXF_MIN(first + count, job->plane[plane].width - 1);
    cells[0] = pxf_mix(upper[before], lower[before], down);
    for (long x = 0; x < count; x++)
        cells[x + 1] = pxf_mix(upper[first + x], lower[first + x], down);
    cells[count + 1] = pxf_mix(upper[after], lower[after], down);

    const float *row = denoise_row(job, job->result, color, y) + at->x;
    for (long x = 0; x < count; x++)
        DENOISE_UNROLLED (i, 4) {
            int left, right;
            const float across = denoise_between_cells(4 + i, 3, &left, &right);
            cleaned[4 * x + i] = row[4 * x + i] + pxf_mix(cells[x + left], cells[x + right], across);
        }
}

static void finish(void *data, int64_t index, void *scratch)
{
    const denoise_run *run = data;
    const denoise_job *job = &run->job;
    const area at = find_area(job, index);
    const bool rgb = job->rgb;
    spans *own = scratch;
    const float *const rows[3] = {own->values[0], own->values[1], own->values[2]};
    for (int y = 4 * at.cell_row; y < PXF_MIN(4 * at.cell_end, job->plane[at.first].height); y++) {
        read_span(run, &at, y, own);
        for (int c = 0; c < together(job); c++)
            read_cleaned(job, &at, at.first + c, y, own->cells, own->cleaned[c]);
        for (int c = 0; c < together(job); c++) {
            const float top = job->top[at.first + c];
            PXF_EACH_PIXEL (x, at.width) {
                const float level =
                    rgb ? denoise_to_rgb(c, own->cleaned[0][x], own->cleaned[1][x], own->cleaned[2][x])
                        : own->cleaned[0][x];
                own->values[c][x] = denoise_restore(own->values[c][x], level, top);
            }
        }
        pxf_cpu_write_row(run->cpu, run->pass->out + at.first, together(job), run->buffers, at.x, y, at.width,
                          rows);
    }
}

/* ---- Neighbouring frames ---- */

static void track(void *data, int64_t index, void *scratch)
{
    const denoise_job *job = &((const denoise_run *)data)->job;
    for (int column = 0; column < job->patch_columns; column++)
        denoise_track(job, 1 + (int)(index / job->patch_rows), column, (int)(index % job->patch_rows),
                      scratch);
}

static void merge(void *data, int64_t index, void *scratch)
{
    const denoise_job *job = &((const denoise_run *)data)->job;
    const int color = (int)(index / job->patch_rows), first = 4 * (int)(index % job->patch_rows);
    const denoise_plane *cells = &job->plane[color + DENOISE_COARSE];
    (void)scratch;
    for (int row = first; row < PXF_MIN(first + 4, cells->height); row++)
        for (int column = 0; column < cells->width; column++)
            denoise_merge(job, color, column, row);
}

/* ---- The pass ---- */

static pxf_status run_steps(denoise_run *run)
{
    const denoise_job *job = &run->job;
    pxf_cpu *cpu = run->cpu;
    if (job->sigma < 0) {
        PXF_TRY(pxf_cpu_parallel(cpu, groups(job) * (DENOISE_PROBES / PROBES_A_TASK), sizeof(surveying),
                                 survey, run));
        PXF_TRY(pxf_cpu_parallel(cpu, job->colors * DENOISE_KNOTS, sizeof(denoise_fitting), fit, run));
    }
    PXF_TRY(pxf_cpu_parallel(cpu, 1, sizeof(denoise_settling), settle, run));
    PXF_TRY(pxf_cpu_parallel(cpu, job->frames * areas_a_frame(job), sizeof(spans), prepare, run));
    if (job->frames > 1) {
        PXF_TRY(
            pxf_cpu_parallel(cpu, (job->frames - 1) * job->patch_rows, sizeof(denoise_tracking), track, run));
        PXF_TRY(pxf_cpu_parallel(cpu, job->colors * job->patch_rows, 0, merge, run));
    }
    PXF_TRY(PXF_ISA(pxf_cpu_denoise_filter)(run));
    return pxf_cpu_parallel(cpu, areas_a_frame(job), sizeof(spans), finish, run);
}

static pxf_status run_pass(pxf_cpu *cpu, const pxf_pass *pass, void *prepared, const pxf_work *work)
{
    denoise_run run = {.cpu = cpu, .pass = pass, .buffers = work->buffers};
    pxf_pool *pool = &cpu->device.context->pool;
    pxf_block scratch;
    (void)prepared;
    PXF_TRY(pxf_pool_take(pool, pxf_denoise_describe(pass, &run.job), &scratch));
    pxf_denoise_place(&run.job, scratch.data, work->state);
    const pxf_status status = run_steps(&run);
    pxf_pool_give(pool, &scratch);
    return status;
}

const pxf_cpu_schedule PXF_ISA(pxf_cpu_denoise) = {.run = run_pass};
