/* The CUDA device: its context, stream, memory and clock. */
#include "cuda/device.h"

#include "cuda/pass.h"
#include "cuda/reduce.h"

#include "emulate/emulate.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What the emulator claims to be. Few multiprocessors keep the grids that are sized by them small. */
static const pxf_card emulated_card = {.architecture = 90,
                                       .multiprocessors = 4,
                                       .shared_per_block = 227 * 1024,
                                       .shared_per_multiprocessor = 228 * 1024,
                                       .threads_per_multiprocessor = 2048};

static const double longest_gate_seconds = 0.1;

const pxf_card *pxf_cuda_card(const pxf_device *device)
{
    return &device->cuda->card;
}

static pxf_status enter(pxf_device *device)
{
    pxf_cuda *cuda = device->cuda;
    CUcontext current = NULL;
    PXF_TRY(PXF_CUDA(cuda, cuCtxGetCurrent, &current));
    if (current != device->cuda_context) {
        PXF_TRY(PXF_CUDA(cuda, cuCtxPushCurrent, device->cuda_context));
        cuda->pushed = true;
    }
    return PXF_OK;
}

static void leave(pxf_device *device)
{
    pxf_cuda *cuda = device->cuda;
    CUcontext popped;
    if (cuda->pushed)
        PXF_CU(&cuda->driver, cuCtxPopCurrent, &popped);
    cuda->pushed = false;
}

static void destroy(pxf_device *device)
{
    pxf_cuda *cuda = device->cuda;
    const pxf_driver *driver = &cuda->driver;
    if (device->cuda_context)
        enter(device); /* if this fails, so do the calls below, harmlessly */
    if (cuda->retired_count)
        pxf_cuda_finish(cuda);
    pxf_cuda_free_programs(cuda);
    pxf_cuda_free_staging(cuda);
    const CUevent events[] = {cuda->handover, cuda->started, cuda->stopped};
    for (int i = 0; i < PXF_COUNT(events); i++)
        if (events[i])
            PXF_CU(driver, cuEventDestroy, events[i]);
    if (cuda->own_stream)
        PXF_CU(driver, cuStreamDestroy, cuda->own_stream);
    leave(device);
    if (cuda->retained)
        PXF_CU(driver, cuDevicePrimaryCtxRelease, cuda->ordinal);
    if (driver->emulator)
        driver->emulated.close(driver->emulator);
    pxf_mutex_destroy(&cuda->programs_lock);
    free(cuda);
}

static pxf_status allocate(pxf_device *device, pxf_memory where, size_t bytes, void **memory)
{
    pxf_cuda *cuda = device->cuda;
    CUdeviceptr address = 0;
    pxf_status status = where == PXF_MEMORY_HOST ? PXF_CUDA(cuda, cuMemHostAlloc, memory, bytes, 0)
                                                 : PXF_CUDA(cuda, cuMemAlloc, &address, bytes);
    if (status == PXF_ERROR_MEMORY)
        return pxf_fail(PXF_ERROR_MEMORY, "out of %s memory: %zu more bytes were needed",
                        where == PXF_MEMORY_HOST ? "pinned" : "GPU", bytes);
    if (status == PXF_OK && where == PXF_MEMORY_DEVICE)
        *memory = (void *)(uintptr_t)address;
    return status;
}

static void release(pxf_device *device, pxf_memory where, void *memory)
{
    pxf_cuda *cuda = device->cuda;
    PXF_CU(&cuda->driver, cuStreamSynchronize, pxf_cuda_stream(cuda)); /* queued work may still use it */
    if (where == PXF_MEMORY_HOST)
        PXF_CU(&cuda->driver, cuMemFreeHost, memory);
    else
        PXF_CU(&cuda->driver, cuMemFree, (uintptr_t)memory);
}

static pxf_status zero(pxf_device *device, void *memory, size_t bytes)
{
    return PXF_CUDA(device->cuda, cuMemsetD8Async, (uintptr_t)memory, 0, bytes, device->cuda_stream);
}

static pxf_status finish(pxf_device *device)
{
    return pxf_cuda_finish(device->cuda);
}

static pxf_status check_stream(pxf_cuda *cuda, CUstream stream)
{
    CUcontext owner = cuda->device.cuda_context;
    PXF_TRY(PXF_CUDA(cuda, cuStreamGetCtx, stream, &owner));
    if (owner != cuda->device.cuda_context)
        return pxf_fail(PXF_ERROR_ARGUMENT, "the stream belongs to another CUDA context");
    return PXF_OK;
}

static pxf_status set_stream(pxf_device *device, void *stream)
{
    pxf_cuda *cuda = device->cuda;
    if (stream == device->cuda_stream)
        return PXF_OK;
    PXF_TRY(check_stream(cuda, stream));
    PXF_TRY(PXF_CUDA(cuda, cuEventRecord, cuda->handover, pxf_cuda_stream(cuda)));
    PXF_TRY(PXF_CUDA(cuda, cuStreamWaitEvent, stream, cuda->handover, 0));
    device->cuda_stream = stream;
    return PXF_OK;
}

/* Holds the stream while work is queued behind it. It gives up in the end, since that work may itself wait.
 */
static void hold_gate(void *open)
{
    double deadline = pxf_seconds() + longest_gate_seconds;
    while (!atomic_load((atomic_bool *)open) && pxf_seconds() < deadline)
        sched_yield();
}

static pxf_status queue_between_events(pxf_cuda *cuda, pxf_status (*queue)(void *data), void *data)
{
    PXF_TRY(PXF_CUDA(cuda, cuEventRecord, cuda->started, pxf_cuda_stream(cuda)));
    PXF_TRY(queue(data));
    return PXF_CUDA(cuda, cuEventRecord, cuda->stopped, pxf_cuda_stream(cuda));
}

static pxf_status time_work(pxf_device *device, pxf_status (*queue)(void *data), void *data, double *seconds)
{
    pxf_cuda *cuda = device->cuda;
    double start = pxf_seconds();
    cuda->gate_open = false;
    PXF_TRY(PXF_CUDA(cuda, cuLaunchHostFunc, pxf_cuda_stream(cuda), hold_gate, (void *)&cuda->gate_open));
    pxf_status status = queue_between_events(cuda, queue, data);
    cuda->gate_open = true;
    PXF_TRY(pxf_cuda_finish(cuda));
    PXF_TRY(status);
    float milliseconds = 0;
    PXF_TRY(PXF_CUDA(cuda, cuEventElapsedTime, &milliseconds, cuda->started, cuda->stopped));
    *seconds = cuda->driver.emulator ? pxf_seconds() - start : 1e-3 * milliseconds;
    return PXF_OK;
}

const pxf_device_ops pxf_cuda_ops = {
    .destroy = destroy,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .release = release,
    .copy = pxf_cuda_copy,
    .zero = zero,
    .finish = finish,
    .set_stream = set_stream,
    .time = time_work,
    .moments = pxf_cuda_moments,
    .histogram = pxf_cuda_histogram,
    .why_cut = pxf_cuda_why_cut,
    .fuses_selections = true,
    .compile = pxf_cuda_compile,
    .prepare = pxf_cuda_prepare,
    .discard = pxf_cuda_discard,
    .run = pxf_cuda_run,
    .weigh = pxf_cuda_weigh,
};

pxf_status pxf_cuda_describe(const pxf_driver *driver, CUdevice ordinal, pxf_card *card, char name[128])
{
    int major = 0, minor = 0;
    const struct {
        int *value, attribute;
    } asked[] = {
        {&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        {&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        {&card->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
        {&card->shared_per_block, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
        {&card->shared_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
        {&card->threads_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
        {&card->reads_host_pages, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES},
    };
    CUresult result = driver->cuDeviceGetName(name, 128, ordinal);
    for (int i = 0; i < PXF_COUNT(asked) && result == CUDA_SUCCESS; i++)
        result = driver->cuDeviceGetAttribute(asked[i].value, asked[i].attribute, ordinal);
    card->architecture = 10 * major + minor;
    pxf_driver_words words;
    if (result != CUDA_SUCCESS)
        return pxf_fail(PXF_ERROR_DEVICE, "cannot query card %d: %s", ordinal,
                        pxf_driver_explain(driver, result, words));
    return PXF_OK;
}

static pxf_status find_nvrtc(const pxf_cuda *cuda, pxf_path path)
{
    return pxf_nvrtc_find(&(pxf_target){cuda->card.architecture, cuda->driver.version}, path);
}

pxf_status pxf_cuda_need_nvrtc(const pxf_cuda *cuda)
{
    if (cuda->driver.emulator || cuda->nvrtc[0])
        return PXF_OK;
    pxf_path path;
    PXF_TRY(find_nvrtc(cuda, path));
    return pxf_fail(PXF_ERROR_UNSUPPORTED, "NVRTC was not there when this context was made; make a new one");
}

/* Takes the caller's context, or that of the caller's stream, or else the card's primary context. */
static pxf_status choose_context(pxf_cuda *cuda, int ordinal)
{
    const pxf_context_options *options = &cuda->device.context->options;
    CUcontext chosen = options->cuda_context;
    bool special_stream =
        (uintptr_t)options->cuda_stream <= 2; /* the default streams belong to every context */
    if (!chosen && !special_stream)
        PXF_TRY(PXF_CUDA(cuda, cuStreamGetCtx, options->cuda_stream, &chosen));
    if (!chosen) {
        int count = 0;
        PXF_TRY(PXF_CUDA(cuda, cuDeviceGetCount, &count));
        if (ordinal >= count)
            return pxf_fail(PXF_ERROR_DEVICE, "there is no cuda:%d; the last card is cuda:%d", ordinal,
                            count - 1);
        PXF_TRY(PXF_CUDA(cuda, cuDeviceGet, &cuda->ordinal, PXF_MAX(ordinal, 0)));
        PXF_TRY(PXF_CUDA(cuda, cuDevicePrimaryCtxRetain, &chosen, cuda->ordinal));
        cuda->retained = true;
    }
    cuda->device.cuda_context = chosen;
    return PXF_OK;
}

static pxf_status start_inside(pxf_cuda *cuda, int ordinal)
{
    pxf_device *device = &cuda->device;
    PXF_TRY(PXF_CUDA(cuda, cuCtxGetDevice, &cuda->ordinal));
    if (ordinal >= 0 && ordinal != cuda->ordinal)
        return pxf_fail(PXF_ERROR_ARGUMENT, "the CUDA context or stream is on cuda:%d, not cuda:%d",
                        cuda->ordinal, ordinal);
    snprintf(device->id, sizeof device->id, "cuda:%d", cuda->ordinal);
    PXF_TRY(pxf_cuda_describe(&cuda->driver, cuda->ordinal, &cuda->card, device->name));
    if (find_nvrtc(cuda, cuda->nvrtc) != PXF_OK)
        cuda->nvrtc[0] = '\0'; /* binaries still run */

    /* Our own stream is a blocking one, so that it keeps order with Thrust and others on the default stream.
     */
    device->cuda_stream = device->context->options.cuda_stream;
    if (!device->cuda_stream) {
        PXF_TRY(PXF_CUDA(cuda, cuStreamCreate, &cuda->own_stream, 0));
        device->cuda_stream = cuda->own_stream;
    }
    PXF_TRY(check_stream(cuda, device->cuda_stream));
    PXF_TRY(PXF_CUDA(cuda, cuEventCreate, &cuda->handover, CU_EVENT_DISABLE_TIMING));
    PXF_TRY(PXF_CUDA(cuda, cuEventCreate, &cuda->started, 0));
    return PXF_CUDA(cuda, cuEventCreate, &cuda->stopped, 0);
}

static pxf_status start(pxf_cuda *cuda, int ordinal, bool *has_card)
{
    PXF_TRY(pxf_driver_open(&cuda->driver, has_card));
    PXF_TRY(choose_context(cuda, ordinal));
    PXF_TRY(enter(&cuda->device));
    pxf_status status = start_inside(cuda, ordinal);
    leave(&cuda->device);
    return status;
}

static pxf_cuda *create(pxf_context *context)
{
    pxf_cuda *cuda = calloc(1, sizeof *cuda);
    if (cuda) {
        cuda->device = (pxf_device){.ops = &pxf_cuda_ops, .context = context, .cuda = cuda};
        pxf_mutex_init(&cuda->programs_lock);
    }
    return cuda;
}

static pxf_status hand_over(pxf_cuda *cuda, pxf_status status, pxf_device **device)
{
    if (status == PXF_OK)
        *device = &cuda->device;
    else
        destroy(&cuda->device);
    return status;
}

pxf_status pxf_cuda_open(pxf_context *context, int ordinal, pxf_device **device, bool *has_card)
{
    *has_card = false;
    pxf_cuda *cuda = create(context);
    return cuda ? hand_over(cuda, start(cuda, ordinal, has_card), device) : pxf_out_of_memory();
}

pxf_status pxf_cuda_open_emulator(pxf_context *context, bool strict, pxf_device **device)
{
    pxf_cuda *cuda = create(context);
    if (!cuda)
        return pxf_out_of_memory();
    cuda->card = emulated_card;
    snprintf(cuda->device.id, sizeof cuda->device.id, "emulate");
    snprintf(cuda->device.name, sizeof cuda->device.name, "CUDA on the CPU");
    return hand_over(cuda, pxf_emulate_open(context, strict, &cuda->driver), device);
}

pxf_status pxf_cuda_of(pxf_context *context, pxf_cuda **cuda)
{
    pxf_device *device = context->device, *emulated = NULL;
    if (!device->cuda) {
        PXF_TRY(pxf_cuda_open_emulator(context, false, &emulated));
        device->cuda = emulated->cuda;
    }
    *cuda = device->cuda;
    return PXF_OK;
}
