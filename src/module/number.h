/* Converting numbers to the types that kernels take. */
#pragma once

#include "module/type.h"

/* Stores a SIGNED, UNSIGNED, DOUBLE or FLOAT argument as `bytes` of `kind`. Gives NULL, or why a value would
 * be lost. */
const char *pxf_number_store(const pxf_argument *number, pxf_parameter_kind kind, size_t bytes, void *to);

/* A whole number as an integer, unless `is_real`. */
pxf_argument pxf_number_from(double value, bool is_real);

/* Appends the numbers in a text such as "1, 2, 3" as elements of `type`, which may be NULL or unknown if the
 * text begins with a type of its own, as in "f32: 1, 2". A later one holds from there on, which fills a
 * struct. */
pxf_status pxf_numbers_parse(const char *text, const pxf_type *type, pxf_text *values);

static inline bool pxf_is_number(const pxf_argument *argument)
{
    return argument->kind <= PXF_ARGUMENT_FLOAT;
}

static inline double pxf_number_value(const pxf_argument *number)
{
    return number->kind == PXF_ARGUMENT_SIGNED     ? (double)number->value.integer
           : number->kind == PXF_ARGUMENT_UNSIGNED ? (double)number->value.natural
                                                   : number->value.real;
}
