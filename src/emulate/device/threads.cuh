// Who the running thread is, how it waits for others, and how it fails.
// A worker runs one block at a time, so what belongs to a block is thread_local.
#pragma once

// A static variable whose address is not taken cannot be aliased, so a loop over threads keeps it in a
// register.
#ifdef PXF_EMU_LINKED
#define PXF_BLOCK_STATE inline __thread __align__(PXF_EMU_STATE_ALIGNMENT)
#else
#define PXF_BLOCK_STATE static __thread __align__(PXF_EMU_STATE_ALIGNMENT)
#endif

// When checking, nothing may lie just past the end of a shared array.
#ifdef PXF_EMU_CHECKED
#define PXF_EMU_STATE_ALIGNMENT 65536
#else
#define PXF_EMU_STATE_ALIGNMENT 8
#endif
PXF_BLOCK_STATE uint3 threadIdx, blockIdx;
PXF_BLOCK_STATE dim3 blockDim{0, 0, 0}, gridDim{0, 0, 0};
constexpr int warpSize = PXF_EMU_WARP;

// A last parameter that records the caller's line.
#define PXF_CALLER pxf_emu_site site = pxf_emu::here()

// For code that runs on behalf of the checks, and must not be checked itself.
#define PXF_UNCHECKED __attribute__((no_sanitize("address", "undefined")))

namespace pxf_emu
{
PXF_BLOCK_STATE pxf_emu_block *running;
PXF_BLOCK_STATE bool has_waited;
PXF_BLOCK_STATE unsigned polls;

constexpr pxf_emu_site here(const char *file = __builtin_FILE(), int line = __builtin_LINE())
{
    return {file, line};
}

// For a report. Where a row of blocks runs as one, this also works out the block.
PXF_UNCHECKED inline unsigned unchecked_rank()
{
    unsigned x = threadIdx.x;
#ifndef PXF_EMU_CHECKED
    if (x >= blockDim.x) {
        running->index[0] = x / blockDim.x;
        x %= blockDim.x;
    }
#endif
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + x;
}

inline unsigned rank()
{
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

inline unsigned lane()
{
    return rank() % PXF_EMU_WARP;
}

// Lives while other threads of the block run, and then restores what they overwrote.
class away
{
    uint3 thread = threadIdx;

  public:
    ~away()
    {
        threadIdx = thread;
        has_waited = true;
    }
};

[[noreturn]] __attribute__((cold)) inline void fault(pxf_emu_site site, const char *what,
                                                     const char *detail = "")
{
    running->fault(running, unchecked_rank(), site, what, detail);
    __builtin_unreachable();
}

// The rewriter puts this in place of what only a GPU can run.
[[noreturn]] inline void refuse(const char *what, PXF_CALLER)
{
    fault(site, what, "cannot run on the CPU");
}

__attribute__((noinline)) inline int barrier(bool vote, pxf_emu_site site)
{
    away guard;
    return running->barrier(running, rank(), site, vote);
}

__attribute__((noinline)) inline unsigned converge(PXF_CALLER)
{
    away guard;
    return running->converge(running, rank(), site);
}

// Called wherever a thread may be spinning on memory that another will write.
inline void poll(PXF_CALLER)
{
    if (++polls % 64 == 0) {
        away guard;
        running->poll(running, rank(), site);
    }
}

// Old code counts on a warp running in step. The rewriter turns `v[i] = e;` for a volatile v into
// `v[i] = in_step(e), converge();`, so that all lanes read before any writes, and write before any goes on.
template <class T>
inline T in_step(T value, PXF_CALLER)
{
    converge(site);
    return value;
}
} // namespace pxf_emu

inline void __syncthreads(PXF_CALLER)
{
    pxf_emu::barrier(false, site);
}
inline int __syncthreads_count(int vote, PXF_CALLER)
{
    return pxf_emu::barrier(vote, site);
}
inline int __syncthreads_or(int vote, PXF_CALLER)
{
    return pxf_emu::barrier(vote, site) != 0;
}
inline int __syncthreads_and(int vote, PXF_CALLER)
{
    return pxf_emu::barrier(!vote, site) == 0;
}
inline void __threadfence_block()
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
inline void __threadfence()
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
inline void __threadfence_system()
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
inline void __nanosleep(unsigned, PXF_CALLER)
{
    pxf_emu::poll(site);
}
[[noreturn]] inline void __trap(PXF_CALLER)
{
    pxf_emu::fault(site, "__trap()", "was called");
}
[[noreturn]] inline void __brkpt(PXF_CALLER)
{
    pxf_emu::fault(site, "__brkpt()", "was called");
}

extern "C" {
int printf(const char *__restrict, ...);
void *memcpy(void *__restrict, const void *__restrict, size_t) noexcept;
void *memset(void *, int, size_t) noexcept;
void *malloc(size_t) noexcept;
void free(void *) noexcept;
clock_t clock() noexcept;
}

inline long long clock64()
{
    return clock() * 1000LL;
}

// <assert.h> redefines the macro, in terms of the same function.
extern "C" __attribute__((noreturn)) inline void __assert_fail(const char *test, const char *file,
                                                               unsigned line, const char *) noexcept
{
    pxf_emu::fault({file, (int)line}, "assertion failed:", test);
}

#ifdef NDEBUG
#define assert(test) ((void)0)
#else
#define assert(test) ((test) ? (void)0 : __assert_fail(#test, __FILE__, __LINE__, ""))
#endif

// Cache hints mean nothing here.
#define PXF_LOAD(name)                                                                                       \
    template <class T>                                                                                       \
    inline T name(const T *from)                                                                             \
    {                                                                                                        \
        return *from;                                                                                        \
    }
#define PXF_STORE(name)                                                                                      \
    template <class T>                                                                                       \
    inline void name(T *to, pxf_emu::same<T> value)                                                          \
    {                                                                                                        \
        *to = value;                                                                                         \
    }
PXF_LOAD(__ldg)
PXF_LOAD(__ldca)
PXF_LOAD(__ldcg)
PXF_LOAD(__ldcs)
PXF_LOAD(__ldlu)
PXF_LOAD(__ldcv)
PXF_STORE(__stwb)
PXF_STORE(__stcg)
PXF_STORE(__stcs)
PXF_STORE(__stwt)
#undef PXF_LOAD
#undef PXF_STORE
