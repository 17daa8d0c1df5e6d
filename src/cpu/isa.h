/* The loops that are compiled once for each instruction set, as a table.
 *
 * Unless one says that it is exact, a loop works in whole vectors: it may read and write floats up to the
 * next multiple of PXF_CPU_BLOCK, and what it makes of those means nothing. */
#pragma once

#include "cpu/codec.h"
#include "cpu/cpu.h"
#include "cpu/formula.h"
#include "plan/measure.h"

enum { PXF_CPU_BATCH = 4 };

/* What a vector of positions along a row reads: samples within a shuffle's reach; samples that are so for
 * each tap; or samples further apart. */
typedef enum pxf_tap_order { PXF_TAPS_TOGETHER, PXF_TAPS_NEAR, PXF_TAPS_APART } pxf_tap_order;

/* The weights of a resampled axis: position i is the sum of `counts[i]` samples from `starts[i]` on. */
typedef struct pxf_taps {
    int size, most; /* positions, and the most taps that one has */
    int *starts, *counts;
    /* Down columns, weights[i * most + k]. Along rows, isa->arrange() orders them for isa->resample(). */
    float *weights;
    pxf_tap_order order;
} pxf_taps;

/* A run of pixels of a GATHER stage. In a row of taps, tap (x, y) of pixel i is at (y * count + i) * taps +
 * x. */
typedef struct pxf_gathering {
    const pxf_stage *stage;
    int size[2];  /* of the input */
    int taps;     /* along each axis */
    int count;    /* a multiple of PXF_CPU_BLOCK */
    float *at[2]; /* where each pixel is from */

    /* Tap k of pixel i, along each axis, is at k * count + i. `inside` is 0 for the fill colour, else -1. If
     * the run is `interior`, away from the border, there is no `inside`, and only the first tap's index. */
    float *weights[2];
    int *indices[2], *inside[2];
    bool interior;

    char *pixels; /* a row of taps, as they are in memory */
} pxf_gathering;

/* A matrix on bytes of luma and of chroma that is half as wide. */
typedef struct pxf_yuv {
    int buffers[3];
    bool interleaved; /* chroma is, in the second buffer */
    float site;
    float matrix[3][4]; /* on the codes, with chroma's in the order of memory; then the constant */

    /* If not 0, it makes pixels of 3 or 4 bytes: byte s is row source[s] of the matrix, or for 3 the
     * `fourth`. */
    int bytes, source[4];
    float fourth;
} pxf_yuv;

typedef struct pxf_yuv_row {
    const char *luma, *chroma[2][2]; /* from column 0: each chroma of the line above, and of that below */
    float share;                     /* the lower line's */
    int x, count, chroma_width;      /* x is even */
    float *rows[3];
    char *pixels;       /* exact */
    ptrdiff_t ahead[3]; /* to prefetch, from the luma, the pixels and the lower chroma */
    uint32_t *spare;
} pxf_yuv_row;

/* What becomes of bytes. Each mask has a byte for each of four places, which repeat along a row. */
typedef struct pxf_byte_table {
    uint8_t of[256];
    uint32_t looked_up, kept, set; /* (of[byte] & looked_up) | (byte & kept) | set */
} pxf_byte_table;

typedef struct pxf_cpu_isa {
    const char *name;
    const char *const *flags; /* for the compiler; ends with NULL */
    int lanes, reach;         /* floats in a vector, and those that one shuffle can pick from */

    /* Exact. The memory that is `ahead` bytes on from the pixels is prefetched; it need not exist. */
    void (*unpack)(const pxf_codec *codec, const char *pixels, float *const *rows, int count,
                   ptrdiff_t ahead);
    void (*pack)(const pxf_codec *codec, char *pixels, const float *const *rows, int count, ptrdiff_t ahead);
    void (*convert_yuv)(const pxf_yuv *yuv, const pxf_yuv_row *row);
    /* Exact. `count` is a multiple of the masks' period. */
    void (*look_up)(char *to, const char *from, const pxf_byte_table *table, long count);
    /* Exact. Pixel (x, y) is copied from `from + x * across + y * down`. One of four bytes gains the bits of
     * `padding`. */
    void (*move)(pxf_binding to, const char *from, ptrdiff_t across, ptrdiff_t down, int bytes,
                 uint32_t padding, int width, int height);

    /* out[i] = bias + the sum over k of weights[k] * rows[k][offset + i]. `out` may be one of the rows. */
    void (*sum)(float *out, const float *const *rows, ptrdiff_t offset, const float *weights, int taps,
                float bias, int count);
    /* Row r, at out + r * stride, is matrix[5 r + 4] plus the sum over j of matrix[5 r + j] * in[j]; 3 by 3.
     */
    void (*transform)(float *out, ptrdiff_t stride, const float *const *in, const float *matrix, int count);
    /* As `sum` without a bias, PXF_CPU_BATCH times: from rows + j to out[j] + out_offset. There are at least
     * three taps. */
    void (*sum_batch)(float *const *out, ptrdiff_t out_offset, const float *const *rows, ptrdiff_t offset,
                      const float *weights, int taps, int count);
    /* Likewise `batch` times, with one weight for all the taps, which are no fewer. */
    void (*box_batch)(float *const *out, ptrdiff_t out_offset, const float *const *rows, ptrdiff_t offset,
                      float weight, int taps, int batch, int count);
    /* out[i] = the sum over k of weights[k] * in[i + k]. */
    void (*convolve)(float *out, const float *in, const float *weights, int taps, int count);
    /* Chroma along a row; `share` is the lower row's. The samples on both sides of the row are read too, and
     * upsampling may write a further block. */
    void (*upsample)(float *out, const float *above, const float *below, float share, float site, int count);
    /* Of the sum of up to three rows, as `sum` takes them. */
    void (*downsample)(float *out, const float *const *rows, ptrdiff_t offset, const float *weights, int taps,
                       float site, int count);
    /* Reorders weights[i * most + k] in place, a vector of positions at a time; `spare` holds that many. */
    void (*arrange)(pxf_taps *taps, float *spare);
    /* Positions from `first`, a multiple of PXF_CPU_BLOCK. in[c] is at that one's start, and channel c goes
     * to out + c * stride. */
    void (*resample)(float *out, ptrdiff_t stride, const float *const *in, int channels, const pxf_taps *taps,
                     int first, int count);

    /* The steps of a GATHER: from `at` to the taps; copying their pixels; the weighted sum of one channel. */
    void (*locate)(pxf_gathering *gathering);
    void (*collect)(const pxf_gathering *gathering, const pxf_binding *from, int bytes);
    void (*blend)(float *out, const float *taps, float fill, const pxf_gathering *gathering);

    /* See core/device.h. */
    pxf_status (*moments)(pxf_cpu *cpu, const pxf_measured *views, int count, struct pxf_moments *moments);
    pxf_status (*histogram)(pxf_cpu *cpu, const pxf_tally *tally);

    const pxf_cpu_formula *const *formulas;                /* by id */
    const pxf_cpu_schedule *alone[PXF_SHAPE_EXTERNAL + 1]; /* by shape */
} pxf_cpu_isa;

extern const pxf_cpu_isa pxf_cpu_isa_base, pxf_cpu_isa_avx2, pxf_cpu_isa_avx512;
