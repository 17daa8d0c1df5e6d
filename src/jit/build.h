/* What a compiler of CUDA source is asked for. */
#pragma once

#include "jit/cache.h"

typedef struct pxf_unit {
    const char *name;   /* for messages */
    const char *folder; /* searched first for its quoted includes; may be NULL */
    const char *text;   /* begins with a #line directive, if it is the user's */
} pxf_unit;

typedef struct pxf_build {
    const pxf_unit *units; /* linked into one module */
    int unit_count;
    const char *const *options; /* each a whole word: "-Ifolder", "-Dname=value", "-std=c++20" */
    int option_count;
    const char *const
        *instances; /* kernel templates to instantiate, such as "blur<float>", in each unit that has them */
    int instance_count;
    bool generated; /* the library's own: it includes nothing, is compiled with contraction off, and needs no
                       manifest */
} pxf_build;

/* A product's manifest has a line for each kernel, variable and instance, with tabs between the fields:
 *
 *     kernel    UNIT  SYMBOL  NAME  TYPE  SIZES
 *     variable  UNIT  SYMBOL  NAME  TYPE  SIZE     (or "constant")
 *     instance  UNIT  SYMBOL  TEXT
 *
 * UNIT is an index. SYMBOL is for cuModuleGetFunction or cuModuleGetGlobal. NAME is as in the source, with
 * its namespaces and template arguments: "ns::blur<float, 3>"; TEXT is as in `instances`. TYPE is mangled by
 * the Itanium ABI, as typeid(T).name() gives it: "FvPfiE", "A9_f". It is empty if unknown. SIZES has the
 * bytes of each parameter, with a space after each. */
