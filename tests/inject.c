/* Stand-ins for the system's and the driver's calls, which count what is held and fail on demand. */
#include "inject.h"

#include "emulate/emulate.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static atomic_long left, counts[REQUEST_KINDS];
static atomic_bool armed, fired, goes_on;
static const char *_Atomic victim;
static size_t largest_block;

void inject_after(long count, bool lasting)
{
    left = count;
    goes_on = lasting;
    fired = false;
    victim = "nothing";
    armed = true;
}

bool inject_stop(void)
{
    armed = false;
    return fired;
}

const char *inject_victim(void)
{
    return victim;
}

long inject_count(request kind)
{
    return counts[kind];
}

void inject_largest_block(size_t bytes)
{
    largest_block = bytes;
}

bool inject_fails(request kind, const char *name)
{
    if (!armed)
        return false;
    const long before = left--;
    if (before == 0) {
        counts[kind]++;
        victim = name;
        fired = true;
    }
    const bool failing = before == 0 || (before < 0 && (goes_on || kind == REQUEST_PROCESS));
    if (failing)
        errno = ENOMEM;
    return failing;
}

/* ---- What is held ---- */

enum { BLOCKS, MAPPINGS, THREADS, DESCRIPTORS, FIRST_OF_DRIVER };
static struct holding {
    const char *taken_by, *given_by;
    atomic_long count;
    long noted;
} held[] = {
    {"malloc"},
    {"mmap"},
    {"pthread_create"},
    {"open"},
    {"cuMemAlloc", "cuMemFree"},
    {"cuMemHostAlloc", "cuMemFreeHost"},
    {"cuMemHostRegister", "cuMemHostUnregister"},
    {"cuModuleLoadDataEx", "cuModuleUnload"},
    {"cuLinkCreate", "cuLinkDestroy"},
    {"cuArray3DCreate", "cuArrayDestroy"},
    {"cuTexObjectCreate", "cuTexObjectDestroy"},
    {"cuSurfObjectCreate", "cuSurfObjectDestroy"},
    {"cuStreamCreate", "cuStreamDestroy"},
    {"cuEventCreate", "cuEventDestroy"},
    {"cuCtxPushCurrent", "cuCtxPopCurrent"},
    {"cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease"},
};

static void count_descriptors(void)
{
    glob_t found;
    if (glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &found) != 0)
        abort();
    held[DESCRIPTORS].count = (long)found.gl_pathc;
    globfree(&found);
}

void inject_note_held(void)
{
    count_descriptors();
    for (int i = 0; i < PXF_COUNT(held); i++)
        held[i].noted = held[i].count;
}

const char *inject_leak(void)
{
    count_descriptors();
    for (int i = 0; i < PXF_COUNT(held); i++)
        if (held[i].noted != held[i].count)
            return held[i].taken_by;
    return NULL;
}

/* ---- The system ---- */

static void *counted(void *block)
{
    held[BLOCKS].count += block != NULL;
    return block;
}

STAND_IN(void *, malloc, size_t bytes)
{
    return inject_fails(REQUEST_MEMORY, "malloc") ? NULL : counted(__real_malloc(bytes));
}

STAND_IN(void *, calloc, size_t count, size_t bytes)
{
    return inject_fails(REQUEST_MEMORY, "calloc") ? NULL : counted(__real_calloc(count, bytes));
}

STAND_IN(void *, realloc, void *old, size_t bytes)
{
    void *block = inject_fails(REQUEST_MEMORY, "realloc") ? NULL : __real_realloc(old, bytes);
    return old ? block : counted(block);
}

STAND_IN(char *, strdup, const char *text)
{
    return inject_fails(REQUEST_MEMORY, "strdup") ? NULL : counted(__real_strdup(text));
}

STAND_IN(char *, strndup, const char *text, size_t most)
{
    return inject_fails(REQUEST_MEMORY, "strndup") ? NULL : counted(__real_strndup(text, most));
}

STAND_IN(int, posix_memalign, void **block, size_t alignment, size_t bytes)
{
    int error = inject_fails(REQUEST_MEMORY, "posix_memalign")
                    ? ENOMEM
                    : __real_posix_memalign(block, alignment, bytes);
    held[BLOCKS].count += !error;
    return error;
}

STAND_IN(int, asprintf, char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = inject_fails(REQUEST_MEMORY, "asprintf") ? -1 : vasprintf(text, format, arguments);
    va_end(arguments);
    held[BLOCKS].count += length >= 0;
    return length;
}

STAND_IN(char *, realpath, const char *path, char *room)
{
    return room                                       ? __real_realpath(path, room)
           : inject_fails(REQUEST_MEMORY, "realpath") ? NULL
                                                      : counted(__real_realpath(path, NULL));
}

/* What is counted is the text that the stream leaves. */
STAND_IN(FILE *, open_memstream, char **text, size_t *length)
{
    return inject_fails(REQUEST_MEMORY, "open_memstream") ? NULL
                                                          : counted(__real_open_memstream(text, length));
}

STAND_IN(int, scandir64, const char *folder, struct dirent ***entries, int (*keep)(const struct dirent *),
         int (*order)(const struct dirent **, const struct dirent **))
{
    int count = inject_fails(REQUEST_MEMORY, "scandir") ? -1 : __real_scandir64(folder, entries, keep, order);
    held[BLOCKS].count += count > 0 ? count + 1 : 0;
    return count;
}

STAND_IN(void, free, void *block)
{
    held[BLOCKS].count -= block != NULL;
    __real_free(block);
}

STAND_IN(void *, mmap64, void *at, size_t bytes, int access, int flags, int file, off_t offset)
{
    void *pages = inject_fails(REQUEST_MEMORY, "mmap")
                      ? MAP_FAILED
                      : __real_mmap64(at, bytes, access, flags, file, offset);
    held[MAPPINGS].count += pages != MAP_FAILED;
    return pages;
}

STAND_IN(int, munmap, void *at, size_t bytes)
{
    held[MAPPINGS].count--;
    return __real_munmap(at, bytes);
}

STAND_IN(int, memfd_create, const char *name, unsigned flags)
{
    return inject_fails(REQUEST_MEMORY, "memfd_create") ? -1 : __real_memfd_create(name, flags);
}

STAND_IN(int, pthread_create, pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *data)
{
    int error = inject_fails(REQUEST_THREAD, "pthread_create")
                    ? EAGAIN
                    : __real_pthread_create(thread, how, run, data);
    held[THREADS].count += !error;
    return error;
}

STAND_IN(int, pthread_join, pthread_t thread, void **result)
{
    held[THREADS].count--;
    return __real_pthread_join(thread, result);
}

STAND_IN(int, posix_spawn, pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
         const posix_spawnattr_t *how, char *const *arguments, char *const *environment)
{
    return inject_fails(REQUEST_PROCESS, "posix_spawn")
               ? EAGAIN
               : __real_posix_spawn(child, path, actions, how, arguments, environment);
}

/* ---- The driver ---- */

typedef CUresult any_call(WORDS);
typedef void any_function(void);

/* A call that gives something back does so even if it reports a failure: nobody could do more about it. */
static CUresult pass_on(const char *name, any_call *call, bool emulated, WORDS)
{
    if (largest_block && strcmp(name, "cuMemAlloc") == 0 && (emulated ? c : b) > largest_block)
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct holding *taken = NULL, *given = NULL;
    for (struct holding *each = held + FIRST_OF_DRIVER; each < held + PXF_COUNT(held); each++) {
        taken = strcmp(name, each->taken_by) == 0 ? each : taken;
        given = strcmp(name, each->given_by) == 0 ? each : given;
    }
    /* A context that can never be entered again is lost, and nothing in it can be given back. */
    const bool spared = strncmp(name, "cuGetError", 10) == 0 || (fired && strncmp(name, "cuCtx", 5) == 0);
    const bool failing = !spared && inject_fails(REQUEST_DRIVER, name);
    const CUresult result = call && (given || !failing) ? call(PASSED) : CUDA_SUCCESS;
    if (failing && !given)
        (void)pxf_fail(PXF_ERROR_DEVICE, "%s was made to fail", name);
    if (call && given && result == CUDA_SUCCESS)
        given->count--;
    if (call && taken && result == CUDA_SUCCESS && !failing)
        taken->count++;
    return !failing ? result : goes_on ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_VALUE;
}

#define DEFINE_PASSERS(name, ...)                                                                            \
    static any_call *card_##name, *emulated_##name;                                                          \
    static CUresult to_card_##name(WORDS)                                                                    \
    {                                                                                                        \
        return pass_on(#name, card_##name, false, PASSED);                                                   \
    }                                                                                                        \
    static CUresult to_emulated_##name(WORDS)                                                                \
    {                                                                                                        \
        return pass_on(#name, emulated_##name, true, PASSED);                                                \
    }
PXF_DRIVER_CALLS(DEFINE_PASSERS)

#define DIVERT(entry, target)                                                                                \
    target = (any_call *)(any_function *)(entry);                                                            \
    (entry) = (__typeof__(entry))(any_function *)to_##target;
#define DIVERT_CARD(name, ...) DIVERT(driver->name, card_##name)
#define DIVERT_EMULATED(name, ...) DIVERT(driver->emulated.name, emulated_##name)

STAND_IN(pxf_status, pxf_driver_open, pxf_driver *driver, bool *has_card)
{
    PXF_TRY(__real_pxf_driver_open(driver, has_card));
    PXF_DRIVER_CALLS(DIVERT_CARD)
    return PXF_OK;
}

STAND_IN(pxf_status, pxf_emulate_open, pxf_context *context, bool strict, pxf_driver *driver)
{
    PXF_TRY(__real_pxf_emulate_open(context, strict, driver));
    PXF_DRIVER_CALLS(DIVERT_EMULATED)
    return PXF_OK;
}
