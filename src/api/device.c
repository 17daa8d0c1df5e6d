/* Choosing a device, and listing those that there are. */
#include "api/device.h"

#include "cpu/cpu.h"
#include "cuda/device.h"
#include "jit/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pxf_status open_best(pxf_context *context)
{
    const pxf_context_options *options = &context->options;
    if (options->check)
        return pxf_cpu_open(context);
    pxf_device *device = NULL;
    bool has_card, adopting = options->cuda_context || options->cuda_stream;
    pxf_status status = pxf_cuda_open(context, -1, &device, &has_card);
    if (status == PXF_OK && !adopting && (status = pxf_cuda_need_nvrtc(device->cuda)) != PXF_OK)
        device->ops->destroy(device);
    if (status == PXF_OK)
        context->device = device;
    if (status == PXF_OK || adopting)
        return status;
    if (has_card)
        pxf_warn(context, "using the CPU, not the GPU: %s", pxf_error_message());
    return pxf_cpu_open(context);
}

/* "cuda" gives -1, and "cuda:N" gives N. */
static bool parse_card(const char *name, int *ordinal)
{
    *ordinal = -1;
    if (strncmp(name, "cuda:", 5) != 0)
        return strcmp(name, "cuda") == 0;
    size_t digits = strspn(name + 5, "0123456789");
    *ordinal = (int)strtol(name + 5, NULL, 10);
    return digits >= 1 && digits <= 4 && !name[5 + digits];
}

pxf_status pxf_device_open(pxf_context *context, const char *name)
{
    if (strcmp(name, "auto") == 0)
        return open_best(context);
    if (strcmp(name, "cpu") == 0)
        return pxf_cpu_open(context);
    if (strcmp(name, "emulate") == 0)
        return pxf_cuda_open_emulator(context, true, &context->device);
    int ordinal;
    bool has_card;
    if (!parse_card(name, &ordinal))
        return pxf_fail(PXF_ERROR_ARGUMENT, "unknown device '%.40s'; choose auto, cpu, cuda or cuda:N", name);
    if (context->options.check)
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "memory accesses are checked on the CPU, so the device cannot be %s", name);
    return pxf_cuda_open(context, ordinal, &context->device, &has_card);
}

void pxf_device_close(pxf_context *context)
{
    pxf_device *device = context->device, *runner = device->cuda ? &device->cuda->device : device;
    if (runner != device)
        runner->ops->destroy(runner);
    device->ops->destroy(device);
}

typedef struct listing {
    void (*visit)(void *user, const pxf_device_info *info);
    void *user;
} listing;

/* After a failure, the detail is its message. */
static void report(const listing *list, const char *name, pxf_status status, const char *found)
{
    pxf_path detail;
    pxf_path_print(detail, "%s", status == PXF_OK ? found : pxf_error_message());
    list->visit(list->user, &(pxf_device_info){.name = name, .usable = status == PXF_OK, .detail = detail});
}

static void list_cpu(const listing *list)
{
    pxf_context *context;
    char found[192] = "";
    pxf_status status = pxf_context_create(&(pxf_context_options){.device = "cpu"}, &context);
    if (status == PXF_OK)
        snprintf(found, sizeof found, "%s, %d threads", context->device->name, context->options.threads);
    report(list, "cpu", status, found);
    pxf_context_destroy(context);
}

/* Gives the first card as the target that NVRTC must suit. */
static pxf_target list_cards(const listing *list)
{
    pxf_driver driver = {0};
    pxf_target first = {0};
    bool has_card;
    char found[192];
    pxf_status status = pxf_driver_open(&driver, &has_card);
    snprintf(found, sizeof found, "CUDA %d.%d", driver.version / 1000, driver.version % 1000 / 10);
    report(list, "driver", status, found);
    int count = 0;
    if (status == PXF_OK)
        driver.cuDeviceGetCount(&count);
    for (int i = 0; i < count; i++) {
        pxf_card card = {0};
        pxf_path library;
        char id[24], name[128] = "";
        status = pxf_cuda_describe(&driver, i, &card, name);
        pxf_target target = {card.architecture, driver.version};
        if (status == PXF_OK && (status = pxf_nvrtc_find(&target, library)) != PXF_OK)
            status = pxf_fail(status, "%s runs only compiled kernels: %s", name, pxf_error_message());
        snprintf(id, sizeof id, "cuda:%d", i);
        snprintf(found, sizeof found, "%s, sm_%d, %d multiprocessors", name, card.architecture,
                 card.multiprocessors);
        report(list, id, status, found);
        first = i == 0 ? target : first;
    }
    return first;
}

static void list_nvrtc(const listing *list, const pxf_target *target)
{
    pxf_path library = "", found;
    int version = 0;
    pxf_status status = pxf_nvrtc_find(target, library);
    if (status == PXF_OK)
        status = pxf_nvrtc_version(library, &version);
    pxf_path_print(found, "%d.%d, %s", version / 1000, version % 1000 / 10, library);
    report(list, "nvrtc", status, found);
}

static void list_compiler(const listing *list, const char *name, pxf_language language, const char *use)
{
    pxf_path path;
    pxf_status status = pxf_compiler_find(language, path);
    if (status != PXF_OK)
        status = pxf_fail(status, "%s (needed only for %s)", pxf_error_message(), use);
    report(list, name, status, path);
}

pxf_status pxf_device_list(void (*visit)(void *user, const pxf_device_info *info), void *user)
{
    PXF_NEED(visit);
    const listing list = {visit, user};
    list_cpu(&list);
    pxf_target target = list_cards(&list);
    list_nvrtc(&list, &target);
    list_compiler(&list, "nvcc", PXF_LANGUAGE_CUDA, ".cu files with host code, on the GPU");
    list_compiler(&list, "cc", PXF_LANGUAGE_C, "your own filters on the CPU");
    list_compiler(&list, "c++", PXF_LANGUAGE_CXX, "CUDA kernels on the CPU");
    pxf_path folder;
    report(&list, "cache", pxf_cache_locate(folder), folder);
    return PXF_OK;
}
