/* Format names and layouts, which need no device. */
#include "support.h"

static void every_name_parses_back(void **state)
{
    (void)state;
    pxf_format parsed;
    for (pxf_format f = PXF_FORMAT_NONE + 1; f < PXF_FORMAT_COUNT; f++) {
        OK(pxf_format_parse(pxf_format_describe(f)->name, &parsed));
        assert_int_equal(parsed, f);
    }
    OK(pxf_format_parse("yuv420p10le", &parsed));
    assert_int_equal(parsed, PXF_FORMAT_YUV420P10);
    FAILS(pxf_format_parse("nv21", &parsed), PXF_ERROR_ARGUMENT, "nv21");
    FAILS(pxf_format_parse("yuv420", &parsed), PXF_ERROR_ARGUMENT, "did you mean 'yuv420p'");
}

static void odd_sizes_round_chroma_up(void **state)
{
    (void)state;
    pxf_layout layout;
    OK(pxf_image_layout(&(pxf_image_desc){.format = PXF_FORMAT_YUV420P, .width = 161, .height = 121},
                        &layout));
    assert_int_equal(layout.row_bytes[1], 81);
    assert_int_equal(layout.rows[2], 61);
    assert_int_equal(layout.bytes, 161 * 121 + 2 * 81 * 61);
    OK(pxf_image_layout(&(pxf_image_desc){.format = PXF_FORMAT_YUYV422, .width = 3, .height = 2}, &layout));
    assert_int_equal(layout.row_bytes[0], 8);
}

static void impossible_images_are_refused(void **state)
{
    (void)state;
    pxf_layout layout;
    pxf_image_desc desc = {.format = PXF_FORMAT_GRAY, .width = 100000, .height = 100000};
    FAILS(pxf_image_layout(&desc, &layout), PXF_ERROR_LIMIT, "100000x100000");
    desc.width = 0;
    FAILS(pxf_image_layout(&desc, &layout), PXF_ERROR_ARGUMENT, "0x100000");
    desc.width = 1;
    desc.bits = 12;
    FAILS(pxf_image_layout(&desc, &layout), PXF_ERROR_ARGUMENT, "12-bit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_parses_back),
        cmocka_unit_test(odd_sizes_round_chroma_up),
        cmocka_unit_test(impossible_images_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
