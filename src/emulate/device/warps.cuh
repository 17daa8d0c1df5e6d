// Shuffles, votes, matches and reductions: each is one exchange of values, and then plain arithmetic.
#pragma once

namespace pxf_emu
{
__attribute__((noinline)) inline const pxf_emu_lanes &exchange(unsigned mask, unsigned long long value,
                                                               pxf_emu_site site)
{
    away guard;
    return *running->exchange(running, rank(), mask, value, &site);
}

template <class T>
inline unsigned long long to_word(T value)
{
    static_assert(sizeof value <= 8, "a warp operation takes at most 8 bytes");
    unsigned long long word = 0;
    __builtin_memcpy(&word, &value, sizeof value);
    return word;
}

enum class source { index, up, down, butterfly };

template <source from>
__attribute__((noinline)) unsigned long long shuffle_word(unsigned mask, unsigned long long word, unsigned by,
                                                          int width, const char *file, int line)
{
    const unsigned self = lane(), first = self & -width, last = first + width - 1;
    by %= PXF_EMU_WARP;
    unsigned other = from == source::index  ? first + (by & (width - 1))
                     : from == source::up   ? (self >= first + by ? self - by : self)
                     : from == source::down ? self + by
                                            : self ^ by;
    if (other > last)
        other = self;
    const pxf_emu_site site = {file, line};
    away guard;
    const pxf_emu_lanes &lanes = *running->exchange(running, rank(), mask, word, &site);
    return lanes.present >> other & 1 ? lanes.value[other] : 0;
}

// CUDA has no overloads for types narrower than int, so those are promoted.
template <class T, bool = __is_class(T)>
struct promoted {
    using type = decltype(+T());
};
template <class T>
struct promoted<T, true> {
    using type = T;
};

template <source from, class T>
inline T shuffle(unsigned mask, T value, unsigned by, int width, pxf_emu_site site)
{
    const unsigned long long word = shuffle_word<from>(mask, to_word(value), by, width, site.file, site.line);
    __builtin_memcpy(&value, &word, sizeof value);
    return value;
}

struct matches {
    unsigned equal, all;
};

// Which lanes of `mask` brought `wanted`, and which came at all.
inline matches match(unsigned mask, unsigned long long value, unsigned long long wanted, pxf_emu_site site)
{
    const pxf_emu_lanes &lanes = exchange(mask, value, site);
    unsigned equal = 0;
    for (unsigned other = 0; other < PXF_EMU_WARP; other++)
        equal |= (unsigned)(lanes.value[other] == wanted) << other;
    return {equal & mask & lanes.present, mask & lanes.present};
}

template <class T, class Combine>
inline T reduce(unsigned mask, T value, Combine combine, pxf_emu_site site)
{
    const pxf_emu_lanes &lanes = exchange(mask, to_word(value), site);
    for (unsigned others = mask & lanes.present & ~(1u << lane()); others; others &= others - 1)
        value = combine(value, (T)lanes.value[__builtin_ctz(others)]);
    return value;
}
} // namespace pxf_emu

#define PXF_SHUFFLE(name, from)                                                                              \
    template <class T, class R = typename pxf_emu::promoted<T>::type>                                        \
    inline R name(unsigned mask, T value, unsigned by, int width = warpSize, PXF_CALLER)                     \
    {                                                                                                        \
        return pxf_emu::shuffle<pxf_emu::source::from, R>(mask, value, by, width, site);                     \
    }
PXF_SHUFFLE(__shfl_sync, index)
PXF_SHUFFLE(__shfl_up_sync, up)
PXF_SHUFFLE(__shfl_down_sync, down)
PXF_SHUFFLE(__shfl_xor_sync, butterfly)
#undef PXF_SHUFFLE

inline void __syncwarp(unsigned mask = ~0u, PXF_CALLER)
{
    pxf_emu::exchange(mask, 0, site);
}
inline unsigned __activemask(PXF_CALLER)
{
    return pxf_emu::converge(site);
}
inline unsigned __ballot_sync(unsigned mask, int vote, PXF_CALLER)
{
    return pxf_emu::match(mask, vote != 0, 1, site).equal;
}
inline int __any_sync(unsigned mask, int vote, PXF_CALLER)
{
    return pxf_emu::match(mask, vote != 0, 1, site).equal != 0;
}
inline int __all_sync(unsigned mask, int vote, PXF_CALLER)
{
    return pxf_emu::match(mask, vote != 0, 0, site).equal == 0;
}

template <class T>
inline unsigned __match_any_sync(unsigned mask, T value, PXF_CALLER)
{
    return pxf_emu::match(mask, pxf_emu::to_word(value), pxf_emu::to_word(value), site).equal;
}

template <class T>
inline unsigned __match_all_sync(unsigned mask, T value, int *same, PXF_CALLER)
{
    const auto found = pxf_emu::match(mask, pxf_emu::to_word(value), pxf_emu::to_word(value), site);
    *same = found.equal == found.all;
    return *same ? found.all : 0;
}

inline int __uni_sync(unsigned mask, int vote, PXF_CALLER)
{
    int same;
    __match_all_sync(mask, vote != 0, &same, site);
    return same;
}

#define PXF_REDUCE(name, T, result)                                                                          \
    inline T name(unsigned mask, T value, PXF_CALLER)                                                        \
    {                                                                                                        \
        return pxf_emu::reduce(mask, value, [](T a, T b) { return (T)(result); }, site);                     \
    }
PXF_REDUCE(__reduce_add_sync, unsigned, a + b)
PXF_REDUCE(__reduce_add_sync, int, (unsigned)a + b)
PXF_REDUCE(__reduce_min_sync, unsigned, min(a, b))
PXF_REDUCE(__reduce_min_sync, int, min(a, b))
PXF_REDUCE(__reduce_max_sync, unsigned, max(a, b))
PXF_REDUCE(__reduce_max_sync, int, max(a, b))
PXF_REDUCE(__reduce_and_sync, unsigned, a &b)
PXF_REDUCE(__reduce_or_sync, unsigned, a | b)
PXF_REDUCE(__reduce_xor_sync, unsigned, a ^ b)
#undef PXF_REDUCE
