/* pixfuse filters: the filters' declarations, as text or JSON. */
#include "cli.h"
#include "core/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const kind_names[] = {
    [PXF_OPTION_NUMBER] = "number", [PXF_OPTION_INTEGER] = "integer", [PXF_OPTION_FLAG] = "flag",
    [PXF_OPTION_CHOICE] = "choice", [PXF_OPTION_TEXT] = "text",       [PXF_OPTION_LIST] = "list",
    [PXF_OPTION_IMAGE] = "image",
};

typedef char word[64];

static bool is_numeric(const pxf_option_info *option)
{
    return option->kind == PXF_OPTION_NUMBER || option->kind == PXF_OPTION_INTEGER;
}

/* NULL past the last choice. */
static const char *choice(const pxf_option_info *option, int index, word buffer)
{
    const char *at = option->choices;
    for (; at && index > 0; index--)
        at = strchr(at, '|') ? strchr(at, '|') + 1 : NULL;
    if (!at)
        return NULL;
    snprintf(buffer, sizeof(word), "%.*s", (int)strcspn(at, "|"), at);
    return buffer;
}

/* As it is written in a chain; NULL if the option has no default to show. */
static const char *default_value(const pxf_option_info *option, word buffer)
{
    if (isinf(option->value))
        return NULL;
    if (isnan(option->value))
        return "auto";
    if (option->kind == PXF_OPTION_FLAG)
        return option->value ? "true" : "false";
    if (option->kind == PXF_OPTION_CHOICE)
        return choice(option, (int)option->value, buffer);
    snprintf(buffer, sizeof(word), "%.7g", option->value);
    return is_numeric(option) ? buffer : NULL;
}

static void print_signature(const pxf_filter_info *filter)
{
    fputs(filter->name, stdout);
    for (int i = 0; i < filter->option_count; i++) {
        word buffer;
        const char *value = default_value(&filter->options[i], buffer);
        printf("%s%s%s%s", i ? ", " : "(", filter->options[i].name, value ? "=" : "", value ? value : "");
    }
    puts(filter->option_count ? ")" : "");
}

static void print_option(const pxf_option_info *option)
{
    word buffer;
    const char *value = default_value(option, buffer);
    printf("\n  %-12s %s\n  %-12s ", option->name, option->help ? option->help : "", "");
    fputs(option->kind == PXF_OPTION_CHOICE ? option->choices : kind_names[option->kind], stdout);
    if (is_numeric(option))
        printf(" from %.10g to %.10g", option->min, option->max);
    if (value)
        printf("; default %s", value);
    puts(isinf(option->value) ? "; must be given" : "");
}

static void print_text(const pxf_filter_info *filter, bool with_options)
{
    print_signature(filter);
    printf("    %s\n", filter->help ? filter->help : "");
    for (int i = 0; with_options && i < filter->option_count; i++)
        print_option(&filter->options[i]);
}

static void print_json_option(const pxf_option_info *option)
{
    word buffer;
    const char *value = default_value(option, buffer);
    fputs("{\"name\": ", stdout);
    cli_json_string(option->name);
    printf(", \"kind\": \"%s\", \"required\": %s, \"default\": ", kind_names[option->kind],
           isinf(option->value) ? "true" : "false");
    if (value && !isnan(option->value) && option->kind != PXF_OPTION_CHOICE)
        fputs(value, stdout);
    else
        cli_json_string(value);
    if (is_numeric(option)) {
        fputs(", \"min\": ", stdout);
        cli_json_number(option->min);
        fputs(", \"max\": ", stdout);
        cli_json_number(option->max);
    }
    if (option->kind == PXF_OPTION_CHOICE) {
        fputs(", \"choices\": [", stdout);
        for (int i = 0; choice(option, i, buffer); i++) {
            fputs(i ? ", " : "", stdout);
            cli_json_string(buffer);
        }
        putchar(']');
    }
    printf(", \"compiled\": %s, \"help\": ", option->compiled ? "true" : "false");
    cli_json_string(option->help);
    putchar('}');
}

static void print_json(const pxf_filter_info *filter, bool first)
{
    printf("%s\n  {\"name\": ", first ? "[" : ",");
    cli_json_string(filter->name);
    fputs(", \"help\": ", stdout);
    cli_json_string(filter->help);
    fputs(", \"options\": [", stdout);
    for (int i = 0; i < filter->option_count; i++) {
        fputs(i ? ",\n    " : "\n    ", stdout);
        print_json_option(&filter->options[i]);
    }
    fputs("]}", stdout);
}

static pxf_status list(const cli_arguments *arguments, pxf_context *context)
{
    const char *wanted = arguments->files.count ? arguments->files.items[0] : NULL;
    pxf_nearest nearest = {.wanted = wanted};
    const pxf_filter_info *filter;
    int shown = 0;
    for (int i = 0; (filter = pxf_filter_get(context, i)); i++) {
        if (wanted && strcmp(wanted, filter->name) != 0) {
            pxf_nearest_offer(&nearest, filter->name);
            continue;
        }
        if (arguments->json)
            print_json(filter, !shown);
        else
            print_text(filter, wanted);
        shown++;
    }
    pxf_hint hint;
    if (wanted && !shown) {
        const char *advice = pxf_nearest_hint(&nearest, hint);
        return pxf_fail(PXF_ERROR_ARGUMENT, "unknown filter '%s'%s", wanted,
                        *advice ? advice
                                : "; 'pixfuse filters' lists them, and 'pixfuse inspect FILE' kernels");
    }
    if (arguments->json)
        puts("\n]");
    return PXF_OK;
}

pxf_status cli_filters(const cli_arguments *arguments)
{
    pxf_context *context = NULL;
    pxf_status status = arguments->load.count ? cli_open(arguments, "cpu", &context) : PXF_OK;
    if (status == PXF_OK)
        status = list(arguments, context);
    pxf_context_destroy(context);
    return status;
}
