// <cuda_fp16.h> and <cuda_bf16.h>. Each operation is made in double, and rounded once.
#pragma once

#pragma push_macro("T") // which the source may have defined by now
#undef T

namespace pxf_emu
{
// The nearest (or otherwise rounded) 16-bit float that has `fraction` bits after its point.
template <int fraction>
inline unsigned short narrow(double x, int mode = PXF_EMU_NEAREST)
{
    constexpr int bias = (1 << (14 - fraction)) - 1, infinity = (2 * bias + 1) << fraction;
    const unsigned sign = __builtin_signbit(x) ? 0x8000 : 0;
    if (x != x)
        return 0x7fff;
    if (__builtin_isinf(x))
        return sign | infinity;
    const int exponent = max((int)(bits_as<unsigned long long>(x) >> 52 & 0x7ff) - 1023, 1 - bias);
    const double steps =
        fabs(x) * bits_as<double>((unsigned long long)(1023 + fraction - min(exponent, 200)) << 52);
    const bool away = mode == (sign ? PXF_EMU_DOWNWARD : PXF_EMU_UPWARD), nearest = mode == PXF_EMU_NEAREST;
    if (exponent > bias)
        return sign | (infinity - !(away || nearest));
    return sign | (((exponent + bias - 1) << fraction) + (int)(nearest ? rint(steps)
                                                               : away  ? ceil(steps)
                                                                       : floor(steps)));
}

template <int fraction>
inline float widen(unsigned short bits)
{
    if (fraction == 7)
        return bits_as<float>((unsigned)bits << 16);
    const unsigned moved = (bits & 0x8000u) << 16 | (bits & 0x7fffu) << 13;
    return (bits & 0x7c00) == 0x7c00 ? bits_as<float>(moved | 0x7f800000) : bits_as<float>(moved) * 0x1p112f;
}
} // namespace pxf_emu

// In these macros H is the type, V its pair, and `name` how conversions spell it.
// clang-format off
#define PXF_HALF_TYPES(H, V, fraction)                                                                       \
    struct H##_raw { unsigned short x; };                                                                    \
    struct alignas(4) V##_raw { unsigned short x, y; };                                                      \
    struct H {                                                                                               \
        unsigned short __x;                                                                                  \
        H() = default;                                                                                       \
        constexpr H(H##_raw raw) : __x(raw.x) {}                                                             \
        template <class T, class = pxf_emu::when<!__is_class(T) && !pxf_emu::is_pointer<T>, T>>              \
        H(T x) : __x(pxf_emu::narrow<fraction>(x)) {}                                                        \
        operator float() const PXF_IS(pxf_emu::widen<fraction>(__x))                                         \
        operator H##_raw() const PXF_IS({__x})                                                               \
    };                                                                                                       \
    struct alignas(4) V {                                                                                    \
        H x, y;                                                                                              \
        V() = default;                                                                                       \
        constexpr V(H x, H y) : x(x), y(y) {}                                                                \
        constexpr V(V##_raw raw) : x(H##_raw{raw.x}), y(H##_raw{raw.y}) {}                                   \
        operator V##_raw() const PXF_IS({x.__x, y.__x})                                                      \
    };

#define PXF_HALF_INTEGER(H, name, fraction, spelled, T, suffix, mode, whole)                                 \
    inline T __##name##2##spelled##_##suffix(H x)                                                            \
        PXF_IS(pxf_emu::clamp_to<T>(sizeof(T) > 2 ? whole((float)x) : x != x ? 0                             \
                                    : fmaxf(fminf(whole((float)x), (T)-1 < 0 ? 32767 : 65535), -32768)))     \
    inline H __##spelled##2##name##_##suffix(T x) PXF_IS(H##_raw{pxf_emu::narrow<fraction>(x, mode)})
#define PXF_HALF_MODE(H, name, fraction, suffix, mode, whole)                                                \
    inline H __float2##name##_##suffix(float x) PXF_IS(H##_raw{pxf_emu::narrow<fraction>(x, mode)})          \
    PXF_HALF_INTEGER(H, name, fraction, short, short, suffix, mode, whole)                                   \
    PXF_HALF_INTEGER(H, name, fraction, ushort, unsigned short, suffix, mode, whole)                         \
    PXF_HALF_INTEGER(H, name, fraction, int, int, suffix, mode, whole)                                       \
    PXF_HALF_INTEGER(H, name, fraction, uint, unsigned, suffix, mode, whole)                                 \
    PXF_HALF_INTEGER(H, name, fraction, ll, long long, suffix, mode, whole)                                  \
    PXF_HALF_INTEGER(H, name, fraction, ull, unsigned long long, suffix, mode, whole)

#define PXF_HALF_CONVERSIONS(H, V, name, fraction)                                                           \
    PXF_HALF_MODE(H, name, fraction, rn, PXF_EMU_NEAREST, rintf)                                             \
    PXF_HALF_MODE(H, name, fraction, rz, PXF_EMU_TO_ZERO, truncf)                                            \
    PXF_HALF_MODE(H, name, fraction, ru, PXF_EMU_UPWARD, ceilf)                                              \
    PXF_HALF_MODE(H, name, fraction, rd, PXF_EMU_DOWNWARD, floorf)                                           \
    inline H __float2##name(float x) PXF_IS(x)                                                               \
    inline H __double2##name(double x) PXF_IS(x)                                                             \
    inline float __##name##2float(H x) PXF_IS(x)                                                             \
    inline short __##name##_as_short(H x) PXF_IS(x.__x)                                                      \
    inline unsigned short __##name##_as_ushort(H x) PXF_IS(x.__x)                                            \
    inline H __short_as_##name(short x) PXF_IS(H##_raw{(unsigned short)x})                                   \
    inline H __ushort_as_##name(unsigned short x) PXF_IS(H##_raw{x})                                         \
    inline V make_##name##2(H x, H y) PXF_IS({x, y})                                                         \
    inline V __halves2##name##2(H x, H y) PXF_IS({x, y})                                                     \
    inline V __##name##2##name##2(H x) PXF_IS({x, x})                                                        \
    inline V __float2##name##2_rn(float x) PXF_IS({x, x})                                                    \
    inline V __floats2##name##2_rn(float x, float y) PXF_IS({x, y})                                          \
    inline V __float22##name##2_rn(float2 v) PXF_IS({v.x, v.y})                                              \
    inline float2 __##name##22float2(V v) PXF_IS({v.x, v.y})                                                 \
    inline H __low2##name(V v) PXF_IS(v.x)                                                                   \
    inline H __high2##name(V v) PXF_IS(v.y)                                                                  \
    inline float __low2float(V v) PXF_IS(v.x)                                                                \
    inline float __high2float(V v) PXF_IS(v.y)                                                               \
    inline V __low2##name##2(V v) PXF_IS({v.x, v.x})                                                         \
    inline V __high2##name##2(V v) PXF_IS({v.y, v.y})                                                        \
    inline V __lows2##name##2(V a, V b) PXF_IS({a.x, b.x})                                                   \
    inline V __highs2##name##2(V a, V b) PXF_IS({a.y, b.y})                                                  \
    inline V __lowhigh2highlow(V v) PXF_IS({v.y, v.x})

// Each `result` is an expression in the doubles a, b and c.
#define PXF_HALF1(H, V, one, two, result)                                                                    \
    inline H one(H x) { const double a = x; return result; }                                                 \
    inline V two(V x) PXF_IS({one(x.x), one(x.y)})
#define PXF_HALF2(H, V, one, two, result)                                                                    \
    inline H one(H x, H y) { const double a = x, b = y; return result; }                                     \
    inline V two(V x, V y) PXF_IS({one(x.x, y.x), one(x.y, y.y)})
#define PXF_HALF3(H, V, one, two, result)                                                                    \
    inline H one(H x, H y, H z) { const double a = x, b = y, c = z; return result; }                         \
    inline V two(V x, V y, V z) PXF_IS({one(x.x, y.x, z.x), one(x.y, y.y, z.y)})
#define PXF_HALF_FUNCTION(H, V, name) PXF_HALF1(H, V, h##name, h2##name, name(a))
#define PXF_HALF_OPERATOR(H, V, name, op)                                                                    \
    PXF_HALF2(H, V, __h##name, __h##name##2, a op b)                                                         \
    PXF_HALF2(H, V, __h##name##_rn, __h##name##2_rn, a op b)                                                 \
    PXF_HALF2(H, V, __h##name##_sat, __h##name##2_sat, __saturatef(H(a op b)))                               \
    inline H operator op(H a, H b) PXF_IS(__h##name(a, b))                                                   \
    inline V operator op(V a, V b) PXF_IS(__h##name##2(a, b))                                                \
    inline H &operator op##=(H &a, H b) PXF_IS(a = a op b)                                                   \
    inline V &operator op##=(V &a, V b) PXF_IS(a = a op b)
#define PXF_HALF_TEST(H, V, name, test)                                                                      \
    inline bool __h##name(H x, H y) { const float a = x, b = y; return test; }                               \
    inline V __h##name##2(V x, V y) PXF_IS({__h##name(x.x, y.x), __h##name(x.y, y.y)})                       \
    inline bool __hb##name##2(V x, V y) PXF_IS(__h##name(x.x, y.x) && __h##name(x.y, y.y))                   \
    inline unsigned __h##name##2_mask(V x, V y)                                                              \
        PXF_IS(__h##name(x.x, y.x) * 0xffffu | __h##name(x.y, y.y) * 0xffff0000u)
#define PXF_HALF_ORDER(H, V, name, op, test)                                                                 \
    PXF_HALF_TEST(H, V, name, test) PXF_HALF_TEST(H, V, name##u, test || a != a || b != b)                   \
    inline bool operator op(H a, H b) PXF_IS((float)a op (float)b)                                           \
    inline bool operator op(V a, V b) PXF_IS(a.x op b.x && a.y op b.y)

#define PXF_HALF(H, V, name, fraction)                                                                       \
    PXF_HALF_TYPES(H, V, fraction)                                                                           \
    PXF_HALF_OPERATOR(H, V, add, +) PXF_HALF_OPERATOR(H, V, sub, -)                                          \
    PXF_HALF_OPERATOR(H, V, mul, *) PXF_HALF_OPERATOR(H, V, div, /)                                          \
    PXF_HALF_ORDER(H, V, eq, ==, a == b) PXF_HALF_ORDER(H, V, ne, !=, a < b || a > b)                        \
    PXF_HALF_ORDER(H, V, lt, <, a < b) PXF_HALF_ORDER(H, V, le, <=, a <= b)                                  \
    PXF_HALF_ORDER(H, V, gt, >, a > b) PXF_HALF_ORDER(H, V, ge, >=, a >= b)                                  \
    PXF_HALF_CONVERSIONS(H, V, name, fraction)                                                               \
    PXF_HALF1(H, V, __hneg, __hneg2, -a) PXF_HALF1(H, V, __habs, __habs2, fabs(a))                           \
    PXF_HALF1(H, V, hrcp, h2rcp, 1 / a)                                                                      \
    PXF_HALF2(H, V, __hmin, __hmin2, fmin(a, b)) PXF_HALF2(H, V, __hmax, __hmax2, fmax(a, b))                \
    PXF_HALF3(H, V, __hfma, __hfma2, a * b + c)                                                              \
    PXF_HALF3(H, V, __hfma_sat, __hfma2_sat, __saturatef(H(a * b + c)))                                      \
    PXF_HALF3(H, V, __hfma_relu, __hfma2_relu, a * b + c < 0 ? 0 : a * b + c)                                \
    PXF_HALF_FUNCTION(H, V, sqrt) PXF_HALF_FUNCTION(H, V, rsqrt) PXF_HALF_FUNCTION(H, V, exp)                \
    PXF_HALF_FUNCTION(H, V, exp2) PXF_HALF_FUNCTION(H, V, exp10) PXF_HALF_FUNCTION(H, V, log)                \
    PXF_HALF_FUNCTION(H, V, log2) PXF_HALF_FUNCTION(H, V, log10) PXF_HALF_FUNCTION(H, V, sin)                \
    PXF_HALF_FUNCTION(H, V, cos) PXF_HALF_FUNCTION(H, V, tanh) PXF_HALF_FUNCTION(H, V, floor)                \
    PXF_HALF_FUNCTION(H, V, ceil) PXF_HALF_FUNCTION(H, V, trunc) PXF_HALF_FUNCTION(H, V, rint)               \
    PXF_HALF2(H, V, __hmin_nan, __hmin2_nan, a < b || a != a ? a : b)                                        \
    PXF_HALF2(H, V, __hmax_nan, __hmax2_nan, a > b || a != a ? a : b)                                        \
    inline V __h2div(V a, V b) PXF_IS(a / b)                                                                 \
    inline H operator-(H x) PXF_IS(__hneg(x))                                                                \
    inline V operator-(V x) PXF_IS(__hneg2(x))                                                               \
    inline bool __hisnan(H x) PXF_IS(x != x)                                                                 \
    inline int __hisinf(H x) PXF_IS(__builtin_isinf_sign((float)x))

PXF_HALF(__half, __half2, half, 10)
PXF_HALF(__nv_bfloat16, __nv_bfloat162, bfloat16, 7)
// clang-format on

inline unsigned char __half2uchar_rz(__half x)
{
    return min(__half2uint_rz(x), 255);
}

typedef __half half;
typedef __half2 half2;
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#pragma pop_macro("T")
