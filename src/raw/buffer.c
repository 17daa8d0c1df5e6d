/* Plain device memory. */
#include "raw/view.h"

#include <stdlib.h>

static const size_t largest_buffer = (size_t)1 << 40;

static void destroy(pxf_context *context, pxf_object *object)
{
    pxf_pool_give(&context->pool, &((pxf_raw_buffer *)object)->block);
    free(object);
}

const pxf_class pxf_buffer_class = {.name = "buffer", .destroy = destroy};

pxf_status pxf_raw_buffer_create(pxf_context *context, size_t bytes, pxf_raw_buffer **buffer)
{
    if (!bytes || bytes > largest_buffer)
        return pxf_fail(bytes ? PXF_ERROR_LIMIT : PXF_ERROR_ARGUMENT,
                        "a buffer holds from 1 byte to 1 TiB, not %zu bytes", bytes);
    pxf_block block;
    PXF_TRY(pxf_pool_take(&context->pool, bytes, &block));
    pxf_raw_buffer *made = pxf_object_create(&pxf_buffer_class, sizeof *made);
    if (!made) {
        pxf_pool_give(&context->pool, &block);
        return PXF_ERROR_MEMORY;
    }
    made->block = block;
    made->bytes = bytes;
    *buffer = made;
    return PXF_OK;
}

static pxf_status create(pxf_context *context, const void *data, size_t bytes, pxf_buffer *buffer)
{
    pxf_raw_buffer *made;
    PXF_TRY(pxf_raw_buffer_create(context, bytes, &made));
    pxf_status status = data ? pxf_upload_bytes(context, made->block.data, data, bytes)
                             : context->device->ops->zero(context->device, made->block.data, bytes);
    if (status == PXF_OK)
        return pxf_handle_open(context, made, &buffer->id);
    pxf_object_release(context, made);
    return status;
}

pxf_status pxf_buffer_create(pxf_context *context, const void *data, size_t bytes, pxf_buffer *buffer)
{
    PXF_NEED(buffer);
    PXF_RETURN_INSIDE(context, create(context, data, bytes, buffer));
}

pxf_status pxf_buffer_destroy(pxf_context *context, pxf_buffer buffer)
{
    PXF_RETURN_INSIDE(context, pxf_handle_close(context, buffer.id, &pxf_buffer_class));
}

/* One of `from` and `to` is NULL. */
static pxf_status exchange(pxf_context *context, pxf_buffer buffer, size_t offset, const void *from, void *to,
                           size_t bytes)
{
    const pxf_raw_buffer *found = pxf_handle_find(context, buffer.id, &pxf_buffer_class);
    if (!found)
        return PXF_ERROR_HANDLE;
    if (offset > found->bytes || bytes > found->bytes - offset)
        return pxf_fail(PXF_ERROR_ARGUMENT, "%zu bytes at offset %zu do not fit in a buffer of %zu", bytes,
                        offset, found->bytes);
    char *start = (char *)found->block.data + offset;
    return from ? pxf_upload_bytes(context, start, from, bytes)
                : pxf_download_bytes(context, to, start, bytes);
}

pxf_status pxf_buffer_write(pxf_context *context, pxf_buffer buffer, size_t offset, const void *data,
                            size_t bytes)
{
    PXF_NEED(data);
    PXF_RETURN_INSIDE(context, exchange(context, buffer, offset, data, NULL, bytes));
}

pxf_status pxf_buffer_read(pxf_context *context, pxf_buffer buffer, size_t offset, void *data, size_t bytes)
{
    PXF_NEED(data);
    PXF_RETURN_INSIDE(context, exchange(context, buffer, offset, NULL, data, bytes));
}

static pxf_status describe(pxf_context *context, pxf_buffer buffer, void **pointer, size_t *bytes)
{
    const pxf_raw_buffer *found = pxf_handle_find(context, buffer.id, &pxf_buffer_class);
    if (found && pointer)
        *pointer = found->block.data;
    if (found && bytes)
        *bytes = found->bytes;
    return found ? PXF_OK : PXF_ERROR_HANDLE;
}

pxf_status pxf_buffer_describe(pxf_context *context, pxf_buffer buffer, void **pointer, size_t *bytes)
{
    PXF_RETURN_INSIDE(context, describe(context, buffer, pointer, bytes));
}
