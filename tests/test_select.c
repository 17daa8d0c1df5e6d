/* median, erode, dilate and wide box blurs against plain references. */
#include "support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double reference(const char *filter, double *window, int count)
{
    if (!strcmp(filter, "median")) {
        qsort(window, count, sizeof *window, by_value);
        return window[count / 2];
    }
    double least = INFINITY, greatest = -INFINITY, sum = 0;
    for (int i = 0; i < count; i++)
        least = fmin(least, window[i]), greatest = fmax(greatest, window[i]), sum += window[i];
    return !strcmp(filter, "erode") ? least : !strcmp(filter, "dilate") ? greatest : sum / count;
}

/* Checks as many samples as is quick. `result` may have another format, with the same grids. */
static void expect_channel(const picture *result, const picture *image, int c, const char *filter, int radius)
{
    const int side = 2 * radius + 1, width = picture_width(image, c), height = picture_height(image, c);
    const bool exact =
        strcmp(filter, "box") != 0 && image->format == result->format && image->format->alpha == false;
    double *window = calloc((size_t)side * side, sizeof *window);
    assert_non_null(window);
    for (long i = (long)width * height - 1; i >= 0;
         i -= (long)width * height * side * side / 600000 * 6 + 1) {
        const int x = (int)(i % width), y = (int)(i / width);
        for (int k = 0; k < side * side; k++)
            window[k] = picture_get(image, c, mirrored(x + k % side - radius, width),
                                    mirrored(y + k / side - radius, height));
        double wanted =
            reference(filter, window, side * side) * (picture_white(result) / picture_white(image));
        if (!(fabs(picture_get(result, c, x, y) - wanted) <= (exact ? 0 : 0.51 * picture_tolerance(result))))
            fail_msg("%s(%d) of %s %dx%d: channel %d at (%d, %d) is %g, not %g", filter, radius,
                     image->format->name, image->desc.width, image->desc.height, c, x, y,
                     picture_get(result, c, x, y), wanted);
    }
    free(window);
}

/* Opaque, if it has alpha, and partly negative, if it has floats. */
static picture noisy(pxf_format format, int width, int height)
{
    picture image =
        picture_random(&(pxf_image_desc){.format = format, .width = width, .height = height}, 25, width);
    for (int c = 0; c < image.channels; c++)
        for (int y = 0; y < picture_height(&image, c); y++)
            for (int x = 0; x < picture_width(&image, c); x++)
                if (image.format->alpha && c == image.channels - 1)
                    picture_set(&image, c, x, y, picture_white(&image));
                else if (picture_white(&image) == 1)
                    picture_set(&image, c, x, y, picture_get(&image, c, x, y) - 0.5);
    return image;
}

static void expect_chain(pxf_context *context, const char *filter, int radius, const char *rest,
                         picture image)
{
    char text[96];
    snprintf(text, sizeof text, "%s(%d)%s", filter, radius, rest);
    picture result = picture_run(context, text, &image, 1);
    for (int c = 0; c < image.channels; c++)
        expect_channel(&result, &image, c, filter, radius);
    picture_free(&result);
    picture_free(&image);
}

/* One for each schedule. */
static const struct {
    const char *filter;
    int radius;
} kinds[] = {{"median", 1}, {"dilate", 3}, {"median", 5}, {"erode", 9}, {"median", 2}, {"box", 25}};

static void every_size(void **state)
{
    static const int sizes[][2] = {{1, 1},   {2, 3},    {1, 40},  {15, 1},   {16, 33},  {127, 5}, {128, 32},
                                   {129, 7}, {144, 65}, {260, 9}, {272, 70}, {4400, 3}, {3, 300}};
    for (int k = 0; k < COUNT(kinds); k++)
        for (int i = 0; i < COUNT(sizes); i++)
            expect_chain(*state, kinds[k].filter, kinds[k].radius, "",
                         noisy(PXF_FORMAT_GRAY, sizes[i][0], sizes[i][1]));
}

static void every_format(void **state)
{
    static const pxf_format few[] = {PXF_FORMAT_RGB24, PXF_FORMAT_RGBPF16, PXF_FORMAT_UYVY422,
                                     PXF_FORMAT_P010, PXF_FORMAT_GRAYF32};
    for (int i = 0; i < (test_emulated() ? COUNT(few) : PXF_FORMAT_COUNT - 1); i++)
        for (int k = 0; k < COUNT(kinds); k++)
            for (int width = 47; width <= 48 && (!test_emulated() || k == 0 || k == 1 + i % 3); width++)
                expect_chain(*state, kinds[k].filter, kinds[k].radius, "",
                             noisy(test_emulated() ? few[i] : (pxf_format)(i + 1), width, 9));
}

static void every_radius(void **state)
{
    static const int radii[] = {0, 3, 8, 127, 1, 2, 4, 5, 6, 7, 9, 10, 11, 15, 16, 17, 40};
    static const pxf_format formats[] = {PXF_FORMAT_GRAY, PXF_FORMAT_RGB48, PXF_FORMAT_GRAYF32,
                                         PXF_FORMAT_GRAY10, PXF_FORMAT_RGB24};
    for (int i = 0; i < (test_emulated() ? 4 : COUNT(radii)); i++)
        for (int f = 0; f < (test_emulated() ? 1 : COUNT(formats)); f++) {
            expect_chain(*state, "median", radii[i], "", noisy(formats[f], 150, 37));
            expect_chain(*state, (i + f) % 2 ? "erode" : "dilate", radii[i], "", noisy(formats[f], 150, 77));
        }
    expect_chain(*state, "dilate", 700, "", noisy(PXF_FORMAT_GRAY, 40, 30));
    expect_chain(*state, "box", 700, "", noisy(PXF_FORMAT_GRAYF32, 9, 3));
    expect_chain(*state, "box", 300, "", noisy(PXF_FORMAT_GRAY, 700, 410));
}

/* Flat, of two values, of two far-apart clouds, and sloping: ties, and medians that leap or drift. */
static picture awkward(pxf_format format, int width, int height)
{
    picture image = noisy(format, width, height);
    uint64_t seed = 1;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            const double coin = random_below(&seed, 2), jitter = random_below(&seed, 4000);
            const double kinds_of_part[] = {65535, 65535 * coin, 60000 * (y % 2) + jitter,
                                            70 * x + 30 * y + jitter};
            picture_set(&image, 0, x, y,
                        kinds_of_part[(x / 140 + 2 * (y / 70)) % 4] / 65535 * picture_white(&image));
        }
    return image;
}

static void wide_medians_across_tiles(void **state)
{
    static const int radii[] = {4, 7, 10, 12, 33, 70};
    static const pxf_format formats[] = {PXF_FORMAT_GRAY16, PXF_FORMAT_GRAYF32, PXF_FORMAT_GRAY};
    if (test_emulated())
        skip();
    for (int i = 0; i < COUNT(radii); i++)
        for (int f = 0; f < COUNT(formats); f++)
            expect_chain(*state, "median", radii[i], "", awkward(formats[f], 531 + i, 139 + f));
}

static void into_another_format(void **state)
{
    expect_chain(*state, "median", 1, " | format(rgbpf32)", noisy(PXF_FORMAT_RGB24, 150, 35));
    expect_chain(*state, "dilate", 2, " | format(bgr24)", noisy(PXF_FORMAT_RGB24, 150, 35));
    expect_chain(*state, "erode", 10, " | format(gray16)", noisy(PXF_FORMAT_GRAY, 150, 35));
}

/* The premultiplied samples of a picture, as floats that are taken as they are. */
static picture premultiplied(const picture *image)
{
    const int last = image->channels - 1;
    picture made = picture_create(&(pxf_image_desc){
        .format = PXF_FORMAT_RGBAF32, .width = image->desc.width, .height = image->desc.height});
    for (int y = 0; y < image->desc.height; y++)
        for (int x = 0; x < image->desc.width; x++)
            for (int c = 0; c <= last; c++) {
                const double alpha = picture_get(image, last, x, y) / picture_white(image);
                picture_set(&made, c, x, y,
                            c == last ? alpha : picture_get(image, c, x, y) / picture_white(image) * alpha);
            }
    return made;
}

static double chosen_at(const picture *image, int c, int x, int y, const char *filter, int radius)
{
    const int side = 2 * radius + 1;
    double window[19 * 19];
    for (int k = 0; k < side * side; k++)
        window[k] = picture_get(image, c, mirrored(x + k % side - radius, image->desc.width),
                                mirrored(y + k / side - radius, image->desc.height));
    return reference(filter, window, side * side);
}

static void expect_weighted(const picture *result, const picture *image, const char *filter, int radius)
{
    const int last = image->channels - 1, width = image->desc.width;
    picture weighted = premultiplied(image);
    for (int i = 0; i < width * image->desc.height; i += 1 + 2 * radius * radius)
        for (int c = 0, x = i % width, y = i / width; c <= last; c++) {
            const double alpha = chosen_at(&weighted, last, x, y, filter, radius);
            const double color = chosen_at(&weighted, c, x, y, filter, radius);
            const double wanted = picture_white(result) * (c == last ? alpha : alpha > 0 ? color / alpha : 0);
            if (!(fabs(picture_get(result, c, x, y) - wanted) <= 0.51 * picture_tolerance(result)))
                fail_msg("%s(%d) of %s, %d wide: channel %d at (%d, %d) is %g, not %g", filter, radius,
                         image->format->name, width, c, x, y, picture_get(result, c, x, y), wanted);
        }
    picture_free(&weighted);
}

/* Opaque at the top, so that some tiles are, and then transparent and partly so. */
static void colours_are_chosen_premultiplied(void **state)
{
    static const pxf_format formats[] = {PXF_FORMAT_RGBA, PXF_FORMAT_BGRA,   PXF_FORMAT_YA8,
                                         PXF_FORMAT_YA16, PXF_FORMAT_RGBA64, PXF_FORMAT_RGBAF32};
    static const int widths[] = {1, 7, 33, 130, 530};
    uint64_t seed = 1;
    for (int f = 0; f < (test_emulated() ? 1 : COUNT(formats)); f++)
        for (int k = 0; k < (test_emulated() ? 2 : 2 * COUNT(kinds)); k++) {
            const char *filter =
                k < COUNT(kinds) && strcmp(kinds[k].filter, "box") != 0 ? kinds[k].filter : "median";
            const int radius = k < COUNT(kinds) - 1 ? kinds[k].radius : k - 3;
            picture image = picture_random(&(pxf_image_desc){.format = formats[f],
                                                             .width = widths[(f + k) % COUNT(widths)],
                                                             .height = 100},
                                           25, k);
            for (int y = 0; y < 100; y++)
                for (int x = 0; x < image.desc.width; x++)
                    picture_set(&image, image.channels - 1, x, y,
                                picture_white(&image) * (y < 75   ? 1
                                                         : y < 83 ? 0
                                                                  : random_below(&seed, 256) / 255.0));
            for (int widened = 0; widened <= (image.channels == 4 && k < 3); widened++) {
                char text[64];
                snprintf(text, sizeof text, "%s(%d)%s", filter, radius, widened ? " | format(rgbaf32)" : "");
                picture result = picture_run(*state, text, &image, 1);
                expect_weighted(&result, &image, filter, radius);
                picture_free(&result);
            }
            picture_free(&image);
        }
}

static void nan_stays_local(void **state)
{
    for (int k = 0; k < COUNT(kinds); k++) {
        char text[32];
        snprintf(text, sizeof text, "%s(%d)", kinds[k].filter, kinds[k].radius);
        picture image = noisy(PXF_FORMAT_GRAYF32, 80, 70), clean = picture_run(*state, text, &image, 1);
        picture_set(&image, 0, 33, 34, k % 2 ? NAN : -INFINITY);
        picture spoilt = picture_run(*state, text, &image, 1);
        for (int y = 0; y < 70; y++)
            for (int x = 0; x < 80; x++)
                if (abs(x - 33) > kinds[k].radius || abs(y - 34) > kinds[k].radius)
                    assert_true(picture_get(&spoilt, 0, x, y) == picture_get(&clean, 0, x, y));
        picture_free(&image), picture_free(&clean), picture_free(&spoilt);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size),
        cmocka_unit_test(every_format),
        cmocka_unit_test(every_radius),
        cmocka_unit_test(into_another_format),
        cmocka_unit_test(wide_medians_across_tiles),
        cmocka_unit_test(nan_stays_local),
        cmocka_unit_test(colours_are_chosen_premultiplied),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
