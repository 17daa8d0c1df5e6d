/* Converting numbers to the types that kernels take. */
#pragma once

#include "module/type.h"

#include <string.h>

/* Stores a SIGNED, UNSIGNED, DOUBLE or FLOAT argument as `bytes` of `kind`. Gives NULL, or why a value would
 * be lost. */
const char *pxf_number_store(const pxf_argument *number, pxf_parameter_kind kind, size_t bytes, void *to);

/* The same for the commonest cases, an int for an int and a float for a float, in line. False for any other.
 */
static inline bool pxf_number_store_common(const pxf_argument *number, pxf_parameter_kind kind, size_t bytes,
                                           void *to)
{
    if (bytes != 4)
        return false;
    if (number->kind == PXF_ARGUMENT_FLOAT && kind == PXF_PARAMETER_FLOAT)
        return memcpy(to, &(float){(float)number->value.real}, sizeof(float));
    bool is_integer = number->kind <= PXF_ARGUMENT_UNSIGNED && kind <= PXF_PARAMETER_UNSIGNED;
    return is_integer && number->value.natural <= INT32_MAX &&
           memcpy(to, &(int32_t){(int32_t)number->value.natural}, sizeof(int32_t));
}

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
