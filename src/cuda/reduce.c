/* Measuring images on CUDA, and the REDUCTION shape. */
#include "cuda/reduce.h"

#include "cuda/device.h"

#include <string.h>

extern const char pxf_source_filters_dialect_h[], pxf_source_filters_reduce_h[], pxf_source_cuda_reduce_h[],
    pxf_source_cuda_reduce_cuh[];

enum { MIN_BLOCKS = 4 /* so that a block's share of any image fits in 32 bits */, MAX_BLOCKS = 512 };

static void print_kernels(const pxf_pass *pass, const char *definition, pxf_text *source)
{
    pxf_text_add(source, definition);
    pxf_cuda_print_channels(pass, source);
    pxf_text_add(source, pxf_source_filters_reduce_h);
    pxf_text_add(source, pxf_source_cuda_reduce_h);
    pxf_text_add(source, pxf_source_cuda_reduce_cuh);
}

/* The moments of one or two channels like this one, or for 0 its histogram. */
static pxf_status program_for(pxf_device *device, const pxf_channel *channel, int moments_of,
                              pxf_program **program)
{
    static const char *const definitions[] = {"", "#define MOMENTS_OF 1\n", "#define MOMENTS_OF 2\n"};
    const int key = ((channel->shift * 4 + (int)channel->sample) * 5 + channel->step) * 3 + moments_of;
    struct pxf_measuring *recent = &device->cuda->measuring[key % PXF_COUNT(device->cuda->measuring)];
    *program = recent->program;
    if (recent->key == key)
        return PXF_OK;

    const pxf_pass pass = {.stage = {.inputs = 1, .outputs = 1}, .in = {*channel}, .out = {*channel}};
    pxf_text source = {0};
    pxf_text_add(&source, pxf_source_filters_dialect_h);
    print_kernels(&pass, definitions[moments_of], &source);
    pxf_status status = pxf_text_status(&source);
    if (status == PXF_OK)
        status = pxf_program_get(device, source.data, program);
    if (status == PXF_OK)
        *recent = (struct pxf_measuring){key, *program};
    pxf_text_free(&source);
    return status;
}

/* A block for each multiprocessor, unless the image is too small to keep them busy. */
static pxf_program_launch whole_card(const pxf_device *device, const pxf_channel *channel,
                                     pxf_reduce_launch *argument)
{
    int64_t useful = PXF_DIVIDE_UP((int64_t)channel->width * channel->height, 16 * REDUCE_THREADS);
    unsigned blocks = (unsigned)PXF_MIN(
        useful, PXF_MIN(PXF_MAX(pxf_cuda_card(device)->multiprocessors, MIN_BLOCKS), MAX_BLOCKS));
    argument->across = PXF_DIVIDE_UP(channel->width * pxf_sample_bytes(channel->sample), 16);
    argument->inverse_across = (1ULL << 40) / argument->across + 1;
    argument->rows_on = blocks * REDUCE_THREADS / argument->across;
    argument->columns_on = blocks * REDUCE_THREADS % argument->across;
    return (pxf_program_launch){.grid = {blocks}, .block = {REDUCE_THREADS}, .argument = argument};
}

pxf_status pxf_cuda_moments(pxf_device *device, const pxf_measured *views, int count, pxf_moments *moments)
{
    pxf_program *program;
    PXF_TRY(program_for(device, &views->channel, count, &program));
    pxf_moments of_block[MAX_BLOCKS];
    pxf_block scratch;
    PXF_TRY(pxf_pool_take(&device->context->pool, sizeof of_block, &scratch));
    pxf_reduce_launch argument = {.moments = scratch.data};
    for (int i = 0; i < count; i++)
        argument.in[i] = pxf_cuda_reader(&views[i].channel, &views[i].at);

    pxf_program_launch launch = whole_card(device, &views->channel, &argument);
    pxf_status status = pxf_cuda_launch_named(device, program, "moments", &launch);
    if (status == PXF_OK)
        status =
            pxf_download_bytes(device->context, of_block, scratch.data, launch.grid[0] * sizeof *of_block);
    pxf_pool_give(&device->context->pool, &scratch);
    *moments = pxf_no_moments();
    for (unsigned block = 0; status == PXF_OK && block < launch.grid[0]; block++)
        *moments = pxf_moments_add(*moments, of_block[block]);
    return status;
}

pxf_status pxf_cuda_histogram(pxf_device *device, const pxf_tally *tally)
{
    pxf_program *program;
    PXF_TRY(program_for(device, &tally->view.channel, 0, &program));
    pxf_reduce_launch argument = {.in = {pxf_cuda_reader(&tally->view.channel, &tally->view.at)},
                                  .binning = *tally->binning,
                                  .counts = (unsigned long long *)tally->counts,
                                  .spare = (unsigned long long *)tally->spare,
                                  .spare_bins = tally->spare_bins};
    pxf_program_launch launch = whole_card(device, &tally->view.channel, &argument);
    return pxf_cuda_launch_named(device, program, "histogram", &launch);
}

static void reduction_source(const pxf_card *card PXF_UNUSED, const pxf_pass *pass, pxf_text *source)
{
    print_kernels(pass, "#define EQUALIZE\n", source);
}

static pxf_status equalize(pxf_device *device, pxf_program *program, const pxf_channel *in,
                           pxf_reduce_launch *argument)
{
    PXF_TRY(device->ops->zero(device, argument->counts, argument->binning.bins * sizeof *argument->counts));
    pxf_program_launch launch = whole_card(device, in, argument);
    PXF_TRY(pxf_cuda_launch_named(device, program, "histogram", &launch));
    launch = (pxf_program_launch){.block = {EQUALIZE_THREADS}, .argument = argument};
    PXF_TRY(pxf_cuda_launch_named(device, program, "equalize_table", &launch));
    launch.grid[0] = (unsigned)PXF_DIVIDE_UP(argument->out.width, EQUALIZE_THREADS) *
                     PXF_DIVIDE_UP(argument->out.height, EQUALIZE_ROWS);
    return pxf_cuda_launch_named(device, program, "equalize_map", &launch);
}

static pxf_status reduction_run(pxf_device *device, pxf_program *program, const pxf_pass *pass,
                                const pxf_work *work)
{
    pxf_reduce_launch argument = {.in = {pxf_cuda_reader(pass->in, &work->buffers[pass->in->buffer])},
                                  .out = pxf_cuda_writer(pass->out, &work->buffers[pass->out->buffer])};
    memcpy(&argument.equalize, pass->stage.params, sizeof argument.equalize);
    argument.binning = equalize_binning(argument.equalize, pass->in->scale, pass->in->bias);
    pxf_block scratch;
    PXF_TRY(pxf_pool_take(&device->context->pool, argument.binning.bins * (sizeof(uint64_t) + sizeof(float)),
                          &scratch));
    argument.counts = scratch.data;
    argument.table = (float *)(argument.counts + argument.binning.bins);
    pxf_status status = equalize(device, program, pass->in, &argument);
    pxf_pool_give(&device->context->pool, &scratch);
    return status;
}

const pxf_cuda_schedule pxf_cuda_reduction_schedule = {reduction_source, reduction_run};
