/* What `inspect` prints. */
#include "module/code.h"

#include <string.h>

static const char *kind_name(const pxf_text *contents)
{
    static const char *const names[] = {"source", "PTX", "cubin", "fatbin"};
    return names[pxf_file_kind_of(contents->data, contents->length)];
}

static bool is_source(const pxf_text *contents)
{
    return pxf_file_kind_of(contents->data, contents->length) == PXF_FILE_SOURCE;
}

static const char *space_of(const pxf_variable *variable)
{
    return strncmp(variable->spelled, "texture<", 8) == 0 ? "texture"
           : variable->constant                           ? "constant"
                                                          : "device";
}

static bool is_needed(const pxf_link_name *name)
{
    return name->linkage == PXF_NEEDED && !pxf_link_is_provided(name->id.symbol);
}

static void print_variable(const pxf_variable *variable, pxf_text *text)
{
    const char *spelled = variable->spelled, *space = space_of(variable);
    int before = (int)strcspn(spelled, "[");
    pxf_text_print(text, "  %-9s %.*s%s%s%s", space, before, spelled,
                   before && spelled[before - 1] != '*' ? " " : "", variable->id.name, spelled + before);
    if (strcmp(space, "texture") != 0)
        pxf_text_print(text, "  (%zu byte%s)", variable->bytes, variable->bytes == 1 ? "" : "s");
    pxf_text_add(text, "\n");
}

static void print_unit(const pxf_recipe *recipe, const pxf_interface *interface, int unit, pxf_text *text)
{
    pxf_text_print(text, "%s: %s", recipe->names.at[unit], kind_name(&recipe->contents[unit]));
    if (!is_source(&recipe->contents[unit])) {
        pxf_text_add(text, " for ");
        pxf_binary_list_codes(interface, unit, text);
    }
    pxf_text_add(text, "\n");
    size_t heading = text->length;
    for (int i = 0; i < interface->kernel_count; i++)
        if (interface->kernels[i].id.unit == unit)
            pxf_text_print(text, "  kernel    %s\n", interface->kernels[i].info.signature);
    for (int i = 0; i < interface->template_count; i++)
        if (interface->templates[i].unit == unit)
            pxf_text_print(text, "  template  %s\n", interface->templates[i].meaning);
    if (text->length == heading)
        pxf_text_add(text, "  no kernels\n");
    for (int i = 0; i < interface->variable_count; i++)
        if (interface->variables[i].id.unit == unit)
            print_variable(&interface->variables[i], text);
    for (int i = 0; i < interface->link_name_count; i++)
        if (interface->link_names[i].id.unit == unit && is_needed(&interface->link_names[i]))
            pxf_text_print(text, "  needs     %s\n", interface->link_names[i].id.name);
}

static void field(pxf_text *text, const char *key, const char *value)
{
    pxf_text_print(text, ", \"%s\": ", key);
    pxf_text_quote_json(text, value);
}

/* Begins an object in a list. */
static void begin(pxf_text *text, const char *name, const char *file)
{
    bool first = text->failed || text->data[text->length - 1] == '[';
    pxf_text_add(text, first ? "{\"name\": " : ", {\"name\": ");
    pxf_text_quote_json(text, name);
    if (file)
        field(text, "file", file);
}

static void write_kernel(const pxf_signature *kernel, pxf_text *text)
{
    static const char *const kinds[] = {"signed",  "unsigned", "bool",   "float",   "pointer",
                                        "texture", "surface",  "struct", "integer", "unknown"};
    begin(text, kernel->info.name, kernel->info.file);
    field(text, "signature", kernel->info.signature);
    field(text, "symbol", kernel->id.symbol);
    pxf_text_add(text, ", \"params\": [");
    for (int i = 0; i < kernel->parameter_count; i++) {
        const pxf_parameter_info *parameter = &kernel->info.parameters[i];
        begin(text, parameter->name, NULL);
        field(text, "type", parameter->type);
        field(text, "kind", kinds[parameter->kind]);
        pxf_text_print(text, ", \"bytes\": %zu}", parameter->bytes);
    }
    pxf_text_add(text, "]}");
}

static void write_file(const pxf_recipe *recipe, const pxf_interface *interface, int unit, pxf_text *text)
{
    begin(text, recipe->names.at[unit], NULL);
    field(text, "kind", kind_name(&recipe->contents[unit]));
    pxf_text_add(text, ", \"architectures\": [");
    for (int i = 0, listed = 0; i < interface->code_count && !is_source(&recipe->contents[unit]); i++) {
        const pxf_code_kind *code = &interface->codes[i];
        if (code->unit == unit)
            pxf_text_print(text, "%s\"%s_%d\"", listed++ ? ", " : "", code->ptx_version ? "compute" : "sm",
                           code->architecture);
    }
    pxf_text_add(text, "]}");
}

static void write_json(const pxf_recipe *recipe, const pxf_interface *interface, pxf_text *text)
{
    const char *const *files = recipe->names.at;
    pxf_text_add(text, "{\"files\": [");
    for (int i = 0; i < recipe->names.count; i++)
        write_file(recipe, interface, i, text);
    pxf_text_add(text, "],\n \"kernels\": [");
    for (int i = 0; i < interface->kernel_count; i++)
        write_kernel(&interface->kernels[i], text);
    pxf_text_add(text, "],\n \"templates\": [");
    for (int i = 0; i < interface->template_count; i++) {
        begin(text, interface->templates[i].text, files[interface->templates[i].unit]);
        field(text, "signature", interface->templates[i].meaning);
        pxf_text_add(text, "}");
    }
    pxf_text_add(text, "],\n \"globals\": [");
    for (int i = 0; i < interface->variable_count; i++) {
        const pxf_variable *variable = &interface->variables[i];
        begin(text, variable->id.name, files[variable->id.unit]);
        field(text, "space", space_of(variable));
        field(text, "type", variable->spelled);
        pxf_text_print(text, ", \"bytes\": %zu}", variable->bytes);
    }
    pxf_text_add(text, "],\n \"needs\": [");
    for (int i = 0; i < interface->link_name_count; i++) {
        if (is_needed(&interface->link_names[i])) {
            begin(text, interface->link_names[i].id.name, files[interface->link_names[i].id.unit]);
            pxf_text_add(text, "}");
        }
    }
    pxf_text_add(text, "]}\n");
}

void pxf_code_report(const pxf_recipe *recipe, const pxf_code *code, bool json, pxf_text *text)
{
    if (json)
        write_json(recipe, &code->interface, text);
    for (int i = 0; i < recipe->names.count && !json; i++)
        print_unit(recipe, &code->interface, i, text);
}
