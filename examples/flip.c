/* A kernel flips floats in place, and Thrust then sums the same device memory.
 *
 *     cc flip.c sum.o $(pkg-config --cflags --libs pixfuse) -lcudart -lstdc++ -o flip && ./flip */
#include "check.h"

enum { WIDTH = 100, HEIGHT = 30 };

float sum_on_device(const float *values, int count, void *stream); /* sum.cu */

int main(void)
{
    float pixels[HEIGHT][WIDTH] = {[0] = {1, 1, 1}};
    pxf_context *context;
    pxf_module module;
    pxf_kernel flip;
    pxf_image image;
    check(pxf_context_create(NULL, &context));
    check(pxf_module_load(context, "flip.cu", NULL, &module));
    check(pxf_kernel_find(context, module, "flip", &flip));
    check(pxf_image_create(
        context, &(pxf_image_desc){.format = PXF_FORMAT_GRAYF32, .width = WIDTH, .height = HEIGHT}, &image));
    check(pxf_image_upload(context, image, &(pxf_planes){.data = {pixels}}));
    check(PXF_LAUNCH(context, flip, NULL, image, WIDTH, HEIGHT));

    pxf_context_info info;
    pxf_planes device;
    check(pxf_context_describe(context, &info));
    check(pxf_image_describe(context, image, NULL, &device, NULL));
    float sum = sum_on_device(device.data[0], WIDTH * HEIGHT, info.cuda_stream);

    check(pxf_image_download(context, image, &(pxf_planes){.data = {pixels}}));
    printf("sum %g, first %g, last %g\n", sum, pixels[0][0], pixels[HEIGHT - 1][WIDTH - 1]);
    pxf_context_destroy(context);
    return 0;
}
