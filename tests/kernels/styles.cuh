// The header of styles.cu.
#pragma once

typedef float real;
enum class Mode { plain, fancy, odd };

struct Settings {
    double offset;
    float gain;
    unsigned char taps[5];
};

__device__ inline unsigned pack(uchar4 pixel)
{
    return pixel.x | pixel.y << 8 | pixel.z << 16 | (unsigned)pixel.w << 24;
}
