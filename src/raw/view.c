/* Textures and surfaces. */
#include "raw/view.h"

#include <stdlib.h>

static void destroy(pxf_context *context, pxf_object *object)
{
    pxf_raw_view *view = (pxf_raw_view *)object;
    if (view->handle)
        pxf_cuda_retire(view->cuda, view->handle, view->desc.surface);
    pxf_pool_give(&context->pool, &view->copy);
    pxf_object_release(context, view->copy_array);
    if (view->holds_source)
        pxf_object_release(context, view->source);
    free(view);
}

const pxf_class pxf_texture_class = {.name = "texture", .destroy = destroy};
const pxf_class pxf_surface_class = {.name = "surface", .destroy = destroy};

pxf_status pxf_view_describe_plane(const pxf_image_desc *image, pxf_view_desc *desc)
{
    const pxf_format_info *format = pxf_format_describe(image->format);
    int bits = image->bits ? image->bits : format->depth + format->shift;
    desc->used_bits = format->sample == PXF_SAMPLE_U16 && bits < 16 ? bits : 0;
    return pxf_plane_as_array(image, desc->options.plane, &desc->texels);
}

static bool gives_integers(const pxf_view_desc *desc)
{
    const pxf_texel_info *texel = pxf_texel_describe(desc->texels.texel);
    return texel->kind != PXF_PARAMETER_FLOAT && (desc->options.integer_reads || texel->bytes == 4);
}

pxf_status pxf_view_check(const pxf_view_desc *desc)
{
    const pxf_texture_options *options = &desc->options;
    const char *problem = NULL;
    if (desc->surface)
        return PXF_OK;
    if ((unsigned)options->address > PXF_ADDRESS_BORDER)
        problem = "has an unknown address mode";
    else if (options->linear && gives_integers(desc))
        problem = "that is read as integers cannot be filtered linearly";
    else if ((options->address == PXF_ADDRESS_WRAP || options->address == PXF_ADDRESS_MIRROR) &&
             !options->normalized_coords)
        problem = "wraps and mirrors only with normalized coordinates";
    else if (desc->flat && (options->linear || options->normalized_coords))
        problem = "over linear memory has neither filtering nor normalized coordinates";
    else if (desc->used_bits && !gives_integers(desc))
        problem = "would read white below 1.0, since its samples do not use all 16 bits; convert it to a "
                  "16-bit format, or read its integers";
    return problem ? pxf_fail(PXF_ERROR_ARGUMENT, "a texture %s", problem) : PXF_OK;
}

static size_t row_bytes_of(const pxf_raw_view *view)
{
    return ((const pxf_pixels *)view->source)->layout.row_bytes[view->desc.options.plane];
}

/* Gives where the card can read an image's plane: in place if that is aligned, else in a copy. */
static pxf_status place_plane(pxf_context *context, pxf_raw_view *view, char **start, size_t *stride)
{
    const pxf_pixels *pixels = (const pxf_pixels *)view->source;
    int base_alignment = 1, row_alignment = 1;
    if (!context->device->host_memory) {
        base_alignment = 512, row_alignment = 32; /* the emulator's */
        PXF_TRY(PXF_CUDA(view->cuda, cuDeviceGetAttribute, &base_alignment,
                         CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, view->cuda->ordinal));
        PXF_TRY(PXF_CUDA(view->cuda, cuDeviceGetAttribute, &row_alignment,
                         CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, view->cuda->ordinal));
    }
    ptrdiff_t given = pixels->planes.stride[view->desc.options.plane];
    *start = pixels->planes.data[view->desc.options.plane];
    *stride = (size_t)given;
    bool rows_suit =
        view->desc.flat ? *stride == row_bytes_of(view) : given > 0 && given % row_alignment == 0;
    if (rows_suit && pxf_pixels_on_device(context, pixels) && (uintptr_t)*start % (size_t)base_alignment == 0)
        return PXF_OK;
    *stride = view->copy_stride =
        view->desc.flat ? row_bytes_of(view) : PXF_ROUND_UP(row_bytes_of(view), (size_t)row_alignment);
    PXF_TRY(pxf_pool_take(&context->pool, *stride * (size_t)view->desc.texels.height + (size_t)base_alignment,
                          &view->copy));
    *start = view->copy_start =
        (char *)view->copy.data + -(uintptr_t)view->copy.data % (size_t)base_alignment;
    return PXF_OK;
}

static pxf_status describe_resource(pxf_context *context, pxf_raw_view *view, CUDA_RESOURCE_DESC *resource)
{
    const pxf_array_desc *texels = &view->desc.texels;
    const pxf_texel_info *texel = pxf_texel_describe(texels->texel);
    const pxf_class *class = view->source->class;
    if (view->desc.surface && class != &pxf_array_class)
        PXF_TRY(pxf_raw_array_create(context, texels, &view->copy_array));
    if (view->copy_array || class == &pxf_array_class) {
        resource->resType = CU_RESOURCE_TYPE_ARRAY;
        resource->res.array.hArray =
            (view->copy_array ? view->copy_array : (pxf_raw_array *)view->source)->array;
        return PXF_OK;
    }
    char *start = class == &pxf_buffer_class ? ((pxf_raw_buffer *)view->source)->block.data : NULL;
    size_t stride = 0;
    if (!start)
        PXF_TRY(place_plane(context, view, &start, &stride));
    resource->resType = view->desc.flat ? CU_RESOURCE_TYPE_LINEAR : CU_RESOURCE_TYPE_PITCH2D;
    resource->res.pitch2D.devPtr = (uintptr_t)start; /* both kinds begin with these three */
    resource->res.pitch2D.format = texel->format;
    resource->res.pitch2D.numChannels = (unsigned)texels->channels;
    if (view->desc.flat) {
        resource->res.linear.sizeInBytes = (size_t)texels->width * (size_t)PXF_MAX(texels->height, 1) *
                                           (size_t)(texels->channels * texel->bytes);
    } else {
        resource->res.pitch2D.width = (size_t)texels->width;
        resource->res.pitch2D.height = (size_t)texels->height;
        resource->res.pitch2D.pitchInBytes = stride;
    }
    return PXF_OK;
}

static pxf_status create_object(pxf_context *context, pxf_raw_view *view)
{
    static const int modes[] = {[PXF_ADDRESS_CLAMP] = CU_TR_ADDRESS_MODE_CLAMP,
                                [PXF_ADDRESS_WRAP] = CU_TR_ADDRESS_MODE_WRAP,
                                [PXF_ADDRESS_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR,
                                [PXF_ADDRESS_BORDER] = CU_TR_ADDRESS_MODE_BORDER};
    union {
        char bytes[sizeof(CUDA_RESOURCE_DESC)]; /* the driver wants all of it zeroed */
        CUDA_RESOURCE_DESC desc;
    } resource = {{0}};
    PXF_TRY(pxf_cuda_of(context, &view->cuda));
    PXF_TRY(describe_resource(context, view, &resource.desc));
    if (view->desc.surface)
        return PXF_CUDA(view->cuda, cuSurfObjectCreate, &view->handle, &resource.desc);
    const pxf_texture_options *options = &view->desc.options;
    int mode = modes[options->address];
    CUDA_TEXTURE_DESC sampler = {.addressMode = {mode, mode, mode},
                                 .filterMode =
                                     options->linear ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT,
                                 .flags = (gives_integers(&view->desc) ? CU_TRSF_READ_AS_INTEGER : 0) |
                                          (options->normalized_coords ? CU_TRSF_NORMALIZED_COORDINATES : 0)};
    pxf_status status =
        PXF_CUDA(view->cuda, cuTexObjectCreate, &view->handle, &resource.desc, &sampler, NULL);
    if (status == PXF_ERROR_DEVICE)
        return pxf_fail(PXF_ERROR_LIMIT, "the card cannot make a texture of %d x %d texels: %s",
                        view->desc.texels.width, PXF_MAX(view->desc.texels.height, 1), pxf_error_message());
    return status;
}

pxf_status pxf_view_create(pxf_context *context, void *source, const pxf_view_desc *desc, bool hold,
                           pxf_raw_view **view)
{
    PXF_TRY(pxf_view_check(desc));
    pxf_raw_view *made =
        pxf_object_create(desc->surface ? &pxf_surface_class : &pxf_texture_class, sizeof *made);
    if (!made)
        return PXF_ERROR_MEMORY;
    made->desc = *desc;
    made->source = hold ? pxf_object_hold(source) : source;
    made->holds_source = hold;
    pxf_status status = create_object(context, made);
    if (status == PXF_OK) {
        *view = made;
    } else {
        made->handle = 0;
        pxf_object_release(context, made);
    }
    return status;
}

pxf_status pxf_view_fill(pxf_context *context, const pxf_raw_view *view)
{
    const pxf_pixels *pixels = (const pxf_pixels *)view->source;
    int plane = view->desc.options.plane;
    if (view->copy_array)
        return pxf_raw_array_exchange(context, view->copy_array, pixels, plane, true);
    if (!view->copy_start)
        return PXF_OK;
    return pxf_transfer(context, &(pxf_copy){view->copy_start, pixels->planes.data[plane],
                                             (ptrdiff_t)view->copy_stride, pixels->planes.stride[plane],
                                             PXF_MEMORY_DEVICE, pixels->memory, row_bytes_of(view),
                                             view->desc.texels.height});
}

pxf_status pxf_view_drain(pxf_context *context, const pxf_raw_view *view)
{
    return view->copy_array
               ? pxf_raw_array_exchange(context, view->copy_array, (const pxf_pixels *)view->source,
                                        view->desc.options.plane, false)
               : PXF_OK;
}

static pxf_status describe_buffer(const pxf_raw_buffer *buffer, pxf_array_desc *texels)
{
    PXF_TRY(pxf_texel_check(texels->texel, texels->channels));
    size_t count = buffer->bytes / (size_t)(texels->channels * pxf_texel_describe(texels->texel)->bytes);
    if (count < 1 || count > INT32_MAX)
        return pxf_fail(PXF_ERROR_LIMIT, "a texture cannot have %zu texels", count);
    texels->width = (int)count;
    return PXF_OK;
}

/* `desc` lacks what the source decides. */
static pxf_status open_view(pxf_context *context, uint64_t source_id, const pxf_class *class,
                            pxf_view_desc desc, uint64_t *id)
{
    void *source = pxf_handle_find(context, source_id, class);
    pxf_raw_view *view;
    if (!source)
        return PXF_ERROR_HANDLE;
    if (class == &pxf_array_class)
        desc.texels = ((pxf_raw_array *)source)->desc;
    else
        PXF_TRY(class == &pxf_buffer_class ? describe_buffer(source, &desc.texels)
                                           : pxf_view_describe_plane(&((pxf_pixels *)source)->desc, &desc));
    PXF_TRY(pxf_view_create(context, source, &desc, true, &view));
    return pxf_handle_open(context, view, id);
}

static pxf_view_desc texture_desc(const pxf_texture_options *options)
{
    return (pxf_view_desc){.options = options ? *options : (pxf_texture_options){0}};
}

pxf_status pxf_texture_from_array(pxf_context *context, pxf_array array, const pxf_texture_options *options,
                                  pxf_texture *texture)
{
    PXF_NEED(texture);
    PXF_RETURN_INSIDE(context,
                      open_view(context, array.id, &pxf_array_class, texture_desc(options), &texture->id));
}

pxf_status pxf_texture_from_image(pxf_context *context, pxf_image image, const pxf_texture_options *options,
                                  pxf_texture *texture)
{
    PXF_NEED(texture);
    PXF_RETURN_INSIDE(context,
                      open_view(context, image.id, &pxf_image_class, texture_desc(options), &texture->id));
}

pxf_status pxf_texture_from_buffer(pxf_context *context, pxf_buffer buffer, pxf_texel texel, int channels,
                                   const pxf_texture_options *options, pxf_texture *texture)
{
    PXF_NEED(texture);
    pxf_view_desc desc = texture_desc(options);
    desc.texels = (pxf_array_desc){.texel = texel, .channels = channels ? channels : 1};
    desc.flat = true;
    PXF_RETURN_INSIDE(context, open_view(context, buffer.id, &pxf_buffer_class, desc, &texture->id));
}

pxf_status pxf_texture_destroy(pxf_context *context, pxf_texture texture)
{
    PXF_RETURN_INSIDE(context, pxf_handle_close(context, texture.id, &pxf_texture_class));
}

static pxf_status give_object(pxf_context *context, pxf_texture texture, uint64_t *object)
{
    const pxf_raw_view *view = pxf_handle_find(context, texture.id, &pxf_texture_class);
    if (!view)
        return PXF_ERROR_HANDLE;
    *object = view->handle;
    return pxf_view_fill(context, view);
}

pxf_status pxf_texture_object(pxf_context *context, pxf_texture texture, uint64_t *object)
{
    PXF_NEED(object);
    PXF_RETURN_INSIDE(context, give_object(context, texture, object));
}

pxf_status pxf_surface_from_array(pxf_context *context, pxf_array array, pxf_surface *surface)
{
    PXF_NEED(surface);
    PXF_RETURN_INSIDE(context, open_view(context, array.id, &pxf_array_class,
                                         (pxf_view_desc){.surface = true}, &surface->id));
}

pxf_status pxf_surface_from_image(pxf_context *context, pxf_image image, int plane, pxf_surface *surface)
{
    PXF_NEED(surface);
    pxf_view_desc desc = {.options.plane = plane, .surface = true};
    PXF_RETURN_INSIDE(context, open_view(context, image.id, &pxf_image_class, desc, &surface->id));
}

pxf_status pxf_surface_destroy(pxf_context *context, pxf_surface surface)
{
    PXF_RETURN_INSIDE(context, pxf_handle_close(context, surface.id, &pxf_surface_class));
}
