/* Facts about a part's stages. */
#include "cuda/stages.h"

#include "filters/filter.h"
#include "filters/sampling.h"

static const pxf_stage *input_of(const pxf_part *part, const pxf_stage *stage, int k)
{
    return &part->stages[PXF_STAGE_OF(stage->in[k])];
}

static bool repeats_input(const pxf_stage *stage, int k)
{
    return k > 0 && PXF_STAGE_OF(stage->in[k]) == PXF_STAGE_OF(stage->in[k - 1]);
}

unsigned pxf_shapes_behind(const pxf_part *part, const pxf_stage *stage)
{
    unsigned shapes = 0;
    for (int k = 0; k < stage->inputs; k++)
        if (!repeats_input(stage, k))
            shapes |=
                1U << input_of(part, stage, k)->shape | pxf_shapes_behind(part, input_of(part, stage, k));
    return shapes;
}

int pxf_fixed_taps(const pxf_stage *stage)
{
    pxf_axis unlimited = stage->resample;
    unlimited.in_size = INT32_MAX;
    int taps = pxf_axis_taps(&unlimited);
    bool fixed = (!unlimited.boxed && pxf_axis_scale(&unlimited) <= 1) || taps == 1;
    return fixed && taps <= stage->resample.in_size ? taps : 0;
}

int pxf_weights_row_bytes(const pxf_stage *stage)
{
    return PXF_ROUND_UP(pxf_axis_taps(&stage->resample), 4) * (int)sizeof(float);
}

double pxf_inputs_per_output(const pxf_axis *axis)
{
    return pxf_axis_scale(axis) / (axis->upsampled ? 2 : 1);
}

int64_t pxf_resample_extent(const pxf_stage *stage, int count)
{
    const pxf_axis *axis = &stage->resample;
    double scale = pxf_inputs_per_output(axis);
    int64_t extent =
        PXF_MIN((int64_t)(scale * (count + axis->upsampled)) + pxf_axis_taps(axis) + 2, axis->in_size);
    return stage->axis ? PXF_ROUND_UP(extent, 8) : PXF_ROUND_UP(extent + 3, 8);
}

bool pxf_moves_blocks(const pxf_part *part, const pxf_stage *stage, pxf_move *move)
{
    if (stage->shape != PXF_SHAPE_GATHER || stage->constants[0] != PXF_MOVES ||
        stage->border == PXF_BORDER_MIRROR)
        return false;
    const pxf_stage *input = input_of(part, stage, 0);
    return !(pxf_shapes_behind(part, stage) & ~PLAIN) &&
           pxf_move_of(stage, input->width, input->height, move);
}

bool pxf_resamples_runs(const pxf_part *part, const pxf_stage *stage)
{
    return stage->shape == PXF_SHAPE_RESAMPLE && stage->axis == 0 && pxf_fixed_taps(stage) > 2 &&
           pxf_shapes_behind(part, stage) == BIT(LOAD) && pxf_widest_pixel(part, stage) < 4;
}

bool pxf_reads_finite(const pxf_part *part, const pxf_stage *stage)
{
    for (int k = 0; k < stage->inputs; k++) {
        const pxf_stage *input = input_of(part, stage, k);
        bool tame = input->shape == PXF_SHAPE_LOAD
                        ? input->channel->max != 0
                        : !input->formula || input->formula == &pxf_formula_premultiply;
        if (!tame || (!repeats_input(stage, k) && !pxf_reads_finite(part, input)))
            return false;
    }
    return true;
}

int pxf_widest_pixel(const pxf_part *part, const pxf_stage *stage)
{
    bool access = stage->shape == PXF_SHAPE_LOAD || stage->shape == PXF_SHAPE_STORE;
    int bytes = access ? stage->channel->step * pxf_sample_bytes(stage->channel->sample) : 1;
    for (int k = 0; k < stage->inputs; k++)
        if (!repeats_input(stage, k))
            bytes = PXF_MAX(bytes, pxf_widest_pixel(part, input_of(part, stage, k)));
    return bytes;
}
