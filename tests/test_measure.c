/* Statistics, histograms, comparisons and equalize against plain references. */
#include "support.h"

#include <math.h>
#include <stdlib.h>

static picture noisy(pxf_format format, int width, int height, uint64_t seed)
{
    return picture_random(&(pxf_image_desc){.format = format, .width = width, .height = height}, 30, seed);
}

static long samples_of(const picture *image, int c)
{
    return (long)picture_width(image, c) * picture_height(image, c);
}

static double sample(const picture *image, int c, long i)
{
    return picture_get(image, c, (int)(i % picture_width(image, c)), (int)(i / picture_width(image, c)));
}

static void expect_close(double got, double wanted, double relative)
{
    if (!(fabs(got - wanted) <= relative * fabs(wanted)))
        fail_msg("%.12g is not %.12g", got, wanted);
}

static void expect_statistics(pxf_context *context, pxf_image handle, const picture *image)
{
    pxf_statistics got;
    OK(pxf_image_statistics(context, handle, &got));
    assert_int_equal(got.channels, image->channels);
    for (int c = 0; c < image->channels; c++) {
        double min = INFINITY, max = -INFINITY, sum = 0, squares = 0, count = 0;
        for (long i = 0; i < samples_of(image, c); i++) {
            double x = sample(image, c, i);
            if (!isnan(x))
                min = fmin(min, x), max = fmax(max, x), sum += x, count++;
        }
        for (long i = 0; i < samples_of(image, c); i++)
            squares += isnan(sample(image, c, i)) ? 0 : pow(sample(image, c, i) - sum / count, 2);
        assert_true(got.min[c] == min && got.max[c] == max);
        expect_close(got.mean[c], sum / count, 1e-12);
        expect_close(got.deviation[c], sqrt(squares / count), 1e-9);
    }
}

static void expect_histogram(pxf_context *context, pxf_image handle, const picture *image, int c, int bins)
{
    const double white = picture_white(image);
    uint64_t *got = calloc(2 * (size_t)bins, sizeof *got), *wanted = got + bins;
    assert_non_null(got);
    OK(pxf_image_histogram(context, handle, c, bins, got));
    for (long i = 0; i < samples_of(image, c); i++) {
        double place =
            white > 1 ? sample(image, c, i) * bins / (white + 1) : (float)(sample(image, c, i) * bins);
        if (!isnan(place))
            wanted[(int)fmin(fmax(place, 0), bins - 1)]++;
    }
    assert_memory_equal(got, wanted, bins * sizeof *got);
    free(got);
}

static pxf_difference compare(pxf_context *context, const picture *a, const picture *b)
{
    pxf_difference difference;
    pxf_image one = picture_wrap(context, a), other = picture_wrap(context, b);
    OK(pxf_image_compare(context, one, other, &difference));
    OK(pxf_image_destroy(context, one));
    OK(pxf_image_destroy(context, other));
    return difference;
}

static void expect_difference(pxf_context *context, const picture *a, const picture *b)
{
    double squares = 0, count = 0;
    for (int c = 0; c < a->channels; c++)
        for (long i = 0; i < samples_of(a, c); i++, count++)
            squares += pow(sample(a, c, i) - sample(b, c, i), 2);
    pxf_difference got = compare(context, a, b);
    expect_close(got.psnr, 10 * log10(pow(picture_white(a), 2) * count / squares), 1e-6);
    expect_close(got.largest, picture_difference(a, b), 1e-6);
}

static void expect_measures(pxf_context *context, const picture *image)
{
    static const int bins[] = {256, 1, 65536, 100, 1000, 9000};
    pxf_image handle = picture_wrap(context, image);
    expect_statistics(context, handle, image);
    for (int i = 0; i < COUNT(bins); i++)
        expect_histogram(context, handle, image, i % image->channels, bins[i]);
    OK(pxf_image_destroy(context, handle));
}

static void expect_all(pxf_context *context, pxf_format format, int width, int height)
{
    picture image = noisy(format, width, height, 1), other = noisy(format, width, height, 2);
    expect_measures(context, &image);
    expect_difference(context, &image, &other);
    picture_free(&image), picture_free(&other);
}

static void every_size(void **state)
{
    static const int sizes[][2] = {{1, 1}, {16, 1}, {17, 3}, {1, 3000}, {2100, 1}, {640, 480}, {1031, 129}};
    for (int i = 0; i < COUNT(sizes); i++)
        expect_all(*state, PXF_FORMAT_GRAY, sizes[i][0], sizes[i][1]);
}

static void every_format(void **state)
{
    static const pxf_format few[] = {PXF_FORMAT_BGR0, PXF_FORMAT_GRAY16, PXF_FORMAT_RGBPF16};
    const bool thin = test_emulated();
    for (int i = 0; i < (thin ? COUNT(few) : PXF_FORMAT_COUNT - 1); i++)
        expect_all(*state, thin ? few[i] : (pxf_format)(i + 1), 151, 67);
}

static void nan_is_left_out_but_differs(void **state)
{
    picture image = noisy(PXF_FORMAT_GRAYF32, 33, 9, 1), other = noisy(PXF_FORMAT_GRAYF32, 33, 9, 1);
    picture_set(&image, 0, 0, 0, NAN);
    assert_true(isinf(compare(*state, &image, &other).largest));
    picture_set(&other, 0, 0, 0, NAN);
    assert_true(compare(*state, &image, &other).psnr == INFINITY);
    picture_set(&image, 0, 5, 5, -2);
    picture_set(&image, 0, 6, 5, 7);
    expect_measures(*state, &image);
    picture_free(&image), picture_free(&other);
}

static void mistakes_are_refused(void **state)
{
    picture image = noisy(PXF_FORMAT_RGB0, 4, 4, 1), other = noisy(PXF_FORMAT_RGB0, 4, 5, 1);
    pxf_image a = picture_wrap(*state, &image), b = picture_wrap(*state, &other);
    uint64_t counts[4];
    pxf_difference difference;
    FAILS(pxf_image_histogram(*state, a, 3, 4, counts), PXF_ERROR_ARGUMENT, "rgb0 has no channel 3");
    FAILS(pxf_image_histogram(*state, a, 0, 0, counts), PXF_ERROR_ARGUMENT, "1 to 65536 bins");
    FAILS(pxf_image_compare(*state, a, b, &difference), PXF_ERROR_ARGUMENT, "rgb0 4x4 with rgb0 4x5");
    OK(pxf_image_destroy(*state, a));
    OK(pxf_image_destroy(*state, b));
    FAILS(pxf_image_histogram(*state, a, 0, 4, counts), PXF_ERROR_HANDLE, "");
    picture_free(&image), picture_free(&other);
}

/* Each sample of the first channel becomes its share of those that are no brighter; the rest stay. */
static void expect_equalized(pxf_context *context, pxf_format format, double black, double white)
{
    picture image = noisy(format, 45, 31, 3), result = picture_run(context, "equalize", &image, 1);
    const long count = samples_of(&image, 0);
    double darkest = (double)count;
    for (int pass = 0; pass < 2; pass++)
        for (long i = 0; i < count; i++) {
            double reached = 0;
            for (long k = 0; k < count; k++)
                reached += sample(&image, 0, k) <= sample(&image, 0, i);
            darkest = fmin(darkest, reached);
            double wanted = black + (white - black) * (reached - darkest) / ((double)count - darkest);
            assert_true(pass == 0 || fabs(sample(&result, 0, i) - wanted) < 0.52);
        }
    for (int c = 1; c < image.channels; c++)
        for (long i = 0; i < samples_of(&image, c); i++)
            assert_true(sample(&result, c, i) == sample(&image, c, i));
    picture_free(&image), picture_free(&result);
}

static void equalize_spreads_brightness(void **state)
{
    expect_equalized(*state, PXF_FORMAT_GRAY, 0, 255);
    expect_equalized(*state, PXF_FORMAT_YA16, 0, 65535);
    expect_equalized(*state, PXF_FORMAT_P010, 64, 940);
}

static void equalize_keeps_a_flat_colour(void **state)
{
    picture flat = noisy(PXF_FORMAT_RGB24, 20, 7, 1);
    for (int i = 0; i < 3 * 20 * 7; i++)
        picture_set(&flat, i % 3, i / 3 % 20, i / 60, 40 + i % 3 * 70);
    picture result = picture_run(*state, "equalize", &flat, 1);
    assert_true(picture_difference(&flat, &result) == 0);
    picture_free(&flat), picture_free(&result);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size),
        cmocka_unit_test(every_format),
        cmocka_unit_test(nan_is_left_out_but_differs),
        cmocka_unit_test(mistakes_are_refused),
        cmocka_unit_test(equalize_spreads_brightness),
        cmocka_unit_test(equalize_keeps_a_flat_colour),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
