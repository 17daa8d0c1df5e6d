/* What each pixel does in the emulation benchmark: once for the kernels, and once for the plain C loops. */
#pragma once

#ifdef __CUDACC__
#define PIXEL static __device__ inline void
#else
#define PIXEL static inline void
#endif
#define PIXEL_PARAMETERS const unsigned char *src, unsigned char *dst, int width, int height, int x, int y

#define EACH_PIXEL_FUNCTION(X) X(invert_gray) X(flip_floats) X(tint_rgba) X(box_gray) X(vignette_rgba)

PIXEL invert_gray(PIXEL_PARAMETERS)
{
    (void)height;
    dst[y * width + x] = 255 - src[y * width + x];
}

PIXEL flip_floats(PIXEL_PARAMETERS)
{
    (void)height;
    ((float *)dst)[y * width + x] = ((const float *)src)[y * width + x] > 0.5f ? 0.0f : 1.0f;
}

PIXEL tint_rgba(PIXEL_PARAMETERS)
{
    (void)height;
    const int at = (y * width + x) * 4;
    const int luma = (77 * src[at] + 150 * src[at + 1] + 29 * src[at + 2]) >> 8;
    dst[at] = luma;
    dst[at + 1] = luma * 7 / 8;
    dst[at + 2] = luma / 2;
    dst[at + 3] = src[at + 3];
}

PIXEL box_gray(PIXEL_PARAMETERS)
{
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1)
        return;
    int sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += src[(y + dy) * width + x + dx];
    dst[y * width + x] = sum / 9;
}

PIXEL vignette_rgba(PIXEL_PARAMETERS)
{
    const float dx = (float)(2 * x - width) / width, dy = (float)(2 * y - height) / height;
    const float gain = 1 / (1 + sqrtf(dx * dx + dy * dy));
    for (int channel = 0; channel < 4; channel++)
        dst[(y * width + x) * 4 + channel] =
            (unsigned char)(src[(y * width + x) * 4 + channel] * gain + 0.5f);
}
