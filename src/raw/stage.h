/* The user's kernels and callbacks as stages of a chain. */
#pragma once

#include "chain/external.h"
#include "raw/call.h"

extern const pxf_external_ops pxf_raw_stages;

/* The buffers that a chain's stages name. */
typedef struct pxf_shelf {
    pxf_object object;
    struct pxf_shelved {
        const char *name;
        const pxf_expression *size; /* where it is first named, which is where it is zeroed */
        pxf_raw_buffer *buffer;     /* NULL until that stage has run */
    } *items;
    int count;
} pxf_shelf;

typedef struct pxf_raw_callback {
    pxf_object object;
    pxf_callback *call;
    void *user;
    char name[];
} pxf_raw_callback;

/* One argument of a stage. */
typedef struct pxf_operand {
    enum {
        PXF_OPERAND_NUMBER,
        PXF_OPERAND_VECTOR,
        PXF_OPERAND_NULL,
        PXF_OPERAND_IMAGE,
        PXF_OPERAND_VIEW,
        PXF_OPERAND_BUFFER
    } kind;
    const pxf_expression *expression;
    pxf_sampling sampling; /* of a view; for an image, its picture and plane */
    int shelved;           /* a buffer's index */
} pxf_operand;

enum { PXF_KEY_BLOCK, PXF_KEY_GRID, PXF_KEY_SHARED, PXF_KEY_FORMAT, PXF_KEY_SIZE, PXF_KEYS };

typedef struct pxf_raw_stage {
    pxf_raw_kernel *kernel; /* whose module it holds; or else */
    pxf_raw_callback *callback;
    pxf_shelf *shelf;
    const pxf_expression *keyed[PXF_KEYS];
    pxf_format format;
    unsigned pictures; /* bit i: the arguments use picture i */
    unsigned measured; /* the same for those whose size they use */
    int count;
    pxf_operand operands[];
} pxf_raw_stage;

/* stage_bind.c: see chain/external.h. */

bool pxf_raw_stage_exists(pxf_context *context, const char *name, pxf_nearest *nearest);
pxf_status pxf_raw_stage_bind(pxf_context *context, const char *name, const pxf_expression *arguments,
                              void **common, int *at, void **bound);
void pxf_raw_stage_release(pxf_context *context, void *bound);

/* pxf_chain_buffer(), for the `common` of a chain, which may be NULL. */
pxf_status pxf_shelf_open(pxf_context *context, const pxf_shelf *shelf, const char *name, pxf_buffer *buffer);

/* stage_values.c */

/* What the names in a stage's arithmetic stand for. */
typedef struct pxf_surroundings {
    const pxf_image_desc *pictures[PXF_PICTURES]; /* NULL where there is none */
    int frame;
    unsigned measured; /* receives the pictures that were asked about */
    int at;            /* receives the place of a fault */
} pxf_surroundings;

/* Checks the names in an expression, whatever their values. */
pxf_status pxf_raw_check_names(const pxf_expression *expression, pxf_surroundings *around);

pxf_status pxf_raw_evaluate(const pxf_expression *expression, pxf_surroundings *around, double *value);

/* Whether an expression would have a floating type in C. */
bool pxf_raw_is_real(const pxf_expression *expression);

/* Evaluates `n` or `(x, y)` as at most `most` whole numbers from `least` on. Takes NULL, and leaves the rest
 * alone. */
pxf_status pxf_raw_evaluate_sizes(const pxf_expression *expression, pxf_surroundings *around, unsigned least,
                                  int most, unsigned *sizes);
