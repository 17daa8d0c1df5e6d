/* Copying the pixels of a move as they are in memory. */
#pragma once

#include "cpu/isa.h"
#include "filters/move.h"

/* Makes the pixels in `box`, which are `bytes` each. `to` is where its corner goes. See isa.h for `padding`.
 */
void pxf_move_box(const pxf_cpu_isa *isa, const pxf_move *move, const pxf_binding *from, int bytes,
                  uint32_t padding, pxf_box box, pxf_binding to);
