/* The table's entries for memory and copies. */
#include "emulate/emulator.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 512 /* as a GPU's */, POISON = 0xff };

static bool add_region(pxf_emulator *emulator, void *start, size_t bytes, bool owned)
{
    pxf_emu_region *region = PXF_APPEND(emulator->regions, emulator->region_count);
    if (region)
        *region = (pxf_emu_region){.start = start, .bytes = bytes, .owned = owned};
    return region != NULL;
}

static CUresult remove_region(pxf_emulator *emulator, const void *start, bool owned)
{
    for (int i = emulator->region_count - 1; i >= 0; i--) {
        if (emulator->regions[i].start == start && emulator->regions[i].owned == owned) {
            emulator->regions[i] = emulator->regions[--emulator->region_count];
            return CUDA_SUCCESS;
        }
    }
    return PXF_EMU_INVALID("%p is not memory that the emulator has %s", start,
                           owned ? "allocated" : "registered");
}

void *pxf_emu_allocate(pxf_emulator *emulator, size_t bytes)
{
    void *memory = NULL;
    if (bytes > (size_t)1 << 39 || posix_memalign(&memory, ALIGNMENT, bytes) != 0 ||
        !add_region(emulator, memory, bytes, true)) {
        free(memory);
        (void)pxf_out_of_memory();
        return NULL;
    }
    return emulator->strict ? memset(memory, POISON, bytes) : memory;
}

CUresult pxf_emu_free(void *emulator, void *memory)
{
    const CUresult result = remove_region(emulator, memory, true);
    if (result == CUDA_SUCCESS)
        free(memory);
    return result;
}

static CUresult allocate_host(void *emulator, void **memory, size_t bytes, unsigned flags)
{
    (void)flags;
    if (bytes == 0)
        return PXF_EMU_INVALID("an allocation has no bytes");
    *memory = pxf_emu_allocate(emulator, bytes);
    return *memory ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult allocate_device(void *emulator, CUdeviceptr *address, size_t bytes)
{
    void *memory = NULL;
    const CUresult result = allocate_host(emulator, &memory, bytes, 0);
    *address = (uintptr_t)memory;
    return result;
}

static CUresult free_device(void *emulator, CUdeviceptr address)
{
    return pxf_emu_free(emulator, (void *)(uintptr_t)address);
}

static CUresult register_host(void *emulator, void *memory, size_t bytes, unsigned flags)
{
    (void)flags;
    return add_region(emulator, memory, bytes, false) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult unregister_host(void *emulator, void *memory)
{
    return remove_region(emulator, memory, false);
}

/* Whether the bytes start in an allocation and run out of it. */
static bool overruns(const pxf_emulator *emulator, const void *start, size_t bytes)
{
    for (int i = emulator->region_count - 1; emulator->strict && i >= 0; i--) {
        const pxf_emu_region *region = &emulator->regions[i];
        const size_t offset = (uintptr_t)start - (uintptr_t)region->start;
        if (region->owned && offset < region->bytes)
            return bytes > region->bytes - offset;
    }
    return false;
}

static CUresult fill(void *emulator, CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream)
{
    (void)stream;
    if (overruns(emulator, (void *)(uintptr_t)address, bytes))
        return PXF_EMU_INVALID("a fill of %zu bytes runs past the end of its allocation", bytes);
    memset((void *)(uintptr_t)address, value, bytes);
    return CUDA_SUCCESS;
}

/* The compiler has folded such a variable into the kernels, and its pages cannot be written. */
static const char *const_variable_at(const pxf_emulator *emulator, const void *address)
{
    for (const pxf_emu_loaded *module = emulator->modules; module; module = module->next) {
        for (int i = 0; i < module->export_count; i++) {
            const struct pxf_emu_export *variable = module->exports[i].export;
            if (variable->read_only && (uintptr_t)address - (uintptr_t)variable->address < variable->size)
                return variable->name;
        }
    }
    return NULL;
}

/* One side of a copy. */
typedef struct box {
    char *start;
    size_t pitch, slice;
} box;

static CUresult copy_box(const pxf_emulator *emulator, box to, box from, size_t width, size_t height,
                         size_t depth)
{
    if (width == 0 || height == 0 || depth == 0)
        return CUDA_SUCCESS;
    if (height > 1 && (to.pitch < width || from.pitch < width))
        return PXF_EMU_INVALID("a copy's pitch is below its %zu bytes a row", width);
    if (overruns(emulator, to.start, (depth - 1) * to.slice + (height - 1) * to.pitch + width) ||
        overruns(emulator, from.start, (depth - 1) * from.slice + (height - 1) * from.pitch + width))
        return PXF_EMU_INVALID("a copy of %zux%zux%zu bytes runs past the end of an allocation", width,
                               height, depth);
    const char *variable = const_variable_at(emulator, to.start);
    if (variable)
        return PXF_EMU_INVALID("'%s' is declared const, so it cannot be set", variable);
    for (size_t z = 0; z < depth; z++)
        for (size_t y = 0; y < height; y++)
            memmove(to.start + z * to.slice + y * to.pitch, from.start + z * from.slice + y * from.pitch,
                    width);
    return CUDA_SUCCESS;
}

static CUresult copy_bytes(void *emulator, CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    (void)stream;
    return copy_box(emulator, (box){.start = (char *)(uintptr_t)to}, (box){.start = (char *)(uintptr_t)from},
                    bytes, 1, 1);
}

static box locate(int type, const void *host, CUdeviceptr device, CUarray array, size_t pitch, size_t rows,
                  const size_t corner[3])
{
    char *start = type == CU_MEMORYTYPE_HOST ? (char *)host : (char *)(uintptr_t)device;
    if (type == CU_MEMORYTYPE_ARRAY) {
        start = (char *)array->layout.data;
        pitch = array->layout.pitch;
        rows = array->layout.size[1];
    }
    return (box){start + (corner[2] * rows + corner[1]) * pitch + corner[0], pitch, pitch * rows};
}

static CUresult copy_3d(void *emulator, const CUDA_MEMCPY3D *copy, CUstream stream)
{
    (void)stream;
    const box to = locate(copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstArray, copy->dstPitch,
                          copy->dstHeight, (size_t[]){copy->dstXInBytes, copy->dstY, copy->dstZ});
    const box from =
        locate(copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcArray, copy->srcPitch,
               copy->srcHeight, (size_t[]){copy->srcXInBytes, copy->srcY, copy->srcZ});
    return copy_box(emulator, to, from, copy->WidthInBytes, copy->Height, copy->Depth);
}

void pxf_emu_offer_memory(pxf_emulated_calls *calls)
{
    calls->cuMemAlloc = allocate_device;
    calls->cuMemFree = free_device;
    calls->cuMemHostAlloc = allocate_host;
    calls->cuMemFreeHost = pxf_emu_free;
    calls->cuMemHostRegister = register_host;
    calls->cuMemHostUnregister = unregister_host;
    calls->cuMemsetD8Async = fill;
    calls->cuMemcpyAsync = copy_bytes;
    calls->cuMemcpy3DAsync = copy_3d;
}
