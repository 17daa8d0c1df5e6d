/* Finding the loops of a formula, and compiling them for a formula that a user wrote. */
#pragma once

#include "cpu/isa.h"

/* The result has at least the loop that the stage needs, and lasts as long as the device. Needs no lock. */
pxf_status pxf_cpu_formula_of(pxf_cpu *cpu, const pxf_stage *stage, const pxf_cpu_formula **formula);

void pxf_cpu_unload_formulas(pxf_cpu *cpu);
