/* The schedules of the shapes that are alone. Each is in a file of meson.build's `isa_sources`, which is
 * compiled once for each instruction set and defines `const pxf_cpu_schedule PXF_ISA(name)`. */
#pragma once

#include "cpu/cpu.h"
#include "cpu/vector.h"

// clang-format off
/* X(shape, name), as in X(PATCH, pxf_cpu_patch). */
#define PXF_EACH_CPU_SCHEDULE(X) \
    X(TRANSFORM, pxf_cpu_denoise) \
    X(PATCH, pxf_cpu_patch) \
    X(REDUCTION, pxf_cpu_reduction) \
    X(RUNNING, pxf_cpu_running) \
    X(SELECT, pxf_cpu_select) \
    /* end */
// clang-format on

#define PXF_DECLARE_SCHEDULE(shape, name) extern const pxf_cpu_schedule PXF_ISA(name);
PXF_EACH_CPU_SCHEDULE(PXF_DECLARE_SCHEDULE)
