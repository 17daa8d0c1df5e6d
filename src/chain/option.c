/* Reading, checking and changing the values of a filter's options. */
#include "chain/option.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

pxf_status pxf_option_find(const pxf_filter *filter, const char *name, int *index)
{
    *index = pxf_filter_option(filter, name);
    if (*index >= 0)
        return PXF_OK;
    pxf_nearest nearest = {.wanted = name};
    pxf_text names = {0};
    pxf_hint hint;
    for (int i = 0; i < filter->info.option_count; i++) {
        pxf_nearest_offer(&nearest, filter->info.options[i].name);
        pxf_text_print(&names, "%s%s", i ? ", " : "", filter->info.options[i].name);
    }
    (void)pxf_fail(PXF_ERROR_CHAIN, "%s has no option '%.60s' (it has %s)%s", filter->info.name, name,
                   names.data ? names.data : "none", pxf_nearest_hint(&nearest, hint));
    pxf_text_free(&names);
    return PXF_ERROR_CHAIN;
}

void pxf_literal_free(pxf_literal *argument)
{
    free(argument->text);
    free(argument->list);
    *argument = (pxf_literal){0};
}

static int choice_count(const char *choices)
{
    int count = 1;
    while ((choices = strchr(choices, '|'))) {
        choices++;
        count++;
    }
    return count;
}

static pxf_status check_number(const pxf_step *step, const pxf_option_info *option, double value)
{
    double max = option->kind == PXF_OPTION_CHOICE ? choice_count(option->choices) - 1 : option->max;
    if (isnan(value) && isnan(option->value))
        return PXF_OK;
    if (!((float)value >= (float)option->min && (float)value <= (float)max))
        return pxf_fail(PXF_ERROR_CHAIN, "%s: %s must be from %.8g to %.8g, not %.8g", step->name,
                        option->name, option->min, max, value);
    if (option->kind != PXF_OPTION_NUMBER && option->kind != PXF_OPTION_LIST && value != floor(value))
        return pxf_fail(PXF_ERROR_CHAIN, "%s: %s must be a whole number, not %g", step->name, option->name,
                        value);
    return PXF_OK;
}

static pxf_status set_number(pxf_step *step, int index, double value)
{
    PXF_TRY(check_number(step, &step->filter->info.options[index], value));
    step->options[index] = (float)value;
    return PXF_OK;
}

static pxf_status set_choice(pxf_step *step, int index, const char *choices, const char *word)
{
    pxf_nearest nearest = {.wanted = word};
    int position = 0;
    for (const char *c = choices; *c; position++) {
        char choice[sizeof nearest.best];
        size_t length = strcspn(c, "|");
        snprintf(choice, sizeof choice, "%.*s", (int)length, c);
        if (strcasecmp(choice, word) == 0)
            return set_number(step, index, position);
        pxf_nearest_offer(&nearest, choice);
        c += length + (c[length] == '|');
    }
    pxf_hint hint;
    return pxf_fail(PXF_ERROR_CHAIN, "%s: %s is one of %s, not '%.60s'%s", step->name,
                    step->filter->info.options[index].name, choices, word, pxf_nearest_hint(&nearest, hint));
}

static pxf_status set_text(pxf_step *step, int index, const char *text)
{
    pxf_literal *argument = &step->arguments[index];
    argument->text = strdup(text);
    if (!argument->text)
        return pxf_out_of_memory();
    step->options[index] = 1;
    return step->filter->read ? step->filter->read(argument) : PXF_OK;
}

static pxf_status evaluate(const pxf_step *step, int index, const pxf_expression *expression, double *value)
{
    const char *name = step->filter->info.options[index].name;
    if (pxf_expression_evaluate(expression, NULL, NULL, value) != PXF_OK)
        return pxf_fail(PXF_ERROR_CHAIN, "%s: %s: %s", step->name, name, pxf_error_message());
    return PXF_OK;
}

/* Adds a number, or those of a list; the rows of a matrix may be lists of their own. */
static pxf_status add_numbers(pxf_step *step, int index, const pxf_expression *expression)
{
    if (expression->kind == PXF_EXPRESSION_LIST) {
        for (int i = 0; i < expression->count; i++)
            PXF_TRY(add_numbers(step, index, &expression->items[i]));
        return PXF_OK;
    }
    double value;
    PXF_TRY(evaluate(step, index, expression, &value));
    PXF_TRY(check_number(step, &step->filter->info.options[index], value));
    float *slot = PXF_APPEND(step->arguments[index].list, step->arguments[index].count);
    if (!slot)
        return PXF_ERROR_MEMORY;
    *slot = (float)value;
    step->options[index] = 1;
    return PXF_OK;
}

static pxf_status set_expression(pxf_step *step, int index, const pxf_expression *expression)
{
    const pxf_option_info *option = &step->filter->info.options[index];
    bool named = expression->kind == PXF_EXPRESSION_NAME || expression->kind == PXF_EXPRESSION_TEXT;
    const char *word = named ? expression->text : NULL;
    if (option->kind == PXF_OPTION_LIST)
        return add_numbers(step, index, expression);
    if (option->kind == PXF_OPTION_TEXT)
        return word ? set_text(step, index, word) : pxf_fail(PXF_ERROR_CHAIN, "expected a string");
    if (option->kind == PXF_OPTION_CHOICE)
        return word ? set_choice(step, index, option->choices, word)
                    : pxf_fail(PXF_ERROR_CHAIN, "%s: %s is one of %s", step->name, option->name,
                               option->choices);
    if (word && isnan(option->value) && strcmp(word, "auto") == 0)
        return set_number(step, index, NAN);
    if (word && option->kind == PXF_OPTION_FLAG)
        return set_choice(step, index, "false|true", word);
    double value;
    PXF_TRY(evaluate(step, index, expression, &value));
    return set_number(step, index, value);
}

/* Text that needs no quotes, such as a plain file name, runs to the next comma or bracket. */
static pxf_status parse_bare_text(pxf_cursor *cursor, pxf_expression *expression)
{
    const char *start = cursor->text + cursor->at;
    int length = (int)strcspn(start, ",)|\"");
    while (length > 0 && strchr(" \t\r\n", start[length - 1]))
        length--;
    if (!length || *start == '\'')
        return pxf_expression_parse(cursor, expression);
    expression->kind = PXF_EXPRESSION_TEXT;
    return pxf_cursor_copy(cursor, length, &expression->text);
}

pxf_status pxf_option_parse(pxf_cursor *cursor, pxf_step *step, int index)
{
    pxf_option_kind kind = step->filter->info.options[index].kind;
    pxf_expression expression = {0};
    pxf_cursor_peek(cursor);
    int at = cursor->at;
    bool worded = kind == PXF_OPTION_TEXT || kind == PXF_OPTION_CHOICE;
    pxf_status status =
        worded ? parse_bare_text(cursor, &expression) : pxf_expression_parse(cursor, &expression);
    if (status == PXF_OK && (status = set_expression(step, index, &expression)) != PXF_OK)
        cursor->at = at;
    pxf_expression_free(&expression);
    return status;
}

pxf_status pxf_options_check(const pxf_step *step)
{
    const pxf_filter *filter = step->filter;
    for (int i = 0; i < filter->info.option_count; i++)
        if (isinf(step->options[i]))
            return pxf_fail(PXF_ERROR_CHAIN, "%s needs '%s': %s", step->name, filter->info.options[i].name,
                            filter->info.options[i].help);
    return filter->check ? filter->check(step->options, step->arguments) : PXF_OK;
}

pxf_status pxf_script_find(const pxf_script *script, const char *label, const char *option, pxf_step **step,
                           int *index)
{
    pxf_nearest nearest = {.wanted = label};
    for (int i = 0; (*step = pxf_script_step(script, i)); i++) {
        if (!(*step)->label || !(*step)->filter)
            continue;
        if (strcmp((*step)->label, label) == 0)
            return pxf_option_find((*step)->filter, option, index);
        pxf_nearest_offer(&nearest, (*step)->label);
    }
    pxf_hint hint;
    return pxf_fail(PXF_ERROR_CHAIN, "no filter has the label '%.60s'%s", label,
                    pxf_nearest_hint(&nearest, hint));
}

static pxf_status apply(pxf_step *step, int index, const pxf_setting *setting)
{
    const pxf_option_info *option = &step->filter->info.options[index];
    if (option->kind == PXF_OPTION_IMAGE || strcmp(option->name, "frames") == 0)
        return pxf_fail(PXF_ERROR_CHAIN, "%s: changing %s takes a new chain", step->name, option->name);
    if (option->kind == PXF_OPTION_TEXT)
        return setting->text ? set_text(step, index, setting->text)
                             : pxf_fail(PXF_ERROR_CHAIN, "%s: %s takes text", step->name, option->name);
    if (!setting->text && option->kind == PXF_OPTION_LIST)
        return add_numbers(step, index, &(pxf_expression){.number = setting->number});
    if (!setting->text)
        return set_number(step, index, setting->number);
    pxf_cursor cursor = {.text = setting->text};
    PXF_TRY(pxf_option_parse(&cursor, step, index));
    if (pxf_cursor_peek(&cursor))
        return pxf_fail(PXF_ERROR_CHAIN, "%s: %s takes one value, not '%.60s'", step->name, option->name,
                        setting->text);
    return PXF_OK;
}

pxf_status pxf_change_begin(pxf_script *script, const pxf_setting *setting, pxf_change *change)
{
    pxf_step *step;
    int index;
    PXF_TRY(pxf_script_find(script, setting->label, setting->option, &step, &index));
    *change = (pxf_change){step, index, step->options[index], step->arguments[index]};
    step->options[index] = (float)step->filter->info.options[index].value;
    step->arguments[index] = (pxf_literal){0};
    pxf_status status = apply(step, index, setting);
    if (status == PXF_OK)
        status = pxf_options_check(step);
    if (status != PXF_OK)
        pxf_change_end(change, false);
    return status;
}

void pxf_change_end(pxf_change *change, bool keep)
{
    if (keep) {
        pxf_literal_free(&change->argument);
        return;
    }
    pxf_literal_free(&change->step->arguments[change->option]);
    change->step->arguments[change->option] = change->argument;
    change->step->options[change->option] = change->number;
}
