/* Cuts a source into the declarations of its namespaces, and finds what each declares. */
#include "emulate/source.h"

/* Words whose parentheses hold no parameters. */
#define DECORATIONS                                                                                          \
    "__attribute__ __launch_bounds__ requires alignas decltype __typeof__ noexcept throw asm __asm__"

static int skip_decorations(const pxf_emu_source *source, int at)
{
    for (;;) {
        if (pxf_emu_is(source, at, DECORATIONS) && pxf_emu_is(source, at + 1, "("))
            at = pxf_emu_partner(source, at + 1) + 1;
        else if (pxf_emu_is(source, at, "[") && pxf_emu_is(source, at + 1, "["))
            at = pxf_emu_partner(source, at) + 1;
        else
            return at;
    }
}

/* Whether the parenthesis is that of `(*name)` or `(&name)`. */
static bool groups_declarator(const pxf_emu_source *source, int at)
{
    return pxf_emu_is(source, at, "(") && pxf_emu_is(source, at + 1, "* &");
}

/* The token after this one, its brackets or its template arguments. */
static int step(const pxf_emu_source *source, int at)
{
    if (pxf_emu_is(source, at, "<") && pxf_emu_is_word(source, at - 1))
        return pxf_tokens_close_angle(&source->tokens, at) + 1;
    return PXF_MAX(at, pxf_emu_partner(source, at)) + 1;
}

int pxf_emu_next_declarator(const pxf_emu_source *source, int *cursor, int last)
{
    int name = -1, at = *cursor + pxf_emu_is(source, *cursor, ",");
    bool settled = false;
    for (; (at = skip_decorations(source, at)) < last && !pxf_emu_is(source, at, ", ; )");
         at = step(source, at)) {
        if (settled)
            continue;
        if (groups_declarator(source, at)) {
            int inner = at + 1;
            name = pxf_emu_next_declarator(source, &inner, pxf_emu_partner(source, at));
        } else if (pxf_emu_is_word(source, at)) {
            name = at;
        }
        settled = pxf_emu_is(source, at, "= ( [");
    }
    *cursor = at;
    return name;
}

/* Reads a function from its parameters on, and returns its last token. */
static int read_function(const pxf_emu_source *source, int end, pxf_emu_declaration *declaration)
{
    bool initialisers = false;
    int at = declaration->parameters;
    for (; at < end && !pxf_emu_is(source, at, ";"); at = pxf_emu_partner(source, at) + 1) {
        initialisers |= pxf_emu_is(source, at, ":");
        if (pxf_emu_is(source, at, "{") && (!initialisers || pxf_emu_is(source, at - 1, ") } ..."))) {
            declaration->body = at;
            at = pxf_emu_partner(source, at);
            while (pxf_emu_is(source, at + 1, "catch") && pxf_emu_is(source, at + 2, "("))
                at = pxf_emu_partner(source, PXF_MIN(pxf_emu_partner(source, at + 2) + 1, end - 1));
            break;
        }
    }
    return at;
}

/* Finds the name and parameters of a function, or else the tag of a class. */
static void read_head(const pxf_emu_source *source, int end, pxf_emu_declaration *declaration)
{
    int word = -1;
    bool in_tag = false;
    for (int at = declaration->specifiers; (at = skip_decorations(source, at)) < end; at = step(source, at)) {
        if (pxf_emu_is(source, at, "operator")) {
            declaration->name = at;
            declaration->parameters = pxf_emu_find(source, pxf_emu_partner(source, at + 1) + 1, end, "(");
            return;
        }
        if (pxf_emu_is(source, at, "; = [ , using static_assert") || groups_declarator(source, at) ||
            (pxf_emu_is(source, at, "(") && pxf_emu_is(source, declaration->first, "typedef")))
            return;
        if (pxf_emu_is(source, at, "{ :")) {
            declaration->name = in_tag ? word : -1;
            return;
        }
        if (pxf_emu_is(source, at, "(") && word >= 0) {
            declaration->name = word;
            declaration->parameters = at;
            return;
        }
        if (pxf_emu_is(source, at, "struct class union"))
            in_tag = true;
        else if (pxf_emu_is_word(source, at) && !pxf_emu_is(source, at, "final"))
            word = at;
    }
}

static pxf_emu_declaration read_declaration(const pxf_emu_source *source, int first, int end)
{
    pxf_emu_declaration declaration = {
        .first = first, .specifiers = first, .name = -1, .parameters = -1, .body = -1};
    while (pxf_emu_is(source, declaration.specifiers, "template") &&
           pxf_emu_is(source, declaration.specifiers + 1, "<"))
        declaration.specifiers = pxf_tokens_close_angle(&source->tokens, declaration.specifiers + 1) + 1;
    read_head(source, end, &declaration);
    if (declaration.parameters >= 0) {
        declaration.kind = PXF_EMU_FUNCTION;
        declaration.last = read_function(source, end, &declaration);
    } else {
        const int semicolon = pxf_emu_find(source, first, end, ";");
        declaration.last = semicolon < 0 ? end : semicolon;
        const bool is_type = declaration.name >= 0 && pxf_emu_is(source, declaration.last - 1, "}");
        if (!is_type &&
            pxf_emu_find(source, first, declaration.last, "typedef using namespace static_assert") < 0)
            declaration.kind = PXF_EMU_VARIABLE;
    }
    declaration.last = PXF_MAX(first, PXF_MIN(declaration.last, end - 1));
    return declaration;
}

/* If a namespace or a linkage block starts here, its brace; else -1. */
static int scope_brace(const pxf_emu_source *source, int at, int end)
{
    if (pxf_emu_is(source, at, "extern") && source->tokens.at[at + 1].kind == PXF_TOKEN_QUOTED)
        return pxf_emu_is(source, at + 2, "{") ? at + 2 : -1;
    if (!pxf_emu_is(source, at + pxf_emu_is(source, at, "inline"), "namespace"))
        return -1;
    const int found = pxf_emu_find(source, at, end, "{ ;");
    return pxf_emu_is(source, found, "{") ? found : -1;
}

static pxf_status read_scope(pxf_emu_source *source, int first, int end, int scope, int depth);

static pxf_status enter_scope(pxf_emu_source *source, int at, int brace, int outer, int depth)
{
    pxf_emu_scope *scope = PXF_APPEND(source->scopes, source->scope_count);
    if (!scope)
        return PXF_ERROR_MEMORY;
    const int keyword = pxf_emu_find(source, at, brace, "namespace");
    *scope =
        (pxf_emu_scope){.outer = outer, .first = keyword < 0 ? brace : skip_decorations(source, keyword + 1)};
    for (scope->end = scope->first; scope->end < brace && !pxf_emu_is(source, scope->end, DECORATIONS);)
        scope->end++;
    return read_scope(source, brace + 1, pxf_emu_partner(source, brace), source->scope_count - 1, depth + 1);
}

static pxf_status read_scope(pxf_emu_source *source, int first, int end, int scope, int depth)
{
    if (depth > 256)
        return pxf_fail(PXF_ERROR_COMPILE, "namespaces are nested more than 256 deep");
    for (int at = first; at < end; at++) {
        const bool system = source->notes[at].origin == PXF_EMU_SYSTEM;
        const int brace = system ? -1 : scope_brace(source, at, end);
        if (system || pxf_emu_is(source, at, ";")) {
            at = PXF_MAX(at, pxf_emu_partner(source, at));
        } else if (brace >= 0) {
            PXF_TRY(enter_scope(source, at, brace, scope, depth));
            at = pxf_emu_partner(source, brace);
        } else {
            pxf_emu_declaration *declaration = PXF_APPEND(source->declarations, source->declaration_count);
            if (!declaration)
                return PXF_ERROR_MEMORY;
            *declaration = read_declaration(source, at, end);
            declaration->scope = scope;
            at = declaration->last;
        }
    }
    return PXF_OK;
}

pxf_status pxf_emu_find_declarations(pxf_emu_source *source)
{
    return read_scope(source, 0, source->tokens.count, -1, 0);
}
