/* The media library's own threads, for ThreadSanitizer above all. That cannot see how FFmpeg's and libvips'
 * threads keep order, so the files are of kinds that start none. */
#include "chains.h"
#include "media_config.h"

#include <pixfuse/media.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FILES = 6, THREADS = 3 };

typedef char name[32];

static void write_file(pxf_context *context, const char *path, pxf_format format, int frames, int seed)
{
    const pxf_image_desc desc = sized(format, 24, 16);
    pxf_writer *writer;
    OK(pxf_writer_open(context, path, NULL, &writer));
    for (int i = 0; i < frames; i++) {
        picture frame = picture_random(&desc, 20, (uint64_t)seed * frames + i);
        const pxf_image image = picture_wrap(context, &frame);
        OK(pxf_writer_write(writer, &(pxf_media_frame){.image = image}));
        OK(pxf_image_destroy(context, image));
        picture_free(&frame);
    }
    OK(pxf_writer_finish(writer));
    pxf_writer_close(writer);
}

static pxf_status count_file(void *count, const pxf_file_result *result)
{
    ++*(int *)count;
    return result->status;
}

/* Each file of a batch must equal what it gives alone. Removes the files. */
static void compare_batch(pxf_context *context, const char *kind, pxf_format format, int frames,
                          const char *text)
{
    name inputs[FILES], output, alone;
    const char *list[FILES];
    int finished = 0;
    for (int i = 0; i < FILES; i++) {
        snprintf(inputs[i], sizeof(name), "%d.%s", i, kind);
        write_file(context, list[i] = inputs[i], format, frames, i);
    }
    OK(pxf_media_run_batch(
        &(pxf_file_batch){.recipe = {.context = {.device = test_device(), .threads = THREADS}, .chain = text},
                          .inputs = list,
                          .input_count = FILES,
                          .job = {.output = "out-{name}.{ext}", .user = &finished},
                          .finished = count_file}));
    assert_int_equal(finished, FILES);
    snprintf(alone, sizeof alone, "alone.%s", kind);
    for (int i = 0; i < FILES; i++) {
        pxf_difference difference;
        int64_t compared;
        snprintf(output, sizeof output, "out-%d.%s", i, kind);
        OK(pxf_media_run(context, chain_of(context, text), &(pxf_job){.input = inputs[i], .output = alone},
                         NULL));
        OK(pxf_media_compare(context, output, alone, NULL, &difference, &compared));
        assert_true(difference.largest == 0 && compared == frames);
        assert_int_equal(unlink(inputs[i]) || unlink(output) || unlink(alone), 0);
    }
}

static void a_batch_of_stills(void **state)
{
    compare_batch(*state, "ppm", PXF_FORMAT_RGB24, 1, "gaussian(1)");
}

static void clips_alone_and_in_a_batch(void **state)
{
    if (!PXF_WITH_FFMPEG)
        skip();
    compare_batch(*state, "y4m", PXF_FORMAT_YUV420P, 20, "nlmeans(patch=3, search=3, frames=1)");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_batch_of_stills),
                                       cmocka_unit_test(clips_alone_and_in_a_batch)};
    char folder[] = "/tmp/pixfuse-test-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    const int status = RUN_ON_CPU(tests, argc, argv);
    return rmdir(folder) != 0 || status;
}
