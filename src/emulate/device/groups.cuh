// <cooperative_groups.h>, with its reduce and scan headers: blocks, tiles and coalesced groups.
#pragma once

#pragma push_macro("T") // which the source may have defined by now
#undef T

namespace cooperative_groups
{
// The whole block if it has no lanes; else those lanes of this thread's warp.
class thread_group
{
  protected:
    unsigned lanes;

  public:
    explicit thread_group(unsigned lanes) : lanes(lanes) {}
    unsigned num_threads() const
    {
        return lanes ? __popc(lanes) : blockDim.x * blockDim.y * blockDim.z;
    }
    unsigned size() const
    {
        return num_threads();
    }
    unsigned thread_rank() const
    {
        return lanes ? __popc(lanes & ((1u << pxf_emu::lane()) - 1)) : pxf_emu::rank();
    }
    void sync(PXF_CALLER) const
    {
        lanes ? __syncwarp(lanes, site) : __syncthreads(site);
    }

    // The lanes of the part that holds this thread, when the group is cut into parts of `count`.
    unsigned lanes_of_part(unsigned count) const
    {
        const unsigned all = lanes ? lanes : ~0u, first = thread_rank() % warpSize / count * count;
        if (all == ~0u)
            return ~0u >> (warpSize - count) << first;
        unsigned part = 0;
        for (unsigned rank = first; rank < first + count && rank < size(); rank++)
            part |= 1u << __fns(all, 0, rank + 1);
        return part;
    }
};

struct thread_block : thread_group {
    thread_block() : thread_group(0) {}
    static void sync(PXF_CALLER)
    {
        __syncthreads(site);
    }
    static dim3 group_index()
    {
        return blockIdx;
    }
    static dim3 thread_index()
    {
        return threadIdx;
    }
    static dim3 group_dim()
    {
        return blockDim;
    }
    static dim3 dim_threads()
    {
        return blockDim;
    }
};

class coalesced_group : public thread_group
{
    unsigned part, parts;

    // Turns a mask of lanes into one of ranks.
    unsigned ranks(unsigned mask) const
    {
        unsigned result = 0, rank = 0;
        for (unsigned rest = lanes; rest; rest &= rest - 1)
            result |= (mask >> __builtin_ctz(rest) & 1) << rank++;
        return result;
    }

    template <class T>
    T from(T value, unsigned rank, pxf_emu_site site) const
    {
        const unsigned lane = rank < size() ? __fns(lanes, 0, rank + 1) : pxf_emu::lane();
        unsigned long long words[(sizeof(T) + 7) / 8] = {};
        __builtin_memcpy(words, &value, sizeof value);
        for (auto &word : words)
            word = __shfl_sync(lanes, word, lane, warpSize, site);
        __builtin_memcpy(&value, words, sizeof value);
        return value;
    }

  public:
    explicit coalesced_group(unsigned lanes, unsigned part = 0, unsigned parts = 1)
        : thread_group(lanes), part(part), parts(parts)
    {
    }
    coalesced_group(const thread_group &parent, unsigned count)
        : coalesced_group(parent.lanes_of_part(count), parent.thread_rank() / count,
                          (parent.size() + count - 1) / count)
    {
    }
    unsigned meta_group_rank() const
    {
        return part;
    }
    unsigned meta_group_size() const
    {
        return parts;
    }
    template <class T>
    T shfl(T value, unsigned rank, PXF_CALLER) const
    {
        return from(value, rank % size(), site);
    }
    template <class T>
    T shfl_up(T value, unsigned by, PXF_CALLER) const
    {
        return from(value, thread_rank() - by, site);
    }
    template <class T>
    T shfl_down(T value, unsigned by, PXF_CALLER) const
    {
        return from(value, thread_rank() + by, site);
    }
    template <class T>
    T shfl_xor(T value, unsigned by, PXF_CALLER) const
    {
        return from(value, thread_rank() ^ by, site);
    }
    int any(int vote, PXF_CALLER) const
    {
        return __any_sync(lanes, vote, site);
    }
    int all(int vote, PXF_CALLER) const
    {
        return __all_sync(lanes, vote, site);
    }
    unsigned ballot(int vote, PXF_CALLER) const
    {
        return ranks(__ballot_sync(lanes, vote, site));
    }
    template <class T>
    unsigned match_any(T value, PXF_CALLER) const
    {
        return ranks(__match_any_sync(lanes, value, site));
    }
    template <class T>
    unsigned match_all(T value, int &same, PXF_CALLER) const
    {
        return ranks(__match_all_sync(lanes, value, &same, site));
    }
    template <class T>
    coalesced_group with_label(T label, PXF_CALLER) const
    {
        return coalesced_group(__match_any_sync(lanes, label, site));
    }
};

template <unsigned count, class Parent = void>
struct thread_block_tile : coalesced_group {
    static_assert(count <= warpSize, "a tile of more than one warp cannot run on the CPU");
    explicit thread_block_tile(const thread_group &parent) : coalesced_group(parent, count) {}
    template <class Other>
    thread_block_tile(const thread_block_tile<count, Other> &tile) : coalesced_group(tile)
    {
    }
    static constexpr unsigned num_threads()
    {
        return count;
    }
    static constexpr unsigned size()
    {
        return count;
    }
};

struct grid_group {
    static dim3 group_dim()
    {
        return gridDim;
    }
    static dim3 dim_blocks()
    {
        return gridDim;
    }
    static dim3 block_index()
    {
        return blockIdx;
    }
    static unsigned long long num_blocks()
    {
        return 1ULL * gridDim.x * gridDim.y * gridDim.z;
    }
    static unsigned long long block_rank()
    {
        return (1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static unsigned long long num_threads()
    {
        return num_blocks() * thread_block().size();
    }
    static unsigned long long size()
    {
        return num_threads();
    }
    static unsigned long long thread_rank()
    {
        return block_rank() * thread_block().size() + pxf_emu::rank();
    }
    static bool is_valid()
    {
        return false;
    }
    static void sync(PXF_CALLER)
    {
        pxf_emu::refuse("a barrier over the whole grid", site);
    }
};

inline grid_group this_grid()
{
    return {};
}
inline thread_block this_thread_block()
{
    return {};
}
inline thread_block_tile<1> this_thread()
{
    return thread_block_tile<1>(thread_block());
}
inline coalesced_group coalesced_threads(PXF_CALLER)
{
    return coalesced_group(__activemask(site));
}
inline coalesced_group tiled_partition(const thread_group &parent, unsigned count)
{
    return {parent, count};
}
inline coalesced_group binary_partition(const coalesced_group &group, bool side, PXF_CALLER)
{
    return group.with_label(side, site);
}
template <class T>
coalesced_group labeled_partition(const coalesced_group &group, T label, PXF_CALLER)
{
    return group.with_label(label, site);
}
template <unsigned count, class Parent>
thread_block_tile<count, Parent> tiled_partition(const Parent &parent)
{
    return thread_block_tile<count, Parent>(parent);
}
template <class Group>
void sync(const Group &group, PXF_CALLER)
{
    group.sync(site);
}

#define PXF_COMBINER(name, result)                                                                           \
    template <class T>                                                                                       \
    struct name {                                                                                            \
        T operator()(T a, T b) const                                                                         \
        {                                                                                                    \
            return result;                                                                                   \
        }                                                                                                    \
    };
PXF_COMBINER(plus, a + b)
PXF_COMBINER(less, b < a ? b : a)
PXF_COMBINER(greater, a < b ? b : a)
PXF_COMBINER(bit_and, a &b)
PXF_COMBINER(bit_or, a | b)
PXF_COMBINER(bit_xor, a ^ b)
#undef PXF_COMBINER

template <class T, class Combine = plus<T>>
T inclusive_scan(const coalesced_group &group, T value, Combine combine = {}, PXF_CALLER)
{
    for (unsigned by = 1; by < group.size(); by *= 2) {
        const T before = group.shfl_up(value, by, site);
        if (group.thread_rank() >= by)
            value = combine(before, value);
    }
    return value;
}

template <class T, class Combine = plus<T>>
T exclusive_scan(const coalesced_group &group, T value, Combine combine = {}, PXF_CALLER)
{
    value = group.shfl_up(inclusive_scan(group, value, combine, site), 1, site);
    return group.thread_rank() ? value : T{};
}

template <class T, class Combine>
T reduce(const coalesced_group &group, T value, Combine combine, PXF_CALLER)
{
    return group.shfl(inclusive_scan(group, value, combine, site), group.size() - 1, site);
}
} // namespace cooperative_groups

#pragma pop_macro("T")
