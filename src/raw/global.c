/* A module's __constant__ and __device__ variables. */
#include "raw/module.h"

#include "module/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One variable, and what is to be done with it. */
typedef struct access {
    pxf_context *context;
    pxf_raw_module *module;
    const pxf_variable *variable;
    pxf_raw_variable *state;

    bool writes;
    bool whole; /* `bytes` must be its size */
    size_t offset, bytes;
    const void *from;
    void *to;
} access;

typedef pxf_status action(access *it);

pxf_status pxf_raw_locate(pxf_cuda *cuda, const pxf_edition *edition, int index, void **pointer)
{
    pxf_raw_variable *state = &edition->variables[index];
    CUdeviceptr address = 0;
    size_t bytes;
    if (!state->pointer) {
        PXF_TRY(PXF_CUDA(cuda, cuModuleGetGlobal, &address, &bytes, edition->handle,
                         edition->code.interface.variables[index].id.symbol));
        state->pointer = (void *)(uintptr_t)address;
    }
    *pointer = state->pointer;
    return PXF_OK;
}

pxf_status pxf_raw_store(pxf_cuda *cuda, void *pointer, const void *data, size_t bytes)
{
    return pxf_cuda_copy(
        &cuda->device,
        &(pxf_copy){
            .to = pointer, .from = data, .to_memory = PXF_MEMORY_DEVICE, .row_bytes = bytes, .rows = 1});
}

static int match(const pxf_raw_module *module, int index, const char *name)
{
    const pxf_symbol *id = &pxf_raw_interface(module)->variables[index].id;
    return pxf_name_match(name, id->name, module->recipe.names.at[id->unit]);
}

/* Gives how well the best variables answer the name, and their number. */
static int survey(pxf_context *context, pxf_raw_module *only, pxf_nearest *nearest, int *count)
{
    int cursor = 0, best = 1;
    *count = 0;
    for (const pxf_raw_module *module; (module = pxf_raw_next_module(context, only, &cursor));) {
        for (int i = 0; i < pxf_raw_interface(module)->variable_count; i++) {
            int quality = match(module, i, nearest->wanted);
            *count = quality > best ? 1 : *count + (quality == best);
            best = PXF_MAX(best, quality);
            pxf_nearest_offer(nearest, pxf_raw_interface(module)->variables[i].id.name);
        }
    }
    return best;
}

static pxf_status for_each(pxf_module handle, const char *name, action *act, access *it)
{
    pxf_raw_module *only;
    pxf_nearest nearest = {.wanted = name};
    pxf_hint hint;
    PXF_TRY(pxf_raw_find_module(it->context, handle, &only));
    int count, cursor = 0, quality = survey(it->context, only, &nearest, &count);
    if (!count)
        return pxf_fail(PXF_ERROR_ARGUMENT, "there is no __constant__ or __device__ variable '%.200s'%s",
                        name, pxf_nearest_hint(&nearest, hint));
    if (count > 1 && (!it->writes || quality == 1))
        return pxf_fail(
            PXF_ERROR_ARGUMENT,
            "%d variables are called '%.200s'; add the namespace or the file's stem, as in file::%.200s",
            count, name, name);
    while ((it->module = pxf_raw_next_module(it->context, only, &cursor))) {
        const pxf_edition *edition = it->module->edition;
        for (int i = 0; i < edition->code.interface.variable_count; i++) {
            void *pointer;
            if (match(it->module, i, name) != quality)
                continue;
            it->variable = &edition->code.interface.variables[i];
            it->state = &edition->variables[i];
            PXF_TRY(pxf_raw_locate(it->module->cuda, edition, i, &pointer));
            PXF_TRY(act(it));
        }
    }
    return PXF_OK;
}

static pxf_status visit(pxf_context *context, pxf_module module, const char *name, action *act, access it)
{
    it.context = context;
    PXF_RETURN_INSIDE(context, for_each(module, name, act, &it));
}

static pxf_status exchange(access *it)
{
    const pxf_variable *variable = it->variable;
    if (it->whole ? it->bytes != variable->bytes
                  : it->offset > variable->bytes || it->bytes > variable->bytes - it->offset)
        return pxf_fail(PXF_ERROR_ARGUMENT, "'%s'%s%s has %zu bytes, not %zu", variable->id.name,
                        *variable->spelled ? ", a " : "", variable->spelled, variable->bytes,
                        it->offset + it->bytes);
    if (it->writes && variable->type.kind == PXF_PARAMETER_TEXTURE)
        return pxf_fail(PXF_ERROR_ARGUMENT, "'%s' is a texture; bind one to it", variable->id.name);
    if (it->writes && strncmp(variable->spelled, "const ", 6) == 0 &&
        variable->type.kind != PXF_PARAMETER_POINTER)
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "'%s' is const, so its value may be compiled into the kernels; it cannot be set",
                        variable->id.name);
    char *start = (char *)it->state->pointer + it->offset;
    if (!it->writes)
        return pxf_cuda_copy(&it->module->cuda->device, &(pxf_copy){.to = it->to,
                                                                    .from = start,
                                                                    .from_memory = PXF_MEMORY_DEVICE,
                                                                    .row_bytes = it->bytes,
                                                                    .rows = 1});
    it->state->set = true;
    return pxf_raw_store(it->module->cuda, start, it->from, it->bytes);
}

pxf_status pxf_global_set(pxf_context *context, pxf_module module, const char *name, const void *data,
                          size_t bytes)
{
    PXF_NEED(name && data);
    return visit(context, module, name, exchange,
                 (access){.writes = true, .whole = true, .from = data, .bytes = bytes});
}

pxf_status pxf_global_get(pxf_context *context, pxf_module module, const char *name, void *data, size_t bytes)
{
    PXF_NEED(name && data);
    return visit(context, module, name, exchange, (access){.whole = true, .to = data, .bytes = bytes});
}

pxf_status pxf_global_write(pxf_context *context, pxf_module module, const char *name, size_t offset,
                            const void *data, size_t bytes)
{
    PXF_NEED(name && data);
    return visit(context, module, name, exchange,
                 (access){.writes = true, .offset = offset, .from = data, .bytes = bytes});
}

static pxf_status describe(access *it)
{
    access *found = it->to;
    found->to = it->state->pointer;
    found->bytes = it->variable->bytes;
    it->state->set = true; /* perhaps, through the pointer */
    return PXF_OK;
}

pxf_status pxf_global_describe(pxf_context *context, pxf_module module, const char *name, void **pointer,
                               size_t *bytes)
{
    PXF_NEED(name);
    access found = {0};
    PXF_TRY(visit(context, module, name, describe, (access){.to = &found}));
    if (pointer)
        *pointer = found.to;
    if (bytes)
        *bytes = found.bytes;
    return PXF_OK;
}

/* A declaration is spelled "texture<uchar4, 2, 1>": the texel, the dimensions and the read mode. */
pxf_status pxf_raw_suit_variable(const pxf_variable *variable, pxf_view_desc *desc)
{
    if (variable->type.kind != PXF_PARAMETER_TEXTURE)
        return PXF_OK;
    const char *list = variable->spelled + strlen("texture<");
    char texel_name[64], *end;
    int length = (int)pxf_type_item_length(list);
    snprintf(texel_name, sizeof texel_name, "%.*s", length, list);
    long kind = strtol(list + length + (list[length] == ','), &end, 10);
    pxf_type wanted = pxf_type_parse(texel_name);
    const pxf_array_desc *has = &desc->texels;
    const pxf_texel_info *texel = pxf_texel_describe(has->texel);
    bool widened = has->texel == PXF_TEXEL_F16 && wanted.element_bytes == sizeof(float);
    if (wanted.lanes != has->channels || wanted.element != texel->kind ||
        (wanted.element_bytes != texel->bytes && !widened))
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "the texture '%s' is declared over %s, but would read %s%.0d; convert the image, as "
                        "with format()",
                        variable->id.name, texel_name, texel->name, has->channels > 1 ? has->channels : 0);
    desc->options.integer_reads = strncmp(end, ", 1", 3) != 0;
    desc->flat |= kind == 1 && has->height && !has->depth;
    long has_kind = (has->layered ? 0xf0 : has->depth > 0) + 1 + (has->height > 0 && !desc->flat);
    if (kind != has_kind)
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "the texture '%s' is declared with %ld dimensions%s, unlike what it would read",
                        variable->id.name, kind & 3, kind > 3 ? " and layers" : "");
    return PXF_OK;
}

static pxf_status check_holds_texture(const pxf_variable *variable)
{
    pxf_parameter_kind kind = variable->type.kind;
    if (kind == PXF_PARAMETER_TEXTURE || (variable->bytes == sizeof(CUtexObject) &&
                                          (kind == PXF_PARAMETER_UNSIGNED || kind == PXF_PARAMETER_UNKNOWN)))
        return PXF_OK;
    return pxf_fail(PXF_ERROR_ARGUMENT, "'%s' is neither a texture<> nor a cudaTextureObject_t",
                    variable->id.name);
}

static pxf_status bind(access *it)
{
    const pxf_raw_view *given =
        pxf_handle_find(it->context, ((const pxf_texture *)it->from)->id, &pxf_texture_class);
    if (!given)
        return PXF_ERROR_HANDLE;
    pxf_view_desc desc = given->desc;
    pxf_raw_view *own;
    PXF_TRY(check_holds_texture(it->variable));
    PXF_TRY(pxf_raw_suit_variable(it->variable, &desc));
    if (desc.flat && given->source->class == &pxf_array_class)
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "the texture '%s' is declared with 1 dimension, but the array has 2",
                        it->variable->id.name);
    PXF_TRY(pxf_view_create(it->context, given->source, &desc, true, &own));
    pxf_status status = pxf_raw_store(it->module->cuda, it->state->pointer, &own->handle, sizeof own->handle);
    pxf_object_release(it->context, status == PXF_OK ? it->state->bound : own);
    if (status == PXF_OK)
        *it->state = (pxf_raw_variable){.pointer = it->state->pointer, .set = true, .bound = own};
    it->module->edition->has_textures = true;
    return status;
}

pxf_status pxf_global_bind(pxf_context *context, pxf_module module, const char *name, pxf_texture texture)
{
    PXF_NEED(name);
    return visit(context, module, name, bind, (access){.writes = true, .from = &texture});
}

static pxf_status set_source(access *it)
{
    PXF_TRY(check_holds_texture(it->variable));
    pxf_object_release(it->context, it->state->bound);
    *it->state = (pxf_raw_variable){
        .pointer = it->state->pointer, .has_source = true, .source = *(const pxf_sampling *)it->from};
    it->module->edition->has_textures = true;
    return PXF_OK;
}

static pxf_status parse_source(pxf_context *context, pxf_module module, const char *name, const char *text)
{
    pxf_cursor cursor = {.text = text};
    pxf_expression expression = {0};
    pxf_sampling sampling;
    pxf_status status = pxf_expression_parse(&cursor, &expression);
    if (status == PXF_OK &&
        (pxf_cursor_peek(&cursor) || !expression.text || strcmp(expression.text, "tex") != 0))
        status = pxf_fail(PXF_ERROR_ARGUMENT, "expected tex or tex(...)");
    if (status == PXF_OK)
        status = pxf_sampling_parse(&expression, &sampling, &cursor.at);
    pxf_expression_free(&expression);
    return status == PXF_OK
               ? visit(context, module, name, set_source, (access){.writes = true, .from = &sampling})
               : status;
}

static pxf_status set_numbers(access *it)
{
    const pxf_variable *variable = it->variable;
    if (variable->type.kind == PXF_PARAMETER_TEXTURE)
        return pxf_fail(PXF_ERROR_ARGUMENT, "'%s' is a texture; set it to tex or tex(...)",
                        variable->id.name);
    pxf_text values = {0};
    pxf_status status = pxf_numbers_parse(
        it->from, variable->type.kind == PXF_PARAMETER_POINTER ? NULL : &variable->type, &values);
    bool is_short_array =
        status == PXF_OK && values.length < variable->bytes && strchr(variable->spelled, '[');
    if (is_short_array)
        pxf_warn(it->context, "the numbers fill %zu of the %zu bytes of '%s', a %s; the rest is zeroed",
                 values.length, variable->bytes, variable->id.name, variable->spelled);
    while (is_short_array && values.length < variable->bytes && !values.failed)
        pxf_text_append(&values, "", 1);
    if (status != PXF_OK)
        status = pxf_fail(status, "cannot set '%s': %s", variable->id.name, pxf_error_message());
    else if ((status = pxf_text_status(&values)) == PXF_OK)
        status = exchange(&(access){it->context, it->module, variable, it->state, .writes = true,
                                    .whole = true, .bytes = values.length, .from = values.data});
    pxf_text_free(&values);
    return status;
}

pxf_status pxf_global_parse(pxf_context *context, pxf_module module, const char *name, const char *text)
{
    PXF_NEED(name && text);
    if (strncmp(text + strspn(text, " "), "tex", 3) == 0)
        return parse_source(context, module, name, text);
    return visit(context, module, name, set_numbers, (access){.writes = true, .from = text});
}

static pxf_status carry(pxf_cuda *cuda, pxf_edition *to, int index, const pxf_edition *from, int old_index)
{
    const pxf_variable *variable = &to->code.interface.variables[index];
    pxf_raw_variable *state = &to->variables[index];
    *state = from->variables[old_index];
    state->pointer = NULL;
    if (state->bound)
        pxf_object_hold(state->bound);
    if ((strncmp(variable->spelled, "const ", 6) == 0 && variable->type.kind != PXF_PARAMETER_POINTER) ||
        (variable->constant && !state->set))
        return PXF_OK; /* nothing can have changed it */
    pxf_copy copy = {.to_memory = PXF_MEMORY_DEVICE,
                     .from_memory = PXF_MEMORY_DEVICE,
                     .row_bytes = variable->bytes,
                     .rows = 1};
    PXF_TRY(pxf_raw_locate(cuda, to, index, &copy.to));
    PXF_TRY(pxf_raw_locate(cuda, from, old_index, (void **)&copy.from));
    return pxf_cuda_copy(&cuda->device, &copy);
}

pxf_status pxf_raw_carry_variables(pxf_raw_module *module, pxf_edition *to, const pxf_edition *from)
{
    const pxf_interface *now = &to->code.interface, *before = &from->code.interface;
    to->has_textures |= from->has_textures;
    for (int i = 0; i < now->variable_count; i++) {
        const pxf_variable *variable = &now->variables[i];
        for (int k = 0; k < before->variable_count; k++) {
            const pxf_variable *old = &before->variables[k];
            if (old->id.unit == variable->id.unit && old->bytes == variable->bytes &&
                strcmp(old->id.name, variable->id.name) == 0)
                PXF_TRY(carry(module->cuda, to, i, from, k));
        }
    }
    return PXF_OK;
}
