// The schedules of point stages and of chroma, and what the other schedules share. A schedule makes one block
// of its stage's output: from a block of its input, from a tile, or from `source`, a function that evaluates
// the stages before it on any area.
#pragma once

#include "cuda/tile.cuh"
#include "filters/sampling.h"

// What a formula is told besides its pixel.
struct Setting {
    Size size;
    int frame;
    const float *table;
};

// A formula's options, at a size that the host knows.
template <class Options>
struct Padded {
    Options options;
    float unused[14 - sizeof(Options) / sizeof(float)];
};

template <int C, int COLORS, int RADIUS>
struct Known : pxf_pixel {
    static constexpr int channels = C, colors = COLORS, radius = RADIUS;
};

// Outside the image, it is the pixel that a load repeats there.
template <int C, int COLORS, int RADIUS, class A>
PXF_FN Known<C, COLORS, RADIUS> pixel_at(A at, int i, int j, Setting setting)
{
    const Size size = setting.size;
    const int x = pxf_clamp_index(at.x - A::LEFT + i, size.width), y = row_index(at, j, size.height);
    return {{{}, {}, C, COLORS, RADIUS, x, y, size.width, size.height, setting.frame, setting.table}};
}

template <int C, int COLORS, class A, class B, class Formula>
PXF_FN BlockOf<A, C> point(A at, const B &in, Setting setting, Formula formula)
{
    BlockOf<A, C> out;
    PXF_EACH (j, A::H)
        PXF_EACH (i, A::W) {
            auto p = pixel_at<C, COLORS, 0>(at, i, j, setting);
            PXF_EACH (c, B::C)
                (c < C ? p.v[c] : p.w[c - C]) = in.v[j][i][c];
            formula(&p);
            PXF_EACH (c, C)
                out.v[j][i][c] = p.v[c];
        }
    return out;
}

template <int C, unsigned MASK, class B>
PXF_FN Block<B::W, B::H, C> affine(const B &in, const float *numbers)
{
    Block<B::W, B::H, C> out;
    PXF_EACH (j, B::H)
        PXF_EACH (i, B::W)
            PXF_EACH (c, C) {
                float sum = numbers[5 * c + 4];
                PXF_EACH (k, B::C)
                    sum = MASK >> (4 * c + k) & 1 ? pxf_fma(numbers[5 * c + k], in.v[j][i][k], sum) : sum;
                out.v[j][i][c] = sum;
            }
    return out;
}

// ---- Weighted sums ----

// A sum of samples that come straight from memory need not convert each one. Their bits, taken as a float,
// are the code times 2^-149, which the GPU multiplies at full speed; the weights make up for most of that,
// and one multiplication at the end for the rest. With STRAIGHT_CODES the last channel is alpha, and
// premultiplying is done on the weight.
enum Reading { VALUES, CODES, STRAIGHT_CODES };

template <Reading READING, unsigned SCALE = 0>
struct Sum {
    static constexpr float GAIN = READING == VALUES ? 1 : 0x1p100f; // for the weights

    template <int C>
    PXF_FN void add(float (&sum)[C], float weight, const float (&in)[C])
    {
        if (READING == STRAIGHT_CODES) {
            weight *= in[C - 1];
            sum[C - 1] += weight;
            weight *= 0x1p120f;
        }
        PXF_EACH (c, C - (READING == STRAIGHT_CODES))
            sum[c] = pxf_fma(weight, in[c], sum[c]);
    }

    template <class B>
    PXF_FN B finish(B sums)
    {
        const float scale = pxf_from_bits(SCALE);
        PXF_EACH (j, READING == VALUES ? 0 : B::H)
            PXF_EACH (i, B::W)
                PXF_EACH (c, B::C)
                    sums.v[j][i][c] *=
                        READING == STRAIGHT_CODES && c < B::C - 1 ? 0x1p78f * scale * scale : 0x1p49f * scale;
        return sums;
    }
};

// ---- Chroma ----

template <int SUB_X, int SUB_Y, class A>
PXF_FN Area<A::N / SUB_X, A::M / SUB_Y> coarse_area(A at)
{
    return {at.x / SUB_X, at.y / SUB_Y, at.fast};
}

// One axis of an upsampling. A core of one pixel may start anywhere; any other starts on an even pixel, and
// then all the weights are constants.
template <int SUB, bool CENTRED, int BEFORE, int CORE, int AFTER>
struct Doubling {
    static constexpr bool LOOSE = SUB == 2 && CORE == 1;
    static constexpr int COUNT = SUB == 1 || LOOSE ? CORE : CORE / 2;
    static constexpr int LEAD = SUB == 1 ? BEFORE : !LOOSE && (CENTRED || BEFORE),
                         TRAIL = SUB == 1 ? AFTER : 1;

    PXF_FN int start(int at)
    {
        int first = SUB == 1 ? at : at >> 1;
        if (LOOSE)
            pxf_chroma_up(at, CENTRED ? 0.5f : 0, &first);
        return first;
    }

    // Output `i` of the area that starts at `at`.
    template <class Sample>
    PXF_FN float blend(int at, int i, Sample sample)
    {
        if (SUB == 1)
            return sample(i);
        int first;
        const float share = pxf_chroma_up(LOOSE ? at : i - BEFORE, CENTRED ? 0.5f : 0, &first);
        first = LOOSE ? 0 : first + LEAD;
        const float one = sample(first), mixed = pxf_mix(one, sample(first + 1), share);
        return share == 0 ? one : mixed;
    }
};

template <int SUB_X, bool CENTRED_X, int SUB_Y, bool CENTRED_Y, class A, class Source>
PXF_FN auto upsample(A at, Source source)
{
    using X = Doubling<SUB_X, CENTRED_X, A::LEFT, A::N, A::RIGHT>;
    using Y = Doubling<SUB_Y, CENTRED_Y, A::TOP, A::M, A::BOTTOM>;
    using Coarse = Area<X::COUNT, Y::COUNT, CLAMPED, X::LEAD, X::TRAIL, Y::LEAD, Y::TRAIL>;
    const auto in = source(Coarse{X::start(at.x), Y::start(at.y), at.fast && !X::LOOSE});
    constexpr int C = decltype(in)::C;
    Block<A::W, Coarse::H, C> wide;
    BlockOf<A, C> out;
    PXF_EACH (c, C)
        PXF_EACH (i, A::W) {
            PXF_EACH (j, Coarse::H)
                wide.v[j][i][c] = X::blend(at.x, i, [&](int k) PXF_INLINE { return in.v[j][k][c]; });
            PXF_EACH (j, A::H)
                out.v[j][i][c] = Y::blend(at.y, j, [&](int k) PXF_INLINE { return wide.v[k][i][c]; });
        }
    return out;
}

// Sample `k` along one axis of an area with `before` pixels of margin, whose core starts at `at`.
template <int SUB, bool CENTRED, class Sample>
PXF_FN float halve(int at, int before, int k, int size, Sample sample)
{
    if (SUB == 1)
        return sample(before + k);
    const int i = before + 2 * k;
    const float even = sample(i), odd = sample(i + 1), previous = CENTRED ? even : sample(i - 1);
    return pxf_chroma_down(k == 0 && at == 0 ? even : previous, even, at + 2 * k + 1 < size ? odd : even,
                           CENTRED ? 0.5f : 0);
}

template <int SUB_X, bool CENTRED_X, int SUB_Y, bool CENTRED_Y, class A, class B>
PXF_FN auto downsample(A at, const B &in, Size fine)
{
    Block<A::W, A::M / SUB_Y, B::C> low;
    Block<A::N / SUB_X, A::M / SUB_Y, B::C> out;
    PXF_EACH (c, B::C)
        PXF_EACH (j, A::M / SUB_Y) {
            PXF_EACH (i, A::W)
                low.v[j][i][c] = halve<SUB_Y, CENTRED_Y>(at.y, A::TOP, j, fine.height,
                                                         [&](int k) PXF_INLINE { return in.v[k][i][c]; });
            PXF_EACH (i, A::N / SUB_X)
                out.v[j][i][c] = halve<SUB_X, CENTRED_X>(at.x, A::LEFT, i, fine.width,
                                                         [&](int k) PXF_INLINE { return low.v[j][k][c]; });
        }
    return out;
}
