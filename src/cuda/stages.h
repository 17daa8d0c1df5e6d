/* What the generator needs to know of a part's stages. */
#pragma once

#include "filters/move.h"

/* Sets of shapes, as in pxf_reach. */
#define BIT(shape) (1U << PXF_SHAPE_##shape)
enum {
    PLAIN = BIT(LOAD) | BIT(AFFINE) | BIT(POINT), /* cheap to evaluate at any pixel */
    FLAT = PLAIN | BIT(UPSAMPLE),
};

/* Those of the stages that lead to one, back to the LOADs. */
unsigned pxf_shapes_behind(const pxf_part *part, const pxf_stage *stage);

/* Whether a stage is a GATHER that loads whole blocks of its input, and if so from where. */
bool pxf_moves_blocks(const pxf_part *part, const pxf_stage *stage, pxf_move *move);

/* Whether a stage is a RESAMPLE along x that suits resample_runs() in cuda/resample.cuh. */
bool pxf_resamples_runs(const pxf_part *part, const pxf_stage *stage);

/* Whether a stage's inputs can be neither infinite nor NaN. */
bool pxf_reads_finite(const pxf_part *part, const pxf_stage *stage);

/* The taps of a RESAMPLE that does not shrink, which its method alone decides; else 0. */
int pxf_fixed_taps(const pxf_stage *stage);

/* The bytes of one position's weights: see pxf_weights_job. */
int pxf_weights_row_bytes(const pxf_stage *stage);

/* The bytes of the widest pixel that a stage loads, or that a STORE writes. */
int pxf_widest_pixel(const pxf_part *part, const pxf_stage *stage);

double pxf_inputs_per_output(const pxf_axis *axis);

/* The most inputs that `count` neighbouring outputs of a RESAMPLE read, with room to start and end on a
 * block. */
int64_t pxf_resample_extent(const pxf_stage *stage, int count);
