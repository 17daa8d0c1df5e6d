/* The library's own kernels, and the memory cache of them. */
#include "cuda/device.h"

#include <stdlib.h>
#include <string.h>

struct pxf_program_kernel {
    pxf_program_kernel *next;
    pxf_cuda_function function;
    char name[];
};

struct pxf_program {
    pxf_program *next;
    pxf_text image; /* until it is loaded, which takes the context's lock */
    CUmodule module;
    pxf_program_kernel *kernels;
    uint64_t hash;
    char source[];
};

static pxf_program *look_up(const pxf_cuda *cuda, const char *source, uint64_t hash)
{
    pxf_program *program = cuda->programs;
    while (program && (program->hash != hash || strcmp(program->source, source) != 0))
        program = program->next;
    return program;
}

static pxf_status compile(pxf_cuda *cuda, const char *source, pxf_product *product)
{
    const pxf_driver *driver = &cuda->driver;
    if (driver->emulator) {
        pxf_build build = {
            .units = &(pxf_unit){.name = "pixfuse.cu", .text = source}, .unit_count = 1, .generated = true};
        return driver->emulated.compile(driver->emulator, &build, product);
    }
    PXF_TRY(pxf_cuda_need_nvrtc(cuda));
    return pxf_nvrtc_compile_generated(cuda->device.context, cuda->nvrtc, cuda->card.architecture, source,
                                       product);
}

/* Takes the image, unless another thread has added the same program meanwhile. */
static pxf_program *add(pxf_cuda *cuda, const char *source, uint64_t hash, pxf_text *image)
{
    pxf_program *program = look_up(cuda, source, hash);
    if (program)
        return program;
    size_t size = strlen(source) + 1;
    program = malloc(sizeof *program + size);
    if (!program)
        return NULL;
    *program = (pxf_program){.next = cuda->programs, .image = *image, .hash = hash};
    memcpy(program->source, source, size);
    *image = (pxf_text){0};
    return cuda->programs = program;
}

pxf_program *pxf_program_known(pxf_device *device, const char *source)
{
    pxf_cuda *cuda = device->cuda;
    uint64_t hash = pxf_hash(source, strlen(source));
    pxf_mutex_lock(&cuda->programs_lock);
    pxf_program *program = look_up(cuda, source, hash);
    pxf_mutex_unlock(&cuda->programs_lock);
    return program;
}

pxf_status pxf_program_get(pxf_device *device, const char *source, pxf_program **program)
{
    pxf_cuda *cuda = device->cuda;
    if ((*program = pxf_program_known(device, source)))
        return PXF_OK;

    pxf_product product = {0};
    device->context->compiles++;
    pxf_status status = compile(cuda, source, &product);
    if (status == PXF_OK) {
        pxf_mutex_lock(&cuda->programs_lock);
        *program = add(cuda, source, pxf_hash(source, strlen(source)), &product.image);
        pxf_mutex_unlock(&cuda->programs_lock);
        status = *program ? PXF_OK : pxf_out_of_memory();
    }
    pxf_product_free(&product);
    return status;
}

pxf_status pxf_program_find(pxf_device *device, pxf_program *program, const char *name,
                            pxf_program_kernel **kernel)
{
    for (*kernel = program->kernels; *kernel; *kernel = (*kernel)->next)
        if (strcmp((*kernel)->name, name) == 0)
            return PXF_OK;
    if (!program->module) {
        CUmodule module = NULL;
        PXF_TRY(PXF_CUDA(device->cuda, cuModuleLoadDataEx, &module, program->image.data, 0, NULL, NULL));
        program->module = module;
        pxf_text_free(&program->image);
    }
    CUfunction function = NULL;
    PXF_TRY(PXF_CUDA(device->cuda, cuModuleGetFunction, &function, program->module, name));
    size_t size = strlen(name) + 1;
    pxf_program_kernel *found = malloc(sizeof *found + size);
    if (!found)
        return pxf_out_of_memory();
    *found = (pxf_program_kernel){.next = program->kernels,
                                  .function = {.function = function, .name = found->name}};
    memcpy(found->name, name, size);
    *kernel = program->kernels = found;
    return PXF_OK;
}

pxf_status pxf_program_run(pxf_device *device, pxf_program_kernel *kernel, const pxf_program_launch *launch)
{
    unsigned grid[3], block[3];
    for (int i = 0; i < 3; i++) {
        grid[i] = PXF_MAX(launch->grid[i], 1);
        block[i] = PXF_MAX(launch->block[i], 1);
    }
    kernel->function.early =
        launch->early && device->cuda->card.architecture >= 90 && !device->cuda->driver.emulator;
    return pxf_cuda_launch(device->cuda, &kernel->function, grid, block, launch->shared_bytes,
                           (void *[]){launch->argument});
}

void pxf_cuda_free_programs(pxf_cuda *cuda)
{
    for (pxf_program *program; (program = cuda->programs); free(program)) {
        cuda->programs = program->next;
        for (pxf_program_kernel *kernel; (kernel = program->kernels); free(kernel))
            program->kernels = kernel->next;
        if (program->module)
            PXF_CU(&cuda->driver, cuModuleUnload, program->module);
        pxf_text_free(&program->image);
    }
}
