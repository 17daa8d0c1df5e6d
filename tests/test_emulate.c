/* The kernels in tests/emulate must give, on every device, what they gave on an H100: exactly, or for inexact
 * floats within a stated tolerance. tests/emulate/h100.txt has a line for each run, with a digest of its
 * words or with its floats. With PIXFUSE_TEST_RECORD=FILE, the lines are appended to that file instead of
 * being compared. */
#include "support.h"

#include <inttypes.h>
#include <math.h>
#include <pixfuse/kernel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INPUTS = 4096, OUTPUTS = 1 << 15 };

typedef struct run {
    const char *kernel;
    pxf_launch launch;
    int floats;       /* how many outputs are compared as floats; 0 to compare all exactly */
    double tolerance; /* relative above 1, else absolute */
} run;

typedef struct bench {
    pxf_context *context;
    pxf_module module;
    uint32_t inputs[INPUTS];
    int mismatches;
} bench;

static uint64_t digest(const uint32_t *words)
{
    uint64_t sum = 0;
    for (int i = 0; i < OUTPUTS; i++)
        sum = (sum ^ sum >> 29 ^ words[i]) * 0x9e3779b97f4a7c15U;
    return sum;
}

static void record(const char *path, const char *name, const run *spec, const void *outputs)
{
    FILE *file = fopen(path, "a");
    assert_non_null(file);
    fprintf(file, spec->floats ? "%s" : "%s %016" PRIx64, name, digest(outputs));
    for (int i = 0; i < spec->floats; i++)
        fprintf(file, " %.9g", ((const float *)outputs)[i]);
    fprintf(file, "\n");
    assert_int_equal(fclose(file), 0);
}

static bool agrees(const char *recorded, const run *spec, const void *outputs)
{
    if (!spec->floats)
        return strtoull(recorded, NULL, 16) == digest(outputs);
    for (int i = 0; i < spec->floats; i++) {
        char *end;
        const double wanted = strtod(recorded, &end), got = ((const float *)outputs)[i];
        if (end == recorded || !(fabs(got - wanted) <= spec->tolerance * fmax(1, fabs(wanted)))) {
            print_error("output %d is %.9g, not %.9g\n", i, got, wanted);
            return false;
        }
        recorded = end;
    }
    return true;
}

static bool matches_recording(const char *name, const run *spec, const void *outputs)
{
    FILE *file = fopen("tests/emulate/h100.txt", "r");
    assert_non_null(file);
    char *line = NULL;
    bool found = false;
    for (size_t room = 0; !found && getline(&line, &room, file) > 0;)
        found = strncmp(line, name, strlen(name)) == 0 && line[strlen(name)] == ' ';
    found = found && agrees(line + strlen(name), spec, outputs);
    free(line);
    fclose(file);
    return found;
}

/* Launches the kernel with the inputs, zeroed outputs and `more` arguments. */
static void compare(bench *on, const char *name, const run *spec, const pxf_argument *more, int more_count)
{
    pxf_kernel kernel;
    pxf_buffer in, out;
    uint32_t *outputs = malloc(OUTPUTS * sizeof *outputs);
    assert_non_null(outputs);
    OK(pxf_kernel_find(on->context, on->module, spec->kernel, &kernel));
    OK(pxf_buffer_create(on->context, on->inputs, sizeof on->inputs, &in));
    OK(pxf_buffer_create(on->context, NULL, OUTPUTS * sizeof *outputs, &out));
    pxf_argument arguments[4] = {PXF_ARG(in), PXF_ARG(out)};
    for (int i = 0; i < more_count; i++)
        arguments[2 + i] = more[i];
    OK(pxf_kernel_launch(on->context, kernel, &spec->launch, arguments, 2 + more_count));
    OK(pxf_buffer_read(on->context, out, 0, outputs, OUTPUTS * sizeof *outputs));
    const char *recording = getenv("PIXFUSE_TEST_RECORD");
    if (recording) {
        record(recording, name, spec, outputs);
    } else if (!matches_recording(name, spec, outputs)) {
        print_error("%s differs from the H100\n", name);
        on->mismatches++;
    }
    free(outputs);
    OK(pxf_buffer_destroy(on->context, in));
    OK(pxf_buffer_destroy(on->context, out));
}

static bench open_bench(pxf_context *context, const char *path, const char *second_path)
{
    bench on = {.context = context};
    uint64_t seed = 1;
    for (int i = 0; i < INPUTS; i++) {
        on.inputs[i] = (uint32_t)random_below(&seed, 1 << 16) << 16;
        on.inputs[i] |= random_below(&seed, 1 << 16);
    }
    OK(pxf_module_link(context, (pxf_module_file[]){{.name = path}, {.name = second_path}},
                       second_path ? 2 : 1, NULL, &on.module));
    return on;
}

static void close_bench(bench *on)
{
    OK(pxf_module_destroy(on->context, on->module));
    assert_int_equal(on->mismatches, 0);
}

static void compare_each(bench on, const run *runs, int count)
{
    for (int i = 0; i < count; i++)
        compare(&on, runs[i].kernel, &runs[i], NULL, 0);
    close_bench(&on);
}

#define EXACT(name, blocks, threads)                                                                         \
    {                                                                                                        \
        .kernel = name, .launch = {.grid = {blocks}, .block = {threads} }                                    \
    }
#define SHAPED(name, ...)                                                                                    \
    {                                                                                                        \
        .kernel = name, .launch = { __VA_ARGS__ }                                                            \
    }
#define CLOSE(name, threads, count, within)                                                                  \
    {.kernel = name, .launch = {.grid = {1}, .block = {threads}}, .floats = count, .tolerance = within}

static void blocks(void **state)
{
    static const run runs[] = {
        SHAPED("indices", .grid = {3, 2, 4}, .block = {5, 3, 2}),
        EXACT("grid_stride", 7, 96),
        SHAPED("whole_rows", .grid = {67, 5, 2}, .block = {7, 3, 2}),
        SHAPED("not_whole_rows", .grid = {70}, .block = {8}),
        SHAPED("transpose_tile", .grid = {4, 4}, .block = {16, 16}),
        SHAPED("tree_sum", .grid = {8}, .block = {512}, .shared_bytes = 2048),
        SHAPED("dynamic_aliases", .grid = {3}, .block = {64}, .shared_bytes = 256),
        SHAPED("large_shared", .grid = {2}, .block = {128}, .shared_bytes = 100000),
        EXACT("bitonic_sort", 2, 1024),
        EXACT("barrier_votes", 12, 100),
        EXACT("early_return", 2, 128),
        EXACT("recursive_barriers", 2, 64),
        EXACT("local_arrays", 2, 40),
        {"tiled_blur", {.grid = {2, 1}, .block = {8, 8}}, 128, 1e-6},
    };
    compare_each(open_bench(*state, "tests/emulate/blocks.cu", NULL), runs, COUNT(runs));
}

static void warps(void **state)
{
    static const run runs[] = {
        EXACT("shuffles", 2, 64),
        EXACT("shuffle_types", 2, 64),
        SHAPED("warp_scan", .grid = {2}, .block = {8, 6, 4}),
        EXACT("votes", 4, 256),
        EXACT("matches", 4, 128),
        EXACT("warp_reductions", 2, 96),
        EXACT("divergent_masks", 2, 128),
        EXACT("partial_warp", 2, 45),
        EXACT("active_lanes", 2, 128),
        EXACT("syncwarp_exchange", 2, 128),
        EXACT("volatile_sum", 4, 64),
        EXACT("volatile_scan", 2, 64),
    };
    compare_each(open_bench(*state, "tests/emulate/warps.cu", NULL), runs, COUNT(runs));
}

static void atomics(void **state)
{
    static const run runs[] = {
        EXACT("histogram", 16, 256),       EXACT("atomic_integers", 32, 128), EXACT("atomic_floats", 32, 128),
        EXACT("atomic_doubles", 32, 128),  EXACT("spin_lock", 8, 32),         EXACT("wait_for_flags", 2, 128),
        EXACT("last_block_sums", 100, 32),
    };
    compare_each(open_bench(*state, "tests/emulate/atomics.cu", NULL), runs, COUNT(runs));
}

static void numbers(void **state)
{
    static const run runs[] = {
        EXACT("bit_intrinsics", 4, 100),
        EXACT("integer_arithmetic", 4, 100),
        EXACT("packed_integers", 4, 100),
        EXACT("rounding_conversions", 4, 100),
        EXACT("casts_clamp", 4, 100),
        EXACT("implicit_conversions_clamp", 4, 100),
        EXACT("directed_rounding", 4, 100),
        EXACT("exact_mathematics", 4, 100),
        CLOSE("elementary_functions", 8, 8 * 40, 1e-6),
        CLOSE("fast_functions", 8, 8 * 12, 2e-6),
    };
    compare_each(open_bench(*state, "tests/emulate/numbers.cu", NULL), runs, COUNT(runs));
}

static void libraries(void **state)
{
    static const run runs[] = {
        EXACT("half_conversions", 8, 250),        EXACT("half_arithmetic", 2, 128),
        EXACT("bfloat_arithmetic", 2, 128),       SHAPED("group_blocks", .grid = {3}, .block = {16, 4}),
        CLOSE("complex_numbers", 8, 8 * 8, 1e-6), EXACT("group_tiles", 2, 96),
        EXACT("group_coalesced", 2, 64),
    };
    compare_each(open_bench(*state, "tests/emulate/libraries.cu", NULL), runs, COUNT(runs));
}

static void language(void **state)
{
    static const run runs[] = {
        EXACT("variables", 2, 50),    SHAPED("linked_files", .grid = {2}, .block = {50}, .shared_bytes = 200),
        EXACT("vector_types", 2, 50), EXACT("classes", 2, 50),
        EXACT("device_heap", 4, 50),
    };
    const bench on = open_bench(*state, "tests/emulate/language.cu", "tests/emulate/linked.cu");
    OK(pxf_global_set(*state, on.module, "from_host", on.inputs, 4 * sizeof *on.inputs));
    compare_each(on, runs, COUNT(runs));
}

/* Textures */

typedef struct sampling {
    const char *name, *kernel;
    pxf_array_desc array;
    double tolerance; /* when filtered */
} sampling;

static void compare_texture(bench *on, const char *name, const char *kernel, pxf_texture texture,
                            const float scale[3], double tolerance)
{
    const run spec = {kernel, {.grid = {1}, .block = {tolerance ? 32 : 1024}}, tolerance ? 32 : 0, tolerance};
    compare(on, name, &spec, (pxf_argument[]){PXF_ARG(texture), pxf_arg_bytes(scale, 3 * sizeof *scale)}, 2);
    OK(pxf_texture_destroy(on->context, texture));
}

/* Floats are kept between 1/4 and 4, of either sign. */
static pxf_array random_array(const bench *on, const pxf_array_desc *desc)
{
    uint32_t words[INPUTS];
    for (int i = 0; i < INPUTS; i++) {
        const uint32_t word = on->inputs[INPUTS - 1 - i];
        words[i] = desc->texel == PXF_TEXEL_F32   ? (word & 0x81ffffff) + 0x3e800000
                   : desc->texel == PXF_TEXEL_F16 ? (word & 0x8fff8fff) + 0x34003400
                                                  : word;
    }
    pxf_array array;
    OK(pxf_array_create(on->context, desc, words, 0, &array));
    return array;
}

static void compare_every_mode(bench *on, const sampling *test)
{
    static const struct {
        const char *name;
        pxf_address address;
        bool normalized;
    } modes[] = {
        {"clamp", PXF_ADDRESS_CLAMP, false},     {"border", PXF_ADDRESS_BORDER, false},
        {"unit-clamp", PXF_ADDRESS_CLAMP, true}, {"unit-border", PXF_ADDRESS_BORDER, true},
        {"wrap", PXF_ADDRESS_WRAP, true},        {"mirror", PXF_ADDRESS_MIRROR, true},
    };
    const pxf_array array = random_array(on, &test->array);
    const bool integers = strcmp(test->kernel, "sample_integers") == 0;
    const float pixels[3] = {test->array.width, test->array.height, test->array.depth}, unit[3] = {1, 1, 1};
    for (int linear = 0; linear <= !integers; linear++) {
        for (int i = 0; i < COUNT(modes); i++) {
            const pxf_texture_options options = {.address = modes[i].address,
                                                 .linear = linear,
                                                 .integer_reads = integers,
                                                 .normalized_coords = modes[i].normalized};
            pxf_texture texture;
            char name[64];
            snprintf(name, sizeof name, "%s/%s/%s", test->name, linear ? "linear" : "point", modes[i].name);
            OK(pxf_texture_from_array(on->context, array, &options, &texture));
            compare_texture(on, name, test->kernel, texture, modes[i].normalized ? unit : pixels,
                            linear ? test->tolerance : 0);
        }
    }
    OK(pxf_array_destroy(on->context, array));
}

static void compare_buffer_and_image(bench *on)
{
    pxf_buffer buffer;
    pxf_image image;
    pxf_texture texture;
    const float pixels[3] = {13, 7, 0};
    OK(pxf_buffer_create(on->context, on->inputs, 16, &buffer));
    OK(pxf_texture_from_buffer(on->context, buffer, PXF_TEXEL_U8, 1, NULL, &texture));
    compare_texture(on, "buffer", "fetch", texture, pixels, 0);
    OK(pxf_buffer_destroy(on->context, buffer));

    const pxf_image_desc desc = {.format = PXF_FORMAT_RGBA, .width = 13, .height = 7};
    OK(pxf_image_wrap(on->context, &desc, &(pxf_planes){.data = {on->inputs}, .stride = {60}},
                      PXF_MEMORY_HOST, &image));
    OK(pxf_texture_from_image(on->context, image, &(pxf_texture_options){.linear = true}, &texture));
    compare_texture(on, "pitched", "sample_rgba", texture, pixels, 0);
    OK(pxf_image_destroy(on->context, image));
}

static void compare_surface(bench *on)
{
    const run spec = EXACT("surfaces", 7, 32);
    const pxf_array array =
        random_array(on, &(pxf_array_desc){.texel = PXF_TEXEL_U32, .width = 13, .height = 7});
    pxf_surface surface;
    OK(pxf_surface_from_array(on->context, array, &surface));
    compare(on, spec.kernel, &spec, (pxf_argument[]){PXF_ARG(surface)}, 1);
    OK(pxf_surface_destroy(on->context, surface));
    OK(pxf_array_destroy(on->context, array));
}

#define ARRAY(type, ...) {.texel = PXF_TEXEL_##type, .width = 13, __VA_ARGS__}

static void textures(void **state)
{
    /* Filtered floats are within their own rounding, and signed bytes within that of 16 bits. */
    static const sampling tests[] = {
        {"rgba8", "sample_rgba", ARRAY(U8, .height = 7, .channels = 4), 0},
        {"two-channels", "sample_rgba", ARRAY(U16, .height = 7, .channels = 2), 0},
        {"integers", "sample_integers", ARRAY(U8, .height = 7, .channels = 4), 0},
        {"s8", "sample_2d", ARRAY(S8, .height = 7), 4e-5},
        {"s16", "sample_2d", ARRAY(S16, .height = 8), 0},
        {"f16", "sample_2d", ARRAY(F16, .height = 7), 1e-3},
        {"f32", "sample_2d", ARRAY(F32, .height = 7), 3e-7},
        {"1d", "sample_1d", ARRAY(U16, .height = 0), 0},
        {"3d", "sample_3d", ARRAY(U16, .height = 7, .depth = 5), 0},
        {"layers", "sample_layers", ARRAY(U8, .height = 7, .depth = 5, .layered = true), 0},
        {"gather", "gather", ARRAY(U8, .height = 7, .channels = 2), 0},
    };
    bench on = open_bench(*state, "tests/emulate/textures.cu", NULL);
    for (int i = 0; i < COUNT(tests); i++)
        compare_every_mode(&on, &tests[i]);
    compare_buffer_and_image(&on);
    compare_surface(&on);
    close_bench(&on);
}

/* Checking must find no fault in correct kernels, nor change their results. */
static void all_pass_the_checks(void **state)
{
    (void)state;
    if (strcmp(test_device(), "cpu") != 0)
        return;
    void *checked;
    OK(pxf_context_create(&(pxf_context_options){.device = "cpu", .check = true}, (pxf_context **)&checked));
    const CMUnitTestFunction groups[] = {blocks, warps, atomics, numbers, libraries, language, textures};
    for (int i = 0; i < COUNT(groups); i++)
        groups[i](&checked);
    pxf_context_destroy(checked);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks),    cmocka_unit_test(warps),
        cmocka_unit_test(atomics),   cmocka_unit_test(numbers),
        cmocka_unit_test(libraries), cmocka_unit_test(language),
        cmocka_unit_test(textures),  cmocka_unit_test(all_pass_the_checks),
    };
    return RUN_ON_DEVICES(tests, argc, argv);
}
