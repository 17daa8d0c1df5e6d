// The kernels of the emulation benchmark.
#include "emulate_pixels.h"

#define PARAMETERS                                                                                           \
    const unsigned char *src, unsigned char *dst, int width, int height, cudaTextureObject_t texture
#define POSITION                                                                                             \
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y

#define PER_PIXEL(name)                                                                                      \
    __global__ void name##_kernel(PARAMETERS)                                                                \
    {                                                                                                        \
        POSITION;                                                                                            \
        if (x < width && y < height)                                                                         \
            name(src, dst, width, height, x, y);                                                             \
    }
EACH_PIXEL_FUNCTION(PER_PIXEL)

// A 5x5 mean of RGBA, for blocks of 16x16.
__global__ void tiled_blur(PARAMETERS)
{
    __shared__ uchar4 tile[20][20];
    POSITION;
    for (int i = threadIdx.y * 16 + threadIdx.x; i < 400; i += 256) {
        const int from_x = min(max((int)blockIdx.x * 16 + i % 20 - 2, 0), width - 1);
        const int from_y = min(max((int)blockIdx.y * 16 + i / 20 - 2, 0), height - 1);
        tile[i / 20][i % 20] = ((const uchar4 *)src)[from_y * width + from_x];
    }
    __syncthreads();
    if (x >= width || y >= height)
        return;
    int4 sum = {};
    for (int dy = 0; dy < 5; dy++) {
        for (int dx = 0; dx < 5; dx++) {
            const uchar4 pixel = tile[threadIdx.y + dy][threadIdx.x + dx];
            sum = {sum.x + pixel.x, sum.y + pixel.y, sum.z + pixel.z, sum.w + pixel.w};
        }
    }
    ((uchar4 *)dst)[y * width + x] = make_uchar4(sum.x / 25, sum.y / 25, sum.z / 25, sum.w / 25);
}

__global__ void warp_sums(PARAMETERS)
{
    POSITION;
    int sum = x < width && y < height ? src[y * width + x] : 0;
    for (int by = 16; by > 0; by /= 2)
        sum += __shfl_xor_sync(~0u, sum, by);
    if (x < width && y < height)
        dst[y * width + x] = sum / 32;
}

__global__ void texture_zoom(PARAMETERS)
{
    POSITION;
    const float4 texel = tex2D<float4>(texture, x * 0.7f, y * 0.7f);
    if (x < width && y < height)
        ((uchar4 *)dst)[y * width + x] =
            make_uchar4(texel.x * 255, texel.y * 255, texel.z * 255, texel.w * 255);
}
