/* Push, pull and flush: every frame comes out once, in order, made from the right neighbours. */
#include "chains.h"

#include <stdio.h>

enum { MOST_FRAMES = 12 };

typedef struct clip {
    int count;
    picture frames[MOST_FRAMES];
} clip;

/* From frame `change` on, the size is another. */
static clip make_clip(int count, int change)
{
    clip made = {count};
    for (int i = 0; i < count; i++) {
        pxf_image_desc desc = sized(PXF_FORMAT_GRAY, i < change ? 24 : 31, 16);
        made.frames[i] = picture_random(&desc, 10, (uint64_t)i);
    }
    return made;
}

static void free_clip(clip *frames)
{
    while (frames->count > 0)
        picture_free(&frames->frames[--frames->count]);
}

static int64_t stamp_of(int frame)
{
    return ((int64_t)1 << 40) - (int64_t)1001 * frame;
}

static void drain(pxf_context *context, pxf_chain chain, pxf_status end, clip *out)
{
    for (;;) {
        pxf_image dst = {0};
        int64_t stamp;
        pxf_status status = pxf_chain_pull(context, chain, &dst, &stamp);
        if (status == end)
            return;
        OK(status);
        assert_in_range(out->count, 0, MOST_FRAMES - 1);
        assert_true(stamp == stamp_of(out->count));
        out->frames[out->count++] = picture_take(context, dst);
    }
}

/* Each frame is pushed from a copy that is freed at once. */
static clip play(pxf_context *context, pxf_chain chain, const picture *frames, int count)
{
    clip out = {0};
    int latency;
    OK(pxf_chain_latency(context, chain, &latency));
    for (int i = 0; i < count; i++) {
        picture copy = picture_run(context, "", &frames[i], 1);
        pxf_image src = picture_wrap(context, &copy);
        OK(pxf_chain_push(context, chain, &src, 1, stamp_of(i)));
        if (i >= latency)
            FAILS(pxf_chain_push(context, chain, &src, 1, 0), PXF_AGAIN, "");
        OK(pxf_image_destroy(context, src));
        picture_free(&copy);
        drain(context, chain, PXF_AGAIN, &out);
        assert_int_equal(out.count, i < latency ? 0 : i + 1 - latency);
    }
    OK(pxf_chain_flush(context, chain));
    drain(context, chain, PXF_END, &out);
    assert_int_equal(out.count, count);
    return out;
}

static void expect_frames(const picture *got, const clip *wanted, double tolerance)
{
    for (int i = 0; i < wanted->count; i++)
        assert_true(picture_difference(&got[i], &wanted->frames[i]) <= tolerance);
}

#define TEMPORAL "nlmeans(40, 3, 3, frames=2)"

static void every_frame_comes_out_once(void **state)
{
    clip in = make_clip(7, 7);
    size_t resting = info_of(*state).bytes_in_use;
    pxf_chain plain = chain_of(*state, "invert"), temporal = chain_of(*state, TEMPORAL);
    for (int count = 0; count <= in.count; count++) {
        clip out = play(*state, temporal, in.frames, count);
        free_clip(&out);
    }
    clip out = play(*state, plain, in.frames, in.count);
    for (int i = 0; i < in.count; i++)
        expect_result(*state, out.frames[i], "invert", &in.frames[i], 0);
    OK(pxf_chain_destroy(*state, plain));
    OK(pxf_chain_destroy(*state, temporal));
    assert_int_equal(info_of(*state).bytes_in_use, resting);
    free_clip(&in);
}

static void a_change_of_size_parts_two_clips(void **state)
{
    clip in = make_clip(9, 4);
    pxf_chain chain = chain_of(*state, TEMPORAL);
    clip whole = play(*state, chain, in.frames, 9);
    clip first = play(*state, chain, in.frames, 4), second = play(*state, chain, in.frames + 4, 5);
    expect_frames(whole.frames, &first, 0);
    expect_frames(whole.frames + 4, &second, 0);
    free_clip(&first);
    free_clip(&second);
    free_clip(&whole);
    free_clip(&in);
}

/* Neighbours pass through the stages before, each with its own number, which `noise` shows. */
static void one_chain_equals_its_stages_in_turn(void **state)
{
    static const char *const stages[] = {"format(grayf32) | noise(5)", TEMPORAL,
                                         "nlmeans(40, 3, 3, frames=1)"};
    char text[200];
    snprintf(text, sizeof text, "%s | %s | %s", stages[0], stages[1], stages[2]);
    clip now = make_clip(9, 9), whole = play(*state, chain_of(*state, text), now.frames, now.count);
    for (int i = 0; i < COUNT(stages); i++) {
        clip next = play(*state, chain_of(*state, stages[i]), now.frames, now.count);
        free_clip(&now);
        now = next;
    }
    expect_frames(whole.frames, &now, 1e-5);
    free_clip(&whole);
    free_clip(&now);
}

static void a_reset_forgets_the_clip(void **state)
{
    clip in = make_clip(5, 5);
    pxf_chain chain = chain_of(*state, TEMPORAL), counting = chain_of(*state, "noise");
    clip before = play(*state, chain, in.frames, 5), noisy = play(*state, counting, in.frames, 5);
    pxf_image stray = picture_wrap(*state, &in.frames[3]);
    OK(pxf_chain_push(*state, chain, &stray, 1, 0));
    OK(pxf_chain_reset(*state, chain, 0));
    clip after = play(*state, chain, in.frames, 5);
    expect_frames(after.frames, &before, 0);

    OK(pxf_chain_reset(*state, counting, 3));
    clip resumed = play(*state, counting, in.frames + 3, 2);
    expect_frames(noisy.frames + 3, &resumed, 0);
    clip *all[] = {&in, &before, &noisy, &after, &resumed};
    for (int i = 0; i < COUNT(all); i++)
        free_clip(all[i]);
}

static void a_refused_pull_keeps_its_frame(void **state)
{
    clip in = make_clip(2, 1);
    pxf_chain chain = chain_of(*state, "invert");
    pxf_image src = picture_wrap(*state, &in.frames[0]), wrong = picture_wrap(*state, &in.frames[1]),
              dst = {0};
    OK(pxf_chain_push(*state, chain, &src, 1, 0));
    FAILS(pxf_chain_pull(*state, chain, &wrong, NULL), PXF_ERROR_ARGUMENT, "24x16");
    OK(pxf_chain_pull(*state, chain, &dst, NULL));
    expect_result(*state, picture_take(*state, dst), "invert", &in.frames[0], 0);
    free_clip(&in);
}

static void a_prepared_clip_compiles_nothing(void **state)
{
    clip in = make_clip(6, 6), copied = play(*state, chain_of(*state, ""), in.frames, 1);
    pxf_chain chain = chain_of(*state, "flip | nlmeans(40, 3, 5, frames=2)");
    OK(pxf_chain_prepare(*state, chain, &in.frames->desc, 1, NULL, NULL));
    uint64_t compiles = info_of(*state).compiles;
    clip out = play(*state, chain, in.frames, in.count);
    assert_int_equal(info_of(*state).compiles, compiles);
    free_clip(&copied);
    free_clip(&out);
    free_clip(&in);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prepared_clip_compiles_nothing),
        cmocka_unit_test(every_frame_comes_out_once),
        cmocka_unit_test(a_change_of_size_parts_two_clips),
        cmocka_unit_test(one_chain_equals_its_stages_in_turn),
        cmocka_unit_test(a_reset_forgets_the_clip),
        cmocka_unit_test(a_refused_pull_keeps_its_frame),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
