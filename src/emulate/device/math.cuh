// CUDA's mathematical functions, over the C library's.
// Overloads are templates, which give way to those of <math.h> if the source includes it.
#pragma once

#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_SQRT2 1.41421356237309504880
#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
#define INT_MAX __INT_MAX__
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX (INT_MAX * 2U + 1U)

// A function for double, its sister for float, and the overload that calls the sister.
#define PXF_FLOAT_ONLY(R)                                                                                    \
    template <class T, class = pxf_emu::when<__is_same(T, float), T>>                                        \
    inline R
#define PXF_LIBM1(name)                                                                                      \
    extern "C" double name(double) noexcept;                                                                 \
    extern "C" float name##f(float) noexcept;                                                                \
    PXF_FLOAT_ONLY(T) name(T x) PXF_IS(name##f(x))
#define PXF_LIBM2(name)                                                                                      \
    extern "C" double name(double, double) noexcept;                                                         \
    extern "C" float name##f(float, float) noexcept;                                                         \
    PXF_FLOAT_ONLY(T) name(T x, T y) PXF_IS(name##f(x, y))
#define PXF_LIBM(Double, Float, name, doubles, floats, arguments)                                            \
    extern "C" Double name doubles noexcept;                                                                 \
    extern "C" Float name##f floats noexcept;                                                                \
    PXF_FLOAT_ONLY(Float) name arguments
#define PXF_TO_INTEGER(R, name) PXF_LIBM(R, R, name, (double), (float), (T x)PXF_IS(name##f(x)))

// clang-format off
PXF_LIBM1(acos) PXF_LIBM1(acosh) PXF_LIBM1(asin) PXF_LIBM1(asinh) PXF_LIBM1(atan) PXF_LIBM1(atanh)
PXF_LIBM1(cbrt) PXF_LIBM1(ceil) PXF_LIBM1(cos) PXF_LIBM1(cosh) PXF_LIBM1(erf) PXF_LIBM1(erfc)
PXF_LIBM1(exp) PXF_LIBM1(exp10) PXF_LIBM1(exp2) PXF_LIBM1(expm1) PXF_LIBM1(fabs) PXF_LIBM1(floor)
PXF_LIBM1(lgamma) PXF_LIBM1(log) PXF_LIBM1(log10) PXF_LIBM1(log1p) PXF_LIBM1(log2) PXF_LIBM1(logb)
PXF_LIBM1(nearbyint) PXF_LIBM1(rint) PXF_LIBM1(round) PXF_LIBM1(sin) PXF_LIBM1(sinh) PXF_LIBM1(sqrt)
PXF_LIBM1(tan) PXF_LIBM1(tanh) PXF_LIBM1(tgamma) PXF_LIBM1(trunc) PXF_LIBM1(j0) PXF_LIBM1(j1)
PXF_LIBM1(y0) PXF_LIBM1(y1)
PXF_LIBM2(atan2) PXF_LIBM2(copysign) PXF_LIBM2(fdim) PXF_LIBM2(fmod) PXF_LIBM2(hypot) PXF_LIBM2(nextafter)
PXF_LIBM2(pow) PXF_LIBM2(remainder)
PXF_TO_INTEGER(int, ilogb) PXF_TO_INTEGER(long, lrint) PXF_TO_INTEGER(long, lround)
PXF_TO_INTEGER(long long, llrint) PXF_TO_INTEGER(long long, llround)
PXF_LIBM(double, float, fma, (double, double, double), (float, float, float),
         (T x, T y, T z) PXF_IS(fmaf(x, y, z)))
PXF_LIBM(double, float, ldexp, (double, int), (float, int), (T x, int power) PXF_IS(ldexpf(x, power)))
PXF_LIBM(double, float, scalbn, (double, int), (float, int), (T x, int power) PXF_IS(scalbnf(x, power)))
PXF_LIBM(double, float, frexp, (double, int *), (float, int *), (T x, int *power) PXF_IS(frexpf(x, power)))
PXF_LIBM(double, float, modf, (double, double *), (float, float *), (T x, T *whole) PXF_IS(modff(x, whole)))
PXF_LIBM(double, float, remquo, (double, double, int *), (float, float, int *),
         (T x, T y, int *quotient) PXF_IS(remquof(x, y, quotient)))
PXF_LIBM(void, void, sincos, (double, double *, double *), (float, float *, float *),
         (T x, T *sine, T *cosine) PXF_IS(sincosf(x, sine, cosine)))
PXF_LIBM(double, float, jn, (int, double), (int, float), (int order, T x) PXF_IS(jnf(order, x)))
PXF_LIBM(double, float, yn, (int, double), (int, float), (int order, T x) PXF_IS(ynf(order, x)))
extern "C" int __isnanf(float) noexcept;
extern "C" int __finitef(float) noexcept;
extern "C" double nan(const char *) noexcept;
extern "C" float nanf(const char *) noexcept;
extern "C" int abs(int) noexcept;
extern "C" long labs(long) noexcept;
extern "C" long long llabs(long long) noexcept;

#define PXF_REAL_ONLY(R) template <class T> inline pxf_emu::when<pxf_emu::is_real<T>, R>
PXF_REAL_ONLY(T) abs(T x) PXF_IS(fabs(x))
template <class T> inline pxf_emu::when<__is_same(T, long) || __is_same(T, long long), T> abs(T x)
    PXF_IS(llabs(x))
PXF_REAL_ONLY(bool) isnan(T x) PXF_IS(__builtin_isnan(x))
PXF_REAL_ONLY(bool) isinf(T x) PXF_IS(__builtin_isinf(x))
PXF_REAL_ONLY(bool) isfinite(T x) PXF_IS(__builtin_isfinite(x))
PXF_REAL_ONLY(bool) signbit(T x) PXF_IS(__builtin_signbit(x))

// These take the place of the C library's, whose calls would stop a loop from being vectorised.
#define PXF_PICK(name, order)                                                                                \
    extern "C" inline float f##name##f(float a, float b) noexcept PXF_IS(a order b || b != b ? a : b)        \
    extern "C" inline double f##name(double a, double b) noexcept PXF_IS(a order b || b != b ? a : b)        \
    PXF_FLOAT_ONLY(T) f##name(T a, T b) PXF_IS(f##name##f(a, b))                                             \
    inline float name(float a, float b) PXF_IS(f##name##f(a, b))                                             \
    inline double name(double a, double b) PXF_IS(f##name(a, b))                                             \
    inline double name(float a, double b) PXF_IS(f##name((double)a, b))                                      \
    inline double name(double a, float b) PXF_IS(f##name(a, (double)b))
PXF_PICK(min, <)
PXF_PICK(max, >)

// The C library declares these names too, so they must match its declarations.
#define PXF_APPROXIMATE(name) extern "C" inline float __##name(float x) noexcept PXF_IS(name(x))
PXF_APPROXIMATE(sinf) PXF_APPROXIMATE(cosf) PXF_APPROXIMATE(tanf) PXF_APPROXIMATE(tanhf) PXF_APPROXIMATE(expf)
PXF_APPROXIMATE(exp10f) PXF_APPROXIMATE(logf) PXF_APPROXIMATE(log2f) PXF_APPROXIMATE(log10f)
extern "C" inline float __powf(float x, float y) noexcept PXF_IS(exp2f(y * log2f(x)))
extern "C" inline void __sincosf(float x, float *sine, float *cosine) noexcept
    PXF_IS(sincosf(x, sine, cosine))
inline float __fdividef(float x, float y) PXF_IS(x / y)
inline float fdividef(float x, float y) PXF_IS(x / y)
inline float __saturatef(float x) PXF_IS(x > 0 ? (x < 1 ? x : 1) : 0)

// Functions that C lacks, or gained lately.
#define PXF_EXTRA(name, result)                                                                              \
    extern "C" inline double name(double x) noexcept PXF_IS(result)                                          \
    extern "C" inline float name##f(float x) noexcept PXF_IS(name((double)x))                                \
    PXF_FLOAT_ONLY(T) name(T x) PXF_IS(name##f(x))
extern "C" inline float rsqrtf(float x) noexcept PXF_IS(1 / sqrtf(x))
extern "C" inline double rsqrt(double x) noexcept PXF_IS(1 / sqrt(x))
PXF_FLOAT_ONLY(T) rsqrt(T x) PXF_IS(rsqrtf(x))
PXF_EXTRA(rcbrt, 1 / cbrt(x))
PXF_EXTRA(sinpi, sin(M_PI * (x - rint(x))) * (fmod(rint(x), 2.0) ? -1 : 1))
PXF_EXTRA(cospi, sinpi(0.5 - fabs(remainder(x, 2.0))))
PXF_EXTRA(erfcx, x < 25 ? exp(x * x) * erfc(x) : (1 - 0.5 / (x * x) + 0.75 / pow(x, 4)) / (x * sqrt(M_PI)))
PXF_EXTRA(normcdf, erfc(-x / M_SQRT2) / 2)
inline void sincospi(double x, double *sine, double *cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float *sine, float *cosine) { *sine = sinpif(x), *cosine = cospif(x); }
inline double rhypot(double x, double y) PXF_IS(1 / hypot(x, y))
inline float rhypotf(float x, float y) PXF_IS(rhypot(x, y))
inline double norm3d(double x, double y, double z) PXF_IS(hypot(hypot(x, y), z))
inline float norm3df(float x, float y, float z) PXF_IS(norm3d(x, y, z))
inline float rnorm3df(float x, float y, float z) PXF_IS(1 / norm3d(x, y, z))
inline double norm4d(double x, double y, double z, double w) PXF_IS(hypot(hypot(x, y), hypot(z, w)))
inline float norm4df(float x, float y, float z, float w) PXF_IS(norm4d(x, y, z, w))
template <class T> T norm(int count, const T *x) PXF_IS(count > 0 ? hypot(norm(count - 1, x + 1), *x) : 0)
inline float normf(int count, const float *x) PXF_IS(norm(count, x))
inline float rnormf(int count, const float *x) PXF_IS(1 / norm(count, x))
inline float rnorm4df(float x, float y, float z, float w) PXF_IS(1 / norm4d(x, y, z, w))
    // clang-format on

    // By bisection: these are rare, and erfc falls steadily.
    inline double pxf_emu_erfcinv(double y)
{
    if (!(y > 0 && y < 2))
        return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
    double low = -30, high = 30;
    for (int step = 0; step < 80 && y != 1; step++)
        (erfc((low + high) / 2) > y ? low : high) = (low + high) / 2;
    return (low + high) / 2;
}

// clang-format off
PXF_EXTRA(erfcinv, pxf_emu_erfcinv(x))
PXF_EXTRA(erfinv, fabs(x) < 1e-5 ? x * 0.886226925452758 : copysign(erfcinv(1 - fabs(x)), x))
PXF_EXTRA(normcdfinv, -M_SQRT2 * erfcinv(2 * x))
// clang-format on
