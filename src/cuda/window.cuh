// The schedules that read a pixel's neighbours: separable sums and windows.
#pragma once

#include "cuda/shapes.cuh"

// ---- Separable ----

// How a line combines its inputs. If they are all ALIKE, in any order, outputs can share the work.
struct Weighted {
    static constexpr bool ALIKE = false;
};

struct Mean {
    static constexpr bool ALIKE = true;
    PXF_FN float enter(float value)
    {
        return value;
    }
    PXF_FN float join(float a, float b)
    {
        return a + b;
    }
    PXF_FN float leave(float joined, const float *weights)
    {
        return joined * weights[0];
    }
};

// The COUNT outputs of a line, which takes its COUNT + 2 RADIUS inputs one at a time. Where they are alike,
// the inputs that a group of outputs shares are joined once, and those before and after them in running
// totals.
template <int COUNT, int RADIUS, class Combine>
struct Line {
    static constexpr int GROUP = COUNT <= 2 * RADIUS + 1 ? COUNT : RADIUS == 1 ? 2 : 4;
    float out[COUNT], common[(COUNT + GROUP - 1) / GROUP];

    PXF_FN void share(float *own, int count, float &all, const float *weights, int k, float value)
    {
        const int done = k - 2 * RADIUS;
        if (k < count - 1) {
            own[k] = value;
            return;
        }
        all = k == count - 1 ? value : Combine::join(all, value);
        PXF_EACH (i, GROUP - 2)
            if (k == count - 1 && i < count - 2)
                own[count - 3 - i] = Combine::join(own[count - 3 - i], own[count - 2 - i]);
        if (done >= 0)
            own[done] = Combine::leave(done < count - 1 ? Combine::join(own[done], all) : all, weights);
    }

    __device__ __forceinline__ void take(const float *weights, int k, float value)
    {
        if constexpr (Combine::ALIKE) {
            PXF_EACH (g, (COUNT + GROUP - 1) / GROUP) {
                const int first = g * GROUP, count = min(GROUP, COUNT - first);
                if (k >= first && k < first + count + 2 * RADIUS)
                    share(out + first, count, common[g], weights, k - first, Combine::enter(value));
            }
        } else {
            PXF_EACH (i, COUNT)
                if (k >= i && k <= i + 2 * RADIUS)
                    out[i] = k == i ? weights[0] * value : pxf_fma(weights[k - i], value, out[i]);
        }
    }
};

template <int RADIUS, class Combine, int C, class A, class T>
PXF_FN BlockOf<A, C> separable_x(A at, T tile, const float *weights)
{
    BlockOf<A, C> out;
    PXF_EACH (c, C)
        PXF_EACH (j, A::H) {
            float row[A::W + 2 * RADIUS];
            Line<A::W, RADIUS, Combine> line;
            get<RADIUS, A>(tile.at(c, at.x, at.y) + (j - A::TOP) * T::ROW, row);
            PXF_EACH (k, A::W + 2 * RADIUS)
                line.take(weights, k, row[k]);
            PXF_EACH (i, A::W)
                out.v[j][i][c] = line.out[i];
        }
    return out;
}

// Rows come in chunks of up to MOST, which bounds the registers that loads in flight take. The weights
// come multiplied by S::GAIN.
template <class S, int RADIUS, class Combine, int C, int MOST, class A, class Source>
PXF_FN BlockOf<A, C> separable_y(A at, const float *weights, Source source)
{
    constexpr int ROWS = A::H + 2 * RADIUS, CHUNKS = (ROWS + MOST - 1) / MOST,
                  CHUNK = (ROWS + CHUNKS - 1) / CHUNKS;
    Line<A::H, RADIUS, Combine> lines[A::W][C];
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
    return S::finish(out);
}

// ---- Windows ----

// The taps from `dx + FROM` to before `dx + TO`, in the row `dy`, for all the pixels of a block's row. `core`
// is where that row of taps starts in the tile, and `dx` is a multiple of four.
template <class F, int FROM, int TO, int C, class A, class T, class Options, class P>
PXF_FN void take_taps(const float *core, int dx, int dy, const Options *o, P (&p)[A::W],
                      float (&sums)[A::W][PXF_WINDOW_SUMS])
{
    using Wider = Area<A::N, 1, INSIDE, A::LEFT - FROM, A::RIGHT + TO - 1>;
    float rows[C][Wider::W];
    PXF_EACH (c, C)
        get<0, Wider>(core + c * (T::ROW / C) + dx, rows[c]);
    PXF_EACH (k, TO - FROM)
        PXF_EACH (i, A::W) {
            float tap[4] = {};
            PXF_EACH (c, C)
                tap[c] = rows[c][i + k];
            F::tap(o, &p[i], sums[i], tap, dx + FROM + k, dy);
        }
}

// F has the formula's init, tap and finish. A row of the window that would not fit in registers is taken four
// taps at a time.
template <class F, int RADIUS, int C, int COLORS, class A, class T, class Options>
PXF_FN BlockOf<A, C> window(A at, T tile, Setting setting, const Options *o)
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
            const float *core = tile.at(0, at.x, at.y) + (j - A::TOP + dy) * T::ROW;
            if constexpr (RADIUS <= 7) {
                take_taps<F, -RADIUS, RADIUS + 1, C, A, T>(core, 0, dy, o, p, sums);
            } else {
                constexpr int END = RADIUS / 4 * 4;
                if constexpr (END < RADIUS)
                    take_taps<F, END - RADIUS, 0, C, A, T>(core, -END, dy, o, p, sums);
                PXF_UNROLL_BY(1)
                for (int dx = -END; dx < END; dx += 4)
                    take_taps<F, 0, 4, C, A, T>(core, dx, dy, o, p, sums);
                take_taps<F, 0, RADIUS - END + 1, C, A, T>(core, END, dy, o, p, sums);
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

// A window too wide for the card's shared memory reads each tap through the cache.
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
