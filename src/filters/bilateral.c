#include "filters/filter.h"

#include "filters/bilateral.h"

PXF_DEFINE_FILTER(bilateral, .formula = &pxf_formula_bilateral, .build = pxf_build_window);
