/* The sources of several programs, to be compiled at the same time. */
#pragma once

#include "core/text.h"
#include "cuda/program.h"

typedef struct pxf_sources {
    int count;
    pxf_text *texts; /* no two alike */
} pxf_sources;

/* Leaves `source` empty, whatever the outcome. */
pxf_status pxf_sources_take(pxf_sources *sources, pxf_text *source);

/* As pxf_program_get() for each, on as many threads as the context has. */
pxf_status pxf_sources_compile(pxf_device *device, const pxf_sources *sources);

void pxf_sources_free(pxf_sources *sources);
