/* The public calls on images. */
#include "core/image.h"

static pxf_status create(pxf_context *context, const pxf_image_desc *desc, pxf_image *image)
{
    pxf_pixels *pixels;
    PXF_TRY(pxf_pixels_create(context, desc, &pixels));
    return pxf_handle_open(context, pixels, &image->id);
}

pxf_status pxf_image_create(pxf_context *context, const pxf_image_desc *desc, pxf_image *image)
{
    PXF_NEED(desc && image);
    PXF_RETURN_INSIDE(context, create(context, desc, image));
}

static pxf_status wrap(pxf_context *context, const pxf_image_desc *desc, const pxf_planes *planes,
                       pxf_memory memory, pxf_image *image)
{
    pxf_pixels *pixels;
    PXF_TRY(pxf_pixels_wrap(desc, planes, memory, &pixels));
    return pxf_handle_open(context, pixels, &image->id);
}

pxf_status pxf_image_wrap(pxf_context *context, const pxf_image_desc *desc, const pxf_planes *planes,
                          pxf_memory memory, pxf_image *image)
{
    PXF_NEED(desc && planes && image);
    if (memory != PXF_MEMORY_HOST && memory != PXF_MEMORY_DEVICE)
        return pxf_fail(PXF_ERROR_ARGUMENT, "memory is PXF_MEMORY_HOST or PXF_MEMORY_DEVICE");
    PXF_RETURN_INSIDE(context, wrap(context, desc, planes, memory, image));
}

pxf_status pxf_image_destroy(pxf_context *context, pxf_image image)
{
    PXF_RETURN_INSIDE(context, pxf_handle_close(context, image.id, &pxf_image_class));
}

static pxf_status describe(pxf_context *context, pxf_image image, pxf_image_desc *desc, pxf_planes *planes,
                           pxf_memory *memory)
{
    pxf_pixels *pixels;
    PXF_TRY(pxf_pixels_find(context, image, &pixels));
    if (desc)
        *desc = pixels->desc;
    if (planes)
        *planes = pixels->planes;
    if (memory)
        *memory = pixels->memory;
    return PXF_OK;
}

pxf_status pxf_image_describe(pxf_context *context, pxf_image image, pxf_image_desc *desc, pxf_planes *planes,
                              pxf_memory *memory)
{
    PXF_RETURN_INSIDE(context, describe(context, image, desc, planes, memory));
}

static pxf_status exchange(pxf_context *context, pxf_image image, const pxf_planes *planes, bool upload)
{
    pxf_pixels *pixels;
    PXF_TRY(pxf_pixels_find(context, image, &pixels));
    pxf_pixels host = {.layout = pixels->layout, .planes = *planes, .memory = PXF_MEMORY_HOST};
    PXF_TRY(pxf_planes_complete(&pixels->desc, &host.layout, &host.planes));
    if (upload)
        pixels->desc = pixels->declared;
    return upload ? pxf_pixels_copy(context, &host, pixels) : pxf_pixels_copy(context, pixels, &host);
}

pxf_status pxf_image_upload(pxf_context *context, pxf_image image, const pxf_planes *from)
{
    PXF_NEED(from);
    PXF_RETURN_INSIDE(context, exchange(context, image, from, true));
}

pxf_status pxf_image_download(pxf_context *context, pxf_image image, const pxf_planes *to)
{
    PXF_NEED(to);
    PXF_RETURN_INSIDE(context, exchange(context, image, to, false));
}

static pxf_status copy(pxf_context *context, pxf_image src, pxf_image dst)
{
    pxf_pixels *from, *to;
    PXF_TRY(pxf_pixels_find(context, src, &from));
    PXF_TRY(pxf_pixels_find(context, dst, &to));
    if (from->desc.format != to->desc.format || from->desc.width != to->desc.width ||
        from->desc.height != to->desc.height) {
        pxf_desc_name a, b;
        return pxf_fail(PXF_ERROR_ARGUMENT, "cannot copy %s to %s", pxf_desc_print(&from->desc, a),
                        pxf_desc_print(&to->desc, b));
    }
    if (!pxf_pixels_overlap(from, to))
        return pxf_pixels_copy(context, from, to);
    PXF_TRY(pxf_pixels_clone(context, from, &from));
    pxf_status status = pxf_pixels_copy(context, from, to);
    pxf_object_release(context, from);
    return status;
}

pxf_status pxf_image_copy(pxf_context *context, pxf_image src, pxf_image dst)
{
    PXF_RETURN_INSIDE(context, copy(context, src, dst));
}

pxf_status pxf_host_allocate(pxf_context *context, size_t bytes, void **memory)
{
    PXF_NEED(memory);
    PXF_RETURN_INSIDE(
        context, context->device->ops->allocate(context->device, PXF_MEMORY_HOST, PXF_MAX(bytes, 1), memory));
}

static void free_host_memory(pxf_context *context, void *memory)
{
    context->device->ops->release(context->device, PXF_MEMORY_HOST, memory);
}

void pxf_host_free(pxf_context *context, void *memory)
{
    if (memory && context && *context->not_forked)
        pxf_release_inside(context, free_host_memory, memory);
}
