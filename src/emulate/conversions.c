/* A float that is out of an integer's range is clamped by the GPU, and not by the CPU. Casts can be seen in
 * the tokens, but only the compiler knows where a float is converted implicitly, so its warnings are read. */
#include "emulate/rewrite.h"
#include "emulate/source.h"

#include <stdlib.h>
#include <string.h>

#define COMPOUND_ASSIGNMENTS "+= -= *= /= %= &= |= ^= <<= >>="

static const char *holds(const char *start, const char *end, const char *words)
{
    return memmem(start, end - start, words, strlen(words));
}

/* Wraps the whole argument, initialiser, returned value or right-hand side that holds the token. */
static void wrap_expression(pxf_emu_source *source, int at)
{
    int first =
        PXF_MIN(at, pxf_emu_partner(source, at)) + pxf_emu_is(source, at, "= return " COMPOUND_ASSIGNMENTS);
    while (first > 0 && !pxf_emu_is(source, first - 1, "( [ { } , ; = return " COMPOUND_ASSIGNMENTS))
        first = PXF_MIN(first - 1, pxf_emu_partner(source, first - 1));
    int end = first;
    while (end < source->tokens.count && !pxf_emu_is(source, end, ") ] } , ;"))
        end = pxf_emu_partner(source, end) + 1;
    if (end == first || pxf_emu_is(source, first - 1, "} ; " COMPOUND_ASSIGNMENTS) ||
        source->notes[first].wrapped)
        return;
    source->notes[first].wrapped = true;
    pxf_text_add(pxf_emu_before(source, first), "pxf_emu::implicit(");
    pxf_text_add(pxf_emu_after(source, end - 1), ")");
}

static long column_of(const pxf_emu_source *source, const pxf_token *token)
{
    const char *newline = memrchr(source->text, '\n', token->text - source->text);
    return token->text - (newline ? newline : source->text - 1);
}

/* Reads "FILE:LINE:COLUMN", which ends at `end`. */
static void follow_warning(pxf_emu_source *source, const char *start, const char *end)
{
    const char *column = memrchr(start, ':', end - start);
    const char *line = column ? memrchr(start, ':', column - start) : NULL;
    if (!line)
        return;
    const long line_number = strtol(line + 1, NULL, 10), column_number = strtol(column + 1, NULL, 10);
    for (int at = 0; at < source->tokens.count; at++) {
        const pxf_token *token = &source->tokens.at[at];
        if (token->line == line_number && source->notes[at].origin == PXF_EMU_USER &&
            column_of(source, token) == column_number && strncmp(token->file, start, line - start) == 0)
            wrap_expression(source, at);
    }
}

/* GCC gives the same warning for a double that becomes a float. */
static bool is_to_integer(const char *warning, const char *end)
{
    return holds(warning, end, "[-Wfloat-conversion]") && !holds(warning, end, " to 'float'") &&
           !holds(warning, end, "'float'} may");
}

pxf_status pxf_emu_clamp_conversions(const char *rewritten, const char *log, pxf_text *output)
{
    pxf_emu_source source;
    pxf_status status = pxf_emu_source_open(rewritten, &source);
    for (const char *line = log, *end; status == PXF_OK && (end = strchr(line, '\n')); line = end + 1) {
        const char *warning = holds(line, end, ": warning: ");
        if (warning && is_to_integer(warning, end))
            follow_warning(&source, line, warning);
    }
    if (status == PXF_OK && source.inserted.length + source.inserted.failed > 0)
        status = pxf_emu_source_write(&source, output);
    pxf_emu_source_close(&source);
    return status;
}
