/* One launch of a user's kernel, from C or from a chain. */
#pragma once

#include "raw/module.h"

/* Large, so fill in only the first group of members rather than zeroing it. */
typedef struct pxf_raw_call {
    pxf_raw_kernel *kernel;
    pxf_launch launch;
    int count;
    /* As the user gives them, but with objects in `value.pointer` in place of handles. */
    pxf_argument arguments[PXF_MAX_PARAMETERS];
    const pxf_pixels *frame; /* in a chain, what the default grid covers; from C, NULL */

    /* The check fills these in. */
    int faulty;        /* the argument that it refused, or -1 */
    bool needs_copies; /* of some image */
    bool has_pointers; /* plain ones */
    uint64_t values[PXF_MAX_PARAMETERS];
    void *pointers[PXF_MAX_PARAMETERS];
} pxf_raw_call;

/* check.c */

pxf_status pxf_raw_refuse_count(const pxf_signature *signature, int count) __attribute__((cold));

static inline pxf_status pxf_raw_check_count(const pxf_signature *signature, int count)
{
    return count == signature->parameter_count ? PXF_OK : pxf_raw_refuse_count(signature, count);
}

/* Checks and converts the arguments, and completes the launch. It uses only the descriptions of images and
 * views, so a plan can be checked before it has any memory. */
pxf_status pxf_raw_check(const pxf_context *context, pxf_raw_call *call);

/* Refuses argument `index`, naming its parameter and showing the signature. */
pxf_status pxf_raw_refuse(pxf_raw_call *call, int index, const char *format, ...) PXF_PRINTF(3, 4)
    __attribute__((cold));

/* Whether a number among the arguments has this value. */
bool pxf_raw_is_told(const pxf_raw_call *call, double value);

/* Whether its rows and its planes follow each other without a gap. */
bool pxf_raw_is_tight(const pxf_pixels *pixels);

/* Whether, if an image lay at `planes`, its parameters' vectors would be aligned. A card faults on one that
 * is not. */
bool pxf_raw_is_aligned(const pxf_raw_call *call, const pxf_pixels *pixels, const pxf_planes *planes);

/* Whether the kernel can be given an image as it lies, rather than a tight copy on the device. */
bool pxf_raw_takes_in_place(const pxf_context *context, const pxf_raw_call *call, const pxf_pixels *pixels);

/* grid.c */

pxf_status pxf_raw_shape_launch(pxf_raw_call *call);

/* launch.c */

/* Checks the call, and queues it. */
pxf_status pxf_raw_launch(pxf_context *context, pxf_raw_call *call);
