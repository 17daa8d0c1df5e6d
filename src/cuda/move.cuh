// The schedule of gathers that only move pixels: a block of the output is a block of the input, loaded whole.
#pragma once

#include "cuda/shapes.cuh"

// Along each of the input's axes: where the output's first pixel is from, and whether the rest come before
// it.
struct Move {
    Size size;
    int origin[2], backwards[2];
    float fill[4];
};

PXF_FN int start_of(const Move &m, int axis, int at, int count)
{
    return m.backwards[axis] ? m.origin[axis] - at - (count - 1) : m.origin[axis] + at;
}

template <class B>
PXF_FN B flipped(const B &in, bool across, bool down)
{
    B half, out;
    PXF_EACH (k, B::H * B::W * B::C) {
        const int c = k % B::C, i = k / B::C % B::W, j = k / B::C / B::W;
        half.v[j][i][c] = across ? in.v[j][B::W - 1 - i][c] : in.v[j][i][c];
    }
    PXF_EACH (k, B::H * B::W * B::C) {
        const int c = k % B::C, i = k / B::C % B::W, j = k / B::C / B::W;
        out.v[j][i][c] = down ? half.v[B::H - 1 - j][i][c] : half.v[j][i][c];
    }
    return out;
}

// If TURNED, the output's rows are the input's columns. Past its edge the input is repeated, unless the move
// FILLS; one that does never runs backwards. The output has no margins after its core.
template <bool TURNED, bool FILLS, int C, class A, class Source>
PXF_FN BlockOf<A, C> move(A at, bool aligned, const Move &m, Source source)
{
    constexpr int LEFT = TURNED ? A::TOP : A::LEFT, TOP = TURNED ? A::LEFT : A::TOP;
    using From = Area<TURNED ? A::M : A::N, TURNED ? A::N : A::M, CLAMPED, LEFT, FILLS ? 0 : LEFT, TOP,
                      FILLS ? 0 : TOP>;
    const Size size = m.size;
    const int x = start_of(m, 0, TURNED ? at.y : at.x, From::N),
              y = start_of(m, 1, TURNED ? at.x : at.y, From::M);
    const int left = x - LEFT, top = y - TOP;
    BlockOf<From, C> in = {};
    if (!FILLS || (left > -From::W && left < size.width && top > -From::H && top < size.height))
        in = source(From{x, y, aligned && x >= 0 && x + From::N <= size.width && (unsigned)x % From::N == 0});
    if (!FILLS) {
        in = flipped(in, m.backwards[0], m.backwards[1]);
    } else if (left < 0 || left + From::W > size.width || top < 0 || top + From::H > size.height) {
        PXF_EACH (j, From::H)
            PXF_EACH (i, From::W)
                PXF_EACH (c, C)
                    if ((unsigned)(left + i) >= (unsigned)size.width ||
                        (unsigned)(top + j) >= (unsigned)size.height)
                        in.v[j][i][c] = m.fill[c];
    }
    BlockOf<A, C> out;
    PXF_EACH (j, A::H)
        PXF_EACH (i, A::W)
            PXF_EACH (c, C)
                out.v[j][i][c] = TURNED ? in.v[i][j][c] : in.v[j][i][c];
    return out;
}
