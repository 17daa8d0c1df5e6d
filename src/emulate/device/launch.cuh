// What the library calls and finds in a module, and what the compiler's run-time checks call.
#pragma once

// The rewriter defines this, at full size only if the source declares dynamic shared memory.
extern "C" __thread unsigned char pxf_emu_shared_memory[];

#ifdef PXF_EMU_FLATTEN
#define PXF_ENTRY __attribute__((flatten))
#else
#define PXF_ENTRY
#endif

namespace pxf_emu
{
// Runs a box of threads, one after another, until one of them waits. The library then gives each of the rest
// a stack and a call of its own. For a kernel that never waits, this is a plain loop that can be vectorised.
template <bool by_rows, auto kernel, class... Arguments>
inline void run_threads(pxf_emu_block *block, Arguments... arguments)
{
    running = block;
    has_waited = false;
    gridDim = dim3(block->grid[0], block->grid[1], block->grid[2]);
    blockDim = dim3(block->size[0], block->size[1], block->size[2]);
    blockIdx = {by_rows ? 0 : block->index[0], block->index[1], block->index[2]};
    const uint3 first = {block->first[0], block->first[1], block->first[2]};
    const uint3 end = {block->end[0], block->end[1], block->end[2]};
    for (unsigned z = first.z; z < end.z; z++) {
        for (unsigned y = first.y; y < end.y; y++) {
            for (int x = first.x; x < (int)end.x; x++) {
                threadIdx = {(unsigned)x, y, z};
#ifdef PXF_EMU_CHECKED // the checks, which read these, are added after the optimiser has run
                __asm__ volatile("" : : "m"(threadIdx), "m"(blockDim), "m"(running) : "memory");
#endif
                kernel(arguments...);
                if (has_waited)
                    return;
            }
        }
    }
}

template <int... i>
struct indices {
};
template <int count, int... i>
struct count_to : count_to<count - 1, count - 1, i...> {
};
template <int... i>
struct count_to<0, i...> {
    using type = indices<i...>;
};

template <bool by_rows, auto kernel, class Type, class Indices>
struct launcher;
template <bool by_rows, auto kernel, class... Arguments, int... i>
struct launcher<by_rows, kernel, void(Arguments...), indices<i...>> {
    static constexpr pxf_emu_parameter parameters[] = {{sizeof(Arguments), alignof(Arguments)}..., {0, 0}};

    PXF_ENTRY static void entry(pxf_emu_block *block)
    {
        running = block;
        if constexpr (by_rows)
            if (block->index[0] != 0)
                return distant_block(block);
        run_threads<by_rows, kernel>(block, *static_cast<Arguments *>(block->arguments[i])...);
    }

    // One whose threads, counted from the start of the row, are beyond the range of int.
    __attribute__((cold, noinline)) static void distant_block(pxf_emu_block *block)
    {
        run_threads<false, kernel>(block, *static_cast<Arguments *>(block->arguments[i])...);
    }
};

// The rewriter puts `type` in the name of a function, from which the library reads it.
template <class T>
struct typed_export : pxf_emu_export {
    using type = T;
};
template <class T>
struct typed_export<const T> : pxf_emu_export {
    using type = T;
};

template <bool by_rows, auto kernel, class... Arguments>
constexpr typed_export<void(Arguments...)> describe_kernel(void (*)(Arguments...), const char *name,
                                                           const char *parameter_names, size_t most_threads)
{
    using launch =
        launcher<by_rows, kernel, void(Arguments...), typename count_to<sizeof...(Arguments)>::type>;
    return {{name, parameter_names, launch::entry, launch::parameters, nullptr, most_threads, by_rows}};
}

// Takes the arguments of __launch_bounds__ after the names.
template <bool by_rows, auto kernel>
constexpr auto export_kernel(const char *name, const char *parameter_names,
                             size_t most_threads = PXF_EMU_MAX_THREADS, int = 0, int = 0)
{
    return describe_kernel<by_rows, kernel>(kernel, name, parameter_names, most_threads);
}

template <class T>
constexpr typed_export<T> export_variable(const char *name, T &variable)
{
    return {{name, nullptr, nullptr, nullptr,
             const_cast<const void *>(static_cast<const volatile void *>(&variable)), sizeof(T), 0,
             is_const<T>}};
}

PXF_UNCHECKED inline unsigned char *dynamic_shared()
{
    return pxf_emu_shared_memory;
}

#ifdef PXF_EMU_CHECKED
constexpr pxf_emu_module this_module = {dynamic_shared, 1};

// The linker sorts by alignment, so these keep other data away from the last of the user's variables.
__attribute__((weak, used, retain, aligned(2048))) char data_gap = 1, zeroed_gap;
#else
constexpr pxf_emu_module this_module = {dynamic_shared, 0};
#endif

// The start of what the compiler passes to a failed check. Only a failed alignment check has a `type`.
struct failed_check {
    const char *file;
    unsigned line, column;
    const struct {
        unsigned short kind, details;
        char name[1];
    } *type;
};

// The linker drops those of these that the module does not refer to.
#define PXF_HOOK extern "C" __attribute__((weak, visibility("hidden"))) PXF_UNCHECKED

PXF_HOOK void __ubsan_handle_type_mismatch_v1_abort(void *data, void *address)
{
    const failed_check *check = static_cast<failed_check *>(data);
    running->misaligned(running, unchecked_rank(), {check->file, (int)check->line}, address,
                        check->type->name);
}

#define PXF_FAILED_CHECK(name, parameters, what, detail)                                                     \
    PXF_HOOK void __ubsan_handle_##name parameters                                                           \
    {                                                                                                        \
        const failed_check *check = static_cast<failed_check *>(data);                                       \
        running->fault(running, unchecked_rank(), {check->file, (int)check->line}, what, detail);            \
    }
PXF_FAILED_CHECK(divrem_overflow_abort, (void *data, void *, void *), "an integer", "is divided by zero")
PXF_FAILED_CHECK(missing_return, (void *data), "a function", "ends without returning a value")

// The linker sends calls of each `name` to __wrap_name.
PXF_HOOK void *__wrap_malloc(size_t bytes)
{
    return running->heap(running, unchecked_rank(), nullptr, bytes);
}
PXF_HOOK void __wrap_free(void *memory)
{
    if (memory)
        running->heap(running, unchecked_rank(), memory, 0);
}

#ifdef PXF_EMU_CHECKED
#define PXF_ACCESS(address, bytes, write)                                                                    \
    if (running) /* else this is the store that sets it */                                                   \
    running->access(running, unchecked_rank(), address, bytes, write, __builtin_return_address(0))
#define PXF_SIZED_HOOKS(bytes)                                                                               \
    PXF_HOOK void __asan_load##bytes##_noabort(void *address)                                                \
    {                                                                                                        \
        PXF_ACCESS(address, bytes, 0);                                                                       \
    }                                                                                                        \
    PXF_HOOK void __asan_store##bytes##_noabort(void *address)                                               \
    {                                                                                                        \
        PXF_ACCESS(address, bytes, 1);                                                                       \
    }
PXF_SIZED_HOOKS(1)
PXF_SIZED_HOOKS(2)
PXF_SIZED_HOOKS(4)
PXF_SIZED_HOOKS(8)
PXF_SIZED_HOOKS(16)
PXF_HOOK void __asan_loadN_noabort(void *address, long bytes)
{
    PXF_ACCESS(address, bytes, 0);
}
PXF_HOOK void __asan_storeN_noabort(void *address, long bytes)
{
    PXF_ACCESS(address, bytes, 1);
}
PXF_HOOK void __asan_handle_no_return() {}
PXF_HOOK void __asan_before_dynamic_init(const void *) {}
PXF_HOOK void __asan_after_dynamic_init() {}

extern "C" void *__real_memmove(void *, const void *, size_t), *__real_memset(void *, int, size_t);

#define PXF_COPY_HOOK(name)                                                                                  \
    PXF_HOOK void *name(void *to, const void *from, size_t bytes)                                            \
    {                                                                                                        \
        PXF_ACCESS(from, bytes, 0);                                                                          \
        PXF_ACCESS(to, bytes, 1);                                                                            \
        return __real_memmove(to, from, bytes);                                                              \
    }
PXF_COPY_HOOK(__wrap_memcpy)
PXF_COPY_HOOK(__wrap_memmove)

PXF_HOOK void *__wrap_memset(void *to, int value, size_t bytes)
{
    PXF_ACCESS(to, bytes, 1);
    return __real_memset(to, value, bytes);
}
#endif
} // namespace pxf_emu

// The same heap serves new and delete.
inline void *operator new(size_t bytes)
{
    return pxf_emu::__wrap_malloc(bytes);
}
inline void *operator new[](size_t bytes)
{
    return pxf_emu::__wrap_malloc(bytes);
}
inline void operator delete(void *memory) noexcept
{
    pxf_emu::__wrap_free(memory);
}
inline void operator delete[](void *memory) noexcept
{
    pxf_emu::__wrap_free(memory);
}
inline void operator delete(void *memory, size_t) noexcept
{
    pxf_emu::__wrap_free(memory);
}
inline void operator delete[](void *memory, size_t) noexcept
{
    pxf_emu::__wrap_free(memory);
}
