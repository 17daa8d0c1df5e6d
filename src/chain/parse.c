/* A chain's text, as steps. */
#include "chain/option.h"
#include "filters/user.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct parser {
    pxf_script *script;
    pxf_cursor cursor;
    int step_count;
} parser;

static pxf_status parse_steps(parser *p, pxf_steps *steps);

/* Takes in0, in1, ... if one comes next. */
static bool take_input(pxf_cursor *cursor, int *input)
{
    if (pxf_cursor_word(cursor) != 3)
        return false;
    const char *word = cursor->text + cursor->at;
    if (strncmp(word, "in", 2) != 0 || word[2] < '0' || word[2] >= '0' + PXF_MAX_INPUTS)
        return false;
    *input = word[2] - '0';
    cursor->at += 3;
    return true;
}

static pxf_status parse_image(parser *p, pxf_step *step, int index)
{
    pxf_cursor *cursor = &p->cursor;
    step->options[index] = 1;
    if (take_input(cursor, &step->images[index].input))
        return PXF_OK;
    if (!pxf_cursor_take(cursor, '['))
        return pxf_fail(PXF_ERROR_CHAIN, "%s: %s is an input, in0 to in%d, or a chain in brackets",
                        step->name, step->filter->info.options[index].name, PXF_MAX_INPUTS - 1);
    if (++cursor->depth > PXF_MAX_NESTING)
        return pxf_fail(PXF_ERROR_CHAIN, "brackets nest at most %d deep", PXF_MAX_NESTING);
    PXF_TRY(parse_steps(p, &step->images[index]));
    cursor->depth--;
    return pxf_cursor_expect(cursor, ']', "or '|'");
}

/* Which option the next value is for. `*position` counts values without a name, and is -1 after one with. */
static pxf_status choose_option(parser *p, const pxf_step *step, int *position, int *index)
{
    char *key;
    PXF_TRY(pxf_cursor_key(&p->cursor, &key));
    if (key) {
        pxf_status status = pxf_option_find(step->filter, key, index);
        free(key);
        *position = -1;
        return status;
    }
    if (*position < 0)
        return pxf_fail(PXF_ERROR_CHAIN, "%s: a value without a name cannot follow one with a name",
                        step->name);
    if (*position == step->filter->info.option_count)
        return pxf_fail(PXF_ERROR_CHAIN, "too many values: %s takes %d", step->name, *position);
    *index = (*position)++;
    return PXF_OK;
}

static pxf_status parse_options(parser *p, pxf_step *step)
{
    pxf_cursor *cursor = &p->cursor;
    unsigned given = 0;
    for (int position = 0; pxf_cursor_peek(cursor) != ')' && pxf_cursor_peek(cursor);) {
        int at = cursor->at, index = 0;
        pxf_status status = choose_option(p, step, &position, &index);
        if (status == PXF_OK && given >> index & 1)
            status = pxf_fail(PXF_ERROR_CHAIN, "%s: %s is given twice", step->name,
                              step->filter->info.options[index].name);
        if (status != PXF_OK) {
            cursor->at = at;
            return status;
        }
        given |= 1U << index;
        bool image = step->filter->info.options[index].kind == PXF_OPTION_IMAGE;
        PXF_TRY(image ? parse_image(p, step, index) : pxf_option_parse(cursor, step, index));
        if (!pxf_cursor_take(cursor, ','))
            break;
    }
    return pxf_cursor_expect(cursor, ')', "or ','");
}

static pxf_status parse_filter(parser *p, pxf_step *step)
{
    for (int i = 0; i < step->filter->info.option_count; i++)
        step->options[i] = (float)step->filter->info.options[i].value;
    if (pxf_cursor_take(&p->cursor, '('))
        PXF_TRY(parse_options(p, step));
    pxf_status status = pxf_options_check(step);
    if (status != PXF_OK)
        p->cursor.at = step->at;
    return status;
}

static pxf_status parse_call(pxf_cursor *cursor, pxf_expression *call)
{
    call->kind = PXF_EXPRESSION_LIST;
    return pxf_cursor_take(cursor, '(') ? pxf_expression_parse_items(cursor, ')', call) : PXF_OK;
}

static pxf_status parse_external(parser *p, pxf_step *step)
{
    int at = step->at;
    step->filter = NULL;
    PXF_TRY(parse_call(&p->cursor, &step->call));
    pxf_status status = p->script->external->bind(p->script->context, step->name, &step->call,
                                                  &p->script->common, &at, &step->bound);
    if (status != PXF_OK)
        p->cursor.at = at;
    return status;
}

/* Whether the arguments at the cursor are a raw kernel's. */
static bool mentions_image(pxf_cursor cursor)
{
    static const char *const images[] = {"src", "dst", "img", "tex", "buffer"};
    pxf_expression call = {0};
    bool found = false;
    (void)parse_call(&cursor, &call);
    for (int i = 0; i < call.count; i++)
        for (int k = 0; k < PXF_COUNT(images) && call.items[i].text; k++) {
            size_t length = strcspn(call.items[i].text, ".");
            found |= length == strlen(images[k]) && strncmp(call.items[i].text, images[k], length) == 0;
        }
    pxf_expression_free(&call);
    return found;
}

/* A name may have a file's or a namespace's before it, and a template's arguments behind. */
static int name_length(const char *text)
{
    int length = 0;
    for (int angles = 0; text[length]; length++) {
        char c = text[length];
        if (!angles &&
            (strchr(" \t\r\n()[]|@,=\">", c) || strncmp(text + length, PXF_NO_BREAK_SPACE, 2) == 0))
            break;
        angles += (c == '<') - (c == '>');
    }
    return length;
}

static pxf_status parse_label(parser *p, pxf_step *step)
{
    int length = pxf_cursor_word(&p->cursor), at = p->cursor.at;
    if (!length)
        return pxf_fail(PXF_ERROR_CHAIN, "expected a label after '@'");
    PXF_TRY(pxf_cursor_copy(&p->cursor, length, &step->label));
    const pxf_step *other;
    for (int i = 0; (other = pxf_script_step(p->script, i)); i++)
        if (other != step && other->label && strcmp(other->label, step->label) == 0) {
            p->cursor.at = at;
            return pxf_fail(PXF_ERROR_CHAIN, "the label '%s' is used twice", step->label);
        }
    return PXF_OK;
}

static pxf_status refuse_unknown(pxf_nearest *nearest)
{
    static const char *const usual_words[][2] = {
        {"scale", "resize"},
        {"blur", "gaussian"},
        {"sharpen", "unsharp"},
        {"negate", "invert"},
        {"mirror", "flip"},
        {"gray", "format(gray)"},
        {"grayscale", "format(gray)"},
        {"greyscale", "format(gray)"},
        {"brightness", "adjust"},
        {"contrast", "adjust"},
        {"gamma", "adjust"},
        {"saturation", "adjust"},
    };
    for (int i = 0; i < PXF_COUNT(usual_words) && !*nearest->best; i++)
        if (strcmp(nearest->wanted, usual_words[i][0]) == 0)
            snprintf(nearest->best, sizeof nearest->best, "%s", usual_words[i][1]);
    pxf_hint hint;
    return pxf_fail(PXF_ERROR_CHAIN, "unknown filter '%.60s'%s", nearest->wanted,
                    *nearest->best ? pxf_nearest_hint(nearest, hint) : "; 'pixfuse filters' lists them");
}

static pxf_status parse_step(parser *p, pxf_step *step)
{
    pxf_script *script = p->script;
    pxf_cursor_peek(&p->cursor);
    step->at = p->cursor.at;
    int length = name_length(script->text + step->at);
    if (!length)
        return pxf_fail(PXF_ERROR_CHAIN, "expected the name of a filter");
    if (++p->step_count > PXF_MAX_STEPS)
        return pxf_fail(PXF_ERROR_CHAIN, "a chain has at most %d stages", PXF_MAX_STEPS);
    PXF_TRY(pxf_cursor_copy(&p->cursor, length, &step->name));
    if (pxf_cursor_take(&p->cursor, '@'))
        PXF_TRY(parse_label(p, step));

    pxf_nearest nearest = {.wanted = step->name};
    step->filter = pxf_filter_find(script->context, step->name, &nearest);
    bool external = script->external && script->external->has(script->context, step->name, &nearest);
    if (external && (!step->filter || mentions_image(p->cursor)))
        return parse_external(p, step);
    if (step->filter)
        return parse_filter(p, step);
    p->cursor.at = step->at;
    return refuse_unknown(&nearest);
}

static pxf_status parse_steps(parser *p, pxf_steps *steps)
{
    steps->input = -1;
    if (!pxf_cursor_peek(&p->cursor) ||
        (take_input(&p->cursor, &steps->input) && !pxf_cursor_take(&p->cursor, '|')))
        return PXF_OK;
    do {
        pxf_step *step = PXF_APPEND(steps->items, steps->count);
        if (!step)
            return PXF_ERROR_MEMORY;
        PXF_TRY(parse_step(p, step));
    } while (pxf_cursor_take(&p->cursor, '|'));
    return PXF_OK;
}

pxf_status pxf_script_parse(pxf_script *script, const char *text)
{
    if (strnlen(text, PXF_MAX_CHAIN_BYTES + 1) > PXF_MAX_CHAIN_BYTES)
        return pxf_fail(PXF_ERROR_CHAIN, "a chain has at most %d bytes", PXF_MAX_CHAIN_BYTES);
    script->text = strdup(strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text);
    if (!script->text)
        return pxf_out_of_memory();
    parser p = {.script = script, .cursor = {.text = script->text}};
    pxf_status status = parse_steps(&p, &script->steps);
    if (status == PXF_OK && pxf_cursor_peek(&p.cursor))
        status = pxf_fail(PXF_ERROR_CHAIN,
                          "expected '|' between stages; options go in parentheses, as in name(a=1)");
    if (status != PXF_OK)
        return pxf_script_blame(script, p.cursor.at, status);
    if (pxf_script_latency(script) > PXF_MAX_LATENCY)
        return pxf_fail(PXF_ERROR_CHAIN, "a chain looks at most %d frames ahead", PXF_MAX_LATENCY);
    return PXF_OK;
}

/* Characters, not bytes. */
static int width_of(const char *from, const char *to)
{
    int width = 0;
    for (; from < to; from++)
        width += (*from & 0xc0) != 0x80;
    return width;
}

pxf_status pxf_script_blame(const pxf_script *script, int at, pxf_status status)
{
    enum { CONTEXT = 60 };
    if (status == PXF_ERROR_MEMORY)
        return status;
    const char *place = script->text + at, *line = place, *end = place;
    while (line > script->text && line[-1] != '\n')
        line--;
    const char *start = place - PXF_MIN(place - line, CONTEXT);
    while ((*start & 0xc0) == 0x80)
        start++;
    while (*end && *end != '\n' && *end != '\r' && (end - place < CONTEXT || (*end & 0xc0) == 0x80))
        end++;
    return pxf_fail(status, "%s\n  %.*s\n  %*s^ column %d", pxf_error_message(), (int)(end - start), start,
                    width_of(start, place), "", width_of(line, place) + 1);
}

static pxf_step *find_step(const pxf_steps *steps, int *index)
{
    for (int i = 0; i < steps->count; i++) {
        if ((*index)-- == 0)
            return &steps->items[i];
        for (int k = 0; k < PXF_MAX_OPTIONS; k++) {
            pxf_step *found = find_step(&steps->items[i].images[k], index);
            if (found)
                return found;
        }
    }
    return NULL;
}

pxf_step *pxf_script_step(const pxf_script *script, int index)
{
    return find_step(&script->steps, &index);
}

int pxf_script_latency(const pxf_script *script)
{
    int latency = 0;
    const pxf_step *step;
    for (int i = 0; (step = pxf_script_step(script, i)); i++) {
        int frames = step->filter && !step->filter->loaded ? pxf_filter_option(step->filter, "frames") : -1;
        latency += frames >= 0 ? (int)step->options[frames] : 0;
    }
    return latency;
}

static void free_steps(pxf_script *script, pxf_steps *steps)
{
    for (int i = 0; i < steps->count; i++) {
        pxf_step *step = &steps->items[i];
        for (int k = 0; k < PXF_MAX_OPTIONS; k++) {
            pxf_literal_free(&step->arguments[k]);
            free_steps(script, &step->images[k]);
        }
        if (step->bound)
            script->external->release(script->context, step->bound);
        pxf_expression_free(&step->call);
        free(step->name);
        free(step->label);
    }
    free(steps->items);
}

void pxf_script_free(pxf_script *script)
{
    free_steps(script, &script->steps);
    free(script->text);
}
