/* nlmeans against a plain reference in double precision. */
#include "support.h"

#include "cuda/device.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct settings {
    double h;
    int patch, search, frames;
} settings;

typedef char chain_text[96];

static const char *chain_of(settings s, chain_text text)
{
    snprintf(text, sizeof(chain_text), "nlmeans(h=%g, patch=%d, search=%d, frames=%d)", s.h, s.patch,
             s.search, s.frames);
    return text;
}

/* ---- The reference ---- */

/* Channels of one size, in 8-bit levels, premultiplied, and mirrored `margin` pixels each way. */
typedef struct grid {
    int first, channels, width, height, margin;
    double *levels;
    int colors;
} grid;

static double *level_at(const grid *g, int x, int y)
{
    return g->levels + ((long)(y + g->margin) * (g->width + 2 * g->margin) + x + g->margin) * g->channels;
}

static double levels_per_code(const picture *image)
{
    return image->format->family == PXF_FAMILY_YUV ? 256 / (picture_white(image) + 1)
                                                   : 255 / picture_white(image);
}

static grid read_grid(const picture *image, int first, int channels, int margin)
{
    grid g = {first,  channels, picture_width(image, first),    picture_height(image, first),
              margin, NULL,     channels - image->format->alpha};
    g.levels = calloc((size_t)(g.width + 2 * margin) * (g.height + 2 * margin) * channels, sizeof(double));
    assert_non_null(g.levels);
    for (int y = -margin; y < g.height + margin; y++)
        for (int x = -margin; x < g.width + margin; x++) {
            double *pixel = level_at(&g, x, y);
            for (int c = 0; c < channels; c++)
                pixel[c] = levels_per_code(image) *
                           picture_get(image, first + c, mirrored(x, g.width), mirrored(y, g.height));
            for (int c = 0; image->format->alpha && c < channels - 1; c++)
                pixel[c] *= pixel[channels - 1] / 255;
        }
    return g;
}

static double weight_of(const grid *own, int x, int y, const grid *other, int dx, int dy, settings s)
{
    double squares = 0;
    for (int half = s.patch / 2, row = y - half; row <= y + half; row++) {
        const double *a = level_at(own, x - half, row), *b = level_at(other, x + dx - half, row + dy);
        for (int i = 0; i < s.patch * own->channels; i++)
            squares += (a[i] - b[i]) * (a[i] - b[i]);
    }
    return exp(-squares / (s.patch * s.patch * own->colors) / (s.h * s.h));
}

static void expect_pixel(const picture *result, const grid *grids, int count, int own, int x, int y,
                         settings s)
{
    const grid *g = &grids[own];
    double sums[PXF_MAX_CHANNELS] = {0}, weights = 0;
    for (const grid *other = grids; other < grids + count; other++)
        for (int dy = -s.search / 2; dy <= s.search / 2; dy++)
            for (int dx = -s.search / 2; dx <= s.search / 2; dx++) {
                double weight = weight_of(g, x, y, other, dx, dy, s);
                weights += weight;
                for (int c = 0; c < g->channels; c++)
                    sums[c] += weight * level_at(other, x + dx, y + dy)[c];
            }
    for (int c = 0; c < g->channels; c++) {
        double share = result->format->alpha && c < g->channels - 1 ? sums[g->channels - 1] / 255 : weights;
        double wanted = share ? sums[c] / share / levels_per_code(result) : 0;
        double got = picture_get(result, g->first + c, x, y);
        if (!(fabs(got - wanted) <=
              picture_tolerance(result) * 0.75 * fmax(1, wanted / picture_white(result))))
            fail_msg("%s %dx%d, patch %d, search %d: channel %d at (%d, %d) is %g, not %g",
                     result->format->name, result->desc.width, result->desc.height, s.patch, s.search,
                     g->first + c, x, y, got, wanted);
    }
}

/* Checks `result` as frame `own` of a clip, at as many pixels as is quick. */
static void expect_frame(const picture *result, const picture *clip, int count, int own, settings s)
{
    const bool subsampled = clip->format->chroma_x > 1;
    for (int first = 0, channels; first < clip->channels; first += channels) {
        channels = subsampled && first == 0 ? 1 : clip->channels - first;
        grid grids[15];
        for (int f = 0; f < count; f++)
            grids[f] = read_grid(&clip[f], first, channels, s.patch / 2 + s.search / 2);
        const long pixels = (long)grids[own].width * grids[own].height;
        const long stride = (long)(pixels * pow(s.patch * s.search, 2) * channels * count / 4e7) * 6 + 1;
        for (long i = pixels - 1; i >= 0; i -= stride)
            expect_pixel(result, grids, count, own, (int)(i % grids[own].width), (int)(i / grids[own].width),
                         s);
        for (int f = 0; f < count; f++)
            free(grids[f].levels);
    }
}

static void expect_picture(pxf_context *context, picture *image, settings s)
{
    chain_text text;
    picture result = picture_run(context, chain_of(s, text), image, 1);
    expect_frame(&result, image, 1, 0, s);
    picture_free(&result);
    picture_free(image);
}

static picture noisy(pxf_format format, int width, int height)
{
    return picture_random(&(pxf_image_desc){.format = format, .width = width, .height = height}, 12,
                          width + height);
}

static void expect_noisy(pxf_context *context, pxf_format format, int width, int height, settings s)
{
    picture image = noisy(format, width, height);
    expect_picture(context, &image, s);
}

/* ---- Tests ---- */

static void every_size(void **state)
{
    static const int sizes[][2] = {{1, 1},   {2, 1},   {1, 9},   {3, 2},   {8, 8},   {17, 13},
                                   {243, 3}, {244, 9}, {257, 4}, {5, 201}, {530, 21}};
    for (int i = 0; i < COUNT(sizes); i++)
        expect_noisy(*state, PXF_FORMAT_GRAY, sizes[i][0], sizes[i][1], (settings){15, 7, 15, 0});
    if (!test_emulated())
        expect_noisy(*state, PXF_FORMAT_GRAY, 1283, 721, (settings){15, 7, 15, 0});
}

static void every_format(void **state)
{
    static const pxf_format few[] = {PXF_FORMAT_BGR24, PXF_FORMAT_P010, PXF_FORMAT_RGBPF16,
                                     PXF_FORMAT_RGBA64};
    for (int i = 0; i < (test_emulated() ? COUNT(few) : PXF_FORMAT_COUNT - 1); i++)
        expect_noisy(*state, test_emulated() ? few[i] : (pxf_format)(i + 1), 37, 19, (settings){14, 5, 7, 0});
}

static void every_patch_and_search(void **state)
{
    static const int sizes[][2] = {{1, 3},  {9, 21},  {33, 5},  {3, 35}, {1, 1},   {3, 1},
                                   {5, 11}, {7, 21},  {11, 17}, {13, 9}, {15, 15}, {17, 3},
                                   {19, 7}, {21, 13}, {25, 3},  {5, 99}, {99, 3},  {51, 51}};
    for (int i = 0; i < (test_emulated() ? 4 : COUNT(sizes)); i++) {
        settings s = {18, sizes[i][0], sizes[i][1], 0};
        expect_noisy(*state, i % 2 ? PXF_FORMAT_GRAY16 : PXF_FORMAT_GRAY, 263, 20, s);
        if (!test_emulated())
            expect_noisy(*state, i % 2 ? PXF_FORMAT_RGB24 : PXF_FORMAT_RGBAF32, 131, 23, s);
    }
}

/* A card with little shared memory gets other kernels: fewer warps, and more rounds. */
static void a_small_card(void **state)
{
    if (((pxf_context *)*state)->device->host_memory)
        skip();
    pxf_context *context;
    OK(pxf_context_create(&(pxf_context_options){.device = test_device()}, &context));
    pxf_card *card = &context->device->cuda->card;
    card->shared_per_block = card->shared_per_multiprocessor = 64 << 10;
    card->threads_per_multiprocessor = 1024;
    card->multiprocessors = 2;
    expect_noisy(context, PXF_FORMAT_RGB24, 140, 30, (settings){15, 7, 15, 0});
    expect_noisy(context, PXF_FORMAT_RGBA, 140, 12, (settings){15, 15, 9, 0});
    expect_noisy(context, PXF_FORMAT_GRAY, 20, 1100, (settings){15, 3, 3, 0});
    pxf_context_destroy(context);
}

static void every_strength(void **state)
{
    static const double strengths[] = {0.01, 0.3, 2, 60, 1000};
    for (int i = 0; i < 2 * COUNT(strengths); i++) {
        const double h = strengths[i / 2];
        pxf_image_desc desc = {
            .format = i % 2 ? PXF_FORMAT_GRAYF32 : PXF_FORMAT_GRAY, .width = 40, .height = 70};
        picture image = picture_random(&desc, fmin(h, 40), 1);
        for (int y = 0; y < desc.height; y++) /* stripes that fill the sliding sums, above a quiet area */
            for (int x = 0; x < desc.width; x++)
                picture_set(&image, 0, x, y,
                            y < 30 ? (x + y / 3) % 2 * picture_white(&image)
                                   : picture_get(&image, 0, x % 2, 40));
        expect_picture(*state, &image, (settings){h, 7, 15, 0});
    }
    picture image = noisy(PXF_FORMAT_GRAY, 30, 20), same = picture_run(*state, "nlmeans(h=0)", &image, 1);
    assert_true(picture_difference(&image, &same) == 0);
    picture_free(&image), picture_free(&same);
}

static void highlights_leave_no_trail(void **state)
{
    picture image = noisy(PXF_FORMAT_GRAYF32, 40, 60);
    for (int x = 5; x < 35; x += 4)
        picture_set(&image, 0, x, 3 + x % 3, 3000.0 * x);
    expect_picture(*state, &image, (settings){15, 7, 15, 0});
}

static void nan_stays_local(void **state)
{
    picture image = noisy(PXF_FORMAT_GRAYF32, 70, 60), clean = picture_run(*state, "nlmeans", &image, 1);
    picture_set(&image, 0, 20, 12, NAN);
    picture_set(&image, 0, 21, 12, INFINITY);
    picture spoilt = picture_run(*state, "nlmeans", &image, 1);
    assert_true(isnan(picture_get(&spoilt, 0, 20, 12)));
    for (int y = 0; y < 60; y++)
        for (int x = 0; x < 70; x++)
            if (x < 10 || x > 31 || y < 2 || y > 22)
                assert_true(fabs(picture_get(&spoilt, 0, x, y) - picture_get(&clean, 0, x, y)) < 1e-5);
    picture_free(&image), picture_free(&clean), picture_free(&spoilt);
}

/* Runs a clip of up to 8 frames. */
static void run_clip(pxf_context *context, const char *text, const picture *clip, int count, picture *results)
{
    pxf_chain chain;
    OK(pxf_chain_create(context, text, &chain));
    int pulled = 0;
    for (int f = 0; f <= count; f++) {
        pxf_image frame = f < count ? picture_wrap(context, &clip[f]) : (pxf_image){0}, made = {0};
        OK(f < count ? pxf_chain_push(context, chain, &frame, 1, f) : pxf_chain_flush(context, chain));
        OK(pxf_image_destroy(context, frame));
        for (int64_t stamp; pxf_chain_pull(context, chain, &made, &stamp) == PXF_OK; made.id = 0) {
            assert_int_equal(stamp, pulled);
            results[pulled] = picture_create(&clip->desc);
            OK(pxf_image_download(context, made, &results[pulled++].planes));
            OK(pxf_image_destroy(context, made));
        }
    }
    assert_int_equal(pulled, count);
    OK(pxf_chain_destroy(context, chain));
}

static void neighbouring_frames(void **state)
{
    static const struct {
        pxf_format format;
        settings s;
    } cases[] = {{PXF_FORMAT_GRAY, {15, 9, 5, 1}},
                 {PXF_FORMAT_YUV444P10, {15, 3, 19, 2}},
                 {PXF_FORMAT_NV12, {15, 7, 15, 1}},
                 {PXF_FORMAT_RGBA, {20, 3, 3, 7}}};
    enum { FRAMES = 6 };
    for (int i = 0; i < (test_emulated() ? 2 : COUNT(cases)); i++) {
        const settings s = cases[i].s;
        picture clip[FRAMES], results[FRAMES];
        chain_text text;
        for (int f = 0; f < FRAMES; f++)
            clip[f] = picture_random(&(pxf_image_desc){.format = cases[i].format, .width = 35, .height = 11},
                                     8 + f, f / 4);
        run_clip(*state, chain_of(s, text), clip, FRAMES, results);
        for (int f = 0; f < FRAMES; f++) {
            int first = f > s.frames ? f - s.frames : 0,
                last = f + s.frames < FRAMES ? f + s.frames : FRAMES - 1;
            expect_frame(&results[f], clip + first, last - first + 1, f - first, s);
            picture_free(&results[f]);
        }
        for (int f = 0; f < FRAMES; f++)
            picture_free(&clip[f]);
    }
}

static void a_flat_clip_stays_flat(void **state)
{
    picture flat = picture_create(&(pxf_image_desc){.format = PXF_FORMAT_GRAY16, .width = 21, .height = 5}),
            results[2];
    for (int i = 0; i < 21 * 5; i++)
        picture_set(&flat, 0, i % 21, i / 21, 54321);
    for (int count = 1; count <= 2; count++) {
        run_clip(*state, "nlmeans(search=99, patch=1, frames=1)", (picture[]){flat, flat}, count, results);
        for (int f = 0; f < count; f++) {
            assert_true(picture_difference(&flat, &results[f]) <= 1);
            picture_free(&results[f]);
        }
    }
    picture_free(&flat);
}

static void results_repeat(void **state)
{
    pxf_context *other;
    OK(pxf_context_create(&(pxf_context_options){.device = test_device(), .threads = 3}, &other));
    picture image = noisy(PXF_FORMAT_GRAYF32, 300, test_emulated() ? 20 : 200);
    picture first = picture_run(*state, "nlmeans(15, 3, 35)", &image, 1);
    picture second = picture_run(other, "nlmeans(15, 3, 35)", &image, 1);
    assert_true(picture_difference(&first, &second) == 0);
    picture_free(&image), picture_free(&first), picture_free(&second);
    pxf_context_destroy(other);
}

static void even_sizes_are_refused(void **state)
{
    pxf_chain chain;
    FAILS(pxf_chain_create(*state, "nlmeans(patch=6)", &chain), PXF_ERROR_CHAIN,
          "patch must be odd, such as 5 or 7");
    FAILS(pxf_chain_create(*state, "nlmeans(search=20)", &chain), PXF_ERROR_CHAIN, "search must be odd");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size),
        cmocka_unit_test(every_format),
        cmocka_unit_test(every_patch_and_search),
        cmocka_unit_test(a_small_card),
        cmocka_unit_test(every_strength),
        cmocka_unit_test(highlights_leave_no_trail),
        cmocka_unit_test(nan_stays_local),
        cmocka_unit_test(neighbouring_frames),
        cmocka_unit_test(a_flat_clip_stays_flat),
        cmocka_unit_test(results_repeat),
        cmocka_unit_test(even_sizes_are_refused),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
