// Integer functions and intrinsics, with those that work on packed bytes and halfwords.
#pragma once

#define PXF_ORDER(R, A, B)                                                                                   \
    constexpr R min(A a, B b)                                                                                \
    {                                                                                                        \
        return (R)b < (R)a ? b : a;                                                                          \
    }                                                                                                        \
    constexpr R max(A a, B b)                                                                                \
    {                                                                                                        \
        return (R)b > (R)a ? b : a;                                                                          \
    }
// clang-format off
#define PXF_ORDER_BOTH_SIGNS(T)                                                                              \
    PXF_ORDER(T, T, T) PXF_ORDER(unsigned T, unsigned T, unsigned T)                                         \
    PXF_ORDER(unsigned T, T, unsigned T) PXF_ORDER(unsigned T, unsigned T, T)
// clang-format on
PXF_ORDER_BOTH_SIGNS(int)
PXF_ORDER_BOTH_SIGNS(long)
PXF_ORDER_BOTH_SIGNS(long long)
#undef PXF_ORDER_BOTH_SIGNS
#undef PXF_ORDER

// Defines a function of one expression.
#define PXF_IS(...)                                                                                          \
    {                                                                                                        \
        return __VA_ARGS__;                                                                                  \
    }

// clang-format off
inline unsigned umin(unsigned a, unsigned b) PXF_IS(min(a, b))
inline unsigned umax(unsigned a, unsigned b) PXF_IS(max(a, b))
inline long long llmin(long long a, long long b) PXF_IS(min(a, b))
inline long long llmax(long long a, long long b) PXF_IS(max(a, b))
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) PXF_IS(min(a, b))
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) PXF_IS(max(a, b))

inline int __popc(unsigned x) PXF_IS(__builtin_popcount(x))
inline int __popcll(unsigned long long x) PXF_IS(__builtin_popcountll(x))
inline int __clz(int x) PXF_IS(x ? __builtin_clz(x) : 32)
inline int __clzll(long long x) PXF_IS(x ? __builtin_clzll(x) : 64)
inline int __ffs(int x) PXF_IS(__builtin_ffs(x))
inline int __ffsll(long long x) PXF_IS(__builtin_ffsll(x))
inline int __mulhi(int a, int b) PXF_IS((long long)a * b >> 32)
inline unsigned __umulhi(unsigned a, unsigned b) PXF_IS((unsigned long long)a * b >> 32)
inline long long __mul64hi(long long a, long long b) PXF_IS((__int128)a * b >> 64)
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b)
    PXF_IS((unsigned __int128)a * b >> 64)
inline int __mul24(int a, int b) PXF_IS((long long)((int)(a * 256u) >> 8) * ((int)(b * 256u) >> 8))
inline unsigned __umul24(unsigned a, unsigned b) PXF_IS((a & 0xffffff) * (b & 0xffffff))
inline int __hadd(int a, int b) PXF_IS(((long long)a + b) >> 1)
inline int __rhadd(int a, int b) PXF_IS(((long long)a + b + 1) >> 1)
inline unsigned __uhadd(unsigned a, unsigned b) PXF_IS(((long long)a + b) >> 1)
inline unsigned __urhadd(unsigned a, unsigned b) PXF_IS(((long long)a + b + 1) >> 1)
inline unsigned __sad(int a, int b, unsigned sum) PXF_IS(sum + max(a, b) - min(a, b))
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) PXF_IS(sum + max(a, b) - min(a, b))
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by)
    PXF_IS(((unsigned long long)high << 32 | low) << min(by, 32) >> 32)
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by)
    PXF_IS(((unsigned long long)high << 32 | low) >> min(by, 32))
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by)
    PXF_IS(__funnelshift_lc(low, high, by % 32))
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by)
    PXF_IS(__funnelshift_rc(low, high, by % 32))
    // clang-format on

    inline unsigned __brev(unsigned x)
{
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    return __builtin_bswap32((x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f));
}

inline unsigned long long __brevll(unsigned long long x)
{
    return (unsigned long long)__brev(x) << 32 | __brev(x >> 32);
}

// The position of the offset-th set bit from `base`, counting upward, or downward for a negative offset.
inline unsigned __fns(unsigned mask, unsigned base, int offset)
{
    if (offset == 0)
        return mask >> base & 1 ? base : ~0u;
    const int step = offset > 0 ? 1 : -1;
    for (; base < 32; base += step)
        if (mask >> base & 1 && (offset -= step) == 0)
            return base;
    return ~0u;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)
{
    const unsigned long long bytes = (unsigned long long)high << 32 | low;
    const auto pick = [=](int i) { return (unsigned)(bytes >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i; };
    return pick(0) | pick(1) | pick(2) | pick(3);
}

namespace pxf_emu
{
template <class Part>
constexpr long long part(unsigned word, int index)
{
    return (Part)(word >> 8 * sizeof(Part) * index);
}

template <class Part>
constexpr long long saturate(long long value)
{
    const long long span = 1LL << 8 * sizeof(Part), low = (Part)-1 < 0 ? -span / 2 : 0;
    return value < low ? low : value >= low + span ? low + span - 1 : value;
}

template <class Part, class Operation>
inline unsigned each_part(unsigned a, unsigned b, unsigned c, Operation operation)
{
    const int bits = 8 * sizeof(Part);
    unsigned result = 0;
    for (int i = 0; i < 32 / bits; i++)
        result |= (operation(part<Part>(a, i), part<Part>(b, i), part<Part>(c, i)) & ((1LL << bits) - 1))
                  << bits * i;
    return result;
}

// Adds up the results for the parts of `a`; those of `b` are taken from `skip` on.
template <class A, class B, class Operation>
inline unsigned sum_parts(unsigned a, unsigned b, int skip, Operation operation)
{
    unsigned sum = 0;
    for (unsigned i = 0; i < 4 / sizeof(A); i++)
        sum += operation(part<A>(a, i), part<B>(b, skip + i));
    return sum;
}
} // namespace pxf_emu

// Each `result` is an expression in the parts a, b and c, of type P.
#define PXF_PARTS(Part, x, y, z, result)                                                                     \
    {                                                                                                        \
        using P = Part;                                                                                      \
        return pxf_emu::each_part<P>(                                                                        \
            x, y, z, [](long long a, long long b, long long c) -> long long { return result; });             \
    }
#define PXF_PACKED1(name, Part, result) inline unsigned name(unsigned x) PXF_PARTS(Part, x, 0, 0, result)
#define PXF_PACKED2(name, Part, result)                                                                      \
    inline unsigned name(unsigned x, unsigned y) PXF_PARTS(Part, x, y, 0, result)
#define PXF_PACKED3(name, T, Part, result) inline T name(T x, T y, T z) PXF_PARTS(Part, x, y, z, result)
#define PXF_COMPARE(name, Part, test)                                                                        \
    PXF_PACKED2(__vcmp##name, Part, -(test)) PXF_PACKED2(__vset##name, Part, test)

// clang-format off
#define PXF_BY_SIGN(suffix, Part)                                                                            \
    PXF_PACKED2(__vmin##suffix, Part, min(a, b))                                                             \
    PXF_PACKED2(__vmax##suffix, Part, max(a, b))                                                             \
    PXF_PACKED2(__vabsdiff##suffix, Part, max(a - b, b - a))                                                 \
    PXF_PACKED2(__vavg##suffix, Part, (a + b + (a + b >= 0)) >> 1)                                           \
    PXF_COMPARE(lt##suffix, Part, a < b) PXF_COMPARE(le##suffix, Part, a <= b)                               \
    PXF_COMPARE(gt##suffix, Part, a > b) PXF_COMPARE(ge##suffix, Part, a >= b)                               \
    inline unsigned __vsad##suffix(unsigned x, unsigned y)                                                   \
        PXF_IS(pxf_emu::sum_parts<Part, Part>(x, y, 0, [](auto a, auto b) { return max(a - b, b - a); }))

#define PXF_BY_WIDTH(n, T)                                                                                   \
    PXF_BY_SIGN(s##n, signed T) PXF_BY_SIGN(u##n, unsigned T)                                                \
    PXF_COMPARE(eq##n, T, a == b) PXF_COMPARE(ne##n, T, a != b)                                              \
    PXF_PACKED1(__vabs##n, signed T, max(a, -a))                                                             \
    PXF_PACKED1(__vabsss##n, signed T, pxf_emu::saturate<P>(max(a, -a)))                                     \
    PXF_PACKED1(__vneg##n, signed T, -a)                                                                     \
    PXF_PACKED1(__vnegss##n, signed T, pxf_emu::saturate<P>(-a))                                             \
    PXF_PACKED2(__vadd##n, T, a + b) PXF_PACKED2(__vsub##n, T, a - b)                                        \
    PXF_PACKED2(__vhaddu##n, unsigned T, (a + b) >> 1)                                                       \
    PXF_PACKED2(__vaddss##n, signed T, pxf_emu::saturate<P>(a + b))                                          \
    PXF_PACKED2(__vaddus##n, unsigned T, pxf_emu::saturate<P>(a + b))                                        \
    PXF_PACKED2(__vsubss##n, signed T, pxf_emu::saturate<P>(a - b))                                          \
    PXF_PACKED2(__vsubus##n, unsigned T, pxf_emu::saturate<P>(a - b))
PXF_BY_WIDTH(2, short)
PXF_BY_WIDTH(4, char)

// The dynamic programming family.
#define PXF_THREE_WAY(pick, suffix, T, Part)                                                                 \
    PXF_PACKED3(__vi##pick##3_##suffix, T, Part, pick(pick(a, b), c))                                        \
    PXF_PACKED3(__viadd##pick##_##suffix, T, Part, pick((long long)(P)(a + b), c))
#define PXF_THREE_WAY_SIGNED(pick, suffix, T, Part)                                                          \
    PXF_THREE_WAY(pick, suffix, T, Part)                                                                     \
    PXF_PACKED3(__vi##pick##3_##suffix##_relu, T, Part, max(pick(pick(a, b), c), 0LL))                       \
    PXF_PACKED3(__viadd##pick##_##suffix##_relu, T, Part, max(pick((long long)(P)(a + b), c), 0LL))          \
    inline T __vi##pick##_##suffix##_relu(T x, T y) PXF_PARTS(Part, x, y, 0, max(pick(a, b), 0LL))
#define PXF_THREE_WAYS(pick)                                                                                 \
    PXF_THREE_WAY(pick, u32, unsigned, unsigned) PXF_THREE_WAY(pick, u16x2, unsigned, unsigned short)        \
    PXF_THREE_WAY_SIGNED(pick, s32, int, int) PXF_THREE_WAY_SIGNED(pick, s16x2, unsigned, short)
PXF_THREE_WAYS(min)
PXF_THREE_WAYS(max)

#define PXF_DOT(name, T, A, B, VectorA, VectorB, skip)                                                       \
    inline T name(T x, T y, T sum)                                                                           \
        PXF_IS(sum + pxf_emu::sum_parts<A, B>(x, y, skip, [](auto a, auto b) { return a * b; }))             \
    inline T name(VectorA x, VectorB y, T sum)                                                               \
        PXF_IS(name(pxf_emu::bits_as<T>(x), pxf_emu::bits_as<T>(y), sum))
PXF_DOT(__dp4a, int, signed char, signed char, char4, char4, 0)
PXF_DOT(__dp4a, unsigned, unsigned char, unsigned char, uchar4, uchar4, 0)
PXF_DOT(__dp2a_lo, int, short, signed char, short2, char4, 0)
PXF_DOT(__dp2a_lo, unsigned, unsigned short, unsigned char, ushort2, uchar4, 0)
PXF_DOT(__dp2a_hi, int, short, signed char, short2, char4, 2)
PXF_DOT(__dp2a_hi, unsigned, unsigned short, unsigned char, ushort2, uchar4, 2)
// clang-format on
