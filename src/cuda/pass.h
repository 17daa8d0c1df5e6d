/* Passes on CUDA: the device table's entries, and the schedules behind them. */
#pragma once

#include "core/text.h"
#include "cuda/program.h"
#include "plan/plan.h"

/* See core/device.h. */
const char *pxf_cuda_why_cut(const pxf_stage *stage, const pxf_reach *reach);
pxf_status pxf_cuda_compile(pxf_device *device, const pxf_plan *plan);
pxf_status pxf_cuda_prepare(pxf_device *device, const pxf_plan *plan, const pxf_pass *pass, void **prepared);
void pxf_cuda_discard(pxf_device *device, void *prepared);
pxf_status pxf_cuda_run(pxf_device *device, const pxf_pass *pass, void *prepared, const pxf_work *work);
pxf_status pxf_cuda_weigh(pxf_device *device, const pxf_stage *stage, float *weights);

/* Appends a pass's whole source. Needs no GPU. */
void pxf_cuda_source(const pxf_card *card, const pxf_pass *pass, pxf_text *source);

/* The device and the card that `explain` plans for. */
extern const pxf_device_ops pxf_cuda_ops;
extern const pxf_card pxf_typical_card;

/* The schedule of a shape that is alone. cuda/alone.c lists them. */
typedef struct pxf_cuda_schedule {
    /* Appends to source that already holds filters/dialect.h. Sizes and strengths stay out of it. */
    void (*source)(const pxf_card *card, const pxf_pass *pass, pxf_text *source);
    /* Queues the pass's launches. Scratch memory comes from the context's pool, and goes back before the
     * return. */
    pxf_status (*run)(pxf_device *device, pxf_program *program, const pxf_pass *pass, const pxf_work *work);
} pxf_cuda_schedule;

const pxf_cuda_schedule *pxf_cuda_schedule_of(pxf_shape shape);
