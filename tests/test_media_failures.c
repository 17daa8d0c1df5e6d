/* Fails each request of libpixfuse-media's main paths in turn. The work either gives the same files as ever,
 * or gives an error and leaves only whole ones. Nothing is leaked. Threads change which request has which
 * turn, and none of that depends on it. */
#include "inject.h"
#include "support.h"

#include "core/system.h"
#include "jit/system.h"

#include <pixfuse/media.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct work {
    const char *inputs[4], *output, *chain, *codec;
    bool replaces; /* the output is there before */
} work;

static const char precious[] = "what was there before";
static long errors;

static pxf_status run_alone(const pxf_file_batch *batch)
{
    pxf_context *context;
    pxf_chain chain;
    PXF_TRY(pxf_context_create(&batch->recipe.context, &context));
    pxf_status status = pxf_chain_create(context, batch->recipe.chain, &chain);
    if (status == PXF_OK)
        status = pxf_media_run(context, chain, &batch->job, NULL);
    pxf_context_destroy(context);
    return status;
}

static pxf_status attempt(const work *task)
{
    pxf_file_batch batch = {
        .recipe = {.context = {.device = test_device(), .threads = 2}, .chain = task->chain},
        .inputs = task->inputs,
        .job = {.input = task->inputs[0],
                .output = task->output,
                .write = {.codec = task->codec, .overwrite = task->replaces}}};
    while (task->inputs[batch.input_count])
        batch.input_count++;
    assert_int_equal(mkdir("out", 0700), 0);
    if (task->replaces)
        OK(pxf_file_write(task->output, precious, sizeof precious));
    (void)pxf_fail(PXF_OK, "%s", "");
    return batch.input_count > 1 ? pxf_media_run_batch(&batch) : run_alone(&batch);
}

typedef struct outputs {
    int count;
    uint64_t hashes[8];
} outputs;

static bool note_output(void *state, const char *path)
{
    outputs *found = state;
    pxf_text contents = {0};
    assert_true(found->count < COUNT(found->hashes));
    OK(pxf_file_read(path, SIZE_MAX, &contents));
    found->hashes[found->count++] = pxf_hash(contents.data, contents.length);
    pxf_text_free(&contents);
    return unlink(path) != 0;
}

/* Also removes them. A hidden file would keep the folder from going. */
static outputs take_outputs(void)
{
    outputs found = {0};
    pxf_path_search("out/*", note_output, &found);
    assert_int_equal(rmdir("out"), 0);
    return found;
}

static bool are_among(const outputs *some, const outputs *all)
{
    int matches = 0;
    for (int i = 0; i < all->count && matches < some->count; i++)
        matches += some->hashes[matches] == all->hashes[i];
    return matches == some->count;
}

/* NULL if nothing is. */
static const char *what_is_wrong(const work *task, pxf_status status, const outputs *wanted)
{
    const bool explained = *pxf_error_message();
    const outputs got = take_outputs();
    if (inject_leak())
        return inject_leak();
    if (status == PXF_OK)
        return got.count == wanted->count && are_among(&got, wanted) ? NULL : "other results";
    errors++;
    if (status <= PXF_END || !explained)
        return "an error with no cause";
    if (task->replaces)
        return got.count == 1 && got.hashes[0] == pxf_hash(precious, sizeof precious) ? NULL : "a lost file";
    return got.count < wanted->count && are_among(&got, wanted) ? NULL : "a partial file";
}

static void fail_each_request(const work *task)
{
    pxf_folder_remove("out");
    OK(attempt(task));
    const outputs wanted = take_outputs();
    assert_true(wanted.count > 0);
    bool failed = true;
    for (long turn = 0; failed; turn++) {
        inject_note_held();
        inject_after(turn / 2, turn % 2);
        const pxf_status status = attempt(task);
        failed = inject_stop();
        const char *wrong = what_is_wrong(task, status, &wanted);
        if (wrong)
            fail_msg("after request %ld (%s) failed%s: %s; %s", turn / 2, inject_victim(),
                     turn % 2 ? " for good" : "", wrong, pxf_error_message());
        assert_true(failed || (status == PXF_OK && turn > 10));
    }
}

#define TEST_OF(name, ...)                                                                                   \
    static void in_##name(void **state)                                                                      \
    {                                                                                                        \
        (void)state;                                                                                         \
        fail_each_request(&(work){__VA_ARGS__});                                                             \
    }
TEST_OF(a_still, {"1.png"}, "out/a.jpg", "invert")
TEST_OF(replacing_a_file, {"1.ppm"}, "out/a.tif", "", .replaces = true)
TEST_OF(a_clip, {"a.mp4"}, "out/a.mp4", "invert")
TEST_OF(a_clip_with_sound_to_convert, {"a.mkv"}, "out/a.mp4", "", .codec = "mpeg4")
TEST_OF(a_sequence, {"{frame}.png"}, "out/{frame}.pam", "")
TEST_OF(a_batch, {"1.png", "2.png", "3.png"}, "out/{name}.png", "invert")

static void make_input(const char *name, const char *codec, const char *frames, const char *sound)
{
    pxf_path ffmpeg;
    pxf_text log = {0};
    const char *source = sound ? "testsrc2=s=32x16:r=10:d=0.3[out0];sine=d=0.1[out1]" : "testsrc2=s=32x16";
    const char *argv[] = {ffmpeg,      "-nostdin",   "-f",        "lavfi", "-i",   source,
                          "-c:v",      codec,        "-frames:v", frames,  "-c:a", sound ? sound : "copy",
                          "-metadata", "title=Ours", name,        NULL};
    assert_true(pxf_executable_find("ffmpeg", ffmpeg));
    OK(pxf_spawn(argv, &log));
    pxf_text_free(&log);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_a_still),    cmocka_unit_test(in_replacing_a_file),
        cmocka_unit_test(in_a_clip),     cmocka_unit_test(in_a_clip_with_sound_to_convert),
        cmocka_unit_test(in_a_sequence), cmocka_unit_test(in_a_batch),
    };
    pxf_path folder;
    if (pxf_folder_create(folder) != PXF_OK || chdir(folder) != 0)
        return 1;
    pxf_media_silence();
    make_input("%d.png", "png", "3", NULL);
    make_input("1.ppm", "ppm", "1", NULL);
    make_input("a.mp4", "libx264", "3", "aac");
    make_input("a.mkv", "ffv1", "3", "pcm_s16le");
    const int status = RUN_ON_CPU(tests, argc, argv);
    pxf_folder_remove(folder);
    printf("Failed %ld allocations and %ld thread starts; %ld gave an error\n", inject_count(REQUEST_MEMORY),
           inject_count(REQUEST_THREAD), errors);
    return status;
}
