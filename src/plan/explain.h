/* A plan, for people and for programs. */
#pragma once

#include "core/text.h"
#include "plan/plan.h"

void pxf_plan_explain(const pxf_plan *plan, bool json, pxf_text *text);
