// Integer intrinsics, conversions, rounding and mathematics.
#include "common.cuh"

#include <math.h>
#include <stdint.h>

// Three operands, rich in extreme bytes.
#define OPERANDS                                                                                             \
    const unsigned a = awkward(in + rank_in_grid()), b = awkward(in + 500 + rank_in_grid()),                 \
                   c = in[1000 + rank_in_grid()]

static __device__ unsigned awkward(const unsigned *in)
{
    const unsigned extremes[] = {0, 0x80808080, 0x7fff8000, 0xffffffff, 0x80000000, 0x7f7fff01};
    return in[2000] % 16 < 6 ? extremes[in[2000] % 16] : *in;
}

KERNEL(bit_intrinsics, unsigned)
{
    OPERANDS;
    const unsigned long long wide = (unsigned long long)a << 32 | b;
    results put(out, 20);
    put(__popc(a), __popcll(wide), __clz(a >> c % 32), __clzll(wide >> c % 64), __ffs(a), __ffsll(wide));
    put(__brev(a), __brevll(wide) >> 9, __byte_perm(a, b, c), __fns(a, c % 32, (int)(b % 9) - 4));
    put(__funnelshift_l(a, b, c), __funnelshift_r(a, b, c), __funnelshift_lc(a, b, c % 40),
        __funnelshift_rc(a, b, c % 40));
}

KERNEL(integer_arithmetic, unsigned)
{
    OPERANDS;
    const unsigned long long wide = (unsigned long long)a << 32 | b;
    results put(out, 24);
    put(__mulhi(a, b), __umulhi(a, b), __mul24(a, b), __umul24(a, b), __mul64hi(wide, ~wide),
        __umul64hi(wide, ~wide));
    put(__hadd((int)a, (int)b), __rhadd(a, b), __uhadd(a, b), __urhadd(a, b), __sad(a, b, c),
        __usad(a, b, c));
    put(min((int)a, b), max((int)a, (int)b), abs((int)c >> 1), min((uint8_t)a, (int8_t)b));
    put(__dp4a(a, b, c), __dp4a((int)a, (int)b, (int)c), __dp2a_lo(a, b, c),
        __dp2a_hi((int)a, (int)b, (int)c));
}

#define BY_SIGN(name, n) name##s##n(a, b), name##u##n(a, b)
#define PACKED(n)                                                                                            \
    put(__vabs##n(a), __vabsss##n(a), __vneg##n(a), __vnegss##n(a), __vadd##n(a, b), __vsub##n(a, b));       \
    put(__vaddss##n(a, b), __vaddus##n(a, b), __vsubss##n(a, b), __vsubus##n(a, b), __vhaddu##n(a, b));      \
    put(BY_SIGN(__vmin, n), BY_SIGN(__vmax, n), BY_SIGN(__vabsdiff, n), BY_SIGN(__vavg, n),                  \
        BY_SIGN(__vsad, n));                                                                                 \
    put(BY_SIGN(__vcmplt, n), BY_SIGN(__vcmpge, n), BY_SIGN(__vsetgt, n), BY_SIGN(__vsetle, n));             \
    put(__vcmpeq##n(a, b), __vsetne##n(a, b))

KERNEL(packed_integers, unsigned)
{
    OPERANDS;
    results put(out, 80);
    PACKED(2);
    PACKED(4);
    put(__vimin3_u16x2(a, b, c), __vimax3_s16x2(a, b, c), __vimax3_s32_relu(a, b, c), __vimin3_u32(a, b, c));
    put(__viaddmin_u16x2(a, b, c), __viaddmax_s16x2_relu(a, b, c), __vimin_s16x2_relu(a, b));
}

// Of every size and sign, with halves, infinities and NaN among them.
static __device__ float wild(unsigned word)
{
    const float special[] = {NAN, INFINITY, -INFINITY, 2.5f, -3.5f, -0.5f, 2147483648.0f, 4294967296.0f};
    return word % 32 < 8 ? special[word % 32] : ldexpf(unit(word) - 0.5f, word % 2 ? word % 19 : word % 70);
}

#define EACH_MODE(name, ...)                                                                                 \
    name##_rn(__VA_ARGS__), name##_rz(__VA_ARGS__), name##_ru(__VA_ARGS__), name##_rd(__VA_ARGS__)

KERNEL(rounding_conversions, unsigned)
{
    const float x = wild(in[rank_in_grid()]);
    results put(out, 20);
    put(EACH_MODE(__float2int, x), EACH_MODE(__float2uint, x), EACH_MODE(__float2ll, x));
    put(EACH_MODE(__double2int, x * 1.25), EACH_MODE(__double2uint, x * 1.25));
}

template <class T>
__device__ T converted(float x)
{
    return (T)x;
}

KERNEL(casts_clamp, unsigned)
{
    const float x = wild(in[rank_in_grid()]);
    results put(out, 12);
    put((int)x, (unsigned)x, (unsigned char)x, (short)(x * 2), (uint16_t)-x, static_cast<unsigned>(x),
        int(x));
    put((long long)x >> 32, (unsigned long long)x >> 32, converted<uint8_t>(x), converted<int>(x));
}

static __device__ unsigned char returned(float x)
{
    return x * 2;
}

KERNEL(implicit_conversions_clamp, unsigned)
{
    const float x = wild(in[rank_in_grid()]), both[2] = {x, -x};
    const unsigned initialised = x;
    const uchar4 pixel = make_uchar4(x, -x, fabsf(x), x > 0 ? x * 4 : x);
    int assigned;
    assigned = both[threadIdx.x % 2];
    results(out, 7)(initialised, pixel.x, pixel.y, pixel.z, pixel.w, assigned, returned(x));
}

KERNEL(directed_rounding, unsigned)
{
    const unsigned word = in[rank_in_grid()];
    const float x = unit(word) * 64 - 20, y = unit(in[500 + rank_in_grid()]) + 0x1p-8f;
    results put((float *)out, 40);
    put(EACH_MODE(__fadd, x, y), EACH_MODE(__fmul, x, y), EACH_MODE(__fdiv, x, y), EACH_MODE(__fsqrt, y));
    put(EACH_MODE(__fmaf, x, y, y), EACH_MODE(__frcp, y), EACH_MODE(__int2float, word),
        EACH_MODE(__uint2float, word));
    put(EACH_MODE(__double2float, __ddiv_ru(x, y)), __fadd_rn(__fmul_rn(x, y), x));
}

KERNEL(exact_mathematics, unsigned)
{
    const float x = (int)(in[rank_in_grid()] % 4001 - 2000) / 8.0f + 0.5f,
                y = unit(in[500 + rank_in_grid()]) + 1;
    float whole;
    int power;
    results put((float *)out, 24);
    put(floorf(x), ceilf(x), truncf(x), rintf(x), roundf(x), fabsf(x), fmodf(x, y), remainderf(x, y),
        sqrtf(y));
    put(fminf(x, NAN), fmaxf(NAN, x), min(x, y), copysignf(y, x), fmaf(x, y, y), x / y, __saturatef(x / 64));
    put(modff(x, &whole), frexpf(x, &power), nextafterf(y, 9), fdimf(x, y), lroundf(x));
    put(whole, power, isnan(x) + 2 * isinf(y / 0.0f) + 4 * signbit(x));
}

KERNEL(elementary_functions, float)
{
    const float x = unit(in[rank_in_grid()]) * 1.8f - 0.9f, y = x + 1.5f;
    results put(out, 40);
    put(sinf(x), cosf(x), tanf(x), asinf(x), acosf(x), atanf(x), atan2f(x, y), sinhf(x), coshf(x), tanhf(x));
    put(expf(x), exp2f(x), exp10f(x), expm1f(x), logf(y), log2f(y), log10f(y), log1pf(x), powf(y, x),
        cbrtf(x));
    put(rsqrtf(y), rcbrtf(y), hypotf(x, y), norm3df(x, y, 1), sinpif(x * 8), cospif(x * 8), erff(x),
        erfcf(x));
    put(erfinvf(x), normcdff(x), normcdfinvf(y / 3), tgammaf(y), lgammaf(y), sqrt(y), pow(y, 2),
        exp((double)x));
}

KERNEL(fast_functions, float)
{
    const float x = unit(in[rank_in_grid()]) * 2 - 1, y = x + 1.5f;
    float sine, cosine;
    __sincosf(x, &sine, &cosine);
    results(out, 12)(__sinf(x), __cosf(x), __tanf(x), __expf(x), __exp10f(x), __logf(y), __log2f(y),
                     __log10f(y), __powf(y, x), __fdividef(x, y), sine, cosine);
}
