// Computes resampling weights on the device, where a new size or a thousand new boxes cost one small launch.
// Weights in cuda/resample.cuh reads them.
#pragma once

#include "cuda/channel.cuh"
#include "cuda/weights.h"
#include "filters/sampling.h"

// A thread for each position; blockIdx.y is the axis, and blockIdx.z the item.
extern "C" __global__ void weights(const pxf_weights_argument argument)
{
    wait_for_earlier_kernels();
    pxf_weights_job job = argument.jobs[0];
    PXF_UNROLL
    for (unsigned k = 1; k < PXF_AXES_A_LAUNCH; k++)
        if (k == blockIdx.y)
            job = argument.jobs[k];
    if (argument.boxes) {
        const int *box = argument.boxes + 4 * blockIdx.z + job.along_y;
        job.axis = pxf_axis_for_box(job.axis, box[0], box[2]);
    }
    const int size = pxf_axis_size(&job.axis), position = blockIdx.x * blockDim.x + threadIdx.x;
    if (position >= size)
        return;
    char *table = argument.tables + blockIdx.z * argument.item_bytes + job.offset;
    float *weights = (float *)(table + (long long)position * job.row_bytes);
    int start, count = pxf_axis_row(&job.axis, position, &start, weights, 1, job.row_bytes / 4);
    if (job.fixed) {
        const int shift = max(start + job.fixed - job.axis.in_size, 0);
        for (int k = job.fixed - 1; k >= 0; k--)
            weights[k] = k >= shift ? weights[k - shift] : 0;
        start -= shift;
        count = job.fixed;
    }
    ((int2 *)(table + (long long)size * job.row_bytes))[position] = make_int2(start, count);
}
