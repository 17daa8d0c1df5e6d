/* Finds the kernels that can run a whole row of blocks as one loop, which the compiler can vectorise.
 *
 * Such a kernel never waits, has no shared memory, and uses blockIdx.x and threadIdx.x only in the sum
 * `blockIdx.x * blockDim.x + threadIdx.x`. It cannot tell if blockIdx.x stays 0 while threadIdx.x counts the
 * whole row. Whatever could tell is said to know blocks, as is whatever names something that does. */
#include "emulate/source.h"

static bool is_x_of(const pxf_emu_source *source, int at, const char *variable)
{
    return pxf_emu_is(source, at, variable) && pxf_emu_is(source, at + 1, ".") &&
           pxf_emu_is(source, at + 2, "x");
}

/* Each of these returns the token after what it matches, or -1, which matches nothing. */
static int skip_cast(const pxf_emu_source *source, int at)
{
    int end = at + 1;
    while (pxf_emu_is(source, end, "int unsigned long size_t uint int32_t uint32_t int64_t uint64_t"))
        end++;
    return pxf_emu_is(source, at, "(") && end > at + 1 && pxf_emu_is(source, end, ")") ? end + 1 : at;
}

static int match_factors(const pxf_emu_source *source, int at, const char *between)
{
    const bool found = (is_x_of(source, at, "blockIdx") && is_x_of(source, at + 4, "blockDim")) ||
                       (is_x_of(source, at, "blockDim") && is_x_of(source, at + 4, "blockIdx"));
    return found && pxf_emu_is(source, at + 3, between) ? at + 7 : -1;
}

static int match_product(const pxf_emu_source *source, int at)
{
    at = skip_cast(source, at);
    const bool call = pxf_emu_is(source, at, "__mul24 __umul24");
    if (!pxf_emu_is(source, at + call, "("))
        return match_factors(source, at, "*");
    const int end = match_factors(source, at + call + 1, call ? "," : "*");
    return pxf_emu_is(source, end, ")") ? end + 1 : -1;
}

static int match_sum(const pxf_emu_source *source, int at)
{
    if (!pxf_emu_is(source, at - 1, "= ( [ { , + ? : < <= >= == != && || return"))
        return -1;
    int end = match_product(source, at);
    if (pxf_emu_is(source, end, "+"))
        end = is_x_of(source, end + 1, "threadIdx") ? end + 4 : -1;
    else
        end = is_x_of(source, at, "threadIdx") && pxf_emu_is(source, at + 3, "+")
                  ? match_product(source, at + 4)
                  : -1;
    return pxf_emu_is(source, end, "; , ) ] } + - < > <= >= == != :") ? end : -1;
}

static bool knows_blocks(const pxf_emu_source *source, const pxf_emu_declaration *declaration)
{
    const bool is_users = source->notes[declaration->first].origin == PXF_EMU_USER;
    for (int at = declaration->first; at <= declaration->last; at++) {
        const int end = is_users ? match_sum(source, at) : -1;
        at = end < 0 ? at : end - 1;
        const bool is_service =
            !is_users && (pxf_emu_is(source, at - 1, "->") ||
                          (pxf_emu_is(source, at - 1, "*") && pxf_emu_is(source, at + 1, ")")));
        if ((pxf_emu_word_at(source, at)->knows_blocks && !is_service) ||
            (!is_users && pxf_emu_is(source, at, "away")))
            return true;
        if (is_users && (pxf_emu_is(source, at, "__shared__ volatile") ||
                         (pxf_emu_is(source, at, "threadIdx blockIdx") &&
                          !(pxf_emu_is(source, at + 1, ".") && pxf_emu_is(source, at + 2, "y z")))))
            return true;
    }
    return false;
}

static void mark(pxf_emu_source *source, pxf_emu_declaration *declaration)
{
    declaration->knows_blocks = true;
    int at = declaration->specifiers, name = declaration->name;
    if (name >= 0)
        pxf_emu_word_at(source, name)->knows_blocks = true;
    while (declaration->kind != PXF_EMU_FUNCTION &&
           (name = pxf_emu_next_declarator(source, &at, declaration->last)) >= 0)
        pxf_emu_word_at(source, name)->knows_blocks = true;
}

/* Whether a function that knows blocks might be called without being named. */
static bool has_unnamed_calls(const pxf_emu_source *source, const pxf_emu_declaration *function)
{
    for (int at = 0; at < source->tokens.count; at++) {
        if (source->notes[at].removed || source->notes[at].origin != PXF_EMU_USER)
            continue;
        if (pxf_emu_is(source, at, "virtual") ||
            (function->kind == PXF_EMU_FUNCTION &&
             source->notes[at].word == source->notes[function->name].word &&
             !pxf_emu_is(source, at + 1, "( <")))
            return true;
    }
    return pxf_emu_is(source, function->name, "operator");
}

bool pxf_emu_find_who_knows_blocks(pxf_emu_source *source)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (int i = 0; i < source->declaration_count; i++) {
            pxf_emu_declaration *declaration = &source->declarations[i];
            if (!declaration->kept || declaration->knows_blocks || !knows_blocks(source, declaration))
                continue;
            const bool is_kernel =
                pxf_emu_find(source, declaration->first, declaration->last, "__global__") >= 0;
            if (!is_kernel && source->notes[declaration->first].origin == PXF_EMU_USER &&
                has_unnamed_calls(source, declaration))
                return false;
            mark(source, declaration);
            grew = true;
        }
    }
    return true;
}
