// A whole program, as people have them: host code, a launch, its project's header and old texture calls.
#include <cuda_runtime.h>
#include <iostream>
#include <vector>

#include "styles.cuh"

texture<unsigned char, 2> source;
__constant__ real gain;

template <int offset>
__global__ void apply(unsigned char *dst, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        dst[y * width + x] = tex2D(source, x, y) * gain + offset;
}

void run(unsigned char *dst, cudaArray_t array, int width, int height)
{
    std::vector<real> gains = {1};
    source.filterMode = cudaFilterModePoint;
    cudaBindTextureToArray(source, array);
    cudaMemcpyToSymbol(gain, gains.data(), sizeof(real));
    apply<1><<<dim3((width + 15) / 16, (height + 15) / 16), dim3(16, 16)>>>(dst, width, height);
    std::cout << cudaGetErrorString(cudaThreadSynchronize()) << std::endl;
}
