/* C++ types and names, as far as checking a launch needs them. */
#pragma once

#include "core/text.h"

#include <pixfuse/kernel.h>

typedef struct pxf_type {
    pxf_parameter_kind kind; /* a vector is a STRUCT, and an array has the kind of its elements */
    /* The number that it is, is made of or points to: SIGNED, UNSIGNED, BOOL or FLOAT. Else `element_bytes`
     * is 0. */
    pxf_parameter_kind element;
    int element_bytes, lanes;
    bool read_only;
} pxf_type;

/* Classifies a type as it is spelled: "const uchar4 *", "float[9]". A name that it does not know is a STRUCT.
 */
pxf_type pxf_type_parse(const char *spelled);

/* The length of the first item in a list such as "pair<int, int>, float)". */
size_t pxf_type_item_length(const char *list);

/* demangle.c */

/* Appends what a symbol stands for, as "ns::blur<float>", and its parameters, as "float *, int". A symbol
 * that is not mangled, or not understood, stands for itself; `parameters->data` stays NULL unless they are
 * understood. */
void pxf_demangle(const char *symbol, pxf_text *name, pxf_text *parameters);

/* The same for a type: "A9_f" is "float[9]", and "FvPfE" is "void (float *)". Appends nothing if it is not
 * understood. */
void pxf_demangle_type(const char *mangled, pxf_text *type);
