/* Running a suite on every device. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *current_device = "cpu";

void expect_status(pxf_status got, pxf_status wanted, const char *words, const char *file, int line)
{
    if (got == wanted && (got <= PXF_END || strstr(pxf_error_message(), words)))
        return;
    print_error("status %d, not %d \"%s\": %s\n", got, wanted, words,
                got > PXF_END ? pxf_error_message() : "");
    _fail(file, line);
}

const char *test_device(void)
{
    return current_device;
}

bool test_emulated(void)
{
    return strcmp(current_device, "emulate") == 0;
}

int random_below(uint64_t *seed, int bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int)((*seed >> 33) % (uint64_t)bound);
}

static int open_context(void **state)
{
    return pxf_context_create(&(pxf_context_options){.device = current_device}, (pxf_context **)state);
}

static int close_context(void **state)
{
    pxf_context_destroy(*state);
    return 0;
}

int run_on_devices(const struct CMUnitTest *tests, int count, int argc, char **argv)
{
    static const char *const devices[] = {"cpu", "emulate", "cuda"};
    const char *chosen = getenv("PIXFUSE_TEST_DEVICES");
    int failures = 0;
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    for (int d = 0; d < COUNT(devices); d++) {
        void *probe;
        current_device = devices[d];
        if (chosen && !strstr(chosen, current_device))
            continue;
        if (open_context(&probe) != PXF_OK) {
            printf("SKIPPED device %s: %s\n", current_device, pxf_error_message());
            failures += chosen || strcmp(current_device, "cuda") != 0;
            continue;
        }
        close_context(&probe);
        printf("Device %s\n", current_device);
        failures +=
            _cmocka_run_group_tests(current_device, tests, (size_t)count, open_context, close_context);
    }
    return failures != 0;
}
