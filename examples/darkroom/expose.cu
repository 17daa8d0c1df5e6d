// The first of three files that are linked into one module.
#include "shared.cuh"

__constant__ float levels[2];
texture<float, 2> paper;

__device__ bool find_pixel(int width, int height, int2 *at)
{
    *at = make_int2(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
    return at->x < width && at->y < height;
}

__global__ void expose(float *print, const float *negative, int width, int height)
{
    int2 at;
    if (find_pixel(width, height, &at))
        print[at.y * width + at.x] += levels[1] - negative[at.y * width + at.x];
}
