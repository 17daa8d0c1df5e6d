#include "filters/filter.h"

#include "filters/noise.h"

PXF_DEFINE_FILTER(noise, .formula = &pxf_formula_noise, .build = pxf_build_point);
