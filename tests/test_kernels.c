/* Users' kernels from C, on every device: names, arguments, grids, variables and linking. */
#include "support.h"

#include <pixfuse/kernel.h>
#include <stdio.h>
#include <string.h>

#define ONE_THREAD PXF_SHAPE(.grid = {1}, .block = {1})

typedef struct settings {
    double offset;
    float gain;
    unsigned char taps[5];
} settings;

static pxf_module load_styles(pxf_context *context)
{
    pxf_module module;
    OK(pxf_module_load(context, "tests/kernels/styles.cu", NULL, &module));
    return module;
}

static pxf_kernel find(pxf_context *context, pxf_module module, const char *name)
{
    pxf_kernel kernel;
    OK(pxf_kernel_find(context, module, name, &kernel));
    return kernel;
}

static pxf_buffer zeros(pxf_context *context, size_t bytes)
{
    pxf_buffer buffer;
    OK(pxf_buffer_create(context, NULL, bytes, &buffer));
    return buffer;
}

static int read_int(pxf_context *context, pxf_buffer buffer)
{
    int value;
    OK(pxf_buffer_read(context, buffer, 0, &value, sizeof value));
    return value;
}

static float read_float(pxf_context *context, pxf_buffer buffer)
{
    float value;
    OK(pxf_buffer_read(context, buffer, 0, &value, sizeof value));
    return value;
}

static int marker(pxf_context *context, pxf_module module, const char *name)
{
    pxf_buffer out = zeros(context, sizeof(int));
    OK(PXF_LAUNCH(context, find(context, module, name), ONE_THREAD, out));
    return read_int(context, out);
}

static void kernels_go_by_their_source_names(void **state)
{
    pxf_module module = load_styles(*state);
    static const struct {
        const char *name;
        int value;
    } cases[] = {{"first::mark", 1},
                 {"second::mark", 2},
                 {"deep", 3},
                 {"inner::deep", 3},
                 {"styles::first::inner::deep", 3},
                 {"hidden", 4},
                 {"overloaded(int*)", 5},
                 {"from_macro", 8}};
    for (int i = 0; i < COUNT(cases); i++)
        assert_int_equal(marker(*state, module, cases[i].name), cases[i].value);
    assert_true(find(*state, module, "deep").id == find(*state, (pxf_module){0}, "first::inner::deep").id);

    pxf_kernel kernel;
    FAILS(pxf_kernel_find(*state, module, "mark", &kernel), PXF_ERROR_ARGUMENT, "second::mark(int *result)");
    FAILS(pxf_kernel_find(*state, module, "overloaded", &kernel), PXF_ERROR_ARGUMENT,
          "(int *out, int extra)");
    FAILS(pxf_kernel_find(*state, module, "scael", &kernel), PXF_ERROR_ARGUMENT, "did you mean 'scale'");
    FAILS(pxf_kernel_find(*state, module, "absent", &kernel), PXF_ERROR_ARGUMENT, "no kernel 'absent'");

    const pxf_kernel_info *info;
    OK(pxf_kernel_describe(*state, find(*state, module, "scale"), &info));
    assert_string_equal(info->signature, "scale(float *data, float factor, int count)");
    int count = 0;
    while (pxf_module_kernel(*state, module, count, &kernel) == PXF_OK)
        count++;
    assert_int_equal(count, 20);
    OK(pxf_module_destroy(*state, module));
}

static void numbers_are_converted_without_loss(void **state)
{
    pxf_module module = load_styles(*state);
    pxf_kernel scalars = find(*state, module, "scalars");
    double got[11];
    pxf_buffer out = zeros(*state, sizeof got);
    OK(PXF_LAUNCH(*state, scalars, ONE_THREAD, out, -128, 255.0, -3.0f, 4000000000LL, -5, (char)6, true, 2,
                  0.1f, 1.0 / 3, 2));
    OK(pxf_buffer_read(*state, out, 0, got, sizeof got));
    const double wanted[] = {-128, 255, -3, 4e9, -5, 6, 1, 2, 0.1f, 1365.0 / 4096, 2};
    assert_memory_equal(got, wanted, sizeof got);

    static const struct {
        int index;
        double value;
        const char *words;
    } losses[] = {
        {1, 128, "'a'"},    {1, -129, "does not fit"}, {2, -1, "'b'"}, {3, 0.5, "not a whole number"},
        {4, 0x1p32, "'d'"}, {5, 0x1p63, "'e'"},        {7, 2, "'g'"},  {8, 1e39, "'h'"},
        {10, 70000, "'j'"}};
    for (int i = 0; i < COUNT(losses); i++) {
        pxf_argument arguments[12] = {PXF_ARG(out)};
        arguments[losses[i].index] = PXF_ARG(losses[i].value);
        FAILS(pxf_kernel_launch(*state, scalars, ONE_THREAD, arguments, 12), PXF_ERROR_ARGUMENT,
              losses[i].words);
    }
    OK(pxf_module_destroy(*state, module));
}

static void structs_go_by_value(void **state)
{
    pxf_module module = load_styles(*state);
    pxf_kernel kernel = find(*state, module, "by_value");
    pxf_buffer out = zeros(*state, sizeof(float));
    settings given = {.offset = 0.5, .gain = 3, .taps = {[4] = 7}}, kept;
    float shift[2] = {10, 20};
    OK(PXF_LAUNCH(*state, kernel, ONE_THREAD, out, PXF_BY_VALUE(given), PXF_BY_VALUE(shift)));
    assert_true(read_float(*state, out) == 221.5f);
    OK(pxf_global_get(*state, module, "saved", &kept, sizeof kept));
    assert_int_equal(kept.taps[4], 7);
    FAILS(PXF_LAUNCH(*state, kernel, ONE_THREAD, out, PXF_BY_VALUE(shift), PXF_BY_VALUE(shift)),
          PXF_ERROR_ARGUMENT, "has 24 bytes, but 8");
    FAILS(PXF_LAUNCH(*state, kernel, ONE_THREAD, out, PXF_BY_VALUE(given), 1.0), PXF_ERROR_ARGUMENT,
          "'shift' (float2): it cannot take a number");
    OK(pxf_module_destroy(*state, module));
}

static void wrong_launches_are_refused(void **state)
{
    pxf_context *context = *state, *other;
    pxf_module module = load_styles(context);
    pxf_kernel scale = find(context, module, "scale"), deep = find(context, module, "deep");
    pxf_buffer data = zeros(context, 16), stale = zeros(context, 16), foreign;
    pxf_context_info before, after;
    OK(pxf_context_describe(context, &before));
    FAILS(PXF_LAUNCH(context, scale, ONE_THREAD, data, 2.0), PXF_ERROR_ARGUMENT, "parameter 3, 'count'");
    FAILS(PXF_LAUNCH(context, scale, ONE_THREAD), PXF_ERROR_ARGUMENT, "takes 3 arguments, not 0");
    FAILS(PXF_LAUNCH(context, scale, ONE_THREAD, data, 2, 1, 1), PXF_ERROR_ARGUMENT, "scale(float *data,");
    FAILS(PXF_LAUNCH(context, scale, ONE_THREAD, 16, 2, 1), PXF_ERROR_ARGUMENT,
          "'data' (float *): it cannot take a number");
    FAILS(PXF_LAUNCH(context, scale, ONE_THREAD, data, data, 1), PXF_ERROR_ARGUMENT, "cannot take a buffer");
    FAILS(PXF_LAUNCH(context, scale, NULL, data, 2, 1), PXF_ERROR_ARGUMENT, "give the grid");
    FAILS(PXF_LAUNCH(context, scale, PXF_SHAPE(.grid = {1}), data, 2, 1), PXF_ERROR_ARGUMENT,
          "needs a block");
    FAILS(PXF_LAUNCH(context, scale, PXF_SHAPE(.grid = {1}, .block = {64, 32}), data, 2, 1),
          PXF_ERROR_ARGUMENT, "at most 1024 threads");
    FAILS(PXF_LAUNCH(context, deep, PXF_SHAPE(.grid = {1}, .block = {65}), data), PXF_ERROR_ARGUMENT,
          "at most 64 threads");
    FAILS(PXF_LAUNCH(context, deep, PXF_SHAPE(.grid = {1, 65536}, .block = {1}), data), PXF_ERROR_ARGUMENT,
          "grid of");
    FAILS(PXF_LAUNCH(context, deep, PXF_SHAPE(.grid = {1}, .block = {1}, .shared_bytes = 1 << 20), data),
          PXF_ERROR_ARGUMENT, "shared memory");

    OK(pxf_buffer_destroy(context, stale));
    FAILS(PXF_LAUNCH(context, deep, ONE_THREAD, stale), PXF_ERROR_HANDLE,
          "'where' (int *): the buffer handle is stale");
    OK(pxf_context_create(&(pxf_context_options){.device = test_device()}, &other));
    foreign = zeros(other, 16);
    FAILS(PXF_LAUNCH(context, deep, ONE_THREAD, foreign), PXF_ERROR_HANDLE, "another context");
    FAILS(PXF_LAUNCH(other, deep, ONE_THREAD, foreign), PXF_ERROR_HANDLE, "another context");
    assert_int_equal(marker(other, load_styles(other), "deep"), 3);
    pxf_context_destroy(other);
    int on_host;
    if (strcmp(test_device(), "cuda") == 0)
        FAILS(PXF_LAUNCH(context, deep, ONE_THREAD, &on_host), PXF_ERROR_ARGUMENT, "not the device's memory");
    OK(pxf_module_destroy(context, module));
    FAILS(PXF_LAUNCH(context, deep, ONE_THREAD, data), PXF_ERROR_HANDLE, "kernel handle is stale");
    OK(pxf_context_describe(context, &after));
    assert_int_equal(after.launches, before.launches);
}

static void shared_memory_and_plain_pointers(void **state)
{
    pxf_module module = load_styles(*state);
    int data[200];
    void *pointer;
    pxf_buffer buffer;
    for (int i = 0; i < COUNT(data); i++)
        data[i] = i;
    OK(pxf_buffer_create(*state, data, sizeof data, &buffer));
    OK(pxf_buffer_describe(*state, buffer, &pointer, NULL));
    OK(PXF_LAUNCH(*state, find(*state, module, "reverse"),
                  PXF_SHAPE(.grid = {1}, .block = {COUNT(data)}, .shared_bytes = 60000), pointer));
    OK(pxf_buffer_read(*state, buffer, 0, data, sizeof data));
    for (int i = 0; i < COUNT(data); i++)
        assert_int_equal(data[i], COUNT(data) - 1 - i);
    FAILS(pxf_buffer_read(*state, buffer, 4, data, sizeof data), PXF_ERROR_ARGUMENT, "do not fit");
    OK(pxf_module_destroy(*state, module));
}

static void default_grids_visit_each_pixel_once(void **state)
{
    enum { STRIDE = 140, ROWS = 70 };
    static const int sizes[][2] = {{1, 1}, {131, 1}, {1, 67}, {131, 67}, {64, 48}};
    pxf_context *context = *state;
    pxf_module module = load_styles(context);
    for (int i = 0; i < 2 * COUNT(sizes); i++) {
        int width = sizes[i / 2][0], height = sizes[i / 2][1];
        uint8_t rows[ROWS][STRIDE] = {0};
        pxf_planes planes = {.data = {rows[i % 2 ? height - 1 : 0]}, .stride = {i % 2 ? -STRIDE : STRIDE}};
        pxf_image image;
        OK(pxf_image_wrap(context, &(pxf_image_desc){PXF_FORMAT_GRAY, width, height}, &planes,
                          PXF_MEMORY_HOST, &image));
        OK(PXF_LAUNCH(context, find(context, module, "guarded"), NULL, image, width, height));
        OK(PXF_LAUNCH(context, find(context, module, "guarded"), PXF_SHAPE(.block = {7, 5}), image, width,
                      height));
        OK(PXF_LAUNCH(context, find(context, module, "unguarded"), NULL, image));
        OK(PXF_LAUNCH(context, find(context, module, "flat"), NULL, image, width * height));
        OK(PXF_LAUNCH(context, find(context, module, "flat_by_size"), NULL, image, width, height));
        OK(PXF_LAUNCH(context, find(context, module, "flat_unguarded"), NULL, image));
        OK(PXF_LAUNCH(context, find(context, module, "pitched"), NULL, image, pxf_arg_stride(image, 0), width,
                      height));
        FAILS(PXF_LAUNCH(context, find(context, module, "unguarded"), PXF_SHAPE(.block = {7, 5}), image),
              PXF_ERROR_ARGUMENT, "do not divide");
        FAILS(PXF_LAUNCH(context, find(context, module, "pitched"), NULL, image, planes.stride[0], width,
                         height),
              PXF_ERROR_ARGUMENT, "pxf_arg_stride");
        for (int y = 0; y < ROWS; y++)
            for (int x = 0; x < STRIDE; x++)
                assert_int_equal(rows[y][x], x < width && y < height ? 7 : 0);
    }
    OK(pxf_module_destroy(context, module));
}

static void pointers_must_suit_the_pixels(void **state)
{
    pxf_context *context = *state;
    pxf_module module = load_styles(context);
    pxf_kernel copy = find(context, module, "copy_words");
    pxf_image_desc desc = {PXF_FORMAT_RGBA, 37, 21};
    picture src = picture_random(&desc, 20, 1), dst = picture_create(&desc);
    pxf_context_info before, after;
    OK(pxf_context_describe(context, &before));
    OK(PXF_LAUNCH(context, copy, NULL, picture_wrap(context, &dst), picture_wrap(context, &src), 37, 21));
    OK(pxf_context_describe(context, &after));
    assert_true(picture_difference(&src, &dst) == 0);
    assert_true(after.host_memory || after.downloads == before.downloads + 1);

    static const pxf_format unsuited[] = {PXF_FORMAT_RGB24, PXF_FORMAT_GRAY, PXF_FORMAT_GRAYF32,
                                          PXF_FORMAT_RGBA64};
    for (int i = 0; i < COUNT(unsuited); i++) {
        pxf_image image;
        OK(pxf_image_create(context, &(pxf_image_desc){unsuited[i], 37, 21}, &image));
        FAILS(PXF_LAUNCH(context, copy, NULL, image, picture_wrap(context, &src), 37, 21), PXF_ERROR_ARGUMENT,
              "'dst'");
        FAILS(PXF_LAUNCH(context, copy, NULL, picture_wrap(context, &dst), image, 37, 21), PXF_ERROR_ARGUMENT,
              "'src'");
    }
    FAILS(PXF_LAUNCH(context, find(context, module, "scale"), NULL, picture_wrap(context, &dst), 2, 1),
          PXF_ERROR_ARGUMENT, "cannot point to rgba pixels, which are uchar4");
    FAILS(PXF_LAUNCH(context, copy, NULL, pxf_arg_plane(picture_wrap(context, &dst), 1), NULL, 37, 21),
          PXF_ERROR_ARGUMENT, "no plane 1");
    picture_free(&src);
    picture_free(&dst);
    OK(pxf_module_destroy(context, module));
}

static void keep_warning(void *user, const char *message)
{
    snprintf((char *)user + strlen(user), 256, "%s\n", message);
}

static void variables_are_set_by_name(void **state)
{
    (void)state;
    char warnings[2048] = "";
    pxf_context *context;
    OK(pxf_context_create(
        &(pxf_context_options){.device = test_device(), .warn = keep_warning, .user = warnings}, &context));
    pxf_module module = load_styles(context);
    pxf_kernel weigh = find(context, module, "weigh");
    pxf_buffer out = zeros(context, sizeof(float));
    marker(context, module, "hidden");
    assert_string_equal(warnings, "");
    OK(PXF_LAUNCH(context, weigh, ONE_THREAD, out));
    assert_string_equal(
        warnings,
        "nothing has set the constant 'weights' of tests/kernels/styles.cu, so it reads as zeros\n");

    const float weights[] = {1, 2, 3, 4};
    OK(pxf_global_set(context, module, "weights", weights, 3 * sizeof(float)));
    OK(pxf_global_write(context, module, "weights", sizeof(float), &weights[3], sizeof(float)));
    OK(PXF_LAUNCH(context, weigh, ONE_THREAD, out));
    OK(pxf_global_parse(context, (pxf_module){0}, "weights", "5, 0.5f, -1e0"));
    assert_true(read_float(context, out) == 7341);
    OK(pxf_global_parse(context, module, "preset", "0x10"));
    OK(PXF_LAUNCH(context, weigh, ONE_THREAD, out));
    assert_true(read_float(context, out) == 15910);
    uint64_t launches;
    OK(pxf_global_get(context, module, "launches", &launches, sizeof launches));
    assert_int_equal(launches, 3);
    OK(pxf_global_parse(context, module, "launches", "18446744073709551615"));
    OK(pxf_global_get(context, module, "launches", &launches, sizeof launches));
    assert_true(launches == UINT64_MAX);

    FAILS(pxf_global_set(context, module, "weights", weights, sizeof weights), PXF_ERROR_ARGUMENT,
          "has 12 bytes, not 16");
    FAILS(pxf_global_set(context, module, "weights", weights, 8), PXF_ERROR_ARGUMENT, "has 12 bytes, not 8");
    FAILS(pxf_global_write(context, module, "weights", 12, weights, 4), PXF_ERROR_ARGUMENT, "has 12 bytes");
    FAILS(pxf_global_set(context, module, "wieghts", weights, 12), PXF_ERROR_ARGUMENT,
          "did you mean 'weights'");
    FAILS(pxf_global_parse(context, module, "weights", "1,2,3,4"), PXF_ERROR_ARGUMENT, "has 12 bytes");
    FAILS(pxf_global_parse(context, module, "preset", "1.5"), PXF_ERROR_ARGUMENT, "not a whole number");
    FAILS(pxf_global_parse(context, module, "preset", "1x"), PXF_ERROR_ARGUMENT, "'1x' is not a number");
    FAILS(pxf_global_parse(context, module, "saved", "1,2"), PXF_ERROR_ARGUMENT, "f32:");
    OK(pxf_global_parse(context, module, "saved", "f64:1, f32:2, u8:1,2,3,4,5, 0,0,0,0,0,0,0"));
    pxf_context_destroy(context);
}

static void templates_are_instantiated_on_first_need(void **state)
{
    pxf_context *context = *state;
    pxf_module module = load_styles(context);
    pxf_kernel twice = find(context, module, "repeat"), kernel;
    pxf_buffer out = zeros(context, sizeof(float));
    OK(pxf_global_parse(context, module, "weights", "100,0,0"));
    OK(PXF_LAUNCH(context, twice, ONE_THREAD, out, 4));
    assert_int_equal(read_int(context, out), 108);
    OK(PXF_LAUNCH(context, find(context, module, "repeat<real, -3>"), ONE_THREAD, out, 0.5));
    assert_true(read_float(context, out) == 98.5f);
    assert_true(find(context, module, "repeat<real,-3>").id ==
                find(context, module, "styles::repeat<real, -3>").id);

    FAILS(pxf_kernel_find(context, module, "repeat", &kernel), PXF_ERROR_ARGUMENT,
          "repeat<int, 2>(int *out, int value)");
    FAILS(pxf_kernel_find(context, module, "repeat<nothing, 1>", &kernel), PXF_ERROR_COMPILE, "nothing");
    FAILS(pxf_kernel_find(context, module, "repeat<int, 1>; int x<1>", &kernel), PXF_ERROR_ARGUMENT,
          "names and numbers");
    OK(pxf_global_parse(context, module, "weights", "200,0,0"));
    OK(PXF_LAUNCH(context, twice, ONE_THREAD, out, 4));
    assert_int_equal(read_int(context, out), 208);
    uint64_t launches;
    OK(pxf_global_get(context, module, "launches", &launches, sizeof launches));
    assert_int_equal(launches, 3);
    OK(pxf_module_destroy(context, module));
}

static void linked_files_share_what_is_not_static(void **state)
{
    pxf_context *context = *state;
    const pxf_module_file files[] = {
        {"owner.cu", "__constant__ int base[2];\nstatic __device__ int own = 1;\n__device__ int twice(int x) "
                     "{ return 2 * x; }\n"
                     "static __global__ void run(int *out) { *out = base[0] + own++; }\n"},
        {"user.cu",
         "extern __constant__ int base[2];\nstatic __device__ int own = 2;\n__device__ int twice(int x);\n"
         "static __global__ void run(int *out) { *out = twice(base[1]) + own++; }\n"},
        {"rival.cu", "__constant__ int base[2];\n__global__ void rival(int *out) { *out = base[0]; }\n"},
    };
    pxf_module module;
    int own;
    OK(pxf_module_link(context, files, 2, NULL, &module));
    OK(pxf_global_set(context, module, "base", (int[]){10, 200}, 2 * sizeof(int)));
    assert_int_equal(marker(context, module, "owner::run"), 11);
    assert_int_equal(marker(context, module, "user::run"), 402);
    OK(pxf_global_get(context, module, "user::own", &own, sizeof own));
    assert_int_equal(own, 3);
    FAILS(pxf_global_get(context, module, "own", &own, sizeof own), PXF_ERROR_ARGUMENT, "2 variables");
    OK(pxf_module_destroy(context, module));
    FAILS(pxf_module_link(context, files, 3, NULL, &module), PXF_ERROR_COMPILE, "base");
    FAILS(pxf_module_link(context, files + 1, 2, NULL, &module), PXF_ERROR_COMPILE, "twice");
    FAILS(pxf_module_load_source(context, "alone.cu",
                                 "extern __constant__ int lost;\n__global__ void k(int *p) { *p = lost; }",
                                 NULL, &module),
          PXF_ERROR_COMPILE, "lost");
}

static void source_takes_options_and_shows_its_errors(void **state)
{
    static const char source[] = "#include <styles.cuh>\n__global__ void k(int *out)\n{\n    *out = VALUE + "
                                 "FLAG + (int)Mode::odd;\n}\n";
    pxf_module module;
    pxf_module_options options = {.include_folders = (const char *[]){"tests/kernels", NULL}};
    FAILS(pxf_module_load_source(*state, "my \"own\".cu", source, &options, &module), PXF_ERROR_COMPILE,
          strcmp(test_device(), "cuda") == 0 ? "my \"own\".cu(4)" : "my \"own\".cu:4");
    options.defines = (const char *[]){"VALUE=sizeof(\"$(a) `b`\") * 10", "FLAG", NULL};
    OK(pxf_module_load_source(*state, "mine.cu", source, &options, &module));
    assert_int_equal(marker(*state, module, "k"), 93);
    OK(pxf_module_destroy(*state, module));
    options.defines = (const char *[]){"A=1\n#error", NULL};
    FAILS(pxf_module_load_source(*state, "mine.cu", source, &options, &module), PXF_ERROR_ARGUMENT,
          "one line");
    FAILS(pxf_module_load(*state, "no/such.cu", NULL, &module), PXF_ERROR_FILE, "no/such.cu");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_go_by_their_source_names),
        cmocka_unit_test(numbers_are_converted_without_loss),
        cmocka_unit_test(structs_go_by_value),
        cmocka_unit_test(wrong_launches_are_refused),
        cmocka_unit_test(shared_memory_and_plain_pointers),
        cmocka_unit_test(default_grids_visit_each_pixel_once),
        cmocka_unit_test(pointers_must_suit_the_pixels),
        cmocka_unit_test(variables_are_set_by_name),
        cmocka_unit_test(templates_are_instantiated_on_first_need),
        cmocka_unit_test(linked_files_share_what_is_not_static),
        cmocka_unit_test(source_takes_options_and_shows_its_errors),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
