/* Large images: those that do not fit in the GPU's memory, and those above 4 GiB. */
#include "chains.h"
#include "inject.h"

#include "jit/system.h"

#include <pixfuse/media.h>
#include <string.h>
#include <sys/mman.h>

/* Runs the chain in a new context that can have no block above `largest` bytes. */
static pxf_status run_within(size_t largest, const char *text, const picture *input, const picture *output)
{
    pxf_context *context;
    inject_note_held();
    OK(pxf_context_create(&(pxf_context_options){.device = test_device()}, &context));
    pxf_image src = picture_wrap(context, input), dst = picture_wrap(context, output);
    inject_largest_block(largest);
    const pxf_status status = pxf_chain_run(context, chain_of(context, text), src, &dst);
    inject_largest_block(0);
    pxf_context_destroy(context);
    assert_null(inject_leak());
    return status;
}

static void strips_give_what_the_whole_does(void **state)
{
    static const struct {
        const char *chain;
        pxf_image_desc desc;
        bool on_emulator;
    } cases[] = {
        {"gaussian(2) | median(2) | sobel", {PXF_FORMAT_GRAY, 131, 1403}, true},
        {"gaussian(1) | format(rgb24)",
         {PXF_FORMAT_NV12, 131, 1403},
         true}, /* its height decides its matrix */
        {"box(2)", {PXF_FORMAT_YUV420P, 130, 1404, .fields = PXF_TOP_FIELD_FIRST}, true},
        {"nlmeans(h=30, patch=3, search=5)", {PXF_FORMAT_GRAY, 131, 1403}, true},
        {"format(nv12) | threshold(99) | format(rgb24)", {PXF_FORMAT_RGB24, 131, 700}, true},
        {"knn | format(yuv420p10, matrix=bt709)", {PXF_FORMAT_RGBA, 131, 1403}},
        {"blend([box(30)]) | erode(9)", {PXF_FORMAT_GRAY16, 131, 4001}},
        {"unsharp | bilateral(3, 20, 2) | adjust(gamma=2)", {PXF_FORMAT_RGB24, 131, 1403}},
    };
    if (strcmp(test_device(), "cpu") == 0)
        skip();
    for (int i = 0; i < COUNT(cases); i++) {
        if (test_emulated() && !cases[i].on_emulator)
            continue;
        picture input = picture_random(&cases[i].desc, 30, (uint64_t)i);
        picture wanted = picture_run(*state, cases[i].chain, &input, 1), got = picture_create(&wanted.desc);
        OK(run_within(input.layout.bytes * 9 / 10, cases[i].chain, &input, &got));
        const double rounding =
            strstr(cases[i].chain, "nlmeans") || strstr(cases[i].chain, "box(30)") ? 1 : 0;
        if (picture_difference(&got, &wanted) > rounding || !picture_guards_hold(&got))
            fail_msg("'%s' is %g away in strips", cases[i].chain, picture_difference(&got, &wanted));
        picture_free(&input);
        picture_free(&wanted);
        picture_free(&got);
    }
}

static void a_chain_that_needs_the_whole_image_says_so(void **state)
{
    (void)state;
    static const char *const chains[] = {"flip",        "equalize", "noise(3)",
                                         "deinterlace", "denoise",  "box(900)"};
    if (strcmp(test_device(), "cpu") == 0)
        skip();
    const pxf_image_desc desc = sized(PXF_FORMAT_RGB24, 131, 700);
    picture input = picture_random(&desc, 30, 1), output = picture_create(&desc);
    const size_t largest = input.layout.bytes * 9 / 10;
    for (int i = 0; i < COUNT(chains); i++)
        FAILS(run_within(largest, chains[i], &input, &output), PXF_ERROR_MEMORY, "cannot run on strips");
    FAILS(run_within(largest, "invert", &input, &input), PXF_ERROR_MEMORY, "cannot run on strips");
    FAILS(run_within(1, "invert", &input, &output), PXF_ERROR_MEMORY, "out of GPU memory");
    picture_free(&input);
    picture_free(&output);
}

/* What the command does. */
static void a_file_is_filtered_in_strips(void **state)
{
    const char *text = "gaussian(2) | median(2) | sobel";
    if (strcmp(test_device(), "cpu") == 0)
        skip();
    const pxf_image_desc desc = {PXF_FORMAT_GRAY, 131, 1403};
    picture input = picture_random(&desc, 30, 1);
    pxf_path folder, from, to;
    pxf_context *context;
    pxf_image result;
    OK(pxf_folder_create(folder));
    pxf_path_print(from, "%s/in.pgm", folder);
    pxf_path_print(to, "%s/out.pgm", folder);
    OK(pxf_image_save(*state, picture_wrap(*state, &input), from, NULL));
    OK(pxf_context_create(&(pxf_context_options){.device = test_device()}, &context));
    inject_largest_block(input.layout.bytes / 3);
    const pxf_status status =
        pxf_media_run(context, chain_of(context, text), &(pxf_job){.input = from, .output = to}, NULL);
    inject_largest_block(0);
    OK(status);
    pxf_context_destroy(context);
    OK(pxf_image_load(*state, to, NULL, &result));
    pxf_folder_remove(folder);
    expect_result(*state, picture_take(*state, result), text, &input, 0);
    picture_free(&input);
}

/* Rows so far apart that the last are past 4 GiB, as in a huge image. Only their own pages are touched. */
static void the_emulator_reaches_rows_past_four_gigabytes(void **state)
{
    enum { ROWS = 20, STRIDE = 1 << 28 };
    static const char *const chains[] = {"gaussian(2) | median(2) | sobel", "resize(50, 15)", "rotate(9)",
                                         "nlmeans(h=30, patch=3, search=5)"};
    if (!test_emulated())
        skip();
    const pxf_image_desc desc = sized(PXF_FORMAT_GRAY, 70, ROWS);
    picture input = picture_random(&desc, 30, 1);
    void *pages = mmap(NULL, (size_t)ROWS * STRIDE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    pxf_image far;
    assert_true(pages != MAP_FAILED);
    OK(pxf_image_wrap(*state, &desc, &(pxf_planes){{pages}, {STRIDE}}, PXF_MEMORY_DEVICE, &far));
    OK(pxf_chain_run(*state, chain_of(*state, "invert"), picture_wrap(*state, &input), &far));
    picture inverted = picture_run(*state, "invert", &input, 1);
    for (int i = 0; i < COUNT(chains); i++) {
        pxf_image result = {0};
        OK(pxf_chain_run(*state, chain_of(*state, chains[i]), far, &result));
        expect_result(*state, picture_take(*state, result), chains[i], &inverted, 0);
    }
    munmap(pages, (size_t)ROWS * STRIDE);
    picture_free(&input);
    picture_free(&inverted);
}

/* Pages that were never written cost no memory, so each chain takes only the last columns. */
static void the_cpu_finds_a_mark_past_four_gigabytes(void **state)
{
    enum { SIDE = 66000, MARK = 200 };
    static const char *const chains[] = {"crop(65990, 0) | gaussian(1)", "crop(65990, 0) | median",
                                         "crop(65990, 0) | resize(7, 50000)",
                                         "crop(65990, 0) | warp((1, 0, 0, 0, 1, 0))"};
    if (strcmp(test_device(), "cpu") != 0)
        skip();
    const size_t bytes = (size_t)SIDE * SIDE;
    const pxf_image_desc desc = sized(PXF_FORMAT_GRAY, SIDE, SIDE);
    uint8_t *pixels =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    pxf_image huge;
    assert_true(pixels != MAP_FAILED);
    memset(pixels + bytes - (size_t)9 * SIDE, MARK, (size_t)9 * SIDE);
    OK(pxf_image_wrap(*state, &desc, &(pxf_planes){{pixels}}, PXF_MEMORY_HOST, &huge));
    for (int i = 0; i < COUNT(chains); i++) {
        pxf_image column = {0};
        OK(pxf_chain_run(*state, chain_of(*state, chains[i]), huge, &column));
        picture got = picture_take(*state, column);
        assert_true(picture_get(&got, 0, 1, got.desc.height - 1) == MARK && picture_get(&got, 0, 1, 0) == 0);
        picture_free(&got);
    }
    munmap(pixels, bytes);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strips_give_what_the_whole_does),
        cmocka_unit_test(a_chain_that_needs_the_whole_image_says_so),
        cmocka_unit_test(a_file_is_filtered_in_strips),
        cmocka_unit_test(the_emulator_reaches_rows_past_four_gigabytes),
        cmocka_unit_test(the_cpu_finds_a_mark_past_four_gigabytes),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
