/* The schedules of the shapes that have a pass to themselves. */
#include "cuda/pass.h"

const pxf_cuda_schedule *pxf_cuda_schedule_of(pxf_shape shape)
{
    switch (shape) {
    default:
        return NULL;
    }
}
