/* The object behind a chain handle. */
#pragma once

#include "chain/chain.h"
#include "core/image.h"

/* A plan, ready to run on the context's device. */
typedef struct pxf_routine {
    pxf_request request;
    pxf_plan plan;
    void **prepared;       /* for each pass */
    pxf_binding *bindings; /* room for one item */
    pxf_pixels **images;   /* for each of the plan's images, while it runs */
} pxf_routine;

/* A frame that has been pushed. */
typedef struct pxf_held {
    int64_t stamp;
    int count;
    pxf_pixels *inputs[PXF_MAX_INPUTS];
} pxf_held;

/* What a stage keeps from frame to frame. */
typedef struct pxf_memo {
    pxf_block block;
    size_t bytes;
    int noise_channels;
} pxf_memo;

enum { PXF_ROUTINES = 4 };

typedef struct pxf_runner {
    pxf_object object;
    pxf_script script;
    pxf_routine *routines[PXF_ROUTINES]; /* the latest used first */
    bool running;
    int frame;
    pxf_memo *memos;
    int memo_count;

    int latency;
    pxf_held held[2 * PXF_MAX_LATENCY + 1];
    int held_count, next; /* held[next] is the next to come out */
    bool flushing;
} pxf_runner;

pxf_status pxf_runner_find(pxf_context *context, pxf_chain chain, pxf_runner **runner);

/* Starts a request for inputs of these kinds. */
pxf_status pxf_request_of_descs(const pxf_image_desc *inputs, int count, pxf_request *request);

/* The routine for a request, made if need be. Valid until the next call on the runner. */
pxf_status pxf_routine_get(pxf_context *context, pxf_runner *runner, const pxf_request *request,
                           pxf_routine **routine);
void pxf_routines_clear(pxf_context *context, pxf_runner *runner);

/* The images of one run, all in the device's memory. */
typedef struct pxf_run {
    const pxf_held *now; /* with its neighbours around it */
    pxf_pixels *output;
    /* For more than one item, in place of the planes of in0 and the output. */
    int items;
    const pxf_planes *sources, *results;
    const pxf_box *boxes;
} pxf_run;

pxf_status pxf_routine_run(pxf_context *context, pxf_runner *runner, pxf_routine *routine,
                           const pxf_run *run);

/* Makes one frame in strips, from images that may be anywhere, when a whole one has run out of memory. Fails
 * with PXF_ERROR_MEMORY if the chain does not allow it. */
pxf_status pxf_runner_strips(pxf_context *context, pxf_runner *runner, const pxf_request *request,
                             pxf_pixels *const *inputs, pxf_image *dst);

/* Counts a frame as done. */
void pxf_runner_advance(pxf_runner *runner);

void pxf_held_release(pxf_context *context, pxf_held *held);

/* Forgets the clip so far. */
void pxf_runner_reset(pxf_context *context, pxf_runner *runner, int frame);
