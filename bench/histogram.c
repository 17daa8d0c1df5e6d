/* The microseconds that a GPU spends on the histogram of a 4K gray frame.
 *
 * pxf_image_histogram() also fetches the counts and waits, which its peers' figures leave out. This queues
 * the same work over a ring of frames too large for the cache, and so has to reach inside the library. */
#include "core/context.h"
#include "filters/reduce.h"
#include "plan/measure.h"

#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 3840, HEIGHT = 2160, FRAMES = 24, LAPS = 21 };

typedef struct ring {
    pxf_context *context;
    pxf_measured frames[FRAMES];
} ring;

static pxf_status fill(ring *r, unsigned char *pixels)
{
    const pxf_image_desc desc = {.format = PXF_FORMAT_GRAY, .width = WIDTH, .height = HEIGHT};
    for (unsigned i = 0, seed = 1; i < WIDTH * HEIGHT; i++, seed = seed * 1664525 + 1013904223)
        pixels[i] = (unsigned char)(seed >> 24);
    for (int f = 0; f < FRAMES; f++) {
        pxf_image image;
        pxf_planes planes;
        PXF_TRY(pxf_image_create(r->context, &desc, &image));
        PXF_TRY(pxf_image_upload(r->context, image, &(pxf_planes){.data = {pixels}}));
        PXF_TRY(pxf_image_describe(r->context, image, NULL, &planes, NULL));
        r->frames[f] = (pxf_measured){pxf_channel_of(&desc, 0), {planes.data[0], planes.stride[0]}};
    }
    return PXF_OK;
}

static pxf_status queue_lap(void *data)
{
    const ring *r = data;
    const uint64_t *counts;
    for (int f = 0; f < FRAMES; f++)
        PXF_TRY(pxf_queue_histogram(r->context, &r->frames[f], &(pxf_binning){256, 1, 0}, &counts));
    return PXF_OK;
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static pxf_status time_laps(ring *r)
{
    double seconds[LAPS];
    PXF_TRY(queue_lap(r));
    for (int lap = 0; lap < LAPS; lap++)
        PXF_TRY(r->context->device->ops->time(r->context->device, queue_lap, r, &seconds[lap]));
    qsort(seconds, LAPS, sizeof *seconds, by_size);
    printf("The histogram of gray %dx%d, on the device alone: %.2f us (target 6.5)\n", WIDTH, HEIGHT,
           seconds[LAPS / 2] * 1e6 / FRAMES);
    return PXF_OK;
}

static pxf_status measure(ring *r)
{
    static unsigned char pixels[WIDTH * HEIGHT];
    PXF_TRY(pxf_context_create(NULL, &r->context));
    if (!r->context->device->cuda_context) {
        puts("The histogram benchmark is skipped: it needs a GPU.");
        return PXF_OK;
    }
    PXF_TRY(fill(r, pixels));
    PXF_RETURN_INSIDE(r->context, time_laps(r));
}

int main(void)
{
    ring r = {0};
    pxf_status status = measure(&r);
    if (status != PXF_OK)
        fprintf(stderr, "%s\n", pxf_error_message());
    pxf_context_destroy(r.context);
    return status != PXF_OK;
}
