// Tiles in shared memory, which carry a stage's input from the threads that make it to those that need it as
// neighbours. Each channel of each row is a run of floats.
#pragma once

#include "cuda/block.cuh"

struct Region {
    int x, y, width, height;
};

// A tile takes the image's coordinates, and its rows start on a multiple of four pixels. Where threads read
// pixels an even number apart, it is SKEWED: each run of 32 is shuffled, by the bits in `skew`, onto other
// banks.
template <int PITCH, int C, bool SKEWED_>
struct Tile {
    static constexpr bool SKEWED = SKEWED_;
    static constexpr int ROW = PITCH * C; // floats from a pixel to the one below
    float *memory;
    Region region;
    int skew;

    __device__ __forceinline__ float *at(int c, int x, int y) const
    {
        x -= region.x;
        return memory + ((y - region.y) * ROW + (SKEWED ? x ^ (x >> 5 & skew) : x)) + c * PITCH;
    }
};

// How a part's tiles are numbered: from `start`, with `across` in a row. `reciprocal` is (2^32 - 1) / across.
struct Tiling {
    unsigned start, across, reciprocal;
};

// The output tile of this thread block.
PXF_FN Region region_of(Tiling tiling, Size tile)
{
    const unsigned index = blockIdx.x - tiling.start;
    unsigned row = __umulhi(index, tiling.reciprocal);
    row += index - row * tiling.across >= tiling.across;
    return {(int)(index - row * tiling.across) * tile.width, (int)row * tile.height, tile.width, tile.height};
}

// Shares the blocks that cover a region among the threads, leaving out those wholly outside the image. Unless
// the region's size is KNOWN, a float divides: it is exact for so few blocks, and much quicker than integers.
template <class A, bool KNOWN, class Body>
PXF_FN void each_block(Region region, Size size, bool aligned, Body body)
{
    const unsigned across = (region.width + A::N - 1U) / A::N,
                   count = across * ((region.height + A::M - 1U) / A::M);
    const float reciprocal = KNOWN ? 0 : pxf_reciprocal((float)across);
#if PXF_ON_GPU
    __builtin_assume(threadIdx.x < THREADS);
#endif
    PXF_UNROLL_BY(1)
    for (unsigned item = threadIdx.x; item < count; item += THREADS) {
        const unsigned row = KNOWN ? item / across : (unsigned)(((float)item + 0.5f) * reciprocal);
        const int x = region.x + (item - row * across) * A::N, y = region.y + row * A::M;
        if ((unsigned)x < (unsigned)size.width && y > -A::M && y < size.height)
            body(A{x, y, aligned && x + A::N <= size.width});
    }
}

template <class T, class A, class B>
PXF_FN void put(T tile, A at, const B &block)
{
    PXF_EACH (c, B::C)
        PXF_EACH (j, B::H) {
            float *to = tile.at(c, at.x, at.y) + j * T::ROW;
            const auto &row = block.v[j];
            PXF_EACH (i, B::W) {
                if constexpr (T::SKEWED)
                    tile.at(c, at.x + i, at.y)[j * T::ROW] = row[i][c];
                else if constexpr (B::W == 2)
                    *(float2 *)to = make_float2(row[0][c], row[1][c]);
                else if constexpr (B::W % 4 != 0)
                    to[i] = row[i][c];
                else if (i % 4 == 0)
                    *(float4 *)(to + i) = make_float4(row[i][c], row[i + 1][c], row[i + 2][c], row[i + 3][c]);
            }
        }
}

// One channel of one row: the area's columns, and RADIUS more on each side.
template <int RADIUS, class A>
PXF_FN void get(const float *core, float (&row)[A::W + 2 * RADIUS])
{
    constexpr int BEFORE = A::LEFT + RADIUS, COUNT = A::W + 2 * RADIUS, SPARE = -BEFORE & 3;
    if constexpr (A::N % 4 != 0) {
        PXF_EACH (i, COUNT)
            row[i] = core[i - BEFORE];
    } else {
        PXF_EACH (k, (SPARE + COUNT + 3) / 4) {
            const float4 got = ((const float4 *)(core - BEFORE - SPARE))[k];
            PXF_EACH (i, 4)
                if (4 * k + i >= SPARE && 4 * k + i < SPARE + COUNT)
                    row[4 * k + i - SPARE] = i == 0 ? got.x : i == 1 ? got.y : i == 2 ? got.z : got.w;
        }
    }
}

// A tile as a source.
template <int C, class A, class T>
PXF_FN BlockOf<A, C> read_tile(T tile, A at)
{
    BlockOf<A, C> out;
    PXF_EACH (c, C)
        PXF_EACH (j, A::H) {
            float row[A::W];
            get<0, A>(tile.at(c, at.x, at.y) + (j - A::TOP) * T::ROW, row);
            PXF_EACH (i, A::W)
                out.v[j][i][c] = row[i];
        }
    return out;
}

// Ends the filling of a tile. Where it reaches past the image, gives the RX columns and RY
// rows beyond the edge the stage's border: the tile's makers know nothing of that.
template <int RX, int RY, int C, bool MIRROR, class T>
PXF_FN void finish_tile(T tile, Region region, Size size)
{
    __syncthreads();
    const int x = region.x, y = region.y, rows = region.height;
    const int right = x + region.width, bottom = y + rows;
    if ((!RX || (x >= 0 && right <= size.width)) && (!RY || (y >= 0 && bottom <= size.height)))
        return;
    const int sides = 2 * RX * rows;
    for (int item = threadIdx.x; item < sides + 2 * RY * T::ROW; item += THREADS) {
        const bool side = item < sides;
        const int radius = side ? RX : RY, across = side ? item / rows : (item - sides) / region.width;
        const int outside =
            across < radius ? across - radius : across - radius + (side ? size.width : size.height);
        const int to_x = side ? outside : x + (item - sides) % region.width,
                  to_y = side ? y + item % rows : outside;
        const int from_x = MIRROR ? pxf_mirror(to_x, size.width) : pxf_clamp_index(to_x, size.width);
        const int from_y = MIRROR ? pxf_mirror(to_y, size.height) : pxf_clamp_index(to_y, size.height);
        if (min(to_x, from_x) >= x && max(to_x, from_x) < right && min(to_y, from_y) >= y &&
            max(to_y, from_y) < bottom && (!side || to_y == from_y))
            PXF_EACH (c, C)
                *tile.at(c, to_x, to_y) = *tile.at(c, from_x, from_y);
    }
    __syncthreads();
}
