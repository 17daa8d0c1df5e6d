/* Parsing and evaluating the arguments of a stage. */
#include "chain/expression.h"

#include "core/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static int word_length(const char *text)
{
    return (int)strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
}

char pxf_cursor_peek(pxf_cursor *cursor)
{
    for (;; cursor->at += 2) {
        cursor->at += (int)strspn(cursor->text + cursor->at, " \t\r\n");
        if (strncmp(cursor->text + cursor->at, PXF_NO_BREAK_SPACE, 2) != 0)
            return cursor->text[cursor->at];
    }
}

bool pxf_cursor_take(pxf_cursor *cursor, char wanted)
{
    bool found = pxf_cursor_peek(cursor) == wanted;
    cursor->at += found;
    return found;
}

pxf_status pxf_cursor_expect(pxf_cursor *cursor, char wanted, const char *where)
{
    return pxf_cursor_take(cursor, wanted) ? PXF_OK
                                           : pxf_fail(PXF_ERROR_CHAIN, "expected '%c' %s", wanted, where);
}

int pxf_cursor_word(pxf_cursor *cursor)
{
    pxf_cursor_peek(cursor);
    return word_length(cursor->text + cursor->at);
}

pxf_status pxf_cursor_copy(pxf_cursor *cursor, int length, char **copy)
{
    *copy = strndup(cursor->text + cursor->at, (size_t)length);
    cursor->at += length;
    return *copy ? PXF_OK : pxf_out_of_memory();
}

pxf_status pxf_cursor_key(pxf_cursor *cursor, char **key)
{
    int length = pxf_cursor_word(cursor);
    pxf_cursor after = {.text = cursor->text, .at = cursor->at + length};
    *key = NULL;
    if (!length || !pxf_cursor_take(&after, '='))
        return PXF_OK;
    PXF_TRY(pxf_cursor_copy(cursor, length, key));
    cursor->at = after.at;
    return PXF_OK;
}

/* A backslash escapes only a quote or another backslash, so that a Windows path reads as typed. */
static pxf_status parse_text(pxf_cursor *cursor, pxf_expression *expression)
{
    pxf_text text = {0};
    const char *c = cursor->text + cursor->at + 1;
    for (pxf_text_add(&text, ""); *c && *c != '"'; c++) {
        c += *c == '\\' && (c[1] == '"' || c[1] == '\\');
        pxf_text_append(&text, c, 1);
    }
    expression->kind = PXF_EXPRESSION_TEXT;
    expression->text = text.data;
    if (!*c)
        return pxf_fail(PXF_ERROR_CHAIN, "this string has no closing quote");
    cursor->at = (int)(c + 1 - cursor->text);
    return pxf_text_status(&text);
}

static pxf_status parse_number(pxf_cursor *cursor, pxf_expression *expression)
{
    const char *start = cursor->text + cursor->at, *end;
    expression->number = pxf_parse_number(start, &end);
    end += *end == 'f' && end > start; /* as in C */
    if (end == start || word_length(end) || *end == '.' || !isfinite(expression->number))
        return pxf_fail(PXF_ERROR_CHAIN, "this is not a number%s",
                        end > start && *end == 'x' ? "; write a size as 800, 600" : "");
    return pxf_cursor_copy(cursor, (int)(end - start), &expression->text);
}

static pxf_status parse_name(pxf_cursor *cursor, pxf_expression *expression)
{
    const char *start = cursor->text + cursor->at;
    int length = word_length(start);
    while (start[length] == '.' && word_length(start + length + 1))
        length += 1 + word_length(start + length + 1);
    PXF_TRY(pxf_cursor_copy(cursor, length, &expression->text));
    bool call = pxf_cursor_take(cursor, '(');
    expression->kind = call ? PXF_EXPRESSION_CALL : PXF_EXPRESSION_NAME;
    return call ? pxf_expression_parse_items(cursor, ')', expression) : PXF_OK;
}

static pxf_status parse_list(pxf_cursor *cursor, char close, pxf_expression *expression)
{
    expression->kind = PXF_EXPRESSION_LIST;
    PXF_TRY(pxf_expression_parse_items(cursor, close, expression));
    if (expression->count == 1 && !expression->items->key) {
        pxf_expression *inner = expression->items;
        *expression = *inner;
        free(inner);
    }
    return PXF_OK;
}

static pxf_status deepen(pxf_cursor *cursor)
{
    if (++cursor->depth > PXF_MAX_NESTING)
        return pxf_fail(PXF_ERROR_CHAIN, "brackets and operators nest at most %d deep", PXF_MAX_NESTING);
    return PXF_OK;
}

/* Makes `expression` the first operand of `symbol`, and gives the second. */
static pxf_status begin_operation(pxf_cursor *cursor, pxf_expression *expression, char symbol,
                                  pxf_expression **second)
{
    PXF_TRY(deepen(cursor));
    pxf_expression *items = calloc(2, sizeof *items);
    if (!items)
        return pxf_out_of_memory();
    items[0] = *expression;
    *expression = (pxf_expression){
        .kind = PXF_EXPRESSION_OPERATOR, .at = items[0].at, .symbol = symbol, .count = 2, .items = items};
    *second = &items[1];
    cursor->at++;
    return PXF_OK;
}

static pxf_status parse_operand(pxf_cursor *cursor, pxf_expression *expression)
{
    char next = pxf_cursor_peek(cursor);
    expression->at = cursor->at;
    if (next == '-' || next == '+') {
        PXF_TRY(begin_operation(cursor, expression, next, &expression));
        return parse_operand(cursor, expression);
    }
    if (next == '"')
        return parse_text(cursor, expression);
    if (is_digit(next) || next == '.')
        return parse_number(cursor, expression);
    if (pxf_cursor_word(cursor))
        return parse_name(cursor, expression);
    if (pxf_cursor_take(cursor, '(') || pxf_cursor_take(cursor, '['))
        return parse_list(cursor, next == '(' ? ')' : ']', expression);
    bool quote = next == '\'' || strncmp(cursor->text + cursor->at, "\xe2\x80\x9c", 3) == 0;
    return pxf_fail(PXF_ERROR_CHAIN, "expected a value%s",
                    quote ? "; strings take straight double quotes" : "");
}

static pxf_status parse_level(pxf_cursor *cursor, pxf_expression *expression, bool sum)
{
    int depth = cursor->depth;
    for (pxf_expression *operand = expression;;) {
        PXF_TRY(sum ? parse_level(cursor, operand, false) : parse_operand(cursor, operand));
        char next = pxf_cursor_peek(cursor);
        if (!next || !strchr(sum ? "+-" : "*/%", next))
            break;
        PXF_TRY(begin_operation(cursor, expression, next, &operand));
    }
    cursor->depth = depth;
    return PXF_OK;
}

pxf_status pxf_expression_parse(pxf_cursor *cursor, pxf_expression *expression)
{
    return parse_level(cursor, expression, true);
}

pxf_status pxf_expression_parse_items(pxf_cursor *cursor, char close, pxf_expression *expression)
{
    PXF_TRY(deepen(cursor));
    while (pxf_cursor_peek(cursor) != close) {
        char *key;
        pxf_expression *item = PXF_APPEND(expression->items, expression->count);
        if (!item)
            return PXF_ERROR_MEMORY;
        PXF_TRY(pxf_cursor_key(cursor, &key));
        pxf_status status = pxf_expression_parse(cursor, item);
        item->key = key;
        PXF_TRY(status);
        if (!pxf_cursor_take(cursor, ','))
            break;
    }
    cursor->depth--;
    return pxf_cursor_expect(cursor, close, "or ','");
}

void pxf_expression_free(pxf_expression *expression)
{
    for (int i = 0; i < expression->count; i++)
        pxf_expression_free(&expression->items[i]);
    free(expression->items);
    free(expression->key);
    free(expression->text);
    *expression = (pxf_expression){0};
}

pxf_status pxf_expression_evaluate(const pxf_expression *expression, pxf_lookup *lookup, void *data,
                                   double *value)
{
    if (expression->kind == PXF_EXPRESSION_NUMBER) {
        *value = expression->number;
        return PXF_OK;
    }
    if (lookup && (expression->kind == PXF_EXPRESSION_NAME || expression->kind == PXF_EXPRESSION_CALL))
        return lookup(data, expression, value);
    if (expression->kind != PXF_EXPRESSION_OPERATOR)
        return pxf_fail(PXF_ERROR_CHAIN, "expected a number");

    double a, b;
    PXF_TRY(pxf_expression_evaluate(&expression->items[0], lookup, data, &a));
    PXF_TRY(pxf_expression_evaluate(&expression->items[1], lookup, data, &b));
    char symbol = expression->symbol;
    *value = symbol == '+'   ? a + b
             : symbol == '-' ? a - b
             : symbol == '*' ? a * b
             : symbol == '/' ? a / b
                             : fmod(a, b);
    return isfinite(*value) ? PXF_OK
                            : pxf_fail(PXF_ERROR_CHAIN, "this arithmetic overflows or divides by zero");
}
