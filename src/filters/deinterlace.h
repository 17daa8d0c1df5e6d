/* deinterlace: keeps one field, and mends the other's pixels where they comb. It takes one channel at a time.
 */
#pragma once

#include "filters/dialect.h"

PXF_FILTER(deinterlace, PXF_PLANES, "Makes one progressive frame of each interlaced one",
           PXF_CHOICE(field, "auto|top|bottom",
                      "The field to keep; auto is the earlier one, or else the top"))

/* sum[0..2] is the row above, and sum[3..5] the row below. */
PXF_INIT(deinterlace) {}

PXF_TAP(deinterlace)
{
    if (p->radius != 1) /* never so; spares the CPU its loops for other radii */
        return;
    PXF_UNROLL
    for (int k = 0; k < 6; k++)
        sum[k] = dy != 0 && k == dx + (dy < 0 ? 1 : 4) ? t[0] : sum[k];
}

/* A pixel between its neighbours above and below does not comb, and stays. Another takes the mean along the
 * direction that changes least; a diagonal must win clearly, and is held to the same bounds. */
PXF_FINISH(deinterlace)
{
    float low = pxf_min(sum[1], sum[4]), high = pxf_max(sum[1], sum[4]);
    float falling = pxf_abs(sum[0] - sum[5]), rising = pxf_abs(sum[2] - sum[3]);
    float diagonal = (falling < rising - 1e-3f ? sum[0] + sum[5] : sum[2] + sum[3]) * 0.5f;
    float mean =
        pxf_min(falling, rising) < high - low - 0.03f ? pxf_clamp(diagonal, low, high) : (low + high) * 0.5f;
    int kept = (p->y & 1) == (int)o->field - 1, combs = (p->v[0] < low - 1e-3f) | (p->v[0] > high + 1e-3f);
    p->v[0] = (combs & !kept) ? mean : p->v[0];
}
