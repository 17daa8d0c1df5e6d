/* Queuing kernels, and saying which one faulted. */
#include "cuda/device.h"

#include <stdio.h>
#include <string.h>

static bool is_fault(CUresult result)
{
    enum { CONTAINED = 226, TENSOR_MEMORY_LEAK = 721 }; /* newer than the headers of CUDA 12.0 */
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == CUDA_ERROR_ASSERT || result == CONTAINED || result == TENSOR_MEMORY_LEAK ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

static void describe_fault(pxf_cuda *cuda, const char *cause)
{
    char names[PXF_SUSPECTS * 72] = "";
    for (int i = 0; i < PXF_MIN(cuda->suspect_count, PXF_SUSPECTS); i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s'%.60s'", i ? ", " : " ",
                 cuda->suspects[i]);
    const char *who = cuda->suspect_count == 0   ? "a kernel that was not launched by this context"
                      : cuda->suspect_count == 1 ? "kernel"
                                                 : "one of the kernels";
    snprintf(cuda->lost, sizeof cuda->lost,
             "%s%s%s faulted: %s. The CUDA context is lost, and this process cannot use it again; "
             "to find the line, run on the CPU with --check",
             who, names, cuda->suspect_count > PXF_SUSPECTS ? " and others" : "", cause);
}

pxf_status pxf_cuda_fail(pxf_cuda *cuda, CUresult result, const char *call)
{
    pxf_status status = result == CUDA_ERROR_OUT_OF_MEMORY ? PXF_ERROR_MEMORY
                        : is_fault(result)                 ? PXF_ERROR_KERNEL
                                                           : PXF_ERROR_DEVICE;
    if (cuda->driver.emulator)
        return status; /* it has left a message */
    pxf_driver_words words;
    pxf_driver_explain(&cuda->driver, result, words);
    if (status != PXF_ERROR_KERNEL)
        return pxf_fail(status, "%s failed: %s", call, words);
    if (!cuda->lost[0])
        describe_fault(cuda, words);
    return pxf_fail(status, "%s", cuda->lost);
}

pxf_status pxf_cuda_finish(pxf_cuda *cuda)
{
    pxf_status status = PXF_CUDA(cuda, cuStreamSynchronize, pxf_cuda_stream(cuda));
    cuda->suspect_count = 0;
    while (cuda->retired_count > 0) {
        unsigned long long object = cuda->retired[--cuda->retired_count].object;
        if (cuda->retired[cuda->retired_count].surface)
            PXF_CU(&cuda->driver, cuSurfObjectDestroy, object);
        else
            PXF_CU(&cuda->driver, cuTexObjectDestroy, object);
    }
    return status;
}

void pxf_cuda_retire(pxf_cuda *cuda, unsigned long long object, bool surface)
{
    if (cuda->retired_count == PXF_RETIRED)
        pxf_cuda_finish(cuda); /* a fault is reported by every later call too */
    cuda->retired[cuda->retired_count].object = object;
    cuda->retired[cuda->retired_count++].surface = surface;
}

static void suspect(pxf_cuda *cuda, const char *name)
{
    if (cuda->suspect_count > PXF_SUSPECTS)
        return;
    for (int i = 0; i < cuda->suspect_count; i++)
        if (cuda->suspects[i] == name)
            return;
    if (cuda->suspect_count < PXF_SUSPECTS)
        cuda->suspects[cuda->suspect_count] = name;
    cuda->suspect_count++;
}

static pxf_status launch_early(pxf_cuda *cuda, const pxf_cuda_function *function, const unsigned grid[3],
                               const unsigned block[3], unsigned shared_bytes, void **arguments)
{
    CUlaunchAttribute early = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    CUlaunchConfig config = {grid[0],  grid[1],  grid[2],      block[0],
                             block[1], block[2], shared_bytes, pxf_cuda_stream(cuda),
                             &early,   1};
    return PXF_CUDA(cuda, cuLaunchKernelEx, &config, function->function, arguments, NULL);
}

pxf_status pxf_cuda_launch(pxf_cuda *cuda, pxf_cuda_function *function, const unsigned grid[3],
                           const unsigned block[3], unsigned shared_bytes, void **arguments)
{
    if (shared_bytes > function->shared_limit) {
        PXF_TRY(PXF_CUDA(cuda, cuFuncSetAttribute, function->function,
                         CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)shared_bytes));
        function->shared_limit = shared_bytes;
    }
    pxf_status status = function->early ? launch_early(cuda, function, grid, block, shared_bytes, arguments)
                                        : PXF_CUDA(cuda, cuLaunchKernel, function->function, grid[0], grid[1],
                                                   grid[2], block[0], block[1], block[2], shared_bytes,
                                                   pxf_cuda_stream(cuda), arguments, NULL);
    if (status == PXF_ERROR_DEVICE)
        return pxf_fail(status, "cannot launch '%s' as (%u, %u, %u) blocks of (%u, %u, %u) threads: %s",
                        function->name, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                        pxf_error_message());
    if (status == PXF_OK)
        suspect(cuda, function->name);
    return status;
}
