/* CUDA on the CPU, behind the driver's table. docs/emulation.md describes it. */
#pragma once

#include "core/context.h"
#include "cuda/driver.h"

/* Sets `emulator` and `emulated`. Kernels run on the context's threads, and are checked if its options say
 * so. A `strict` emulator stands in for a GPU in tests: it is slower, and makes faults show that could pass
 * by luck. */
pxf_status pxf_emulate_open(pxf_context *context, bool strict, pxf_driver *driver);
