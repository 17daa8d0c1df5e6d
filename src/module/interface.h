/* What a module offers: its kernels and variables. It is read from binaries, from a manifest and from source.
 */
#pragma once

#include "module/type.h"

enum { PXF_MAX_PARAMETERS = 128 };

typedef struct pxf_parameter {
    const char *name, *spelled; /* "" if unknown */
    const char
        *sampled_as; /* for a texture, the T of a tex2D<T>() that the kernel's body applies to it; or "" */
    pxf_type type;
    size_t bytes;
    bool exact; /* `spelled` is the compiler's own word */
} pxf_parameter;

/* Each kernel and variable begins with this. */
typedef struct pxf_symbol {
    int unit;           /* which of the module's files */
    const char *symbol; /* for the driver */
    const char *name;   /* as in the source */
} pxf_symbol;

typedef struct pxf_signature {
    pxf_symbol id;
    int parameter_count;
    pxf_parameter *parameters;
    bool one_dimensional; /* its source is seen to use only the x of its indexes */
    pxf_kernel_info info;
} pxf_signature;

typedef struct pxf_variable {
    pxf_symbol id;
    const char *spelled; /* "" if unknown */
    pxf_type type;
    size_t bytes;
    bool constant, initialised;
    bool *users; /* for each kernel, whether its source reaches the variable; NULL if that is not known */
} pxf_variable;

typedef enum pxf_linkage { PXF_LOCAL, PXF_WEAK, PXF_DEFINED, PXF_NEEDED } pxf_linkage;

/* A symbol as the linker sees it. */
typedef struct pxf_link_name {
    pxf_symbol id;
    pxf_linkage linkage;
    size_t bytes; /* of a variable, if known */
} pxf_link_name;

/* Code in a binary, for one architecture. */
typedef struct pxf_code_kind {
    int unit, architecture;
    int ptx_version; /* 87 for PTX 8.7; 0 for machine code */
    bool relocatable;
} pxf_code_kind;

/* A kernel template, or an instance that was asked for. */
typedef struct pxf_alias {
    int unit;
    const char *text;    /* its name, or what was asked for */
    const char *meaning; /* its declaration, or the name of the instance */
} pxf_alias;

/* Starts zeroed. Adding never fails on the spot: the first failure stays in `failed`. */
typedef struct pxf_interface {
    pxf_signature *kernels;
    pxf_variable *variables;
    pxf_link_name *link_names;
    pxf_code_kind *codes;
    pxf_alias *templates, *instances;
    int kernel_count, variable_count, link_name_count, code_count, template_count, instance_count;
    void **owned;
    int owned_count;
    bool failed;
} pxf_interface;

void pxf_interface_free(pxf_interface *interface);

/* Zeroed memory, or a copy of a string, that lives as long as the interface. On failure, NULL and "". */
void *pxf_interface_allocate(pxf_interface *interface, size_t bytes);
const char *pxf_interface_keep(pxf_interface *interface, const char *string, size_t length);
const char *pxf_interface_take(pxf_interface *interface, pxf_text *text); /* frees `text` */

/* A new element of one of the interface's arrays, or NULL. */
#define PXF_INTERFACE_ADD(interface, array, count)                                                           \
    pxf_interface_noted(interface, PXF_APPEND((interface)->array, (interface)->count))
void *pxf_interface_noted(pxf_interface *interface, void *added);

/* What a reader of binaries found. */
typedef struct pxf_found {
    int unit;
    const char *symbol;
    size_t symbol_length;
    pxf_linkage linkage;
    enum { PXF_FOUND_FUNCTION, PXF_FOUND_KERNEL, PXF_FOUND_VARIABLE, PXF_FOUND_CONSTANT } what;
    size_t bytes;
    bool initialised;
    int parameter_count;
    const pxf_parameter *parameters; /* their sizes and kinds */
} pxf_found;

void pxf_interface_add(pxf_interface *interface, const pxf_found *found);

/* Adds or refines what a manifest lists (see jit/build.h), shifting its units by `first_unit`. A TYPE that
 * begins with '=' is spelled out rather than mangled. */
void pxf_interface_read_manifest(pxf_interface *interface, const char *manifest, int first_unit);

/* By unit and then name, so that every compiler gives one order. */
void pxf_interface_sort(pxf_interface *interface);

/* Fills in each kernel's `info`. `files` names the units. */
pxf_status pxf_interface_finish(pxf_interface *interface, const char *const *files);

/* names.c */

/* "blur" for "ns::blur<float>". */
const char *pxf_name_bare(const char *name, int *length);

/* What follows "stem::" if `wanted` begins so, for the file "folder/stem.cu"; else NULL. '_' stands for any
 * sign. */
const char *pxf_name_after_stem(const char *wanted, const char *file);

/* How well a name answers what the user wrote: 0 not at all, 1 with scopes or template arguments left out, 2
 * in full. */
int pxf_name_match(const char *wanted, const char *name, const char *file);

/* The same for a kernel, which may also be asked for with its parameter types, or by its symbol. */
int pxf_kernel_match(const char *wanted, const pxf_interface *interface, const pxf_signature *kernel);
