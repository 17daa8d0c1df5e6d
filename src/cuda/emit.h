/* What the two halves of the generator share: cuda/generate.c writes a kernel's frame and phases, and
 * cuda/emit.c the stages within them. In the code, stage 7 has the block s7, and its other names end in 7
 * too. */
#pragma once

#include "cuda/generate.h"
#include "cuda/tiling.h"

typedef struct pxf_emitter {
    pxf_generated *out;
    pxf_status status;
    pxf_text members, body; /* of the argument, and of the functions */
    const pxf_formula *formulas[PXF_MOST_PART_STAGES];
    int formula_count;
    bool chooses; /* the code needs cuda/choose.cuh */

    /* The part that is being written. */
    const pxf_part *part;
    int first; /* the number of its first stage in the code */
    pxf_tiling tiling;
    int depth;
} pxf_emitter;

/* Appends an indented line to the body. */
void pxf_emit(pxf_emitter *e, const char *format, ...) PXF_PRINTF(2, 3);

/* Adds a member `type name<id>` to the argument, whose bytes are a multiple of four. */
void pxf_emit_member(pxf_emitter *e, const char *type, const char *name, int id, const void *value,
                     size_t bytes);

/* Writes what a stage needs once: its types before the part's function, and its variables at the start of it.
 */
void pxf_emit_types(pxf_emitter *e, int index);
void pxf_emit_variables(pxf_emitter *e, int index);

/* The stages whose blocks exist, on the area `at`, in one scope of the code. */
typedef struct pxf_scope {
    bool made[PXF_MOST_PART_STAGES];
    int columns, rows; /* of the area's core; rows are known only in a phase's own scope */
    bool codes;        /* loads leave integers as they are: see Sum in cuda/shapes.cuh */
} pxf_scope;

/* Writes a stage's block, or the block in<id> of its inputs, after the stages that they need. */
void pxf_emit_stage(pxf_emitter *e, pxf_scope *scope, int index);
void pxf_emit_inputs(pxf_emitter *e, pxf_scope *scope, int index);
