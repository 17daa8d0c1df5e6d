/* denoise on the CPU: the mathematics with a block in each lane of a vector, and the tasks of the steps. */
#pragma once

#include "cpu/alone.h"
#include "filters/denoise.h"

#define DENOISE_LANES
typedef pxf_vf denoise_lanes;
#define denoise_splat pxf_vsplat
#define denoise_fma pxf_vfma
#define denoise_abs(x) pxf_vmax(x, -(x))
#define denoise_reciprocal(x) (1 / (x))
#define denoise_clamp(x, high) pxf_vmin(pxf_vmax(x, pxf_vsplat(0)), pxf_vsplat(high))

#include "filters/denoise_estimate.h"

/* Every task's data. */
typedef struct denoise_run {
    denoise_job job;
    pxf_cpu *cpu;
    const pxf_pass *pass;
    const pxf_binding *buffers;
} denoise_run;

/* The filter step. */
pxf_status PXF_ISA(pxf_cpu_denoise_filter)(denoise_run *run);
