/* The arguments of a stage, as trees. */
#pragma once

#include "core/error.h"

typedef enum pxf_expression_kind {
    PXF_EXPRESSION_NUMBER,   /* `text` is how it was written */
    PXF_EXPRESSION_NAME,     /* `text` is "width", "src.1" or "dst.width" */
    PXF_EXPRESSION_TEXT,     /* in double quotes */
    PXF_EXPRESSION_LIST,     /* (a, b) or [a, b]: the items */
    PXF_EXPRESSION_CALL,     /* `text`(items) */
    PXF_EXPRESSION_OPERATOR, /* `symbol` is one of + - * / %, with two items; a negation is 0 - x */
} pxf_expression_kind;

typedef struct pxf_expression pxf_expression;
struct pxf_expression {
    pxf_expression_kind kind;
    int at;    /* where it starts in the text, in bytes */
    char *key; /* for an item written key=value */
    char *text;
    double number;
    char symbol;
    int count;
    pxf_expression *items;
};

/* A place in a chain's text. After a failure, `at` is where the fault is. */
typedef struct pxf_cursor {
    const char *text;
    int at, depth;
} pxf_cursor;

enum { PXF_MAX_NESTING = 32 };

/* Pasted text has these for white space. */
#define PXF_NO_BREAK_SPACE "\xc2\xa0"

/* Skips white space, and returns the next character. */
char pxf_cursor_peek(pxf_cursor *cursor);
bool pxf_cursor_take(pxf_cursor *cursor, char wanted);
pxf_status pxf_cursor_expect(pxf_cursor *cursor, char wanted, const char *where);

/* Letters, digits and underscores; their number, without taking them. */
int pxf_cursor_word(pxf_cursor *cursor);

/* Takes `key=` if that comes next, else leaves `*key` NULL. */
pxf_status pxf_cursor_key(pxf_cursor *cursor, char **key);

/* Takes `length` bytes as a new string. */
pxf_status pxf_cursor_copy(pxf_cursor *cursor, int length, char **copy);

/* These fail with PXF_ERROR_CHAIN. Free the zeroed `expression` that they were given, whatever the outcome.
 */
pxf_status pxf_expression_parse(pxf_cursor *cursor, pxf_expression *expression);
/* The items up to `close`, after the opening bracket has been taken. */
pxf_status pxf_expression_parse_items(pxf_cursor *cursor, char close, pxf_expression *expression);
void pxf_expression_free(pxf_expression *expression);

/* Does the arithmetic, in doubles. `lookup`, which may be NULL, gives names and calls their values. */
typedef pxf_status pxf_lookup(void *data, const pxf_expression *name, double *value);
pxf_status pxf_expression_evaluate(const pxf_expression *expression, pxf_lookup *lookup, void *data,
                                   double *value);
