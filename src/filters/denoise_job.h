/* denoise: the data of one run, which the host and device code share. docs/denoising.md describes the method.
 *
 * Samples are in 8-bit levels throughout. The steps, each of which both back ends schedule in their own way:
 *
 *   survey, fit, settle   estimate the noise (denoise_estimate.h)
 *   prepare               make each frame into planes of floats, and their means over cells of 4x4
 *   track, merge          average in the neighbouring frames, if there are any (denoise_motion.h)
 *   filter                find the noise in overlapping blocks of both sizes of plane (denoise_block.h)
 *   finish                take it away, and store
 */
#pragma once

#include "filters/dialect.h"

enum {
    DENOISE_PROBES = 4096, /* the most blocks of a plane that the estimate looks at */
    DENOISE_BANDS = 16,    /* of 2x2 coefficients each */
    DENOISE_KNOTS = 9,     /* brightnesses at which the noise is estimated: 0, 32, ..., 256 */
    DENOISE_FEATURES = 16,
    DENOISE_COARSE = 3, /* added to a colour's index, for its plane of cell means */
    DENOISE_PLANES = 6,
    DENOISE_MOST_FRAMES = 15,
    DENOISE_PATCH = 16, /* the side of the squares that move as one */
};

/* What a probe holds after the share of its energy in each band. */
enum {
    DENOISE_EVENNESS = DENOISE_BANDS,
    DENOISE_ENERGY,
    DENOISE_CLIPPED,
    DENOISE_LEVEL,
    DENOISE_PROBE_FIELDS
};

/* What the blocks near one brightness say of the noise. */
typedef struct denoise_knot {
    float log_variance[DENOISE_BANDS];
    float shape_trust, level_trust;
    float count;
} denoise_knot;

/* One colour's noise. Its variance is a curve over brightness times a shape over frequency. */
typedef struct denoise_noise {
    float log_shape[DENOISE_BANDS], log_curve[DENOISE_KNOTS];
    float presence[DENOISE_KNOTS]; /* the share of the picture at each knot */
    float unrest;                  /* how far log_curve usually differs from one frame's own */

    /* These follow from the above. The curve includes the filter's strength. */
    float curve[DENOISE_KNOTS];
    float mean_shape, low_shape;
} denoise_noise;

/* The part of the rule for a block that depends on its plane's noise. */
typedef struct denoise_rule {
    float sensitivity[64], feature_bias[DENOISE_FEATURES];
} denoise_rule;

typedef struct denoise_state {
    float sigma[4];     /* for pxf_chain_noise() */
    float overshoot[6]; /* for each channel, how far a clipped sample lay below black, and above white */
    int started;
    /* For each frame of this run: sixteenths of patches that have noise of their own, and that match. */
    int fresh[DENOISE_MOST_FRAMES], trusted[DENOISE_MOST_FRAMES];
    denoise_rule rule[DENOISE_PLANES];
    denoise_noise noise[3];
} denoise_state;

typedef struct denoise_motion {
    int x, y;
    float trust;
} denoise_motion;

/* Rows and columns are padded to whole cells by repeating the last. */
typedef struct denoise_plane {
    int width, height;
    long long pitch, offset; /* in floats, within a set */
    int probe_columns, probe_rows;
} denoise_plane;

typedef struct denoise_job {
    int colors, rgb;
    int frames;             /* the first is the one being made */
    int chroma_x, chroma_y; /* shifts */
    float strength, sigma;  /* sigma is negative if it must be estimated */
    float top[3];           /* the largest level that each channel's format holds, or white for floats */
    int patch_columns, patch_rows;
    denoise_plane plane[DENOISE_PLANES];
    long long set_size;

    denoise_state *state;
    float *probes;           /* [colour][field][probe] */
    denoise_knot *knots;     /* [colour][knot] */
    float *sets;             /* each frame's planes */
    float *merged, *result;  /* one set each. With one frame, `merged` is its set. */
    float *left;             /* the coarse planes of a set: the share of the variance that merging left */
    denoise_motion *motions; /* [frame - 1][patch] */
} denoise_job;

/* Some steps are written for a team: a block of threads on the GPU, and one thread on the CPU. Teams add up
 * integers, so that the order does not matter. */
#if defined(__CUDACC__) || defined(PXF_EMULATED)
#define DENOISE_SHARE_OUT(i, count) for (int i = threadIdx.x; i < (count); i += blockDim.x)
#define DENOISE_TEAMS 1
#define DENOISE_MEET() __syncthreads()
#define DENOISE_ADD(sum, value) atomicAdd(&(sum), value)
#define DENOISE_TABLE static __device__ const float
#else
#define DENOISE_SHARE_OUT(i, count) for (int i = 0; i < (count); i++)
#define DENOISE_TEAMS 0
#define DENOISE_MEET() (void)0
#define DENOISE_ADD(sum, value) ((sum) += (value))
#define DENOISE_TABLE PXF_UNUSED static const float
#endif

#define DENOISE_UNROLLED(i, count)                                                                           \
    PXF_UNROLL                                                                                               \
    for (int i = 0; i < (count); i++)

/* 0 at `from`, 1 at `to`, and level beyond. Every choice is made gradually, so that devices agree. */
PXF_FN float denoise_ramp(float x, float from, float to)
{
    return pxf_clamp((x - from) * (1 / (to - from)), 0, 1);
}

PXF_FN float *denoise_row(const denoise_job *job, float *set, int plane, int y)
{
    return set + job->plane[plane].offset + y * job->plane[plane].pitch;
}
