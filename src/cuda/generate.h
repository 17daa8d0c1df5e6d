/* Writing the kernel of a pass that is made of the general shapes. */
#pragma once

#include "core/text.h"
#include "cuda/program.h"
#include "plan/plan.h"

/* A plane of memory, as kernels take it. */
typedef struct pxf_cuda_plane {
    char *data;
    int pitch, unused;
} pxf_cuda_plane;

/* How the kernel's argument begins. Its planes follow, and then numbers that the plan has fixed. */
typedef struct pxf_pass_header {
    const pxf_cuda_plane *items; /* for a batch, each item's planes, which replace the argument's */
    const char *tables, *weights;
    long long item_weights; /* bytes from one item's weights to the next's */
    int frame;
    int aligned; /* every plane that is loaded has the alignment that it asks for */
} pxf_pass_header;

typedef struct pxf_plane_use {
    int buffer, alignment;
} pxf_plane_use;

/* A stage's host table, or the weights of its axis, and where in `tables` or `weights` the kernel expects
 * them. */
typedef struct pxf_table_use {
    const pxf_stage *stage;
    size_t offset;
} pxf_table_use;

typedef struct pxf_generated {
    pxf_text source; /* the kernel `pass` is appended; it needs filters/dialect.h before it */
    pxf_text numbers;
    unsigned blocks, shared_bytes;
    int plane_count, table_count, axis_count;
    pxf_plane_use *planes;
    pxf_table_use *tables, *axes;
    size_t table_bytes, weight_bytes;
} pxf_generated;

/* Starts from a zeroed result, but for its source. Free it whatever the outcome. */
pxf_status pxf_generate(const pxf_card *card, const pxf_pass *pass, pxf_generated *generated);
void pxf_generated_free(pxf_generated *generated);
