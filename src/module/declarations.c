/* What the tokens of a source say, before any preprocessing. This only adds detail to what the compiler has
 * told, so whatever a macro hides is left unknown. */
#include "module/source.h"

#include <stdlib.h>
#include <string.h>

#define DECORATIONS "__launch_bounds__ __attribute__ __align__ alignas __cluster_dims__ __maxnreg__ decltype"
#define TYPE_WORDS                                                                                           \
    "void bool char short int long float double signed unsigned const volatile __restrict__ __restrict"
#define TEXTURE_READS "tex1D tex1Dfetch tex2D tex3D tex1DLayered tex2DLayered"

/* A kernel or a device function. */
typedef struct function {
    const pxf_tokens *tokens;
    const pxf_token *start, *name, *open, *body; /* `body` is NULL for a prototype */
    bool is_kernel, is_template, reaches;
} function;

typedef struct functions {
    function *at;
    int count;
} functions;

static const pxf_token *partner(const pxf_tokens *tokens, const pxf_token *token)
{
    return PXF_MAX(token, &tokens->at[token->partner]);
}

static const pxf_token *close_angle(const pxf_tokens *tokens, const pxf_token *open)
{
    return &tokens->at[pxf_tokens_close_angle(tokens, (int)(open - tokens->at))];
}

static bool spells(const pxf_token *token, const char *text, int length)
{
    return token->length == length && memcmp(token->text, text, (size_t)length) == 0;
}

static bool is_base_of(const pxf_token *token, const char *name)
{
    int length;
    const char *base = pxf_name_bare(name, &length);
    return spells(token, base, length);
}

static bool ends_statement(const pxf_token *token)
{
    return token->kind == PXF_TOKEN_END || pxf_token_is(token, "; { }");
}

int pxf_source_next_texture(const pxf_tokens *tokens, int at)
{
    for (; at < tokens->count; at++) {
        const pxf_token *token = &tokens->at[at], *before = token - 1;
        if (token->kind != PXF_TOKEN_WORD || !spells(token, "texture", 7) || !pxf_token_is(token + 1, "<"))
            continue;
        while (pxf_token_is(before, "static extern const") || before->kind == PXF_TOKEN_QUOTED)
            before--;
        const pxf_token *end = close_angle(tokens, token + 1);
        if (ends_statement(before) && end != token + 1 && end[1].kind == PXF_TOKEN_WORD &&
            pxf_token_is(end + 2, "; ,"))
            return at;
    }
    return -1;
}

/* Reads the declaration that a __global__ or __device__ is in. False if it is not a function's. */
static bool read_function(const pxf_tokens *tokens, const pxf_token *keyword, function *found)
{
    *found = (function){.tokens = tokens, .start = keyword, .is_kernel = keyword->text[2] == 'g'};
    while (!ends_statement(found->start - 1))
        found->is_template |= pxf_token_is(--found->start, "template");
    const pxf_token *at = keyword;
    for (; !ends_statement(at) && !pxf_token_is(at, "= ["); at = partner(tokens, at) + 1) {
        if (found->open || at->kind != PXF_TOKEN_WORD || pxf_token_is(at, DECORATIONS))
            continue;
        const pxf_token *after = pxf_token_is(at + 1, "<") ? close_angle(tokens, at + 1) + 1 : at + 1;
        if (pxf_token_is(after, "(")) {
            found->name = at;
            found->open = after;
        }
    }
    found->body = pxf_token_is(at, "{") ? at : NULL;
    return found->open;
}

static bool find_functions(const pxf_source *source, functions *all)
{
    for (int f = 0; f < source->file_count; f++) {
        const pxf_tokens *tokens = &source->files[f].tokens;
        for (int i = 0; i < tokens->count; i++) {
            function found, *added;
            if (tokens->at[i].length != 10 || !pxf_token_is(&tokens->at[i], "__global__ __device__") ||
                !read_function(tokens, &tokens->at[i], &found))
                continue;
            if (!(added = PXF_APPEND(all->at, all->count)))
                return false;
            *added = found;
        }
    }
    return true;
}

static bool is_primary_template(const function *it)
{
    return it->is_kernel && it->is_template && it->body && it->name + 1 == it->open;
}

bool pxf_source_has_template(const pxf_source *source, const char *instance)
{
    for (int f = 0; f < source->file_count; f++) {
        const pxf_tokens *tokens = &source->files[f].tokens;
        function found;
        for (const pxf_token *token = tokens->at; token && token < tokens->at + tokens->count; token++)
            if (spells(token, "__global__", 10) && read_function(tokens, token, &found) &&
                is_primary_template(&found) && is_base_of(found.name, instance))
                return true;
    }
    return false;
}

static const char *spell(pxf_interface *interface, const pxf_token *first, const pxf_token *end)
{
    pxf_text text = {0};
    for (const pxf_token *token = first; token < end; token++) {
        if (pxf_token_is(token, "__restrict__ __restrict __grid_constant__ __global__"))
            continue;
        bool tight = !text.length || pxf_token_is(token, ", < > ( ) [ ] ::") ||
                     strchr("*&<([:", text.data[text.length - 1]);
        pxf_text_print(&text, "%s%.*s", tight ? "" : " ", token->length, token->text);
    }
    return pxf_interface_take(interface, &text);
}

/* One parameter as it is written. */
typedef struct written {
    const pxf_token *first, *name, *end; /* `name` is `end` if there is none */
    bool is_pointer;
} written;

/* Gives their number, or one more than PXF_MAX_PARAMETERS. */
static int read_parameters(const function *it, written *parameters)
{
    const pxf_token *close = partner(it->tokens, it->open);
    int count = 0;
    if (pxf_token_is(it->open + 1, "void") && it->open + 2 == close)
        return 0;
    for (const pxf_token *at = it->open + 1; at < close; at++) {
        if (count == PXF_MAX_PARAMETERS)
            return count + 1;
        written *parameter = &parameters[count++];
        *parameter = (written){.first = at};
        bool has_type = false, in_default = false;
        for (; at < close && !pxf_token_is(at, ",");
             at = (pxf_token_is(at, "<") ? close_angle(it->tokens, at) : partner(it->tokens, at)) + 1) {
            if ((in_default |= pxf_token_is(at, "=")))
                continue;
            parameter->is_pointer |= pxf_token_is(at, "* [");
            if (at->kind == PXF_TOKEN_WORD && has_type && !pxf_token_is(at, TYPE_WORDS) &&
                !pxf_token_is(at - 1, "::"))
                parameter->name = at;
            has_type |= at->kind == PXF_TOKEN_WORD &&
                        !pxf_token_is(at, "const volatile struct enum typename __grid_constant__");
        }
        parameter->end = PXF_MIN(at, close);
        parameter->name = parameter->name ? parameter->name : parameter->end;
    }
    return count;
}

static bool mentions(const function *it, const char *text, int length)
{
    for (const pxf_token *token = it->body; token && token < partner(it->tokens, it->body); token++)
        if (spells(token, text, length))
            return true;
    return false;
}

/* Whether the function is directly inside `namespace NAME {`, for the innermost scope of the kernel's name.
 */
static bool is_in_scope(const function *it, const char *name)
{
    int length;
    const char *end = pxf_name_bare(name, &length), *start = end = end > name + 2 ? end - 2 : name;
    while (start > name && start[-1] != ':')
        start--;
    for (const pxf_token *at = it->start - 1; at->kind != PXF_TOKEN_END;
         at = &it->tokens->at[PXF_MIN(at->partner, at - it->tokens->at)] - 1)
        if (pxf_token_is(at, "{") && at[-1].kind == PXF_TOKEN_WORD && !pxf_token_is(at - 1, "namespace"))
            return spells(at - 1, start, (int)(end - start));
    return start == end;
}

/* How well a declaration fits a kernel, among overloads, namespaces and the branches of conditionals; 0 if
 * not at all. */
static int fit(const function *it, const pxf_signature *kernel, written *parameters)
{
    bool is_instantiation = pxf_token_is(it->start, "template") && !pxf_token_is(it->start + 1, "<");
    if (!it->is_kernel || is_instantiation || !is_base_of(it->name, kernel->id.name) ||
        read_parameters(it, parameters) != kernel->parameter_count)
        return 0;
    int score = 1 + (it->body != NULL) + 2 * is_in_scope(it, kernel->id.name);
    for (int i = 0; i < kernel->parameter_count; i++) {
        const pxf_parameter *known = &kernel->parameters[i];
        score += 4 * (parameters[i].is_pointer == (known->type.kind == PXF_PARAMETER_POINTER));
        score += 4 * (strncmp(known->spelled, parameters[i].first->text,
                              (size_t)parameters[i].first->length) == 0);
    }
    return score;
}

/* Whether some file has `enum NAME`, `enum class NAME` or `typedef enum {...} NAME`. */
static bool is_enum(const pxf_source *source, const char *name)
{
    for (int f = 0; f < source->file_count; f++) {
        const pxf_tokens *tokens = &source->files[f].tokens;
        for (const pxf_token *at = tokens->at; at && at < tokens->at + tokens->count; at++) {
            if (!spells(at, "enum", 4))
                continue;
            const pxf_token *tag = at + 1 + pxf_token_is(at + 1, "class struct");
            if (is_base_of(pxf_token_is(tag, "{") ? partner(tokens, tag) + 1 : tag, name))
                return true;
        }
    }
    return strncmp(name, "cuda", 4) == 0 && strstr(name, "Mode");
}

static const char *find_sampled_type(pxf_interface *interface, const function *it, const pxf_token *name)
{
    for (const pxf_token *at = it->body; at && at < partner(it->tokens, it->body); at++) {
        const pxf_token *end = pxf_token_is(at, TEXTURE_READS) && pxf_token_is(at + 1, "<")
                                   ? close_angle(it->tokens, at + 1)
                                   : NULL;
        if (end && pxf_token_is(end + 1, "(") && spells(end + 2, name->text, name->length))
            return spell(interface, at + 2, end);
    }
    return "";
}

static void annotate_parameter(const pxf_source *source, pxf_interface *interface, const function *it,
                               const written *as, pxf_parameter *parameter)
{
    const char *spelled = spell(interface, as->first, as->name);
    pxf_type type = pxf_type_parse(spelled);
    bool named = as->name != as->end,
         is_object = type.kind == PXF_PARAMETER_TEXTURE || type.kind == PXF_PARAMETER_SURFACE;
    bool is_known = type.kind == PXF_PARAMETER_POINTER
                        ? parameter->bytes == sizeof(void *)
                        : (size_t)type.element_bytes * (size_t)type.lanes == parameter->bytes;
    if (named)
        parameter->name = pxf_interface_keep(interface, as->name->text, (size_t)as->name->length);
    if (is_object ? !as->is_pointer && parameter->bytes == sizeof(uint64_t) : !parameter->exact && is_known) {
        parameter->spelled = spelled;
        parameter->type = type;
    } else if (parameter->exact && !parameter->type.element_bytes &&
               parameter->type.kind != PXF_PARAMETER_POINTER) {
        parameter->type.kind =
            is_enum(source, parameter->spelled) ? PXF_PARAMETER_INTEGER : PXF_PARAMETER_STRUCT;
    }
    if (named && parameter->type.kind == PXF_PARAMETER_TEXTURE)
        parameter->sampled_as = find_sampled_type(interface, it, as->name);
}

/* Gives the kernel's declaration, or NULL. */
static const function *annotate_kernel(const pxf_source *source, const functions *all,
                                       pxf_interface *interface, pxf_signature *kernel)
{
    written parameters[PXF_MAX_PARAMETERS];
    const function *best = NULL;
    for (int i = 0, best_score = 0; i < all->count; i++) {
        int score = fit(&all->at[i], kernel, parameters);
        if (score > best_score) {
            best_score = score;
            best = &all->at[i];
        }
    }
    int count = best ? read_parameters(best, parameters) : 0;
    for (int i = 0; i < count; i++)
        annotate_parameter(source, interface, best, &parameters[i], &kernel->parameters[i]);
    return best;
}

/* Marks the functions that say a word, and those that call them. */
static void mark_reaching(functions *all, const char *word, int length, int depth)
{
    for (int i = 0; i < all->count && depth < 64; i++) {
        function *it = &all->at[i];
        if (!it->reaches && mentions(it, word, length)) {
            it->reaches = true;
            mark_reaching(all, it->name->text, it->name->length, depth + 1);
        }
    }
}

/* Whether `NAME = ` or `NAME[...] = ` follows a __constant__. */
static bool has_initialiser(const pxf_source *source, const char *name)
{
    for (int f = 0; f < source->file_count; f++) {
        const pxf_tokens *tokens = &source->files[f].tokens;
        bool constant = false, named = false;
        for (const pxf_token *at = tokens->at; at && at < tokens->at + tokens->count; at++) {
            if (constant && named && pxf_token_is(at, "= {"))
                return true;
            constant = spells(at, "__constant__", 12) || (constant && !pxf_token_is(at, ";"));
            named = constant && (is_base_of(at, name) || (named && !pxf_token_is(at, ",")));
        }
    }
    return false;
}

/* `declared` has the declaration of each of the unit's kernels, or NULL. */
static void annotate_variable(const pxf_source *source, functions *all, const function *const *declared,
                              pxf_interface *interface, pxf_variable *variable)
{
    int length;
    const char *base = pxf_name_bare(variable->id.name, &length);
    for (int i = 0; i < all->count; i++)
        all->at[i].reaches = false;
    mark_reaching(all, base, length, 0);
    for (int k = 0; k < interface->kernel_count; k++) {
        if (!declared[k] || !declared[k]->reaches)
            continue;
        if (!variable->users &&
            !(variable->users = pxf_interface_allocate(interface, (size_t)interface->kernel_count)))
            return;
        variable->users[k] = true;
    }
    variable->initialised |= has_initialiser(source, variable->id.name);
}

/* Whether a function looks at its place in the grid other than by `.x`. */
static bool looks_beyond_x(const function *it)
{
    for (const pxf_token *at = it->body; at && at < partner(it->tokens, it->body); at++) {
        bool is_index =
            at->length >= 7 && pxf_token_is(at, "threadIdx blockIdx gridDim this_thread_block this_grid");
        if (is_index && !(pxf_token_is(at + 1, ".") && pxf_token_is(at + 2, "x")))
            return true;
    }
    return false;
}

static int count_y_indexes(const char *text, const char *end)
{
    int count = 0;
    for (; (text = strstr(text, "Idx.y")) && text < end; text++)
        count++;
    return count;
}

/* A kernel's own body decides only if no macro, helper or initialiser might look at y for it. */
static bool only_kernels_use_y(const pxf_source *source, const functions *all)
{
    int elsewhere = 0;
    for (const pxf_source_file *file = source->files; file < source->files + source->file_count; file++)
        elsewhere += count_y_indexes(file->text.data, file->text.data + file->text.length);
    for (int i = 0; i < all->count; i++) {
        const function *it = &all->at[i];
        if (it->is_kernel && it->body)
            elsewhere -= count_y_indexes(it->body->text, partner(it->tokens, it->body)->text);
        else if (looks_beyond_x(it))
            return false;
    }
    return elsewhere == 0;
}

void pxf_source_annotate(const pxf_source *source, int unit, pxf_interface *interface)
{
    functions all = {0};
    const function **declared =
        pxf_interface_allocate(interface, (size_t)interface->kernel_count * sizeof *declared);
    interface->failed |= !find_functions(source, &all);
    for (int i = 0; i < all.count; i++) {
        const function *it = &all.at[i];
        pxf_alias *added =
            is_primary_template(it) ? PXF_INTERFACE_ADD(interface, templates, template_count) : NULL;
        if (added)
            *added = (pxf_alias){unit, spell(interface, it->name, it->open),
                                 spell(interface, it->start, partner(it->tokens, it->open) + 1)};
    }
    for (int k = 0; declared && k < interface->kernel_count; k++)
        if (interface->kernels[k].id.unit == unit)
            declared[k] = annotate_kernel(source, &all, interface, &interface->kernels[k]);
    bool bodies_decide = source->files && only_kernels_use_y(source, &all);
    for (int k = 0; declared && bodies_decide && k < interface->kernel_count; k++)
        if (declared[k])
            interface->kernels[k].one_dimensional =
                mentions(declared[k], "blockIdx", 8) && !looks_beyond_x(declared[k]);
    for (int v = 0; declared && v < interface->variable_count; v++)
        if (interface->variables[v].constant)
            annotate_variable(source, &all, declared, interface, &interface->variables[v]);
    free(all.at);
}
