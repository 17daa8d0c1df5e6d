/* Making the library's requests fail: for memory, threads, processes and anything of the driver's. The linker
 * sends them here; see tests/meson.build. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum request {
    REQUEST_MEMORY,
    REQUEST_THREAD,
    REQUEST_PROCESS,
    REQUEST_DRIVER,
    REQUEST_KINDS
} request;

/* Lets `count` requests pass, and fails the next. If `lasting`, it fails all that follow too. No compiler
 * starts after a failure: a cache entry that could not be read would otherwise cost seconds each time. */
void inject_after(long count, bool lasting);

/* Lets all requests pass again. Gives whether one has failed since inject_after(). */
bool inject_stop(void);

/* What failed first: "malloc", "cuMemAlloc", ... */
const char *inject_victim(void);

/* How often a request of this kind was the first to fail. */
long inject_count(request kind);

/* Makes the driver refuse blocks of device memory above this size; 0 lifts the limit. */
void inject_largest_block(size_t bytes);

/* Notes what is held now: memory, mappings, threads, descriptors and the driver's objects. */
void inject_note_held(void);

/* The first of those that has changed since, or NULL. */
const char *inject_leak(void);

/* ---- For stand-ins ---- */

/* Counts a request, and gives whether it is to fail. */
bool inject_fails(request kind, const char *name);

/* Declares the real function, and begins its stand-in. */
#define STAND_IN(type, name, ...)                                                                            \
    type __real_##name(__VA_ARGS__);                                                                         \
    type __wrap_##name(__VA_ARGS__);                                                                         \
    type __wrap_##name(__VA_ARGS__)

/* Every call takes at most twelve integers and pointers, so one type of function can pass any of them on. */
#define WORDS                                                                                                \
    size_t a, size_t b, size_t c, size_t d, size_t e, size_t f, size_t g, size_t h, size_t i, size_t j,      \
        size_t k, size_t l
#define PASSED a, b, c, d, e, f, g, h, i, j, k, l
