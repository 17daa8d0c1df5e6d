/* Users' kernels and callbacks as stages of chains, on every device. */
#include "support.h"

#include <pixfuse/kernel.h>

enum { WIDTH = 45, HEIGHT = 23 };

static pxf_context *loaded(void **state)
{
    pxf_kernel kernel;
    if (pxf_kernel_find(*state, (pxf_module){0}, "halve", &kernel) != PXF_OK)
        OK(pxf_context_load(*state, (const char *[]){"tests/kernels/stages.cu", "tests/kernels/textures.cu"},
                            2, NULL));
    return *state;
}

static picture noise(pxf_format format, uint64_t seed)
{
    return picture_random(&(pxf_image_desc){format, WIDTH, HEIGHT}, 25, seed);
}

/* Runs two chains that must agree. */
static void agree(pxf_context *context, const char *text, const char *reference, const picture *inputs,
                  int count)
{
    picture got = picture_run(context, text, inputs, count),
            wanted = picture_run(context, reference, inputs, count);
    assert_true(picture_difference(&got, &wanted) == 0);
    picture_free(&got);
    picture_free(&wanted);
}

static void kernels_run_between_filters(void **state)
{
    pxf_context *context = loaded(state);
    picture src = noise(PXF_FORMAT_GRAY, 1), kept = noise(PXF_FORMAT_GRAY, 1);
    pxf_context_info before, after;
    OK(pxf_context_describe(context, &before));
    picture got = picture_run(context,
                              "add(img, width, height, 3) | invert | stages::invert(dst, src, width, height, "
                              "block=(8, 4)) | add<unsigned char>(img, width, height, 2 * 5) | invert",
                              &src, 1);
    OK(pxf_context_describe(context, &after));
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            uint8_t wanted = (uint8_t)(picture_get(&src, 0, x, y) + 3);
            wanted = (uint8_t)(((255 - wanted) ^ 1) + 10);
            assert_int_equal(picture_get(&got, 0, x, y), 255 - wanted);
        }
    assert_true(picture_difference(&src, &kept) == 0);
    assert_true(after.uploads - before.uploads <= 1 && after.downloads - before.downloads <= 1);
    picture_free(&src);
    picture_free(&kept);
    picture_free(&got);
}

static void formats_sizes_planes_and_inputs(void **state)
{
    pxf_context *context = loaded(state);
    picture two[] = {noise(PXF_FORMAT_GRAY, 2), noise(PXF_FORMAT_GRAY, 3)}, video = noise(PXF_FORMAT_NV12, 4);
    picture floats = picture_run(
        context, "difference(dst, src, in1, width, in1.height, (0.5, -1), format=grayf32)", two, 2);
    picture half = picture_run(
        context,
        "halve(dst, src, dst.width, dst.height, row_bytes, size=(ceil(width / 2), floor(height / 2)))", two,
        1);
    picture swapped = picture_run(context, "swap_chroma(img.1, img.1.width, img.1.height)", &video, 1);
    assert_true(half.desc.width == 23 && half.desc.height == 11);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            assert_true(picture_get(&floats, 0, x, y) ==
                        (picture_get(&two[0], 0, x, y) - picture_get(&two[1], 0, x, y)) / 2 - 1);
            assert_true(y >= 11 || x >= 23 ||
                        picture_get(&half, 0, x, y) == picture_get(&two[0], 0, 2 * x, 2 * y));
            assert_true(picture_get(&swapped, 0, x, y) == picture_get(&video, 0, x, y));
            assert_true(picture_get(&swapped, 1, x / 2, y / 2) == picture_get(&video, 2, x / 2, y / 2));
        }
    picture *all[] = {&two[0], &two[1], &video, &floats, &half, &swapped};
    for (int i = 0; i < COUNT(all); i++)
        picture_free(all[i]);
}

static void buffers_are_zeroed_for_each_frame_and_shared(void **state)
{
    pxf_context *context = loaded(state);
    picture src = noise(PXF_FORMAT_GRAY, 5), dst = picture_create(&src.desc);
    unsigned counts[256] = {0}, saved[256];
    pxf_chain chain;
    pxf_buffer buffer;
    pxf_image out = picture_wrap(context, &dst);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        counts[(int)picture_get(&src, 0, i % WIDTH, i / WIDTH)]++;
    OK(pxf_chain_create(context,
                        "count(src, buffer(bins, 4 * 256), width, height, null) | look_up(img, bins, width, "
                        "height) | add(img, width, height, frame)",
                        &chain));
    FAILS(pxf_chain_buffer(context, chain, "bins", &buffer), PXF_AGAIN, "");
    for (int frame = 0; frame < 3; frame++) {
        OK(pxf_chain_run(context, chain, picture_wrap(context, &src), &out));
        assert_int_equal(picture_get(&dst, 0, 7, 9),
                         counts[(int)picture_get(&src, 0, 7, 9)] + (unsigned)frame);
    }
    FAILS(pxf_chain_buffer(context, chain, "bin", &buffer), PXF_ERROR_ARGUMENT, "no buffer(bin");
    OK(pxf_chain_buffer(context, chain, "bins", &buffer));
    OK(pxf_chain_destroy(context, chain));
    OK(pxf_buffer_read(context, buffer, 0, saved, sizeof saved));
    assert_memory_equal(saved, counts, sizeof counts);
    picture_free(&src);
    picture_free(&dst);
}

static void textures_and_surfaces(void **state)
{
    pxf_context *context = loaded(state);
    picture two[] = {noise(PXF_FORMAT_RGBA, 6), noise(PXF_FORMAT_RGBA, 7)},
            floats = noise(PXF_FORMAT_GRAYF32, 8);
    agree(context, "copy_texels(dst, tex(read=element), width, height)", "", two, 1);
    agree(context, "invert | copy_legacy(dst, width, height)", "invert", two, 1);
    agree(context, "invert_surface(surf(img), width, height)", "invert", two, 1);
    agree(context, "copy_line(dst, width * height)", "", &floats, 1);
    OK(pxf_global_parse(context, (pxf_module){0}, "picture", "tex(in1, filter=linear)"));
    agree(context, "copy_legacy(dst, width, height)",
          "copy_texels(dst, tex(in1, read=element), width, height)", two, 2);
    OK(pxf_global_parse(context, (pxf_module){0}, "picture", "tex"));
    FAILS(pxf_global_parse(context, (pxf_module){0}, "picture", "1"), PXF_ERROR_ARGUMENT, "is a texture");
    FAILS(pxf_global_parse(context, (pxf_module){0}, "picture", "tex(filter=cubic)"), PXF_ERROR_CHAIN,
          "point, linear");
    picture_free(&two[0]);
    picture_free(&two[1]);
    picture_free(&floats);
}

static void wrong_calls_are_refused_before_anything_runs(void **state)
{
    static const char *const cases[][2] = {
        {"halve(dst, src, width, height)", "nothing was given for parameter 5, 'src_width'"},
        {"halv(dst)", "did you mean 'halve'"},
        {"halve(dst, src, widht, height, 1)", "did you mean 'width'"},
        {"halve(dst, src, width / 2, height, 1)", "22.5 is not a whole number"},
        {"halve(dst, width, width, height, 1)", "'src' (const unsigned char *): it cannot take a number"},
        {"halve(dst, src.1, width, height, 1)", "gray has no plane 1"},
        {"halve(dst, in1, width, height, 1)", "in1"},
        {"halve(dst, src, 1, 1, 1, block=(8, 8))", "do not divide"},
        {"halve(dst, src, width, height, 1, block=(64, 64))", "too large"},
        {"halve(dst, src, width, height, 1, grid=(width / 16, 1), block=16)", "ceil()"},
        {"halve(dst, src, width, height, 1, blocks=4)", "'blocks' is not block"},
        {"halve(dst, src, width, height, \"1\")", "text"},
        {"add(img, width, height, 256)", "256 does not fit"},
        {"add(img, width, height, 1, format=rgba)", "describe dst"},
        {"difference(dst, src, src, width, height, (1, 2))", "cannot point to gray pixels"},
        {"difference(dst, src, src, width, height, (1, 2, 3), format=grayf32)", "a list of 3"},
        {"look_up(img, buffer(table), width, height)", "give its size"},
        {"format(rgba) | copy_texels(dst, tex, width, height)", "tex(read=element)"},
        {"format(rgba) | copy_texels(dst, 1, width, height)", "cannot take a number"},
        {"copy_legacy(dst, width, height, format=rgba)", "declared over uchar4"},
        {"format(rgb24) | copy_texels(dst, tex, width, height, format=rgba)", "format(rgba)"},
    };
    pxf_context *context = loaded(state);
    for (int i = 0; i < COUNT(cases); i++) {
        pxf_chain chain = {0};
        pxf_image_desc output;
        pxf_status status = pxf_chain_create(context, cases[i][0], &chain);
        if (status == PXF_OK)
            status = pxf_chain_output(context, chain, &(pxf_image_desc){PXF_FORMAT_GRAY, WIDTH, HEIGHT}, 1,
                                      &output);
        FAILS(status, status == PXF_ERROR_CHAIN ? status : PXF_ERROR_ARGUMENT, cases[i][1]);
        OK(pxf_chain_destroy(context, chain));
    }
}

static pxf_status add_by_kernel(void *context, const pxf_callback_frame *frame)
{
    pxf_kernel add;
    if (frame->number_count != 1)
        return pxf_fail(PXF_ERROR_ARGUMENT, "wants one number");
    OK(pxf_kernel_find(context, (pxf_module){0}, "add", &add));
    return PXF_LAUNCH(context, add, PXF_SHAPE(.grid = {1, (unsigned)frame->dst_desc.height}, .block = {64}),
                      frame->dst.data[0], frame->dst_desc.width, frame->dst_desc.height, frame->numbers[0]);
}

static void callbacks_are_stages(void **state)
{
    pxf_context *context = loaded(state);
    picture src = noise(PXF_FORMAT_GRAY, 9);
    OK(pxf_callback_register(context, "brighten", add_by_kernel, context));
    agree(context, "invert | brighten(height + 1) | invert", "invert | add(img, width, height, 24) | invert",
          &src, 1);
    picture flat = picture_run(context, "brighten(9, size=(5, 3))", &src, 1);
    assert_true(flat.desc.width == 5 && picture_get(&flat, 0, 4, 2) == 9);

    pxf_chain chain;
    pxf_image out = {0};
    OK(pxf_chain_create(context, "brighten", &chain));
    FAILS(pxf_chain_run(context, chain, picture_wrap(context, &src), &out), PXF_ERROR_ARGUMENT,
          "brighten: wants one number");
    FAILS(pxf_chain_create(context, "brighten(src)", &chain), PXF_ERROR_CHAIN, "only numbers");
    FAILS(pxf_callback_register(context, "gaussian", add_by_kernel, NULL), PXF_ERROR_ARGUMENT, "already");
    FAILS(pxf_callback_register(context, "a b", add_by_kernel, NULL), PXF_ERROR_ARGUMENT, "letters");
    picture_free(&src);
    picture_free(&flat);
}

static void a_chain_outlives_its_module(void **state)
{
    pxf_module module;
    pxf_chain chain;
    picture src = noise(PXF_FORMAT_GRAY, 10);
    pxf_image image = picture_wrap(*state, &src);
    OK(pxf_module_load_source(
        *state, "corner.cu", "__global__ void corner(unsigned char *image) { *image = 77; }", NULL, &module));
    OK(pxf_chain_create(*state, "corner(img, grid=1, block=1)", &chain));
    OK(pxf_module_destroy(*state, module));
    OK(pxf_chain_run(*state, chain, image, &image));
    assert_int_equal(picture_get(&src, 0, 0, 0), 77);
    FAILS(pxf_chain_create(*state, "corner(img)", &chain), PXF_ERROR_CHAIN, "corner");
    picture_free(&src);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_run_between_filters),
        cmocka_unit_test(formats_sizes_planes_and_inputs),
        cmocka_unit_test(buffers_are_zeroed_for_each_frame_and_shared),
        cmocka_unit_test(textures_and_surfaces),
        cmocka_unit_test(wrong_calls_are_refused_before_anything_runs),
        cmocka_unit_test(callbacks_are_stages),
        cmocka_unit_test(a_chain_outlives_its_module),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
