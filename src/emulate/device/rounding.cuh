// Conversions as the GPU makes them, and arithmetic with a stated rounding.
#pragma once

namespace pxf_emu
{
// C++ leaves a value out of range undefined. The GPU clamps it to 32 or 64 bits, and then drops high bits.
template <class To, class Real>
constexpr To clamp_to(Real x)
{
    constexpr bool is_signed = (To)-1 < 0, is_wide = sizeof(To) == 8;
    constexpr unsigned long long top = 1ULL << (is_wide ? 63 : 31),
                                 most = is_signed ? top - 1 : top - 1 + top;
    constexpr Real limit = is_signed ? (Real)top : 2 * (Real)top;
    if ((is_wide || sizeof(Real) == 8) && x != x)
        return (To)top;
    if constexpr (is_signed)
        return x >= limit ? (To)most : x > -limit ? (is_wide ? (To)x : (To)(int)x) : x != x ? (To)0 : (To)top;
    else
        return x >= limit ? (To)most : x > 0 ? (is_wide ? (To)x : (To)(unsigned)x) : (To)0;
}

// The rewriter turns the cast `(T)x` into `(T)(via<T>)x`, which for an integer T passes floats to clamp_to().
template <class To>
struct clamping {
    To value;
    __attribute__((always_inline)) constexpr clamping(float x) : value(clamp_to<To>(x)) {}
    __attribute__((always_inline)) constexpr clamping(double x) : value(clamp_to<To>(x)) {}
    template <class From>
    __attribute__((always_inline)) constexpr clamping(From x) : value((To)x)
    {
    }
    __attribute__((always_inline)) constexpr operator To() const
    {
        return value;
    }
};

template <class T>
struct route {
    using type = T;
};
#define PXF_CLAMPED(T)                                                                                       \
    template <>                                                                                              \
    struct route<T> {                                                                                        \
        using type = clamping<T>;                                                                            \
    };
#define PXF_CLAMPED_BOTH_SIGNS(T) PXF_CLAMPED(signed T) PXF_CLAMPED(unsigned T)
PXF_CLAMPED(char)
PXF_CLAMPED_BOTH_SIGNS(char)
PXF_CLAMPED_BOTH_SIGNS(short)
PXF_CLAMPED_BOTH_SIGNS(int)
PXF_CLAMPED_BOTH_SIGNS(long)
PXF_CLAMPED_BOTH_SIGNS(long long)
template <class T>
using via = typename route<T>::type;

// The rewriter wraps implicit(...) around a float that the compiler says is converted to an integer.
template <class Real>
struct converting {
    Real value;
    template <class To, class = when<!__is_same(via<To>, To) || is_real<To>, To>>
    constexpr operator To() const
    {
        return (To)(via<To>)value;
    }
};
constexpr converting<float> implicit(float x)
{
    return {x};
}
constexpr converting<double> implicit(double x)
{
    return {x};
}
template <class T>
constexpr T implicit(T x)
{
    return x;
}

// Hides a result from the optimiser, which might fuse it with the next operation.
template <class T>
inline T unfused(T x)
{
#ifdef __x86_64__
    __asm__("" : "+x"(x));
#else
    __asm__("" : "+g"(x));
#endif
    return x;
}

template <class T>
inline T reloaded(T x)
{
    const volatile T held = x;
    return held;
}

// Volatile operands and result keep the operation between the two changes of mode.
template <int mode, class R, class Operation, class... T>
inline R rounded(Operation operation, T... operands)
{
    if constexpr (mode == PXF_EMU_NEAREST) {
        return unfused<R>(operation(operands...));
    } else {
        running->set_rounding(mode);
        const R result = reloaded<R>(operation(reloaded(operands)...));
        running->set_rounding(PXF_EMU_NEAREST);
        return result;
    }
}
} // namespace pxf_emu

// clang-format off
#define PXF_ROUNDED(mode, R, result, ...)                                                                    \
    PXF_IS(pxf_emu::rounded<mode, R>([](auto a, auto b, auto c) { return result; }, __VA_ARGS__))
#define PXF_ARITHMETIC(f, T, suffix, mode)                                                                   \
    inline T __##f##add_##suffix(T x, T y) PXF_ROUNDED(mode, T, a + b, x, y, 0)                              \
    inline T __##f##sub_##suffix(T x, T y) PXF_ROUNDED(mode, T, a - b, x, y, 0)                              \
    inline T __##f##mul_##suffix(T x, T y) PXF_ROUNDED(mode, T, a * b, x, y, 0)                              \
    inline T __##f##div_##suffix(T x, T y) PXF_ROUNDED(mode, T, a / b, x, y, 0)                              \
    inline T __##f##rcp_##suffix(T x) PXF_ROUNDED(mode, T, 1 / a, x, 0, 0)                                   \
    inline T __##f##sqrt_##suffix(T x) PXF_ROUNDED(mode, T, sqrt(a), x, 0, 0)
#define PXF_CONVERSIONS(name, T, suffix, mode, whole)                                                        \
    inline T __float2##name##_##suffix(float x) PXF_IS(pxf_emu::clamp_to<T>(whole##f(x)))                    \
    inline T __double2##name##_##suffix(double x) PXF_IS(pxf_emu::clamp_to<T>(whole(x)))                     \
    inline float __##name##2float_##suffix(T x) PXF_ROUNDED(mode, float, a, x, 0, 0)                         \
    inline double __##name##2double_##suffix(T x) PXF_ROUNDED(mode, double, a, x, 0, 0)
#define PXF_MODE(suffix, mode, whole)                                                                        \
    PXF_ARITHMETIC(f, float, suffix, mode) PXF_ARITHMETIC(d, double, suffix, mode)                           \
    inline float __fmaf_##suffix(float x, float y, float z) PXF_ROUNDED(mode, float, fmaf(a, b, c), x, y, z) \
    inline double __fma_##suffix(double x, double y, double z)                                            \
        PXF_ROUNDED(mode, double, fma(a, b, c), x, y, z)                                                     \
    inline float __double2float_##suffix(double x) PXF_ROUNDED(mode, float, a, x, 0, 0)                      \
    PXF_CONVERSIONS(int, int, suffix, mode, whole) PXF_CONVERSIONS(uint, unsigned, suffix, mode, whole)      \
    PXF_CONVERSIONS(ll, long long, suffix, mode, whole)                                                      \
    PXF_CONVERSIONS(ull, unsigned long long, suffix, mode, whole)
PXF_MODE(rn, PXF_EMU_NEAREST, rint)
PXF_MODE(rz, PXF_EMU_TO_ZERO, trunc)
PXF_MODE(ru, PXF_EMU_UPWARD, ceil)
PXF_MODE(rd, PXF_EMU_DOWNWARD, floor)

inline float __frsqrt_rn(float x) PXF_IS(rsqrt((double)x))
inline int __float_as_int(float x) PXF_IS(__builtin_bit_cast(int, x))
inline unsigned __float_as_uint(float x) PXF_IS(__builtin_bit_cast(unsigned, x))
inline float __int_as_float(int x) PXF_IS(__builtin_bit_cast(float, x))
inline float __uint_as_float(unsigned x) PXF_IS(__builtin_bit_cast(float, x))
inline long long __double_as_longlong(double x) PXF_IS(__builtin_bit_cast(long long, x))
inline double __longlong_as_double(long long x) PXF_IS(__builtin_bit_cast(double, x))
inline int __double2hiint(double x) PXF_IS(__double_as_longlong(x) >> 32)
inline int __double2loint(double x) PXF_IS(__double_as_longlong(x))
inline double __hiloint2double(int high, int low)
    PXF_IS(__longlong_as_double((unsigned long long)high << 32 | (unsigned)low))
    // clang-format on
