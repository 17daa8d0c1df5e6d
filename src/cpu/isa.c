/* The table of one instruction set. */
#include "cpu/alone.h"
#include "cpu/loops.h"

#define QUOTE(text) #text
#define NAME(isa) QUOTE(isa)
#define LOOP(name) .name = PXF_LOOP(name),
#define SCHEDULE(shape, name) .alone[PXF_SHAPE_##shape] = &PXF_ISA(name),

const pxf_cpu_isa PXF_ISA(pxf_cpu_isa) = {.name = NAME(PXF_ISA_NAME),
                                          .flags = (const char *const[]){PXF_ISA_FLAGS, NULL},
                                          .lanes = PXF_LANES,
                                          .reach = PXF_SHUFFLE_REACH,
                                          .formulas = PXF_LOOP(formulas),
                                          PXF_EACH_LOOP(LOOP) PXF_EACH_CPU_SCHEDULE(SCHEDULE)};
