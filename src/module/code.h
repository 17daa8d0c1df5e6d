/* A module before it is loaded: the user's files, and what they compile to. None of this needs a GPU or a
 * lock. */
#pragma once

#include "jit/build.h"
#include "module/binary.h"

/* A list of strings that ends with NULL. */
typedef struct pxf_words {
    const char **at;
    int count;
} pxf_words;

/* A copy of all that the user gave, kept so that a template can be instantiated later. */
typedef struct pxf_recipe {
    pxf_words names, folders, defines, flags, instances;
    pxf_text *contents; /* one for each name */
} pxf_recipe;

/* Reads the files. Free the zeroed `recipe` even after a failure. */
pxf_status pxf_recipe_read(const pxf_module_file *files, int count, const pxf_module_options *options,
                           pxf_recipe *recipe);
void pxf_recipe_free(pxf_recipe *recipe);

/* Adds to the instances, if `text` is a template's name with plain arguments. Removing takes the last. */
pxf_status pxf_recipe_add_instance(pxf_recipe *recipe, const char *text);
void pxf_recipe_remove_instance(pxf_recipe *recipe);

/* For a card, or else for the emulator. */
typedef struct pxf_builder {
    pxf_context *context; /* for warnings; may be NULL */
    const char *nvrtc;    /* "" to look for one when it is needed */
    int architecture, driver_version;
    void *emulator;
    pxf_status (*emulate)(void *emulator, const pxf_build *build, pxf_product *product);
    bool unlinked; /* the files are only to be looked at, each by itself */
} pxf_builder;

typedef struct pxf_code {
    pxf_interface interface;
    pxf_text *images; /* one for each file; from the emulator, the first has them all */
    int image_count;
    bool relocatable; /* they go through the linker */
} pxf_code;

/* The recipe's names must outlive the code. Free the zeroed `code` even after a failure. */
pxf_status pxf_code_build(const pxf_recipe *recipe, const pxf_builder *builder, pxf_code *code);
void pxf_code_free(pxf_code *code);

/* report.c */

void pxf_code_report(const pxf_recipe *recipe, const pxf_code *code, bool json, pxf_text *text);
