/* The SELECT and RUNNING shapes on CUDA: which kernels a pass needs, and their launches. */
#include "cuda/select.h"

#include "core/context.h"
#include "filters/select.h"
#include "plan/runs.h"

#include <stdio.h>
#include <string.h>

extern const char pxf_source_cuda_select_h[], pxf_source_filters_select_h[], pxf_source_cuda_keys_cuh[],
    pxf_source_cuda_network_cuh[], pxf_source_cuda_select_cuh[], pxf_source_cuda_median_cuh[],
    pxf_source_cuda_ranks_cuh[], pxf_source_cuda_running_cuh[];

static void print_common(const pxf_pass *pass, pxf_text *source)
{
    pxf_text_add(source, "#define PXF_EARLY\n");
    pxf_cuda_print_channels(pass, source);
    pxf_text_add(source, pxf_source_filters_select_h);
    pxf_text_add(source, pxf_source_cuda_select_h);
    pxf_text_add(source, pxf_source_cuda_keys_cuh);
}

static pxf_wide_launch wide_launch(const pxf_pass *pass, const pxf_work *work)
{
    pxf_wide_launch argument = {.radius = pass->stage.radius};
    for (int c = 0; c < pass->stage.outputs; c++) {
        argument.in[c] = pxf_cuda_reader(&pass->in[c], &work->buffers[pass->in[c].buffer]);
        argument.out[c] = pxf_cuda_writer(&pass->out[c], &work->buffers[pass->out[c].buffer]);
    }
    return argument;
}

/* ---- SELECT, which here is always a median ---- */

static bool is_wide_median(const pxf_stage *stage)
{
    return stage->radius > SELECT_MAX_NETWORK;
}

/* The square that a block of cuda/ranks.cuh sorts. */
typedef struct square {
    int side, log_count, item_bytes;
} square;

/* False if that schedule does not suit the pass. A small square has fewer samples to pass over. */
static bool find_square(const pxf_pass *pass, square *found)
{
    enum { WIDEST_IN_SMALL = 10, WIDEST = 40 };
    int bytes = 1;
    for (int c = 0; c < pass->stage.inputs; c++)
        bytes = PXF_MAX(bytes, pxf_sample_bytes(pass->in[c].sample));
    *found =
        pass->stage.radius <= WIDEST_IN_SMALL ? (square){45, 11, 2 * bytes} : (square){90, 13, 2 * bytes};
    return is_wide_median(&pass->stage) && bytes > 1 && pass->stage.radius <= WIDEST;
}

/* More rows share more of their windows, and make more code. */
static int rows_per_thread(const pxf_stage *stage)
{
    return stage->radius < SELECT_MAX_NETWORK ? 4 : 2;
}

typedef char kernel_name[40];

static void name_kernel(const pxf_run *run, kernel_name name)
{
    snprintf(name, sizeof(kernel_name), "select_%d_%d_%d_%d", (int)run->in->sample, run->in->step,
             run->in->shift, run->direct);
}

static bool same_kernel(const pxf_run *a, const pxf_run *b)
{
    return a->in->sample == b->in->sample && a->in->step == b->in->step && a->in->shift == b->in->shift &&
           a->direct == b->direct;
}

static bool first_of_kernel(const pxf_run *runs, int index)
{
    for (int i = 0; i < index; i++)
        if (same_kernel(&runs[i], &runs[index]))
            return false;
    return true;
}

static void select_source(const pxf_card *card PXF_UNUSED, const pxf_pass *pass, pxf_text *source)
{
    print_common(pass, source);
    square sorted;
    if (find_square(pass, &sorted)) {
        pxf_cuda_print_constant(source, "RADIUS", pass->stage.radius);
        pxf_cuda_print_constant(source, "SIDE", sorted.side);
        pxf_cuda_print_constant(source, "LOG_COUNT", sorted.log_count);
        pxf_text_print(source, "using Item = unsigned%s;\n%s", sorted.item_bytes == 8 ? " long long" : "",
                       pxf_source_cuda_ranks_cuh);
        return;
    }
    if (is_wide_median(&pass->stage)) {
        pxf_text_add(source, pxf_source_cuda_median_cuh);
        return;
    }
    pxf_cuda_print_constant(source, "RADIUS", pass->stage.radius);
    pxf_cuda_print_constant(source, "ROWS", rows_per_thread(&pass->stage));
    pxf_text_add(source, pxf_source_cuda_network_cuh);
    pxf_text_add(source, pxf_source_cuda_select_cuh);
    pxf_run runs[PXF_MAX_CHANNELS];
    for (int i = 0, count = pxf_pass_runs(pass, runs); i < count; i++) {
        kernel_name name;
        name_kernel(&runs[i], name);
        if (first_of_kernel(runs, i))
            pxf_text_print(
                source,
                "extern \"C\" __global__ void __launch_bounds__(THREADS) %s(const pxf_select_launch a)\n"
                "{\n    Selection<%d, %d, %d, %s>::kernel(a);\n}\n",
                name, (int)runs[i].in->sample, runs[i].in->step, runs[i].in->shift,
                runs[i].direct ? "true" : "false");
    }
}

static pxf_select_run bind_run(const pxf_pass *pass, const pxf_work *work, const pxf_run *run)
{
    pxf_select_run bound = {.samples = run->samples};
    for (int place = 0; place < run->in->step; place++) {
        if (run->channel[place] < 0)
            continue;
        const pxf_channel *in = &pass->in[run->channel[place]], *out = &pass->out[run->channel[place]];
        bound.in[place] = pxf_cuda_reader(in, &work->buffers[in->buffer]);
        bound.out[place] = pxf_cuda_writer(out, &work->buffers[out->buffer]);
        memcpy(bound.out_layout[place], (int[]){out->sample, out->step, out->shift},
               sizeof bound.out_layout[place]);
    }
    return bound;
}

static pxf_status run_wide_median(pxf_device *device, pxf_program *program, const pxf_pass *pass,
                                  const pxf_work *work)
{
    const pxf_stage *stage = &pass->stage;
    pxf_wide_launch argument = wide_launch(pass, work);
    argument.across = PXF_DIVIDE_UP(stage->width, MEDIAN_THREADS);
    /* A sliding histogram takes 2 radius rows to fill, so blocks are tall, as long as they fill the card. */
    int bands = PXF_DIVIDE_UP(12 * pxf_cuda_card(device)->multiprocessors, argument.across * stage->outputs);
    argument.rows = PXF_MAX(PXF_DIVIDE_UP(stage->height, bands), 2);
    unsigned blocks = (unsigned)argument.across * PXF_DIVIDE_UP(stage->height, argument.rows);
    pxf_program_launch launch = {
        .grid = {blocks, stage->outputs}, .block = {MEDIAN_THREADS}, .argument = &argument, .early = true};
    return pxf_cuda_launch_named(device, program, "wide_median", &launch);
}

static pxf_status run_ranked_median(pxf_device *device, pxf_program *program, const pxf_pass *pass,
                                    const pxf_work *work, square sorted)
{
    const pxf_stage *stage = &pass->stage;
    const int tile = sorted.side - 2 * stage->radius, count = 1 << sorted.log_count;
    pxf_wide_launch argument = wide_launch(pass, work);
    argument.across = PXF_DIVIDE_UP(stage->width, tile);
    pxf_program_launch launch = {
        .grid = {(unsigned)argument.across * PXF_DIVIDE_UP(stage->height, tile), stage->outputs},
        .block = {count / RANKS_HELD},
        .shared_bytes = count * sorted.item_bytes,
        .argument = &argument,
        .early = true};
    return pxf_cuda_launch_named(device, program, "ranked_median", &launch);
}

static pxf_status select_run(pxf_device *device, pxf_program *program, const pxf_pass *pass,
                             const pxf_work *work)
{
    square sorted;
    if (find_square(pass, &sorted))
        return run_ranked_median(device, program, pass, work, sorted);
    if (is_wide_median(&pass->stage))
        return run_wide_median(device, program, pass, work);
    pxf_run runs[PXF_MAX_CHANNELS];
    for (int i = 0, count = pxf_pass_runs(pass, runs); i < count; i++) {
        if (!first_of_kernel(runs, i))
            continue;
        pxf_select_launch argument = {0};
        pxf_program_launch launch = {.block = {32 * SELECT_WARPS}, .argument = &argument, .early = true};
        for (int k = i; k < count; k++)
            if (same_kernel(&runs[i], &runs[k]))
                argument.run[launch.grid[1]++] = bind_run(pass, work, &runs[k]);
        int height =
            SELECT_WARPS * rows_per_thread(&pass->stage) * (runs[i].in->sample == PXF_SAMPLE_F32 ? 1 : 2);
        argument.across = PXF_DIVIDE_UP(pass->stage.width * runs[i].in->step, SELECT_TILE_WIDTH);
        launch.grid[0] = (unsigned)argument.across * PXF_DIVIDE_UP(pass->stage.height, height);
        kernel_name name;
        name_kernel(&runs[i], name);
        PXF_TRY(pxf_cuda_launch_named(device, program, name, &launch));
    }
    return PXF_OK;
}

const pxf_cuda_schedule pxf_cuda_select_schedule = {select_source, select_run};

/* ---- RUNNING ---- */

static void running_source(const pxf_card *card PXF_UNUSED, const pxf_pass *pass, pxf_text *source)
{
    print_common(pass, source);
    pxf_cuda_print_constant(source, "OPERATION", pass->stage.constants[0]);
    pxf_text_add(source, pxf_source_cuda_running_cuh);
}

static pxf_status run_turns(pxf_device *device, pxf_program *program, const pxf_stage *stage,
                            pxf_wide_launch *argument)
{
    static const char *const names[] = {"column_totals", "column_windows", "row_totals", "row_windows"};
    for (int k = 0; k < PXF_COUNT(names); k++) {
        int length = (k < 2 ? stage->height : stage->width) + (k % 2 ? 0 : 2 * stage->radius);
        argument->across = PXF_DIVIDE_UP(k < 2 ? stage->width : stage->height, 32);
        unsigned blocks = (unsigned)argument->across * PXF_DIVIDE_UP(length, RUNNING_BLOCK * RUNNING_WARPS);
        pxf_program_launch launch = {.grid = {blocks, stage->outputs},
                                     .block = {32 * RUNNING_WARPS},
                                     .argument = argument,
                                     .early = true};
        PXF_TRY(pxf_cuda_launch_named(device, program, names[k], &launch));
    }
    return PXF_OK;
}

static pxf_status running_run(pxf_device *device, pxf_program *program, const pxf_pass *pass,
                              const pxf_work *work)
{
    const pxf_stage *stage = &pass->stage;
    size_t pixels = (size_t)stage->width * stage->height;
    size_t totals =
        (pixels + (size_t)2 * stage->radius * PXF_MAX(stage->width, stage->height)) / RUNNING_BLOCK;
    pxf_block scratch;
    PXF_TRY(pxf_pool_take(&device->context->pool, (pixels + totals) * stage->outputs * sizeof(unsigned),
                          &scratch));
    pxf_wide_launch argument = wide_launch(pass, work);
    argument.turned = scratch.data;
    argument.totals = argument.turned + pixels * stage->outputs;
    pxf_status status = run_turns(device, program, stage, &argument);
    pxf_pool_give(&device->context->pool, &scratch);
    return status;
}

const pxf_cuda_schedule pxf_cuda_running_schedule = {running_source, running_run};
