/* The dialect in which pixel mathematics is written: scalar C that the host's compiler and NVRTC both accept.
 * docs/writing-filters.md teaches it. Its functions replace libm's, which would stop a loop from vectorising.
 */
#pragma once

#if defined(__CUDACC__) || defined(PXF_EMULATED)
#define PXF_FN static __device__ __forceinline__
#else
#define PXF_FN static inline __attribute__((always_inline, unused))
#endif

#if defined(__CUDA_ARCH__) && !defined(PXF_EMULATED)
#define PXF_ON_GPU 1
#define PXF_UNROLL _Pragma("unroll")
#else
#define PXF_ON_GPU 0
#ifndef PXF_UNROLL
#define PXF_UNROLL _Pragma("GCC unroll 16")
#endif
#endif

/* ---- Mathematics ---- */

#if PXF_ON_GPU

PXF_FN unsigned pxf_bits(float x)
{
    return __float_as_uint(x);
}
PXF_FN float pxf_from_bits(unsigned bits)
{
    return __uint_as_float(bits);
}
PXF_FN float pxf_fma(float a, float b, float c)
{
    return __fmaf_rn(a, b, c);
}
PXF_FN float pxf_min(float a, float b)
{
    return fminf(a, b);
}
PXF_FN float pxf_max(float a, float b)
{
    return fmaxf(a, b);
}
PXF_FN float pxf_abs(float x)
{
    return fabsf(x);
}
PXF_FN float pxf_floor(float x)
{
    return floorf(x);
}

#define PXF_FAST(name, instruction)                                                                          \
    PXF_FN float name(float x)                                                                               \
    {                                                                                                        \
        float y;                                                                                             \
        asm(instruction ".approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));                                       \
        return y;                                                                                            \
    }
PXF_FAST(pxf_sqrt, "sqrt")
PXF_FAST(pxf_reciprocal, "rcp")
PXF_FAST(pxf_exp2, "ex2")
PXF_FAST(pxf_log2, "lg2")

PXF_FN float pxf_fade(float x)
{
    return pxf_exp2(-x);
}

#else

PXF_FN unsigned pxf_bits(float x)
{
    unsigned bits;
    __builtin_memcpy(&bits, &x, sizeof bits);
    return bits;
}

PXF_FN float pxf_from_bits(unsigned bits)
{
    float x;
    __builtin_memcpy(&x, &bits, sizeof x);
    return x;
}

/* a * b + c, rounded once where the processor can. Compilers are told never to do this unasked. */
PXF_FN float pxf_fma(float a, float b, float c)
{
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
    return __builtin_fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

/* If `a` is NaN, both give `b`. */
PXF_FN float pxf_min(float a, float b)
{
    return a < b ? a : b;
}
PXF_FN float pxf_max(float a, float b)
{
    return a > b ? a : b;
}
PXF_FN float pxf_abs(float x)
{
    return __builtin_fabsf(x);
}
PXF_FN float pxf_floor(float x)
{
    return __builtin_floorf(x);
}
PXF_FN float pxf_sqrt(float x)
{
    return __builtin_sqrtf(x);
}
PXF_FN float pxf_reciprocal(float x)
{
    return 1 / x;
}

/* Within 3e-7, relatively. 0 below -126.5, and for NaN. */
PXF_FN float pxf_exp2(float x)
{
    const float shifter = 12582912.0f + 127; /* leaves the nearest integer, as an exponent, in the low bits */
    x = pxf_min(pxf_max(x, -127), 128);
    float shifted = x + shifter, f = x - (shifted - shifter);
    float p = pxf_fma(1.3276472e-3f, f, 9.6755413e-3f);
    p = pxf_fma(p, f, 5.5507133e-2f);
    p = pxf_fma(p, f, 2.4022120e-1f);
    p = pxf_fma(p, f, 6.9314697e-1f);
    return pxf_fma(p, f, 1) * pxf_from_bits(pxf_bits(shifted) << 23);
}

/* 2 to the -x, for a weight: x is above -126. Within 3e-6, at half the cost of pxf_exp2(). */
PXF_FN float pxf_fade(float x)
{
    const float shifter = 12582912.0f + 127;
    x = pxf_from_bits((int)pxf_bits(x) < (int)pxf_bits(127) ? pxf_bits(x) : pxf_bits(127));
    float shifted = shifter - x, f = (shifter - shifted) - x;
    float p = pxf_fma(pxf_fma(pxf_fma(9.582853e-3f, f, 5.590642e-2f), f, 2.402410e-1f), f, 6.931242e-1f);
    return pxf_fma(p, f, 1) * pxf_from_bits(pxf_bits(shifted) << 23);
}

/* For x > 0. The series of atanh, on a mantissa brought into [sqrt(1/2), sqrt(2)). */
PXF_FN float pxf_log2(float x)
{
    int exponent = (int)(pxf_bits(x) - 0x3f3504f3U) >> 23;
    float m = pxf_from_bits(pxf_bits(x) - ((unsigned)exponent << 23));
    float t = (m - 1) / (m + 1), t2 = t * t;
    float p = pxf_fma(0.4342552f, t2, 0.5765845f);
    p = pxf_fma(p, t2, 0.9618008f);
    p = pxf_fma(p, t2, 2.8853901f);
    return pxf_fma(p, t, (float)exponent);
}

#endif

/* NaN becomes `low`. */
PXF_FN float pxf_clamp(float x, float low, float high)
{
    return pxf_min(pxf_max(x, low), high);
}
PXF_FN float pxf_mix(float a, float b, float share_of_b)
{
    return pxf_fma(b - a, share_of_b, a);
}
PXF_FN float pxf_exp(float x)
{
    return pxf_exp2(x * 1.44269504f);
}
PXF_FN float pxf_log(float x)
{
    return pxf_log2(x) * 0.69314718f;
}

/* 0 unless x > 0. */
PXF_FN float pxf_pow(float x, float power)
{
    float y = pxf_exp2(pxf_log2(x) * power);
    return x > 0 ? y : 0;
}

/* sin(pi x), which is exactly 0 at whole x. */
PXF_FN float pxf_sinpi(float x)
{
    float turn = pxf_fma(pxf_floor(pxf_fma(x, 0.5f, 0.25f)), -2, x); /* in [-1/2, 3/2) */
    float f = turn > 0.5f ? 1 - turn : turn, f2 = f * f;
    float p = pxf_fma(-7.3704309e-3f, f2, 8.2145887e-2f);
    p = pxf_fma(p, f2, -5.9926453e-1f);
    p = pxf_fma(p, f2, 2.5501640f);
    p = pxf_fma(p, f2, -5.1677128f);
    return pxf_fma(p, f2, 3.1415927f) * f;
}

PXF_FN float pxf_sin(float radians)
{
    return pxf_sinpi(radians * 0.31830989f);
}
PXF_FN float pxf_cos(float radians)
{
    return pxf_sinpi(pxf_fma(radians, 0.31830989f, 0.5f));
}

/* The index that `i` reads in a row of `size` that is mirrored, without repeating the edge, as often as
 * needed. */
PXF_FN int pxf_mirror(int i, int size)
{
    i = i < 0 ? -i : i;
    if (i < size)
        return i;
    int period = size > 1 ? 2 * size - 2 : 1;
    i = i < period ? i : i % period;
    return i < size ? i : period - i;
}

PXF_FN int pxf_clamp_index(int i, int size)
{
    return i < 0 ? 0 : i < size ? i : size - 1;
}

/* ---- What a formula is given ---- */

typedef struct pxf_pixel {
    float v[4];           /* the pixel, white 1.0: `colors` channels, then alpha if there is any */
    float w[4];           /* the same pixel of a second image, in filters that take one */
    int channels, colors; /* constants when the formula is compiled */
    int radius;           /* of a window */
    int x, y, width, height, frame;
    const float *table; /* built by the filter on the host */
} pxf_pixel;

/* Pixel centres are whole numbers. A gather formula changes x and y from where a pixel goes to where it is
 * from. */
typedef struct pxf_place {
    float x, y;
    float width, height; /* of the input */
    int frame;
} pxf_place;

enum { PXF_WINDOW_SUMS = 8 };

/* ---- Declaring a filter ---- */

/* PXF_FILTER(name, space, help, options...) defines `name_options`, a struct with a float for each option. */
#define PXF_NUMBER(name, value, min, max, help) (name, NUMBER, value, min, max, 0, 0, help)
#define PXF_INTEGER(name, value, min, max, help) (name, INTEGER, value, min, max, 0, 0, help)
#define PXF_FLAG(name, value, help) (name, FLAG, value, 0, 1, 0, 0, help)
#define PXF_CHOICE(name, choices, help)                                                                      \
    (name, CHOICE, 0, 0, 0, choices, 0, help) /* the first is the default */
#define PXF_RADIUS(value, max, help) (radius, INTEGER, value, 0, max, 0, 1, help)
/* For built-in filters: any kind, and whether a change may compile a kernel. */
#define PXF_OPTION(name, kind, value, min, max, choices, compiled, help)                                     \
    (name, kind, value, min, max, choices, compiled, help)

#define PXF_FILTER(name, space, ...)                                                                         \
    typedef struct name##_options {                                                                          \
        PXF_EACH_OPTION(PXF_OPTION_FIELD, __VA_ARGS__) float end_;                                           \
    } name##_options;                                                                                        \
    PXF_FILTER_TABLE(name, space, __VA_ARGS__)

/* A formula whose parameters are not a filter's options: PXF_FORMULA(name, float a, b;). */
#define PXF_FORMULA(name, ...)                                                                               \
    typedef struct name##_options {                                                                          \
        __VA_ARGS__                                                                                          \
    } name##_options;

#ifndef PXF_FILTER_TABLE /* filters/filter.h makes the declaration into data */
#define PXF_FILTER_TABLE(...)
#endif

#define PXF_UNUSED __attribute__((unused))
#define PXF_OPTIONS_OF(name) const name##_options *o PXF_UNUSED

/* Device code passes a kind of pxf_pixel whose counts are in its type: only so do its loops stay in
 * registers. */
#ifdef __cplusplus
#define PXF_PIXEL Pixel
#define PXF_ON_PIXEL                                                                                         \
    template <class Pixel>                                                                                   \
    PXF_FN
#else
#define PXF_PIXEL pxf_pixel
#define PXF_ON_PIXEL PXF_FN
#endif

/* Changes p->v. */
#define PXF_POINT(name) PXF_ON_PIXEL void name##_point(PXF_OPTIONS_OF(name), PXF_PIXEL *p)
/* Changes at->x and at->y. */
#define PXF_GATHER(name) PXF_FN void name##_gather(PXF_OPTIONS_OF(name), pxf_place *at)
/* The weight of the pixel at distance d, the same along rows and columns. Weights are scaled to sum to 1. */
#define PXF_WEIGHT(name) PXF_FN float name##_weight(PXF_OPTIONS_OF(name), float d PXF_UNUSED)
/* A window: p->v is its centre, sum[] starts at zero, t is the pixel at (dx, dy), and finish changes p->v. */
#define PXF_INIT(name)                                                                                       \
    PXF_ON_PIXEL void name##_init(PXF_OPTIONS_OF(name), const PXF_PIXEL *p PXF_UNUSED, float *sum PXF_UNUSED)
#define PXF_TAP(name)                                                                                        \
    PXF_ON_PIXEL void name##_tap(PXF_OPTIONS_OF(name), const PXF_PIXEL *p PXF_UNUSED, float *sum,            \
                                 const float *t, int dx PXF_UNUSED, int dy PXF_UNUSED)
#define PXF_FINISH(name) PXF_ON_PIXEL void name##_finish(PXF_OPTIONS_OF(name), PXF_PIXEL *p, const float *sum)

/* A loop over the colours, or over the colours and alpha, that the compiler unrolls. */
#define PXF_EACH_COLOR(c) PXF_EACH_OF_FOUR(c, p->colors)
#define PXF_EACH_CHANNEL(c) PXF_EACH_OF_FOUR(c, p->channels)
#define PXF_EACH_OF_FOUR(c, count)                                                                           \
    PXF_UNROLL                                                                                               \
    for (int c = 0; c < 4; c++)                                                                              \
        if (c >= (count)) {                                                                                  \
        } else

// clang-format off
#define PXF_OPTION_FIELD(name, ...) float name;
#define PXF_EACH_OPTION(f, ...) PXF_PICK_(__VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, _)(f, __VA_ARGS__)
#define PXF_PICK_(help, a, b, c, d, e, f, g, h, i, j, k, l, count, ...) PXF_EACH_##count
#define PXF_EACH_0(f, help)
#define PXF_EACH_1(f, help, a) f a
#define PXF_EACH_2(f, help, a, ...) f a PXF_EACH_1(f, help, __VA_ARGS__)
#define PXF_EACH_3(f, help, a, ...) f a PXF_EACH_2(f, help, __VA_ARGS__)
#define PXF_EACH_4(f, help, a, ...) f a PXF_EACH_3(f, help, __VA_ARGS__)
#define PXF_EACH_5(f, help, a, ...) f a PXF_EACH_4(f, help, __VA_ARGS__)
#define PXF_EACH_6(f, help, a, ...) f a PXF_EACH_5(f, help, __VA_ARGS__)
#define PXF_EACH_7(f, help, a, ...) f a PXF_EACH_6(f, help, __VA_ARGS__)
#define PXF_EACH_8(f, help, a, ...) f a PXF_EACH_7(f, help, __VA_ARGS__)
#define PXF_EACH_9(f, help, a, ...) f a PXF_EACH_8(f, help, __VA_ARGS__)
#define PXF_EACH_10(f, help, a, ...) f a PXF_EACH_9(f, help, __VA_ARGS__)
#define PXF_EACH_11(f, help, a, ...) f a PXF_EACH_10(f, help, __VA_ARGS__)
#define PXF_EACH_12(f, help, a, ...) f a PXF_EACH_11(f, help, __VA_ARGS__)
// clang-format on
