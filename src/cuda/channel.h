/* One channel of a pass that is alone, as a kernel's argument. The host includes this, and so does device
 * code: cuda/channel.cuh reads and writes the samples. */
#pragma once

typedef struct pxf_cuda_channel {
    char *data; /* the first sample */
    long long pitch;
    int width, height;
    float scale, bias; /* to read: value = code * scale + bias; to write: code = value * scale + bias */
    float max;
} pxf_cuda_channel;

#ifndef __cplusplus

#include "cuda/pass.h"

/* `at` is the channel's buffer, such as &work->buffers[channel->buffer]. */
pxf_cuda_channel pxf_cuda_reader(const pxf_channel *channel, const pxf_binding *at);
pxf_cuda_channel pxf_cuda_writer(const pxf_channel *channel, const pxf_binding *at);

/* Appends this header, cuda/channel.cuh, and the functions in_layout(i) and out_layout(i) of the pass. Their
 * results are constants where i is, or where the channels are alike. */
void pxf_cuda_print_channels(const pxf_pass *pass, pxf_text *source);

/* Appends `constexpr int NAME = value;`. */
void pxf_cuda_print_constant(pxf_text *source, const char *name, int value);

/* Finds a kernel and queues it. */
pxf_status pxf_cuda_launch_named(pxf_device *device, pxf_program *program, const char *name,
                                 const pxf_program_launch *launch);

#endif
