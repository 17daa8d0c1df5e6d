#include "filters/filter.h"

#include "filters/threshold.h"

PXF_DEFINE_FILTER(threshold, .formula = &pxf_formula_threshold, .build = pxf_build_tone);
