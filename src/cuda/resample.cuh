// The schedules that take pixels from elsewhere in the image: resampling along an axis, and gathering.
#pragma once

#include "cuda/shapes.cuh"

// Calls `body` with a constant, so that its loop holds no test of `fast` and loads can overlap.
template <class Body>
PXF_FN void hoist(bool fast, Body body)
{
    if (fast)
        body(true);
    else
        body(false);
}

// ---- Resampling ----

// One position's first input and number of inputs, and their weights.
struct Taps {
    int2 span;
    const float4 *weights;
};

// What cuda/weights.cuh has computed for one axis.
struct Weights {
    const char *table;
    int size, row_bytes;

    __device__ __forceinline__ Taps of(int position) const
    {
        position = min(max(position, 0), size - 1);
        return {((const int2 *)offset_by(table, size, row_bytes))[position],
                (const float4 *)offset_by(table, position, row_bytes)};
    }
};

PXF_FN float weight_of(const float4 *weights, int k)
{
    const float4 four = weights[k / 4];
    return k % 4 == 0 ? four.x : k % 4 == 1 ? four.y : k % 4 == 2 ? four.z : four.w;
}

// Calls tap(input, weight) for one output. An axis that enlarges has FIXED taps, whatever the sizes; another
// takes them in groups, where those past its last repeat that one with no weight.
template <int FIXED, int GROUP, class Tap>
PXF_FN void each_tap(Taps taps, Tap tap)
{
    const int2 span = taps.span;
    const float4 *weights = taps.weights;
    if constexpr (FIXED > 0) {
        PXF_EACH (k, FIXED)
            tap(span.x + k, weight_of(weights, k));
    } else {
        const int last = span.x + span.y - 1;
        int first = span.x;
        PXF_UNROLL_BY(1)
        do {
            const float4 four = *weights++;
            PXF_EACH (i, 4)
                if (i < GROUP || first + GROUP <= last)
                    tap(i ? min(first + i, last) : first, weight_of(&four, i));
            first += 4;
        } while (first <= last);
    }
}

// The inputs that a region of outputs reads, with a margin before it.
template <int AXIS, int LEFT, int TOP>
PXF_FN Region inputs_of(Region region, Weights weights)
{
    region = {region.x - LEFT, region.y - TOP, region.width + LEFT, region.height + TOP};
    const int from = AXIS ? region.y : region.x;
    const int2 last = weights.of(from + (AXIS ? region.height : region.width) - 1).span;
    const int first = weights.of(from).span.x & (AXIS ? ~1 : ~3), count = last.x + last.y - first;
    return AXIS ? Region{region.x, first, region.width, count}
                : Region{first, region.y, count, region.height};
}

template <class S, int FIXED, int GROUP, bool TILED, int C, class A, class Source>
PXF_FN BlockOf<A, C> resample_y(A at, bool, Weights weights, Source source)
{
    BlockOf<A, C> out = {};
    if constexpr (TILED && FIXED > 1 && A::H == 2) {
        // Neighbouring rows start on the same input or the next, so one pass over the inputs serves both.
        const Taps upper = weights.of(at.y), lower = weights.of(at.y + 1);
        const int first = upper.span.x, lag = lower.span.x - first;
        if (lag <= 1) {
            hoist(lag == 1, [&](bool lags) PXF_INLINE {
                PXF_EACH (k, FIXED + 1) {
                    if (k == FIXED && !lags)
                        break;
                    const auto in = source(Area<A::N, 1, INSIDE, A::LEFT, A::RIGHT>{at.x, first + k, true});
                    PXF_EACH (i, A::W) {
                        if (k < FIXED)
                            S::add(out.v[0][i], weight_of(upper.weights, k), in.v[0][i]);
                        if (k >= lags)
                            S::add(out.v[1][i], weight_of(lower.weights, k - lags), in.v[0][i]);
                    }
                }
            });
            return out;
        }
    }
    hoist(TILED || at.fast, [&](bool fast) PXF_INLINE {
        PXF_EACH (j, A::H)
            each_tap<FIXED, GROUP>(weights.of(at.y - A::TOP + j), [&](int y, float weight) PXF_INLINE {
                const auto in = source(Area<A::N, 1, INSIDE, A::LEFT, A::RIGHT>{at.x, y, fast});
                PXF_EACH (i, A::W)
                    S::add(out.v[j][i], weight * S::GAIN, in.v[0][i]);
            });
    });
    return S::finish(out);
}

// Where pixels are narrower than a word, all the taps of a row are better loaded as one run. In an
// enlargement neighbouring outputs start on the same input or the next, so one run serves two. Its samples
// are integers, and a weight of zero leaves nothing of them.
template <class S, int FIXED, int C, class A, class Source>
PXF_FN BlockOf<A, C> resample_runs(A at, Weights weights, Source source)
{
    BlockOf<A, C> out = {};
    PXF_EACH (pair, (A::W + 1) / 2) {
        const int i = 2 * pair;
        const Taps own = weights.of(at.x - A::LEFT + i), next = weights.of(at.x - A::LEFT + i + 1);
        const bool lags = next.span.x > own.span.x;
        const auto in =
            source(Area<FIXED / 4 * 4 + 4, A::M, CLAMPED, 0, 0, A::TOP, A::BOTTOM>{own.span.x, at.y, false});
        PXF_EACH (k, FIXED + 1) {
            const float here = k < FIXED ? weight_of(next.weights, k) : 0,
                        before = k > 0 ? weight_of(next.weights, k - 1) : 0;
            PXF_EACH (j, A::H) {
                if (k < FIXED)
                    S::add(out.v[j][i], weight_of(own.weights, k) * S::GAIN, in.v[j][k]);
                if (i + 1 < A::W)
                    S::add(out.v[j][i + 1], (lags ? before : here) * S::GAIN, in.v[j][k]);
            }
        }
    }
    return S::finish(out);
}

template <class S, int FIXED, int GROUP, bool TILED, int C, class A, class Source>
PXF_FN BlockOf<A, C> resample_x(A at, bool aligned, Weights weights, Source source)
{
    BlockOf<A, C> out = {};
    hoist(TILED || aligned, [&](bool fast) PXF_INLINE {
        PXF_EACH (i, A::W)
            each_tap<FIXED, GROUP>(weights.of(at.x - A::LEFT + i), [&](int x, float weight) PXF_INLINE {
                const auto in = source(Area<1, A::M, CLAMPED, 0, 0, A::TOP, A::BOTTOM>{x, at.y, fast});
                PXF_EACH (j, A::H)
                    S::add(out.v[j][i], weight * S::GAIN, in.v[j][0]);
            });
    });
    return S::finish(out);
}

// ---- Gathering ----

struct Gathering {
    Size size, frame_size; // of the input
    float site_x, site_y;
    float fill[4];
};

// Mirrors a place at each edge, once.
PXF_FN float reflect(float at, int size)
{
    return fminf(fabsf(at), (float)(2 * size - 2) - fabsf(at));
}

// Sums the taps around a place. `tap` gives the pixel at (x, y).
template <class S, pxf_method METHOD, int C, class Tap>
PXF_FN void interpolate(float x, float y, float (&out)[C], Tap tap)
{
    constexpr int TAPS = METHOD == PXF_NEAREST ? 1 : METHOD == PXF_BILINEAR ? 2 : 4;
    float across[4], down[4];
    const int left = pxf_gather_taps(METHOD, x, across), top = pxf_gather_taps(METHOD, y, down);
    PXF_EACH (c, C)
        out[c] = -0.0f;
    PXF_EACH (v, TAPS)
        PXF_EACH (u, TAPS)
            S::add(out, across[u] * (down[v] * S::GAIN), tap(left + u, top + v).v[0][0]);
}

template <class S, pxf_method METHOD, pxf_border BORDER, int SUB_X, int SUB_Y, int C, class A, class Formula,
          class Source>
PXF_FN BlockOf<A, C> gather(A at, bool aligned, const Gathering &g, int frame, Formula formula, Source source)
{
    constexpr float MARGIN = METHOD == PXF_BICUBIC ? 1 : 0;
    const Size size = g.size;
    pxf_place places[A::H][A::W];
    bool inside = aligned;
    PXF_EACH (j, A::H)
        PXF_EACH (i, A::W) {
            pxf_place &place = places[j][i];
            place = {pxf_gather_at(at.x - A::LEFT + i, SUB_X, SUB_X > 1 ? g.site_x : -0.0f),
                     pxf_gather_at(at.y - A::TOP + j, SUB_Y, SUB_Y > 1 ? g.site_y : -0.0f),
                     (float)g.frame_size.width, (float)g.frame_size.height, frame};
            formula(&place);
            place.x = SUB_X > 1 ? pxf_gather_from(place.x, SUB_X, g.site_x) : place.x;
            place.y = SUB_Y > 1 ? pxf_gather_from(place.y, SUB_Y, g.site_y) : place.y;
            if (BORDER == PXF_BORDER_MIRROR &&
                METHOD != PXF_NEAREST) { // mirroring the place mirrors its taps
                place.x = reflect(place.x, size.width);
                place.y = reflect(place.y, size.height);
            }
            constexpr float END = METHOD == PXF_NEAREST ? 0.75f : 1 + MARGIN;
            inside &= (place.x >= MARGIN) & (place.x < (float)size.width - END) & (place.y >= MARGIN) &
                      (place.y < (float)size.height - END);
        }

    BlockOf<A, C> out;
    if (inside) {
        PXF_EACH (j, A::H)
            PXF_EACH (i, A::W)
                interpolate<S, METHOD>(places[j][i].x, places[j][i].y, out.v[j][i],
                                       [&](int x, int y) PXF_INLINE { return source(Pixel{x, y, true}); });
        return S::finish(out);
    }
    const auto index = [](int i, int count) PXF_INLINE {
        return BORDER == PXF_BORDER_MIRROR ? mirror(i, count) : pxf_clamp_index(i, count);
    };
    float filled[A::H][A::W];
    PXF_EACH (j, A::H)
        PXF_EACH (i, A::W) {
            const float x = pxf_gather_from(places[j][i].x, 1, 0), y = pxf_gather_from(places[j][i].y, 1, 0);
            const auto outside = [&](int u, int v) PXF_INLINE {
                return BORDER == PXF_BORDER_FILL && (index(u, size.width) != u || index(v, size.height) != v);
            };
            interpolate<S, METHOD>(x, y, out.v[j][i], [&](int u, int v) PXF_INLINE {
                const auto in = source(Pixel{index(u, size.width), index(v, size.height), aligned});
                return outside(u, v) ? Block<1, 1, C>{} : in;
            });
            float share[1];
            interpolate<Sum<VALUES>, METHOD>(x, y, share, [&](int u, int v) PXF_INLINE {
                return Block<1, 1, 1>{{{{outside(u, v) ? 1.0f : 0.0f}}}};
            });
            filled[j][i] = share[0];
        }
    out = S::finish(out);
    PXF_EACH (j, A::H)
        PXF_EACH (i, A::W)
            PXF_EACH (c, BORDER == PXF_BORDER_FILL ? C : 0)
                out.v[j][i][c] = pxf_fma(filled[j][i], g.fill[c], out.v[j][i][c]);
    return out;
}
