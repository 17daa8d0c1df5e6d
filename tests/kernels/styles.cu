// Kernels in the many styles that people write, for tests/test_kernels.c.
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <math.h>
#include <stdint.h>

#include "styles.cuh"

__constant__ float weights[3];
__constant__ int preset = 7;
__device__ unsigned long long launches;
static __device__ Settings saved;

extern "C" __global__ void scale(real *data, float factor, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        data[i] *= factor;
}

__global__ void scalars(double *out, int8_t a, unsigned char b, short c, unsigned d, long long e, size_t f,
                        bool g, float h, double i, __half j, Mode k)
{
    const double all[] = {(double)a, (double)b, (double)c, (double)d,       (double)e, (double)f,
                          (double)g, h,         i,         __half2float(j), (double)k};
    for (int n = 0; n < 11; n++)
        out[n] = all[n];
}

static __global__ void by_value(float *out, const Settings settings, float2 shift)
{
    saved = settings;
    *out = settings.gain * settings.taps[4] + settings.offset + shift.x * shift.y;
}

namespace first
{
__global__ void mark(int *out)
{
    *out = 1;
}
namespace inner
{
__global__ void __launch_bounds__(64) deep(int *where)
{
    *where = 3;
}
} // namespace inner
} // namespace first

namespace second
{
__global__ void mark(int *result)
{
    *result = 2;
}
} // namespace second

namespace
{
__global__ void hidden(int *out)
{
    *out = 4;
}
} // namespace

__global__ void overloaded(int *out)
{
    *out = 5;
}
__global__ void overloaded(int *out, int extra)
{
    *out = 6 + extra;
}

#define DEFINE_MARKER(name, value)                                                                           \
    extern "C" __global__ void name(int *out)                                                                \
    {                                                                                                        \
        *out = value;                                                                                        \
    }
DEFINE_MARKER(from_macro, 8)

#ifdef NEVER
__global__ void absent(int *out)
{
    *out = 0;
}
#endif

template <typename T, int times>
__global__ void repeat(T *out, T value)
{
    *out = value * times + (T)weights[0];
    atomicAdd(&launches, 1ull);
}
template __global__ void repeat<int, 2>(int *, int);

__global__ void weigh(float *out)
{
    *out = weights[0] + 10 * weights[1] + 100 * weights[2] + 1000 * preset;
    atomicAdd(&launches, 1ull);
}

__global__ void reverse(int *data)
{
    extern __shared__ int staged[];
    staged[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

// These add, so that a pixel that is visited twice shows.
__global__ void guarded(uint8_t *image, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        image[y * width + x] += 1;
}

__global__ void unguarded(uint8_t *image)
{
    image[(blockIdx.y * blockDim.y + threadIdx.y) * gridDim.x * blockDim.x + blockIdx.x * blockDim.x +
          threadIdx.x] += 1;
}

__global__ void flat(uint8_t *image, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        image[i] += 1;
}

__global__ void flat_by_size(uint8_t *image, int width, int height)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < width * height)
        image[i] += 1;
}

__global__ void flat_unguarded(uint8_t *image)
{
    image[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

__global__ void pitched(uint8_t *image, ptrdiff_t pitch, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        image[y * pitch + x] += 1;
}

__global__ void copy_words(unsigned *__restrict__ dst, const uchar4 *__restrict__ src, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        dst[y * width + x] = pack(src[y * width + x]);
}
