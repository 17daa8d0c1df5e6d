/* Copies between the host and the device, of every layout and around the sizes at which their path changes.
 */
#include "support.h"

#include <stdlib.h>
#include <string.h>

/* Rows in a larger block, whose other bytes must stay as they are. */
typedef struct rows {
    uint8_t *block;
    size_t bytes;
    pxf_planes planes;
} rows;

static rows lay_out(uint8_t *block, int width, int height, int padding, bool falling)
{
    ptrdiff_t stride = width + padding;
    uint8_t *first = block + 1 + (falling ? stride * (height - 1) : 0);
    return (rows){
        block, (size_t)(stride * height) + 2, {.data = {first}, .stride = {falling ? -stride : stride}}};
}

static void round_trip(pxf_context *context, int width, int height, int layout, uint8_t *from, uint8_t *to)
{
    pxf_image_desc desc = {PXF_FORMAT_GRAY, width, height};
    rows src = lay_out(from, width, height, layout & 1 ? 3 : 0, layout & 2),
         dst = lay_out(to, width, height, layout & 4 ? 5 : 0, layout & 1);
    for (size_t i = 0; i < src.bytes; i++)
        src.block[i] = (uint8_t)(1 + (i + (size_t)layout) % 251);
    memset(dst.block, 0, dst.bytes);

    pxf_image whole, view, tight;
    pxf_planes planes;
    OK(pxf_image_create(context, &(pxf_image_desc){PXF_FORMAT_GRAY, width + 7, height + 2}, &whole));
    OK(pxf_image_describe(context, whole, NULL, &planes, NULL));
    planes = lay_out(planes.data[0], width, height, layout & 2 ? 7 : 0, layout & 4).planes;
    OK(pxf_image_wrap(context, &desc, &planes, PXF_MEMORY_DEVICE, &view));
    OK(pxf_image_create(context, &desc, &tight));
    OK(pxf_image_upload(context, view, &src.planes));
    OK(pxf_image_copy(context, view, tight));
    OK(pxf_image_download(context, layout % 3 ? tight : view, &dst.planes));
    for (ptrdiff_t y = 0; y < height; y++) {
        uint8_t *row = (uint8_t *)dst.planes.data[0] + y * dst.planes.stride[0];
        assert_true(memcmp(row, (uint8_t *)src.planes.data[0] + y * src.planes.stride[0], (size_t)width) ==
                    0);
        memset(row, 0, (size_t)width);
    }
    assert_true(!dst.block[0] && memcmp(dst.block, dst.block + 1, dst.bytes - 1) == 0);
    OK(pxf_image_destroy(context, whole));
    OK(pxf_image_destroy(context, view));
    OK(pxf_image_destroy(context, tight));
}

static void every_layout_survives_a_round_trip(void **state)
{
    static const int sizes[][2] = {{1, 1}, {1, 3000}, {257, 255}, {1000, 700}, {4194000, 2}, {4099, 4500}};
    const size_t room = 19 << 20;
    for (int pinned = 0; pinned < 2; pinned++) {
        void *memory = pinned ? NULL : malloc(2 * room);
        if (pinned)
            OK(pxf_host_allocate(*state, 2 * room, &memory));
        for (int i = 0; i < COUNT(sizes); i++)
            for (int layout = 0; layout < 8; layout += i > 3 && strcmp(test_device(), "cuda") != 0 ? 5 : 1)
                round_trip(*state, sizes[i][0], sizes[i][1], layout, memory, (uint8_t *)memory + room);
        if (pinned)
            pxf_host_free(*state, memory);
        else
            free(memory);
    }
}

static void a_row_with_room_to_spare_shows_no_earlier_image(void **state)
{
    enum { WIDTH = 37, HEIGHT = 23, ROW = 2 * (WIDTH + 1) };
    static uint8_t secret[HEIGHT][ROW], gray[HEIGHT][WIDTH];
    memset(secret, 0xa5, sizeof secret);
    pxf_chain chain;
    pxf_image source;
    OK(pxf_chain_create(*state, "format(uyvy422)", &chain));
    OK(pxf_image_wrap(*state, &(pxf_image_desc){PXF_FORMAT_GRAY, WIDTH, HEIGHT},
                      &(pxf_planes){.data = {gray}}, PXF_MEMORY_HOST, &source));
    for (int batch = 0; batch < 2; batch++) {
        uint8_t got[HEIGHT][ROW] = {{0}};
        pxf_image earlier, result = {0};
        OK(pxf_image_create(*state, &(pxf_image_desc){PXF_FORMAT_GRAY, ROW, HEIGHT}, &earlier));
        OK(pxf_image_upload(*state, earlier, &(pxf_planes){.data = {secret}}));
        OK(pxf_image_destroy(*state, earlier));
        if (batch) {
            OK(pxf_chain_run_batch(*state, chain,
                                   &(pxf_batch){&source, 1, NULL, 0, got, sizeof got, PXF_MEMORY_HOST}));
        } else {
            OK(pxf_chain_run(*state, chain, source, &result));
            OK(pxf_image_download(*state, result, &(pxf_planes){.data = {got}}));
            OK(pxf_image_destroy(*state, result));
        }
        for (int y = 0; y < HEIGHT; y++) {
            assert_int_equal(got[y][ROW - 2], 128);
            assert_int_equal(got[y][ROW - 1], 0);
        }
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_survives_a_round_trip),
        cmocka_unit_test(a_row_with_room_to_spare_shows_no_earlier_image),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
