/* tonemap: PQ or HLG to SDR. Light is measured in SDR whites, which ITU-R BT.2408 puts at 203 cd/m2. */
#pragma once

#include "filters/dialect.h"

PXF_FORMULA(pq, float peak; float gamut[9];)
PXF_FORMULA(hlg, float peak; float gamut[9];)

/* SMPTE ST 2084, written in 1 - e, which keeps its precision near the top of the curve. */
PXF_FN float tonemap_pq(float code)
{
    float x = pxf_log(pxf_clamp(code, 1e-7f, 1)) / 78.84375f;
    float series = pxf_fma(pxf_fma(pxf_fma(pxf_fma(x, 1 / 120.0f, 1 / 24.0f), x, 1 / 6.0f), x, 0.5f), x, 1);
    float below = -x * series;
    return pxf_pow((0.1640625f - below) / pxf_fma(18.6875f, below, 0.1640625f), 6.2773946f) *
           (10000 / 203.0f);
}

/* The light of the scene, up to 1: ITU-R BT.2100. */
PXF_FN float tonemap_hlg(float code)
{
    code = pxf_clamp(code, 0, 1);
    float bright = (pxf_exp((code - 0.55991073f) / 0.17883277f) + 0.28466892f) / 12;
    return code > 0.5f ? bright : code * code / 3;
}

/* Light passes unchanged up to a knee, then bends to reach 1 at the peak. All three colours are scaled by the
 * brightest one's factor, which keeps the hue. */
PXF_FN void tonemap_light(const float *light, float peak, const float *gamut, pxf_pixel *p)
{
    const float knee = 0.5f, top = (peak - knee) / (1 - knee);
    float mapped[3];
    PXF_UNROLL
    for (int c = 0; c < 3; c++) {
        const float *row = gamut + 3 * c;
        mapped[c] = pxf_max(pxf_fma(row[0], light[0], pxf_fma(row[1], light[1], row[2] * light[2])), 0);
    }
    float most = pxf_max(pxf_max(mapped[0], mapped[1]), pxf_max(mapped[2], knee));
    float over = pxf_min((most - knee) / (1 - knee), top);
    float scale = pxf_fma(over * (1 + over / (top * top)) / (1 + over), 1 - knee, knee) / most;
    /* Gamma 2.4, with a short straight foot in place of its infinite slope at black. */
    PXF_UNROLL
    for (int c = 0; c < 3; c++)
        p->v[c] = pxf_min(pxf_pow(mapped[c] * scale, 1 / 2.4f), mapped[c] * scale * 64);
}

PXF_POINT(pq)
{
    float light[3] = {tonemap_pq(p->v[0]), tonemap_pq(p->v[1]), tonemap_pq(p->v[2])};
    tonemap_light(light, o->peak, o->gamut, p);
}

/* As a display of 1000 cd/m2 shows it. */
PXF_POINT(hlg)
{
    float light[3] = {tonemap_hlg(p->v[0]), tonemap_hlg(p->v[1]), tonemap_hlg(p->v[2])};
    float gain = pxf_pow(0.2627f * light[0] + 0.678f * light[1] + 0.0593f * light[2], 0.2f) * (1000 / 203.0f);
    PXF_UNROLL
    for (int c = 0; c < 3; c++)
        light[c] *= gain;
    tonemap_light(light, o->peak, o->gamut, p);
}
