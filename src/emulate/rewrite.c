/* The order of the rewriting, and the exports. */
#include "emulate/rewrite.h"

#include "emulate/device/abi.h"
#include "emulate/source.h"

#include <string.h>

#define TYPE_KEYWORDS                                                                                        \
    "const volatile __restrict__ __restrict unsigned signed char short int long float double bool void"

#define PIXEL_TYPES "uchar3 uchar4 ushort4 float2 float3 float4 uint8_t uint16_t uint32_t"

typedef struct exporter {
    pxf_emu_source *source;
    pxf_emu_rewriting *module;
    bool by_rows;
    pxf_text ending; /* goes after the source, in the global namespace */
} exporter;

static void spell_scope(const pxf_emu_source *source, int scope, pxf_text *text)
{
    if (scope < 0)
        return;
    const pxf_emu_scope *inner = &source->scopes[scope];
    spell_scope(source, inner->outer, text);
    pxf_emu_spell(source, inner->first, inner->end, text);
    if (inner->first < inner->end)
        pxf_text_add(text, "::");
}

static void spell_description(const exporter *to, int scope, pxf_text *text)
{
    spell_scope(to->source, scope, text);
    pxf_text_print(text, "pxf_emu_description_%d", to->module->export_count);
}

/* Starts a description. One that follows its declaration sees names as that does. */
static pxf_text *begin_export(const exporter *to, pxf_text *text)
{
    pxf_text_print(text,
                   "static constexpr auto pxf_emu_description_%d = pxf_emu::", to->module->export_count);
    return text;
}

/* Ends the description, and gives it a symbol. */
static void end_export(exporter *to, int scope, const char *kind, pxf_text *text)
{
    const int number = to->module->export_count;
    pxf_text_add(text, ");");
    pxf_text_print(
        &to->ending,
        "\nextern \"C\" __attribute__((visibility(\"default\"))) const pxf_emu_export " PXF_EMU_EXPORT
        "%d = ",
        number);
    spell_description(to, scope, &to->ending);
    pxf_text_print(&to->ending, ";\n__attribute__((used, retain)) void " PXF_EMU_TYPE "%d(decltype(", number);
    spell_description(to, scope, &to->ending);
    pxf_text_add(&to->ending, ")::type *) {}\n");
    pxf_text_print(&to->module->listing, "%s\t%d\n", kind, to->module->unit);
    to->module->export_count++;
}

static void add_name(const exporter *to, const pxf_emu_declaration *declaration, int first, int end,
                     pxf_text *text)
{
    pxf_text_add(text, "\"");
    spell_scope(to->source, declaration->scope, text);
    pxf_emu_spell(to->source, first, end, text);
    pxf_text_add(text, "\"");
}

/* Whether the last word of a parameter that starts at `first` is its name, and not the end of its type. */
static bool names_parameter(const pxf_emu_source *source, int first, int word)
{
    return word > first && !pxf_emu_is(source, word, TYPE_KEYWORDS) &&
           !pxf_emu_is(source, word - 1, ":: struct enum typename") &&
           !(word == first + 1 && pxf_emu_is(source, first, "const"));
}

/* Appends the parameters either as a string of their names, or as declarations without default values. */
static void add_parameters(const pxf_emu_source *source, int open, bool names, pxf_text *text)
{
    const int close = pxf_emu_partner(source, open);
    pxf_text_add(text, names ? "\"" : "(");
    for (int first = open + 1, end = first; first < close; first = ++end) {
        const int name = pxf_emu_next_declarator(source, &end, close);
        const int equals = pxf_emu_find(source, first, end, "=");
        if (!names)
            pxf_emu_spell(source, first, equals < 0 ? end : equals, text);
        else if (names_parameter(source, first, name))
            pxf_emu_spell(source, name, name + 1, text);
        pxf_text_add(text, names || end < close ? "," : "");
    }
    pxf_text_add(text, names ? "\"" : ")");
}

static void export_kernel(exporter *to, const pxf_emu_declaration *kernel)
{
    const pxf_emu_source *source = to->source;
    int first = kernel->name;
    while (pxf_emu_is(source, first - 1, "::") && pxf_emu_is_word(source, first - 2))
        first -= 2;
    pxf_text *text = begin_export(to, pxf_emu_after(to->source, kernel->last));
    pxf_text_print(text, "export_kernel<%d, static_cast<void (*)", to->by_rows && !kernel->knows_blocks);
    add_parameters(source, kernel->parameters, false, text);
    pxf_text_add(text, ">(&");
    pxf_emu_spell(source, first, kernel->parameters, text);
    pxf_text_add(text, ")>(");
    add_name(to, kernel, first, kernel->parameters, text);
    pxf_text_add(text, ", ");
    add_parameters(source, kernel->parameters, true, text);
    const int bounds = pxf_emu_find(source, kernel->first, kernel->name, "__launch_bounds__");
    if (bounds >= 0) {
        pxf_text_add(text, ", ");
        pxf_emu_spell(source, bounds + 2, pxf_emu_partner(source, bounds + 1), text);
    }
    end_export(to, kernel->scope, "kernel", text);
}

static bool runs_by_rows(const exporter *to, const char *instance)
{
    pxf_tokens tokens;
    bool possible = pxf_tokenize(instance, &tokens) == PXF_OK && to->by_rows;
    for (int i = 0; i < tokens.count; i++)
        possible &= !pxf_emu_find_word(to->source, tokens.at[i].text, tokens.at[i].length)->knows_blocks;
    pxf_tokens_free(&tokens);
    return possible;
}

static void export_instance(exporter *to, const pxf_emu_declaration *kernel, const char *instance,
                            const char *kind)
{
    pxf_text_print(begin_export(to, &to->ending), "export_kernel<%d, &%s>(", runs_by_rows(to, instance),
                   instance);
    pxf_text_quote_c(&to->ending, instance);
    pxf_text_add(&to->ending, ", ");
    add_parameters(to->source, kernel->parameters, true, &to->ending);
    end_export(to, -1, kind, &to->ending);
}

static int count_commas(const pxf_emu_source *source, int first, int end)
{
    int count = 0;
    for (int at = first; at < end; at++)
        count += pxf_emu_is(source, at, ",");
    return count;
}

/* If the host launches the template here, with all its arguments and in words that mean the same everywhere,
 * the token after those arguments; else -1. */
static int launched_instance(const pxf_emu_source *source, const pxf_emu_declaration *kernel, int at)
{
    if (source->notes[at].word != source->notes[kernel->name].word || !pxf_emu_is(source, at + 1, "<") ||
        pxf_emu_is(source, at - 1, "::") != (kernel->scope >= 0))
        return -1;
    const int close = pxf_tokens_close_angle(&source->tokens, at + 1);
    for (int i = at + 2; i < close; i++)
        if (pxf_emu_is_word(source, i) && !pxf_emu_is(source, i, TYPE_KEYWORDS " true false " PIXEL_TYPES))
            return -1;
    const bool complete =
        count_commas(source, at, close) == count_commas(source, kernel->first, kernel->specifiers);
    return complete && pxf_emu_is(source, close + 1, "<<<") ? close + 1 : -1;
}

static bool is_overloaded(const pxf_emu_source *source, const pxf_emu_declaration *kernel)
{
    for (const pxf_emu_declaration *other = source->declarations;
         other < source->declarations + source->declaration_count; other++)
        if (other != kernel && other->kept && other->body >= 0 && pxf_emu_is(source, other->name + 1, "(") &&
            source->notes[other->name].word == source->notes[kernel->name].word)
            return true;
    return false;
}

/* Exports the instances that were asked for, and those that nvcc would make for the file's own launches. */
static void export_instances(exporter *to, const pxf_emu_declaration *kernel)
{
    pxf_text name = {0};
    spell_scope(to->source, kernel->scope, &name);
    pxf_emu_spell(to->source, kernel->name, kernel->name + 1, &name);
    const size_t length = name.length;
    for (int i = 0; i < to->module->instance_count && !name.failed; i++) {
        const char *instance = to->module->instances[i];
        if (strncmp(instance, name.data, length) == 0 && instance[length] == '<')
            export_instance(to, kernel, instance, "instance");
    }
    const int searched = is_overloaded(to->source, kernel) ? 0 : to->source->tokens.count;
    for (int at = 0; at < searched; at++) {
        const int end = launched_instance(to->source, kernel, at);
        if (end < 0)
            continue;
        name.length = length;
        pxf_emu_spell(to->source, at + 1, end, &name);
        if (!name.failed)
            export_instance(to, kernel, name.data, "kernel");
    }
    to->ending.failed |= name.failed;
    pxf_text_free(&name);
}

static void rewrite_kernel(exporter *to, const pxf_emu_declaration *kernel, int qualifier)
{
    pxf_emu_source *source = to->source;
    const bool is_template =
        kernel->specifiers > kernel->first && !pxf_emu_is(source, kernel->first + 2, ">");
    const bool instantiates = pxf_emu_is(source, kernel->specifiers, "template");
    if (instantiates || pxf_emu_is(source, kernel->specifiers + 1, "template"))
        pxf_emu_remove(source, kernel->first, kernel->last);
    else if (!to->module->linked &&
             pxf_emu_find(source, kernel->first, kernel->name, "inline __inline__") < 0)
        pxf_text_add(pxf_emu_before(source, qualifier),
                     "inline"); /* so that it is compiled once, inside its loop */
    if (is_template && kernel->body >= 0)
        export_instances(to, kernel);
    else if (instantiates || kernel->body >= 0)
        export_kernel(to, kernel);
}

static void rewrite_variables(exporter *to, const pxf_emu_declaration *declaration, int qualifier)
{
    pxf_emu_source *source = to->source;
    const int first = declaration->first, last = declaration->last;
    if (declaration->specifiers > first || pxf_emu_find(source, first, last, "__shared__") >= 0 ||
        (pxf_emu_is(source, first, "extern") && pxf_emu_find(source, first, last, "=") < 0))
        return;
    if (to->module->checked)
        pxf_text_add(pxf_emu_before(source, qualifier), "__attribute__((aligned(4096)))"); /* leaves gaps */
    for (int cursor = first, name; (name = pxf_emu_next_declarator(source, &cursor, last)) >= 0;) {
        pxf_text *text = begin_export(to, pxf_emu_after(source, last));
        pxf_text_add(text, "export_variable(");
        add_name(to, declaration, name, name + 1, text);
        pxf_text_add(text, ", ");
        pxf_emu_spell(source, name, name + 1, text);
        end_export(to, declaration->scope,
                   pxf_emu_find(source, first, last, "__constant__") >= 0 ? "constant" : "variable", text);
    }
}

static void add_exports(exporter *to)
{
    for (int i = 0; i < to->source->declaration_count; i++) {
        const pxf_emu_declaration *declaration = &to->source->declarations[i];
        const bool is_function = declaration->kind == PXF_EMU_FUNCTION;
        const int qualifier =
            pxf_emu_find(to->source, declaration->first, declaration->last,
                         is_function ? "__global__" : "__device__ __constant__ __managed__");
        if (qualifier < 0 || !declaration->kept)
            continue;
        if (is_function)
            rewrite_kernel(to, declaration, qualifier);
        else if (declaration->kind == PXF_EMU_VARIABLE)
            rewrite_variables(to, declaration, qualifier);
    }
}

static void end_module(const pxf_emu_rewriting *module, pxf_text *text)
{
    pxf_text_print(
        text,
        "\nextern \"C\" { __thread unsigned char " PXF_EMU_SHARED "[%d] __attribute__((aligned(%d))); }"
        "\nextern \"C\" __attribute__((visibility(\"default\"))) const pxf_emu_module " PXF_EMU_MODULE
        " = pxf_emu::this_module;",
        module->dynamic_shared ? PXF_EMU_MAX_SHARED : 128, module->checked ? 65536 : 1024);
}

/* The types in an instance's arguments must not be pruned. */
static pxf_status need_instances(exporter *to)
{
    for (int i = 0; i < to->module->instance_count; i++) {
        pxf_tokens tokens;
        PXF_TRY(pxf_tokenize(to->module->instances[i], &tokens));
        for (int at = 0; at < tokens.count; at++)
            pxf_emu_find_word(to->source, tokens.at[at].text, tokens.at[at].length)->needed = true;
        pxf_tokens_free(&tokens);
    }
    return PXF_OK;
}

/* With brackets that do not match there are no declarations to find, and the compiler will say why. */
static pxf_status rewrite(exporter *to, bool last, pxf_text *output)
{
    if (to->source->tokens.balanced)
        PXF_TRY(pxf_emu_find_declarations(to->source));
    PXF_TRY(need_instances(to));
    pxf_emu_prune(to->source);
    to->by_rows = to->module->by_rows && pxf_emu_find_who_knows_blocks(to->source);
    add_exports(to);
    to->module->dynamic_shared |= pxf_emu_rewrite_statements(to->source, to->module->checked);
    if (last && to->source->tokens.balanced)
        end_module(to->module, &to->ending);
    pxf_text_add(&to->ending, "\n");
    PXF_TRY(pxf_text_status(&to->ending));
    PXF_TRY(pxf_emu_source_write(to->source, output));
    pxf_text_add(output, to->ending.data);
    return pxf_text_status(output);
}

pxf_status pxf_emu_rewrite(pxf_emu_rewriting *module, const char *preprocessed, bool last, pxf_text *output)
{
    pxf_emu_source source;
    exporter to = {.source = &source, .module = module};
    pxf_status status = pxf_emu_source_open(preprocessed, &source);
    if (status == PXF_OK)
        status = rewrite(&to, last, output);
    pxf_text_free(&to.ending);
    pxf_emu_source_close(&source);
    return status;
}
