/* Many CUDA arrays, each sampled through a file-scope texture<>.
 *
 *     cc arrays.c $(pkg-config --cflags --libs pixfuse) -o arrays && ./arrays */
#include "check.h"

enum { ARRAYS = 500, WIDTH = 20, HEIGHT = 12 };

int main(void)
{
    float pixels[HEIGHT][WIDTH] = {{0}};
    pxf_context *context;
    pxf_module module;
    pxf_kernel accumulate;
    pxf_image total;
    check(pxf_context_create(NULL, &context));
    check(pxf_module_load(context, "arrays.cu", NULL, &module));
    check(pxf_kernel_find(context, module, "accumulate", &accumulate));
    check(pxf_image_create(
        context, &(pxf_image_desc){.format = PXF_FORMAT_GRAYF32, .width = WIDTH, .height = HEIGHT}, &total));
    check(pxf_image_upload(context, total, &(pxf_planes){.data = {pixels}}));

    pxf_texture textures[ARRAYS];
    for (int i = 0; i < ARRAYS; i++) {
        pxf_array array;
        pixels[0][0] = (float)i;
        check(pxf_array_create(context,
                               &(pxf_array_desc){.texel = PXF_TEXEL_F32, .width = WIDTH, .height = HEIGHT},
                               pixels, 0, &array));
        check(pxf_texture_from_array(context, array, &(pxf_texture_options){.linear = true}, &textures[i]));
    }
    for (int i = 0; i < ARRAYS; i++) {
        check(pxf_global_bind(context, module, "layer", textures[i]));
        check(PXF_LAUNCH(context, accumulate, NULL, total)); /* gets a block that divides the image */
    }
    check(pxf_image_download(context, total, &(pxf_planes){.data = {pixels}}));
    printf("total %g\n", pixels[0][0]);
    pxf_context_destroy(context);
    return 0;
}
