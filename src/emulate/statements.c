/* The rewriting that looks at a few tokens at a time. */
#include "emulate/source.h"

#include <string.h>

#define INTEGER_KEYWORDS "unsigned signed char short int long"
#define ASSIGNMENTS "= += -= *= /= %= &= |= ^= <<= >>="

static void replace(pxf_emu_source *source, int first, int last, const char *text)
{
    pxf_emu_remove(source, first, last);
    pxf_text_add(pxf_emu_before(source, first), text);
}

static int statement_start(const pxf_emu_source *source, int at)
{
    while (at > 0 && !pxf_emu_is(source, at - 1, "; { }"))
        at--;
    return at;
}

/* An extern declaration may be repeated, but the definition that it becomes may not. */
static bool repeats_shared(pxf_emu_source *source, int name, const pxf_emu_declaration *declaration)
{
    pxf_emu_word *word = pxf_emu_word_at(source, name);
    const bool repeats = word->shared_in_scope == declaration->scope + 2;
    word->shared_in_scope = declaration->scope + 2;
    return repeats;
}

/* `extern __shared__ T name[];` becomes a reference to the one buffer. Returns false for other shared memory.
 */
static bool rewrite_shared(pxf_emu_source *source, int at, const pxf_emu_declaration *in_namespace,
                           bool checked)
{
    const int first = statement_start(source, at), end = pxf_emu_find(source, at, source->tokens.count, ";");
    const int keyword = pxf_emu_find(source, first, end, "extern");
    if (keyword < 0) {
        /* No array is as large as the checked alignment, so each has unused memory on both sides. */
        replace(source, at, at,
                checked ? "thread_local __attribute__((aligned(65536)))"
                        : "thread_local __attribute__((aligned(64)))");
        return false;
    }
    replace(source, at, at, in_namespace ? "static thread_local" : "");
    pxf_emu_remove(source, keyword, keyword + (source->tokens.at[keyword + 1].kind == PXF_TOKEN_QUOTED));
    for (int cursor = first, name; (name = pxf_emu_next_declarator(source, &cursor, end)) >= 0;) {
        const pxf_token *token = &source->tokens.at[name];
        if (in_namespace && repeats_shared(source, name, in_namespace)) {
            pxf_text_print(pxf_emu_after(source, name), "pxf_emu_repeated_%d", name);
            pxf_emu_remove(source, name, name);
        }
        pxf_text_add(pxf_emu_before(source, name), "(&");
        pxf_text_add(pxf_emu_after(source, name), ")");
        if (in_namespace) /* the label keeps the reference from being taken for a shared variable */
            pxf_text_print(pxf_emu_before(source, cursor), "__asm__(\"pxf_emu_reference_%d\")", name);
        pxf_text_print(pxf_emu_before(source, cursor), "= (decltype(%.*s))*pxf_emu::dynamic_shared()",
                       token->length, token->text);
    }
    return true;
}

/* Assembly that says nothing is only a hint to the optimiser. Any other is refused if a thread reaches it. */
static void rewrite_assembly(pxf_emu_source *source, int at)
{
    const int open = at + 1 + pxf_emu_is(source, at + 1, "volatile __volatile__ __volatile");
    if (!pxf_emu_is(source, open, "("))
        return;
    const bool empty =
        pxf_emu_is(source, open + 1, "\"\"") && source->tokens.at[open + 2].kind != PXF_TOKEN_QUOTED;
    replace(source, at, pxf_emu_partner(source, open),
            empty ? "(void)0" : "pxf_emu::refuse(\"inline PTX (asm)\")");
}

static bool names_integer(const pxf_emu_source *source, int at)
{
    const pxf_token *token = &source->tokens.at[at];
    return pxf_emu_is(source, at, INTEGER_KEYWORDS " uchar ushort uint ulong size_t") ||
           (token->length > 5 && memmem(token->text, 4, "int", 3) &&
            memcmp(token->text + token->length - 2, "_t", 2) == 0);
}

/* Whether [first, end) could be the plain name of an integer type. */
static bool may_be_integer(const pxf_emu_source *source, int first, int end)
{
    for (int at = first; at < end; at++)
        if (!(pxf_emu_is_word(source, at) || pxf_emu_is(source, at, "::")) ||
            pxf_emu_is(source, at, "float double bool void const"))
            return false;
    return first < end;
}

static void insert_clamping(const pxf_emu_source *source, int first, int end, pxf_text *text)
{
    pxf_text_add(text, "(pxf_emu::via<");
    pxf_emu_spell(source, first, end, text);
    pxf_text_add(text, ">)");
}

/* Sends the operand between a pair of parentheses through via<type>. */
static void clamp_operand(pxf_emu_source *source, int first, int end, int open)
{
    pxf_text *text = pxf_emu_after(source, open);
    insert_clamping(source, first, end, text);
    pxf_text_add(text, "(");
    pxf_text_add(pxf_emu_before(source, pxf_emu_partner(source, open)), ")");
}

/* Whether the parenthesis opens a cast, and not a call, a condition, parameters or a plain expression. */
static bool opens_cast(const pxf_emu_source *source, int open)
{
    const int close = pxf_emu_partner(source, open);
    if (!may_be_integer(source, open + 1, close) || pxf_emu_is(source, open - 1, "]") ||
        (pxf_emu_is_word(source, open - 1) && !pxf_emu_is(source, open - 1, "return else")))
        return false;
    if (pxf_emu_is(source, close + 1, "( - + *"))
        return names_integer(source, close - 1) ||
               (pxf_emu_is(source, close + 1, "(") && pxf_emu_word_at(source, close - 1)->is_type);
    return source->tokens.at[close + 1].kind == PXF_TOKEN_NUMBER ||
           (pxf_emu_is_word(source, close + 1) &&
            !pxf_emu_is(source, close + 1,
                        "const volatile noexcept override final throw try __attribute__ and or xor bitand "
                        "bitor not_eq"));
}

static void rewrite_cast(pxf_emu_source *source, int at)
{
    if (pxf_emu_is(source, at, "(") && opens_cast(source, at)) {
        const int close = pxf_emu_partner(source, at);
        insert_clamping(source, at + 1, close, pxf_emu_after(source, close));
    } else if (pxf_emu_is(source, at, "static_cast")) {
        const int close = pxf_tokens_close_angle(&source->tokens, at + 1);
        if (may_be_integer(source, at + 2, close) && pxf_emu_is(source, close + 1, "("))
            clamp_operand(source, at + 2, close, close + 1);
    } else if (pxf_emu_is(source, at + 1, "(") && names_integer(source, at) &&
               pxf_emu_is(source, at - 1, ASSIGNMENTS " ( [ , ? : + - / % | ^ << == != <= >= return") &&
               !pxf_emu_is(source, at + 2, ") * & float double void const " INTEGER_KEYWORDS)) {
        clamp_operand(source, at, at + 1, at + 1);
    }
}

/* Remembers the names that typedefs, aliases and template parameters give to types. */
static void note_type(pxf_emu_source *source, int at)
{
    int name = at + 1;
    if (pxf_emu_is(source, at, "typedef"))
        name = pxf_emu_next_declarator(source, &at, source->tokens.count);
    else if (!pxf_emu_is(source, at + 2, "= , >"))
        return;
    if (name >= 0)
        pxf_emu_word_at(source, name)->is_type = true;
}

static bool is_volatile(const pxf_emu_source *source, int first, int last)
{
    for (int at = first; at <= last; at++)
        if (pxf_emu_is(source, at, "volatile") || pxf_emu_word_at(source, at)->volatile_until > at)
            return true;
    return false;
}

/* See in_step() in the device headers. `at` may start a statement `v[i] = e;` or `((volatile T *)p)[i] = e;`.
 */
static void rewrite_volatile_store(pxf_emu_source *source, int at)
{
    const int index = pxf_emu_partner(source, at) + 1;
    if (!pxf_emu_is(source, index, "[") || !pxf_emu_is(source, at - 1, "; { } ) else") ||
        !is_volatile(source, at, index - 1))
        return;
    int assignment = index;
    while (pxf_emu_is(source, assignment, "["))
        assignment = pxf_emu_partner(source, assignment) + 1;
    const int end = pxf_emu_find(source, assignment, source->tokens.count, "; ,");
    if (!pxf_emu_is(source, assignment, ASSIGNMENTS) || pxf_emu_is(source, assignment + 1, "{") ||
        !pxf_emu_is(source, end, ";"))
        return;
    pxf_text_add(pxf_emu_after(source, assignment), "pxf_emu::in_step(");
    pxf_text_add(pxf_emu_before(source, end), "), pxf_emu::converge()");
}

/* A loop on volatile memory may be waiting for another thread, which must get its turn. */
static void rewrite_volatile_loop(pxf_emu_source *source, int open)
{
    const bool declares = pxf_emu_is_word(source, open + 1) && pxf_emu_is_word(source, open + 2);
    if (pxf_emu_is(source, open, "(") && !declares &&
        is_volatile(source, open, pxf_emu_partner(source, open)))
        pxf_text_add(pxf_emu_after(source, open), "pxf_emu::poll(),");
}

static void note_volatile(pxf_emu_source *source, int at, int until)
{
    const int name = pxf_emu_next_declarator(source, &at, source->tokens.count);
    if (name >= 0 && !pxf_emu_is(source, name + 1, "*"))
        pxf_emu_word_at(source, name)->volatile_until = until;
}

static void rewrite_user_token(pxf_emu_source *source, int at, const pxf_emu_declaration *declaration)
{
    if (pxf_emu_is(source, at, "asm __asm__ __asm"))
        rewrite_assembly(source, at);
    else if (pxf_emu_is(source, at, "typedef using typename class"))
        note_type(source, at);
    else if (pxf_emu_is(source, at, "volatile"))
        note_volatile(source, at,
                      declaration->kind == PXF_EMU_VARIABLE ? source->tokens.count : declaration->last);
    else if (pxf_emu_is(source, at, "while"))
        rewrite_volatile_loop(source, at + 1);
    else if (pxf_emu_is_word(source, at) || pxf_emu_is(source, at, "(")) {
        rewrite_cast(source, at);
        rewrite_volatile_store(source, at);
    }
}

static void remove_qualifier(pxf_emu_source *source, int at)
{
    if (pxf_emu_is(source, at, "__global__ __device__ __host__ __constant__ __managed__") ||
        (pxf_emu_is(source, at, "__noinline__") && !pxf_emu_is(source, at + 1, ") , ]")))
        pxf_emu_remove(source, at, at);
    else if (pxf_emu_is(source, at, "__launch_bounds__") && pxf_emu_is(source, at + 1, "("))
        pxf_emu_remove(source, at, pxf_emu_partner(source, at + 1));
}

bool pxf_emu_rewrite_statements(pxf_emu_source *source, bool checked)
{
    bool dynamic_shared = false;
    const pxf_emu_declaration *declaration = source->declarations;
    for (int at = 0, left = source->declaration_count; at < source->tokens.count; at++) {
        for (; left > 0 && declaration->last < at; left--)
            declaration++;
        if (source->notes[at].removed || source->notes[at].origin == PXF_EMU_BUILT_IN)
            continue;
        const bool inside = left > 0 && declaration->first <= at;
        if (pxf_emu_is(source, at, "__shared__"))
            dynamic_shared |= rewrite_shared(
                source, at, inside && declaration->kind == PXF_EMU_VARIABLE ? declaration : NULL, checked);
        else if (inside)
            rewrite_user_token(source, at, declaration);
        remove_qualifier(source, at);
    }
    return dynamic_shared;
}
