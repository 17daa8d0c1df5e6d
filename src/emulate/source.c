/* Tokens with notes beside them, and the edits to them. */
#include "emulate/source.h"

#include <stdlib.h>
#include <string.h>

struct pxf_emu_insertion {
    int place;         /* twice the token, plus one for after it */
    size_t start, end; /* in `inserted` */
};

pxf_emu_word *pxf_emu_find_word(const pxf_emu_source *source, const char *text, int length)
{
    for (uint64_t slot = pxf_hash(text, length);; slot++) {
        pxf_emu_word *word = &source->words[slot & (source->word_slots - 1)];
        if (word->first == 0)
            return word;
        const pxf_token *first = &source->tokens.at[word->first - 1];
        if (first->length == length && memcmp(first->text, text, length) == 0)
            return word;
    }
}

static pxf_emu_origin origin_of(const pxf_token *token)
{
    static const char folder[] = "/" PXF_EMU_HEADERS "/";
    if (token->system)
        return PXF_EMU_SYSTEM;
    return memmem(token->file, strcspn(token->file, "\n"), folder, sizeof folder - 1) ? PXF_EMU_BUILT_IN
                                                                                      : PXF_EMU_USER;
}

pxf_status pxf_emu_source_open(const char *text, pxf_emu_source *source)
{
    *source = (pxf_emu_source){.text = text, .word_slots = 16};
    PXF_TRY(pxf_tokenize(text, &source->tokens));
    while (source->word_slots <= source->tokens.count)
        source->word_slots *= 2;
    source->notes = calloc(source->tokens.count + 1, sizeof *source->notes);
    source->words = calloc(source->word_slots, sizeof *source->words);
    if (!source->notes || !source->words)
        return pxf_out_of_memory();
    for (int i = 0; i < source->tokens.count; i++) {
        const pxf_token *token = &source->tokens.at[i];
        pxf_emu_word *word = pxf_emu_find_word(source, token->text, token->length);
        if (word->first == 0)
            word->first = i + 1;
        word->said_by_system |= token->system;
        source->notes[i].word = (int)(word - source->words);
        source->notes[i].origin =
            i > 0 && token->file == token[-1].file ? source->notes[i - 1].origin : origin_of(token);
    }
    return PXF_OK;
}

void pxf_emu_source_close(pxf_emu_source *source)
{
    pxf_tokens_free(&source->tokens);
    free(source->notes);
    free(source->words);
    free(source->declarations);
    free(source->scopes);
    free(source->insertions);
    pxf_text_free(&source->inserted);
}

int pxf_emu_find(const pxf_emu_source *source, int first, int end, const char *choices)
{
    for (int i = first; i < end; i = pxf_emu_partner(source, i) + 1) {
        if (pxf_emu_is(source, i, choices))
            return i;
        if (pxf_emu_partner(source, i) < i)
            break;
    }
    return -1;
}

void pxf_emu_remove(pxf_emu_source *source, int first, int last)
{
    for (int i = first; i <= last; i++)
        source->notes[i].removed = true;
}

static pxf_text *insert(pxf_emu_source *source, int place)
{
    struct pxf_emu_insertion *insertion = PXF_APPEND(source->insertions, source->insertion_count);
    if (insertion)
        *insertion = (struct pxf_emu_insertion){.place = place, .start = source->inserted.length};
    source->inserted.failed |= !insertion;
    pxf_text_add(&source->inserted, " ");
    return &source->inserted;
}

pxf_text *pxf_emu_before(pxf_emu_source *source, int token)
{
    return insert(source, 2 * token);
}

pxf_text *pxf_emu_after(pxf_emu_source *source, int token)
{
    return insert(source, 2 * token + 1);
}

void pxf_emu_spell(const pxf_emu_source *source, int first, int end, pxf_text *text)
{
    for (int i = first; i < end; i++) {
        const pxf_token *token = &source->tokens.at[i];
        if (i > first && ((token->kind != PXF_TOKEN_SYMBOL && token[-1].kind != PXF_TOKEN_SYMBOL) ||
                          pxf_token_is(token - 1, ",")))
            pxf_text_add(text, " ");
        pxf_text_append(text, token->text, token->length);
    }
}

static int compare_insertions(const void *left, const void *right)
{
    const struct pxf_emu_insertion *a = left, *b = right;
    return a->place != b->place ? a->place - b->place : a->start < b->start ? -1 : 1;
}

static void write_insertions(const pxf_emu_source *source, int place, int *next, pxf_text *text)
{
    for (; *next < source->insertion_count && source->insertions[*next].place == place; ++*next) {
        const struct pxf_emu_insertion *insertion = &source->insertions[*next];
        pxf_text_append(text, source->inserted.data + insertion->start, insertion->end - insertion->start);
        pxf_text_add(text, " ");
    }
}

/* What lies between two tokens. The pragmas before a loop go where it does. */
static void write_gap(const char *start, const char *end, bool drop_pragmas, pxf_text *text)
{
    for (const char *pragma;
         drop_pragmas && (pragma = memmem(start, end - start, "#pragma", strlen("#pragma")));) {
        pxf_text_append(text, start, pragma - start);
        start = pragma + PXF_MIN(strcspn(pragma, "\n"), (size_t)(end - pragma));
    }
    pxf_text_append(text, start, end - start);
}

pxf_status pxf_emu_source_write(pxf_emu_source *source, pxf_text *text)
{
    PXF_TRY(pxf_text_status(&source->inserted));
    for (int i = 0; i < source->insertion_count; i++)
        source->insertions[i].end =
            i + 1 < source->insertion_count ? source->insertions[i + 1].start : source->inserted.length;
    if (source->insertions)
        qsort(source->insertions, source->insertion_count, sizeof *source->insertions, compare_insertions);
    const char *written = source->text;
    for (int i = 0, next = 0; i <= source->tokens.count; i++) {
        const pxf_token *token = &source->tokens.at[i];
        write_gap(written, token->text, source->notes[i].removed && pxf_token_is(token, "for while do"),
                  text);
        write_insertions(source, 2 * i, &next, text);
        if (source->notes[i].removed)
            pxf_text_add(text, " ");
        else
            pxf_text_append(text, token->text, token->length);
        write_insertions(source, 2 * i + 1, &next, text);
        written = token->text + token->length;
    }
    return pxf_text_status(text);
}
