// Textures and surfaces, old and new, for tests/test_textures.c and tests/test_stages.c.
#include "textures.cuh"

static texture<float, 1> line;
__constant__ cudaTextureObject_t in_variable;

#define PIXEL                                                                                                \
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;                \
    if (x >= width || y >= height)                                                                           \
        return;

__global__ void sample(float *out, cudaTextureObject_t texture, float x, float y)
{
    *out = tex2D<float>(texture, x, y);
}
__global__ void sample_volume(float *out, cudaTextureObject_t t, float x, float y, float z)
{
    *out = tex3D<float>(t, x, y, z);
}
__global__ void sample_layer(float *out, cudaTextureObject_t t, float x, float y, int layer)
{
    *out = tex2DLayered<float>(t, x, y, layer);
}
__global__ void sample_variable(float *out, float x)
{
    *out = tex2D<float>(in_variable, x, 0);
}
__global__ void sample_table(float *out, const cudaTextureObject_t *table)
{
    out[blockIdx.x] = tex2D<float>(table[blockIdx.x], 1, 1);
}
__global__ void fetch(float *out, cudaTextureObject_t t, int i)
{
    *out = tex1Dfetch<float>(t, i);
}

__global__ void copy_texels(uchar4 *dst, cudaTextureObject_t source, int width, int height)
{
    PIXEL
    dst[y * width + x] = tex2D<uchar4>(source, x, y);
}

__global__ void invert_surface(cudaSurfaceObject_t surface, int width, int height)
{
    PIXEL
    uchar4 p = surf2Dread<uchar4>(surface, 4 * x, y);
    surf2Dwrite(make_uchar4(255 - p.x, 255 - p.y, 255 - p.z, p.w), surface, 4 * x, y);
}

static __global__ void copy_legacy(uchar4 *dst, int width, int height)
{
    PIXEL
    dst[y * width + x] = read_picture(x, y);
}

__global__ void copy_line(float *dst, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        dst[i] = tex1Dfetch(line, i);
}
