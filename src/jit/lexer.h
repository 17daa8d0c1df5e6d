/* Splits C++ source, raw or preprocessed, into tokens. Comments and directives are skipped; the
 * preprocessor's line markers are obeyed. */
#pragma once

#include "core/error.h"

typedef enum pxf_token_kind {
    PXF_TOKEN_END,
    PXF_TOKEN_WORD, /* an identifier or a keyword */
    PXF_TOKEN_NUMBER,
    PXF_TOKEN_QUOTED, /* a string or a character */
    PXF_TOKEN_SYMBOL, /* ">>" is two of these, and "<<<" is one */
} pxf_token_kind;

typedef struct pxf_token {
    const char *text; /* in the source, so not terminated */
    const char *file; /* just inside the quotes of the latest line marker; "" before the first */
    int length, line;
    int partner; /* for each of ()[]{}, the index of its match; else, or if it has none, the token's own index
                  */
    pxf_token_kind kind;
    bool system; /* in a system header, by the line markers */
} pxf_token;

/* at[-1] and at[count] exist, and are of kind PXF_TOKEN_END. */
typedef struct pxf_tokens {
    pxf_token *at;
    int count;
    bool balanced; /* every bracket has its match */
} pxf_tokens;

/* `source` must outlive the tokens. Fails only for want of memory. */
pxf_status pxf_tokenize(const char *source, pxf_tokens *tokens);
void pxf_tokens_free(pxf_tokens *tokens);

/* Whether the token is one of `choices`, which are separated by single spaces. */
bool pxf_token_is(const pxf_token *token, const char *choices);

/* The index of the '>' that closes the '<' at `open`, or `open` if the statement or bracket ends first. */
int pxf_tokens_close_angle(const pxf_tokens *tokens, int open);
