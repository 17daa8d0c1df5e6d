/* Timing a chain on frames that are already on the device. */
#include "api/chain.h"

#include <math.h>
#include <stdlib.h>

enum { RING = 24, MOST_SAMPLES = 1001 };
static const size_t ring_bytes = (size_t)1 << 30;

typedef struct bench {
    pxf_context *context;
    pxf_runner *runner;
    pxf_routine *routine;
    int frames, first, lap; /* a lap is the `lap` frames from `first` on */
    pxf_held ring[RING + 2 * PXF_MAX_LATENCY];
    pxf_pixels *outputs[RING];
} bench;

/* Noise of 15 levels on smooth hills, made by the library itself from a few pixels. */
static pxf_status make_picture(pxf_context *context, const pxf_image_desc *desc, int seed,
                               pxf_pixels **pixels)
{
    enum { SIDE = 16 };
    uint8_t hills[SIDE * SIDE * 4];
    for (int i = 0; i < PXF_COUNT(hills); i++)
        hills[i] = (uint8_t)(40 + pxf_hash(&i, sizeof i) % 176);
    pxf_text text = {0};
    pxf_chain chain = {0};
    pxf_image small = {0}, large = {0};
    pxf_text_print(&text, "resize(%d, %d, bilinear) | format(%s) | noise(15, %d)", desc->width, desc->height,
                   pxf_format_describe(desc->format)->name, seed);
    pxf_status status = pxf_text_status(&text);
    if (status == PXF_OK)
        status = pxf_chain_create(context, text.data, &chain);
    if (status == PXF_OK)
        status = pxf_image_wrap(context,
                                &(pxf_image_desc){.format = PXF_FORMAT_RGBA, .width = SIDE, .height = SIDE},
                                &(pxf_planes){.data = {hills}}, PXF_MEMORY_HOST, &small);
    if (status == PXF_OK)
        status = pxf_image_create(context, desc, &large);
    if (status == PXF_OK)
        status = pxf_chain_run(context, chain, small, &large);
    if (status == PXF_OK && (status = pxf_pixels_find(context, large, pixels)) == PXF_OK)
        pxf_object_hold(*pixels);
    pxf_image_destroy(context, large);
    pxf_image_destroy(context, small);
    pxf_chain_destroy(context, chain);
    pxf_text_free(&text);
    return status;
}

static pxf_status fill_ring(bench *b, const pxf_request *request)
{
    int distinct = 2 * b->runner->latency + 1; /* neighbours differ; beyond them, copies do */
    for (int f = 0; f < b->frames + distinct - 1; f++)
        for (pxf_held *held = &b->ring[f]; held->count < request->count; held->count++) {
            pxf_pixels **input = &held->inputs[held->count];
            PXF_TRY(f < distinct ? make_picture(b->context, &request->inputs[held->count], f, input)
                                 : pxf_pixels_clone(b->context, held[-distinct].inputs[held->count], input));
        }
    pxf_device *device = b->context->device;
    for (int f = 0; f < b->frames; f++) { /* written once, so that no page is new to a timed frame */
        PXF_TRY(pxf_pixels_create(b->context, &b->routine->plan.output, &b->outputs[f]));
        PXF_TRY(device->ops->zero(device, b->outputs[f]->block.data, b->outputs[f]->layout.bytes));
    }
    return PXF_OK;
}

static pxf_status run_lap(void *data)
{
    bench *b = data;
    for (int i = 0; i < b->lap; i++, b->first = (b->first + 1) % b->frames) {
        pxf_run run = {
            .now = &b->ring[b->first + b->runner->latency], .output = b->outputs[b->first], .items = 1};
        PXF_TRY(pxf_routine_run(b->context, b->runner, b->routine, &run));
    }
    return PXF_OK;
}

static pxf_status time_lap(bench *b, double *seconds)
{
    pxf_device *device = b->context->device;
    if (device->ops->time)
        return device->ops->time(device, run_lap, b, seconds);
    double start = pxf_seconds();
    PXF_TRY(run_lap(b));
    *seconds = pxf_seconds() - start;
    return PXF_OK;
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static pxf_status measure(bench *b, double seconds, double *median_us)
{
    double samples[MOST_SAMPLES], once;
    int count;
    b->lap = 1;
    PXF_TRY(time_lap(b, &once)); /* loads the kernels */
    PXF_TRY(time_lap(b, &once));
    /* A GPU's lap is the whole ring, unless that would overrun the time. */
    if (!b->context->device->host_memory)
        b->lap = (int)fmax(fmin(seconds / 2 / once, b->frames), 1);
    double start = pxf_seconds();
    for (count = 0; count < MOST_SAMPLES && (count < 3 || pxf_seconds() - start < seconds); count++)
        PXF_TRY(time_lap(b, &samples[count]));
    qsort(samples, (size_t)count, sizeof *samples, by_size);
    *median_us = samples[count / 2] * 1e6 / b->lap;
    return PXF_OK;
}

static pxf_status run_bench(bench *b, pxf_chain chain, pxf_request *request, double seconds,
                            double *median_us)
{
    pxf_layout in, out;
    PXF_TRY(pxf_runner_find(b->context, chain, &b->runner));
    request->before = request->after = b->runner->latency;
    PXF_TRY(pxf_routine_get(b->context, b->runner, request, &b->routine));
    PXF_TRY(pxf_image_layout(request->inputs, &in));
    PXF_TRY(pxf_image_layout(&b->routine->plan.output, &out));
    b->frames = (int)PXF_MAX(PXF_MIN(ring_bytes / PXF_MAX(in.bytes, out.bytes), RING), 1);
    pxf_status status = fill_ring(b, request);
    if (status == PXF_OK)
        status = measure(b, seconds, median_us);
    for (int f = 0; f < PXF_COUNT(b->ring); f++)
        pxf_held_release(b->context, &b->ring[f]);
    for (int f = 0; f < RING; f++)
        pxf_object_release(b->context, b->outputs[f]);
    return status;
}

pxf_status pxf_chain_bench(pxf_context *context, pxf_chain chain, const pxf_image_desc *inputs, int count,
                           double seconds, double *median_us)
{
    PXF_NEED(inputs && median_us);
    pxf_request request;
    PXF_TRY(pxf_request_of_descs(inputs, count, &request));
    PXF_RETURN_INSIDE(context, run_bench(&(bench){.context = context}, chain, &request, seconds, median_us));
}
