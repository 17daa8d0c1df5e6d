/* What the library costs around a user's kernel, beside the bare driver in the same run: a launch, loading a
 * cached module, and copies from and to ordinary memory. Needs a GPU. */
#include "raw/module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 101, LAUNCHES = 200, SIDE = 64, COPY_ROUNDS = 15 };

static const char source[] =
    "#include <stdint.h>\n"
    "__constant__ float weights[9] = {1};\n"
    "extern \"C\" __global__ void scale(float *dst, const float *src, int width, int height, float gain) {\n"
    "    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;\n"
    "    if (x < width && y < height) dst[y * width + x] = src[y * width + x] * gain * weights[0];\n"
    "}\n";

static void check(pxf_status status)
{
    if (status != PXF_OK) {
        fprintf(stderr, "%s\n", pxf_error_message());
        exit(1);
    }
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[count / 2];
}

typedef struct rig {
    pxf_context *context;
    pxf_cuda *cuda;
    pxf_kernel kernel;
    CUfunction function;
    pxf_image images[2];
    void *pointers[2];
} rig;

enum { BARE, IMAGES, DEFAULT_GRID, POINTERS, NOT_CURRENT, WAYS };

static void launch(rig *it, int way)
{
    const pxf_launch shape = {.grid = {SIDE / 32, SIDE / 8}, .block = {32, 8}};
    int side = SIDE;
    float gain = 2;
    if (way == BARE)
        it->cuda->driver.cuLaunchKernel(
            it->function, SIDE / 32, SIDE / 8, 1, 32, 8, 1, 0, pxf_cuda_stream(it->cuda),
            (void *[]){&it->pointers[0], &it->pointers[1], &side, &side, &gain}, NULL);
    else if (way == POINTERS)
        check(
            PXF_LAUNCH(it->context, it->kernel, &shape, it->pointers[0], it->pointers[1], side, side, gain));
    else
        check(PXF_LAUNCH(it->context, it->kernel, way == DEFAULT_GRID ? NULL : &shape, it->images[0],
                         it->images[1], side, side, gain));
}

static void time_launches(rig *it)
{
    static const char *const names[WAYS] = {"cuLaunchKernel", "checked, images", "checked, default grid",
                                            "checked, pointers", "checked, context not current"};
    double times[WAYS][ROUNDS];
    CUcontext popped;
    for (int round = 0; round < ROUNDS; round++)
        for (int way = 0; way < WAYS; way++) {
            if (way == NOT_CURRENT)
                it->cuda->driver.cuCtxPopCurrent(&popped);
            double start = pxf_seconds();
            for (int i = 0; i < LAUNCHES; i++)
                launch(it, way);
            times[way][round] = 1e6 * (pxf_seconds() - start) / LAUNCHES;
            if (way == NOT_CURRENT)
                it->cuda->driver.cuCtxPushCurrent(popped);
            check(pxf_context_finish(it->context));
        }
    for (int way = 0; way < WAYS; way++)
        printf("launch  %-30s %7.3f us  %+.3f\n", names[way], median(times[way], ROUNDS),
               median(times[way], ROUNDS) - median(times[BARE], ROUNDS));
}

/* cudaMemcpy() is the driver's copy and then a wait. */
static double time_copy(const rig *it, pxf_image image, void *host, size_t bytes, bool upload, bool bare)
{
    pxf_planes device, planes = {.data = {host}};
    double times[COPY_ROUNDS];
    check(pxf_image_describe(it->context, image, NULL, &device, NULL));
    for (int round = 0; round < COPY_ROUNDS; round++) {
        double start = pxf_seconds();
        if (bare)
            it->cuda->driver.cuMemcpyAsync((uintptr_t)(upload ? device.data[0] : host),
                                           (uintptr_t)(upload ? host : device.data[0]), bytes,
                                           pxf_cuda_stream(it->cuda));
        else
            check(upload ? pxf_image_upload(it->context, image, &planes)
                         : pxf_image_download(it->context, image, &planes));
        check(pxf_context_finish(it->context));
        times[round] = pxf_seconds() - start;
    }
    return 1e-9 * (double)bytes / median(times, COPY_ROUNDS);
}

static void time_copies(const rig *it)
{
    static const pxf_image_desc descs[] = {{PXF_FORMAT_GRAY, 640, 480},    {PXF_FORMAT_NV12, 1280, 720},
                                           {PXF_FORMAT_NV12, 1920, 1080},  {PXF_FORMAT_RGBA, 1920, 1080},
                                           {PXF_FORMAT_RGB24, 3840, 2160}, {PXF_FORMAT_RGBAF32, 3840, 2160}};
    for (int i = 0; i < PXF_COUNT(descs); i++) {
        pxf_layout layout;
        pxf_image image;
        pxf_desc_name name;
        check(pxf_image_layout(&descs[i], &layout));
        check(pxf_image_create(it->context, &descs[i], &image));
        void *host = malloc(layout.bytes);
        check(host ? PXF_OK : pxf_out_of_memory());
        memset(host, 1, layout.bytes);
        for (int upload = 1; upload >= 0; upload--) {
            double bare = time_copy(it, image, host, layout.bytes, upload, true),
                   ours = time_copy(it, image, host, layout.bytes, upload, false);
            printf("%-8s %-20s %5.1f GB/s, the driver %5.1f: %.2fx\n", upload ? "upload" : "download",
                   pxf_desc_print(&descs[i], name), ours, bare, ours / bare);
        }
        free(host);
        check(pxf_image_destroy(it->context, image));
    }
}

static void time_load(rig *it, const char *which)
{
    pxf_module module;
    double start = pxf_seconds();
    check(pxf_module_load_source(it->context, "scale.cu", source, NULL, &module));
    check(pxf_kernel_find(it->context, module, "scale", &it->kernel));
    printf("load    %-30s %7.3f ms\n", which, 1e3 * (pxf_seconds() - start));
}

int main(void)
{
    rig it = {0};
    check(pxf_context_create(NULL, &it.context));
    if (!it.context->device->cuda_context) {
        printf("The launch benchmark is skipped: it needs a GPU.\n");
        pxf_context_destroy(it.context);
        return 0;
    }
    it.cuda = it.context->device->cuda;
    printf("%s, %d threads\n", it.context->device->name, it.context->options.threads);
    time_load(&it, "first (cached if run before)");
    time_load(&it, "again");
    it.function =
        ((pxf_raw_kernel *)pxf_handle_find(it.context, it.kernel.id, &pxf_kernel_class))->function.function;
    for (int i = 0; i < 2; i++) {
        pxf_planes planes;
        check(pxf_image_create(it.context, &(pxf_image_desc){PXF_FORMAT_GRAYF32, SIDE, SIDE}, &it.images[i]));
        check(pxf_image_describe(it.context, it.images[i], NULL, &planes, NULL));
        it.pointers[i] = planes.data[0];
    }
    it.cuda->driver.cuCtxPushCurrent(it.context->device->cuda_context);
    time_launches(&it);
    time_copies(&it);
    pxf_context_destroy(it.context);
    return 0;
}
