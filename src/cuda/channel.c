/* What the schedules of passes that are alone share on the host. */
#include "cuda/channel.h"

extern const char pxf_source_cuda_channel_h[], pxf_source_cuda_channel_cuh[];

pxf_cuda_channel pxf_cuda_reader(const pxf_channel *channel, const pxf_binding *at)
{
    return (pxf_cuda_channel){.data = at->data + channel->offset * pxf_sample_bytes(channel->sample),
                              .pitch = at->pitch,
                              .width = channel->width,
                              .height = channel->height,
                              .scale = channel->scale,
                              .bias = channel->bias,
                              .max = (float)channel->max};
}

pxf_cuda_channel pxf_cuda_writer(const pxf_channel *channel, const pxf_binding *at)
{
    pxf_cuda_channel writer = pxf_cuda_reader(channel, at);
    writer.scale = pxf_channel_white(channel);
    writer.bias = -channel->bias * writer.scale;
    return writer;
}

static bool repeats(const pxf_channel *channels, int count, int period)
{
    for (int i = period; i < count; i++) {
        const pxf_channel *a = &channels[i], *b = &channels[i - period];
        if (a->sample != b->sample || a->step != b->step || a->shift != b->shift)
            return false;
    }
    return true;
}

static void print_layouts(pxf_text *source, const char *name, const pxf_channel *channels, int count)
{
    int period = 1;
    while (count % period || !repeats(channels, count, period))
        period++;
    pxf_text_print(source, "PXF_FN constexpr Layout %s(unsigned i)\n{\n    return", name);
    for (int i = 0; i < period; i++) {
        if (i < period - 1)
            pxf_text_print(source, " i %% %d == %d ?", period, i);
        pxf_text_print(source, " Layout{%d, %d, %d}%s", (int)channels[i].sample, channels[i].step,
                       channels[i].shift, i < period - 1 ? " :" : ";\n}\n");
    }
}

void pxf_cuda_print_channels(const pxf_pass *pass, pxf_text *source)
{
    pxf_text_add(source, pxf_source_cuda_channel_h);
    pxf_text_add(source, pxf_source_cuda_channel_cuh);
    print_layouts(source, "in_layout", pass->in, pass->stage.inputs);
    print_layouts(source, "out_layout", pass->out, pass->stage.outputs);
}

void pxf_cuda_print_constant(pxf_text *source, const char *name, int value)
{
    pxf_text_print(source, "constexpr int %s = %d;\n", name, value);
}

pxf_status pxf_cuda_launch_named(pxf_device *device, pxf_program *program, const char *name,
                                 const pxf_program_launch *launch)
{
    pxf_program_kernel *kernel;
    PXF_TRY(pxf_program_find(device, program, name, &kernel));
    return pxf_program_run(device, kernel, launch);
}
