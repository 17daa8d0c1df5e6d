/* Arrays, textures and surfaces, on every device. */
#include "support.h"

#include <pixfuse/kernel.h>
#include <stdlib.h>

#define ONE_THREAD PXF_SHAPE(.grid = {1}, .block = {1})

typedef struct rig {
    pxf_context *context;
    pxf_module module;
    pxf_buffer out;
} rig;

static rig set_up(void **state)
{
    rig it = {.context = *state};
    OK(pxf_module_load(it.context, "tests/kernels/textures.cu", NULL, &it.module));
    OK(pxf_buffer_create(it.context, NULL, sizeof(float), &it.out));
    return it;
}

static pxf_kernel find(const rig *it, const char *name)
{
    pxf_kernel kernel;
    OK(pxf_kernel_find(it->context, it->module, name, &kernel));
    return kernel;
}

static float result(const rig *it)
{
    float value;
    OK(pxf_buffer_read(it->context, it->out, 0, &value, sizeof value));
    return value;
}

static void every_mode_over_arrays_and_images(void **state)
{
    uint8_t row[] = {51, 102, 153, 255};
    static const struct {
        pxf_texture_options options;
        float x, wanted;
    } cases[] = {
        {{0}, 1.9f, 0.4f},
        {{0}, -3, 0.2f},
        {{0}, 9, 1},
        {{.address = PXF_ADDRESS_BORDER}, 4.5f, 0},
        {{.linear = true}, 1, 0.3f},
        {{.linear = true}, 2.75f, 0.7f},
        {{.linear = true, .address = PXF_ADDRESS_BORDER}, 4, 0.5f},
        {{.normalized_coords = true}, 0.6f, 0.6f},
        {{.normalized_coords = true, .address = PXF_ADDRESS_WRAP}, 1.3f, 0.4f},
        {{.normalized_coords = true, .address = PXF_ADDRESS_MIRROR}, 1.3f, 0.6f},
        {{.normalized_coords = true, .address = PXF_ADDRESS_WRAP, .linear = true}, 0, 0.6f},
    };
    rig it = set_up(state);
    pxf_array array;
    pxf_image image;
    pxf_texture texture;
    OK(pxf_array_create(it.context, &(pxf_array_desc){PXF_TEXEL_U8, 1, 4, 1}, row, 0, &array));
    OK(pxf_image_wrap(it.context, &(pxf_image_desc){PXF_FORMAT_GRAY, 4, 1}, &(pxf_planes){.data = {row}},
                      PXF_MEMORY_HOST, &image));
    for (int i = 0; i < 2 * COUNT(cases); i++) {
        const pxf_texture_options *options = &cases[i / 2].options;
        OK(i % 2 ? pxf_texture_from_image(it.context, image, options, &texture)
                 : pxf_texture_from_array(it.context, array, options, &texture));
        OK(PXF_LAUNCH(it.context, find(&it, "sample"), ONE_THREAD, it.out, texture, cases[i / 2].x, 0.5));
        OK(pxf_texture_destroy(it.context, texture));
        assert_float_equal(result(&it), cases[i / 2].wanted, 1e-3);
    }

    FAILS(pxf_texture_from_array(it.context, array, &(pxf_texture_options){.address = PXF_ADDRESS_WRAP},
                                 &texture),
          PXF_ERROR_ARGUMENT, "normalized coordinates");
    FAILS(pxf_texture_from_array(it.context, array,
                                 &(pxf_texture_options){.linear = true, .integer_reads = true}, &texture),
          PXF_ERROR_ARGUMENT, "filtered");
    OK(pxf_texture_from_array(it.context, array, &(pxf_texture_options){.integer_reads = true}, &texture));
    FAILS(PXF_LAUNCH(it.context, find(&it, "sample"), ONE_THREAD, it.out, texture, 0, 0), PXF_ERROR_ARGUMENT,
          "reads it as float");
    FAILS(PXF_LAUNCH(it.context, find(&it, "sample"), ONE_THREAD, it.out, image, 0, 0), PXF_ERROR_ARGUMENT,
          "cannot take an image");
    FAILS(PXF_LAUNCH(it.context, find(&it, "sample"), ONE_THREAD, texture, texture, 0, 0), PXF_ERROR_ARGUMENT,
          "cannot take a texture");
    FAILS(PXF_LAUNCH(it.context, find(&it, "invert_surface"), ONE_THREAD, texture, 1, 1), PXF_ERROR_ARGUMENT,
          "cannot take a texture");
    OK(pxf_image_create(it.context, &(pxf_image_desc){PXF_FORMAT_RGB24, 4, 4}, &image));
    FAILS(pxf_texture_from_image(it.context, image, NULL, &texture), PXF_ERROR_ARGUMENT, "format(rgba)");
    OK(pxf_image_create(it.context, &(pxf_image_desc){PXF_FORMAT_GRAY10, 4, 4}, &image));
    FAILS(pxf_texture_from_image(it.context, image, NULL, &texture), PXF_ERROR_ARGUMENT, "all 16 bits");
    FAILS(pxf_array_create(it.context, &(pxf_array_desc){PXF_TEXEL_U8, 3, 4, 1}, NULL, 0, &array),
          PXF_ERROR_ARGUMENT, "not 3");
    FAILS(pxf_array_create(it.context, &(pxf_array_desc){PXF_TEXEL_U8, 1, 1 << 24, 2}, NULL, 0, &array),
          PXF_ERROR_LIMIT, "16777216");
}

static void volumes_layers_buffers_and_variables(void **state)
{
    rig it = set_up(state);
    float values[3][2][5], back[3][2][4];
    for (int i = 0; i < 30; i++)
        values[i / 10][i / 5 % 2][i % 5] = (float)i;
    pxf_array array;
    pxf_texture texture;
    for (int layered = 0; layered < 2; layered++) {
        OK(pxf_array_create(it.context, &(pxf_array_desc){PXF_TEXEL_F32, 1, 4, 2, 3, layered}, values,
                            sizeof values[0][0], &array));
        OK(pxf_array_download(it.context, array, back, 0));
        assert_true(back[2][1][3] == 28);
        OK(pxf_texture_from_array(it.context, array, NULL, &texture));
        OK(pxf_array_destroy(it.context, array));
        OK(PXF_LAUNCH(it.context, find(&it, layered ? "sample_layer" : "sample_volume"), ONE_THREAD, it.out,
                      texture, 2, 1, 2));
        assert_true(result(&it) == 27);
    }
    pxf_buffer buffer;
    OK(pxf_buffer_create(it.context, values, sizeof values, &buffer));
    OK(pxf_texture_from_buffer(it.context, buffer, PXF_TEXEL_F32, 1, NULL, &texture));
    OK(PXF_LAUNCH(it.context, find(&it, "fetch"), ONE_THREAD, it.out, texture, 29));
    assert_true(result(&it) == 29);

    OK(pxf_array_create(it.context, &(pxf_array_desc){PXF_TEXEL_F32, 1, 30, 1}, values, 0, &array));
    OK(pxf_texture_from_array(it.context, array, NULL, &texture));
    OK(pxf_global_bind(it.context, it.module, "in_variable", texture));
    OK(pxf_texture_destroy(it.context, texture));
    OK(PXF_LAUNCH(it.context, find(&it, "sample_variable"), ONE_THREAD, it.out, 17));
    assert_true(result(&it) == 17);
}

static void ten_thousand_arrays(void **state)
{
    enum { ARRAYS = 10000 };
    rig it = set_up(state);
    uint64_t *objects = calloc(ARRAYS, sizeof *objects);
    float *values = calloc(ARRAYS, sizeof *values);
    for (int i = 0; i < ARRAYS; i++) {
        pxf_array array;
        pxf_texture texture;
        OK(pxf_array_create(it.context, &(pxf_array_desc){PXF_TEXEL_F32, 1, 2, 2},
                            (float[]){0, 0, 0, (float)i}, 0, &array));
        OK(pxf_texture_from_array(it.context, array, NULL, &texture));
        OK(pxf_texture_object(it.context, texture, &objects[i]));
    }
    pxf_buffer table, out;
    OK(pxf_buffer_create(it.context, objects, ARRAYS * sizeof *objects, &table));
    OK(pxf_buffer_create(it.context, NULL, ARRAYS * sizeof *values, &out));
    OK(PXF_LAUNCH(it.context, find(&it, "sample_table"), PXF_SHAPE(.grid = {ARRAYS}, .block = {1}), out,
                  table));
    OK(pxf_buffer_read(it.context, out, 0, values, ARRAYS * sizeof *values));
    for (int i = 0; i < ARRAYS; i++)
        assert_true(values[i] == (float)i);
    free(objects);
    free(values);
}

/* The narrow width needs an aligned copy, and the wide one does not. */
static void textures_see_later_changes_to_an_image(void **state)
{
    rig it = set_up(state);
    for (int width = 37; width < 100; width += 27) {
        pxf_image_desc desc = {PXF_FORMAT_RGBA, width, 19};
        picture src = picture_random(&desc, 30, 5), modern = picture_create(&desc),
                legacy = picture_create(&desc);
        pxf_image image;
        pxf_texture texture;
        OK(pxf_image_create(it.context, &desc, &image));
        OK(pxf_texture_from_image(it.context, image, &(pxf_texture_options){.integer_reads = true},
                                  &texture));
        if (width == 37)
            FAILS(PXF_LAUNCH(it.context, find(&it, "copy_legacy"), NULL, image, width, 19),
                  PXF_ERROR_ARGUMENT, "'picture', which is not bound");
        OK(pxf_global_bind(it.context, it.module, "picture", texture));
        FAILS(pxf_global_bind(it.context, it.module, "line", texture), PXF_ERROR_ARGUMENT,
              "declared over float");
        OK(pxf_image_upload(it.context, image, &src.planes));
        OK(pxf_image_destroy(it.context, image));
        OK(PXF_LAUNCH(it.context, find(&it, "copy_texels"), NULL, picture_wrap(it.context, &modern), texture,
                      width, 19));
        OK(PXF_LAUNCH(it.context, find(&it, "copy_legacy"), NULL, picture_wrap(it.context, &legacy), width,
                      19));
        assert_true(picture_difference(&src, &modern) == 0 && picture_difference(&src, &legacy) == 0);
        picture_free(&src);
        picture_free(&modern);
        picture_free(&legacy);
    }
}

static void surfaces_over_images_and_arrays(void **state)
{
    rig it = set_up(state);
    pxf_image_desc desc = {PXF_FORMAT_RGBA, 21, 13};
    picture original = picture_random(&desc, 30, 6), changed = picture_random(&desc, 30, 6);
    pxf_image image = picture_wrap(it.context, &changed);
    pxf_surface surface;
    pxf_array array;
    OK(pxf_surface_from_image(it.context, image, 0, &surface));
    OK(PXF_LAUNCH(it.context, find(&it, "invert_surface"), NULL, surface, 21, 13));
    assert_true(picture_get(&changed, 1, 20, 12) == 255 - picture_get(&original, 1, 20, 12));
    OK(pxf_array_from_image(it.context, image, 0, &array));
    OK(pxf_surface_from_array(it.context, array, &surface));
    OK(PXF_LAUNCH(it.context, find(&it, "invert_surface"), NULL, surface, 21, 13));
    OK(pxf_surface_destroy(it.context, surface));
    OK(pxf_array_download(it.context, array, changed.planes.data[0], (size_t)changed.planes.stride[0]));
    assert_true(picture_difference(&original, &changed) == 0);
    picture_free(&original);
    picture_free(&changed);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mode_over_arrays_and_images),
        cmocka_unit_test(volumes_layers_buffers_and_variables),
        cmocka_unit_test(textures_see_later_changes_to_an_image),
        cmocka_unit_test(surfaces_over_images_and_arrays),
        cmocka_unit_test(ten_thousand_arrays),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
