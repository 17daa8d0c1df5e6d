/* What the kernels of denoise are given, and the shapes of their launches. The host includes this too. */
#pragma once

#include "cuda/channel.h"
#include "filters/denoise_job.h"

enum {
    DENOISE_THREADS = 128, /* in a block of every kernel but those that follow */
    DENOISE_SURVEYED = 32, /* probes that a block of the survey takes, with eight threads each */
    DENOISE_FIT_THREADS = 1024,
    DENOISE_SETTLE_THREADS = 384,
    DENOISE_TRACK_THREADS = 96,
    DENOISE_STRIP = DENOISE_THREADS - 8, /* columns that a block of the filter makes */
    DENOISE_RESIDENT = 3,                /* blocks of the filter on a multiprocessor */
    DENOISE_MOST_BANDS = 32,
    DENOISE_RUN = 2, /* cells down a column that a thread prepares or finishes */
};

typedef struct denoise_arguments {
    denoise_job job;
    int bands;                      /* of 8 rows, in a tile of the filter */
    int first_tile[DENOISE_PLANES]; /* the tiles of all planes are numbered in one run */
} denoise_arguments;

/* For the kernels that touch the pictures themselves. */
typedef struct denoise_pictures {
    denoise_job job;
    pxf_cuda_channel in[3], out[3];
    int frame;
} denoise_pictures;
