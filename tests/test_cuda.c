/* What only a card can show: living beside the caller's own CUDA contexts and streams. Also, without one, the
 * names of kernels and the reasons for refusing a binary. */
#include "support.h"

#include "cuda/device.h"
#include "module/binary.h"

#include <stdlib.h>
#include <string.h>

static const char slow_source[] = "__global__ void slow(unsigned char *p) { long long t = clock64(); while "
                                  "(clock64() - t < 100000000) {} *p += 1; }\n"
                                  "__global__ void twice(unsigned char *p) { *p *= 2; }\n";

static pxf_driver need_driver(void)
{
    pxf_driver driver = {0};
    bool has_card;
    if (pxf_driver_open(&driver, &has_card) != PXF_OK)
        skip();
    return driver;
}

static void launch(pxf_context *context, const char *name, pxf_image image)
{
    pxf_kernel kernel;
    OK(pxf_kernel_find(context, (pxf_module){0}, name, &kernel));
    OK(PXF_LAUNCH(context, kernel, NULL, image));
}

static pxf_image one_pixel(pxf_context *context, uint8_t value)
{
    pxf_image image;
    OK(pxf_image_create(context, &(pxf_image_desc){PXF_FORMAT_GRAY, 1, 1}, &image));
    OK(pxf_image_upload(context, image, &(pxf_planes){.data = {&value}}));
    return image;
}

static int pixel_of(pxf_context *context, pxf_image image)
{
    uint8_t value;
    OK(pxf_image_download(context, image, &(pxf_planes){.data = {&value}}));
    return value;
}

static pxf_context *open_slow(const pxf_context_options *options)
{
    pxf_context *context;
    OK(pxf_context_create(options, &context));
    OK(pxf_module_load_source(context, "slow.cu", slow_source, NULL, &(pxf_module){0}));
    return context;
}

static void the_callers_context_is_adopted_or_left_alone(void **state)
{
    (void)state;
    pxf_driver driver = need_driver();
    void *library = pxf_library_open("libcuda.so.1");
    CUresult (*create)(CUcontext *, unsigned, CUdevice) = pxf_library_symbol(library, "cuCtxCreate_v2");
    CUresult (*destroy)(CUcontext) = pxf_library_symbol(library, "cuCtxDestroy_v2");
    CUcontext own = NULL, current = NULL;
    CUstream stream = NULL;
    CUdeviceptr memory = 0;
    assert_int_equal(create(&own, 0, 0) || driver.cuStreamCreate(&stream, 1) ||
                         driver.cuMemAlloc(&memory, 1) || driver.cuMemsetD8Async(memory, 21, 1, stream),
                     0);

    pxf_context *primary = open_slow(&(pxf_context_options){.device = "cuda"});
    pxf_context *adopter = open_slow(&(pxf_context_options){.device = "auto", .cuda_stream = stream});
    pxf_context_info info;
    OK(pxf_context_describe(adopter, &info));
    assert_true(info.cuda_context == own && info.cuda_stream == stream);
    pxf_image image = one_pixel(primary, 4), foreign;
    OK(pxf_image_wrap(adopter, &(pxf_image_desc){PXF_FORMAT_GRAY, 1, 1},
                      &(pxf_planes){.data = {(void *)(uintptr_t)memory}}, PXF_MEMORY_DEVICE, &foreign));
    launch(primary, "twice", image);
    launch(adopter, "twice", foreign);
    assert_true(pixel_of(primary, image) == 8 && pixel_of(adopter, foreign) == 42);
    FAILS(pxf_context_set_stream(primary, stream), PXF_ERROR_ARGUMENT, "another CUDA context");
    FAILS(
        pxf_image_upload(adopter, one_pixel(adopter, 0), &(pxf_planes){.data = {(void *)(uintptr_t)memory}}),
        PXF_ERROR_ARGUMENT, "on the device");
    pxf_context_destroy(primary);
    pxf_context_destroy(adopter);
    assert_true(driver.cuCtxGetCurrent(&current) == 0 && current == own);
    assert_int_equal(driver.cuStreamSynchronize(stream) || destroy(own), 0);
    FAILS(pxf_context_create(&(pxf_context_options){.device = "cuda:99"}, &primary), PXF_ERROR_DEVICE,
          "no cuda:99");
}

static void work_keeps_its_order_across_streams(void **state)
{
    (void)state;
    pxf_driver driver = need_driver();
    pxf_context *context = open_slow(&(pxf_context_options){.device = "cuda"});
    CUstream stream;
    OK(pxf_enter(context));
    assert_int_equal(driver.cuStreamCreate(&stream, 1), 0);
    pxf_leave(context, PXF_OK);
    pxf_image image = one_pixel(context, 1);
    launch(context, "twice", image);
    launch(context, "slow", image);
    OK(pxf_context_set_stream(context, stream));
    launch(context, "twice", image);
    launch(context, "slow", image);
    OK(pxf_context_set_stream(context, NULL));
    launch(context, "twice", image);
    assert_int_equal(pixel_of(context, image), 14);
    driver.cuStreamDestroy(stream);
    pxf_context_destroy(context);
}

static void host_memory_is_free_again_behind_queued_work(void **state)
{
    (void)state;
    enum { SIDE = 3000, BYTES = SIDE * SIDE };
    need_driver();
    pxf_context *context = open_slow(&(pxf_context_options){.device = "cuda"});
    uint8_t *pinned, *ordinary = malloc(BYTES);
    pxf_image images[4];
    OK(pxf_host_allocate(context, BYTES, (void **)&pinned));
    for (int i = 0; i < COUNT(images); i++) {
        OK(pxf_image_create(context, &(pxf_image_desc){PXF_FORMAT_GRAY, SIDE, SIDE}, &images[i]));
        launch(context, "slow", one_pixel(context, 0));
        OK(pxf_image_upload(context, images[i],
                            &(pxf_planes){.data = {memset(i % 2 ? pinned : ordinary, i + 1, BYTES)}}));
        memset(i % 2 ? pinned : ordinary, 0, BYTES);
    }
    for (int i = 0; i < COUNT(images); i++) {
        OK(pxf_image_download(context, images[i], &(pxf_planes){.data = {ordinary}}));
        assert_true(ordinary[0] == i + 1 && memcmp(ordinary, ordinary + 1, BYTES - 1) == 0);
    }
    free(ordinary);
    pxf_host_free(context, pinned);
    pxf_context_destroy(context);
}

static void devices_are_named_strictly(void **state)
{
    (void)state;
    pxf_context *context;
    static const char *const names[] = {"gpu", "cuda:", "cuda:-1", "cuda:1x", "CUDA"};
    for (int i = 0; i < COUNT(names); i++)
        FAILS(pxf_context_create(&(pxf_context_options){.device = names[i]}, &context), PXF_ERROR_ARGUMENT,
              "unknown device");
    FAILS(pxf_context_create(&(pxf_context_options){.device = "cuda", .check = true}, &context),
          PXF_ERROR_ARGUMENT, "on the CPU");
}

/* The expected names are c++filt's, in our spelling. */
static void symbols_are_demangled(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"plain", "plain", NULL},
        {"_Z1kv", "k", ""},
        {"_ZL4blurPfPKfi", "blur", "float *, const float *, int"},
        {"_ZN1a1b1kEPNS_1PEPKS1_S2_", "a::b::k", "a::P *, const a::P *, a::P *"},
        {"_ZN2ns1tI6uchar4Lb1ELin3EEEvPT_PKS2_", "ns::t<uchar4, true, -3>", "uchar4 *, const uchar4 *"},
        {"_Z1kI4PairIifEEvT_S0_IdS1_E", "k<Pair<int, float>>",
         "Pair<int, float>, Pair<double, Pair<int, float>>"},
        {"_Z1kPA3_fPPKiPFffE", "k", "float (*)[3], const int **, float (*)(float)"},
        {"_Z1kIJifEEvDpT_", "k<int, float>", "int, float"},
        {"_ZN12_GLOBAL__N_11kEy", "k", "unsigned long long"},
        {"__nv_static_18__59c0f645_4_a_cu_w__Z2stPb", "st", "bool *"},
        {"_Z9cut", "_Z9cut", NULL},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        pxf_text name = {0}, parameters = {0};
        pxf_demangle(cases[i][0], &name, &parameters);
        assert_string_equal(name.data, cases[i][1]);
        if (cases[i][2])
            assert_string_equal(parameters.data, cases[i][2]);
        pxf_text_free(&name);
        pxf_text_free(&parameters);
    }
}

static void a_binary_that_does_not_fit_is_explained(void **state)
{
    (void)state;
    pxf_code_kind codes[] = {{.architecture = 80}, {.architecture = 90, .ptx_version = 87}};
    const pxf_interface interface = {.codes = codes, .code_count = COUNT(codes)};
    const pxf_binary binary = {.name = "k.fatbin"};
    OK(pxf_binary_check_fit(&interface, &binary, "card", 86, 12000));
    OK(pxf_binary_check_fit(&interface, &binary, "card", 120, 12080));
    FAILS(pxf_binary_check_fit(&interface, &binary, "card", 90, 12040), PXF_ERROR_COMPILE,
          "PTX 8.7, which needs a driver for CUDA 12.8, but this driver is for CUDA 12.4");
    FAILS(pxf_binary_check_fit(&interface, &binary, "T4", 75, 13000), PXF_ERROR_COMPILE,
          "built for sm_80, compute_90 (PTX 8.7), but the card (T4) is sm_75");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_callers_context_is_adopted_or_left_alone),
        cmocka_unit_test(work_keeps_its_order_across_streams),
        cmocka_unit_test(host_memory_is_free_again_behind_queued_work),
        cmocka_unit_test(devices_are_named_strictly),
        cmocka_unit_test(symbols_are_demangled),
        cmocka_unit_test(a_binary_that_does_not_fit_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
