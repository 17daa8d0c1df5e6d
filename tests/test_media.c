/* <pixfuse/media.h> as a program uses it: frame by frame. The command's tests cover the kinds of file. */
#include "media_config.h"
#include "support.h"

#include <math.h>
#include <pixfuse/media.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FRAMES = 12 };

static const pxf_image_desc clip_desc = {.format = PXF_FORMAT_YUV420P, .width = 34, .height = 18};

static void assert_image_is(pxf_context *context, pxf_image image, const picture *expected)
{
    picture result = picture_create(&expected->desc);
    OK(pxf_image_download(context, image, &result.planes));
    assert_true(picture_difference(&result, expected) == 0);
    picture_free(&result);
}

static void assert_frame_is(pxf_context *context, const pxf_media_frame *frame, int number)
{
    picture expected = picture_random(&clip_desc, 20, number + 1);
    assert_image_is(context, frame->image, &expected);
    picture_free(&expected);
}

static pxf_writer *write_frames(pxf_context *context, const char *path)
{
    if (!PXF_WITH_FFMPEG)
        skip();
    pxf_writer *writer;
    OK(pxf_writer_open(context, path, &(pxf_writer_options){.rate = 10, .quality = 100}, &writer));
    for (int i = 0; i < FRAMES; i++) {
        picture frame = picture_random(&clip_desc, 20, i + 1);
        pxf_image image = picture_wrap(context, &frame);
        OK(pxf_writer_write(writer, &(pxf_media_frame){.image = image}));
        OK(pxf_image_destroy(context, image));
        picture_free(&frame);
    }
    return writer;
}

static void write_clip(pxf_context *context, const char *path)
{
    pxf_writer *writer = write_frames(context, path);
    OK(pxf_writer_finish(writer));
    pxf_writer_close(writer);
}

static void an_image_is_saved_and_loaded(void **state)
{
    picture original =
        picture_random(&(pxf_image_desc){.format = PXF_FORMAT_RGBA64, .width = 9, .height = 5}, 20, 1);
    pxf_image image = picture_wrap(*state, &original), loaded;
    OK(pxf_image_save(*state, image, "a.pam", NULL));
    FAILS(pxf_image_save(*state, image, "a.pam", NULL), PXF_ERROR_FILE, "exists");
    OK(pxf_image_load(*state, "a.pam", NULL, &loaded));
    assert_image_is(*state, loaded, &original);
    assert_int_equal(unlink("a.pam"), 0);
    FAILS(pxf_image_load(*state, "a.pam", NULL, &loaded), PXF_ERROR_FILE, "a.pam");
    picture_free(&original);
}

static void frames_come_back_in_order_and_are_only_lent(void **state)
{
    write_clip(*state, "a.mkv");
    pxf_reader *reader;
    OK(pxf_reader_open(*state, "a.mkv", NULL, &reader));
    const pxf_media_info *info = pxf_reader_info(reader);
    assert_true(info->kind == PXF_MEDIA_VIDEO && info->rate == 10 && info->desc.width == clip_desc.width);
    pxf_media_frame frame, first;
    OK(pxf_reader_read(reader, &first));
    for (int i = 1; i < FRAMES; i++) {
        OK(pxf_reader_read(reader, &frame));
        assert_true(fabs(frame.time - i / 10.0) < 1e-9);
        assert_frame_is(*state, &frame, i);
    }
    FAILS(pxf_image_describe(*state, first.image, NULL, NULL, NULL), PXF_ERROR_HANDLE, "");
    assert_int_equal(pxf_reader_read(reader, &first), PXF_END);
    assert_frame_is(*state, &frame, FRAMES - 1);
    pxf_reader_close(reader);
    assert_int_equal(unlink("a.mkv"), 0);
}

static void a_seek_finds_the_frame(void **state)
{
    write_clip(*state, "a.mkv");
    pxf_reader *reader;
    pxf_media_frame frame;
    OK(pxf_reader_open(*state, "a.mkv", NULL, &reader));
    OK(pxf_reader_seek(reader, 99));
    assert_int_equal(pxf_reader_read(reader, &frame), PXF_END);
    for (int i = FRAMES - 1; i >= 0; i -= 4) {
        OK(pxf_reader_seek(reader, i / 10.0 - 0.05));
        OK(pxf_reader_read(reader, &frame));
        assert_frame_is(*state, &frame, i);
    }
    pxf_reader_close(reader);
    assert_int_equal(unlink("a.mkv"), 0);
}

static void a_writer_that_is_not_finished_leaves_nothing(void **state)
{
    pxf_writer_close(write_frames(*state, "a.mkv"));
    assert_int_not_equal(access("a.mkv", F_OK), 0);
}

static void count_frame(void *count, const pxf_job_report *report)
{
    *(_Atomic int64_t *)count = report->frames;
}

static bool after_three_frames(void *count)
{
    return *(_Atomic int64_t *)count >= 3;
}

static void a_job_can_be_cancelled_and_run_again(void **state)
{
    write_clip(*state, "a.y4m");
    pxf_chain chain;
    _Atomic int64_t count = 0;
    OK(pxf_chain_create(*state, "", &chain));
    pxf_job job = {.input = "a.y4m",
                   .output = "b.mkv",
                   .write.hooks = {.cancelled = after_three_frames, .user = (void *)&count},
                   .progress = count_frame,
                   .user = (void *)&count};
    FAILS(pxf_media_run(*state, chain, &job, NULL), PXF_ERROR_FILE, "interrupted");
    assert_true(count == 3 && access("b.mkv", F_OK) != 0);

    pxf_job_report report;
    pxf_difference difference;
    job.write.hooks.cancelled = NULL;
    OK(pxf_media_run(*state, chain, &job, &report));
    assert_true(report.frames == FRAMES && report.fraction > 0.99);
    OK(pxf_media_compare(*state, "a.y4m", "b.mkv", NULL, &difference, NULL));
    assert_true(difference.largest == 0);
    assert_int_equal(unlink("a.y4m") | unlink("b.mkv"), 0);
}

static void misuse_is_refused(void **state)
{
    pxf_reader *reader;
    pxf_writer *writer;
    FAILS(pxf_reader_open(*state, NULL, NULL, &reader), PXF_ERROR_ARGUMENT, "NULL");
    FAILS(pxf_reader_open(*state, "a.ppm", &(pxf_reader_options){.start = NAN}, &reader), PXF_ERROR_ARGUMENT,
          "start");
    FAILS(pxf_writer_open(*state, "a.ppm", &(pxf_writer_options){.quality = 101}, &writer),
          PXF_ERROR_ARGUMENT, "quality");
    OK(pxf_writer_open(*state, "a.ppm", NULL, &writer));
    FAILS(pxf_writer_write(writer, &(pxf_media_frame){.image = {12345}}), PXF_ERROR_HANDLE, "");
    FAILS(pxf_writer_finish(writer), PXF_ERROR_ARGUMENT, "no frames");
    pxf_writer_close(writer);
    pxf_reader_close(NULL);
    pxf_writer_close(NULL);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_image_is_saved_and_loaded),
        cmocka_unit_test(frames_come_back_in_order_and_are_only_lent),
        cmocka_unit_test(a_seek_finds_the_frame),
        cmocka_unit_test(a_writer_that_is_not_finished_leaves_nothing),
        cmocka_unit_test(a_job_can_be_cancelled_and_run_again),
        cmocka_unit_test(misuse_is_refused),
    };
    char folder[] = "/tmp/pixfuse-test-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    pxf_media_silence();
    int failures = RUN_ON_DEVICES(tests, argc, argv);
    return rmdir(folder) != 0 || failures; /* the tests leave it empty */
}
