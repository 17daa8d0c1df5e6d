/* Means over windows too wide to visit tap by tap. */
#pragma once

#include "filters/frame.h"

/* A box blur whose cost does not grow with the radius, which is at least 8. The border is mirrored. */
void pxf_frame_running_mean(pxf_graph *graph, pxf_frame *frame, int radius);
