/* denoise, on the host: what both back ends need to run its pass. */
#pragma once

#include "filters/denoise_job.h"
#include "plan/plan.h"

/* Describes the pass's work, and returns the bytes of scratch memory that it needs. */
size_t pxf_denoise_describe(const pxf_pass *pass, denoise_job *job);

/* Points a described job at its scratch, which is aligned to 64 bytes, and at the stage's state. */
void pxf_denoise_place(denoise_job *job, void *scratch, void *state);

/* How many pieces of `size` cover `count`. */
static inline int pxf_denoise_pieces(int count, int size)
{
    return count / size + (count % size != 0);
}
