/* Turns preprocessed CUDA into C++ that exports its kernels and variables. Every line stays where it was. */
#pragma once

#include "core/text.h"

/* What the files of one module share. */
typedef struct pxf_emu_rewriting {
    bool checked, linked;
    bool by_rows;                 /* whether kernels that allow it run a row of blocks at a time */
    const char *const *instances; /* of kernel templates, such as "blur<float>" */
    int instance_count;

    int unit;         /* the file being rewritten */
    int export_count; /* so far */
    pxf_text
        listing; /* a line for each: "kernel", "instance", "variable" or "constant", a tab, and its unit */
    bool dynamic_shared;
} pxf_emu_rewriting;

/* Appends one file of a module to `output`. The last one also gets what a module has once. */
pxf_status pxf_emu_rewrite(pxf_emu_rewriting *module, const char *preprocessed, bool last, pxf_text *output);

/* Appends `rewritten` to `output`, with the GPU's clamping wherever `log`, which is in the "C" locale, warns
 * of -Wfloat-conversion. Appends nothing if there is no such place. */
pxf_status pxf_emu_clamp_conversions(const char *rewritten, const char *log, pxf_text *output);
