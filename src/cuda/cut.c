/* What one generated pass can hold. */
#include "cuda/pass.h"
#include "cuda/tiling.h"

enum { WIDEST_CHAINED_HALO = 8 }; /* beyond it, computing the halo costs more than a trip through memory */

static const char *why_cut_resample(const pxf_stage *stage, const pxf_reach *reach)
{
    const pxf_stage *first = reach->producer;
    if (!(reach->shapes & ~FLAT))
        return NULL;
    if (first->shape != PXF_SHAPE_RESAMPLE || first->axis == stage->axis || reach->spatial > 1)
        return "a resize needs its input in memory";
    bool fits = stage->axis ? pxf_resample_extent(stage, PXF_LEAST_TILE_HEIGHT) <= 24
                            : pxf_resample_extent(stage, 16 + 4) <= PXF_SKEWED_PITCH;
    if (!fits)
        return "the resize shrinks too much for shared memory";
    return NULL;
}

static const char *why_cut_window(const pxf_stage *stage, const pxf_reach *reach)
{
    bool across = stage->shape == PXF_SHAPE_SEPARABLE && stage->axis == 0;
    bool second_axis = across && reach->producer->shape == PXF_SHAPE_SEPARABLE && reach->producer->axis == 1;
    if (reach->shapes & BIT(RESAMPLE))
        return "a window cannot follow a resize in shared memory";
    if (!(reach->shapes & ~PLAIN) || (second_axis && reach->spatial == 1 && !(reach->shapes & BIT(UPSAMPLE))))
        return NULL;
    if (stage->radius + (across ? reach->halo_x : PXF_MAX(reach->halo_x, reach->halo_y)) >
        WIDEST_CHAINED_HALO)
        return "the windows together would reach too far for shared memory";
    return reach->spatial >= 3 + second_axis ? "it holds as many windows as shared memory should" : NULL;
}

const char *pxf_cuda_why_cut(const pxf_stage *stage, const pxf_reach *reach)
{
    if (reach->stages > 16)
        return "it holds as many stages as one kernel should";
    switch (stage->shape) {
    case PXF_SHAPE_UPSAMPLE:
        return reach->shapes & ~PLAIN ? "chroma is filtered on its own grid before it is upsampled" : NULL;
    case PXF_SHAPE_DOWNSAMPLE:
        return reach->shapes & BIT(RESAMPLE) ? "chroma is downsampled after a resize" : NULL;
    case PXF_SHAPE_GATHER:
        return reach->shapes & ~FLAT ? "the next stage may read any pixel" : NULL;
    case PXF_SHAPE_RESAMPLE:
        return why_cut_resample(stage, reach);
    case PXF_SHAPE_SEPARABLE:
    case PXF_SHAPE_WINDOW:
        return why_cut_window(stage, reach);
    default: {
        bool joins = stage->shape == PXF_SHAPE_POINT && stage->inputs > stage->outputs;
        bool large = reach->spatial > 2 || (reach->shapes & BIT(WINDOW) && reach->halo_x > 4) ||
                     (reach->spatial && reach->stages > 8);
        return joins && large ? "two branches would need too much shared memory" : NULL;
    }
    }
}
