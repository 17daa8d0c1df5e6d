/* A tokenizer for C++ that knows enough to find declarations. */
#include "jit/lexer.h"

#include <stdlib.h>
#include <string.h>

typedef struct lexer {
    const char *next, *file;
    int line;
    int depth, system_from; /* of includes: the current one, and the outermost system header or 0 */
    bool line_start;
} lexer;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool in_word(char c)
{
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' || (c & 0x80);
}

static void move_to(lexer *lex, const char *end)
{
    for (; lex->next < end; lex->next++)
        lex->line += *lex->next == '\n';
}

/* Just past `closer`, or at the end of the text. */
static const char *past(const char *from, const char *closer)
{
    const char *found = strstr(from, closer);
    return found ? found + strlen(closer) : from + strlen(from);
}

/* An unclosed literal ends with its line. */
static const char *quoted_end(const char *at)
{
    const char quote = *at++;
    for (; *at && *at != quote && *at != '\n'; at++)
        at += *at == '\\' && at[1];
    return at + (*at == quote);
}

static const char *raw_string_end(const char *quote)
{
    char closer[20] = ")";
    const size_t length = strcspn(quote + 1, "(\n");
    if (length + 3 > sizeof closer)
        return quoted_end(quote);
    memcpy(closer + 1, quote + 1, length);
    closer[length + 1] = '"';
    return past(quote + 1 + length, closer);
}

static const char *line_end(const char *at, bool in_comment)
{
    while (*at && *at != '\n') {
        in_comment |= at[0] == '/' && at[1] == '/';
        if (!in_comment && at[0] == '/' && at[1] == '*')
            at = past(at + 2, "*/");
        else if (!in_comment && *at == '"')
            at = quoted_end(at);
        else
            at += at[0] == '\\' && at[1] ? 2 : 1;
    }
    return at;
}

/* A line marker is `# LINE "FILE" FLAGS`: 1 enters a file, 2 returns to one, and 3 says it is a system
 * header. */
static void read_directive(lexer *lex)
{
    const char *at = lex->next + 1;
    move_to(lex, line_end(at, false));
    if (at[0] != ' ' || !is_digit(at[1]))
        return;
    char *rest;
    lex->line = (int)(strtol(at, &rest, 10) % 1000000000) - 1;
    if (rest[0] != ' ' || rest[1] != '"')
        return;
    lex->file = rest + 2;
    const char *flags = quoted_end(rest + 1);
    if (strncmp(flags, " 1", 2) == 0) {
        lex->depth++;
        if (!lex->system_from && strncmp(flags, " 1 3", 4) == 0)
            lex->system_from = lex->depth;
    } else if (strncmp(flags, " 2", 2) == 0 && lex->depth-- == lex->system_from) {
        lex->system_from = 0;
    }
}

static void skip_blanks(lexer *lex)
{
    for (;;) {
        const char *at = lex->next;
        if (*at == '\n') {
            lex->line_start = true;
            move_to(lex, at + 1);
        } else if (*at == ' ' || *at == '\\' || (*at > 0 && *at < ' ')) {
            lex->next++;
        } else if (at[0] == '/' && at[1] == '/') {
            move_to(lex, line_end(at, true));
        } else if (at[0] == '/' && at[1] == '*') {
            move_to(lex, past(at + 2, "*/"));
        } else if (*at == '#' && lex->line_start) {
            read_directive(lex);
        } else {
            return;
        }
    }
}

static const char *number_end(const char *at)
{
    while (in_word(*at) || *at == '.' || (*at == '\'' && in_word(at[1])))
        at += strchr("eEpP", *at) && (at[1] == '+' || at[1] == '-') ? 2 : 1;
    return at;
}

static const char *symbol_end(const char *at)
{
    if (!strchr("<>=!+-*/%&|^:.", *at))
        return at + 1;
    static const char triples[][4] = {"<<<", "<<=", ">>=", "..."};
    for (int i = 0; i < PXF_COUNT(triples); i++)
        if (strncmp(at, triples[i], 3) == 0)
            return at + 3;
    const bool pair = (at[1] == '=' && !strchr(":.", *at)) || (at[1] == *at && strchr("<+-&|:", *at)) ||
                      (at[0] == '-' && at[1] == '>');
    return at + 1 + pair;
}

static const char *token_end(const char *at, pxf_token_kind *kind)
{
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        *kind = PXF_TOKEN_NUMBER;
        return number_end(at);
    }
    const char *end = at;
    while (in_word(*end))
        end++;
    const pxf_token prefix = {.text = at, .length = (int)(end - at)};
    *kind = PXF_TOKEN_QUOTED;
    if (*end == '"' && pxf_token_is(&prefix, "R LR uR UR u8R"))
        return raw_string_end(end);
    if (end == at && (*end == '"' || *end == '\''))
        return quoted_end(end);
    *kind = end > at ? PXF_TOKEN_WORD : PXF_TOKEN_SYMBOL;
    return end > at ? end : symbol_end(at);
}

/* While a bracket is open, its `partner` is the open bracket around it. */
static void match_brackets(pxf_tokens *tokens)
{
    static const char openers[] = "([{", closers[] = ")]}";
    int open = -1;
    tokens->balanced = true;
    for (int i = 0; i < tokens->count; i++) {
        pxf_token *token = &tokens->at[i];
        const char *closer = token->kind == PXF_TOKEN_SYMBOL ? strchr(closers, *token->text) : NULL;
        if (token->kind == PXF_TOKEN_SYMBOL && strchr(openers, *token->text)) {
            token->partner = open;
            open = i;
        } else if (closer && *tokens->at[open].text == openers[closer - closers]) {
            token->partner = open;
            open = tokens->at[open].partner;
            tokens->at[token->partner].partner = i;
        } else if (closer) {
            tokens->balanced = false;
        }
    }
    while (open >= 0) {
        const int outer = tokens->at[open].partner;
        tokens->at[open].partner = open;
        tokens->balanced = false;
        open = outer;
    }
}

pxf_status pxf_tokenize(const char *source, pxf_tokens *tokens)
{
    lexer lex = {.next = source, .file = "", .line = 1, .line_start = true};
    pxf_token *all = NULL;
    *tokens = (pxf_tokens){0};
    for (int count = -1, capacity = 0;; count++) {
        if (count + 2 > capacity) {
            capacity = capacity * 2 + 1024;
            pxf_token *grown = capacity < 1 << 28 ? realloc(all, capacity * sizeof *all) : NULL;
            if (!grown) {
                free(all);
                return pxf_out_of_memory();
            }
            all = grown;
        }
        skip_blanks(&lex);
        pxf_token *token = &all[count + 1];
        *token = (pxf_token){.text = count < 0 ? "" : lex.next,
                             .file = lex.file,
                             .line = lex.line,
                             .partner = count,
                             .system = lex.system_from != 0};
        if (count < 0)
            continue;
        if (!*lex.next) {
            *tokens = (pxf_tokens){.at = all + 1, .count = count};
            match_brackets(tokens);
            return PXF_OK;
        }
        move_to(&lex, token_end(lex.next, &token->kind));
        token->length = (int)(lex.next - token->text);
        lex.line_start = false;
    }
}

void pxf_tokens_free(pxf_tokens *tokens)
{
    if (tokens->at)
        free(tokens->at - 1);
    *tokens = (pxf_tokens){0};
}

bool pxf_token_is(const pxf_token *token, const char *choices)
{
    for (const char *choice = choices; token->length > 0; choice++) {
        int same = 0;
        while (same < token->length && choice[same] == token->text[same])
            same++;
        choice += same;
        if (same == token->length && (*choice == ' ' || !*choice))
            return true;
        while (*choice && *choice != ' ')
            choice++;
        if (!*choice)
            break;
    }
    return false;
}

int pxf_tokens_close_angle(const pxf_tokens *tokens, int open)
{
    int depth = 0;
    for (int i = open; i < tokens->count; i = tokens->at[i].partner + 1) {
        const pxf_token *token = &tokens->at[i];
        if (token->partner < i || pxf_token_is(token, ";"))
            break;
        depth += pxf_token_is(token, "<") - pxf_token_is(token, ">");
        if (depth == 0)
            return i;
    }
    return open;
}
