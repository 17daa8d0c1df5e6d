/* The table's entries for arrays, textures and surfaces. */
#include "emulate/emulator.h"

#include <string.h>

typedef struct pxf_emu_texture texture;

enum {
    ARRAY_HEADER_BYTES = 512,
    BASE_ALIGNMENT = 512,
    PITCH_ALIGNMENT = 32,
    LARGEST_SIDE = 1 << 17,
    LONGEST_LINE = 1 << 28
};

static CUresult set_format(texture *layout, int format, unsigned channels)
{
    static const unsigned char bytes[] = {
        [CU_AD_FORMAT_UNSIGNED_INT8] = 1,  [CU_AD_FORMAT_UNSIGNED_INT16] = 2,
        [CU_AD_FORMAT_UNSIGNED_INT32] = 4, [CU_AD_FORMAT_SIGNED_INT8] = 1,
        [CU_AD_FORMAT_SIGNED_INT16] = 2,   [CU_AD_FORMAT_SIGNED_INT32] = 4,
        [CU_AD_FORMAT_HALF] = 2,           [CU_AD_FORMAT_FLOAT] = 4,
    };
    if (format < 0 || format >= PXF_COUNT(bytes) || !bytes[format] ||
        (channels != 1 && channels != 2 && channels != 4))
        return PXF_EMU_INVALID("a texture cannot have %u channels of format %d", channels, format);
    layout->kind = format >= CU_AD_FORMAT_HALF          ? PXF_EMU_FLOAT
                   : format >= CU_AD_FORMAT_SIGNED_INT8 ? PXF_EMU_SIGNED
                                                        : PXF_EMU_UNSIGNED;
    layout->bytes = bytes[format];
    layout->channels = channels;
    return CUDA_SUCCESS;
}

static CUresult set_size(texture *layout, size_t width, size_t height, size_t depth, size_t limit)
{
    if (width == 0 || width > limit || height > limit || depth > limit)
        return PXF_EMU_INVALID("a texture cannot be %zux%zux%zu", width, height, depth);
    layout->size[0] = (int)width;
    layout->size[1] = PXF_MAX((int)height, 1);
    layout->size[2] = PXF_MAX((int)depth, 1);
    layout->pitch = width * layout->bytes * layout->channels;
    return CUDA_SUCCESS;
}

static CUresult create_array(void *emulator, CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    texture layout = {.layered = (shape->Flags & CUDA_ARRAY3D_LAYERED) != 0};
    if (set_format(&layout, shape->Format, shape->NumChannels) ||
        set_size(&layout, shape->Width, shape->Height, shape->Depth, LARGEST_SIDE))
        return CUDA_ERROR_INVALID_VALUE;
    *array = pxf_emu_allocate(emulator, ARRAY_HEADER_BYTES + layout.pitch * layout.size[1] * layout.size[2]);
    if (!*array)
        return CUDA_ERROR_OUT_OF_MEMORY;
    layout.data = (unsigned char *)*array + ARRAY_HEADER_BYTES;
    (*array)->layout = layout;
    return CUDA_SUCCESS;
}

static CUresult destroy_array(void *emulator, CUarray array)
{
    return pxf_emu_free(emulator, array);
}

static CUresult describe_pitched(const pxf_emulator *emulator, const CUDA_RESOURCE_DESC *resource,
                                 texture *layout)
{
    const size_t pitch = resource->res.pitch2D.pitchInBytes;
    if (set_format(layout, resource->res.pitch2D.format, resource->res.pitch2D.numChannels) ||
        set_size(layout, resource->res.pitch2D.width, resource->res.pitch2D.height, 1, LARGEST_SIDE))
        return CUDA_ERROR_INVALID_VALUE;
    if (pitch < layout->pitch ||
        (emulator->strict && (pitch % PITCH_ALIGNMENT || resource->res.pitch2D.devPtr % BASE_ALIGNMENT)))
        return PXF_EMU_INVALID("a texture's address or its pitch, %zu, is not aligned as a GPU needs", pitch);
    layout->data = (unsigned char *)(uintptr_t)resource->res.pitch2D.devPtr;
    layout->pitch = pitch;
    return CUDA_SUCCESS;
}

static CUresult describe_resource(const pxf_emulator *emulator, const CUDA_RESOURCE_DESC *resource,
                                  texture *layout)
{
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY) {
        *layout = resource->res.array.hArray->layout;
        return CUDA_SUCCESS;
    }
    if (resource->resType == CU_RESOURCE_TYPE_PITCH2D)
        return describe_pitched(emulator, resource, layout);
    if (resource->resType != CU_RESOURCE_TYPE_LINEAR)
        return PXF_EMU_INVALID("mipmapped textures cannot be used on the CPU");
    if (set_format(layout, resource->res.linear.format, resource->res.linear.numChannels))
        return CUDA_ERROR_INVALID_VALUE;
    layout->data = (unsigned char *)(uintptr_t)resource->res.linear.devPtr;
    return set_size(layout, resource->res.linear.sizeInBytes / layout->bytes / layout->channels, 1, 1,
                    LONGEST_LINE);
}

static int shortcut_for(const texture *object)
{
    if (object->linear || object->normalized_coords || object->address[0] != PXF_EMU_CLAMP ||
        object->address[1] != PXF_EMU_CLAMP)
        return 0;
    if (object->normalized_read)
        return object->kind == PXF_EMU_UNSIGNED && object->bytes == 1
                   ? PXF_EMU_SHORTCUT(1, 4, object->channels)
                   : 0;
    return object->kind == PXF_EMU_FLOAT && object->bytes == 2
               ? 0
               : PXF_EMU_SHORTCUT(object->bytes, object->bytes, object->channels);
}

static CUresult add_object(pxf_emulator *emulator, const texture *object, unsigned long long *handle)
{
    int index = emulator->first_free_texture;
    while (index < emulator->texture_count && emulator->textures[index].data)
        index++;
    if (index == emulator->texture_count && !PXF_APPEND(emulator->textures, emulator->texture_count))
        return CUDA_ERROR_OUT_OF_MEMORY;
    emulator->textures[index] = *object;
    emulator->first_free_texture = index + 1;
    *handle = index + 1;
    return CUDA_SUCCESS;
}

static CUresult destroy_object(void *self, unsigned long long handle)
{
    pxf_emulator *emulator = self;
    if (handle - 1 >= (unsigned)emulator->texture_count || !emulator->textures[handle - 1].data)
        return PXF_EMU_INVALID("%llu is not a texture or surface object", handle);
    emulator->textures[handle - 1] = (texture){0};
    emulator->first_free_texture = PXF_MIN(emulator->first_free_texture, (int)handle - 1);
    return CUDA_SUCCESS;
}

static CUresult create_texture(void *emulator, CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
                               const CUDA_TEXTURE_DESC *options,
                               const struct CUDA_RESOURCE_VIEW_DESC_st *view)
{
    (void)view;
    texture object = {0};
    if (describe_resource(emulator, resource, &object))
        return CUDA_ERROR_INVALID_VALUE;
    object.linear =
        options->filterMode == CU_TR_FILTER_MODE_LINEAR && resource->resType != CU_RESOURCE_TYPE_LINEAR;
    object.normalized_coords = (options->flags & CU_TRSF_NORMALIZED_COORDINATES) != 0;
    object.normalized_read =
        object.kind != PXF_EMU_FLOAT && object.bytes < 4 && !(options->flags & CU_TRSF_READ_AS_INTEGER);
    if (object.linear && object.kind != PXF_EMU_FLOAT && !object.normalized_read)
        return PXF_EMU_INVALID("a texture that is read as integers cannot be filtered");
    for (int axis = 0; axis < 3; axis++) {
        /* Only normalised coordinates wrap or mirror. */
        const int mode = options->addressMode[axis];
        object.address[axis] = object.normalized_coords || mode == PXF_EMU_BORDER ? mode : PXF_EMU_CLAMP;
    }
    memcpy(object.border, options->borderColor, sizeof object.border);
    object.shortcut = shortcut_for(&object);
    return add_object(emulator, &object, handle);
}

static CUresult create_surface(void *emulator, CUsurfObject *handle, const CUDA_RESOURCE_DESC *resource)
{
    texture object = {0};
    if (describe_resource(emulator, resource, &object))
        return CUDA_ERROR_INVALID_VALUE;
    object.surface = true;
    return add_object(emulator, &object, handle);
}

void pxf_emu_offer_textures(pxf_emulated_calls *calls)
{
    calls->cuArray3DCreate = create_array;
    calls->cuArrayDestroy = destroy_array;
    calls->cuTexObjectCreate = create_texture;
    calls->cuTexObjectDestroy = destroy_object;
    calls->cuSurfObjectCreate = create_surface;
    calls->cuSurfObjectDestroy = destroy_object;
}
