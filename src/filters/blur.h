/* Blurs that other filters build on. */
#pragma once

#include "filters/frame.h"

/* Premultiplies, and blurs each plane. `sigma` is in the frame's pixels. */
void pxf_frame_gaussian(pxf_graph *graph, pxf_frame *frame, double sigma);
