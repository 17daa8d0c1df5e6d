// The kernels that the manual's examples call.

__global__ void blur(uchar4 *dst, const uchar4 *src, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    uchar4 a = src[y * width + x], b = src[y * width + min(x + 1, width - 1)];
    dst[y * width + x] = make_uchar4((a.x + b.x) / 2, (a.y + b.y) / 2, (a.z + b.z) / 2, a.w);
}

__global__ void smooth(uchar4 *dst, int width, int height, float share, cudaTextureObject_t tex)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float4 a = tex2D<float4>(tex, x + 0.5f, y + 0.5f), b = tex2D<float4>(tex, x + 1.5f, y + 0.5f);
    float own = 255 * (1 - share), next = 255 * share;
    dst[y * width + x] =
        make_uchar4(own * a.x + next * b.x, own * a.y + next * b.y, own * a.z + next * b.z, 255);
}
