/* Growing strings and arrays, and "did you mean". */
#include "core/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(pxf_text *text, size_t more)
{
    if (!text->failed && text->length + more >= text->capacity) {
        size_t capacity = 2 * (text->length + more) + 256;
        char *data = realloc(text->data, capacity);
        text->failed = !data;
        if (data) {
            text->data = data;
            text->capacity = capacity;
        }
    }
    return !text->failed;
}

void pxf_text_append(pxf_text *text, const char *bytes, size_t length)
{
    if (!reserve(text, length))
        return;
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void pxf_text_add(pxf_text *text, const char *string)
{
    pxf_text_append(text, string, strlen(string));
}

void pxf_text_print(pxf_text *text, const char *format, ...)
{
    for (size_t need = 128; reserve(text, need);) {
        size_t room = text->capacity - text->length;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(text->data + text->length, room, format, arguments);
        va_end(arguments);
        text->failed = length < 0;
        need = (size_t)length;
        if (need < room) {
            text->length += need;
            return;
        }
    }
}

static void quote(pxf_text *text, const char *string, bool json)
{
    pxf_text_add(text, "\"");
    for (const unsigned char *c = (const unsigned char *)string; *c; c++) {
        if (*c == '"' || *c == '\\' || (*c == '?' && !json)) /* "??/" is a trigraph */
            pxf_text_print(text, "\\%c", *c);
        else if (*c < ' ')
            pxf_text_print(text, json ? "\\u%04x" : "\\%03o", *c);
        else
            pxf_text_append(text, (const char *)c, 1);
    }
    pxf_text_add(text, "\"");
}

void pxf_text_quote_c(pxf_text *text, const char *string)
{
    quote(text, string, false);
}

void pxf_text_quote_json(pxf_text *text, const char *string)
{
    quote(text, string, true);
}

pxf_status pxf_text_status(const pxf_text *text)
{
    return text->failed ? pxf_out_of_memory() : PXF_OK;
}

void pxf_text_free(pxf_text *text)
{
    free(text->data);
    *text = (pxf_text){0};
}

void pxf_free(void *text)
{
    free(text);
}

void *pxf_array_append(void *array, int *count, size_t element_size)
{
    char *elements;
    memcpy(&elements, array, sizeof elements);
    size_t used = (size_t)*count;
    if (used == 0 || (used >= 4 && (used & (used - 1)) == 0)) { /* capacities are powers of two */
        elements = realloc(elements, (used ? 2 * used : 4) * element_size);
        if (!elements) {
            pxf_out_of_memory();
            return NULL;
        }
        memcpy(array, &elements, sizeof elements);
    }
    ++*count;
    return memset(elements + used * element_size, 0, element_size);
}

enum { LONGEST_NAME = sizeof((pxf_nearest *)0)->best - 1 };

/* Levenshtein's distance, ignoring case. */
static int edit_distance(const char *a, const char *b, int b_length)
{
    int row[LONGEST_NAME + 1];
    for (int j = 0; j <= b_length; j++)
        row[j] = j;
    for (int i = 0; a[i]; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= b_length; j++) {
            int change = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = PXF_MIN(change, PXF_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

void pxf_nearest_offer(pxf_nearest *nearest, const char *candidate)
{
    size_t length = strlen(candidate), wanted = strlen(nearest->wanted);
    if (length > LONGEST_NAME || wanted > LONGEST_NAME)
        return;
    int distance = edit_distance(nearest->wanted, candidate, (int)length);
    bool contained = PXF_MIN(length, wanted) >= 3 &&
                     (strstr(candidate, nearest->wanted) || strstr(nearest->wanted, candidate));
    bool near = contained || distance <= (int)(PXF_MAX(length, wanted) + 1) / 3;
    if (near && (!nearest->best[0] || distance < nearest->distance)) {
        memcpy(nearest->best, candidate, length + 1);
        nearest->distance = distance;
    }
}

const char *pxf_nearest_hint(const pxf_nearest *nearest, pxf_hint buffer)
{
    buffer[0] = '\0';
    if (nearest->best[0])
        snprintf(buffer, sizeof(pxf_hint), "; did you mean '%s'?", nearest->best);
    return buffer;
}

uint64_t pxf_hash(const void *bytes, size_t length)
{
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, PXF_MIN(sizeof word, length - at));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 29;
    }
    return hash;
}
