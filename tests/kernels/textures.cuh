// A texture reference of old CUDA, in a header.
#pragma once

texture<uchar4, cudaTextureType2D, cudaReadModeNormalizedFloat> picture;

__device__ inline uchar4 read_picture(int x, int y)
{
    float4 p = tex2D(picture, x + 0.5f, y + 0.5f);
    return make_uchar4(255 * p.x + 0.5f, 255 * p.y + 0.5f, 255 * p.z + 0.5f, 255 * p.w + 0.5f);
}
