// A thread of a generated pass works on a small block of pixels, which lives in its registers. This file
// moves blocks from and to global memory.
#pragma once

#include "cuda/channel.cuh"

#define PXF_INLINE __attribute__((always_inline))

// Registers cannot be indexed, so loops over a block must be unrolled. The emulator compiles faster if they
// are not.
#if PXF_ON_GPU
#define PXF_PRAGMA(...) _Pragma(#__VA_ARGS__)
#else
#define PXF_PRAGMA(...)
#endif
#define PXF_EACH(i, count) PXF_PRAGMA(unroll) for (int i = 0; i < (count); i++)
#define PXF_UNROLL_BY(count) PXF_PRAGMA(unroll(count))

enum { THREADS = 256 };

struct Plane {
    char *data;
    int pitch, unused;
};

struct Size {
    int width, height;
};

// What a block's rows are where they lie outside the image. INSIDE promises that none does.
enum Rows { CLAMPED, MIRRORED, INSIDE };

// Where a block is: a core of N by M pixels from (x, y), and margins around it.
// `fast` says that the core's columns are in the image, that x is a multiple of N, and that memory is aligned
// for vector loads.
template <int N_, int M_, Rows ROWS_ = CLAMPED, int LEFT_ = 0, int RIGHT_ = 0, int TOP_ = 0, int BOTTOM_ = 0>
struct Area {
    static constexpr int N = N_, M = M_, LEFT = LEFT_, RIGHT = RIGHT_, TOP = TOP_, BOTTOM = BOTTOM_;
    static constexpr int W = LEFT + N + RIGHT, H = TOP + M + BOTTOM;
    static constexpr Rows ROWS = ROWS_;
    int x, y;
    bool fast;
};

static __device__ __noinline__ int mirror_far(int i, int size)
{
    return pxf_mirror(i, size);
}

static __device__ __noinline__ int wrap_far(int i, int period)
{
    return (i % period + period) % period;
}

// pxf_mirror(), in little code: it is unrolled many times, and more than one reflection is rare.
PXF_FN int mirror(int i, int size)
{
    const int once = min(abs(i), 2 * size - 2 - abs(i));
    return once >= 0 ? once : mirror_far(i, size);
}

using Pixel = Area<1, 1, INSIDE>;

template <class A>
PXF_FN int row_index(A at, int j, int height)
{
    const int y = at.y - A::TOP + j;
    return A::ROWS == INSIDE ? y : A::ROWS == MIRRORED ? mirror(y, height) : min(max(y, 0), height - 1);
}

// row_index() for all of an area's rows. No branch comes between them, so their loads can overlap.
template <class A>
PXF_FN void row_indices(A at, int height, int (&rows)[A::H])
{
    if constexpr (A::ROWS == MIRRORED) {
        const int period = max(2 * height - 2, 1), first = at.y - A::TOP;
        int phase = first < 0 ? first + period : first;
        if ((unsigned)phase >= (unsigned)period)
            phase = wrap_far(first, period);
        PXF_EACH (j, A::H) {
            rows[j] = min(phase, period - phase);
            phase = phase + 1 == period ? 0 : phase + 1;
        }
    } else {
        PXF_EACH (j, A::H)
            rows[j] = row_index(at, j, height);
    }
}

template <int W_, int H_, int C_>
struct Block {
    static constexpr int W = W_, H = H_, C = C_;
    float v[H][W][C];
};

template <class A, int C>
using BlockOf = Block<A::W, A::H, C>;

// ---- Words ----

// The samples of N pixels of the layout F, which the generator writes. They travel as the widest vectors that
// divide them; if those are narrower than a word, each sample travels alone and has a word to itself.
template <class F, int N>
struct Words {
    static constexpr int SIZE = sample_bytes(F::SAMPLE), BYTES = N * F::STEP * SIZE;
    static constexpr int VECTOR = BYTES % 16 == 0 ? 16 : BYTES % 8 == 0 ? 8 : BYTES % 4 == 0 ? 4 : 0;
    static constexpr int PER_WORD = VECTOR ? 4 / SIZE : 1, COUNT = N * F::STEP / PER_WORD;
    unsigned w[COUNT];
};

template <class Row>
PXF_FN void load_vectors(const char *from, Row &row)
{
    PXF_EACH (k, Row::COUNT) {
        if (Row::VECTOR == 16 && k % 4 == 0) {
            const uint4 got = ((const uint4 *)from)[k / 4];
            PXF_EACH (i, 4)
                row.w[(k + i) % Row::COUNT] = i == 0 ? got.x : i == 1 ? got.y : i == 2 ? got.z : got.w;
        } else if (Row::VECTOR == 8 && k % 2 == 0) {
            const uint2 got = ((const uint2 *)from)[k / 2];
            row.w[k] = got.x;
            row.w[(k + 1) % Row::COUNT] = got.y;
        } else if (Row::VECTOR == 4) {
            row.w[k] = ((const unsigned *)from)[k];
        }
    }
}

// From any address, through the aligned words around it: up to 3 bytes before it and 4 after must be
// readable.
template <class Row>
PXF_FN void load_shifted(const char *from, Row &row)
{
    const unsigned past = Row::SIZE == 4 ? 0 : (unsigned)(unsigned long long)from & 3;
    unsigned words[Row::COUNT + 1] = {};
    PXF_EACH (k, Row::COUNT + (Row::SIZE < 4))
        words[k] = ((const unsigned *)(from - past))[k];
    PXF_EACH (k, Row::COUNT)
        row.w[k] = __byte_perm(words[k], words[k + 1], 0x3210 + 0x1111 * past);
}

template <bool CLAMPS, class F, int N>
PXF_FN void load_samples(const char *line, int x, int width, Words<F, N> &row)
{
    using Row = Words<F, N>;
    row = {};
    PXF_EACH (i, N) {
        const char *pixel =
            line + ((long long)(CLAMPS ? min(max(x + i, 0), width - 1) : x) + (CLAMPS ? 0 : i)) *
                       (F::STEP * Row::SIZE);
        PXF_EACH (c, F::COUNT) {
            const int index = i * F::STEP + F::offset(c);
            const char *sample = pixel + F::offset(c) * Row::SIZE;
            const unsigned raw = Row::SIZE == 1   ? *(const unsigned char *)sample
                                 : Row::SIZE == 2 ? *(const unsigned short *)sample
                                                  : *(const unsigned *)sample;
            row.w[index / Row::PER_WORD] |= raw << index % Row::PER_WORD * 8 * Row::SIZE;
        }
    }
}

// An integer goes into the mantissa of 2^23, and the multiplication takes that away again, exactly. The GPU's
// own conversion runs at an eighth of the speed. For AS_CODES, see Sum.
template <bool AS_CODES, class F, int N>
PXF_FN float unpack(const Words<F, N> &row, int i, int c)
{
    using Row = Words<F, N>;
    const int index = i * F::STEP + F::offset(c), part = index % Row::PER_WORD;
    const unsigned word = row.w[index / Row::PER_WORD];
    if (F::SAMPLE >= SAMPLE_F16)
        return F::SAMPLE == SAMPLE_F32 ? pxf_from_bits(word)
                                       : widen_half((unsigned short)(word >> 16 * part));
    constexpr unsigned EXPONENT = AS_CODES ? 0 : 0x4b000000;
    unsigned bits = Row::PER_WORD == 1
                        ? word | EXPONENT
                        : __byte_perm(word, EXPONENT, Row::SIZE == 1 ? 0x7440 + part : 0x7410 + 0x22 * part);
    bits &= ~0U << F::SHIFT;
    if (AS_CODES)
        return pxf_from_bits(bits);
    const float scale = F::scale(c) / (1 << F::SHIFT);
    const float value = pxf_fma(pxf_from_bits(bits), scale, -8388608.0f * scale);
    return F::bias(c) != 0 ? value + F::bias(c) : value;
}

// ---- Loading ----

// One instruction, which the compiler would make several in its search for shared terms.
PXF_FN char *offset_by(const char *start, int count, int bytes)
{
#if PXF_ON_GPU
    char *result;
    asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(result) : "r"(count), "r"(bytes), "l"(start));
    __builtin_assume(__isGlobal(result));
    return result;
#else
    return (char *)start + (long long)count * bytes;
#endif
}

PXF_FN char *line_of(Plane plane, int y)
{
    return offset_by(plane.data, y, plane.pitch);
}

// A batch has a table of planes for each item, which is blockIdx.y.
template <class Argument>
PXF_FN Plane plane_of(const Argument &a, int index)
{
    if (!a.items)
        return a.planes[index];
    return *(const Plane *)offset_by((const char *)(a.items + index), blockIdx.y, sizeof a.planes);
}

// Columns outside the image repeat its edge.
template <class F, bool AS_CODES, class A>
PXF_FN BlockOf<A, F::COUNT> load(Plane plane, Size size, A at)
{
    using Row = Words<F, A::N>;
    constexpr int PIXEL = F::STEP * Row::SIZE, GUARD = Row::SIZE == 4 ? 0 : (PIXEL + 3) / PIXEL;
    constexpr bool CLAMPS = A::ROWS == CLAMPED;
    const Plane core = {plane.data + (long long)at.x * PIXEL, plane.pitch};
    Row rows[A::H];
    if (at.fast && (A::ROWS != MIRRORED || (at.y >= 0 && at.y + A::M <= size.height))) {
        PXF_EACH (j, A::H) {
            const int y = CLAMPS ? row_index(at, j, size.height) : at.y + j;
            const char *from = A::N == 1 && A::ROWS != MIRRORED ? line_of(plane, y) + (long long)at.x * PIXEL
                                                                : line_of(core, y);
            if (Row::VECTOR)
                load_vectors(from, rows[j]);
            else
                load_samples<false>(from, 0, 0, rows[j]);
        }
    } else {
        int y[A::H];
        row_indices(at, size.height, y);
        if (Row::VECTOR && A::N > 1 && at.x >= GUARD && at.x + A::N + GUARD <= size.width)
            PXF_EACH (j, A::H)
                load_shifted(line_of(core, y[j]), rows[j]);
        else
            PXF_EACH (j, A::H)
                load_samples<true>(line_of(plane, y[j]), at.x, size.width, rows[j]);
    }

    BlockOf<A, F::COUNT> block;
    PXF_EACH (j, A::H)
        PXF_EACH (i, A::W) {
            const int column = i - A::LEFT;
            const bool inner = column >= 0 && column < A::N;
            Words<F, 1> margin;
            if (!inner)
                load_samples<true>(line_of(plane, row_index(at, j, size.height)), at.x + column, size.width,
                                   margin);
            PXF_EACH (c, F::COUNT)
                block.v[j][i][c] =
                    inner ? unpack<AS_CODES>(rows[j], column, c) : unpack<AS_CODES>(margin, 0, c);
        }
    return block;
}

// ---- Storing ----

// The sample is in the low bits of the result. Adding 2^23 rounds to the nearest integer.
template <class F>
PXF_FN unsigned encode(float value, int c)
{
    if (F::SAMPLE >= SAMPLE_F16)
        return F::SAMPLE == SAMPLE_F32 ? pxf_bits(value) : narrow_to_half(value);
    value = F::bias(c) != 0 ? value - F::bias(c) : value;
    value = F::share(c) != 1 ? value * F::share(c) : value;
    return pxf_bits(pxf_fma(__saturatef(value), F::MAX, 8388608.0f)) << F::SHIFT;
}

template <int SIZE>
PXF_FN unsigned pack(const unsigned *samples)
{
    if constexpr (SIZE == 1)
        return __byte_perm(__byte_perm(samples[0], samples[1], 0x40),
                           __byte_perm(samples[2], samples[3], 0x40), 0x5410);
    else if constexpr (SIZE == 2)
        return __byte_perm(samples[0], samples[1], 0x5410);
    else
        return samples[0];
}

template <class Row>
PXF_FN void store_vectors(char *to, const Row &row)
{
    PXF_EACH (k, Row::COUNT) {
        const unsigned second = row.w[(k + 1) % Row::COUNT];
        if (Row::VECTOR == 16 && k % 4 == 0)
            ((uint4 *)to)[k / 4] =
                make_uint4(row.w[k], second, row.w[(k + 2) % Row::COUNT], row.w[(k + 3) % Row::COUNT]);
        else if (Row::VECTOR == 8 && k % 2 == 0)
            ((uint2 *)to)[k / 2] = make_uint2(row.w[k], second);
        else if (Row::VECTOR == 4)
            ((unsigned *)to)[k] = row.w[k];
    }
}

// To any address: bytes up to a word's boundary, whole words, and the bytes that are left.
template <class Row>
PXF_FN void store_shifted(char *to, const Row &row)
{
    const unsigned lead = Row::SIZE == 4 ? 0 : -(unsigned)(unsigned long long)to & 3,
                   last = row.w[Row::COUNT - 1];
    PXF_EACH (k, Row::COUNT - 1)
        ((unsigned *)(to + lead))[k] = __byte_perm(row.w[k], row.w[k + 1], 0x3210 + 0x1111 * lead);
    if (lead == 0) {
        ((unsigned *)to)[Row::COUNT - 1] = last;
        return;
    }
    if (lead & 1) {
        to[0] = (char)row.w[0];
        to[Row::BYTES - 1] = (char)(last >> 24);
    }
    if (lead >= 2)
        *(unsigned short *)(to + lead - 2) = (unsigned short)(row.w[0] >> 8 * (lead - 2));
    if (lead <= 2)
        *(unsigned short *)(to + Row::BYTES - 4 + lead) = (unsigned short)(last >> 8 * lead);
}

// Writes those pixels of the core that are in the image.
template <class F, class A, class B>
PXF_FN void store(Plane plane, Size size, A at, const B &block)
{
    using Row = Words<F, A::N>;
    constexpr bool WHOLE_PIXELS = F::COUNT == F::STEP && Row::VECTOR;
    const Plane core = {plane.data + (long long)at.x * (F::STEP * Row::SIZE), plane.pitch};
    unsigned samples[A::M][A::N * F::STEP];
    PXF_EACH (j, A::M)
        PXF_EACH (i, A::N)
            PXF_EACH (c, F::COUNT)
                samples[j][i * F::STEP + F::offset(c)] = encode<F>(block.v[A::TOP + j][A::LEFT + i][c], c);

    if (WHOLE_PIXELS && at.x + A::N <= size.width && at.y + A::M <= size.height) {
        Row rows[A::M];
        if constexpr (WHOLE_PIXELS)
            PXF_EACH (j, A::M)
                PXF_EACH (k, Row::COUNT)
                    rows[j].w[k] = pack<Row::SIZE>(&samples[j][k * Row::PER_WORD]);
        if ((((unsigned)(unsigned long long)core.data | plane.pitch) & (Row::VECTOR - 1)) == 0) {
            PXF_EACH (j, A::M)
                store_vectors(line_of(core, at.y + j), rows[j]);
        } else {
            PXF_EACH (j, A::M)
                store_shifted(line_of(core, at.y + j), rows[j]);
        }
        return;
    }
    PXF_EACH (j, A::M)
        PXF_EACH (i, A::N)
            if (at.y + j < size.height && (i == 0 || at.x + i < size.width))
                PXF_EACH (c, F::COUNT) {
                    const int index = i * F::STEP + F::offset(c);
                    store_raw(F::SAMPLE, line_of(core, at.y + j), index, samples[j][index]);
                }
}
