/* The user's modules, as loaded on a device, and their kernels and variables. */
#pragma once

#include "cuda/device.h"
#include "module/code.h"
#include "raw/view.h"

typedef struct pxf_raw_module pxf_raw_module;

/* The state of one of an interface's variables. */
typedef struct pxf_raw_variable {
    void *pointer;
    bool set;            /* by the user */
    bool warned;         /* that it is not */
    pxf_raw_view *bound; /* by pxf_global_bind() */
    bool has_source;     /* by pxf_global_parse() */
    pxf_sampling source;
} pxf_raw_variable;

/* One compilation of a module. Instantiating a template makes another. The earlier ones stay loaded, since
 * variables may point into them. */
typedef struct pxf_edition {
    struct pxf_edition *earlier;
    pxf_code code;
    CUmodule handle;
    pxf_raw_variable *variables;
    bool has_textures;
} pxf_edition;

enum { PXF_REMEMBERED_POINTERS = 8 };

/* It is valid for as long as its module. */
typedef struct pxf_raw_kernel {
    pxf_object object;
    pxf_raw_module *module;
    const pxf_signature *signature; /* in the latest edition */
    uint64_t handle;                /* 0 until one is asked for */
    pxf_cuda_function function;
    int most_threads, static_shared;
    bool launched;
    const void *device_pointers[PXF_REMEMBERED_POINTERS]; /* that earlier launches have checked */
} pxf_raw_kernel;

struct pxf_raw_module {
    pxf_object object;
    pxf_cuda *cuda;
    pxf_recipe recipe;
    pxf_edition *edition;
    pxf_raw_kernel **kernels; /* those that have been asked for */
    int kernel_count;
};

extern const pxf_class pxf_module_class, pxf_kernel_class;

static inline const pxf_interface *pxf_raw_interface(const pxf_raw_module *module)
{
    return &module->edition->code.interface;
}

/* Visits `only`, or every module of the context if that is NULL. Start with `*cursor` 0; NULL after the last.
 */
pxf_raw_module *pxf_raw_next_module(pxf_context *context, pxf_raw_module *only, int *cursor);

/* A zeroed handle gives NULL. */
pxf_status pxf_raw_find_module(pxf_context *context, pxf_module module, pxf_raw_module **found);

/* pxf_module_link(), which also says whether it got as far as the driver. */
pxf_status pxf_raw_link(pxf_context *context, const pxf_module_file *files, int count,
                        const pxf_module_options *options, pxf_module *module, bool *built);

/* Compiles and loads the module again, with one more instance. */
pxf_status pxf_raw_instantiate(pxf_context *context, pxf_raw_module *module, const char *instance);

/* kernel.c */

/* Points a kernel at a signature of its module's latest edition. */
pxf_status pxf_raw_aim(pxf_raw_kernel *kernel, const pxf_signature *signature);

/* Whether a kernel or a template answers to the name. If not, offers the names that there are to `nearest`.
 */
bool pxf_raw_has_kernel(pxf_context *context, pxf_raw_module *only, const char *name, pxf_nearest *nearest);
pxf_status pxf_raw_find_kernel(pxf_context *context, pxf_raw_module *only, const char *name,
                               pxf_raw_kernel **kernel);

/* Whether the kernel's source is known to reach a variable of its module. */
bool pxf_raw_uses(const pxf_raw_kernel *kernel, const pxf_variable *variable);

/* global.c */

/* Where a variable is, and writing there from the host. */
pxf_status pxf_raw_locate(pxf_cuda *cuda, const pxf_edition *edition, int index, void **pointer);
pxf_status pxf_raw_store(pxf_cuda *cuda, void *pointer, const void *data, size_t bytes);

/* Changes `desc` to what the variable's declaration asks for, or fails if it cannot be read so. */
pxf_status pxf_raw_suit_variable(const pxf_variable *variable, pxf_view_desc *desc);

/* Gives a new edition's variables the values of the one before. */
pxf_status pxf_raw_carry_variables(pxf_raw_module *module, pxf_edition *to, const pxf_edition *from);
