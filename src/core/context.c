/* Entering a context, and the services that every part shares. */
#include "core/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

pxf_status pxf_enter(pxf_context *context)
{
    if (!context)
        return pxf_fail(PXF_ERROR_ARGUMENT, "the context is NULL");
    if (!*context->not_forked)
        return pxf_fail(PXF_ERROR_DEVICE, "this context was made before fork(); make a new one in the child");
    pxf_mutex_lock(&context->lock);
    pxf_device *device = context->device;
    pxf_status status = context->depth == 0 && device->ops->enter ? device->ops->enter(device) : PXF_OK;
    if (status == PXF_OK)
        context->depth++;
    else
        pxf_mutex_unlock(&context->lock);
    return status;
}

pxf_status pxf_leave(pxf_context *context, pxf_status status)
{
    if (--context->depth == 0 && context->device->ops->leave)
        context->device->ops->leave(context->device);
    pxf_mutex_unlock(&context->lock);
    return status;
}

void pxf_release_inside(pxf_context *context, void (*release)(pxf_context *context, void *what), void *what)
{
    pxf_mutex_lock(&context->lock);
    bool entered = false; /* textures can be destroyed only inside */
    for (int attempt = 0; attempt < 2 && !entered; attempt++)
        entered = pxf_enter(context) == PXF_OK;
    release(context, what);
    if (entered)
        pxf_leave(context, PXF_OK);
    pxf_mutex_unlock(&context->lock);
}

void pxf_warn(const pxf_context *context, const char *format, ...)
{
    if (!context->options.warn)
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    context->options.warn(context->options.user, message);
}

void pxf_copy_on_host(const pxf_copy *copy)
{
    for (ptrdiff_t y = 0; y < copy->rows; y++)
        memmove((char *)copy->to + y * copy->to_stride, (const char *)copy->from + y * copy->from_stride,
                copy->row_bytes);
}

pxf_status pxf_transfer(pxf_context *context, const pxf_copy *copy)
{
    if (copy->from_memory == PXF_MEMORY_HOST && copy->to_memory == PXF_MEMORY_HOST) {
        pxf_copy_on_host(copy);
        return PXF_OK;
    }
    context->uploads += copy->from_memory == PXF_MEMORY_HOST;
    context->downloads += copy->to_memory == PXF_MEMORY_HOST;
    return context->device->ops->copy(context->device, copy);
}

static pxf_status transfer_bytes(pxf_context *context, void *to, const void *from, size_t bytes, bool upload)
{
    pxf_copy copy = {.to = to, .from = from, .row_bytes = bytes, .rows = 1};
    copy.to_stride = copy.from_stride = (ptrdiff_t)bytes;
    *(upload ? &copy.to_memory : &copy.from_memory) = PXF_MEMORY_DEVICE;
    return context->device->ops->copy(context->device, &copy);
}

pxf_status pxf_upload_bytes(pxf_context *context, void *device, const void *host, size_t bytes)
{
    return transfer_bytes(context, device, host, bytes, true);
}

pxf_status pxf_download_bytes(pxf_context *context, void *host, const void *device, size_t bytes)
{
    return transfer_bytes(context, host, device, bytes, false);
}
