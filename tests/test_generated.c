/* The GPU's plans and code, which need no GPU: passes are few, the code holds no size or run-time option, and
 * NVRTC compiles it for an old and a new architecture. */
#include "chains.h"
#include "draw.h"

#include "jit/nvrtc.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    pxf_format format;
    int most_passes;
    const char *text;
} usual[] = {
    {PXF_FORMAT_NV12, 1, "adjust(saturation=1.2) | invert"},
    {PXF_FORMAT_RGB24, 1, "format(gray) | gaussian(0.66) | sobel | threshold(40) | invert"},
    {PXF_FORMAT_NV12, 2, "resize(640, 360, method=area) | format(rgbpf32) | normalize(0.45, 0.225)"},
    {PXF_FORMAT_P010, 1, "tonemap(transfer=pq) | format(nv12)"},
    {PXF_FORMAT_RGBA, 1, "crop(8, 8) | unsharp | format(rgbpf16)"},
    {PXF_FORMAT_GRAY, 1, "nlmeans(h=15)"},
};

static char *explain(pxf_context *context, pxf_chain chain, const pxf_image_desc *inputs, int count,
                     pxf_report report)
{
    char *text;
    OK(pxf_chain_explain(context, chain, inputs, count, report, &text));
    return text;
}

static int occurrences(const char *text, const char *word)
{
    int count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

static void usual_chains_are_fused(void **state)
{
    for (int i = 0; i < COUNT(usual); i++) {
        pxf_image_desc input = sized(usual[i].format, 1920, 1080);
        char *plan = explain(*state, chain_of(*state, usual[i].text), &input, 1, PXF_REPORT_JSON);
        assert_in_range(occurrences(plan, "\"stages\""), 1, usual[i].most_passes);
        pxf_free(plan);
    }
}

static void explain_tells_stages_bytes_and_reasons(void **state)
{
    pxf_image_desc input = sized(PXF_FORMAT_GRAY, 100, 10);
    char *plan =
        explain(*state, chain_of(*state, "invert | adjust(5) | nlmeans"), &input, 1, PXF_REPORT_TEXT);
    assert_int_equal(occurrences(plan, "(matrix)"), 1);
    assert_non_null(
        strstr(plan, "reads 1000 bytes and writes 4000; ends because the next stage has a schedule"));
    assert_non_null(
        strstr(plan, "nlmeans\n  reads 4000 bytes and writes 1000; ends because it writes the output"));
    pxf_free(plan);
}

static void expect_source(pxf_context *context, pxf_chain chain, const pxf_image_desc inputs[2],
                          const char *source, const char *text, const char *changed)
{
    char *now = explain(context, chain, inputs, 2, PXF_REPORT_SOURCE);
    if (strcmp(now, source) != 0)
        fail_msg("%s: the code depends on %s", text, changed);
    pxf_free(now);
}

/* A filter, labelled, with what it must be told. */
static void stage_for(const pxf_filter_info *filter, char *text, size_t size)
{
    static const char *const needs[][2] = {
        {"blend", "in1"},
        {"convolve", "(1,1,1,1,1,1,1,1,1)"},
        {"crop", "4, 4, 100, 100"},
        {"lut", "tests/samples/warm.cube"},
        {"normalize", "0.5, 0.5"},
        {"overlay", "in1, 4, 4"},
        {"pad", "2000, 2000, 4, 4"},
        {"resize", "700, 400"},
        {"rotate", "10"},
        {"tonemap", "transfer=pq"},
        {"warp", "(1,0,0,0,1,0), 500, 500"},
    };
    const char *options = "";
    for (int i = 0; i < COUNT(needs); i++)
        options = strcmp(needs[i][0], filter->name) ? options : needs[i][1];
    snprintf(text, size, "%s@it(%s)", filter->name, options);
}

static void sizes_and_run_time_options_stay_out_of_the_code(void **state)
{
    const pxf_filter_info *filter;
    for (int f = 0; (filter = pxf_filter_get(NULL, f)); f++) {
        char text[STAGE_TEXT];
        stage_for(filter, text, sizeof text);
        pxf_chain chain = chain_of(*state, text);
        pxf_image_desc inputs[2] = {sized(PXF_FORMAT_NV12, 1600, 900), sized(PXF_FORMAT_NV12, 1600, 900)};
        char *source = explain(*state, chain, inputs, 2, PXF_REPORT_SOURCE);
        for (const pxf_option_info *option = filter->options; option < filter->options + filter->option_count;
             option++) {
            double now = 0;
            if (option->compiled || option->kind > PXF_OPTION_CHOICE)
                continue;
            OK(pxf_chain_get(*state, chain, "it", option->name, &now));
            double next = option->kind > PXF_OPTION_INTEGER ? 1
                          : isnan(now)                      ? 2
                          : now + 2 > option->max           ? now * 0.9
                                                            : now + 2;
            OK(pxf_chain_set(*state, chain, &(pxf_setting){"it", option->name, next}));
            expect_source(*state, chain, inputs, source, text, option->name);
        }
        inputs[0] = inputs[1] = sized(PXF_FORMAT_NV12, 1625, 913);
        expect_source(*state, chain, inputs, source, text, "the size");
        pxf_free(source);
    }
}

static void compile_passes(pxf_context *context, const char *text, const pxf_image_desc *inputs, int count,
                           int architecture)
{
    pxf_path library;
    if (pxf_nvrtc_find(&(pxf_target){architecture}, library) != PXF_OK) {
        print_message("%s\n", pxf_error_message());
        skip();
    }
    char *all = explain(context, chain_of(context, text), inputs, count, PXF_REPORT_SOURCE);
    for (char *pass = all, *next; pass; pass = next) {
        pxf_product product = {0};
        if ((next = strstr(pass, "\n// ==== pass")))
            *next++ = 0;
        if (pxf_nvrtc_compile_generated(NULL, library, architecture, pass, &product) != PXF_OK)
            fail_msg("'%s' for sm_%d: %s", text, architecture, pxf_error_message());
        pxf_product_free(&product);
    }
    pxf_free(all);
}

static void nvrtc_compiles_for_old_and_new_cards(void **state)
{
    static const int architectures[] = {75, 120};
    static const pxf_format formats[] = {PXF_FORMAT_NV12, PXF_FORMAT_RGBA, PXF_FORMAT_GRAY16,
                                         PXF_FORMAT_RGBPF16, PXF_FORMAT_RGB24};
    for (int i = 0; i < 2 * COUNT(usual); i++) {
        pxf_image_desc input = sized(usual[i / 2].format, 1920, 1080);
        compile_passes(*state, usual[i / 2].text, &input, 1, architectures[i % 2]);
    }
    for (int f = 0; pxf_filter_get(NULL, f); f++) {
        char text[STAGE_TEXT];
        pxf_image_desc input = sized(formats[f % COUNT(formats)], 1600, 900);
        stage_for(pxf_filter_get(NULL, f), text, sizeof text);
        compile_passes(*state, text, (pxf_image_desc[]){input, input}, 2, architectures[f % 2]);
    }
    OK(pxf_filter_load(*state, "tests/samples/shapes.c"));
    OK(pxf_filter_load(*state, "tests/samples/plain.c"));
    pxf_image_desc input = sized(PXF_FORMAT_RGBA, 1920, 1080);
    compile_passes(*state, "ripple | vignette | lean | trail | plain", &input, 1, architectures[0]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_chains_are_fused),
        cmocka_unit_test(explain_tells_stages_bytes_and_reasons),
        cmocka_unit_test(sizes_and_run_time_options_stay_out_of_the_code),
        cmocka_unit_test(nvrtc_compiles_for_old_and_new_cards),
    };
    return RUN_ON_CPU(tests, argc, argv);
}
