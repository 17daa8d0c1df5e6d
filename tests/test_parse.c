/* A chain's text: what it may look like, what is refused and how, and its limits. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const pxf_image_desc small = {.format = PXF_FORMAT_RGB24, .width = 20, .height = 12};

static void spellings_mean_the_same(void **state)
{
    static const char *const pairs[][2] = {
        {"gaussian(2)|invert", " \tgaussian ( sigma = 2.0f , )\r\n|\n invert() "},
        {"gaussian(2)|invert", "\xef\xbb\xbfgaussian\xc2\xa0(2)\xc2\xa0|\xc2\xa0invert\xc2\xa0"},
        {"gaussian(2)", "in0 | gaussian@soft((1 + 7) / 2 - -2 * -1)"},
        {"gaussian(0.5)", "gaussian(+.5e0)"},
        {"resize(10, 6, area)", "resize(method=\"AREA\", height=6, width=auto)"},
        {"format(gray16)", "format( \"gray16le\" )"},
        {"warp((1, 0, 2, 0, 1, 3))", "warp([[1, 0, 2], [0, 1, 3]], inverse=false)"},
        {"knn(map=true)", "knn(map=True)"},
        {"invert | blend([in0 | invert | box])", "invert | blend([box])"},
        {"", "in0"},
    };
    picture input = picture_random(&small, 10, 1);
    for (int i = 0; i < COUNT(pairs); i++) {
        picture a = picture_run(*state, pairs[i][0], &input, 1),
                b = picture_run(*state, pairs[i][1], &input, 1);
        if (picture_difference(&a, &b) != 0)
            fail_msg("'%s' differs from '%s'", pairs[i][1], pairs[i][0]);
        picture_free(&a);
        picture_free(&b);
    }
    picture_free(&input);
}

static void mistakes_are_named_and_placed(void **state)
{
    static const struct {
        const char *text, *words;
        int column;
    } mistakes[] = {
        {"invert | gausian(2)", "'gaussian'", 10},
        {"gaussian(sigam=2)", "'sigma'", 10},
        {"resize(9, method=lanzcos)", "'lanczos'", 18},
        {"format(rgb23)", "'rgb24'", 8},
        {"gaussian(-1)", "from 0 to", 10},
        {"box(1.5)", "whole number", 5},
        {"gaussian(1, 2)", "too many", 13},
        {"gaussian(1, sigma=2)", "twice", 13},
        {"resize(width=9, 5)", "without a name", 17},
        {"gaussian(2", "')'", 11},
        {"gaussian=2", "parentheses", 9},
        {"invert, flip", "'|'", 7},
        {"invert |", "name of a filter", 9},
        {"resize(1280x720)", "write a size as", 8},
        {"scale(2)", "'resize'", 1},
        {"qqq", "'pixfuse filters'", 1},
        {"gaussian(1e999)", "not a number", 10},
        {"gaussian(1/0)", "divides by zero", 10},
        {"gaussian(nan)", "expected a number", 10},
        {"resize", "width", 1},
        {"flip | rotate", "'degrees'", 8},
        {"lut('a.cube')", "double quotes", 5},
        {"lut(\"a.cube)", "closing quote", 5},
        {"blend(in9)", "in0 to in7", 7},
        {"blend([invert)", "']'", 14},
        {"flip@a | flip@a", "twice", 15},
        {"flip@", "label", 6},
        {"convolve((1, 2))", "square", 1},
        {"warp((1, 2, 0, 2, 4, 0))", "no inverse", 1},
        {"normalize((1, 2), 1)", "three", 1},
        {"pad(color=(1, 2, 3, 4, 5))", "color", 1},
        {"invert |\n  \xc3\xa9t\xc3\xa9", "unknown filter", 3},
        /* These depend on the input. */
        {"invert | crop(15, 0, 10, 5)", "not inside the 20x12", 10},
        {"pad(5, 5)", "not inside", 1},
        {"flip | blend(in1)", "in1, but has 1 input", 8},
        {"blend([invert | crop(30)])", "crop", 17},
        {"resize(5, 5) | split", "resize(5, 5)]", 16},
    };
    for (int i = 0; i < COUNT(mistakes); i++) {
        pxf_chain chain = {0};
        pxf_image_desc output;
        char place[32];
        pxf_status status = pxf_chain_create(*state, mistakes[i].text, &chain);
        if (status == PXF_OK)
            status = pxf_chain_output(*state, chain, &small, 1, &output);
        snprintf(place, sizeof place, "^ column %d", mistakes[i].column);
        FAILS(status, PXF_ERROR_CHAIN, mistakes[i].words);
        assert_string_equal(strrchr(pxf_error_message(), '^'), place);
        OK(pxf_chain_destroy(*state, chain));
    }
}

/* Parses and plans: head, `count` of `open`, middle, `count` of `close`, tail. */
static pxf_status plan_repeated(pxf_context *context, const char *const parts[5], int count)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    assert_non_null(stream);
    for (int p = 0; p < 5; p++)
        for (int i = 0; i < (p % 2 ? count : 1); i++)
            fputs(parts[p], stream);
    fclose(stream);
    pxf_chain chain = {0};
    pxf_image_desc output;
    pxf_status status = pxf_chain_create(context, text, &chain);
    if (status == PXF_OK)
        status = pxf_chain_output(context, chain, &small, 1, &output);
    pxf_chain_destroy(context, chain);
    free(text);
    return status;
}

static void limits_are_high_and_firm(void **state)
{
    static const struct {
        const char *parts[5], *words;
        int allowed, refused;
    } limits[] = {
        {{"", "unsharp | ", "flip", "", ""}, "at most 256 stages", 255, 256},
        {{"", "blend([", "flip", "])", ""}, "nest at most", 31, 10000},
        {{"gaussian(", "(", "1", ")", ")"}, "nest at most", 30, 10000},
        {{"gaussian(", "--", "1", "", ")"}, "nest at most", 10, 10000},
        {{"gaussian(", "1+", "1", "", ")"}, "nest at most", 30, 10000},
        {{"convolve((", "1,", "1", "", "))"}, "odd side", 129 * 129 - 1, 131 * 131 - 1},
        {{"", " ", "flip", "", ""}, "bytes", 1000000, 1 << 20},
        {{"", "nlmeans(frames=1) | ", "flip", "", ""}, "frames ahead", 4, 33},
    };
    for (int i = 0; i < COUNT(limits); i++) {
        OK(plan_repeated(*state, limits[i].parts, limits[i].allowed));
        FAILS(plan_repeated(*state, limits[i].parts, limits[i].refused), PXF_ERROR_CHAIN, limits[i].words);
    }
    FAILS(plan_repeated(*state, limits[7].parts, 32), PXF_ERROR_LIMIT, "expands");
    FAILS(plan_repeated(*state, (const char *[]){"resize(4000000, 4000000)", "", "", "", ""}, 0),
          PXF_ERROR_LIMIT, "past the limit");
}

/* Cut short or with one byte changed, a chain is still either taken or refused as a chain. */
static void damaged_chains_are_refused_cleanly(void **state)
{
    static const char whole[] =
        "in0|resize@r(9,fit=pad,color=[1,2*3])|blend([format(\"nv12\")|knn(map=true)],-.5)";
    static const char damage[] = "\0()[]|@,=\"<-9e \x80\xc2";
    for (size_t at = 0; at < strlen(whole); at++)
        for (size_t k = 0; k < sizeof damage - 1; k++) {
            char text[sizeof whole];
            memcpy(text, whole, sizeof whole);
            text[at] = damage[k];
            pxf_status status = plan_repeated(*state, (const char *[]){text, "", "", "", ""}, 0);
            if (status != PXF_OK)
                FAILS(status, PXF_ERROR_CHAIN, "^ column");
        }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_mean_the_same),
        cmocka_unit_test(mistakes_are_named_and_placed),
        cmocka_unit_test(limits_are_high_and_firm),
        cmocka_unit_test(damaged_chains_are_refused_cleanly),
    };
    return RUN_ON_CPU(tests, argc, argv);
}
