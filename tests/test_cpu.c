/* The CPU's instruction sets agree with each other, and no result depends on threads or on where tiles end.
 */
#include "support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const instruction_sets[] = {"base", "avx2", "avx512"};

/* Between them, every loop and every way through it. */
static const char *const chains[] = {
    "",
    "invert",
    "format(rgb24)",
    "format(bgr0)",
    "format(nv12)",
    "format(rgbpf16)",
    "format(yuyv422)",
    "adjust(saturation=1.2, contrast=0.9)",
    "noise(5)",
    "gaussian(0.3)",
    "gaussian(0.66) | sobel",
    "gaussian(2)",
    "gaussian(7)",
    "gaussian(20)",
    "box(2)",
    "box(7)",
    "box(23)",
    "box(4) | box(12)",
    "median(4)",
    "median(11)",
    "nlmeans(9, 3, 5)",
    "unsharp(1.5)",
    "bilateral(2)",
    "bilateral(5)",
    "resize(97, 13, area)",
    "resize(5, 3)",
    "resize(700, 40, bicubic)",
    "resize(1400, 31, bilinear) | format(rgba)",
    "resize(333, 50, nearest)",
    "rotate(10)",
    "rotate(200, method=bicubic)",
    "flip",
    "flip(vertical) | invert",
    "transpose",
    "invert | rotate(90)",
    "pad(x=4, y=2)",
    "pad(x=70, y=6, border=mirror)",
    "deinterlace",
    "adjust(gamma=0.8) | rotate(3, border=fill)",
    "tonemap(transfer=hlg)",
    "overlay([in0 | flip], opacity=0.5) | split(in0)",
    "convolve((1, 2, 3, 4, 5, 6, 7, 8, 9))",
};

static const int sizes[][2] = {{1, 1}, {3, 2}, {17, 5}, {64, 9}, {131, 67}, {1283, 19}};

/* NULL if this processor lacks the instruction set. */
static pxf_context *open_cpu(const char *isa, int threads)
{
    pxf_context *context;
    pxf_context_info info;
    setenv("PIXFUSE_CPU", isa, 1);
    OK(pxf_context_create(&(pxf_context_options){.device = "cpu", .threads = threads}, &context));
    unsetenv("PIXFUSE_CPU");
    OK(pxf_context_describe(context, &info));
    if (strstr(info.name, isa))
        return context;
    printf("SKIPPED instruction set %s\n", isa);
    pxf_context_destroy(context);
    return NULL;
}

/* Frees `got`. */
static void expect_alike(const picture *wanted, picture got, double tolerance, const picture *input,
                         const char *chain)
{
    double difference = picture_difference(wanted, &got);
    picture_free(&got);
    if (!(difference <= tolerance))
        fail_msg("'%s' on %s %dx%d differs by %g", chain, input->format->name, input->desc.width,
                 input->desc.height, difference);
}

/* Nearly transparent pixels would magnify rounding. */
static picture solid_picture(pxf_format format, int width, int height)
{
    picture made =
        picture_random(&(pxf_image_desc){.format = format, .width = width, .height = height}, 8, 1);
    for (int y = 0; made.format->alpha && y < height; y++)
        for (int x = 0; x < width; x++)
            picture_set(&made, made.channels - 1, x, y,
                        (picture_get(&made, made.channels - 1, x, y) + picture_white(&made)) / 2);
    return made;
}

static void compare_on(pxf_context *const *contexts, const picture *input, const char *chain)
{
    picture wanted = picture_run(contexts[0], chain, input, 1);
    /* Dividing by the alpha at a rotated edge, and half floats above white, have coarser steps. */
    double slack = (strstr(chain, "rotate") && input->format->alpha) ? 50 : 1;
    slack *= wanted.format->sample == PXF_SAMPLE_F16 ? 4 : 1;
    for (int i = 1; i < COUNT(instruction_sets); i++)
        if (contexts[i])
            expect_alike(&wanted, picture_run(contexts[i], chain, input, 1),
                         slack * picture_tolerance(&wanted), input, chain);
    picture_free(&wanted);
}

static void instruction_sets_agree(void **state)
{
    (void)state;
    pxf_context *contexts[COUNT(instruction_sets)];
    for (int i = 0; i < COUNT(contexts); i++)
        contexts[i] = open_cpu(instruction_sets[i], 1);
    for (pxf_format format = 1; format < PXF_FORMAT_COUNT; format++)
        for (int s = 0; s < COUNT(sizes); s++) {
            picture input = solid_picture(format, sizes[s][0], sizes[s][1]);
            for (int c = 0; c < COUNT(chains); c++)
                if (c < 2 || (c + s + format) % 3 == 0)
                    compare_on(contexts, &input, chains[c]);
            picture_free(&input);
        }
    for (int i = 0; i < COUNT(contexts); i++)
        pxf_context_destroy(contexts[i]);
}

static void threads_change_nothing(void **state)
{
    (void)state;
    pxf_context *one, *many;
    OK(pxf_context_create(&(pxf_context_options){.device = "cpu", .threads = 1}, &one));
    OK(pxf_context_create(&(pxf_context_options){.device = "cpu", .threads = 7}, &many));
    const pxf_format formats[] = {PXF_FORMAT_NV12, PXF_FORMAT_RGBAF32, PXF_FORMAT_UYVY422};
    for (int f = 0; f < COUNT(formats); f++) {
        picture input = solid_picture(formats[f], 611, 353);
        for (int c = 0; c < COUNT(chains); c++) {
            picture wanted = picture_run(one, chains[c], &input, 1);
            expect_alike(&wanted, picture_run(many, chains[c], &input, 1), 0, &input, chains[c]);
            picture_free(&wanted);
        }
        picture_free(&input);
    }
    pxf_context_destroy(one);
    pxf_context_destroy(many);
}

/* A transposed picture is cut into other tiles, and its rows take the loops for columns. */
static void tiles_leave_no_seams(void **state)
{
    static const char *const pairs[][2] = {
        {"gaussian(3) | sobel | box(9)", NULL},
        {"unsharp(2) | bilateral(2) | unsharp(4)", NULL},
        {"gaussian(30)", NULL},
        {"resize(9001, 31)", "resize(31, 9001)"},
        {"resize(1700, 9, area)", "resize(9, 1700, area)"},
        {"resize(3, 12)", "resize(12, 3)"},
        {"blend([in0 | gaussian(6)])", NULL},
    };
    picture input = solid_picture(PXF_FORMAT_RGBF32, 4999, 23);
    for (int i = 0; i < COUNT(pairs); i++) {
        picture wanted = picture_run(*state, pairs[i][0], &input, 1);
        picture turned = picture_run(*state, "transpose", &input, 1);
        picture made = picture_run(*state, pairs[i][pairs[i][1] != NULL], &turned, 1);
        expect_alike(&wanted, picture_run(*state, "transpose", &made, 1), 1e-4, &input, pairs[i][0]);
        picture_free(&wanted);
        picture_free(&turned);
        picture_free(&made);
    }
    picture_free(&input);
}

/* Like picture_run(), on images that have no gaps between their rows. */
static picture run_tight(pxf_context *context, const char *text, const picture *input)
{
    pxf_chain chain;
    pxf_image_desc desc;
    OK(pxf_chain_create(context, text, &chain));
    OK(pxf_chain_output(context, chain, &input->desc, 1, &desc));
    picture result = picture_create(&desc);
    const picture *pictures[] = {input, &result};
    pxf_image images[2];
    for (int i = 0; i < 2; i++)
        OK(pxf_image_create(context, &pictures[i]->desc, &images[i]));
    OK(pxf_image_upload(context, images[0], &input->planes));
    OK(pxf_chain_run(context, chain, images[0], &images[1]));
    OK(pxf_image_download(context, images[1], &result.planes));
    for (int i = 0; i < 2; i++)
        pxf_image_destroy(context, images[i]);
    pxf_chain_destroy(context, chain);
    return result;
}

/* Tables of bytes, and rows joined into one. Noise of no strength changes nothing, but rules out both. */
static void pointwise_shortcuts_change_nothing(void **state)
{
    (void)state;
    static const char *const pointwise[] = {"invert",
                                            "threshold(100)",
                                            "adjust(gamma=2.2)",
                                            "adjust(9, 1.5) | invert",
                                            "adjust(saturation=0.5)",
                                            "blend(in0)",
                                            "split([in0 | invert])",
                                            "invert | format(bgr24)",
                                            "normalize((0.1, 0.2, 0.3), 2)",
                                            "normalize(0.4, 0.2)",
                                            "blend([in0 | adjust(gamma=2)], 0.3)",
                                            "format(rgb48)",
                                            "invert | format(bgr0)",
                                            "invert | format(rgbp)"};
    static const int shapes[][2] = {{1, 1}, {21, 3}, {63, 2}, {64, 5}, {257, 9}, {1031, 7}};
    for (int i = 0; i < COUNT(instruction_sets); i++) {
        pxf_context *context = open_cpu(instruction_sets[i], 3);
        for (pxf_format format = 1; context && format < PXF_FORMAT_COUNT; format++)
            for (int c = 0; c < COUNT(pointwise); c++) {
                const int *shape = shapes[(format + c + i) % COUNT(shapes)];
                picture input = picture_random(
                    &(pxf_image_desc){.format = format, .width = shape[0], .height = shape[1]}, 90, c);
                char text[96];
                snprintf(text, sizeof text, "noise(0) | %s", pointwise[c]);
                picture wanted = picture_run(context, text, &input, 1),
                        padded = picture_run(context, pointwise[c], &input, 1);
                expect_alike(&padded, run_tight(context, pointwise[c], &input), 0, &input, pointwise[c]);
                expect_alike(&wanted, padded, picture_tolerance(&wanted), &input, pointwise[c]);
                picture_free(&wanted);
                picture_free(&input);
            }
        pxf_context_destroy(context);
    }
}

/* The loop for bytes of YUV, against the same codes in 16 bits, which take the general nodes. */
static void bytes_of_yuv_convert_as_wider_samples_do(void **state)
{
    (void)state;
    static const pxf_format pairs[][2] = {{PXF_FORMAT_NV12, PXF_FORMAT_YUV420P10},
                                          {PXF_FORMAT_YUV420P, PXF_FORMAT_YUV420P10},
                                          {PXF_FORMAT_YUV422P, PXF_FORMAT_YUV422P10}};
    static const char *const ends[] = {"format(rgbpf32)",
                                       "format(rgb24)",
                                       "format(bgr24)",
                                       "format(bgra)",
                                       "format(rgb0) | invert",
                                       "format(rgb24) | adjust(saturation=3)",
                                       "format(rgbf32) | gaussian(1)",
                                       "adjust(9, 1.3, 0.7) | format(rgb24)"};
    static const int widths[] = {1, 2, 5, 16, 31, 33, 34, 127, 1301, 2500};
    for (int i = 0, n = 0; i < COUNT(instruction_sets); i++) {
        pxf_context *context = open_cpu(instruction_sets[i], 2);
        for (int k = 0; context && k < COUNT(pairs) * COUNT(widths) * COUNT(ends); k++, n++) {
            const pxf_format *pair = pairs[k % COUNT(pairs)];
            const char *end = ends[k / COUNT(pairs) % COUNT(ends)];
            pxf_image_desc desc = {.format = pair[0],
                                   .width = widths[k / COUNT(pairs) / COUNT(ends)],
                                   .height = 1 + n % 5,
                                   .siting = (pxf_siting)(n % 4)};
            picture narrow = picture_random(&desc, 60, n);
            desc.format = pair[1];
            picture wide = picture_create(&desc);
            for (int c = 0; c < 3; c++)
                for (int y = 0; y < picture_height(&wide, c); y++)
                    for (int x = 0; x < picture_width(&wide, c); x++)
                        picture_set(&wide, c, x, y, 4 * picture_get(&narrow, c, x, y));
            picture wanted = picture_run(context, end, &wide, 1);
            expect_alike(&wanted, picture_run(context, end, &narrow, 1), picture_tolerance(&wanted), &narrow,
                         end);
            picture_free(&wanted), picture_free(&wide), picture_free(&narrow);
        }
        pxf_context_destroy(context);
    }
}

/* A move copies rgb0's pixels whole, but not what its fourth bytes held. */
static void moves_make_padding_white(void **state)
{
    static const char *const moves[] = {"",
                                        "flip",
                                        "flip(vertical)",
                                        "transpose",
                                        "rotate(90)",
                                        "pad(x=3, y=1, color=(9, 8, 7))",
                                        "pad(x=20, y=2, border=mirror)",
                                        "median(1)",
                                        "erode(2)"};
    for (int m = 0; m < COUNT(moves); m++)
        for (int side = 3; side < 50; side += 16) {
            picture padded = solid_picture(PXF_FORMAT_RGB0, side, side + 1),
                    plain = picture_run(*state, "format(rgb24)", &padded, 1);
            for (int i = 0; i < side * (side + 1); i++)
                ((uint8_t *)padded.planes.data[0])[i / side * padded.planes.stride[0] + i % side * 4 + 3] =
                    (uint8_t)i;
            picture wanted = picture_run(*state, moves[m], &plain, 1),
                    got = picture_run(*state, moves[m], &padded, 1);
            for (int y = 0; y < got.desc.height; y++)
                for (int x = 0; x < got.desc.width; x++)
                    assert_int_equal(((uint8_t *)got.planes.data[0])[y * got.planes.stride[0] + x * 4 + 3],
                                     255);
            expect_alike(&wanted, picture_run(*state, "format(rgb24)", &got, 1), 0, &padded, moves[m]);
            picture_free(&wanted), picture_free(&got), picture_free(&plain), picture_free(&padded);
        }
}

static void an_unknown_instruction_set_is_refused(void **state)
{
    (void)state;
    pxf_context *context;
    setenv("PIXFUSE_CPU", "mmx", 1);
    pxf_status status = pxf_context_create(&(pxf_context_options){.device = "cpu"}, &context);
    unsetenv("PIXFUSE_CPU");
    FAILS(status, PXF_ERROR_ARGUMENT, "base, avx2 or avx512");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instruction_sets_agree),
        cmocka_unit_test(threads_change_nothing),
        cmocka_unit_test(tiles_leave_no_seams),
        cmocka_unit_test(pointwise_shortcuts_change_nothing),
        cmocka_unit_test(bytes_of_yuv_convert_as_wider_samples_do),
        cmocka_unit_test(moves_make_padding_white),
        cmocka_unit_test(an_unknown_instruction_set_is_refused),
    };
    setenv("PIXFUSE_TEST_DEVICES", "cpu", 1);
    return RUN_ON_DEVICES(tests, argc, argv);
}
