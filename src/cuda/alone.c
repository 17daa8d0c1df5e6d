/* The schedules of the shapes that have a pass to themselves. */
#include "cuda/pass.h"

extern const pxf_cuda_schedule pxf_cuda_patch_schedule, pxf_cuda_transform_schedule, pxf_cuda_select_schedule,
    pxf_cuda_running_schedule, pxf_cuda_reduction_schedule;

const pxf_cuda_schedule *pxf_cuda_schedule_of(pxf_shape shape)
{
    switch (shape) {
    case PXF_SHAPE_TRANSFORM:
        return &pxf_cuda_transform_schedule;
    case PXF_SHAPE_PATCH:
        return &pxf_cuda_patch_schedule;
    case PXF_SHAPE_SELECT:
        return &pxf_cuda_select_schedule;
    case PXF_SHAPE_RUNNING:
        return &pxf_cuda_running_schedule;
    case PXF_SHAPE_REDUCTION:
        return &pxf_cuda_reduction_schedule;
    default:
        return NULL;
    }
}
