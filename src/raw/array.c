/* CUDA arrays. */
#include "raw/view.h"

#include <stdlib.h>

/* A texture may be four times as long as this, but not if its array can also be a surface. */
enum { LONGEST_SURFACE = 32768 };

static const pxf_texel_info texels[] = {
    [PXF_TEXEL_U8] = {"uchar", CU_AD_FORMAT_UNSIGNED_INT8, 1, PXF_PARAMETER_UNSIGNED},
    [PXF_TEXEL_U16] = {"ushort", CU_AD_FORMAT_UNSIGNED_INT16, 2, PXF_PARAMETER_UNSIGNED},
    [PXF_TEXEL_U32] = {"uint", CU_AD_FORMAT_UNSIGNED_INT32, 4, PXF_PARAMETER_UNSIGNED},
    [PXF_TEXEL_S8] = {"char", CU_AD_FORMAT_SIGNED_INT8, 1, PXF_PARAMETER_SIGNED},
    [PXF_TEXEL_S16] = {"short", CU_AD_FORMAT_SIGNED_INT16, 2, PXF_PARAMETER_SIGNED},
    [PXF_TEXEL_S32] = {"int", CU_AD_FORMAT_SIGNED_INT32, 4, PXF_PARAMETER_SIGNED},
    [PXF_TEXEL_F16] = {"half", CU_AD_FORMAT_HALF, 2, PXF_PARAMETER_FLOAT},
    [PXF_TEXEL_F32] = {"float", CU_AD_FORMAT_FLOAT, 4, PXF_PARAMETER_FLOAT},
};

const pxf_texel_info *pxf_texel_describe(pxf_texel texel)
{
    return &texels[texel];
}

pxf_status pxf_texel_check(pxf_texel texel, int channels)
{
    if ((unsigned)texel >= (unsigned)PXF_COUNT(texels))
        return pxf_fail(PXF_ERROR_ARGUMENT, "%d is not a pxf_texel", (int)texel);
    if (channels != 1 && channels != 2 && channels != 4)
        return pxf_fail(PXF_ERROR_ARGUMENT, "a texel has 1, 2 or 4 channels, not %d", channels);
    return PXF_OK;
}

int pxf_plane_step(const pxf_format_info *format, int plane, bool widest)
{
    int step = 0;
    for (int c = 0; c < format->channels; c++)
        if (format->channel[c].plane == plane && (!step || (format->channel[c].step > step) == widest))
            step = format->channel[c].step;
    return PXF_MAX(step, 1);
}

pxf_status pxf_plane_as_array(const pxf_image_desc *desc, int plane, pxf_array_desc *array)
{
    static const pxf_texel of_sample[] = {[PXF_SAMPLE_U8] = PXF_TEXEL_U8,
                                          [PXF_SAMPLE_U16] = PXF_TEXEL_U16,
                                          [PXF_SAMPLE_F16] = PXF_TEXEL_F16,
                                          [PXF_SAMPLE_F32] = PXF_TEXEL_F32};
    const pxf_format_info *format = pxf_format_describe(desc->format);
    pxf_layout layout;
    PXF_TRY(pxf_image_layout(desc, &layout));
    if (plane < 0 || plane >= layout.planes)
        return pxf_fail(PXF_ERROR_ARGUMENT, "%s has no plane %d", format->name, plane);
    int channels = pxf_plane_step(format, plane, false);
    if (channels == 3)
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "a texture or surface has 1, 2 or 4 channels, but %s has 3; convert it first, as "
                        "with format(rgba)",
                        format->name);
    size_t texel_bytes = (size_t)channels * (size_t)pxf_sample_bytes(format->sample);
    *array = (pxf_array_desc){.texel = of_sample[format->sample],
                              .channels = channels,
                              .width = (int)(layout.row_bytes[plane] / texel_bytes),
                              .height = layout.rows[plane]};
    return PXF_OK;
}

static void destroy(pxf_context *context, pxf_object *object)
{
    (void)context;
    pxf_raw_array *array = (pxf_raw_array *)object;
    pxf_cuda_finish(array->cuda); /* a fault is reported by every later call too */
    PXF_CU(&array->cuda->driver, cuArrayDestroy, array->array);
    free(array);
}

const pxf_class pxf_array_class = {.name = "array", .destroy = destroy};

pxf_status pxf_raw_array_create(pxf_context *context, const pxf_array_desc *desc, pxf_raw_array **array)
{
    pxf_raw_array made = {.object = {.class = &pxf_array_class, .references = 1}, .desc = *desc};
    made.desc.channels += !desc->channels;
    PXF_TRY(pxf_texel_check(desc->texel, made.desc.channels));
    if (desc->width < 1 || desc->height < 0 || desc->depth < desc->layered ||
        (desc->depth && !desc->height && !desc->layered))
        return pxf_fail(PXF_ERROR_ARGUMENT, "an array cannot be %d x %d x %d", desc->width, desc->height,
                        desc->depth);
    PXF_TRY(pxf_cuda_of(context, &made.cuda));
    bool writable = desc->height || desc->depth || desc->width <= LONGEST_SURFACE;
    CUDA_ARRAY3D_DESCRIPTOR shape = {(size_t)desc->width,
                                     (size_t)desc->height,
                                     (size_t)desc->depth,
                                     texels[desc->texel].format,
                                     (unsigned)made.desc.channels,
                                     (writable ? CUDA_ARRAY3D_SURFACE_LDST : 0) |
                                         (desc->layered ? CUDA_ARRAY3D_LAYERED : 0)};
    pxf_status status = PXF_CUDA(made.cuda, cuArray3DCreate, &made.array, &shape);
    if (status == PXF_ERROR_DEVICE)
        return pxf_fail(PXF_ERROR_LIMIT, "the card cannot make an array of %d x %d x %d: %s", desc->width,
                        desc->height, desc->depth, pxf_error_message());
    PXF_TRY(status);
    if (!(*array = malloc(sizeof made))) {
        PXF_CU(&made.cuda->driver, cuArrayDestroy, made.array);
        return pxf_out_of_memory();
    }
    **array = made;
    return PXF_OK;
}

static size_t row_bytes_of(const pxf_array_desc *desc)
{
    return (size_t)desc->width * (size_t)desc->channels * (size_t)texels[desc->texel].bytes;
}

/* Between the array and rows in the device's memory. */
static pxf_status copy_on_device(const pxf_raw_array *array, const void *rows, size_t stride, bool to_array)
{
    size_t height = (size_t)PXF_MAX(array->desc.height, 1);
    CUDA_MEMCPY3D copy = {.srcMemoryType = to_array ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_ARRAY,
                          .srcDevice = (uintptr_t)rows,
                          .srcArray = array->array,
                          .srcPitch = stride,
                          .srcHeight = height,
                          .dstMemoryType = to_array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE,
                          .dstDevice = (uintptr_t)rows,
                          .dstArray = array->array,
                          .dstPitch = stride,
                          .dstHeight = height,
                          .WidthInBytes = row_bytes_of(&array->desc),
                          .Height = height,
                          .Depth = (size_t)PXF_MAX(array->desc.depth, 1)};
    return PXF_CUDA(array->cuda, cuMemcpy3DAsync, &copy, pxf_cuda_stream(array->cuda));
}

/* Rows that are in host memory, or in falling order, pass through a block of the pool. */
static pxf_status exchange(pxf_context *context, const pxf_raw_array *array, void *data, ptrdiff_t stride,
                           pxf_memory memory, bool to_array)
{
    if (stride > 0 && (memory == PXF_MEMORY_DEVICE || context->device->host_memory))
        return copy_on_device(array, data, (size_t)stride, to_array);
    size_t row_bytes = row_bytes_of(&array->desc);
    int rows = PXF_MAX(array->desc.height, 1) * PXF_MAX(array->desc.depth, 1);
    pxf_block block;
    PXF_TRY(pxf_pool_take(&context->pool, row_bytes * (size_t)rows, &block));
    pxf_copy in = {block.data, data, (ptrdiff_t)row_bytes, stride, PXF_MEMORY_DEVICE, memory,
                   row_bytes,  rows};
    pxf_copy out = {data,   block.data,        stride,    (ptrdiff_t)row_bytes,
                    memory, PXF_MEMORY_DEVICE, row_bytes, rows};
    pxf_status status = to_array ? pxf_transfer(context, &in) : PXF_OK;
    if (status == PXF_OK)
        status = copy_on_device(array, block.data, row_bytes, to_array);
    if (status == PXF_OK && !to_array)
        status = pxf_transfer(context, &out);
    pxf_pool_give(&context->pool, &block);
    return status;
}

pxf_status pxf_raw_array_exchange(pxf_context *context, const pxf_raw_array *array, const pxf_pixels *pixels,
                                  int plane, bool to_array)
{
    return exchange(context, array, pixels->planes.data[plane], pixels->planes.stride[plane], pixels->memory,
                    to_array);
}

static pxf_status exchange_with_host(pxf_context *context, const pxf_raw_array *array, const void *data,
                                     size_t stride, bool to_array)
{
    if (!array)
        return PXF_ERROR_HANDLE;
    size_t row_bytes = row_bytes_of(&array->desc);
    if (stride && stride < row_bytes)
        return pxf_fail(PXF_ERROR_ARGUMENT, "the stride is %zu bytes, but a row of the array takes %zu",
                        stride, row_bytes);
    return exchange(context, array, (void *)data, (ptrdiff_t)(stride ? stride : row_bytes), PXF_MEMORY_HOST,
                    to_array);
}

/* Takes the array. */
static pxf_status give_handle(pxf_context *context, pxf_status filled, pxf_raw_array *made, pxf_array *array)
{
    if (filled == PXF_OK)
        return pxf_handle_open(context, made, &array->id);
    pxf_object_release(context, made);
    return filled;
}

static pxf_status create(pxf_context *context, const pxf_array_desc *desc, const void *data, size_t stride,
                         pxf_array *array)
{
    pxf_raw_array *made;
    PXF_TRY(pxf_raw_array_create(context, desc, &made));
    return give_handle(context, data ? exchange_with_host(context, made, data, stride, true) : PXF_OK, made,
                       array);
}

pxf_status pxf_array_create(pxf_context *context, const pxf_array_desc *desc, const void *data, size_t stride,
                            pxf_array *array)
{
    PXF_NEED(desc && array);
    PXF_RETURN_INSIDE(context, create(context, desc, data, stride, array));
}

static pxf_status from_image(pxf_context *context, pxf_image image, int plane, pxf_array *array)
{
    pxf_pixels *pixels;
    pxf_array_desc desc;
    pxf_raw_array *made;
    PXF_TRY(pxf_pixels_find(context, image, &pixels));
    PXF_TRY(pxf_plane_as_array(&pixels->desc, plane, &desc));
    PXF_TRY(pxf_raw_array_create(context, &desc, &made));
    return give_handle(context, pxf_raw_array_exchange(context, made, pixels, plane, true), made, array);
}

pxf_status pxf_array_from_image(pxf_context *context, pxf_image image, int plane, pxf_array *array)
{
    PXF_NEED(array);
    PXF_RETURN_INSIDE(context, from_image(context, image, plane, array));
}

pxf_status pxf_array_upload(pxf_context *context, pxf_array array, const void *data, size_t stride)
{
    PXF_NEED(data);
    PXF_RETURN_INSIDE(context,
                      exchange_with_host(context, pxf_handle_find(context, array.id, &pxf_array_class), data,
                                         stride, true));
}

pxf_status pxf_array_download(pxf_context *context, pxf_array array, void *data, size_t stride)
{
    PXF_NEED(data);
    PXF_RETURN_INSIDE(context,
                      exchange_with_host(context, pxf_handle_find(context, array.id, &pxf_array_class), data,
                                         stride, false));
}

pxf_status pxf_array_destroy(pxf_context *context, pxf_array array)
{
    PXF_RETURN_INSIDE(context, pxf_handle_close(context, array.id, &pxf_array_class));
}

static pxf_status describe(pxf_context *context, pxf_array array, pxf_array_desc *desc, void **cuda_array)
{
    const pxf_raw_array *found = pxf_handle_find(context, array.id, &pxf_array_class);
    if (found && desc)
        *desc = found->desc;
    if (found && cuda_array)
        *cuda_array = found->array;
    return found ? PXF_OK : PXF_ERROR_HANDLE;
}

pxf_status pxf_array_describe(pxf_context *context, pxf_array array, pxf_array_desc *desc, void **cuda_array)
{
    PXF_RETURN_INSIDE(context, describe(context, array, desc, cuda_array));
}
