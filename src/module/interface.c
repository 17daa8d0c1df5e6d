/* Building up what a module offers. */
#include "module/interface.h"

#include <stdlib.h>
#include <string.h>

void pxf_interface_free(pxf_interface *interface)
{
    for (int i = 0; i < interface->owned_count; i++)
        free(interface->owned[i]);
    void *arrays[] = {interface->owned, interface->kernels,   interface->variables, interface->link_names,
                      interface->codes, interface->templates, interface->instances};
    for (int i = 0; i < PXF_COUNT(arrays); i++)
        free(arrays[i]);
    *interface = (pxf_interface){0};
}

void *pxf_interface_noted(pxf_interface *interface, void *added)
{
    interface->failed |= !added;
    return added;
}

void *pxf_interface_allocate(pxf_interface *interface, size_t bytes)
{
    void **owner = PXF_INTERFACE_ADD(interface, owned, owned_count);
    return owner ? *owner = pxf_interface_noted(interface, calloc(PXF_MAX(bytes, 1), 1)) : NULL;
}

const char *pxf_interface_keep(pxf_interface *interface, const char *string, size_t length)
{
    char *copy = length ? pxf_interface_allocate(interface, length + 1) : NULL;
    return copy ? memcpy(copy, string, length) : "";
}

const char *pxf_interface_take(pxf_interface *interface, pxf_text *text)
{
    interface->failed |= text->failed;
    const char *kept = pxf_interface_keep(interface, text->data, text->length);
    pxf_text_free(text);
    return kept;
}

/* Takes the compiler's own word for each parameter's type, from a list such as "float *, int". */
static void set_types(pxf_interface *interface, pxf_signature *kernel, const char *list)
{
    const char *items[PXF_MAX_PARAMETERS + 1];
    int count = 0;
    for (; *list && !strchr(")>]", *list) && count <= PXF_MAX_PARAMETERS; list += strspn(list, ", ")) {
        items[count++] = list;
        list += pxf_type_item_length(list);
    }
    for (int i = 0; i < count && count == kernel->parameter_count; i++) {
        pxf_parameter *parameter = &kernel->parameters[i];
        pxf_parameter_kind seen = parameter->type.kind;
        parameter->spelled = pxf_interface_keep(interface, items[i], pxf_type_item_length(items[i]));
        parameter->type = pxf_type_parse(parameter->spelled);
        parameter->exact = true;
        /* A name alone does not tell an enum from a struct. */
        bool unknown_name = parameter->type.kind == PXF_PARAMETER_STRUCT && !parameter->type.element_bytes;
        if (unknown_name && seen != PXF_PARAMETER_STRUCT && parameter->bytes <= sizeof(int))
            parameter->type.kind = PXF_PARAMETER_INTEGER;
    }
}

static pxf_signature *add_kernel(pxf_interface *interface, const pxf_symbol *id,
                                 const pxf_parameter *parameters, int count)
{
    pxf_parameter *copies = pxf_interface_allocate(interface, (size_t)count * sizeof *copies);
    pxf_signature *kernel = copies ? PXF_INTERFACE_ADD(interface, kernels, kernel_count) : NULL;
    if (!kernel)
        return NULL;
    for (int i = 0; i < count; i++)
        copies[i] = (pxf_parameter){.name = "",
                                    .spelled = "",
                                    .sampled_as = "",
                                    .type = parameters[i].type,
                                    .bytes = parameters[i].bytes};
    *kernel = (pxf_signature){.id = *id, .parameter_count = count, .parameters = copies};
    return kernel;
}

/* The compilers and CUDA's libraries add variables of their own. */
static bool is_users(const char *name)
{
    static const char *const others[] = {"$",       ".",
                                         "__",      "_Z",
                                         "cuda::",  "cooperative_groups::",
                                         "nv::",    "thrust::",
                                         "cub::",   "precalc_xorwow",
                                         "mrg32k3a"};
    for (int i = 0; i < PXF_COUNT(others); i++)
        if (strncmp(name, others[i], strlen(others[i])) == 0)
            return false;
    return true;
}

static pxf_variable *add_variable(pxf_interface *interface, const pxf_symbol *id, size_t bytes, bool constant)
{
    pxf_variable *variable =
        is_users(id->name) ? PXF_INTERFACE_ADD(interface, variables, variable_count) : NULL;
    if (variable)
        *variable = (pxf_variable){.id = *id,
                                   .spelled = "",
                                   .type.kind = PXF_PARAMETER_UNKNOWN,
                                   .bytes = bytes,
                                   .constant = constant};
    return variable;
}

/* The compiler is asked about instances through kernels named "pxf_instance<N, &name>". */
static bool is_question(const char *name)
{
    return strncmp(name, "pxf_instance<", 13) == 0;
}

void pxf_interface_add(pxf_interface *interface, const pxf_found *found)
{
    pxf_text name = {0}, types = {0};
    pxf_symbol id = {.unit = found->unit,
                     .symbol = pxf_interface_keep(interface, found->symbol, found->symbol_length)};
    pxf_demangle(id.symbol, &name, &types);
    id.name = pxf_interface_take(interface, &name);
    pxf_link_name *linked = PXF_INTERFACE_ADD(interface, link_names, link_name_count);
    if (linked)
        *linked = (pxf_link_name){.id = id, .linkage = found->linkage, .bytes = found->bytes};

    if (found->linkage != PXF_NEEDED && found->what == PXF_FOUND_KERNEL && !is_question(id.name)) {
        pxf_signature *kernel = add_kernel(interface, &id, found->parameters, found->parameter_count);
        if (kernel && types.data)
            set_types(interface, kernel, types.data);
    } else if (found->linkage != PXF_NEEDED && found->what >= PXF_FOUND_VARIABLE) {
        pxf_variable *variable =
            add_variable(interface, &id, found->bytes, found->what == PXF_FOUND_CONSTANT);
        if (variable)
            variable->initialised = found->initialised;
    }
    interface->failed |= types.failed;
    pxf_text_free(&types);
}

enum { WHAT, UNIT, SYMBOL, NAME, TYPE, SIZES, FIELDS };

/* Searches an array whose elements begin with a pxf_symbol. */
static void *find_symbol(void *array, int count, size_t size, const pxf_symbol *id)
{
    for (int i = 0; i < count; i++) {
        pxf_symbol *other = (pxf_symbol *)((char *)array + (size_t)i * size);
        if (other->unit == id->unit && strcmp(other->symbol, id->symbol) == 0)
            return other;
    }
    return NULL;
}

static const char *spell_type(pxf_interface *interface, const char *type)
{
    if (*type == '=')
        return type + 1;
    pxf_text spelled = {0};
    pxf_demangle_type(type, &spelled);
    return pxf_interface_take(interface, &spelled);
}

static void read_kernel(pxf_interface *interface, const pxf_symbol *id, const char *const fields[FIELDS])
{
    pxf_signature *kernel = find_symbol(interface->kernels, interface->kernel_count, sizeof *kernel, id);
    if (!kernel) {
        pxf_parameter parameters[PXF_MAX_PARAMETERS];
        int count = 0;
        char *at = (char *)fields[SIZES];
        for (size_t bytes; count < PXF_MAX_PARAMETERS && (bytes = strtoul(at, &at, 10));)
            parameters[count++] = (pxf_parameter){.type.kind = PXF_PARAMETER_UNKNOWN, .bytes = bytes};
        kernel = add_kernel(interface, id, parameters, count);
    }
    const char *list = strchr(spell_type(interface, fields[TYPE]), '(');
    if (kernel && list)
        set_types(interface, kernel, list + 1);
}

static void read_variable(pxf_interface *interface, const pxf_symbol *id, const char *const fields[FIELDS])
{
    pxf_variable *variable =
        find_symbol(interface->variables, interface->variable_count, sizeof *variable, id);
    if (!variable)
        variable = add_variable(interface, id, strtoul(fields[SIZES], NULL, 10), *fields[WHAT] == 'c');
    if (variable && *(variable->spelled = spell_type(interface, fields[TYPE])))
        variable->type = pxf_type_parse(variable->spelled);
}

static void read_instance(pxf_interface *interface, const pxf_symbol *id)
{
    const pxf_signature *kernel =
        find_symbol(interface->kernels, interface->kernel_count, sizeof *kernel, id);
    pxf_alias *instance = kernel ? PXF_INTERFACE_ADD(interface, instances, instance_count) : NULL;
    if (instance)
        *instance = (pxf_alias){.unit = id->unit, .text = id->name, .meaning = kernel->id.name};
}

void pxf_interface_read_manifest(pxf_interface *interface, const char *manifest, int first_unit)
{
    for (const char *at = manifest; *at; at += *at == '\n') {
        const char *fields[FIELDS];
        for (int i = 0; i < FIELDS; i++) {
            size_t length = strcspn(at, i == FIELDS - 1 ? "\n" : "\t\n");
            fields[i] = pxf_interface_keep(interface, at, length);
            at += length + (at[length] == '\t');
        }
        pxf_symbol id = {.unit = first_unit + (int)strtol(fields[UNIT], NULL, 10),
                         .symbol = fields[SYMBOL],
                         .name = fields[NAME]};
        if (strcmp(fields[WHAT], "kernel") == 0)
            read_kernel(interface, &id, fields);
        else if (strcmp(fields[WHAT], "instance") == 0)
            read_instance(interface, &id);
        else
            read_variable(interface, &id, fields);
    }
}

/* Says what is known of a parameter that has no spelling. */
static const char *describe_unspelled(pxf_interface *interface, const pxf_parameter *parameter)
{
    pxf_text text = {0};
    if (parameter->type.kind == PXF_PARAMETER_FLOAT)
        return parameter->bytes == 2 ? "__half" : parameter->bytes == 4 ? "float" : "double";
    if (parameter->type.kind == PXF_PARAMETER_POINTER)
        return "void *";
    if (parameter->type.kind == PXF_PARAMETER_INTEGER)
        pxf_text_print(&text, parameter->bytes == 8 ? "<pointer or %zu-bit integer>" : "<%zu-bit integer>",
                       8 * parameter->bytes);
    else
        pxf_text_print(&text, "<%zu bytes>", parameter->bytes);
    return pxf_interface_take(interface, &text);
}

static void describe_kernel(pxf_interface *interface, pxf_signature *kernel, const char *file)
{
    pxf_parameter_info *infos =
        pxf_interface_allocate(interface, (size_t)kernel->parameter_count * sizeof *infos);
    pxf_text text = {0};
    pxf_text_print(&text, "%s(", kernel->id.name);
    for (int i = 0; infos && i < kernel->parameter_count; i++) {
        pxf_parameter *parameter = &kernel->parameters[i];
        if (!*parameter->spelled)
            parameter->spelled = describe_unspelled(interface, parameter);
        const char *spelled = parameter->spelled, *star = strrchr(spelled, '*');
        pxf_text_print(&text, "%s%s%s%s", i ? ", " : "", spelled,
                       *parameter->name && !(star && !star[1]) ? " " : "", parameter->name);
        infos[i] = (pxf_parameter_info){parameter->name, spelled, parameter->type.kind, parameter->bytes,
                                        parameter->type.read_only};
    }
    pxf_text_add(&text, ")");
    kernel->info = (pxf_kernel_info){kernel->id.name, pxf_interface_take(interface, &text), file,
                                     kernel->parameter_count, infos};
}

static int by_name(const void *a, const void *b)
{
    const pxf_symbol *first = a, *second = b;
    int order = first->unit != second->unit ? first->unit - second->unit : strcmp(first->name, second->name);
    return order ? order : strcmp(first->symbol, second->symbol);
}

void pxf_interface_sort(pxf_interface *interface)
{
    if (interface->kernels)
        qsort(interface->kernels, (size_t)interface->kernel_count, sizeof *interface->kernels, by_name);
    if (interface->variables)
        qsort(interface->variables, (size_t)interface->variable_count, sizeof *interface->variables, by_name);
}

pxf_status pxf_interface_finish(pxf_interface *interface, const char *const *files)
{
    for (int i = 0; i < interface->kernel_count; i++)
        describe_kernel(interface, &interface->kernels[i], files[interface->kernels[i].id.unit]);
    return interface->failed ? pxf_out_of_memory() : PXF_OK;
}
