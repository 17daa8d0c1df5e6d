// Clamps to the shared levels.
#include "shared.cuh"

__global__ void fix(float *print, int width, int height)
{
    int2 at;
    if (find_pixel(width, height, &at))
        print[at.y * width + at.x] = fminf(fmaxf(print[at.y * width + at.x], levels[0]), levels[1]);
}
