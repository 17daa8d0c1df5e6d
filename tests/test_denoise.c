/* denoise through the public calls, on every device. test_denoise.py checks its arithmetic and its quality.
 */
#include "support.h"

#include <math.h>
#include <stdlib.h>

static double gaussian(uint64_t *seed)
{
    double sum = 0;
    for (int i = 0; i < 12; i++)
        sum += random_below(seed, 1 << 16) / 65535.0;
    return sum - 6;
}

/* What a camera sees: one of several scenes, panned `shift` pixels to the side, with noise. */
typedef struct view {
    int scene, shift;
    double sigma;
    uint64_t seed;
} view;

/* A slope, a chequerboard and a band of fine ripples, in 8-bit levels. */
static double scene_at(int scene, int channel, int x, int y)
{
    const int side = 23 + 8 * scene;
    const double ripples = y % 48 < 16 ? 14 * sin(x * (0.9 + scene) + y * y * 0.02) : 0;
    const double light = 85 + 50 * scene + 0.15 * (x + y) + 40 * ((x / side + y / side) % 2);
    return channel ? 100 + 10 * channel + light / 5 : light + ripples;
}

static picture shoot(pxf_format format, int width, int height, view at)
{
    picture image = picture_create(&(pxf_image_desc){.format = format, .width = width, .height = height});
    for (int c = 0; c < image.channels; c++) {
        const int step = picture_width(&image, c) < width ? 2 : 1;
        for (int y = 0; y < picture_height(&image, c); y++)
            for (int x = 0; x < picture_width(&image, c); x++) {
                const double level =
                    scene_at(at.scene, c, x * step + at.shift, y) + at.sigma * gaussian(&at.seed);
                picture_set(&image, c, x, y, level / 255 * picture_white(&image));
            }
    }
    return image;
}

/* The root mean square difference of one channel from the view without its noise, in 8-bit levels. */
static double error_of(const picture *image, int channel, view at)
{
    at.sigma = 0;
    picture clean = shoot(image->desc.format, image->desc.width, image->desc.height, at);
    const int width = picture_width(image, channel), height = picture_height(image, channel);
    double sum = 0;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            sum += pow(picture_get(image, channel, x, y) - picture_get(&clean, channel, x, y), 2);
    picture_free(&clean);
    return sqrt(sum / width / height) * 255 / picture_white(image);
}

static void expect_between(double value, double low, double high)
{
    if (!(value >= low && value <= high))
        fail_msg("%g is not between %g and %g", value, low, high);
}

static pxf_context *open_cpu(int threads)
{
    pxf_context *context;
    OK(pxf_context_create(&(pxf_context_options){.device = "cpu", .threads = threads}, &context));
    return context;
}

/* Runs a chain, and compares the result with that of the CPU's plainest instruction set. */
static picture run_and_compare(pxf_context *context, const char *chain, const picture *input)
{
    setenv("PIXFUSE_CPU", "base", 1);
    pxf_context *plain = open_cpu(1);
    unsetenv("PIXFUSE_CPU");
    picture result = picture_run(context, chain, input, 1), other = picture_run(plain, chain, input, 1);
    expect_between(picture_difference(&result, &other), 0, picture_tolerance(&result));
    picture_free(&other);
    pxf_context_destroy(plain);
    return result;
}

static void every_kind_of_format_is_cleaned(void **state)
{
    const pxf_format formats[] = {PXF_FORMAT_GRAY,    PXF_FORMAT_NV12,      PXF_FORMAT_RGBAF32,
                                  PXF_FORMAT_BGR24,   PXF_FORMAT_GRAY16,    PXF_FORMAT_YA8,
                                  PXF_FORMAT_RGBPF16, PXF_FORMAT_RGB48,     PXF_FORMAT_P010,
                                  PXF_FORMAT_YUYV422, PXF_FORMAT_YUV444P12, PXF_FORMAT_YUV420P};
    const view at = {.sigma = 12, .seed = 1};
    for (int i = 0; i < (test_emulated() ? 3 : COUNT(formats)); i++) {
        picture noisy = shoot(formats[i], 134, 99, at), result = run_and_compare(*state, "denoise", &noisy);
        for (int c = 0; c < result.channels; c++)
            if (result.format->alpha && c == result.channels - 1)
                assert_true(error_of(&result, c, at) == error_of(&noisy, c, at));
            else
                expect_between(error_of(&result, c, at), 0, c ? 4.5 : 7);
        picture_free(&noisy);
        picture_free(&result);
    }
}

/* Sizes around those of blocks, cells, strips, tiles and spans. */
static void any_size_works(void **state)
{
    const int sizes[][2] = {{1, 1},   {1, 40},   {40, 1},   {2, 3},   {7, 9},    {8, 8},    {17, 16},
                            {120, 9}, {121, 13}, {249, 18}, {9, 300}, {505, 15}, {2051, 10}};
    for (int i = 0; i < COUNT(sizes); i++) {
        picture image = shoot(PXF_FORMAT_NV12, sizes[i][0], sizes[i][1], (view){.sigma = 10, .seed = i});
        for (int flat = 0; flat < 2; flat++) {
            for (int given = 0; given < 2; given++) {
                picture result = run_and_compare(*state, given ? "denoise(sigma=20)" : "denoise", &image);
                assert_true(!flat || picture_difference(&result, &image) == 0);
                picture_free(&result);
            }
            for (int c = 0; c < image.channels; c++)
                for (int y = 0; y < picture_height(&image, c); y++)
                    for (int x = 0; x < picture_width(&image, c); x++)
                        picture_set(&image, c, x, y, c == 0 ? 16 : c == 1 ? 0 : 255);
        }
        picture_free(&image);
    }
}

static void results_repeat_exactly(void **state)
{
    picture noisy = shoot(PXF_FORMAT_RGBAF32, 260, 70, (view){.sigma = 15, .seed = 2});
    pxf_context *one = open_cpu(1), *many = open_cpu(5), *pairs[][2] = {{*state, *state}, {one, many}};
    for (int i = 0; i < COUNT(pairs); i++) {
        picture a = picture_run(pairs[i][0], "denoise", &noisy, 1),
                b = picture_run(pairs[i][1], "denoise", &noisy, 1);
        assert_true(picture_difference(&a, &b) == 0);
        picture_free(&a);
        picture_free(&b);
    }
    pxf_context_destroy(one);
    pxf_context_destroy(many);
    picture_free(&noisy);
}

static void strength_and_sigma_scale_the_effect(void **state)
{
    const view at = {.sigma = 12, .seed = 3};
    const struct {
        const char *chain;
        double low, high;
    } cases[] = {{"denoise(strength=0)", 11.5, 12.5}, {"denoise(sigma=0)", 11.5, 12.5},
                 {"denoise(strength=0.6)", 6, 10.5},  {"denoise(sigma=7.2)", 6, 10.5},
                 {"denoise(sigma=12)", 0, 5.5},       {"denoise(strength=2, sigma=6)", 0, 5.5}};
    picture noisy = shoot(PXF_FORMAT_GRAY, 128, 96, at);
    for (int i = 0; i < COUNT(cases); i++) {
        picture result = picture_run(*state, cases[i].chain, &noisy, 1);
        expect_between(error_of(&result, 0, at), cases[i].low, cases[i].high);
        assert_true(i >= 2 || picture_difference(&result, &noisy) == 0);
        picture_free(&result);
    }
    picture_free(&noisy);
}

static void odd_floats_stay_where_they_are(void **state)
{
    const double odd[] = {NAN, INFINITY, -INFINITY, 1e30, 50, -3};
    picture image = shoot(PXF_FORMAT_RGBAF32, 128, 96, (view){.sigma = 8, .seed = 4});
    picture usual = picture_run(*state, "denoise", &image, 1);
    for (int i = 0; i < COUNT(odd); i++)
        picture_set(&image, i % 3, 10 + 20 * i, 40, odd[i]);
    picture result = picture_run(*state, "denoise", &image, 1);
    for (int i = 0; i < COUNT(odd); i++) {
        const double got = picture_get(&result, i % 3, 10 + 20 * i, 40);
        assert_true(isnan(odd[i]) ? isnan(got) : got == (float)odd[i] || fabs(got - odd[i]) < 0.1);
        picture_set(&usual, i % 3, 10 + 20 * i, 40, got);
    }
    expect_between(picture_difference(&result, &usual), 0, 0.2);
    picture_free(&image);
    picture_free(&usual);
    picture_free(&result);
}

/* ---- Clips ---- */

enum { CLIP_WIDTH = 176, CLIP_HEIGHT = 128, MOST_FRAMES = 10 };

typedef struct frame_report {
    double error[3], sigma[PXF_MAX_CHANNELS];
} frame_report;

static void run_clip(pxf_context *context, const char *text, const view *views, int count,
                     frame_report *reports)
{
    pxf_chain chain;
    OK(pxf_chain_create(context, text, &chain));
    picture result = shoot(PXF_FORMAT_NV12, CLIP_WIDTH, CLIP_HEIGHT, views[0]);
    pxf_image dst = picture_wrap(context, &result);
    int pulled = 0, channels;
    for (int i = 0; i <= count; i++) {
        if (i < count) {
            picture frame = shoot(PXF_FORMAT_NV12, CLIP_WIDTH, CLIP_HEIGHT, views[i]);
            pxf_image src = picture_wrap(context, &frame);
            OK(pxf_chain_push(context, chain, &src, 1, i));
            OK(pxf_image_destroy(context, src));
            picture_free(&frame);
        } else {
            OK(pxf_chain_flush(context, chain));
        }
        for (int64_t stamp; pxf_chain_pull(context, chain, &dst, &stamp) == PXF_OK; pulled++) {
            assert_int_equal(stamp, pulled);
            for (int c = 0; c < 3; c++)
                reports[pulled].error[c] = error_of(&result, c, views[pulled]);
            OK(pxf_chain_noise(context, chain, reports[pulled].sigma, &channels));
            assert_int_equal(channels, 3);
        }
    }
    assert_int_equal(pulled, count);
    OK(pxf_image_destroy(context, dst));
    OK(pxf_chain_destroy(context, chain));
    picture_free(&result);
}

static void the_estimate_is_steady_and_follows_a_cut(void **state)
{
    view views[MOST_FRAMES];
    frame_report reports[MOST_FRAMES], alone;
    for (int i = 0; i < MOST_FRAMES; i++)
        views[i] = (view){.scene = i >= 6, .shift = i, .sigma = i >= 6 ? 6 : 14, .seed = 10 + i};
    run_clip(*state, "denoise", views, MOST_FRAMES, reports);
    for (int i = 0; i < MOST_FRAMES; i++)
        for (int c = 0; c < 3; c++) {
            expect_between(reports[i].sigma[c] / views[i].sigma, 0.85, 1.15);
            if (i != 0 && i != 6)
                expect_between(reports[i].sigma[c] / reports[i - 1].sigma[c], 0.975, 1.025);
        }
    run_clip(*state, "denoise", views + 6, 1, &alone);
    assert_true(alone.sigma[0] == reports[6].sigma[0] && alone.error[0] == reports[6].error[0]);
    run_clip(*state, "denoise(sigma=9, strength=2)", views, 1, &alone);
    assert_true(alone.sigma[0] == 9 && alone.sigma[2] == 9);
}

/* Checks the error of luma with frames=1, as a share of that without. Chroma must be no worse. */
static void expect_gain(pxf_context *context, const view *views, int count, double share)
{
    frame_report with[MOST_FRAMES], without[MOST_FRAMES];
    run_clip(context, "denoise(frames=1)", views, count, with);
    run_clip(context, "denoise", views, count, without);
    for (int i = 0; i < count; i++)
        for (int c = 0; c < 3; c++)
            expect_between(with[i].error[c] / without[i].error[c], 0, c ? 1.06 : share);
}

static void neighbours_help_through_a_pan(void **state)
{
    const view views[] = {{0, 0, 12, 1}, {0, 6, 12, 2}, {0, 8, 12, 3}, {0, 8, 12, 4}};
    expect_gain(*state, views, COUNT(views), 0.92);
}

static void cuts_and_repeated_frames_do_no_harm(void **state)
{
    const view views[] = {{0, 0, 12, 1}, {1, 0, 12, 2}, {1, 0, 12, 2}, {0, 30, 12, 3}};
    expect_gain(*state, views, COUNT(views), 1.02);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_format_is_cleaned),
        cmocka_unit_test(any_size_works),
        cmocka_unit_test(results_repeat_exactly),
        cmocka_unit_test(strength_and_sigma_scale_the_effect),
        cmocka_unit_test(odd_floats_stay_where_they_are),
        cmocka_unit_test(the_estimate_is_steady_and_follows_a_cut),
        cmocka_unit_test(neighbours_help_through_a_pan),
        cmocka_unit_test(cuts_and_repeated_frames_do_no_harm),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
