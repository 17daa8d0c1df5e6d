// The schedules that read a pixel's neighbours: separable sums and windows.
#pragma once

#include "cuda/shapes.cuh"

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

template <int RADIUS, bool EQUAL, int C, class A, class T>
PXF_FN BlockOf<A, C> separable_x(A at, T tile, const float *weights)
{
    BlockOf<A, C> out;
    PXF_EACH (c, C)
        PXF_EACH (j, A::H) {
            float row[A::W + 2 * RADIUS];
            Line<A::W, RADIUS, EQUAL> line;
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
template <class S, int RADIUS, bool EQUAL, int C, int MOST, class A, class Source>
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
    return S::finish(out);
}

// ---- Windows ----

// F has the formula's init, tap and finish. A row of the window is read once for all the pixels of the
// block's row.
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
            float rows[C][A::W + 2 * RADIUS];
            PXF_EACH (c, C)
                get<RADIUS, A>(tile.at(c, at.x, at.y) + (j - A::TOP + dy) * T::ROW, rows[c]);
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
