/* Images that do not fit in the GPU's memory. */
#include "chains.h"
#include "inject.h"

#include <string.h>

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
    static const char *const chains[] = {"flip", "equalize", "noise(3)", "denoise", "box(900)"};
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

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strips_give_what_the_whole_does),
        cmocka_unit_test(a_chain_that_needs_the_whole_image_says_so),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
