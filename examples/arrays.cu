// As it was written for an old CUDA: a texture reference, and a static kernel with no bounds check.
texture<float, 2, cudaReadModeElementType> layer;

static __global__ void accumulate(float *total)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    total[y * gridDim.x * blockDim.x + x] += tex2D(layer, x + 1.0f, y + 0.5f);
}
