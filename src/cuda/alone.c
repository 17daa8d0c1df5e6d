/* The schedules of the shapes that have a pass to themselves. */
#include "cuda/pass.h"

extern const pxf_cuda_schedule pxf_cuda_transform_schedule;

const pxf_cuda_schedule *pxf_cuda_schedule_of(pxf_shape shape)
{
    switch (shape) {
    case PXF_SHAPE_TRANSFORM:
        return &pxf_cuda_transform_schedule;
    default:
        return NULL;
    }
}
