/* Opening libcuda. */
#include "cuda/driver.h"

#include <stdio.h>

enum { OLDEST_VERSION = 12000 };

#define BINDING(name, suffix, ...) {#name suffix, offsetof(pxf_driver, name)},
static const pxf_import bindings[] = {PXF_DRIVER_CALLS(BINDING)};

const char *pxf_driver_explain(const pxf_driver *driver, CUresult result, pxf_driver_words buffer)
{
    const char *name = NULL, *words = NULL;
    driver->cuGetErrorName(result, &name);
    driver->cuGetErrorString(result, &words);
    if (name && words)
        snprintf(buffer, sizeof(pxf_driver_words), "%s (%s)", words, name);
    else
        snprintf(buffer, sizeof(pxf_driver_words), "CUDA error %d", result);
    return buffer;
}

static bool take_any(void *data, const char *path)
{
    (void)data, (void)path;
    return true;
}

pxf_status pxf_driver_open(pxf_driver *driver, bool *has_card)
{
    *has_card = pxf_path_search("/dev/nvidia[0-9]*", take_any, NULL);
    void *library = pxf_library_open("libcuda.so.1");
    if (!library)
        return pxf_fail(PXF_ERROR_DEVICE, "the NVIDIA driver (libcuda.so.1) was not found; %s",
                        *has_card ? "install it, or in a container pass --gpus all"
                                  : "CUDA needs an NVIDIA card and its driver");
    if (pxf_library_bind(library, bindings, PXF_COUNT(bindings), driver))
        return pxf_fail(PXF_ERROR_DEVICE, "the NVIDIA driver is too old; version 525 or newer is needed");

    CUresult result = driver->cuInit(0);
    if (result == CUDA_SUCCESS)
        result = driver->cuDriverGetVersion(&driver->version);
    if (result == CUDA_ERROR_NO_DEVICE) {
        bool hidden = pxf_environment("CUDA_VISIBLE_DEVICES");
        *has_card = false;
        return pxf_fail(PXF_ERROR_DEVICE, "the NVIDIA driver finds no card%s",
                        hidden ? " among CUDA_VISIBLE_DEVICES" : "");
    }
    if (result == CUDA_ERROR_NOT_INITIALIZED)
        return pxf_fail(PXF_ERROR_DEVICE,
                        "CUDA cannot start in a process that was forked after its parent had used it");
    pxf_driver_words words;
    if (result != CUDA_SUCCESS)
        return pxf_fail(PXF_ERROR_DEVICE, "the NVIDIA driver does not start: %s",
                        pxf_driver_explain(driver, result, words));
    *has_card = true;
    if (driver->version < OLDEST_VERSION)
        return pxf_fail(PXF_ERROR_DEVICE,
                        "the NVIDIA driver is for CUDA %d.%d; version 525 (CUDA 12) or newer is needed",
                        driver->version / 1000, driver->version % 1000 / 10);
    return PXF_OK;
}
