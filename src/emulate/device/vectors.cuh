// The built-in vector types, with the GPU's alignments, and a few type utilities.
#pragma once

#define PXF_VECTORS(name, T)                                                                                 \
    struct name##1                                                                                           \
    {                                                                                                        \
        T x;                                                                                                 \
    };                                                                                                       \
    struct alignas(2 * sizeof(T)) name##2                                                                    \
    {                                                                                                        \
        T x, y;                                                                                              \
    };                                                                                                       \
    struct name##3                                                                                           \
    {                                                                                                        \
        T x, y, z;                                                                                           \
    };                                                                                                       \
    struct alignas(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4                                               \
    {                                                                                                        \
        T x, y, z, w;                                                                                        \
    };                                                                                                       \
    constexpr name##1 make_##name##1(T x)                                                                    \
    {                                                                                                        \
        return {x};                                                                                          \
    }                                                                                                        \
    constexpr name##2 make_##name##2(T x, T y)                                                               \
    {                                                                                                        \
        return {x, y};                                                                                       \
    }                                                                                                        \
    constexpr name##3 make_##name##3(T x, T y, T z)                                                          \
    {                                                                                                        \
        return {x, y, z};                                                                                    \
    }                                                                                                        \
    constexpr name##4 make_##name##4(T x, T y, T z, T w)                                                     \
    {                                                                                                        \
        return {x, y, z, w};                                                                                 \
    }

PXF_VECTORS(char, signed char)
PXF_VECTORS(uchar, unsigned char)
PXF_VECTORS(short, short)
PXF_VECTORS(ushort, unsigned short)
PXF_VECTORS(int, int)
PXF_VECTORS(uint, unsigned)
PXF_VECTORS(long, long)
PXF_VECTORS(ulong, unsigned long)
PXF_VECTORS(longlong, long long)
PXF_VECTORS(ulonglong, unsigned long long)
PXF_VECTORS(float, float)
PXF_VECTORS(double, double)
#undef PXF_VECTORS

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const
    {
        return {x, y, z};
    }
};

namespace pxf_emu
{
template <bool, class T>
struct enable {
};
template <class T>
struct enable<true, T> {
    using type = T;
};
template <bool condition, class T>
using when = typename enable<condition, T>::type;

// A parameter of this type takes no part in deduction.
template <class T>
using same = when<true, T>;

template <class T>
constexpr bool is_real = __is_same(T, float) || __is_same(T, double);
template <class T>
constexpr bool is_pointer = false;
template <class T>
constexpr bool is_pointer<T *> = true;
template <class T>
constexpr bool is_const = false;
template <class T>
constexpr bool is_const<const T> = true;

template <class To, class From>
inline To bits_as(From from)
{
    return __builtin_bit_cast(To, from);
}
} // namespace pxf_emu
