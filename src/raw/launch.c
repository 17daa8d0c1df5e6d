/* Launching a user's kernel: the copies around it, and the checks that need the device. */
#include "raw/call.h"

#include <stdlib.h>

static pxf_status queue(pxf_context *context, pxf_raw_call *call)
{
    const pxf_launch *launch = &call->launch;
    PXF_TRY(pxf_cuda_launch(call->kernel->module->cuda, &call->kernel->function, launch->grid, launch->block,
                            launch->shared_bytes, call->pointers));
    context->launches++;
    return PXF_OK;
}

/* The memory that a checked kernel on the CPU may use. */
typedef struct regions {
    pxf_cuda *cuda;
    void **starts;
    int count;
} regions;

static pxf_status allow(regions *allowed, void *start, size_t bytes)
{
    void **slot = PXF_APPEND(allowed->starts, allowed->count);
    if (!slot)
        return PXF_ERROR_MEMORY;
    PXF_TRY(PXF_CUDA(allowed->cuda, cuMemHostRegister, start, bytes, 0));
    *slot = start;
    return PXF_OK;
}

static pxf_status allow_image(regions *allowed, const pxf_pixels *pixels)
{
    if (pxf_raw_is_tight(pixels))
        return allow(allowed, pixels->planes.data[0], pixels->layout.bytes);
    for (int p = 0; p < pixels->layout.planes; p++) {
        ptrdiff_t to_last = pixels->planes.stride[p] * (pixels->layout.rows[p] - 1);
        PXF_TRY(allow(allowed, (char *)pixels->planes.data[p] + PXF_MIN(to_last, 0),
                      (size_t)labs(to_last) + pixels->layout.row_bytes[p]));
    }
    return PXF_OK;
}

static pxf_status allow_object(regions *allowed, const pxf_object *object)
{
    const pxf_raw_buffer *buffer = (const pxf_raw_buffer *)object;
    return object->class == &pxf_buffer_class ? allow(allowed, buffer->block.data, buffer->bytes)
                                              : allow_image(allowed, (const pxf_pixels *)object);
}

/* A call from C may reach any image or buffer, through pointers in structs and tables. */
static pxf_status allow_all(pxf_context *context, const pxf_raw_call *call, regions *allowed)
{
    const pxf_class *classes[] = {&pxf_image_class, &pxf_buffer_class};
    for (int c = call->frame ? 1 : 0, cursor = 0; c < PXF_COUNT(classes); c++, cursor = 0)
        for (const pxf_object *object; (object = pxf_handle_next(context, classes[c], &cursor));)
            PXF_TRY(allow_object(allowed, object));
    for (int i = 0; i < call->count; i++)
        if (call->arguments[i].kind == PXF_ARGUMENT_IMAGE || call->arguments[i].kind == PXF_ARGUMENT_BUFFER)
            PXF_TRY(allow_object(allowed, call->arguments[i].value.pointer));
    return PXF_OK;
}

static pxf_status queue_guarded(pxf_context *context, pxf_raw_call *call)
{
    if (!context->options.check || !context->device->host_memory)
        return queue(context, call);
    regions allowed = {.cuda = call->kernel->module->cuda};
    pxf_status status = allow_all(context, call, &allowed);
    if (status == PXF_OK)
        status = queue(context, call);
    for (int i = 0; i < allowed.count; i++)
        if (allowed.starts[i])
            PXF_CU(&allowed.cuda->driver, cuMemHostUnregister, allowed.starts[i]);
    free(allowed.starts);
    return status;
}

/* The tight copy of one argument's image, which later arguments that name the same image share. */
typedef struct stand_in {
    const pxf_pixels *original;
    pxf_pixels *copy;
    bool written;
} stand_in;

static bool is_view(const pxf_argument *argument)
{
    return argument->kind == PXF_ARGUMENT_TEXTURE || argument->kind == PXF_ARGUMENT_SURFACE;
}

/* Its planes follow each other, unless that leaves one misaligned, as the chroma of an odd-sized NV12 frame
 * can be. */
static pxf_status make_stand_in(pxf_context *context, const pxf_raw_call *call, const pxf_pixels *original,
                                stand_in *own)
{
    enum { ALIGNMENT = 16 };
    const pxf_layout *layout = &original->layout;
    pxf_block block;
    PXF_TRY(pxf_pool_take(&context->pool, layout->bytes + PXF_MAX_PLANES * ALIGNMENT, &block));
    pxf_planes tight = {0}, spaced = {0};
    for (size_t p = 0, end = 0, spaced_end = 0; p < (size_t)layout->planes; p++) {
        tight.data[p] = (char *)block.data + end;
        spaced.data[p] = (char *)block.data + spaced_end;
        end += layout->row_bytes[p] * (size_t)layout->rows[p];
        spaced_end += PXF_ROUND_UP(layout->row_bytes[p] * (size_t)layout->rows[p], ALIGNMENT);
    }
    pxf_status status =
        pxf_pixels_wrap(&original->desc, pxf_raw_is_aligned(call, original, &tight) ? &tight : &spaced,
                        PXF_MEMORY_DEVICE, &own->copy);
    if (status != PXF_OK) {
        pxf_pool_give(&context->pool, &block);
        return status;
    }
    own->original = original;
    own->copy->block = block;
    return pxf_pixels_copy(context, original, own->copy);
}

static pxf_status copy_in(pxf_context *context, pxf_raw_call *call, stand_in *copies)
{
    for (int i = 0; i < call->count; i++) {
        const pxf_argument *argument = &call->arguments[i];
        if (is_view(argument))
            PXF_TRY(pxf_view_fill(context, argument->value.pointer));
        if (argument->kind != PXF_ARGUMENT_IMAGE ||
            pxf_raw_takes_in_place(context, call, argument->value.pointer))
            continue;
        stand_in *own = copies;
        while (own->original && own->original != argument->value.pointer)
            own++;
        if (!own->original)
            PXF_TRY(make_stand_in(context, call, argument->value.pointer, own));
        own->written |= !call->kernel->signature->parameters[i].type.read_only &&
                        (!call->frame || own->original == call->frame);
        call->values[i] = (uintptr_t)own->copy->planes.data[argument->detail];
    }
    for (int i = 0; i < call->count; i++)
        for (const stand_in *own = copies; own->original && call->arguments[i].kind == PXF_ARGUMENT_IMAGE;
             own++)
            if (call->arguments[i].value.pointer == own->original)
                call->arguments[i].value.pointer = own->copy;
    return PXF_OK;
}

static pxf_status queue_between_copies(pxf_context *context, pxf_raw_call *call, stand_in *copies)
{
    PXF_TRY(copy_in(context, call, copies));
    PXF_TRY(queue_guarded(context, call));
    for (const stand_in *own = copies; own->original; own++)
        if (own->written)
            PXF_TRY(pxf_pixels_copy(context, own->copy, own->original));
    for (int i = 0; i < call->count; i++)
        if (is_view(&call->arguments[i]))
            PXF_TRY(pxf_view_drain(context, call->arguments[i].value.pointer));
    return PXF_OK;
}

__attribute__((noinline)) static pxf_status queue_with_copies(pxf_context *context, pxf_raw_call *call)
{
    stand_in copies[PXF_MAX_PARAMETERS + 1] = {0};
    pxf_status status = queue_between_copies(context, call, copies);
    for (const stand_in *own = copies; own->original; own++)
        pxf_object_release(context, own->copy);
    return status;
}

/* A pointer to ordinary host memory would fault, and lose the CUDA context. */
static pxf_status check_pointers(pxf_raw_call *call)
{
    pxf_cuda *cuda = call->kernel->module->cuda;
    for (int i = 0; i < call->count; i++) {
        const char *pointer = call->arguments[i].value.pointer;
        const void **known = &call->kernel->device_pointers[i % PXF_REMEMBERED_POINTERS];
        if (call->arguments[i].kind != PXF_ARGUMENT_POINTER || !pointer || pointer == *known)
            continue;
        if (!pxf_cuda_memory_type(cuda, pointer) &&
            !pxf_cuda_memory_type(cuda, pointer - 1)) /* it may mark an end */
            return pxf_raw_refuse(call, i, "%p is not the device's memory; pass an image or a buffer instead",
                                  (const void *)pointer);
        *known = pointer;
    }
    return PXF_OK;
}

/* A chain has bound the textures that are not the user's. */
static pxf_status ready_textures(pxf_context *context, const pxf_raw_call *call)
{
    const pxf_edition *edition = call->kernel->module->edition;
    for (int i = 0; i < edition->code.interface.variable_count; i++) {
        const pxf_variable *variable = &edition->code.interface.variables[i];
        const pxf_raw_variable *state = &edition->variables[i];
        if (state->bound)
            PXF_TRY(pxf_view_fill(context, state->bound));
        else if (!call->frame && (variable->type.kind == PXF_PARAMETER_TEXTURE || state->has_source) &&
                 pxf_raw_uses(call->kernel, variable))
            return pxf_fail(PXF_ERROR_ARGUMENT,
                            "%s reads the texture '%s', which is not bound; call pxf_global_bind()",
                            call->kernel->signature->id.name, variable->id.name);
    }
    return PXF_OK;
}

static void warn_of_unset_constants(const pxf_context *context, const pxf_raw_kernel *kernel)
{
    const pxf_edition *edition = kernel->module->edition;
    for (int i = 0; i < edition->code.interface.variable_count; i++) {
        const pxf_variable *variable = &edition->code.interface.variables[i];
        pxf_raw_variable *state = &edition->variables[i];
        bool expected =
            variable->initialised || state->has_source || variable->type.kind == PXF_PARAMETER_TEXTURE;
        if (!variable->constant || expected || state->set || state->warned ||
            (variable->users && !pxf_raw_uses(kernel, variable)))
            continue;
        state->warned = true;
        pxf_warn(context, "nothing has set the constant '%s' of %s, so it reads as zeros", variable->id.name,
                 kernel->module->recipe.names.at[variable->id.unit]);
    }
}

pxf_status pxf_raw_launch(pxf_context *context, pxf_raw_call *call)
{
    pxf_raw_kernel *kernel = call->kernel;
    PXF_TRY(pxf_raw_check(context, call));
    if (call->has_pointers && !kernel->module->cuda->driver.emulator)
        PXF_TRY(check_pointers(call));
    if (kernel->module->edition->has_textures)
        PXF_TRY(ready_textures(context, call));
    if (!kernel->launched)
        warn_of_unset_constants(context, kernel);
    kernel->launched = true;
    return call->needs_copies ? queue_with_copies(context, call) : queue_guarded(context, call);
}

static pxf_status resolve(pxf_context *context, pxf_raw_call *call, int index)
{
    static const pxf_class *const classes[] = {[PXF_ARGUMENT_IMAGE] = &pxf_image_class,
                                               [PXF_ARGUMENT_STRIDE] = &pxf_image_class,
                                               [PXF_ARGUMENT_BUFFER] = &pxf_buffer_class,
                                               [PXF_ARGUMENT_TEXTURE] = &pxf_texture_class,
                                               [PXF_ARGUMENT_SURFACE] = &pxf_surface_class};
    pxf_argument *argument = &call->arguments[index];
    if ((unsigned)argument->kind >= (unsigned)PXF_COUNT(classes))
        return pxf_raw_refuse(call, index, "the argument is of no known kind");
    if (!classes[argument->kind] || (argument->value.pointer = pxf_handle_find(
                                         context, argument->value.natural, classes[argument->kind])))
        return PXF_OK;
    pxf_raw_refuse(call, index, "%s", pxf_error_message());
    return PXF_ERROR_HANDLE;
}

static pxf_status launch_from_c(pxf_context *context, pxf_kernel kernel, const pxf_launch *launch,
                                const pxf_argument *arguments, int count)
{
    pxf_raw_call call;
    if (!(call.kernel = pxf_handle_find(context, kernel.id, &pxf_kernel_class)))
        return PXF_ERROR_HANDLE;
    PXF_TRY(pxf_raw_check_count(call.kernel->signature, count));
    call.launch = launch ? *launch : (pxf_launch){0};
    call.count = count;
    call.frame = NULL;
    for (int i = 0; i < count; i++) {
        call.arguments[i] = arguments[i];
        PXF_TRY(resolve(context, &call, i));
    }
    return pxf_raw_launch(context, &call);
}

pxf_status pxf_kernel_launch(pxf_context *context, pxf_kernel kernel, const pxf_launch *launch,
                             const pxf_argument *arguments, int count)
{
    PXF_NEED(arguments || count == 0);
    PXF_RETURN_INSIDE(context, launch_from_c(context, kernel, launch, arguments, count));
}
