/* Compiling with the system's compilers. */
#pragma once

#include "jit/cache.h"
#include "jit/system.h"

typedef enum pxf_language { PXF_LANGUAGE_C, PXF_LANGUAGE_CXX, PXF_LANGUAGE_CUDA } pxf_language;

/* $PIXFUSE_CC, $PIXFUSE_CXX or $PIXFUSE_NVCC, else the usual names. Fails saying what to install. For a cache
 * key, take the pxf_file_stamp() of the path. */
pxf_status pxf_compiler_find(pxf_language language, pxf_path path);

/* Appends the files that a compiler's -MD wrote to `path`, a line each, leaving out those under `folder`. */
pxf_status pxf_read_dependencies(const char *path, const char *folder, pxf_text *files);

enum { PXF_MAX_FLAGS = 512 };

/* One run of a compiler over one source. */
typedef struct pxf_command {
    const char *compiler;  /* its path */
    const char *file_name; /* for the source, in a temporary folder */
    const char *source;
    const char *const *flags; /* ends with NULL */
    pxf_text *log;            /* receives what it prints */
} pxf_command;

/* Appends to the product's image and files, without the cache. */
pxf_status pxf_command_run(const pxf_command *command, pxf_product *product);

/* Compiles C into a shared object, through the disk cache, and loads it. `flags` ends with NULL, and comes
 * after
 * "-shared -fPIC"; it is part of the key, so name the instruction set rather than say "native". Start the
 * source with #line for messages that name the user's file. Needs no lock, and counts in the context's
 * `compiles`. */
pxf_status pxf_host_compile(pxf_context *context, const char *source, const char *const *flags,
                            pxf_shared_object *object);
