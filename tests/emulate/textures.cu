// Textures and surfaces. Coordinates reach two sizes beyond each edge, and `scale` says in what units.
#include "common.cuh"

#define SAMPLER(name)                                                                                        \
    extern "C" __global__ void name(const unsigned *in, float *out, cudaTextureObject_t texture, float3 scale)

// Half of the threads stay near the image. A quarter fall on the edge or the centre of a texel of an 8-texel
// row.
static __device__ float3 place(const unsigned *in, float3 scale)
{
    float at[3];
    for (int axis = 0; axis < 3; axis++) {
        const unsigned word = in[rank_in_grid() * 3 + axis];
        at[axis] = threadIdx.x % 2 ? (int)(word % 327680 - 131072) / 65536.0f : unit(word);
        at[axis] = threadIdx.x % 4 == 3 ? floorf(at[axis] * 16) / 16 : at[axis];
    }
    return make_float3(at[0] * scale.x, at[1] * scale.y, at[2] * scale.z);
}

static __device__ void put(float *out, float4 texel)
{
    ((float4 *)out)[rank_in_grid()] = texel;
}

SAMPLER(sample_1d)
{
    out[rank_in_grid()] = tex1D<float>(texture, place(in, scale).x);
}

SAMPLER(sample_2d)
{
    const float3 at = place(in, scale);
    out[rank_in_grid()] = tex2D<float>(texture, at.x, at.y);
}

SAMPLER(sample_rgba)
{
    const float3 at = place(in, scale);
    put(out, tex2D<float4>(texture, at.x, at.y));
}

SAMPLER(sample_integers)
{
    const float3 at = place(in, scale);
    uchar4 texel;
    tex2D(&texel, texture, at.x, at.y);
    put(out, make_float4(texel.x, texel.y, texel.z, tex2D<int4>(texture, at.x, at.y).w));
}

SAMPLER(sample_3d)
{
    const float3 at = place(in, scale);
    out[rank_in_grid()] = tex3D<float>(texture, at.x, at.y, at.z);
}

SAMPLER(sample_layers)
{
    const float3 at = place(in, scale);
    out[rank_in_grid()] = tex2DLayered<float>(texture, at.x, at.y, threadIdx.x % 7);
}

SAMPLER(gather)
{
    const float3 at = place(in, scale);
    put(out, tex2Dgather<float4>(texture, at.x, at.y, 1));
}

SAMPLER(fetch)
{
    out[rank_in_grid()] = tex1Dfetch<float>(texture, (int)(in[rank_in_grid()] % 24) - 4);
}

// Each block has its own row of 13 pixels, and reads back after a barrier.
extern "C" __global__ void surfaces(const unsigned *in, unsigned *out, cudaSurfaceObject_t surface)
{
    const int x = (int)threadIdx.x - 8, y = blockIdx.x;
    surf2Dwrite(in[rank_in_grid()], surface, x * 4, y, cudaBoundaryModeZero);
    __syncthreads();
    uchar4 bytes;
    surf2Dread(&bytes, surface, (12 - x) * 4, y, cudaBoundaryModeClamp);
    results(out, 4)(surf2Dread<unsigned>(surface, x * 4, y, cudaBoundaryModeZero), bytes.x, bytes.w,
                    surf2Dread<unsigned>(surface, threadIdx.x % 13 * 4, y));
}
