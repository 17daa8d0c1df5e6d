/* A source file of the user's, with the headers that it includes. */
#pragma once

#include "jit/cache.h"
#include "jit/lexer.h"
#include "module/interface.h"

typedef struct pxf_source_file {
    char *path; /* resolved, but for the first file's, which is as the user gave it */
    pxf_text text;
    pxf_tokens tokens; /* none, if it declares nothing of interest */
    struct pxf_include *includes;
    int include_count;
    bool rewritten; /* the compiler cannot be left to read it */
    bool open;      /* while it is being written out */
} pxf_source_file;

typedef struct pxf_source {
    pxf_source_file *files;
    int file_count;
    const char *const *folders; /* ends with NULL */
    pxf_path folder;            /* of the first file */
    bool computed_includes;     /* a macro names a header, so `files` may not be all */
    pxf_text text;              /* for the compiler; it also changes whenever a header does */
} pxf_source;

/* Finds the headers, and fills in `text`: the defines, then the source with old CUDA's textures rewritten.
 * Both lists end with NULL, and `folders` must outlive the source. Close it even after a failure. */
pxf_status pxf_source_open(const char *name, const char *text, const char *const *folders,
                           const char *const *defines, pxf_source *source);
void pxf_source_close(pxf_source *source);

/* declarations.c */

/* The first token from `at` on that begins the type in a file-scope `texture<...> name`, or -1. */
int pxf_source_next_texture(const pxf_tokens *tokens, int at);

/* Whether it declares a kernel template with the base name of `instance`. */
bool pxf_source_has_template(const pxf_source *source, const char *instance);

/* Adds what only the source can tell of a unit: templates, the names of parameters, enums, and which kernels
 * use which constants and textures. The interface has all of its kernels by now. */
void pxf_source_annotate(const pxf_source *source, int unit, pxf_interface *interface);

/* compile.c */

typedef struct pxf_toolchain {
    pxf_context *context; /* for warnings; may be NULL */
    const char *nvrtc;
    int architecture;
    bool relocatable;
    const char *const *flags, *const *instances; /* each ends with NULL */
} pxf_toolchain;

/* Compiles for a card, through the disk cache: with NVRTC, or with nvcc if that cannot. The image is a cubin
 * or PTX, and the manifest has what those leave out. */
pxf_status pxf_source_compile(const pxf_source *source, const pxf_toolchain *tools, pxf_product *product);

/* headers.c: stand-ins for the standard headers, which NVRTC lacks. */

enum { PXF_STANDARD_HEADERS = 32 };

/* Gives their number. */
int pxf_standard_headers(const char *names[PXF_STANDARD_HEADERS], const char *texts[PXF_STANDARD_HEADERS]);
