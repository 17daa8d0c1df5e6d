/* Chains as objects: options by label, compiling ahead, threads, handles and memory. */
#include "chains.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static picture sample(pxf_format format, int width, int height)
{
    pxf_image_desc desc = sized(format, width, height);
    return picture_random(&desc, 10, 7);
}

static void options_change_by_label(void **state)
{
    pxf_context *context = *state;
    picture input = sample(PXF_FORMAT_RGB24, 40, 30);
    pxf_chain chain = chain_of(context, "blend([adjust@a(10)]) | flip | pad@p(x=2, y=2)");
    expect_result(context, chain_result(context, chain, &input), "blend([adjust(10)]) | flip | pad(x=2, y=2)",
                  &input, 0);
    OK(pxf_chain_set(context, chain, &(pxf_setting){"a", "brightness", -25}));
    OK(pxf_chain_set(context, chain, &(pxf_setting){"p", "color", .text = "(9, 99, 199)"}));
    OK(pxf_chain_set(context, chain, &(pxf_setting){"p", "y", .text = "auto"}));

    FAILS(pxf_chain_set(context, chain, &(pxf_setting){"b", "gamma", 1}), PXF_ERROR_CHAIN, "label");
    FAILS(pxf_chain_set(context, chain, &(pxf_setting){"a", "gama", 1}), PXF_ERROR_CHAIN, "'gamma'");
    FAILS(pxf_chain_set(context, chain, &(pxf_setting){"a", "brightness", NAN}), PXF_ERROR_CHAIN,
          "must be from");
    FAILS(pxf_chain_set(context, chain, &(pxf_setting){"a", "gamma", .text = "2) | flip("}), PXF_ERROR_CHAIN,
          "one value");
    FAILS(pxf_chain_set(context, chain, &(pxf_setting){"p", "color", .text = "(1,2,3,4,5)"}), PXF_ERROR_CHAIN,
          "color");
    expect_result(context, chain_result(context, chain, &input),
                  "blend([adjust(-25)]) | flip | pad(x=2, color=(9, 99, 199))", &input, 0);

    double number;
    const char *label;
    const pxf_filter_info *filter;
    OK(pxf_chain_get(context, chain, "a", "brightness", &number));
    assert_true(number == -25);
    OK(pxf_chain_label(context, chain, 1, &label, &filter));
    assert_string_equal(label, "p");
    assert_string_equal(filter->name, "pad");
    FAILS(pxf_chain_label(context, chain, 2, &label, &filter), PXF_END, "");
    picture_free(&input);
}

static void strengths_sizes_and_crops_compile_nothing(void **state)
{
    pxf_context *context = *state;
    pxf_chain chain = chain_of(context, "crop@c(2, 2) | adjust@a(5) | unsharp@u | format(rgb24)");
    uint64_t compiles = 0;
    for (int i = 0; i < 12; i++) {
        picture input = sample(PXF_FORMAT_NV12, 40 + 37 * i, 90 - 5 * i), result;
        OK(pxf_chain_set(context, chain, &(pxf_setting){"c", "x", 2 * i}));
        OK(pxf_chain_set(context, chain, &(pxf_setting){"a", "saturation", 0.25 * i}));
        OK(pxf_chain_set(context, chain, &(pxf_setting){"u", "amount", i}));
        result = chain_result(context, chain, &input);
        compiles = i ? compiles : info_of(context).compiles;
        assert_int_equal(info_of(context).compiles, compiles);
        picture_free(&input);
        picture_free(&result);
    }
}

typedef struct preparation {
    pxf_context *context;
    pxf_chain chain;
    pxf_image_desc input;
    pxf_status status;
    atomic_bool done;
} preparation;

static const pxf_setting wider = {"t", "radius", 7};

static void *prepare_wider(void *data)
{
    preparation *p = data;
    p->status = pxf_chain_prepare(p->context, p->chain, &p->input, 1, NULL, &wider);
    p->done = true;
    return NULL;
}

static void another_thread_compiles_ahead(void **state)
{
    static const char tent[] = "PXF_FILTER(tent, PXF_PLANES, \"A tent\", PXF_RADIUS(1, 9, \"Its reach\"))\n"
                               "PXF_WEIGHT(tent) { return o->radius + 1 - pxf_abs(d); }\n";
    pxf_context *context = *state;
    picture input = sample(PXF_FORMAT_GRAY, 40, 30);
    OK(pxf_filter_load_source(context, "tent.c", tent));
    preparation p = {context, chain_of(context, "tent@t(1)"), input.desc};
    OK(pxf_chain_prepare(context, p.chain, &input.desc, 1, NULL, NULL));
    uint64_t compiles = info_of(context).compiles;
    expect_result(context, chain_result(context, p.chain, &input), "tent(1)", &input, 0);
    assert_int_equal(info_of(context).compiles, compiles);

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, prepare_wider, &p), 0);
    do
        expect_result(context, chain_result(context, p.chain, &input), "tent(1)", &input, 0);
    while (!p.done);
    pthread_join(thread, NULL);
    OK(p.status);
    compiles = info_of(context).compiles;
    OK(pxf_chain_set(context, p.chain, &wider));
    expect_result(context, chain_result(context, p.chain, &input), "tent(7)", &input, 0);
    assert_int_equal(info_of(context).compiles, compiles);
    picture_free(&input);
}

typedef struct worker {
    pxf_context *context;
    pxf_chain chain;
    picture wanted, got;
    pxf_image src, dst;
    int wrong;
} worker;

static void *work(void *data)
{
    worker *w = data;
    for (int round = 0; round < (test_emulated() ? 50 : 1000); round++) {
        picture_set(&w->got, 0, 0, 0, round % 256);
        w->wrong += pxf_chain_run(w->context, w->chain, w->src, &w->dst) != PXF_OK ||
                    picture_difference(&w->got, &w->wanted) != 0;
    }
    return NULL;
}

static void threads_share_no_state(void **state)
{
    static const char *const texts[] = {"gaussian(0.8)", "gaussian(1)", "gaussian(0.9)"};
    picture input = sample(PXF_FORMAT_GRAY, 40, 30);
    worker workers[3] = {{*state}, {*state}};
    pthread_t threads[3];
    OK(pxf_context_create(&(pxf_context_options){.device = test_device()}, &workers[2].context));
    for (int i = 0; i < 3; i++) {
        worker *w = &workers[i];
        w->chain = chain_of(w->context, texts[i]);
        w->wanted = picture_run(*state, texts[i], &input, 1);
        w->got = picture_create(&input.desc);
        w->src = picture_wrap(w->context, &input);
        w->dst = picture_wrap(w->context, &w->got);
        assert_int_equal(pthread_create(&threads[i], NULL, work, w), 0);
    }
    for (int i = 0; i < 3; i++) {
        pthread_join(threads[i], NULL);
        picture_free(&workers[i].wanted);
        picture_free(&workers[i].got);
    }
    pxf_context_destroy(workers[2].context);
    picture_free(&input);
    assert_int_equal(workers[0].wrong + workers[1].wrong + workers[2].wrong, 0);
}

static void a_chain_runs_in_place(void **state)
{
    picture input = sample(PXF_FORMAT_GRAY, 300, 200);
    pxf_image image, wrong;
    pxf_image_desc other = sized(PXF_FORMAT_GRAY, 30, 20);
    pxf_chain chain = chain_of(*state, "gaussian(1)");
    OK(pxf_image_create(*state, &input.desc, &image));
    OK(pxf_image_create(*state, &other, &wrong));
    OK(pxf_image_upload(*state, image, &input.planes));
    FAILS(pxf_chain_run(*state, chain, image, &wrong), PXF_ERROR_ARGUMENT, "300x200");
    OK(pxf_chain_run(*state, chain, image, &image));
    expect_result(*state, picture_take(*state, image), "gaussian(1)", &input, 0);
    picture_free(&input);
}

static void stale_and_foreign_handles_are_errors(void **state)
{
    pxf_context *context = *state, *other;
    pxf_image_desc desc = sized(PXF_FORMAT_GRAY, 4, 4);
    pxf_image image, images[4] = {{0}}, dst = {0};
    OK(pxf_context_create(&(pxf_context_options){.device = "cpu"}, &other));
    OK(pxf_image_create(context, &desc, &images[0]));
    OK(pxf_image_create(other, &desc, &images[1]));
    pxf_chain chains[4] = {chain_of(context, "invert"), chain_of(other, "invert")};
    OK(pxf_image_destroy(context, images[0]));
    OK(pxf_chain_destroy(context, chains[0]));
    pxf_chain chain = chain_of(context, "invert"); /* these two reuse the slots */
    OK(pxf_image_create(context, &desc, &image));
    chains[2].id = image.id;
    images[2].id = chain.id;

    for (int i = 0; i < 4; i++) {
        int frames;
        FAILS(pxf_chain_run(context, chains[i], image, &dst), PXF_ERROR_HANDLE, "chain");
        FAILS(pxf_chain_run(context, chain, images[i], &dst), PXF_ERROR_HANDLE, "image");
        FAILS(pxf_chain_push(context, chain, &images[i], 1, 0), PXF_ERROR_HANDLE, "image");
        FAILS(pxf_chain_pull(context, chains[i], &dst, NULL), PXF_ERROR_HANDLE, "chain");
        FAILS(pxf_chain_latency(context, chains[i], &frames), PXF_ERROR_HANDLE, "chain");
        FAILS(pxf_chain_prepare(context, chains[i], &desc, 1, NULL, NULL), PXF_ERROR_HANDLE, "chain");
        FAILS(pxf_chain_run_batch(context, chain, &(pxf_batch){&images[i], 1, .tensor = &frames}),
              PXF_ERROR_HANDLE, "image");
        FAILS(pxf_chain_destroy(context, chains[i]), chains[i].id ? PXF_ERROR_HANDLE : PXF_OK, "chain");
        if (images[i].id)
            FAILS(pxf_chain_run(context, chain, image, &images[i]), PXF_ERROR_HANDLE, "image");
    }
    assert_int_equal(dst.id, 0);
    FAILS(pxf_chain_run_with(context, chain, &image, 0, &dst), PXF_ERROR_ARGUMENT, "inputs");
    FAILS(pxf_chain_run(NULL, chain, image, &dst), PXF_ERROR_ARGUMENT, "");
    pxf_context_destroy(other);
}

static void the_pool_stays_under_its_limit(void **state)
{
    enum { LIMIT = 200000 };
    pxf_context *context;
    pxf_image src;
    uint64_t seed = 1;
    picture input = sample(PXF_FORMAT_GRAY, 256, 256);
    OK(pxf_context_create(
        &(pxf_context_options){.device = info_of(*state).device, .threads = 1, .pool_bytes = LIMIT},
        &context));
    OK(pxf_image_create(context, &input.desc, &src));
    OK(pxf_image_upload(context, src, &input.planes));
    pxf_chain chain = chain_of(context, "crop@c(0, 0, 1, 1)");
    size_t resting = info_of(context).bytes_in_use;
    for (int round = 0; round < (test_emulated() ? 200 : 100000); round++) {
        pxf_image dst = {0};
        OK(pxf_chain_set(context, chain, &(pxf_setting){"c", "width", 1 + random_below(&seed, 256)}));
        OK(pxf_chain_set(context, chain, &(pxf_setting){"c", "height", 1 + random_below(&seed, 256)}));
        OK(pxf_chain_run(context, chain, src, &dst));
        OK(pxf_image_destroy(context, dst));
        assert_in_range(info_of(context).bytes_idle, 0, LIMIT);
    }
    OK(pxf_chain_destroy(context, chain));
    assert_int_equal(info_of(context).bytes_in_use, resting);
    pxf_context_destroy(context);
    picture_free(&input);
}

static const char *const spatial_chains[] = {
    "invert", "gaussian(1)", "sobel", "flip(vertical)", "median", "resize(64, 50)", "nlmeans(10, 3, 3)"};

/* Rows so far apart that the last is past 2^32 bytes. Only the pages that hold them are ever touched. */
static void rows_past_four_gigabytes(void **state)
{
    enum { ROWS = 20, STRIDE = 1 << 28 };
    if (!info_of(*state).host_memory)
        skip();
    picture input = sample(PXF_FORMAT_GRAY, 70, ROWS), spread = input;
    spread.planes.stride[0] = STRIDE;
    spread.planes.data[0] = mmap(NULL, (size_t)ROWS * STRIDE, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(spread.planes.data[0] != MAP_FAILED);
    pxf_image near = picture_wrap(*state, &input), far = picture_wrap(*state, &spread);
    OK(pxf_chain_run(*state, chain_of(*state, ""), near, &far));
    for (int i = 0; i < COUNT(spatial_chains); i++)
        expect_result(*state, picture_run(*state, spatial_chains[i], &spread, 1), spatial_chains[i], &input,
                      0);
    munmap(spread.planes.data[0], (size_t)ROWS * STRIDE);
    picture_free(&input);
}

/* A real one needs a card's memory. Its last corner comes out as it does from a small picture. */
static void an_image_above_four_gigabytes(void **state)
{
    static const char *const texts[] = {"invert", "gaussian(1)", "sobel", "median",
                                        "warp((1, 0, 1, 0, 1, 1))"};
    if (strcmp(test_device(), "cuda") != 0)
        skip();
    picture mark = sample(PXF_FORMAT_GRAY, 32, 32);
    pxf_image large = {0};
    pxf_chain corner = chain_of(*state, "crop(65984, 65984)");
    pxf_status status = pxf_chain_run(*state, chain_of(*state, "pad(66000, 66000, 65968, 65968)"),
                                      picture_wrap(*state, &mark), &large);
    for (int i = 0; i < COUNT(texts) && status == PXF_OK; i++) {
        char text[64];
        pxf_image filtered = {0}, small = {0};
        if ((status = pxf_chain_run(*state, chain_of(*state, texts[i]), large, &filtered)) != PXF_OK)
            break;
        OK(pxf_chain_run(*state, corner, filtered, &small));
        OK(pxf_image_destroy(*state, filtered));
        snprintf(text, sizeof text, "%s | crop(16, 16)", texts[i]);
        expect_result(*state, picture_take(*state, small), text, &mark, 1);
    }
    OK(pxf_image_destroy(*state, large));
    picture_free(&mark);
    if (status == PXF_ERROR_MEMORY)
        skip();
    OK(status);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_change_by_label),
        cmocka_unit_test(strengths_sizes_and_crops_compile_nothing),
        cmocka_unit_test(another_thread_compiles_ahead),
        cmocka_unit_test(threads_share_no_state),
        cmocka_unit_test(a_chain_runs_in_place),
        cmocka_unit_test(stale_and_foreign_handles_are_errors),
        cmocka_unit_test(the_pool_stays_under_its_limit),
        cmocka_unit_test(rows_past_four_gigabytes),
        cmocka_unit_test(an_image_above_four_gigabytes),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
