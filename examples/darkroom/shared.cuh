// What the three files share. expose.cu defines it.
#pragma once

extern __constant__ float levels[2]; // black and white
extern texture<float, 2> paper;

__device__ bool find_pixel(int width, int height, int2 *at);
