/* A chain's meaning while it is being built: one graph of stages, not yet cut into passes.
 *
 * Building never fails on the spot. The first failure stays in `status`, and later calls return harmless
 * values. */
#pragma once

#include "plan/plan.h"

/* Channels that share a grid: a frame's planes, its luma or its chroma, or one field of those. */
typedef struct pxf_grid {
    int width, height;
    int sub_x, sub_y; /* sample i is at pixel i * sub + site of the frame */
    float site_x, site_y;
    int field;           /* 0 for all rows, 1 for the top field, 2 for the bottom one */
    int first, channels; /* which of the frame's channels */
    bool alpha;          /* the last is alpha */
    int count;           /* values: `channels` of this frame, then as many of each further image or frame */
    pxf_value values[PXF_MAX_STAGE_INPUTS];
} pxf_grid;

typedef struct pxf_graph {
    pxf_status status;
    pxf_plan plan; /* its images, buffers and tables */
    int stage_count, external_count;
    pxf_stage *stages;
    pxf_external *externals;
    const char *name;      /* given to new stages that have none */
    int time;              /* likewise */
    bool fuses_selections; /* the device's */
} pxf_graph;

/* Records a failure, such as pxf_fail()'s, unless there is one already. Returns whether all is well. */
bool pxf_graph_check(pxf_graph *graph, pxf_status status);

/* Adds a stage that reads the grid's values, and puts its outputs in their place. Zero in the stage's size
 * and `outputs` means the grid's size and `channels`. An AFFINE stage is folded into one that it follows. */
void pxf_graph_add(pxf_graph *graph, pxf_grid *grid, const pxf_stage *stage);

/* The stage that makes a value. Valid until the next stage is added, and only while all is well. */
static inline pxf_stage *pxf_graph_stage(const pxf_graph *graph, pxf_value value)
{
    return &graph->stages[PXF_STAGE_OF(value)];
}

void pxf_graph_value_size(const pxf_graph *graph, pxf_value value, int *width, int *height);

/* Zeroed floats that live as long as the plan; NULL on failure. */
float *pxf_graph_table(pxf_graph *graph, size_t size);

/* Adds an image, or finds the input that is already there. Returns its index. */
int pxf_graph_image(pxf_graph *graph, const pxf_plan_image *image);

/* Adds the LOADs of an image's channels, padding aside, or the STOREs of `values` to them. */
void pxf_graph_load(pxf_graph *graph, int image, pxf_value *values);
void pxf_graph_store(pxf_graph *graph, int image, const pxf_value *values);

/* Narrows the grid to `width` by `height` samples from (x, y), taking every `row_step`th row. That is free
 * where the values come straight from memory; else they are stored first. */
void pxf_graph_view(pxf_graph *graph, pxf_grid *grid, int x, int y, int width, int height, int row_step);

/* Makes `grid` the rows of two fields in turn, the top one first. */
void pxf_graph_weave(pxf_graph *graph, pxf_grid *grid, const pxf_grid fields[2]);

/* Adds an external stage. It runs after the stages so far that use its images, and before those to come. */
void pxf_graph_external(pxf_graph *graph, const pxf_external *external);

/* Cuts the graph into passes where `why_cut` or the shapes require, and moves the result to `plan`. Frees the
 * graph, whatever the outcome. */
typedef const char *pxf_why_cut(const pxf_stage *stage, const pxf_reach *reach);
pxf_status pxf_graph_finish(pxf_graph *graph, pxf_why_cut *why_cut, pxf_plan *plan);

/* ---- Within src/plan ---- */

/* The image that a LOAD or STORE uses. */
static inline int pxf_graph_image_of(const pxf_graph *graph, const pxf_stage *stage)
{
    return graph->plan.buffers[stage->channel[0].buffer].image;
}

/* Appends a stage as it is, and returns its index. */
int pxf_graph_append(pxf_graph *graph, const pxf_stage *stage);

/* Stores a value to a new plane of floats, and returns its LOAD. */
pxf_value pxf_graph_spill(pxf_graph *graph, pxf_value value, const char *reason);

/* Groups a graph that has been cut into passes. */
pxf_status pxf_graph_group(pxf_graph *graph);
