/* The emulator's table, and its entries for modules and launches. They refuse what the driver would. */
#include "emulate/emulate.h"
#include "emulate/emulator.h"

#include <stdlib.h>
#include <string.h>

static CUresult load_module(void *self, CUmodule *handle, const void *image, unsigned option_count,
                            int *options, void **values)
{
    pxf_emulator *emulator = self;
    (void)option_count, (void)options, (void)values;
    if (!pxf_emu_is_image(image)) {
        (void)pxf_fail(PXF_ERROR_UNSUPPORTED,
                       "PTX, cubin and fatbin modules cannot run on the CPU; load the .cu source");
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
    pxf_emu_loaded *module = NULL;
    const pxf_status status = pxf_emu_load(image, &module);
    if (status != PXF_OK)
        return status == PXF_ERROR_MEMORY ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_IMAGE;
    module->next = emulator->modules;
    emulator->modules = module;
    *handle = (CUmodule)module;
    return CUDA_SUCCESS;
}

static CUresult unload_module(void *emulator, CUmodule handle)
{
    pxf_emu_loaded *module = (pxf_emu_loaded *)handle, **link = &((pxf_emulator *)emulator)->modules;
    while (*link && *link != module)
        link = &(*link)->next;
    if (!*link)
        return PXF_EMU_INVALID("the module is not loaded");
    *link = module->next;
    pxf_emu_unload(module);
    return CUDA_SUCCESS;
}

/* By the symbol in the manifest, or by its name in the source. */
static pxf_emu_function *find_export(CUmodule handle, const char *name, bool kernel)
{
    const pxf_emu_loaded *module = (const pxf_emu_loaded *)handle;
    const bool numbered = strncmp(name, PXF_EMU_EXPORT, strlen(PXF_EMU_EXPORT)) == 0;
    const long number = numbered ? strtol(name + strlen(PXF_EMU_EXPORT), NULL, 10) : -1;
    for (int i = 0; i < module->export_count; i++) {
        const struct pxf_emu_export *export = module->exports[i].export;
        if ((export->entry != NULL) == kernel && (i == number || strcmp(export->name, name) == 0))
            return &module->exports[i];
    }
    (void)pxf_fail(PXF_ERROR_ARGUMENT, "the module has no %s '%s'", kernel ? "kernel" : "variable", name);
    return NULL;
}

static CUresult get_function(void *emulator, CUfunction *function, CUmodule module, const char *name)
{
    (void)emulator;
    *function = (CUfunction)find_export(module, name, true);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static CUresult get_global(void *emulator, CUdeviceptr *address, size_t *bytes, CUmodule module,
                           const char *name)
{
    (void)emulator;
    const pxf_emu_function *variable = find_export(module, name, false);
    if (!variable)
        return CUDA_ERROR_NOT_FOUND;
    if (address)
        *address = (uintptr_t)variable->export->address;
    if (bytes)
        *bytes = variable->export->size;
    return CUDA_SUCCESS;
}

static CUresult get_attribute(void *emulator, int *value, int attribute, CUfunction handle)
{
    (void)emulator;
    const pxf_emu_function *function = (const pxf_emu_function *)handle;
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = (int)PXF_MIN(function->export->size, PXF_EMU_MAX_THREADS);
    else if (attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
        *value = function->static_shared;
    else if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        *value = function->shared_limit;
    else
        return PXF_EMU_INVALID("the emulator does not know attribute %d of a kernel", attribute);
    return CUDA_SUCCESS;
}

static CUresult set_attribute(void *emulator, CUfunction handle, int attribute, int value)
{
    (void)emulator;
    pxf_emu_function *function = (pxf_emu_function *)handle;
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        return CUDA_SUCCESS; /* the others are hints */
    if (value < 0 || value > PXF_EMU_MAX_SHARED - function->static_shared)
        return PXF_EMU_INVALID("kernel '%s' cannot have %d bytes of dynamic shared memory",
                               function->export->name, value);
    function->shared_limit = value;
    return CUDA_SUCCESS;
}

static CUresult check_shape(const pxf_emu_launch *launch)
{
    static const unsigned most_blocks[3] = {0x7fffffff, 65535, 65535}, most_threads[3] = {1024, 1024, 64};
    const struct pxf_emu_export *kernel = launch->function->export;
    const unsigned *grid = launch->grid, *block = launch->block;
    bool valid = (uint64_t)block[0] * block[1] * block[2] <= PXF_MIN(kernel->size, PXF_EMU_MAX_THREADS);
    for (int axis = 0; axis < 3; axis++)
        valid &= grid[axis] - 1 < most_blocks[axis] && block[axis] - 1 < most_threads[axis];
    if (!valid)
        return PXF_EMU_INVALID("kernel '%s' cannot run as %ux%ux%u blocks of %ux%ux%u threads", kernel->name,
                               grid[0], grid[1], grid[2], block[0], block[1], block[2]);
    if ((int64_t)launch->shared_bytes > launch->function->shared_limit)
        return PXF_EMU_INVALID(
            "kernel '%s' asks for more shared memory than its limit: %d static bytes and %u dynamic",
            kernel->name, launch->function->static_shared, launch->shared_bytes);
    return CUDA_SUCCESS;
}

static CUresult launch_kernel(void *emulator, CUfunction function, unsigned grid_x, unsigned grid_y,
                              unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                              unsigned shared_bytes, CUstream stream, void **arguments, void **extra)
{
    (void)stream;
    const pxf_emu_launch launch = {.emulator = emulator,
                                   .function = (const pxf_emu_function *)function,
                                   .grid = {grid_x, grid_y, grid_z},
                                   .block = {block_x, block_y, block_z},
                                   .shared_bytes = shared_bytes,
                                   .arguments = arguments};
    if (extra)
        return PXF_EMU_INVALID("the emulator takes a kernel's arguments only as an array of pointers");
    const CUresult shape = check_shape(&launch);
    if (shape != CUDA_SUCCESS)
        return shape;
    const pxf_status status = pxf_emu_run(&launch);
    return status == PXF_OK             ? CUDA_SUCCESS
           : status == PXF_ERROR_MEMORY ? CUDA_ERROR_OUT_OF_MEMORY
                                        : CUDA_ERROR_LAUNCH_FAILED;
}

static void close_emulator(void *self)
{
    pxf_emulator *emulator = self;
    while (emulator->modules)
        unload_module(emulator, (CUmodule)emulator->modules);
    for (int i = 0; i < emulator->worker_count; i++)
        pxf_emu_worker_destroy(emulator->workers[i]);
    for (int i = 0; i < emulator->region_count; i++)
        if (emulator->regions[i].owned)
            free(emulator->regions[i].start);
    for (int i = 0; i < emulator->heap_count; i++)
        free(emulator->heap[i].start);
    pxf_mutex_destroy(&emulator->heap_lock);
    free(emulator->workers);
    free(emulator->regions);
    free(emulator->heap);
    free(emulator->textures);
    free(emulator);
}

pxf_status pxf_emulate_open(pxf_context *context, bool strict, pxf_driver *driver)
{
    pxf_emulator *emulator = calloc(1, sizeof *emulator);
    if (!emulator)
        return pxf_out_of_memory();
    emulator->context = context;
    emulator->strict = strict;
    pxf_mutex_init(&emulator->heap_lock);
    driver->emulator = emulator;
    driver->emulated = (pxf_emulated_calls){
        .cuModuleLoadDataEx = load_module,
        .cuModuleUnload = unload_module,
        .cuModuleGetFunction = get_function,
        .cuModuleGetGlobal = get_global,
        .cuFuncGetAttribute = get_attribute,
        .cuFuncSetAttribute = set_attribute,
        .cuLaunchKernel = launch_kernel,
        .compile = pxf_emu_compile,
        .close = close_emulator,
    };
    pxf_emu_offer_memory(&driver->emulated);
    pxf_emu_offer_textures(&driver->emulated);
    return PXF_OK;
}
