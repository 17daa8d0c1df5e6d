/* Many images, or many crops, in one call: each result is what a run of its own gives. */
#include "chains.h"
#include "draw.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 16, TENSOR_BYTES = 1 << 22 };

typedef struct trial {
    const char *text;
    int source_count, box_count;
    picture sources[MOST];
    pxf_box boxes[MOST];
} trial;

static void add_sources(trial *t, pxf_image_desc desc, int count)
{
    for (; count > 0; count--, t->source_count++)
        t->sources[t->source_count] = picture_random(&desc, 10, (uint64_t)t->source_count);
}

/* Boxes at multiples of `grain`; of one size unless that is 0. The first two touch opposite corners. */
static void add_boxes(trial *t, int count, int grain, int side, uint64_t seed)
{
    const pxf_image_desc *desc = &t->sources->desc;
    for (t->box_count = 0; t->box_count < count; t->box_count++) {
        pxf_box box = {0, 0, side ? side : 1 + random_below(&seed, desc->width),
                       side ? side : 1 + random_below(&seed, desc->height)};
        int room_x = desc->width - box.width, room_y = desc->height - box.height;
        if (t->box_count) {
            box.x = (t->box_count == 1 ? room_x : random_below(&seed, room_x + 1)) / grain * grain;
            box.y = (t->box_count == 1 ? room_y : random_below(&seed, room_y + 1)) / grain * grain;
        }
        t->boxes[t->box_count] = box;
    }
}

static void check_item(pxf_context *context, const trial *t, int item, char **next)
{
    const picture *source = &t->sources[t->source_count > 1 ? item : 0];
    const pxf_box *box = &t->boxes[item];
    char crop[64] = "", whole[CHAIN_TEXT + sizeof crop];
    if (t->box_count)
        snprintf(crop, sizeof crop, "crop(%d, %d, %d, %d) | ", box->x, box->y, box->width, box->height);
    snprintf(whole, sizeof whole, "%s%s", crop, t->text);
    picture wanted = picture_run(context, whole, source, 1), got = wanted;
    for (int p = 0; p < got.layout.planes; p++) {
        got.planes.data[p] = *next;
        got.planes.stride[p] = (ptrdiff_t)got.layout.row_bytes[p];
        *next += got.layout.row_bytes[p] * (size_t)got.layout.rows[p];
    }
    double difference = picture_difference(&got, &wanted);
    if (difference > picture_tolerance(&got))
        fail_msg("item %d is %g away from '%s' on %s", item, difference, whole, source->format->name);
    picture_free(&wanted);
}

/* Returns the launches that the batch took. */
static int check_batch(pxf_context *context, trial *t)
{
    pxf_image images[MOST];
    char *tensor = calloc(TENSOR_BYTES, 1), *next = tensor;
    for (int i = 0; i < t->source_count; i++)
        images[i] = picture_wrap(context, &t->sources[i]);
    pxf_batch batch = {images, t->source_count, t->boxes,       t->box_count,
                       tensor, TENSOR_BYTES,    PXF_MEMORY_HOST};
    uint64_t before = info_of(context).launches;
    OK(pxf_chain_run_batch(context, chain_of(context, t->text), &batch));
    int launches = (int)(info_of(context).launches - before);
    for (int i = 0; i < (t->box_count ? t->box_count : t->source_count); i++)
        check_item(context, t, i, &next);
    assert_int_equal(*next, 0);
    for (int i = 0; i < t->source_count; i++)
        picture_free(&t->sources[i]);
    free(tensor);
    return launches;
}

#define TENSOR "resize(24, 20, bilinear) | format(rgbpf32) | normalize(0.45, 0.225)"

static void crops_of_any_size_take_one_launch_a_pass(void **state)
{
    trial t = {TENSOR};
    add_sources(&t, sized(PXF_FORMAT_NV12, 201, 121), 1);
    add_boxes(&t, test_emulated() ? 3 : MOST, 2, 0, 1);
    assert_in_range(check_batch(*state, &t), 1, 2);
}

static void crops_on_every_format_and_method(void **state)
{
    static const char *const texts[] = {"resize(17, 9)", "resize(40, 31, bicubic) | gaussian(1)",
                                        "resize(8, 8, area) | median", "resize(20, 20, nearest)"};
    int step = test_emulated() ? 40 : strcmp(test_device(), "cpu") ? 5 : 1;
    for (int format = PXF_FORMAT_COUNT - 1; format > 0; format -= step) {
        trial t = {texts[format % COUNT(texts)]};
        add_sources(&t, sized((pxf_format)format, 90, 70), format % 2 ? 1 : 3);
        add_boxes(&t, 3, t.sources->format->chroma_x, 0, (uint64_t)format);
        check_batch(*state, &t);
    }
}

/* From an odd pixel, crop() moves chroma before the resize does; a box does both at once, and is sharper. */
static void odd_boxes_keep_chroma_in_place(void **state)
{
    pxf_image_desc desc = sized(PXF_FORMAT_YUV420P16, 64, 64);
    picture ramp = picture_create(&desc);
    for (int c = 0; c < 3; c++)
        for (int y = 0; y < picture_height(&ramp, c); y++)
            for (int x = 0; x < picture_width(&ramp, c); x++)
                picture_set(&ramp, c, x, y, 5000 + (c ? 2 : 1) * (300 * x + 200 * y) + (c ? 100 : 0));
    uint16_t planes[3][60][60];
    pxf_image image = picture_wrap(*state, &ramp);
    pxf_batch batch = {&image, 1, &(pxf_box){7, 13, 30, 20}, 1, planes, sizeof planes, PXF_MEMORY_HOST};
    OK(pxf_chain_run_batch(*state, chain_of(*state, "resize(60, 60, bilinear) | format(yuv444p16)"), &batch));
    for (int i = 8; i < 52; i++) {
        assert_true(abs(planes[0][i][i] -
                        (int)(5000 + 300 * (6.5 + (i + 0.5) / 2) + 200 * (12.5 + (i + 0.5) / 3))) <= 2);
        assert_true(abs(planes[1][i][i] - planes[0][i][i]) <= 2);
    }
    picture_free(&ramp);
}

static void crops_of_one_size_need_no_resize(void **state)
{
    trial t = {"sobel"};
    add_sources(&t, sized(PXF_FORMAT_RGB24, 90, 70), 1);
    add_boxes(&t, MOST, 1, 21, 2);
    assert_int_equal(check_batch(*state, &t), 1);

    for (int fields = 0; fields < (test_emulated() ? 0 : 2); fields++) {
        pxf_image_desc desc = sized(PXF_FORMAT_NV12, 90, 70);
        desc.fields = (pxf_fields)fields;
        t = (trial){"invert"};
        add_sources(&t, desc, 1);
        add_boxes(&t, MOST, 1, 21, 3);
        check_batch(*state, &t);
    }
}

static void unlike_sources_form_groups(void **state)
{
    trial t = {"resize(24, 20) | format(rgb24) | equalize"};
    for (int i = 0; i < 2; i++) {
        add_sources(&t, sized(PXF_FORMAT_RGB24, 50, 40), 2);
        add_sources(&t, sized(PXF_FORMAT_RGB24, 33, 61), 1);
    }
    check_batch(*state, &t);

    t = (trial){"gaussian(1)"};
    add_sources(&t, sized(PXF_FORMAT_GRAY, 50, 40), MOST);
    assert_int_equal(check_batch(*state, &t), 1);
}

static void random_chains_batch_as_they_run(void **state)
{
    int rounds = test_emulated() ? 1 : strcmp(test_device(), "cpu") ? 10 : 200;
    for (uint64_t seed = 1; rounds > 0;) {
        char text[CHAIN_TEXT];
        drawing chain = draw_chain(*state, &seed, NULL, 3, false);
        drawing_text(&chain, "", text);
        if (strstr(text, "in1"))
            continue;
        trial t = {text};
        add_sources(&t, chain.inputs[0], 3);
        check_batch(*state, &t);
        rounds--;
    }
}

static void wrong_batches_are_refused(void **state)
{
    pxf_image_desc desc = sized(PXF_FORMAT_GRAY, 20, 10);
    pxf_chain chain = chain_of(*state, "");
    pxf_image images[2];
    char tensor[400];
    for (int i = 0; i < 2; i++)
        OK(pxf_image_create(*state, &desc, &images[i]));
    const struct {
        pxf_batch batch;
        const char *words;
    } wrong[] = {
        {{images, 0, NULL, 0, tensor, 400}, "1 to"},
        {{images, 2, NULL, 0, tensor, 399}, "take 400 bytes"},
        {{images, 2, (pxf_box[3]){{0}}, 3, tensor, 400}, "1 source or 3"},
        {{images, 1, (pxf_box[]){{0, 0, 5, 5}, {16, 0, 5, 5}}, 2, tensor, 400}, "box 1"},
        {{images, 1, (pxf_box[]){{0, 0, 0, 5}}, 1, tensor, 400}, "box 0"},
        {{images, 1, (pxf_box[]){{9, 0, INT32_MAX, 5}}, 1, tensor, 400}, "box 0"},
        {{images, 1, (pxf_box[]){{0, 0, 5, 5}, {0, 0, 6, 5}}, 2, tensor, 400}, "one size"},
    };
    for (int i = 0; i < COUNT(wrong); i++)
        FAILS(pxf_chain_run_batch(*state, chain, &wrong[i].batch), PXF_ERROR_ARGUMENT, wrong[i].words);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crops_of_any_size_take_one_launch_a_pass),
        cmocka_unit_test(crops_on_every_format_and_method),
        cmocka_unit_test(odd_boxes_keep_chroma_in_place),
        cmocka_unit_test(crops_of_one_size_need_no_resize),
        cmocka_unit_test(unlike_sources_form_groups),
        cmocka_unit_test(random_chains_batch_as_they_run),
        cmocka_unit_test(wrong_batches_are_refused),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
