/* Growing strings and arrays, and "did you mean". */
#pragma once

#include "core/error.h"

/* Starts zeroed. Appending never fails: the first failure is remembered, and pxf_text_status() reports it. */
typedef struct pxf_text {
    char *data; /* terminated; NULL while empty; the owner frees it */
    size_t length, capacity;
    bool failed;
} pxf_text;

void pxf_text_append(pxf_text *text, const char *bytes, size_t length);
void pxf_text_add(pxf_text *text, const char *string);
void pxf_text_print(pxf_text *text, const char *format, ...) PXF_PRINTF(2, 3);

/* Appends `string` in double quotes, escaped so that C or JSON reads it back as text. */
void pxf_text_quote_c(pxf_text *text, const char *string);
void pxf_text_quote_json(pxf_text *text, const char *string);

pxf_status pxf_text_status(const pxf_text *text);
void pxf_text_free(pxf_text *text);

/* Appends a zeroed element to the array at `*array`, which holds `*count`. NULL, with a message, on failure.
 * Arrays that only this call has grown need no capacity of their own. */
void *pxf_array_append(void *array, int *count, size_t element_size);
#define PXF_APPEND(array, count) pxf_array_append(&(array), &(count), sizeof *(array))

/* Keeps the candidate nearest to `wanted`, if any is near enough to be a slip. Start with {.wanted = name}.
 */
typedef struct pxf_nearest {
    const char *wanted;
    char best[64];
    int distance;
} pxf_nearest;

void pxf_nearest_offer(pxf_nearest *nearest, const char *candidate);

/* "; did you mean 'x'?" or "", in `buffer`. */
typedef char pxf_hint[96];
const char *pxf_nearest_hint(const pxf_nearest *nearest, pxf_hint buffer);

uint64_t pxf_hash(const void *bytes, size_t length);
