/* The loops of the built-in formulas, for one instruction set. */
#include "cpu/prelude.h"

#include "cpu/loops.h"
#include "filters/formulas.h"

#define DEFINE(name, shape, file) PXF_CPU_##shape(name, static const pxf_cpu_formula name##_loops)
PXF_EACH_FORMULA(DEFINE)

#define ENTRY(name, shape, file) &name##_loops,
const pxf_cpu_formula *const PXF_LOOP(formulas)[] = {PXF_EACH_FORMULA(ENTRY)};
