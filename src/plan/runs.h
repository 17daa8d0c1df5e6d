/* Channels that are interleaved in memory, for schedules that treat every sample of a row alike. */
#pragma once

#include "plan/plan.h"

typedef struct pxf_run {
    const pxf_channel *in;         /* the one that comes first in a pixel */
    int channel[PXF_MAX_CHANNELS]; /* which of the pass's is each of the `in->step` samples from there, or -1
                                    */
    int samples;                   /* from the first of a row to its last */
    bool direct; /* no sample is left out, and the outputs are laid out and scaled alike: a copy would do */
} pxf_run;

/* Groups the channels of a pass that is alone and has an input for each output. Returns how many runs. */
int pxf_pass_runs(const pxf_pass *pass, pxf_run runs[PXF_MAX_CHANNELS]);
