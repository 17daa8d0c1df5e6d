/* A filter, as the planner sees it: its declaration, and the function that adds its stages to a graph.
 *
 * A filter's .c file includes this header first, then its mathematics (a .h file in the dialect) if it has
 * any, and ends with PXF_DEFINE_FILTER. filters/list.h names every filter and formula. */
#pragma once

#include "filters/frame.h"
#include "filters/list.h"

#include <math.h>

/* What a filter that uses one of the stock builders is given: RGB, or the planes as they are. */
typedef enum pxf_filter_space { PXF_RGB, PXF_PLANES } pxf_filter_space;

enum { PXF_MAX_OPTIONS = 12 };

#define PXF_AUTO NAN          /* as a default: "auto" */
#define PXF_REQUIRED INFINITY /* as a default: there is none */

/* The value of a TEXT or LIST option. */
typedef struct pxf_literal {
    char *text;
    float *list; /* for TEXT, what the filter's `read` made of it */
    int count;   /* of the list; `read` may use it otherwise */
} pxf_literal;

/* One use of a filter. */
typedef struct pxf_call pxf_call;
struct pxf_call {
    pxf_graph *graph;
    const struct pxf_filter *filter;
    const void *options;          /* the filter's NAME_options */
    const pxf_literal *arguments; /* by the option's index: see PXF_INDEX */
    bool boxed; /* the frame is a batch's source, and `box` is as large as any of its boxes */
    pxf_box box;

    /* Builds the image that an IMAGE option names. */
    pxf_frame (*image)(const pxf_call *call, int option);
    /* Builds this filter's input `offset` frames away. False if the clip has no such frame. */
    bool (*neighbour)(const pxf_call *call, int offset, pxf_frame *frame);
};

#define PXF_INDEX(name, option) ((int)(offsetof(name##_options, option) / sizeof(float)))

typedef struct pxf_filter {
    pxf_filter_info info; /* an option named `frames` is how far the filter asks for neighbours */
    pxf_filter_space space;
    const pxf_formula *formula; /* for the stock builders */
    /* Changes the frame. Its failures, and those left in the graph, are shown with the stage's place in the
     * text. */
    pxf_status (*build)(const pxf_call *call, pxf_frame *frame);
    /* Optional: refuses options that the declaration cannot, when they are parsed or set. */
    pxf_status (*check)(const void *options, const pxf_literal *arguments);
    /* Optional: reads a TEXT option, such as a file's name, into the argument's list, when it is parsed or
     * set. */
    pxf_status (*read)(pxf_literal *argument);
    /* Optional: whether, with these options, it can take a box of its input for each item of a batch. */
    bool (*takes_boxes)(const void *options);
    bool loaded; /* the user's */
} pxf_filter;

#define PXF_OPTION_ROW(name_, kind_, value_, min_, max_, choices_, compiled_, help_)                         \
    {#name_, help_, PXF_OPTION_##kind_, value_, min_, max_, choices_, compiled_},
#define PXF_FIRST(first, ...) first
#define PXF_FILTER_TABLE(name, space, ...)                                                                   \
    enum { name##_space = space };                                                                           \
    static const char name##_help[] PXF_UNUSED = PXF_FIRST(__VA_ARGS__, _);                                  \
    static const pxf_option_info name##_table[] PXF_UNUSED = {                                               \
        PXF_EACH_OPTION(PXF_OPTION_ROW, __VA_ARGS__){0}};

#include "filters/dialect.h"

/* PXF_DEFINE_FILTER(name, .build = ..., ...); */
#define PXF_DEFINE_FILTER(name, ...)                                                                         \
    const pxf_filter pxf_filter_##name = {                                                                   \
        .info = {#name, name##_help, PXF_COUNT(name##_table) - 1, name##_table},                             \
        .space = (pxf_filter_space)name##_space,                                                             \
        __VA_ARGS__}

#define PXF_DECLARE_FILTER(name) extern const pxf_filter pxf_filter_##name;
#define PXF_DECLARE_FORMULA(name, shape, file) extern const pxf_formula pxf_formula_##name;
PXF_EACH_FILTER(PXF_DECLARE_FILTER)
PXF_EACH_FORMULA(PXF_DECLARE_FORMULA)

/* The built-in filters, by name. NULL past the last. */
const pxf_filter *pxf_builtin_filter(int index);

/* The index of an option, or -1. */
int pxf_filter_option(const pxf_filter *filter, const char *name);

/* A stage of the filter's formula, with its options as parameters and its `radius` option (else 1) as radius.
 */
pxf_stage pxf_call_stage(const pxf_call *call, pxf_shape shape);

/* The stock builders, which are all that a user's filter has. */
pxf_status pxf_build_point(const pxf_call *call, pxf_frame *frame);
pxf_status pxf_build_window(const pxf_call *call, pxf_frame *frame);
pxf_status pxf_build_gather(const pxf_call *call, pxf_frame *frame);
pxf_status pxf_build_separable(const pxf_call *call, pxf_frame *frame);

/* A point filter on full-range RGB, or on gray. */
pxf_status pxf_build_tone(const pxf_call *call, pxf_frame *frame);
