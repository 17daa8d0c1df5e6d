/* The arguments and sizes of the kernels in cuda/reduce.cuh. */
#pragma once

#include "cuda/channel.h"
#include "filters/reduce.h"

typedef struct pxf_reduce_launch {
    pxf_cuda_channel in[2], out;

    /* Chunks of 16 bytes in a row, 2^40 over that, and how far a stride of the whole grid goes. */
    unsigned across, columns_on, rows_on;
    unsigned long long inverse_across;

    pxf_moments *moments; /* one for each block */

    pxf_binning binning;
    unsigned long long *counts, *spare;
    int spare_bins;

    equalize_params equalize;
    float *table;
} pxf_reduce_launch;

enum { REDUCE_THREADS = 1024, REDUCE_SHARED_COUNTS = 8192, EQUALIZE_THREADS = 256, EQUALIZE_ROWS = 16 };

#ifndef __cplusplus

#include "plan/measure.h"

/* See core/device.h. */
pxf_status pxf_cuda_moments(pxf_device *device, const pxf_measured *views, int count, pxf_moments *moments);
pxf_status pxf_cuda_histogram(pxf_device *device, const pxf_tally *tally);

#endif
