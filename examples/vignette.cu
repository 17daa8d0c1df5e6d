// Darkens the corners of a limited-range luma plane.
__global__ void vignette(unsigned char *luma, int width, int height, float strength)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float dx = (x + 0.5f) / width - 0.5f, dy = (y + 0.5f) / height - 0.5f;
    float gain = 1 - 2 * strength * (dx * dx + dy * dy);
    luma[y * width + x] = 16.5f + (luma[y * width + x] - 16) * gain;
}
