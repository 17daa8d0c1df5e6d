// Kernels that chains call, for tests/test_stages.c.
#define PIXEL                                                                                                \
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,                \
        i = y * width + x;                                                                                   \
    if (x >= width || y >= height)                                                                           \
        return;

typedef unsigned char byte;

template <class T>
__global__ void add(T *image, int width, int height, T amount)
{
    PIXEL
    image[i] += amount;
}
template __global__ void add<byte>(byte *, int, int, byte);

// It has the name of a built-in filter.
__global__ void invert(byte *dst, const byte *src, int width, int height)
{
    PIXEL
    dst[i] += src[i] ^ 1;
}

__global__ void difference(float *dst, const byte *a, const byte *b, int width, int height, float2 line)
{
    PIXEL
    dst[i] = (a[i] - b[i]) * line.x + line.y;
}

__global__ void halve(byte *dst, const byte *src, int width, int height, int src_width)
{
    PIXEL
    dst[i] = src[2 * y * src_width + 2 * x];
}

__global__ void swap_chroma(uchar2 *chroma, int width, int height)
{
    PIXEL
    if (blockIdx.x < gridDim.x) // a macro hides that the kernel has two dimensions
        chroma[i] = make_uchar2(chroma[i].y, chroma[i].x);
}

__global__ void count(const byte *src, unsigned *histogram, int width, int height, void *unused)
{
    PIXEL
    atomicAdd(&histogram[src[i]], unused ? 0 : 1);
}

__global__ void look_up(byte *image, const unsigned *table, int width, int height)
{
    PIXEL
    image[i] = table[image[i]];
}
