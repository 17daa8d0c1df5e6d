/* The entries of this instruction set's table. isa.h says what they do. */
#pragma once

#include "cpu/isa.h"
#include "cpu/vector.h"

enum { PXF_SHUFFLE_REACH = PXF_LANES == 16 ? 2 * PXF_LANES : PXF_LANES };

#define PXF_LOOP(name) PXF_ISA(pxf_cpu_##name)
#define PXF_DECLARE_LOOP(name) extern __typeof__(*((pxf_cpu_isa *)0)->name) PXF_LOOP(name);

// clang-format off
#define PXF_EACH_LOOP(X) \
    X(unpack) X(pack) X(look_up) X(convert_yuv) X(transform) \
    X(sum) X(sum_batch) X(box_batch) X(convolve) X(upsample) X(downsample) \
    X(arrange) X(resample) X(locate) X(collect) X(blend) X(move) X(moments) X(histogram)
// clang-format on

PXF_EACH_LOOP(PXF_DECLARE_LOOP)
extern const pxf_cpu_formula *const PXF_LOOP(formulas)[];
