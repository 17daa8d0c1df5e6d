/* Fails each request of the main paths in turn. The call that meets the failure either goes on, or gives an
 * error and works when it is made again. Either way the results are the same, and nothing is leaked. */
#include "chains.h"
#include "inject.h"

#include "jit/system.h"

#include <pixfuse/kernel.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WIDTH = 48, HEIGHT = 34 };

typedef struct trial {
    pxf_context *context;
    uint8_t input[WIDTH * HEIGHT * 4];
    uint8_t results[4][WIDTH * HEIGHT * 4];
} trial;

static long errors;

static bool must_repeat(pxf_status status, const char *call)
{
    if (status <= PXF_END)
        return false;
    if (!inject_stop() || !*pxf_error_message())
        fail_msg("%s gave %d with no cause: %s", call, status, pxf_error_message());
    errors++;
    return true;
}

static void must_work(pxf_status status, const char *call)
{
    if (status > PXF_END)
        fail_msg("%s still fails after %s did: %s", call, inject_victim(), pxf_error_message());
}

#define STEP(call)                                                                                           \
    ((void)pxf_fail(PXF_OK, "%s", ""), must_repeat(call, #call) ? must_work(call, #call) : (void)0)

static pxf_image wrap(trial *t, pxf_format format, void *pixels)
{
    const pxf_image_desc desc = sized(format, WIDTH, HEIGHT);
    pxf_image image;
    STEP(pxf_image_wrap(t->context, &desc, &(pxf_planes){.data = {pixels}}, PXF_MEMORY_HOST, &image));
    return image;
}

static pxf_chain make_chain(trial *t, const char *text)
{
    pxf_chain chain;
    STEP(pxf_chain_create(t->context, text, &chain));
    return chain;
}

static void keep(trial *t, pxf_image image, int result)
{
    STEP(pxf_image_download(t->context, image, &(pxf_planes){.data = {t->results[result]}}));
    STEP(pxf_image_destroy(t->context, image));
}

static void run_chain(trial *t, pxf_chain chain, pxf_format format, int result)
{
    pxf_image src = wrap(t, format, t->input), dst = {0};
    STEP(pxf_chain_run(t->context, chain, src, &dst));
    keep(t, dst, result);
}

static void images(trial *t)
{
    const pxf_image_desc desc = sized(PXF_FORMAT_GRAY, WIDTH, HEIGHT);
    pxf_image src = wrap(t, desc.format, t->input), copy;
    pxf_statistics statistics;
    pxf_difference difference;
    uint64_t counts[16];
    void *pinned;
    STEP(pxf_image_create(t->context, &desc, &copy));
    STEP(pxf_image_copy(t->context, src, copy));
    STEP(pxf_image_statistics(t->context, copy, &statistics));
    STEP(pxf_image_histogram(t->context, src, 0, COUNT(counts), counts));
    STEP(pxf_image_compare(t->context, src, copy, &difference));
    keep(t, copy, 0);
    memcpy(t->results[1], statistics.mean, sizeof(double));
    memcpy(t->results[2], counts, sizeof counts);
    memcpy(t->results[3], &difference, sizeof difference);
    STEP(pxf_host_allocate(t->context, 4096, &pinned));
    pxf_host_free(t->context, pinned);
}

static void chains(trial *t)
{
    const pxf_image_desc desc = sized(PXF_FORMAT_NV12, WIDTH, HEIGHT);
    const pxf_setting change = {.label = "a", .option = "amount", .number = 0.25};
    pxf_chain chain = make_chain(t, "blend@a([gaussian(1)], amount=0.5) | resize(40, 30) | format(rgb24)");
    char *report;
    STEP(pxf_chain_prepare(t->context, chain, &desc, 1, NULL, NULL));
    STEP(pxf_chain_set(t->context, chain, &change));
    run_chain(t, chain, desc.format, 0);
    STEP(pxf_chain_explain(t->context, chain, &desc, 1, PXF_REPORT_JSON, &report));
    snprintf((char *)t->results[1], sizeof t->results[1], "%s", report);
    pxf_free(report);
    STEP(pxf_chain_destroy(t->context, chain));
}

static void other_shapes(trial *t)
{
    const char *text = "median(1) | median(4) | dilate(2) | box(30) | equalize | rotate(9) | "
                       "lut(\"tests/samples/warm.cube\")";
    run_chain(t, make_chain(t, text), PXF_FORMAT_GRAY, 0);
}

static void user_filters(trial *t)
{
    STEP(pxf_filter_load(t->context, "tests/samples/shapes.c"));
    run_chain(t, make_chain(t, "vignette | trail"), PXF_FORMAT_RGB24, 0);
}

static void batches(trial *t)
{
    const pxf_box boxes[] = {{0, 0, 20, 20}, {5, 3, 31, 17}, {9, 9, 8, 8}};
    const pxf_image src = wrap(t, PXF_FORMAT_RGB24, t->input);
    const pxf_batch batch = {&src, 1, boxes, COUNT(boxes), t->results[0], sizeof t->results[0]};
    const pxf_chain chain = make_chain(t, "resize(16, 16, method=bilinear)");
    STEP(pxf_chain_run_batch(t->context, chain, &batch));
}

static void run_clip(trial *t, const char *text)
{
    const pxf_chain chain = make_chain(t, text);
    for (int frame = 0, done = 0; frame <= 2; frame++) {
        const pxf_image src = wrap(t, PXF_FORMAT_GRAY, t->input + frame);
        STEP(frame < 2 ? pxf_chain_push(t->context, chain, &src, 1, frame)
                       : pxf_chain_flush(t->context, chain));
        for (pxf_image dst = {0};; dst.id = 0) {
            STEP(pxf_chain_pull(t->context, chain, &dst, NULL));
            if (!dst.id)
                break;
            keep(t, dst, done++);
        }
    }
}

static void clips(trial *t)
{
    run_clip(t, "nlmeans(h=40, patch=3, search=3, frames=1)");
}

static void denoised_clips(trial *t)
{
    run_clip(t, "denoise(sigma=20)");
}

static const char kernels[] =
    "__constant__ int bias;\n"
    "texture<unsigned char, 2> old;\n"
    "#define AT const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + "
    "threadIdx.y\n"
    "template <class T> __global__ void add(T *dst, const T *src, const int *more, int w, int h)\n"
    "{ AT; if (x < w && y < h) dst[y * w + x] = src[y * w + x] + *more + bias; }\n"
    "__global__ void mix(cudaSurfaceObject_t dst, cudaTextureObject_t src, int w, int h)\n"
    "{ AT; if (x < w && y < h) surf2Dwrite<unsigned char>(tex2D<float>(src, x, y) * 9 + tex2D(old, y, x), "
    "dst, x, y); }\n"
    "__global__ void turn(unsigned char *dst, cudaTextureObject_t src, int w, int h)\n"
    "{ AT; if (x < w && y < h) dst[y * w + x] = tex2D<float>(src, y, x) * 99 + tex2D(old, x, y) / 2; }\n";

static pxf_module load_kernels(trial *t)
{
    pxf_module module;
    STEP(pxf_module_load_source(t->context, "kernels.cu", kernels, NULL, &module));
    STEP(pxf_global_parse(t->context, module, "bias", "3"));
    return module;
}

static void launches(trial *t)
{
    const pxf_module module = load_kernels(t);
    const pxf_image src = wrap(t, PXF_FORMAT_GRAY, t->input), dst = wrap(t, PXF_FORMAT_GRAY, t->results[0]);
    pxf_kernel add;
    pxf_buffer more;
    STEP(pxf_kernel_find(t->context, module, "add<unsigned char>", &add));
    STEP(pxf_buffer_create(t->context, &(int){7}, sizeof(int), &more));
    STEP(PXF_LAUNCH(t->context, add, NULL, dst, src, more, WIDTH, HEIGHT));
    STEP(pxf_global_get(t->context, module, "bias", t->results[1], sizeof(int)));
    STEP(pxf_buffer_destroy(t->context, more));
    STEP(pxf_module_destroy(t->context, module));
}

static void textures(trial *t)
{
    const pxf_module module = load_kernels(t);
    const pxf_image src = wrap(t, PXF_FORMAT_GRAY, t->input), dst = wrap(t, PXF_FORMAT_GRAY, t->results[0]);
    pxf_kernel mix;
    pxf_array array;
    pxf_texture of_array, of_image;
    pxf_surface surface;
    STEP(pxf_kernel_find(t->context, module, "mix", &mix));
    STEP(pxf_array_from_image(t->context, src, 0, &array));
    STEP(pxf_texture_from_array(t->context, array, NULL, &of_array));
    STEP(pxf_texture_from_image(t->context, src, NULL, &of_image));
    STEP(pxf_surface_from_image(t->context, dst, 0, &surface));
    STEP(pxf_global_bind(t->context, module, "old", of_image));
    STEP(PXF_LAUNCH(t->context, mix, NULL, surface, of_array, WIDTH, HEIGHT));
    STEP(pxf_array_download(t->context, array, t->results[1], 0));
    STEP(pxf_texture_destroy(t->context, of_array));
}

static pxf_status pass_on(void *user, const pxf_callback_frame *frame)
{
    (void)user, (void)frame;
    return PXF_OK;
}

static void kernels_in_chains(trial *t)
{
    load_kernels(t);
    STEP(pxf_callback_register(t->context, "mine", pass_on, NULL));
    const char *text = "turn(dst, tex, width, height) | mine(1) | "
                       "add<unsigned char>(dst, src, buffer(zero, 4), width, height)";
    run_chain(t, make_chain(t, text), PXF_FORMAT_GRAY, 0);
}

static void one_kernel(trial *t)
{
    const char *source =
        "__constant__ int bias = 3;\n"
        "__global__ void halve(unsigned char *dst, const unsigned char *src, int w, int h)\n"
        "{ int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;\n"
        "  if (x < w && y < h) dst[y * w + x] = src[y * w + x] * 0.5f + bias; }\n";
    pxf_module module;
    STEP(pxf_module_load_source(t->context, "halve.cu", source, NULL, &module));
    run_chain(t, make_chain(t, "halve(dst, src, width, height)"), PXF_FORMAT_GRAY, 0);
}

static void one_filter(trial *t)
{
    run_chain(t, make_chain(t, "invert"), PXF_FORMAT_GRAY, 0);
}

typedef struct path {
    void (*take)(trial *t);
    bool check;
    const char *cold; /* the one device to take it on, each time with an empty cache */
} path;

/* ---- Cold starts ---- */

static const char *const cold_variables[][2] = {{"PIXFUSE_CACHE", "cache"},
                                                {"TMPDIR", "temporary"},
                                                {"COMPILER_MEMORY", "memory"},
                                                {"PIXFUSE_CC", "cc"},
                                                {"PIXFUSE_CXX", "c++"}};
static char *usual_values[COUNT(cold_variables)];
static pxf_path cold_folder;

/* Points those variables into a new folder, where the compilers are tests/remembering_compiler. */
static int begin_cold(void **state)
{
    (void)state;
    pxf_path compiler, value;
    OK(pxf_folder_create(cold_folder));
    assert_true(pxf_path_resolve("tests/remembering_compiler", compiler));
    for (int i = 0; i < COUNT(cold_variables); i++) {
        const char *name = cold_variables[i][0];
        usual_values[i] = getenv(name);
        pxf_path_print(value, "%s/%s", cold_folder, cold_variables[i][1]);
        assert_int_equal(i < 3 ? mkdir(value, 0700) : symlink(compiler, value), 0);
        setenv(name, value, 1);
    }
    return 0;
}

static int end_cold(void **state)
{
    (void)state;
    for (int i = 0; i < COUNT(cold_variables); i++)
        usual_values[i] ? setenv(cold_variables[i][0], usual_values[i], 1) : unsetenv(cold_variables[i][0]);
    pxf_folder_remove(cold_folder);
    return 0;
}

static bool remove_entry(void *unused, const char *entry)
{
    (void)unused;
    return unlink(entry) != 0;
}

/* Nothing may be left but whole entries. */
static void empty_the_cache(void)
{
    pxf_path entries;
    pxf_path_print(entries, "%s/cache/*.pxf", cold_folder);
    pxf_path_search(entries, remove_entry, NULL);
    for (int i = 0; i < 2; i++) {
        const char *folder = pxf_environment(cold_variables[i][0]);
        assert_true(rmdir(folder) == 0 && mkdir(folder, 0700) == 0);
    }
}

/* ---- Trials ---- */

/* Gives a hash of the results. */
static uint64_t attempt(const path *way)
{
    static trial t;
    const pxf_context_options options = {.device = test_device(), .threads = 3, .check = way->check};
    uint64_t seed = 1;
    for (int i = 0; i < COUNT(t.input); i++)
        t.input[i] = (uint8_t)random_below(&seed, 200);
    memset(t.results, 0, sizeof t.results);
    STEP(pxf_context_create(&options, &t.context));
    way->take(&t);
    STEP(pxf_context_finish(t.context));
    pxf_context_destroy(t.context);
    return pxf_hash(t.results, sizeof t.results);
}

static void fail_each_request(const path *way)
{
    if (way->check && strcmp(test_device(), "cuda") == 0)
        skip();
    if (way->cold && strcmp(test_device(), way->cold) != 0)
        skip();
    inject_after(0, false);
    inject_stop();
    const uint64_t wanted = attempt(way);
    for (long turn = 0;; turn += way->cold ? 2 : 1) { /* odd turns fail all that follows too */
        if (way->cold)
            empty_the_cache();
        inject_note_held();
        inject_after(turn / 2, turn % 2);
        const uint64_t got = attempt(way);
        const bool failed = inject_stop();
        const char *leak = inject_leak();
        if (leak || got != wanted)
            fail_msg("after request %ld (%s) failed%s: %s %s", turn / 2, inject_victim(),
                     turn % 2 ? " for good" : "", leak ? "a leak from" : "other results", leak ? leak : "");
        if (way->cold) /* what was stored is right too */
            assert_true(attempt(way) == wanted);
        if (!failed) {
            assert_true(turn > 10);
            return;
        }
    }
}

#define TEST_OF(name, ...)                                                                                   \
    static void in_##name(void **state)                                                                      \
    {                                                                                                        \
        (void)state;                                                                                         \
        fail_each_request(&(path){__VA_ARGS__});                                                             \
    }
TEST_OF(images, images)
TEST_OF(chains, chains)
TEST_OF(other_shapes, other_shapes)
TEST_OF(user_filters, user_filters)
TEST_OF(batches, batches)
TEST_OF(clips, clips)
TEST_OF(denoised_clips, denoised_clips)
TEST_OF(launches, launches)
TEST_OF(textures, textures)
TEST_OF(kernels_in_chains, kernels_in_chains)
TEST_OF(checked_launches, launches, .check = true)
TEST_OF(compiling_filters, user_filters, .cold = "cpu")
TEST_OF(compiling_kernels, one_kernel, .cold = "cpu")
TEST_OF(compiling_chains, one_filter, .cold = "emulate")
#define COLD_TEST(name) cmocka_unit_test_setup_teardown(name, begin_cold, end_cold)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_images),           cmocka_unit_test(in_chains),
        cmocka_unit_test(in_other_shapes),     cmocka_unit_test(in_user_filters),
        cmocka_unit_test(in_batches),          cmocka_unit_test(in_clips),
        cmocka_unit_test(in_denoised_clips),   cmocka_unit_test(in_launches),
        cmocka_unit_test(in_textures),         cmocka_unit_test(in_kernels_in_chains),
        cmocka_unit_test(in_checked_launches), COLD_TEST(in_compiling_filters),
        COLD_TEST(in_compiling_kernels),       COLD_TEST(in_compiling_chains),
    };
    const int status = RUN_ON_DEVICES(tests, argc, argv);
    printf(
        "Failed %ld allocations, %ld thread starts, %ld compilers and %ld driver calls; %ld gave an error\n",
        inject_count(REQUEST_MEMORY), inject_count(REQUEST_THREAD), inject_count(REQUEST_PROCESS),
        inject_count(REQUEST_DRIVER), errors);
    return status;
}
