// Multiplies by the shared texture.
#include "shared.cuh"

__global__ void develop(float *print, int width, int height)
{
    int2 at;
    if (find_pixel(width, height, &at))
        print[at.y * width + at.x] *= tex2D(paper, at.x, at.y);
}
