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
