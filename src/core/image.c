/* Image objects: making, wrapping and copying them. */
#include "core/image.h"

#include <stdlib.h>

enum { LONGEST_STRIDE = 1 << 29 }; /* a field's is twice its frame's, and kernels hold it in an int */

static void destroy(pxf_context *context, pxf_object *object)
{
    pxf_pool_give(&context->pool, &((pxf_pixels *)object)->block);
    free(object);
}

const pxf_class pxf_image_class = {.name = "image", .destroy = destroy};

pxf_status pxf_planes_complete(const pxf_image_desc *desc, const pxf_layout *layout, pxf_planes *planes)
{
    size_t sample = (size_t)pxf_sample_bytes(pxf_format_describe(desc->format)->sample);
    for (int p = 0; p < layout->planes; p++) {
        if (!planes->stride[p])
            planes->stride[p] = (ptrdiff_t)layout->row_bytes[p];
        if (!planes->data[p] && p > 0 && planes->stride[p - 1] > 0)
            planes->data[p] = (char *)planes->data[p - 1] + planes->stride[p - 1] * layout->rows[p - 1];
        if (!planes->data[p])
            return pxf_fail(PXF_ERROR_ARGUMENT, "plane %d has no pointer", p);
        size_t stride = planes->stride[p] < 0 ? -(size_t)planes->stride[p] : (size_t)planes->stride[p];
        if (stride < layout->row_bytes[p])
            return pxf_fail(PXF_ERROR_ARGUMENT, "plane %d has a stride of %td bytes, but a row takes %zu", p,
                            planes->stride[p], layout->row_bytes[p]);
        if (stride > LONGEST_STRIDE)
            return pxf_fail(PXF_ERROR_LIMIT, "plane %d has a stride past the limit of %d bytes", p,
                            LONGEST_STRIDE);
        if (((uintptr_t)planes->data[p] | stride) % sample)
            return pxf_fail(PXF_ERROR_ARGUMENT,
                            "plane %d needs a pointer and a stride that are multiples of %zu", p, sample);
    }
    return PXF_OK;
}

pxf_status pxf_pixels_wrap(const pxf_image_desc *desc, const pxf_planes *planes, pxf_memory memory,
                           pxf_pixels **pixels)
{
    pxf_layout layout;
    pxf_planes complete = *planes;
    PXF_TRY(pxf_image_layout(desc, &layout));
    PXF_TRY(pxf_planes_complete(desc, &layout, &complete));
    pxf_pixels *made = pxf_object_create(&pxf_image_class, sizeof *made);
    if (!made)
        return PXF_ERROR_MEMORY;
    made->desc = made->declared = *desc;
    made->layout = layout;
    made->planes = complete;
    made->memory = memory;
    *pixels = made;
    return PXF_OK;
}

pxf_status pxf_take_for_pixels(pxf_context *context, const pxf_image_desc *desc, size_t bytes,
                               pxf_block *block)
{
    const pxf_format_info *format = pxf_format_describe(desc->format);
    bool spare = format->planes == 1 && desc->width % format->chroma_x;
    PXF_TRY(pxf_pool_take(&context->pool, bytes, block));
    pxf_status status = spare ? context->device->ops->zero(context->device, block->data, bytes) : PXF_OK;
    if (status != PXF_OK)
        pxf_pool_give(&context->pool, block);
    return status;
}

pxf_status pxf_pixels_create(pxf_context *context, const pxf_image_desc *desc, pxf_pixels **pixels)
{
    pxf_layout layout;
    pxf_block block;
    PXF_TRY(pxf_image_layout(desc, &layout));
    PXF_TRY(pxf_take_for_pixels(context, desc, layout.bytes, &block));
    pxf_status status = pxf_pixels_wrap(desc, &(pxf_planes){.data = {block.data}}, PXF_MEMORY_DEVICE, pixels);
    if (status == PXF_OK)
        (*pixels)->block = block;
    else
        pxf_pool_give(&context->pool, &block);
    return status;
}

pxf_status pxf_pixels_find(pxf_context *context, pxf_image image, pxf_pixels **pixels)
{
    *pixels = pxf_handle_find(context, image.id, &pxf_image_class);
    return *pixels ? PXF_OK : PXF_ERROR_HANDLE;
}

pxf_status pxf_pixels_copy(pxf_context *context, const pxf_pixels *from, const pxf_pixels *to)
{
    for (int p = 0; p < from->layout.planes; p++)
        PXF_TRY(pxf_transfer(context, &(pxf_copy){.to = to->planes.data[p],
                                                  .from = from->planes.data[p],
                                                  .to_stride = to->planes.stride[p],
                                                  .from_stride = from->planes.stride[p],
                                                  .to_memory = to->memory,
                                                  .from_memory = from->memory,
                                                  .row_bytes = from->layout.row_bytes[p],
                                                  .rows = from->layout.rows[p]}));
    return PXF_OK;
}

pxf_status pxf_pixels_clone(pxf_context *context, const pxf_pixels *pixels, pxf_pixels **clone)
{
    pxf_pixels *made;
    PXF_TRY(pxf_pixels_create(context, &pixels->desc, &made));
    pxf_status status = pxf_pixels_copy(context, pixels, made);
    if (status == PXF_OK)
        *clone = made;
    else
        pxf_object_release(context, made);
    return status;
}

bool pxf_pixels_on_device(const pxf_context *context, const pxf_pixels *pixels)
{
    return pixels->memory == PXF_MEMORY_DEVICE || context->device->host_memory;
}

pxf_status pxf_pixels_for_reading(pxf_context *context, pxf_pixels *pixels, pxf_pixels **readable)
{
    if (!pxf_pixels_on_device(context, pixels))
        return pxf_pixels_clone(context, pixels, readable);
    *readable = pxf_object_hold(pixels);
    return PXF_OK;
}

static void plane_extent(const pxf_pixels *pixels, int plane, uintptr_t *low, uintptr_t *high)
{
    uintptr_t first = (uintptr_t)pixels->planes.data[plane];
    uintptr_t last = first + (uintptr_t)(pixels->planes.stride[plane] * (pixels->layout.rows[plane] - 1));
    *low = PXF_MIN(first, last);
    *high = PXF_MAX(first, last) + pixels->layout.row_bytes[plane];
}

bool pxf_pixels_overlap(const pxf_pixels *a, const pxf_pixels *b)
{
    for (int p = 0; p < a->layout.planes; p++)
        for (int q = 0; q < b->layout.planes; q++) {
            uintptr_t a_low, a_high, b_low, b_high;
            plane_extent(a, p, &a_low, &a_high);
            plane_extent(b, q, &b_low, &b_high);
            if (a_low < b_high && b_low < a_high)
                return true;
        }
    return false;
}
