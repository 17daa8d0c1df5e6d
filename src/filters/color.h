/* Colour conversions as matrices. */
#pragma once

#include "filters/frame.h"

/* Row i makes output i from up to four inputs and, in its last column, a constant. */
typedef struct pxf_affine {
    int rows, columns;
    double m[PXF_MAX_CHANNELS][PXF_MAX_CHANNELS + 1];
} pxf_affine;
enum { PXF_CONSTANT = PXF_MAX_CHANNELS };

/* The shares of red, green and blue in luma. Without a matrix they are BT.601's, whatever the image's size.
 */
void pxf_luma_weights(pxf_matrix matrix, double weights[3]);

/* Takes the colours of one space to those of another, leaving alpha and subsampling aside. */
pxf_affine pxf_color_conversion(const pxf_space *from, const pxf_space *to);

/* The terms that are not zero, as a stage's `mask`. */
unsigned pxf_affine_mask(const pxf_affine *affine);

/* A stage of `count` rows from `first` on. Where options decide the numbers, `mask` must not depend on them.
 */
pxf_stage pxf_affine_stage(const pxf_affine *affine, unsigned mask, int first, int count);

/* Colour c becomes scale[c] times itself plus offset[c], each plane on its own grid. */
void pxf_frame_scale(pxf_graph *graph, pxf_frame *frame, const double *scale, const double *offset);

/* A colour of 1 to 4 8-bit levels (gray or RGB, then perhaps alpha), as the channels of a space. With none,
 * black: transparent where there is alpha. */
void pxf_color_in(const pxf_space *space, const float *levels, int count, float color[PXF_MAX_CHANNELS]);
