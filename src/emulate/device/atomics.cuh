// Atomic operations, on global and shared memory alike.
#pragma once

namespace pxf_emu
{
template <int bytes>
struct word_of;
template <>
struct word_of<2> {
    using type = unsigned short;
};
template <>
struct word_of<4> {
    using type = unsigned;
};
template <>
struct word_of<8> {
    using type = unsigned long long;
};

// Replaces *at by change(*at), and returns the old value. A thread that changes nothing may be spinning.
template <class T, class Change>
inline T update(T *at, Change change, bool may_spin, pxf_emu_site site)
{
    using word = typename word_of<sizeof(T)>::type;
    word old = __atomic_load_n((word *)at, __ATOMIC_ACQUIRE);
    for (;;) {
        const word next = bits_as<word>((T)change(bits_as<T>(old)));
        if (next == old) {
            if (may_spin)
                poll(site);
            return bits_as<T>(old);
        }
        if (__atomic_compare_exchange_n((word *)at, &old, next, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return bits_as<T>(old);
    }
}
} // namespace pxf_emu

#define PXF_ATOMIC_IN_SCOPE(name, result)                                                                    \
    template <class T>                                                                                       \
    inline T name(T *at, pxf_emu::same<T> value, PXF_CALLER)                                                 \
    {                                                                                                        \
        return pxf_emu::update(at, [=](T old) { return result; }, !pxf_emu::is_real<T>, site);               \
    }
#define PXF_ATOMIC(name, result)                                                                             \
    PXF_ATOMIC_IN_SCOPE(name, result)                                                                        \
    PXF_ATOMIC_IN_SCOPE(name##_block, result) PXF_ATOMIC_IN_SCOPE(name##_system, result)
PXF_ATOMIC(atomicAdd, old + value)
PXF_ATOMIC(atomicSub, old - value)
PXF_ATOMIC(atomicExch, value)
PXF_ATOMIC(atomicMin, value < old ? value : old)
PXF_ATOMIC(atomicMax, value > old ? value : old)
PXF_ATOMIC(atomicAnd, old &value)
PXF_ATOMIC(atomicOr, old | value)
PXF_ATOMIC(atomicXor, old ^ value)
PXF_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
PXF_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef PXF_ATOMIC
#undef PXF_ATOMIC_IN_SCOPE

#define PXF_COMPARE_AND_SWAP(name)                                                                           \
    template <class T>                                                                                       \
    inline T name(T *at, pxf_emu::same<T> expected, pxf_emu::same<T> value, PXF_CALLER)                      \
    {                                                                                                        \
        return pxf_emu::update(at, [=](T old) { return old == expected ? value : old; }, true, site);        \
    }
PXF_COMPARE_AND_SWAP(atomicCAS)
PXF_COMPARE_AND_SWAP(atomicCAS_block)
PXF_COMPARE_AND_SWAP(atomicCAS_system)
#undef PXF_COMPARE_AND_SWAP

#define PXF_ADD_VECTOR(T)                                                                                    \
    inline T atomicAdd(T *at, T value, PXF_CALLER)                                                           \
    {                                                                                                        \
        for (unsigned i = 0; i < sizeof(T) / sizeof(float); i++)                                             \
            (&value.x)[i] = atomicAdd(&at->x + i, (&value.x)[i], site);                                      \
        return value;                                                                                        \
    }
PXF_ADD_VECTOR(float2)
PXF_ADD_VECTOR(float4)
#undef PXF_ADD_VECTOR
