/* A preprocessed source file on its way from CUDA to plain C++: its tokens, its declarations and the edits to
 * it. Edits remove and insert tokens, and never move a line. */
#pragma once

#include "core/text.h"
#include "jit/lexer.h"

/* The folder that holds the device headers while they are compiled; it tells their tokens from the user's. */
#define PXF_EMU_HEADERS "pixfuse-emulate"

typedef enum pxf_emu_origin { PXF_EMU_USER, PXF_EMU_BUILT_IN, PXF_EMU_SYSTEM } pxf_emu_origin;

/* What is known of one spelling. */
typedef struct pxf_emu_word {
    int first;           /* one more than the token where it first appears; 0 in a free slot */
    int volatile_until;  /* it names volatile memory in the tokens before this one */
    bool needed;         /* code that is kept says it */
    bool said_by_system; /* a system header says it */
    bool declared;       /* at namespace scope */
    bool on_device;      /* something of that name is declared __device__ */
    int shared_in_scope; /* two more than the namespace where it last named dynamic shared memory */
    bool is_type;
    bool knows_blocks; /* see rows.c */
} pxf_emu_word;

typedef struct pxf_emu_note {
    int word;
    pxf_emu_origin origin;
    bool removed, wrapped;
} pxf_emu_note;

typedef enum pxf_emu_kind { PXF_EMU_OTHER, PXF_EMU_FUNCTION, PXF_EMU_VARIABLE } pxf_emu_kind;

/* A declaration at namespace scope. Its places are token indexes, and -1 where absent. */
typedef struct pxf_emu_declaration {
    pxf_emu_kind kind;
    int first, last;
    int specifiers; /* the first token after any template header */
    int name;       /* of a function, or the tag of a class */
    int parameters, body;
    int scope; /* index of the namespace around it */
    bool kept, knows_blocks;
} pxf_emu_declaration;

typedef struct pxf_emu_scope {
    int outer;
    int first, end; /* the tokens of its name, if it has one */
} pxf_emu_scope;

typedef struct pxf_emu_source {
    const char *text;
    pxf_tokens tokens;
    pxf_emu_note *notes; /* one for each token */
    pxf_emu_word *words; /* a hash table */
    int word_slots;
    pxf_emu_declaration *declarations;
    pxf_emu_scope *scopes;
    struct pxf_emu_insertion *insertions;
    int declaration_count, scope_count, insertion_count;
    pxf_text inserted;
    bool for_nvcc; /* it calls CUDA from the host */
} pxf_emu_source;

/* `text` must outlive the source. Close it even after a failure. */
pxf_status pxf_emu_source_open(const char *text, pxf_emu_source *source);
void pxf_emu_source_close(pxf_emu_source *source);

/* The entry for a spelling, which is a blank one if the source never says it. */
pxf_emu_word *pxf_emu_find_word(const pxf_emu_source *source, const char *text, int length);

static inline pxf_emu_word *pxf_emu_word_at(const pxf_emu_source *source, int token)
{
    return &source->words[source->notes[token].word];
}

static inline bool pxf_emu_is(const pxf_emu_source *source, int token, const char *choices)
{
    return token >= 0 && token < source->tokens.count && pxf_token_is(&source->tokens.at[token], choices);
}

static inline bool pxf_emu_is_word(const pxf_emu_source *source, int token)
{
    return source->tokens.at[token].kind == PXF_TOKEN_WORD;
}

static inline int pxf_emu_partner(const pxf_emu_source *source, int token)
{
    return source->tokens.at[token].partner;
}

/* The first of `choices` in [first, end) outside brackets, or -1. Stops at a bracket that closes. */
int pxf_emu_find(const pxf_emu_source *source, int first, int end, const char *choices);

void pxf_emu_remove(pxf_emu_source *source, int first, int last);

/* Both return a text to append to, until the next edit. What is inserted beside a removed token stays. */
pxf_text *pxf_emu_before(pxf_emu_source *source, int token);
pxf_text *pxf_emu_after(pxf_emu_source *source, int token);

/* Appends the tokens [first, end) on one line, with spaces only where words would run together. */
void pxf_emu_spell(const pxf_emu_source *source, int first, int end, pxf_text *text);

/* Appends the source with its edits. */
pxf_status pxf_emu_source_write(pxf_emu_source *source, pxf_text *text);

/* declarations.c */

/* Fills in `declarations` and `scopes`, for all but system headers. The brackets must be balanced. */
pxf_status pxf_emu_find_declarations(pxf_emu_source *source);

/* The name that the declarator at or after `*cursor` declares, or -1 if there is none before `last`.
 * Leaves `*cursor` at the comma or other token that ends the declarator. */
int pxf_emu_next_declarator(const pxf_emu_source *source, int *cursor, int last);

/* prune.c */

/* Removes host code, and what nothing uses. Code that only a GPU can run becomes a refusal. */
void pxf_emu_prune(pxf_emu_source *source);

/* rows.c */

/* Sets `knows_blocks` in words and declarations. Returns false if it must be assumed of all. */
bool pxf_emu_find_who_knows_blocks(pxf_emu_source *source);

/* statements.c */

/* Rewrites qualifiers, shared memory, inline assembly, casts and volatile accesses. Says whether there is
 * dynamic shared memory. */
bool pxf_emu_rewrite_statements(pxf_emu_source *source, bool checked);
