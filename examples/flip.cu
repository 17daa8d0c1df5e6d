// Turns zeros into ones, and ones into zeros.
__global__ void flip(float *pixels, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        pixels[y * width + x] = 1 - pixels[y * width + x];
}
