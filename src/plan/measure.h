/* What a back end is given to measure an image. The mathematics is in filters/reduce.h. */
#pragma once

#include "plan/plan.h"

typedef struct pxf_measured {
    pxf_channel channel;
    pxf_binding at;
} pxf_measured;

/* Adds a channel's histogram to `counts`, and zeroes `spare` for the next one, which then needs no launch for
 * that. Both are in the device's memory. */
typedef struct pxf_tally {
    pxf_measured view;
    const struct pxf_binning *binning;
    uint64_t *counts, *spare;
    int spare_bins;
} pxf_tally;

/* What pxf_image_histogram() queues on the device; in api/measure.c. The counts stay there, until the next
 * call. */
pxf_status pxf_queue_histogram(pxf_context *context, const pxf_measured *view,
                               const struct pxf_binning *binning, const uint64_t **counts);
