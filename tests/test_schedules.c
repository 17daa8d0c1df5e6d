/* The GPU's schedules give the CPU's result at sizes that span several tiles, and on cards of other sizes. */
#include "support.h"

#include "cuda/device.h"

#include <math.h>
#include <string.h>

typedef struct trial {
    const char *chain;
    pxf_format format;
} trial;

/* Rows of the second size are aligned for any load. */
static const int sizes[][2] = {{203, 71}, {272, 40}, {1, 1}, {3, 50}, {9, 2}};

static pxf_context *cpu, *checking;

/* The emulator checks every access. */
static pxf_context *device_of(void **state)
{
    if (strcmp(test_device(), "cpu") == 0)
        skip();
    return test_emulated() ? checking : *state;
}

static void expect_same(pxf_context *device, const char *chain, const picture *input, bool exact)
{
    picture got = picture_run(device, chain, input, 1), wanted = picture_run(cpu, chain, input, 1);
    double difference = picture_difference(&got, &wanted);
    if (!(difference <= (exact ? 0 : picture_tolerance(&got))))
        fail_msg("'%s' on %s:%dx%d differs by %g", chain, input->format->name, input->desc.width,
                 input->desc.height, difference);
    picture_free(&got);
    picture_free(&wanted);
}

/* Alpha stays above a quarter, so that dividing by it does not magnify rounding. */
static picture input_for(pxf_format format, const int size[2])
{
    picture image =
        picture_random(&(pxf_image_desc){.format = format, .width = size[0], .height = size[1]}, 20, 1);
    for (int i = 0, c = image.channels - 1; image.format->alpha && i < size[0] * size[1]; i++)
        picture_set(&image, c, i % size[0], i / size[0],
                    (picture_white(&image) + 2 * picture_get(&image, c, i % size[0], i / size[0])) / 3);
    return image;
}

static void expect_all(pxf_context *device, const trial *trials, int count, bool exact)
{
    for (const trial *t = trials; t < trials + count; t++)
        for (int i = 0; i < COUNT(sizes); i++) {
            picture input = input_for(t->format, sizes[i]);
            expect_same(device, t->chain, &input, exact);
            picture_free(&input);
        }
}

static void moves_are_exact(void **state)
{
    static const trial trials[] = {
        {"flip(both)", PXF_FORMAT_GRAY},
        {"flip", PXF_FORMAT_RGB24},
        {"flip(vertical)", PXF_FORMAT_RGB24},
        {"rotate(90)", PXF_FORMAT_GRAY},
        {"rotate(270)", PXF_FORMAT_RGB24},
        {"transpose", PXF_FORMAT_RGB24},
        {"rotate(90)", PXF_FORMAT_NV12},
        {"transpose", PXF_FORMAT_RGBAF32},
        {"pad(x=37, y=9, color=77)", PXF_FORMAT_RGB48},
        {"pad(x=16, y=5, border=clamp)", PXF_FORMAT_GRAY},
    };
    expect_all(device_of(state), trials, COUNT(trials), true);
}

static void moves_fuse_with_their_neighbours(void **state)
{
    static const trial trials[] = {
        {"noise(9) | rotate(90) | format(nv12)", PXF_FORMAT_RGB24},
        {"flip(both) | format(yuv420p, siting=topleft)", PXF_FORMAT_RGB24},
        {"transpose | sobel", PXF_FORMAT_GRAY},
        {"noise(9) | pad(x=5, y=3, border=clamp)", PXF_FORMAT_GRAY},
        {"noise(9) | pad(x=21, y=3) | box(2)", PXF_FORMAT_GRAY},
    };
    expect_all(device_of(state), trials, COUNT(trials), false);
}

static void a_repeated_edge_keeps_its_place(void **state)
{
    static const trial trials[] = {{"noise(30) | format(rgb24)", PXF_FORMAT_NV12},
                                   {"noise(30) | format(rgb24) | resize(50, 20)", PXF_FORMAT_YUV420P}};
    expect_all(device_of(state), trials, COUNT(trials), false);
}

static void selections_are_exact(void **state)
{
    static const trial trials[] = {
        {"erode(2)", PXF_FORMAT_NV12},      {"dilate(24)", PXF_FORMAT_GRAY},
        {"erode(25)", PXF_FORMAT_GRAY},     {"erode | dilate", PXF_FORMAT_GRAY16},
        {"median(1)", PXF_FORMAT_RGB24},    {"median(4)", PXF_FORMAT_GRAY10},
        {"median(17)", PXF_FORMAT_GRAYF32},
    };
    expect_all(device_of(state), trials, COUNT(trials), true);
}

static void selections_see_premultiplied_colour(void **state)
{
    static const trial trials[] = {
        {"dilate(2)", PXF_FORMAT_RGBA},
        {"median(1) | format(yuv420p, siting=topleft)", PXF_FORMAT_RGBA},
        {"median(2)", PXF_FORMAT_YA16},
    };
    expect_all(device_of(state), trials, COUNT(trials), false);
}

static void nan_has_its_place_in_the_order(void **state)
{
    static const char *const chains[] = {"erode(3)", "dilate(3)", "median(17)"};
    pxf_context *device = device_of(state);
    picture input = input_for(PXF_FORMAT_GRAYF32, sizes[0]);
    for (int i = 0; i < 60; i++)
        picture_set(&input, 0, i * 37 % sizes[0][0], i,
                    (double[]){NAN, -NAN, INFINITY, -INFINITY, -1}[i % 5]);
    for (int i = 0; i < COUNT(chains); i++)
        expect_same(device, chains[i], &input, true);
    picture_free(&input);
}

static void wide_windows_and_enlargements_agree(void **state)
{
    static const trial trials[] = {
        {"bilateral(8)", PXF_FORMAT_GRAY},
        {"bilateral(19)", PXF_FORMAT_GRAY},
        {"knn(radius=9, blend=0.5)", PXF_FORMAT_NV12},
        {"resize(500, 97, method=bicubic)", PXF_FORMAT_RGB24},
        {"resize(273, 150)", PXF_FORMAT_NV12},
    };
    expect_all(device_of(state), trials, COUNT(trials), false);
}

/* The least of the cards that CUDA 13 supports has 64 KiB of shared memory and 1,024 threads to a
 * multiprocessor. */
static void a_small_card_gives_the_same(void **state)
{
    static const trial trials[] = {
        {"bilateral(20)", PXF_FORMAT_RGB24},   {"gaussian(1) | sobel | box(1)", PXF_FORMAT_RGB24},
        {"resize(410, 300)", PXF_FORMAT_RGBA}, {"median(17)", PXF_FORMAT_GRAYF32},
        {"nlmeans", PXF_FORMAT_GRAY},
    };
    pxf_context *context = device_of(state);
    pxf_card *card = &context->device->cuda->card, real = *card;
    card->shared_per_block = card->shared_per_multiprocessor = 64 << 10;
    card->threads_per_multiprocessor = 1024;
    expect_all(context, trials, COUNT(trials), false);
    *card = real;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moves_are_exact),
        cmocka_unit_test(moves_fuse_with_their_neighbours),
        cmocka_unit_test(a_repeated_edge_keeps_its_place),
        cmocka_unit_test(selections_are_exact),
        cmocka_unit_test(selections_see_premultiplied_colour),
        cmocka_unit_test(nan_has_its_place_in_the_order),
        cmocka_unit_test(wide_windows_and_enlargements_agree),
        cmocka_unit_test(a_small_card_gives_the_same),
    };
    if (pxf_context_create(&(pxf_context_options){.device = "cpu"}, &cpu) != PXF_OK ||
        pxf_context_create(&(pxf_context_options){.device = "emulate", .check = true}, &checking) != PXF_OK)
        return 1;
    int failures = RUN_ON_DEVICES(tests, argc, argv);
    pxf_context_destroy(checking);
    pxf_context_destroy(cpu);
    return failures;
}
