/* What the C tests share: running a suite on every device, and pictures in host memory. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#include <pixfuse/pixfuse.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Fails the test, with the library's message, unless the call succeeds. */
#define OK(call) expect_status(call, PXF_OK, "", __FILE__, __LINE__)
/* Fails it unless the call gives `status` with a message that holds `words`. */
#define FAILS(call, status, words) expect_status(call, status, words, __FILE__, __LINE__)
void expect_status(pxf_status got, pxf_status wanted, const char *words, const char *file, int line);

/* Runs the tests once for each of cpu, emulate and cuda, or for those in $PIXFUSE_TEST_DEVICES, and says
 * which it skips. A device named there must work. Each test's `*state` is a context. argv[1] may be a pattern
 * of test names. */
#define RUN_ON_DEVICES(tests, argc, argv) run_on_devices(tests, COUNT(tests), argc, argv)
int run_on_devices(const struct CMUnitTest *tests, int count, int argc, char **argv);

/* The same for tests that no device bears on. */
#define RUN_ON_CPU(tests, argc, argv)                                                                        \
    (setenv("PIXFUSE_TEST_DEVICES", "cpu", 1), RUN_ON_DEVICES(tests, argc, argv))

/* The device of the running suite. On the emulator each kernel costs a C++ compile, so sweeps thin out there.
 */
const char *test_device(void);
bool test_emulated(void);

/* A repeatable number below `bound`. */
int random_below(uint64_t *seed, int bound);

/* The index that `i` reads in a row of `size` that is mirrored without repeating its edge. */
static inline int mirrored(int i, int size)
{
    while (size > 1 && (i < 0 || i >= size))
        i = i < 0 ? -i : 2 * (size - 1) - i;
    return size > 1 ? i : 0;
}

/* A picture in host memory, with padded rows. */
typedef struct picture {
    pxf_image_desc desc;
    const pxf_format_info *format;
    pxf_layout layout;
    pxf_planes planes;
    int channels; /* without padding */
} picture;

picture picture_create(const pxf_image_desc *desc);
void picture_free(picture *image);

/* Smooth shapes and edges under noise of about `noise` 8-bit levels, alpha included. */
picture picture_random(const pxf_image_desc *desc, double noise, uint64_t seed);

/* A channel's size, and its samples as code values. Setting rounds and saturates integers. */
int picture_width(const picture *image, int channel);
int picture_height(const picture *image, int channel);
double picture_get(const picture *image, int channel, int x, int y);
void picture_set(const picture *image, int channel, int x, int y, double code);

/* The largest code value: 255, 1023, ..., or 1 for floats. */
double picture_white(const picture *image);

/* The largest difference, in code values. NaN equals only NaN. */
double picture_difference(const picture *a, const picture *b);

/* How far two results may differ: one code value at up to 12 bits, 1e-4 of white above, 1e-3 for half floats.
 */
double picture_tolerance(const picture *image);

/* Whether the bytes between the rows are as picture_create() left them. */
bool picture_guards_hold(const picture *image);

pxf_image picture_wrap(pxf_context *context, const picture *image);

/* Runs a chain on `count` pictures. Also checks that nothing is written between the rows. */
picture picture_run(pxf_context *context, const char *chain, const picture *inputs, int count);
