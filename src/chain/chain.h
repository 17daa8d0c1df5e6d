/* A chain's text as a list of steps, and the plan that they make for given inputs. */
#pragma once

#include "chain/external.h"
#include "core/device.h"
#include "filters/filter.h"

enum { PXF_MAX_STEPS = 256, PXF_MAX_CHAIN_BYTES = 1 << 20, PXF_MAX_LATENCY = 32 };

typedef struct pxf_steps {
    int input; /* the image that they start from, or -1 for the frame that their user was given */
    int count;
    struct pxf_step *items;
} pxf_steps;

typedef struct pxf_step {
    int at;
    char *name, *label;

    const pxf_filter *filter;
    float options[PXF_MAX_OPTIONS + 1];
    pxf_literal arguments[PXF_MAX_OPTIONS];
    pxf_steps images[PXF_MAX_OPTIONS];

    /* If there is no filter. */
    pxf_expression call;
    void *bound;
} pxf_step;

typedef struct pxf_script {
    pxf_context *context;
    const pxf_external_ops *external; /* may be NULL */
    void *common;                     /* what the external stages share */
    char *text;
    pxf_steps steps;
} pxf_script;

/* Fill in `context` and `external` first. Free the script whatever the outcome. */
pxf_status pxf_script_parse(pxf_script *script, const char *text);
void pxf_script_free(pxf_script *script);

/* Adds the place `at` in the text to the last failure, which was `status`. */
pxf_status pxf_script_blame(const pxf_script *script, int at, pxf_status status);

/* The steps in the order of the text, those in brackets included. NULL past the last. */
pxf_step *pxf_script_step(const pxf_script *script, int index);

/* How many frames ahead, and behind, the script can look. */
int pxf_script_latency(const pxf_script *script);

pxf_status pxf_script_find(const pxf_script *script, const char *label, const char *option, pxf_step **step,
                           int *index);

/* The value that an option had, while another takes its place. */
typedef struct pxf_change {
    pxf_step *step;
    int option;
    float number;
    pxf_literal argument;
} pxf_change;

/* Sets an option, or fails and changes nothing. Then end the change, keeping the new value or putting back
 * the old. */
pxf_status pxf_change_begin(pxf_script *script, const pxf_setting *setting, pxf_change *change);
void pxf_change_end(pxf_change *change, bool keep);

/* All that a plan depends on, besides the options. Zero it first: requests are compared as bytes. */
typedef struct pxf_request {
    int count;
    int before, after;     /* neighbouring frames that exist */
    pxf_box box;           /* if not empty, in0 is cropped to it first */
    int boxed;             /* instead, the first step takes a box for each item, none larger than `box` */
    pxf_image_desc output; /* what the result is converted to, unless its format is NONE */
    pxf_image_desc inputs[PXF_MAX_INPUTS];
} pxf_request;

bool pxf_script_takes_boxes(const pxf_script *script);
pxf_status pxf_script_plan(const pxf_script *script, const pxf_request *request, const pxf_device_ops *device,
                           pxf_plan *plan);
