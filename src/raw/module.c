/* Loading modules. */
#include "raw/module.h"

#include <stdlib.h>
#include <string.h>

enum { LOG_BYTES = 2048, INSPECTED_ARCHITECTURE = 90 };

static void free_edition(pxf_context *context, pxf_cuda *cuda, pxf_edition *edition)
{
    for (int i = 0; edition->variables && i < edition->code.interface.variable_count; i++)
        pxf_object_release(context, edition->variables[i].bound);
    if (edition->handle) {
        pxf_cuda_finish(cuda); /* for its kernels, and copies to its variables; a fault stays reported */
        PXF_CU(&cuda->driver, cuModuleUnload, edition->handle);
    }
    pxf_code_free(&edition->code);
    free(edition->variables);
    free(edition);
}

static void destroy(pxf_context *context, pxf_object *object)
{
    pxf_raw_module *module = (pxf_raw_module *)object;
    for (int i = 0; i < module->kernel_count; i++)
        pxf_object_release(context, module->kernels[i]);
    for (pxf_edition *edition; (edition = module->edition); free_edition(context, module->cuda, edition))
        module->edition = edition->earlier;
    pxf_recipe_free(&module->recipe);
    free(module->kernels);
    free(module);
}

const pxf_class pxf_module_class = {.name = "module", .destroy = destroy};

static pxf_builder builder_for(const pxf_cuda *cuda)
{
    return (pxf_builder){.context = cuda->device.context,
                         .nvrtc = cuda->nvrtc,
                         .architecture = cuda->card.architecture,
                         .driver_version = cuda->driver.version,
                         .emulator = cuda->driver.emulator,
                         .emulate = cuda->driver.emulated.compile};
}

/* Where the driver writes why it refuses code. */
typedef struct jit_log {
    int options[2];
    void *values[2];
    char text[LOG_BYTES];
} jit_log;

static pxf_status link_and_load(pxf_cuda *cuda, CUlinkState linker, const pxf_recipe *recipe,
                                pxf_edition *edition)
{
    static const int input_kinds[] = {[PXF_FILE_PTX] = CU_JIT_INPUT_PTX,
                                      [PXF_FILE_CUBIN] = CU_JIT_INPUT_CUBIN,
                                      [PXF_FILE_FATBIN] = CU_JIT_INPUT_FATBINARY};
    for (int i = 0; i < edition->code.image_count; i++) {
        const pxf_text *image = &edition->code.images[i];
        pxf_file_kind kind = pxf_file_kind_of(image->data, image->length);
        PXF_TRY(PXF_CUDA(cuda, cuLinkAddData, linker, input_kinds[kind], image->data,
                         image->length + (kind == PXF_FILE_PTX), recipe->names.at[i], 0, NULL, NULL));
    }
    void *linked = NULL;
    size_t bytes;
    PXF_TRY(PXF_CUDA(cuda, cuLinkComplete, linker, &linked, &bytes));
    return PXF_CUDA(cuda, cuModuleLoadDataEx, &edition->handle, linked, 0, NULL, NULL);
}

static pxf_status hand_to_driver(pxf_cuda *cuda, const pxf_recipe *recipe, pxf_edition *edition, jit_log *log)
{
    if (!edition->code.relocatable)
        return PXF_CUDA(cuda, cuModuleLoadDataEx, &edition->handle, edition->code.images[0].data, 2,
                        log->options, log->values);
    CUlinkState linker = NULL;
    PXF_TRY(PXF_CUDA(cuda, cuLinkCreate, 2, log->options, log->values, &linker));
    pxf_status status = link_and_load(cuda, linker, recipe, edition);
    PXF_CU(&cuda->driver, cuLinkDestroy, linker);
    return status;
}

static pxf_status explain_refusal(const pxf_cuda *cuda, const pxf_recipe *recipe, const pxf_code *code,
                                  const char *log)
{
    for (int i = 0; i < code->image_count && !cuda->driver.emulator; i++)
        PXF_TRY(pxf_binary_check_fit(&code->interface, &(pxf_binary){.name = recipe->names.at[i], .unit = i},
                                     cuda->device.name, cuda->card.architecture, cuda->driver.version));
    return pxf_fail(PXF_ERROR_COMPILE, "%s does not load on %s (sm_%d): %s%s%s", recipe->names.at[0],
                    cuda->device.name, cuda->card.architecture, pxf_error_message(), *log ? "\n" : "", log);
}

static pxf_status load_edition(pxf_raw_module *module, pxf_edition *edition)
{
    jit_log log = {.options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
                   .values = {log.text, (void *)(uintptr_t)(LOG_BYTES - 1)}};
    pxf_status status = hand_to_driver(module->cuda, &module->recipe, edition, &log);
    if (status != PXF_OK) {
        edition->handle = NULL;
        return status == PXF_ERROR_DEVICE
                   ? explain_refusal(module->cuda, &module->recipe, &edition->code, log.text)
                   : status;
    }
    for (int i = 0; i < edition->code.image_count; i++)
        pxf_text_free(&edition->code.images[i]);

    const pxf_interface *interface = &edition->code.interface;
    edition->variables = calloc((size_t)interface->variable_count + 1, sizeof *edition->variables);
    for (int i = 0; i < interface->variable_count; i++)
        edition->has_textures |= interface->variables[i].type.kind == PXF_PARAMETER_TEXTURE;
    return edition->variables ? PXF_OK : pxf_out_of_memory();
}

/* Compiles the recipe as the module's latest edition. Needs no lock, unless the module is already in use. */
static pxf_status build_edition(pxf_raw_module *module)
{
    pxf_edition *edition = calloc(1, sizeof *edition);
    if (!edition)
        return pxf_out_of_memory();
    edition->earlier = module->edition;
    module->edition = edition;
    pxf_builder builder = builder_for(module->cuda);
    module->cuda->device.context->compiles++;
    return pxf_code_build(&module->recipe, &builder, &edition->code);
}

static pxf_status aim_kernels(const pxf_raw_module *module)
{
    const pxf_interface *interface = pxf_raw_interface(module);
    for (int k = 0; k < module->kernel_count; k++) {
        const pxf_signature *before = module->kernels[k]->signature;
        for (const pxf_signature *now = interface->kernels;
             now < interface->kernels + interface->kernel_count; now++)
            if (now->id.unit == before->id.unit && strcmp(now->info.signature, before->info.signature) == 0)
                PXF_TRY(pxf_raw_aim(module->kernels[k], now));
    }
    return PXF_OK;
}

static pxf_status move_to_new_edition(pxf_raw_module *module)
{
    PXF_TRY(build_edition(module));
    PXF_TRY(load_edition(module, module->edition));
    PXF_TRY(pxf_raw_carry_variables(module, module->edition, module->edition->earlier));
    return aim_kernels(module);
}

pxf_status pxf_raw_instantiate(pxf_context *context, pxf_raw_module *module, const char *instance)
{
    pxf_edition *before = module->edition;
    PXF_TRY(pxf_recipe_add_instance(&module->recipe, instance));
    pxf_raw_kernel *saved = calloc((size_t)module->kernel_count + 1, sizeof *saved);
    for (int k = 0; saved && k < module->kernel_count; k++)
        saved[k] = *module->kernels[k];
    pxf_status status = saved ? move_to_new_edition(module) : pxf_out_of_memory();
    if (status != PXF_OK) {
        for (int k = 0; saved && k < module->kernel_count; k++)
            *module->kernels[k] = saved[k];
        if (module->edition != before)
            free_edition(context, module->cuda, module->edition);
        module->edition = before;
        pxf_recipe_remove_instance(&module->recipe);
    }
    free(saved);
    return status;
}

static pxf_status find_cuda(pxf_context *context, pxf_cuda **cuda)
{
    PXF_RETURN_INSIDE(context, pxf_cuda_of(context, cuda));
}

/* Takes the module. */
static pxf_status adopt(pxf_context *context, pxf_raw_module *module, pxf_module *handle)
{
    pxf_status status = load_edition(module, module->edition);
    if (status == PXF_OK)
        return pxf_handle_open(context, module, &handle->id);
    pxf_object_release(context, module);
    return status;
}

pxf_status pxf_raw_link(pxf_context *context, const pxf_module_file *files, int count,
                        const pxf_module_options *options, pxf_module *module, bool *built)
{
    pxf_cuda *cuda;
    *module = (pxf_module){0};
    PXF_TRY(find_cuda(context, &cuda));
    pxf_raw_module *made = pxf_object_create(&pxf_module_class, sizeof *made);
    if (!made)
        return PXF_ERROR_MEMORY;
    made->cuda = cuda;
    pxf_status status = pxf_recipe_read(files, count, options, &made->recipe);
    if (status == PXF_OK)
        status = build_edition(made);
    *built = status == PXF_OK;
    if (status == PXF_OK && (status = pxf_enter(context)) == PXF_OK)
        return pxf_leave(context, adopt(context, made, module));
    pxf_object_release(context, made); /* nothing of it is on the device yet */
    return status;
}

pxf_status pxf_module_link(pxf_context *context, const pxf_module_file *files, int count,
                           const pxf_module_options *options, pxf_module *module)
{
    PXF_NEED(files && module);
    return pxf_raw_link(context, files, count, options, module, &(bool){false});
}

pxf_status pxf_module_load(pxf_context *context, const char *path, const pxf_module_options *options,
                           pxf_module *module)
{
    PXF_NEED(path);
    return pxf_module_link(context, &(pxf_module_file){.name = path}, 1, options, module);
}

pxf_status pxf_module_load_source(pxf_context *context, const char *name, const char *source,
                                  const pxf_module_options *options, pxf_module *module)
{
    PXF_NEED(source);
    return pxf_module_link(context, &(pxf_module_file){.name = name, .data = source}, 1, options, module);
}

pxf_status pxf_raw_find_module(pxf_context *context, pxf_module module, pxf_raw_module **found)
{
    *found = module.id ? pxf_handle_find(context, module.id, &pxf_module_class) : NULL;
    return *found || !module.id ? PXF_OK : PXF_ERROR_HANDLE;
}

pxf_raw_module *pxf_raw_next_module(pxf_context *context, pxf_raw_module *only, int *cursor)
{
    return only ? ((*cursor)++ ? NULL : only) : pxf_handle_next(context, &pxf_module_class, cursor);
}

static pxf_status close_module(pxf_context *context, pxf_module handle)
{
    pxf_raw_module *module;
    PXF_TRY(pxf_raw_find_module(context, handle, &module));
    for (int k = 0; module && k < module->kernel_count; k++)
        pxf_handle_close(context, module->kernels[k]->handle, &pxf_kernel_class);
    return pxf_handle_close(context, handle.id, &pxf_module_class);
}

pxf_status pxf_module_destroy(pxf_context *context, pxf_module module)
{
    PXF_RETURN_INSIDE(context, close_module(context, module));
}

/* Without NVRTC, or nvcc where that is needed, the emulator's compiler can still read source. */
static pxf_status build_on_emulator(const pxf_recipe *recipe, pxf_code *code)
{
    pxf_context *context;
    pxf_text reason = {0};
    pxf_text_add(&reason, pxf_error_message());
    pxf_status status =
        pxf_context_create(&(pxf_context_options){.device = "emulate", .threads = 1}, &context);
    if (status == PXF_OK) {
        pxf_builder builder = builder_for(context->device->cuda);
        pxf_code_free(code);
        *code = (pxf_code){0};
        status = pxf_code_build(recipe, &builder, code);
    }
    pxf_context_destroy(context);
    if (status == PXF_ERROR_UNSUPPORTED && !reason.failed)
        status = pxf_fail(status, "%s", reason.data);
    pxf_text_free(&reason);
    return status;
}

pxf_status pxf_module_inspect(const pxf_module_file *files, int count, const pxf_module_options *options,
                              pxf_report report, char **text)
{
    PXF_NEED(files && text);
    *text = NULL;
    if (report != PXF_REPORT_TEXT && report != PXF_REPORT_JSON)
        return pxf_fail(PXF_ERROR_ARGUMENT, "a module is reported as text or as JSON");
    pxf_recipe recipe = {0};
    pxf_code code = {0};
    pxf_text written = {0};
    pxf_status status = pxf_recipe_read(files, count, options, &recipe);
    if (status == PXF_OK)
        status = pxf_code_build(
            &recipe, &(pxf_builder){.nvrtc = "", .architecture = INSPECTED_ARCHITECTURE, .unlinked = true},
            &code);
    if (status == PXF_ERROR_UNSUPPORTED)
        status = build_on_emulator(&recipe, &code);
    if (status == PXF_OK) {
        pxf_code_report(&recipe, &code, report == PXF_REPORT_JSON, &written);
        status = pxf_text_status(&written);
    }
    if (status == PXF_OK)
        *text = written.data;
    else
        pxf_text_free(&written);
    pxf_code_free(&code);
    pxf_recipe_free(&recipe);
    return status;
}
