/* Finding kernels by name. */
#include "raw/module.h"

#include <stdlib.h>
#include <string.h>

enum { LISTED_KERNELS = 12 };

static void destroy(pxf_context *context, pxf_object *object)
{
    (void)context;
    free(object);
}

const pxf_class pxf_kernel_class = {.name = "kernel", .destroy = destroy};

pxf_status pxf_raw_aim(pxf_raw_kernel *kernel, const pxf_signature *signature)
{
    pxf_cuda *cuda = kernel->module->cuda;
    CUfunction function = NULL;
    PXF_TRY(PXF_CUDA(cuda, cuModuleGetFunction, &function, kernel->module->edition->handle,
                     signature->id.symbol));
    PXF_TRY(PXF_CUDA(cuda, cuFuncGetAttribute, &kernel->most_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                     function));
    PXF_TRY(PXF_CUDA(cuda, cuFuncGetAttribute, &kernel->static_shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                     function));
    kernel->signature = signature;
    kernel->function = (pxf_cuda_function){.function = function, .name = signature->id.name};
    return PXF_OK;
}

static pxf_status open_kernel(pxf_raw_module *module, const pxf_signature *signature, pxf_raw_kernel **kernel)
{
    for (int k = 0; k < module->kernel_count; k++)
        if ((*kernel = module->kernels[k])->signature == signature)
            return PXF_OK;
    pxf_raw_kernel *made = pxf_object_create(&pxf_kernel_class, sizeof *made);
    if (!made)
        return PXF_ERROR_MEMORY;
    made->module = module;
    pxf_status status = pxf_raw_aim(made, signature);
    pxf_raw_kernel **slot = status == PXF_OK ? PXF_APPEND(module->kernels, module->kernel_count) : NULL;
    if (!slot) {
        free(made);
        return status == PXF_OK ? PXF_ERROR_MEMORY : status;
    }
    *kernel = *slot = made;
    return PXF_OK;
}

bool pxf_raw_uses(const pxf_raw_kernel *kernel, const pxf_variable *variable)
{
    return variable->users && variable->users[kernel->signature - pxf_raw_interface(kernel->module)->kernels];
}

/* The kernels that answer a name best. */
typedef struct search {
    int quality, count;
    pxf_raw_module *module;
    const pxf_signature *signature;
    pxf_text list;
} search;

static void search_kernels(pxf_context *context, pxf_raw_module *only, const char *name, search *best)
{
    int cursor = 0;
    for (pxf_raw_module *module; (module = pxf_raw_next_module(context, only, &cursor));) {
        const pxf_interface *interface = pxf_raw_interface(module);
        for (const pxf_signature *kernel = interface->kernels;
             kernel < interface->kernels + interface->kernel_count; kernel++) {
            int quality = name ? pxf_kernel_match(name, interface, kernel) : 1;
            if (quality > best->quality) {
                pxf_text_free(&best->list);
                *best = (search){.quality = quality, .module = module, .signature = kernel};
            }
            if (quality && quality == best->quality && best->count++ < LISTED_KERNELS)
                pxf_text_print(&best->list, "\n    %s, in %s", kernel->info.signature, kernel->info.file);
        }
    }
}

/* Gives how many modules have a template that answers the name. `*instance` is the name without a file's
 * stem. */
static int search_templates(pxf_context *context, pxf_raw_module *only, const char *name,
                            pxf_raw_module **found, const char **instance)
{
    int cursor = 0, count = 0, length;
    const char *base = pxf_name_bare(name, &length);
    for (pxf_raw_module *module; (module = pxf_raw_next_module(context, only, &cursor));) {
        const pxf_interface *interface = pxf_raw_interface(module);
        for (const pxf_alias *it = interface->templates;
             it < interface->templates + interface->template_count; it++) {
            if (strncmp(it->text, base, (size_t)length) != 0 || it->text[length])
                continue;
            const char *rest = pxf_name_after_stem(name, module->recipe.names.at[it->unit]);
            if (rest || !count) {
                *found = module;
                *instance = rest ? rest : name;
            }
            if (rest)
                return 1;
            count++;
            break;
        }
    }
    return count;
}

static void offer_names(pxf_context *context, pxf_raw_module *only, pxf_nearest *nearest)
{
    int cursor = 0, length;
    for (const pxf_raw_module *module; (module = pxf_raw_next_module(context, only, &cursor));) {
        const pxf_interface *interface = pxf_raw_interface(module);
        for (int k = 0; k < interface->kernel_count; k++)
            pxf_nearest_offer(nearest, pxf_name_bare(interface->kernels[k].id.name, &length));
        for (int t = 0; t < interface->template_count; t++)
            pxf_nearest_offer(nearest, interface->templates[t].text);
    }
}

bool pxf_raw_has_kernel(pxf_context *context, pxf_raw_module *only, const char *name, pxf_nearest *nearest)
{
    search best = {0};
    search_kernels(context, only, name, &best);
    pxf_text_free(&best.list);
    if (best.count || search_templates(context, only, name, &best.module, &name))
        return true;
    offer_names(context, only, nearest);
    return false;
}

static pxf_status refuse_name(pxf_context *context, pxf_raw_module *only, const char *name)
{
    search all = {0};
    pxf_nearest nearest = {.wanted = name};
    pxf_hint hint;
    search_kernels(context, only, NULL, &all);
    offer_names(context, only, &nearest);
    pxf_status status =
        pxf_fail(PXF_ERROR_ARGUMENT, "there is no kernel '%.200s'%s%s%s%s", name,
                 pxf_nearest_hint(&nearest, hint), all.count ? "\nThe kernels are:" : "",
                 all.list.data ? all.list.data : "", all.count > LISTED_KERNELS ? "\n    and more" : "");
    pxf_text_free(&all.list);
    return status;
}

static pxf_status instantiate(pxf_context *context, pxf_raw_module *only, const char *name)
{
    pxf_raw_module *module;
    const char *instance;
    int count = strchr(name, '(') ? 0 : search_templates(context, only, name, &module, &instance);
    if (!count)
        return refuse_name(context, only, name);
    if (count > 1)
        return pxf_fail(
            PXF_ERROR_ARGUMENT,
            "several files have the template '%.200s'; put the file's stem before it, as in file::%.200s",
            name, name);
    if (!strchr(name, '<'))
        return pxf_fail(PXF_ERROR_ARGUMENT, "'%.200s' is a template; give its arguments, as in %.200s<float>",
                        name, name);
    return pxf_raw_instantiate(context, module, instance);
}

pxf_status pxf_raw_find_kernel(pxf_context *context, pxf_raw_module *only, const char *name,
                               pxf_raw_kernel **kernel)
{
    search best = {0};
    search_kernels(context, only, name, &best);
    if (!best.count) {
        PXF_TRY(instantiate(context, only, name));
        search_kernels(context, only, name, &best);
    }
    pxf_status status = PXF_OK;
    if (best.count > 1)
        status = pxf_fail(PXF_ERROR_ARGUMENT,
                          "'%.200s' could be any of these; add its namespace, its file's stem "
                          "(file::kernel), its template arguments or its parameter types:%s",
                          name, best.list.data ? best.list.data : "");
    pxf_text_free(&best.list);
    PXF_TRY(status);
    return best.count ? open_kernel(best.module, best.signature, kernel) : refuse_name(context, only, name);
}

static pxf_status give_handle(pxf_context *context, pxf_raw_kernel *found, pxf_kernel *kernel)
{
    if (!found->handle)
        PXF_TRY(pxf_handle_open(context, pxf_object_hold(found), &found->handle));
    kernel->id = found->handle;
    return PXF_OK;
}

static pxf_status find(pxf_context *context, pxf_module module, const char *name, pxf_kernel *kernel)
{
    pxf_raw_module *only;
    pxf_raw_kernel *found = NULL;
    PXF_TRY(pxf_raw_find_module(context, module, &only));
    PXF_TRY(pxf_raw_find_kernel(context, only, name, &found));
    return give_handle(context, found, kernel);
}

pxf_status pxf_kernel_find(pxf_context *context, pxf_module module, const char *name, pxf_kernel *kernel)
{
    PXF_NEED(name && kernel);
    *kernel = (pxf_kernel){0};
    PXF_RETURN_INSIDE(context, find(context, module, name, kernel));
}

static pxf_status find_by_index(pxf_context *context, pxf_module handle, int index, pxf_kernel *kernel)
{
    pxf_raw_module *module = pxf_handle_find(context, handle.id, &pxf_module_class);
    pxf_raw_kernel *found;
    if (!module)
        return PXF_ERROR_HANDLE;
    if (index < 0 || index >= pxf_raw_interface(module)->kernel_count)
        return PXF_END;
    PXF_TRY(open_kernel(module, &pxf_raw_interface(module)->kernels[index], &found));
    return give_handle(context, found, kernel);
}

pxf_status pxf_module_kernel(pxf_context *context, pxf_module module, int index, pxf_kernel *kernel)
{
    PXF_NEED(kernel);
    PXF_RETURN_INSIDE(context, find_by_index(context, module, index, kernel));
}

static pxf_status describe(pxf_context *context, pxf_kernel kernel, const pxf_kernel_info **info)
{
    const pxf_raw_kernel *found = pxf_handle_find(context, kernel.id, &pxf_kernel_class);
    *info = found ? &found->signature->info : NULL;
    return found ? PXF_OK : PXF_ERROR_HANDLE;
}

pxf_status pxf_kernel_describe(pxf_context *context, pxf_kernel kernel, const pxf_kernel_info **info)
{
    PXF_NEED(info);
    PXF_RETURN_INSIDE(context, describe(context, kernel, info));
}
