/* Stages that are not filters: the user's raw kernels and callbacks. The chain parses their arguments and
 * leaves the rest to this table. Failures are shown with the place in the text that `*at` names, which starts
 * as the stage's; set it to an argument's. */
#pragma once

#include "chain/expression.h"
#include "core/text.h"
#include "filters/frame.h"

typedef struct pxf_external_call pxf_external_call;
struct pxf_external_call {
    pxf_context *context;
    pxf_graph *graph; /* pxf_graph_table() gives memory that lives as long as the plan */
    void *bound;
    int *at;
    /* Builds in0, in1, ... A failure is left in the graph. */
    pxf_frame (*input)(const pxf_external_call *call, int index);
};

typedef struct pxf_external_ops {
    /* Whether the context has a stage of this name, such as "blur<float>" or "file::kernel". If not, offers
     * the names that it has to `nearest`. Where a filter has the name too, a call is the kernel's if it
     * mentions an image. */
    bool (*has)(pxf_context *context, const char *name, pxf_nearest *nearest);

    /* When the chain is made: checks what it can. The items of `arguments` outlive `*bound`. `*common`
     * starts as NULL, and is the same slot for all the stages of a chain. */
    pxf_status (*bind)(pxf_context *context, const char *name, const pxf_expression *arguments, void **common,
                       int *at, void **bound);
    void (*release)(pxf_context *context, void *bound);

    /* For each plan: pxf_frame_to_image(), pxf_graph_image(), pxf_graph_external(), pxf_frame_load(). */
    pxf_status (*build)(const pxf_external_call *call, pxf_frame *frame);
} pxf_external_ops;
