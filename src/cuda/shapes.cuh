// The schedules of the general shapes. Each makes one block of its stage's output: from a block of its input,
// from a tile, or from `source`, a function that evaluates the stages before it on any area.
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

template <int C, int COLORS, int RADIUS, class A>
PXF_FN Known<C, COLORS, RADIUS> pixel_at(A at, int i, int j, Setting setting)
{
    const Size size = setting.size;
    const int x = at.x - A::LEFT + i,
              y = A::ROWS == MIRRORED ? row_index(at, j, size.height) : at.y - A::TOP + j;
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

// ---- Separable ----

// The COUNT outputs of a line, which takes its COUNT + 2 RADIUS inputs one at a time. With EQUAL weights, the
// inputs that all outputs share are summed once, and those before and after them as running sums.
template <int COUNT, int RADIUS, bool EQUAL>
struct Line {
    static constexpr bool SHARES = EQUAL && COUNT <= 2 * RADIUS + 1;
    float out[COUNT], common;

    __device__ __forceinline__ void take(const float *weights, int k, float value)
    {
        if (!SHARES) {
            PXF_EACH (i, COUNT)
                if (k >= i && k <= i + 2 * RADIUS)
                    out[i] = k == i ? weights[0] * value : pxf_fma(weights[k - i], value, out[i]);
        } else if (k < COUNT - 1) {
            out[k] = value;
        } else {
            common = k == COUNT - 1 ? value : common + value;
            PXF_EACH (i, COUNT - 2)
                out[COUNT - 3 - i] += k == COUNT - 1 ? out[COUNT - 2 - i] : -0.0f;
            const int done = k - 2 * RADIUS;
            if (done >= 0)
                out[done] = (done < COUNT - 1 ? out[done] + common : common) * weights[0];
        }
    }
};

template <int RADIUS, bool EQUAL, int C, class A>
PXF_FN BlockOf<A, C> separable_x(A at, Tile tile, const float *weights)
{
    BlockOf<A, C> out;
    PXF_EACH (c, C)
        PXF_EACH (j, A::H) {
            float row[A::W + 2 * RADIUS];
            Line<A::W, RADIUS, EQUAL> line;
            get<RADIUS, A>(tile.at(c, at.x, at.y) + (j - A::TOP) * tile.pitch, row);
            PXF_EACH (k, A::W + 2 * RADIUS)
                line.take(weights, k, row[k]);
            PXF_EACH (i, A::W)
                out.v[j][i][c] = line.out[i];
        }
    return out;
}

// Rows come in chunks of up to MOST, which bounds the registers that loads in flight take.
template <int RADIUS, bool EQUAL, int C, int MOST, class A, class Source>
PXF_FN BlockOf<A, C> separable_y(A at, const float *weights, Source source)
{
    constexpr int ROWS = A::H + 2 * RADIUS, CHUNKS = (ROWS + MOST - 1) / MOST,
                  CHUNK = (ROWS + CHUNKS - 1) / CHUNKS;
    Line<A::H, RADIUS, EQUAL> lines[A::W][C];
    PXF_EACH (chunk, (ROWS + CHUNK - 1) / CHUNK) {
        const auto in = source(Area<A::N, CHUNK, MIRRORED, A::LEFT, A::RIGHT>{
            at.x, at.y - A::TOP - RADIUS + chunk * CHUNK, at.fast});
        PXF_EACH (j, CHUNK)
            PXF_EACH (i, A::W)
                PXF_EACH (c, C)
                    if (chunk * CHUNK + j < ROWS)
                        lines[i][c].take(weights, chunk * CHUNK + j, in.v[j][i][c]);
    }
    BlockOf<A, C> out;
    PXF_EACH (j, A::H)
        PXF_EACH (i, A::W)
            PXF_EACH (c, C)
                out.v[j][i][c] = lines[i][c].out[j];
    return out;
}

// A tile as a source.
template <int C, class A>
PXF_FN BlockOf<A, C> read_tile(Tile tile, A at)
{
    BlockOf<A, C> out;
    PXF_EACH (c, C)
        PXF_EACH (j, A::H) {
            float row[A::W];
            get<0, A>(tile.at(c, at.x, at.y) + (j - A::TOP) * tile.pitch, row);
            PXF_EACH (i, A::W)
                out.v[j][i][c] = row[i];
        }
    return out;
}

// ---- Windows ----

// F has the formula's init, tap and finish. A row of the window is read once for all the pixels of the
// block's row.
template <class F, int RADIUS, int C, int COLORS, class A, class Options>
PXF_FN BlockOf<A, C> window(A at, Tile tile, Setting setting, const Options *o)
{
    BlockOf<A, C> out = read_tile<C>(tile, at);
    PXF_EACH (j, A::H) {
        Known<C, COLORS, RADIUS> p[A::W];
        float sums[A::W][PXF_WINDOW_SUMS] = {};
        PXF_EACH (i, A::W) {
            p[i] = pixel_at<C, COLORS, RADIUS>(at, i, j, setting);
            PXF_EACH (c, C)
                p[i].v[c] = out.v[j][i][c];
            F::init(o, &p[i], sums[i]);
        }
        PXF_UNROLL_BY(RADIUS == 1 || (RADIUS <= 3 && A::H == 1) ? 2 * RADIUS + 1 : 1)
        for (int dy = -RADIUS; dy <= RADIUS; dy++) {
            float rows[C][A::W + 2 * RADIUS];
            PXF_EACH (c, C)
                get<RADIUS, A>(tile.at(c, at.x, at.y) + (j - A::TOP + dy) * tile.pitch, rows[c]);
            PXF_EACH (k, 2 * RADIUS + 1)
                PXF_EACH (i, A::W) {
                    float tap[4] = {};
                    PXF_EACH (c, C)
                        tap[c] = rows[c][i + k];
                    F::tap(o, &p[i], sums[i], tap, k - RADIUS, dy);
                }
        }
        PXF_EACH (i, A::W) {
            F::finish(o, &p[i], sums[i]);
            PXF_EACH (c, C)
                out.v[j][i][c] = p[i].v[c];
        }
    }
    return out;
}

using Pixel = Area<1, 1, INSIDE>;

// A window too wide for a tile reads each tap through the cache.
template <class F, int RADIUS, int C, int COLORS, bool MIRROR, class A, class Options, class Source>
PXF_FN BlockOf<A, C> wide_window(A at, bool aligned, Setting setting, const Options *o, Source source)
{
    const auto read = [&](int x, int y, float *to) PXF_INLINE {
        const Size size = setting.size;
        const auto in =
            source(MIRROR ? Pixel{pxf_mirror(x, size.width), pxf_mirror(y, size.height), aligned}
                          : Pixel{pxf_clamp_index(x, size.width), pxf_clamp_index(y, size.height), aligned});
        PXF_EACH (c, C)
            to[c] = in.v[0][0][c];
    };
    BlockOf<A, C> out;
    PXF_EACH (j, A::H)
        PXF_EACH (i, A::W) {
            auto p = pixel_at<C, COLORS, RADIUS>(at, i, j, setting);
            float sums[PXF_WINDOW_SUMS] = {}, tap[4] = {};
            read(p.x, p.y, p.v);
            F::init(o, &p, sums);
            PXF_UNROLL_BY(1)
            for (int dy = -RADIUS; dy <= RADIUS; dy++)
                PXF_UNROLL_BY(1)
            for (int dx = -RADIUS; dx <= RADIUS; dx++) {
                read(p.x + dx, p.y + dy, tap);
                F::tap(o, &p, sums, tap, dx, dy);
            }
            F::finish(o, &p, sums);
            PXF_EACH (c, C)
                out.v[j][i][c] = p.v[c];
        }
    return out;
}

// ---- Resampling ----

// Calls `body` with a constant, so that its loop holds no test of `fast` and loads can overlap.
template <class Body>
PXF_FN void hoist(bool fast, Body body)
{
    if (fast)
        body(true);
    else
        body(false);
}

// What cuda/weights.cuh has computed for one axis: a start and a count for each position, then each tap's
// weights.
struct Weights {
    const int2 *spans;
    int size;

    __device__ __forceinline__ int2 span(int position) const
    {
        return __ldg(spans + pxf_clamp_index(position, size));
    }

    __device__ __forceinline__ const float *of(int position) const
    {
        return (const float *)(spans + size) + pxf_clamp_index(position, size);
    }
};

// The inputs that a region of outputs reads, with a margin before it.
template <int AXIS, int LEFT, int TOP>
PXF_FN Region inputs_of(Region region, Weights weights)
{
    region = {region.x - LEFT, region.y - TOP, region.width + LEFT, region.height + TOP};
    const int from = AXIS ? region.y : region.x;
    const int2 last = weights.span(from + (AXIS ? region.height : region.width) - 1);
    const int first = weights.span(from).x & (AXIS ? ~1 : ~3), count = last.x + last.y - first;
    return AXIS ? Region{region.x, first, region.width, count}
                : Region{first, region.y, count, region.height};
}

template <int C, bool TILED, class A, class Source>
PXF_FN BlockOf<A, C> resample_y(A at, bool, Weights weights, Source source)
{
    BlockOf<A, C> out = {};
    hoist(TILED || at.fast, [&](bool fast) PXF_INLINE {
        PXF_EACH (j, A::H) {
            const int2 span = weights.span(at.y - A::TOP + j);
            const float *weight = weights.of(at.y - A::TOP + j);
            PXF_UNROLL_BY(4)
            for (int k = 0; k < span.y; k++, weight += weights.size) {
                const auto in = source(Area<A::N, 1, INSIDE, A::LEFT, A::RIGHT>{at.x, span.x + k, fast});
                const float w = __ldg(weight);
                PXF_EACH (i, A::W)
                    PXF_EACH (c, C)
                        out.v[j][i][c] = pxf_fma(w, in.v[0][i][c], out.v[j][i][c]);
            }
        }
    });
    return out;
}

template <int C, bool TILED, class A, class Source>
PXF_FN BlockOf<A, C> resample_x(A at, bool aligned, Weights weights, Source source)
{
    BlockOf<A, C> out = {};
    PXF_EACH (i, A::W) {
        const int2 span = weights.span(at.x - A::LEFT + i);
        const float *weight = weights.of(at.x - A::LEFT + i);
        PXF_UNROLL_BY(TILED ? 4 : 2)
        for (int k = 0; k < span.y; k++, weight += weights.size) {
            const auto in =
                source(Area<1, A::M, CLAMPED, 0, 0, A::TOP, A::BOTTOM>{span.x + k, at.y, aligned});
            const float w = __ldg(weight);
            PXF_EACH (j, A::H)
                PXF_EACH (c, C)
                    out.v[j][i][c] = pxf_fma(w, in.v[j][0][c], out.v[j][i][c]);
        }
    }
    return out;
}

// ---- Gathering ----

struct Gathering {
    Size size, frame_size; // of the input
    float site_x, site_y;
    float fill[4];
};

// Sums the taps from (x, y) on. `tap` gives one.
template <int TAPS, int C, class Tap>
PXF_FN void interpolate(const float *across, const float *down, float *out, Tap tap)
{
    PXF_EACH (v, TAPS) {
        float row[C];
        PXF_EACH (u, TAPS) {
            const Block<1, 1, C> in = tap(u, v);
            PXF_EACH (c, C)
                row[c] = TAPS == 1 ? in.v[0][0][c]
                         : u       ? pxf_fma(across[u], in.v[0][0][c], row[c])
                                   : across[0] * in.v[0][0][c];
        }
        PXF_EACH (c, C)
            out[c] = TAPS == 1 ? row[c] : v ? pxf_fma(down[v], row[c], out[c]) : down[0] * row[c];
    }
}

template <pxf_method METHOD, pxf_border BORDER, int SUB_X, int SUB_Y, int C, class A, class Formula,
          class Source>
PXF_FN BlockOf<A, C> gather(A at, bool aligned, const Gathering &g, int frame, Formula formula, Source source)
{
    constexpr int TAPS = METHOD == PXF_NEAREST ? 1 : METHOD == PXF_BILINEAR ? 2 : 4;
    const Size size = g.size;
    int xs[A::H][A::W], ys[A::H][A::W];
    float across[A::H][A::W][TAPS], down[A::H][A::W][TAPS];
    bool inside = aligned && size.width >= TAPS && size.height >= TAPS;
    PXF_EACH (j, A::H)
        PXF_EACH (i, A::W) {
            pxf_place place = {pxf_gather_at(at.x - A::LEFT + i, SUB_X, SUB_X > 1 ? g.site_x : -0.0f),
                               pxf_gather_at(at.y - A::TOP + j, SUB_Y, SUB_Y > 1 ? g.site_y : -0.0f),
                               (float)g.frame_size.width, (float)g.frame_size.height, frame};
            formula(&place);
            xs[j][i] = pxf_gather_taps(METHOD, pxf_gather_from(place.x, SUB_X, g.site_x), across[j][i]);
            ys[j][i] = pxf_gather_taps(METHOD, pxf_gather_from(place.y, SUB_Y, g.site_y), down[j][i]);
            inside &= (unsigned)xs[j][i] <= (unsigned)(size.width - TAPS) &&
                      (unsigned)ys[j][i] <= (unsigned)(size.height - TAPS);
        }

    BlockOf<A, C> out;
    if (inside) {
        PXF_EACH (j, A::H)
            PXF_EACH (i, A::W)
                interpolate<TAPS, C>(across[j][i], down[j][i], out.v[j][i], [&](int u, int v) PXF_INLINE {
                    return source(Pixel{xs[j][i] + u, ys[j][i] + v, true});
                });
        return out;
    }
    const auto index = [](int i, int count) PXF_INLINE {
        return BORDER == PXF_BORDER_MIRROR ? pxf_mirror(i, count) : pxf_clamp_index(i, count);
    };
    PXF_EACH (j, A::H)
        PXF_EACH (i, A::W) {
            int columns[TAPS], rows[TAPS];
            PXF_EACH (k, TAPS) {
                columns[k] = index(xs[j][i] + k, size.width);
                rows[k] = index(ys[j][i] + k, size.height);
            }
            interpolate<TAPS, C>(across[j][i], down[j][i], out.v[j][i], [&](int u, int v) PXF_INLINE {
                auto in = source(Pixel{columns[u], rows[v], false});
                if (BORDER == PXF_BORDER_FILL && (columns[u] != xs[j][i] + u || rows[v] != ys[j][i] + v))
                    PXF_EACH (c, C)
                        in.v[0][0][c] = g.fill[c];
                return in;
            });
        }
    return out;
}
