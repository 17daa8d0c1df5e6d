/* The emulator's state: what a driver keeps for one context. Device pointers are host pointers. */
#pragma once

#include "core/context.h"
#include "cuda/driver.h"
#include "emulate/worker.h"
#include "jit/build.h"
#include "jit/system.h"

/* Memory that kernels may use. */
typedef struct pxf_emu_region {
    char *start;
    size_t bytes;
    bool owned; /* by the emulator, which frees it */
} pxf_emu_region;

typedef struct pxf_emulator {
    pxf_context *context;
    bool strict; /* makes latent faults show, at some cost: see docs/emulation.md */
    pxf_emu_worker **workers;
    pxf_emu_region *regions;
    struct pxf_emu_texture *textures;
    struct pxf_emu_loaded *modules;
    int worker_count, region_count, texture_count;
    int first_free_texture; /* none before it is free */

    /* Kernels that call malloc() change these from any worker. */
    pxf_mutex heap_lock;
    pxf_emu_region *heap;
    int heap_count;
    size_t heap_bytes;
} pxf_emulator;

/* A variable, from the module's symbol table. */
typedef struct pxf_emu_symbol {
    ptrdiff_t
        place; /* an address; for a thread-local variable, its distance from the dynamic shared memory */
    size_t bytes;
    bool shared, read_only;
    bool declared; /* by the user, and not by the device headers or the compiler */
    char name[48];
} pxf_emu_symbol;

typedef struct pxf_emu_function {
    const struct pxf_emu_export *export;
    const struct pxf_emu_loaded *module;
    const char *type;                /* mangled; it points into the image, and may be NULL */
    int static_shared, shared_limit; /* the limit is on dynamic shared memory */
} pxf_emu_function;

typedef struct pxf_emu_loaded {
    struct pxf_emu_loaded *next; /* in the emulator's list */
    pxf_shared_object object;
    const char *base;
    const struct pxf_emu_module *table;
    pxf_emu_function *exports; /* variables too */
    pxf_emu_symbol *symbols;
    int export_count, symbol_count;
    bool has_dynamic_shared;
} pxf_emu_loaded;

/* module.c */

/* Whether `image` is the emulator's own, and not PTX, a cubin or a fatbin. */
bool pxf_emu_is_image(const void *image);

/* Keeps the constructors of global objects from running: only host code can have them. */
void pxf_emu_drop_initialisers(char *image);

/* Each load has variables of its own. */
pxf_status pxf_emu_load(const void *image, pxf_emu_loaded **module);
void pxf_emu_unload(pxf_emu_loaded *module);

/* Appends the manifest that jit/build.h describes. `listing` is the rewriter's. */
pxf_status pxf_emu_write_manifest(const char *image, const char *listing, pxf_text *manifest);

/* compile.c: the table's entry of that name. */
pxf_status pxf_emu_compile(void *emulator, const pxf_build *build, pxf_product *product);

/* headers.c */

/* Writes the device headers under `folder`: PXF_EMU_HEADERS/prelude.h, and the toolkit's names in include/.
 */
pxf_status pxf_emu_write_headers(const char *folder, const pxf_build *build);

/* If the preprocessor missed a header that only host code can use, writes an empty one and returns true. */
bool pxf_emu_supply_host_header(const char *folder, const char *errors);

/* Appends a digest of the headers to a cache key. */
void pxf_emu_key_headers(pxf_text *key);

/* memory.c and texture.c each fill in their entries. */
void pxf_emu_offer_memory(pxf_emulated_calls *calls);
void pxf_emu_offer_textures(pxf_emulated_calls *calls);

/* A CUDA array: packed rows, after this in the same allocation. */
struct CUarray_st {
    struct pxf_emu_texture layout;
};

/* Memory that the emulator frees when it closes, if pxf_emu_free() has not. NULL, with a message, on failure.
 */
void *pxf_emu_allocate(pxf_emulator *emulator, size_t bytes);
CUresult pxf_emu_free(void *emulator, void *memory);

/* Leaves a message, and gives CUDA_ERROR_INVALID_VALUE. */
#define PXF_EMU_INVALID(...) ((void)pxf_fail(PXF_ERROR_DEVICE, __VA_ARGS__), CUDA_ERROR_INVALID_VALUE)

/* launch.c */

struct pxf_emu_launch {
    pxf_emulator *emulator;
    const pxf_emu_function *function;
    unsigned grid[3], block[3], shared_bytes;
    void *const *arguments; /* aligned copies, while the launch runs */
    size_t argument_bytes;  /* of the block that `arguments` starts */
};

/* Takes the arguments as cuLaunchKernel() does, and returns when the kernel has finished. A fault is
 * PXF_ERROR_KERNEL, and is the same whatever the number of workers. */
pxf_status pxf_emu_run(const pxf_emu_launch *launch);

/* guard.c */

/* Between these, a worker's segmentation fault fails its launch, unless the program handles that signal.
 * Remove the guard only if installing it returned true. */
bool pxf_emu_guard_install(void);
void pxf_emu_guard_remove(void);

/* Says which worker the calling thread is, or with NULL that it is none. */
void pxf_emu_guard_worker(pxf_emu_worker *worker);

/* check.c */

/* Describes a segmentation fault. `address` is NULL if the processor does not give one. */
void pxf_emu_describe_crash(pxf_emu_worker *worker, void *const *address, const char *instruction);

/* Fills in the services of a block that concern memory. */
void pxf_emu_offer_memory_services(struct pxf_emu_block *block);

/* Appends "file:line" for a return address in the module, or nothing if that cannot be found. */
void pxf_emu_locate(const pxf_emu_loaded *module, const void *caller, pxf_text *place);
