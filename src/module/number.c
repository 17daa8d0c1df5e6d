/* Converting numbers to the types that kernels take. */
#include "module/number.h"

#include "core/system.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char too_large[] = "does not fit";

/* Rounds to the nearest half float, by counting the steps of its binade. */
static uint16_t to_half(double value)
{
    int exponent;
    double size = fabs(value);
    uint16_t sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value))
        return sign | (isnan(value) ? 0x7e00 : 0x7c00);
    frexp(fmax(size, 0x1p-14), &exponent);
    return sign | (uint16_t)(((exponent + 13) << 10) + (int)nearbyint(ldexp(size, 11 - exponent)));
}

static const char *store_real(double value, size_t bytes, void *to)
{
    if (bytes == sizeof(double)) {
        memcpy(to, &value, sizeof value);
    } else if (isfinite(value) && fabs(value) >= (bytes == sizeof(float) ? 0x1.ffffffp127 : 65520)) {
        return too_large;
    } else if (bytes == sizeof(float)) {
        memcpy(to, &(float){(float)value}, sizeof(float));
    } else {
        memcpy(to, &(uint16_t){to_half(value)}, sizeof(uint16_t));
    }
    return NULL;
}

pxf_argument pxf_number_from(double value, bool is_real)
{
    if (is_real || value != floor(value) || value < -0x1p63 || value >= 0x1p64 ||
        (value == 0 && signbit(value)))
        return pxf_arg_double(value);
    return value < 0 ? pxf_arg_signed((int64_t)value) : pxf_arg_unsigned((uint64_t)value);
}

const char *pxf_number_store(const pxf_argument *number, pxf_parameter_kind kind, size_t bytes, void *to)
{
    bool is_real = number->kind == PXF_ARGUMENT_DOUBLE || number->kind == PXF_ARGUMENT_FLOAT;
    if (bytes - 1 >= sizeof(uint64_t) || bytes & (bytes - 1))
        return "is a number, where a struct is wanted";
    if (kind == PXF_PARAMETER_FLOAT && bytes > 1)
        return store_real(pxf_number_value(number), bytes, to);
    if (kind == PXF_PARAMETER_UNKNOWN && is_real && bytes > 1)
        return number->kind == PXF_ARGUMENT_FLOAT && bytes == sizeof(double)
                   ? "is a float of 4 bytes, where 8 are wanted"
                   : store_real(number->value.real, bytes, to);

    pxf_argument whole = is_real ? pxf_number_from(number->value.real + 0.0, false) : *number;
    if (whole.kind == PXF_ARGUMENT_DOUBLE)
        return whole.value.real == floor(whole.value.real) ? too_large : "is not a whole number";
    uint64_t all = UINT64_MAX >> (64 - 8 * bytes), value = whole.value.natural;
    if (whole.kind == PXF_ARGUMENT_SIGNED && whole.value.integer < 0) {
        if (kind == PXF_PARAMETER_UNSIGNED || kind == PXF_PARAMETER_BOOL || ~value > all / 2)
            return too_large;
    } else if (value > (kind == PXF_PARAMETER_BOOL ? 1 : kind == PXF_PARAMETER_SIGNED ? all / 2 : all)) {
        return too_large;
    }
    memcpy(to, &value, bytes); /* CUDA runs only on little-endian hosts */
    return NULL;
}

/* Takes "i8:" to "i64:", "u8:" to "u64:" or "f16:" to "f64:". */
static const char *take_type(const char *at, pxf_type *type)
{
    char *end = NULL;
    long bits = *at && strchr("iuf", *at) ? strtol(at + 1, &end, 10) : 0;
    if (!end || *end != ':' || (bits != 16 && bits != 32 && bits != 64 && (bits != 8 || *at == 'f')))
        return at;
    type->element = *at == 'i'   ? PXF_PARAMETER_SIGNED
                    : *at == 'u' ? PXF_PARAMETER_UNSIGNED
                                 : PXF_PARAMETER_FLOAT;
    type->element_bytes = (int)bits / 8;
    return end + 1;
}

/* Integers are read as such, since a double would round the large ones. Gives `at` if there is no number. */
static const char *take_number(const char *at, pxf_argument *number)
{
    const char *end, *digits = at + (*at == '-' || *at == '+');
    if (strncmp(at, "true", 4) == 0 || strncmp(at, "false", 5) == 0) {
        *number = pxf_arg_unsigned(*at == 't');
        return at + (*at == 't' ? 4 : 5);
    }
    *number = pxf_arg_double(pxf_parse_number(at, &end));
    char *whole_end;
    int base = digits[0] == '0' && (digits[1] | 0x20) == 'x' ? 16 : 10;
    errno = 0;
    pxf_argument whole = *at == '-' ? pxf_arg_signed(strtoll(at, &whole_end, base))
                                    : pxf_arg_unsigned(strtoull(at, &whole_end, base));
    if (whole_end == end && !errno)
        *number = whole;
    return end + (end > at && *end == 'f'); /* as in C's 0.5f */
}

pxf_status pxf_numbers_parse(const char *text, const pxf_type *type, pxf_text *values)
{
    static const char separators[] = " \t\r\n,(){}[]";
    pxf_type element = type ? *type : (pxf_type){0};
    for (const char *at = text; *(at += strspn(at, separators));) {
        const char *end = take_type(at, &element);
        if (end == at) {
            pxf_argument number;
            char stored[sizeof(double)];
            int length = (int)PXF_MIN(strcspn(at, separators), 40);
            end = take_number(at, &number);
            if (end == at || !strchr(separators, *end))
                return pxf_fail(PXF_ERROR_ARGUMENT, "'%.*s' is not a number", length, at);
            if (!element.element_bytes)
                return pxf_fail(
                    PXF_ERROR_ARGUMENT,
                    "the type of its numbers is not known; say it before them, as in f32:1,2 or i32:3,u8:4");
            const char *loss =
                pxf_number_store(&number, element.element, (size_t)element.element_bytes, stored);
            if (loss)
                return pxf_fail(PXF_ERROR_ARGUMENT, "%.*s %s", length, at, loss);
            pxf_text_append(values, stored, (size_t)element.element_bytes);
        }
        at = end;
    }
    PXF_TRY(pxf_text_status(values));
    return values->length ? PXF_OK : pxf_fail(PXF_ERROR_ARGUMENT, "no numbers were given");
}
