/* The user's own filters. Their declarations are read here, so that listing and planning need no compiler. */
#include "filters/user.h"

#include "jit/lexer.h"

#include <stdlib.h>
#include <string.h>

typedef struct loaded {
    pxf_filter filter;
    pxf_formula formula;
    pxf_option_info options[PXF_MAX_OPTIONS];
} loaded;

/* A context's filters. Chains point into it, so nothing is freed before the context is. */
struct pxf_shelf {
    pxf_object object;
    const pxf_filter **filters;
    void **memory;
    int filter_count, memory_count;
};

static void destroy(pxf_context *context, pxf_object *object)
{
    struct pxf_shelf *shelf = (struct pxf_shelf *)object;
    for (int i = 0; i < shelf->memory_count; i++)
        free(shelf->memory[i]);
    free(shelf->memory);
    free(shelf->filters);
    free(shelf);
    context->shelf = NULL;
}

static const pxf_class shelf_class = {.name = "filters", .destroy = destroy};

typedef struct reader {
    struct pxf_shelf *shelf;
    pxf_tokens tokens;
    const pxf_token *at;
} reader;

/* Hands memory to the shelf. NULL if it is NULL, or cannot be kept. */
static void *keep(reader *r, void *memory)
{
    void **slot = memory ? PXF_APPEND(r->shelf->memory, r->shelf->memory_count) : NULL;
    if (slot)
        return *slot = memory;
    free(memory);
    pxf_out_of_memory();
    return NULL;
}

static pxf_status keep_text(reader *r, pxf_text *text, const char **kept)
{
    if (text->failed)
        pxf_text_free(text);
    *kept = keep(r, text->data);
    return *kept ? PXF_OK : PXF_ERROR_MEMORY;
}

static bool take(reader *r, const char *text)
{
    bool found = pxf_token_is(r->at, text);
    r->at += found;
    return found;
}

static pxf_status expect(reader *r, const char *text)
{
    return take(r, text) ? PXF_OK : pxf_fail(PXF_ERROR_COMPILE, "expected '%s'", text);
}

static pxf_status read_name(reader *r, const char **name)
{
    if (r->at->kind != PXF_TOKEN_WORD)
        return pxf_fail(PXF_ERROR_COMPILE, "expected a name");
    *name = keep(r, strndup(r->at->text, (size_t)r->at->length));
    r->at++;
    return *name ? expect(r, ",") : PXF_ERROR_MEMORY;
}

static pxf_status read_string(reader *r, const char **string)
{
    if (*r->at->text != '"')
        return pxf_fail(PXF_ERROR_COMPILE, "expected a string");
    pxf_text text = {0};
    for (pxf_text_add(&text, ""); r->at->kind == PXF_TOKEN_QUOTED; r->at++)
        for (int i = 1; i < r->at->length - 1; i++)
            pxf_text_append(&text, &r->at->text[i += r->at->text[i] == '\\'], 1);
    return keep_text(r, &text, string);
}

static pxf_status read_number(reader *r, double *number)
{
    double sign = take(r, "-") ? -1 : 1;
    const char *end;
    if (pxf_token_is(r->at, "true false"))
        *number = *r->at->text == 't';
    else if (r->at->kind == PXF_TOKEN_NUMBER)
        *number = sign * pxf_parse_number(r->at->text, &end);
    else
        return pxf_fail(PXF_ERROR_COMPILE, "expected a plain number");
    r->at++;
    return expect(r, ",");
}

static pxf_status read_option(reader *r, pxf_option_info *option)
{
    static const char *const macros[] = {"PXF_NUMBER", "PXF_INTEGER", "PXF_FLAG", "PXF_CHOICE"}; /* by kind */
    bool radius = take(r, "PXF_RADIUS");
    int kind = radius ? PXF_OPTION_INTEGER : 0;
    while (!radius && !take(r, macros[kind]))
        if (++kind == PXF_COUNT(macros))
            return pxf_fail(PXF_ERROR_COMPILE,
                            "expected PXF_NUMBER, PXF_INTEGER, PXF_FLAG, PXF_CHOICE or PXF_RADIUS");
    *option =
        (pxf_option_info){.name = "radius", .kind = (pxf_option_kind)kind, .max = 1, .compiled = radius};
    PXF_TRY(expect(r, "("));
    if (!radius)
        PXF_TRY(read_name(r, &option->name));
    if (kind == PXF_OPTION_CHOICE) {
        PXF_TRY(read_string(r, &option->choices));
        PXF_TRY(expect(r, ","));
    } else {
        PXF_TRY(read_number(r, &option->value));
    }
    if (kind <= PXF_OPTION_INTEGER && !radius)
        PXF_TRY(read_number(r, &option->min));
    if (kind <= PXF_OPTION_INTEGER)
        PXF_TRY(read_number(r, &option->max));
    if (!(option->min <= option->value && option->value <= option->max) || !isfinite((float)option->value))
        return pxf_fail(PXF_ERROR_COMPILE, "the default of %s is outside its range", option->name);
    if (kind != PXF_OPTION_NUMBER && option->value != floor(option->value))
        return pxf_fail(PXF_ERROR_COMPILE, "the default of %s is not a whole number", option->name);
    PXF_TRY(read_string(r, &option->help));
    return expect(r, ")");
}

/* Whether the source has `macro(name)`. */
static bool defines(const reader *r, const char *macro, const char *name)
{
    for (const pxf_token *t = r->tokens.at; t + 2 < r->tokens.at + r->tokens.count; t++)
        if (pxf_token_is(t, macro) && pxf_token_is(t + 1, "(") && pxf_token_is(t + 2, name))
            return true;
    return false;
}

static pxf_status choose_builder(const reader *r, pxf_filter *filter)
{
    static const struct {
        const char *macro;
        pxf_status (*build)(const pxf_call *call, pxf_frame *frame);
        int widest;
    } shapes[] = {{"PXF_POINT", pxf_build_point, 0},
                  {"PXF_GATHER", pxf_build_gather, 0},
                  {"PXF_TAP", pxf_build_window, 64},
                  {"PXF_WEIGHT", pxf_build_separable, PXF_MAX_SEPARABLE_RADIUS}};
    const char *name = filter->info.name;
    int found = 0, radius = pxf_filter_option(filter, "radius");
    const pxf_option_info *option = radius < 0 ? NULL : &filter->info.options[radius];
    for (int i = 0; i < PXF_COUNT(shapes); i++) {
        if (!defines(r, shapes[i].macro, name))
            continue;
        found++;
        filter->build = shapes[i].build;
        if (shapes[i].widest && option && (!option->compiled || option->max > shapes[i].widest))
            return pxf_fail(PXF_ERROR_COMPILE, "declare the radius of %s with PXF_RADIUS, up to %d", name,
                            shapes[i].widest);
    }
    if (found != 1)
        return pxf_fail(PXF_ERROR_COMPILE,
                        "%s needs exactly one of PXF_POINT(%s), PXF_GATHER, PXF_TAP and PXF_WEIGHT", name,
                        name);
    if (filter->build == pxf_build_window && !defines(r, "PXF_FINISH", name))
        return pxf_fail(PXF_ERROR_COMPILE, "%s needs PXF_FINISH(%s)", name, name);
    return PXF_OK;
}

static pxf_status read_filter(reader *r, loaded *made)
{
    pxf_filter *filter = &made->filter;
    *filter = (pxf_filter){.info.options = made->options, .formula = &made->formula, .loaded = true};
    PXF_TRY(expect(r, "("));
    PXF_TRY(read_name(r, &filter->info.name));
    filter->space = take(r, "PXF_PLANES") ? PXF_PLANES : PXF_RGB;
    if (filter->space == PXF_RGB && !take(r, "PXF_RGB"))
        return pxf_fail(PXF_ERROR_COMPILE, "expected PXF_RGB or PXF_PLANES");
    PXF_TRY(expect(r, ","));
    PXF_TRY(read_string(r, &filter->info.help));
    while (take(r, ",")) {
        if (filter->info.option_count == PXF_MAX_OPTIONS)
            return pxf_fail(PXF_ERROR_COMPILE, "a filter has at most %d options", PXF_MAX_OPTIONS);
        pxf_option_info *option = &made->options[filter->info.option_count];
        PXF_TRY(read_option(r, option));
        if (pxf_filter_option(filter, option->name) >= 0)
            return pxf_fail(PXF_ERROR_COMPILE, "the option %s is declared twice", option->name);
        filter->info.option_count++;
    }
    if (!pxf_token_is(r->at, ")"))
        return pxf_fail(PXF_ERROR_COMPILE, "expected ',' or ')'");
    return choose_builder(r, filter);
}

/* A window may leave out its init. */
static void add_inits(const reader *r, int first, pxf_text *text)
{
    for (int i = first; i < r->shelf->filter_count; i++) {
        const pxf_filter *filter = r->shelf->filters[i];
        if (filter->build == pxf_build_window && !defines(r, "PXF_INIT", filter->info.name))
            pxf_text_print(text, "\nPXF_INIT(%s) {}\n", filter->info.name);
    }
}

static pxf_status read_filters(reader *r, const char *name, const char *source)
{
    struct pxf_shelf *shelf = r->shelf;
    int first = shelf->filter_count;
    for (r->at = r->tokens.at; r->at->kind != PXF_TOKEN_END;) {
        if (!pxf_token_is(r->at++, "PXF_FILTER"))
            continue;
        loaded *made = keep(r, calloc(1, sizeof *made));
        const pxf_filter **slot = made ? PXF_APPEND(shelf->filters, shelf->filter_count) : NULL;
        if (!slot)
            return PXF_ERROR_MEMORY;
        *slot = &made->filter;
        pxf_status status = read_filter(r, made);
        if (status != PXF_OK)
            return pxf_fail(status, "%s:%d: %s", name, r->at[-(r->at->kind == PXF_TOKEN_END)].line,
                            pxf_error_message());
    }
    if (shelf->filter_count == first)
        return pxf_fail(PXF_ERROR_COMPILE, "%s has no PXF_FILTER declaration; CUDA kernels go in a .cu file",
                        name);

    pxf_text text = {0};
    const char *written;
    pxf_user_source(name, source, &text);
    add_inits(r, first, &text);
    PXF_TRY(keep_text(r, &text, &written));
    for (int i = first; i < shelf->filter_count; i++)
        ((loaded *)shelf->filters[i])->formula = (pxf_formula){shelf->filters[i]->info.name, written, -1};
    return PXF_OK;
}

pxf_status pxf_filters_add(pxf_context *context, const char *name, const char *source)
{
    if (!context->shelf) {
        uint64_t id; /* the handle only ties its life to the context's */
        struct pxf_shelf *shelf = pxf_object_create(&shelf_class, sizeof *shelf);
        PXF_TRY(shelf ? pxf_handle_open(context, shelf, &id) : PXF_ERROR_MEMORY);
        context->shelf = shelf;
    }
    reader r = {.shelf = context->shelf};
    int before = r.shelf->filter_count;
    char *plain = strdup(source);
    if (!plain)
        return pxf_out_of_memory();
    for (char *space = plain; (space = strstr(space, "\xc2\xa0"));) /* pasted code has no-break spaces */
        space[0] = space[1] = ' ';
    pxf_status status = pxf_tokenize(plain, &r.tokens);
    if (status == PXF_OK)
        status = read_filters(&r, name, plain);
    if (status != PXF_OK)
        r.shelf->filter_count = before;
    pxf_tokens_free(&r.tokens);
    free(plain);
    return status;
}

/* Whether a filter that was loaded after the first `older` has its name. */
static bool is_replaced(const pxf_context *context, const pxf_filter *filter, int older)
{
    for (int i = older; context && context->shelf && i < context->shelf->filter_count; i++)
        if (strcmp(context->shelf->filters[i]->info.name, filter->info.name) == 0)
            return true;
    return false;
}

const pxf_filter *pxf_filter_at(pxf_context *context, int index)
{
    for (int i = 0; pxf_builtin_filter(i); i++)
        if (!is_replaced(context, pxf_builtin_filter(i), 0) && index-- == 0)
            return pxf_builtin_filter(i);
    for (int i = 0; context && context->shelf && i < context->shelf->filter_count; i++)
        if (!is_replaced(context, context->shelf->filters[i], i + 1) && index-- == 0)
            return context->shelf->filters[i];
    return NULL;
}

const pxf_filter *pxf_filter_find(pxf_context *context, const char *name, pxf_nearest *nearest)
{
    const pxf_filter *filter;
    for (int i = 0; (filter = pxf_filter_at(context, i)) && strcmp(filter->info.name, name) != 0; i++)
        pxf_nearest_offer(nearest, filter->info.name);
    return filter;
}
