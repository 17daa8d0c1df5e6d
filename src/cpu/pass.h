/* Passes of the general shapes. */
#pragma once

#include "cpu/cpu.h"

extern const pxf_cpu_schedule pxf_cpu_tiles;

const char *pxf_cpu_why_cut(const pxf_stage *stage, const pxf_reach *reach);
