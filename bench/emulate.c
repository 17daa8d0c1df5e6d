/* Raw kernels on the CPU, beside the same work as plain C loops on as many threads.
 *
 * usage: bench_emulate [WIDTH HEIGHT] */
#include <math.h>
#include <pixfuse/kernel.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "emulate_pixels.h"

enum { REPEATS = 15, MOST_THREADS = 256 };

typedef struct frame {
    unsigned char *src, *dst;
    int width, height;
} frame;

typedef void loop(frame on, int first_row, int end_row);

#define DEFINE_LOOP(name)                                                                                    \
    static void name##_loop(frame on, int first_row, int end_row)                                            \
    {                                                                                                        \
        for (int y = first_row; y < end_row; y++)                                                            \
            for (int x = 0; x < on.width; x++)                                                               \
                name(on.src, on.dst, on.width, on.height, x, y);                                             \
    }
EACH_PIXEL_FUNCTION(DEFINE_LOOP)

/* The plain loops' threads start once, and meet before and after each frame. */
typedef struct share {
    frame on;
    loop *work;
    int index, count;
    pthread_barrier_t *meeting;
    double best;
} share;

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void check(pxf_status status)
{
    if (status != PXF_OK) {
        fprintf(stderr, "%s\n", pxf_error_message());
        exit(1);
    }
}

static void *run_share(void *data)
{
    share *own = data;
    for (int i = 0; i < REPEATS; i++) {
        const double start = seconds();
        pthread_barrier_wait(own->meeting);
        own->work(own->on, own->on.height * own->index / own->count,
                  own->on.height * (own->index + 1) / own->count);
        pthread_barrier_wait(own->meeting);
        own->best = fmin(own->best, seconds() - start);
    }
    return NULL;
}

static double time_loop(frame on, loop *work, int count)
{
    pthread_barrier_t meeting;
    pthread_t threads[MOST_THREADS];
    share shares[MOST_THREADS];
    pthread_barrier_init(&meeting, NULL, count);
    for (int i = 0; i < count; i++) {
        shares[i] = (share){on, work, i, count, &meeting, INFINITY};
        if (pthread_create(&threads[i], NULL, run_share, &shares[i]) != 0)
            check(pxf_fail(PXF_ERROR_MEMORY, "cannot start a thread"));
    }
    double slowest = 0;
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        slowest = fmax(slowest, shares[i].best);
    }
    pthread_barrier_destroy(&meeting);
    return slowest;
}

static double time_kernel(pxf_context *context, const char *name, frame on, pxf_texture texture)
{
    const pxf_launch shape = {.grid = {(on.width + 15) / 16, (on.height + 15) / 16}, .block = {16, 16}};
    pxf_kernel kernel;
    check(pxf_kernel_find(context, (pxf_module){0}, name, &kernel));
    double best = INFINITY;
    for (int i = 0; i < REPEATS; i++) {
        const double start = seconds();
        check(PXF_LAUNCH(context, kernel, &shape, on.src, on.dst, on.width, on.height, texture));
        check(pxf_context_finish(context));
        best = fmin(best, seconds() - start);
    }
    return best;
}

/* A definition that is new each time misses the cache. */
static void time_loading(pxf_context *context)
{
    char fresh[48];
    snprintf(fresh, sizeof fresh, "FRESH=%.6f", seconds());
    const pxf_module_options options = {.defines = (const char *[]){fresh, NULL}};
    pxf_module module = {0};
    for (int cached = 0; cached <= 1; cached++) {
        check(pxf_module_destroy(context, module));
        const double start = seconds();
        check(pxf_module_load(context, KERNELS, &options, &module));
        printf("%-24s %9.3f ms\n", cached ? "load from the cache" : "compile 8 kernels",
               (seconds() - start) * 1e3);
    }
}

static pxf_texture texture_over(pxf_context *context, frame on, bool linear)
{
    const pxf_array_desc desc = {
        .texel = PXF_TEXEL_U8, .channels = 4, .width = on.width, .height = on.height};
    pxf_array array;
    pxf_texture texture;
    check(pxf_array_create(context, &desc, on.src, 0, &array));
    check(pxf_texture_from_array(context, array, &(pxf_texture_options){.linear = linear}, &texture));
    return texture;
}

static void time_all(pxf_context *context, frame on)
{
    pxf_context_info info;
    check(pxf_context_describe(context, &info));
    printf("%dx%d, %d threads, blocks of 16x16, best of %d\n", on.width, on.height, info.threads, REPEATS);
    const pxf_texture point = texture_over(context, on, false), linear = texture_over(context, on, true);
#define BESIDE_LOOP(name) {#name, #name "_kernel", name##_loop, point},
    const struct {
        const char *name, *kernel;
        loop *plain;
        pxf_texture texture;
    } rows[] = {{"tiled 5x5 blur", "tiled_blur", NULL, point},
                {"five shuffles", "warp_sums", NULL, point},
                {"point texture", "texture_zoom", NULL, point},
                {"linear texture", "texture_zoom", NULL, linear},
                EACH_PIXEL_FUNCTION(BESIDE_LOOP)};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        const double kernel = time_kernel(context, rows[i].kernel, on, rows[i].texture);
        printf("%-24s %9.3f ms", rows[i].name, kernel * 1e3);
        if (rows[i].plain) {
            const double plain =
                time_loop(on, rows[i].plain, info.threads < MOST_THREADS ? info.threads : MOST_THREADS);
            printf("   plain C %7.3f ms   ratio %.2f", plain * 1e3, kernel / plain);
        }
        printf("\n");
    }
}

int main(int argc, char **argv)
{
    frame on = {.width = argc > 2 ? atoi(argv[1]) : 1920, .height = argc > 2 ? atoi(argv[2]) : 1080};
    const size_t bytes = (size_t)on.width * on.height * 4;
    pxf_context *context;
    pxf_buffer buffers[2];
    check(pxf_context_create(&(pxf_context_options){.device = "cpu"}, &context));
    for (int i = 0; i < 2; i++) {
        check(pxf_buffer_create(context, NULL, bytes, &buffers[i]));
        check(pxf_buffer_describe(context, buffers[i], (void **)(i ? &on.dst : &on.src), NULL));
    }
    for (size_t i = 0; i < bytes; i++)
        on.src[i] = i * 2654435761U >> 13;
    time_loading(context);
    time_all(context, on);
    pxf_context_destroy(context);
    return 0;
}
