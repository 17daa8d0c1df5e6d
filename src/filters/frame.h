/* A picture while a chain is being planned, and the conversions between its forms. Conversions are lazy: a
 * frame stays as the last filter left it until another filter, or the output, needs something else. */
#pragma once

#include "plan/graph.h"

/* What a frame's values mean. */
typedef struct pxf_space {
    pxf_family family;
    int chroma_x, chroma_y;
    bool alpha, premultiplied;
    pxf_matrix matrix;
    pxf_range range;
    pxf_siting siting;
} pxf_space;

typedef struct pxf_frame {
    pxf_image_desc desc; /* its size, and the format and tags in which it would be stored */
    pxf_space space;
    pxf_value values[PXF_MAX_CHANNELS]; /* the colours, then alpha */
} pxf_frame;

pxf_space pxf_space_of(const pxf_image_desc *desc);
int pxf_space_colors(const pxf_space *space);

/* Changes the format in which a frame would be stored, and the tags that follow from that. */
void pxf_frame_set_format(pxf_frame *frame, pxf_format format);

/* Reads one of the plan's images; converts the frame to one, and writes it. */
pxf_frame pxf_frame_load(pxf_graph *graph, int image);
void pxf_frame_store(pxf_graph *graph, pxf_frame frame, int image);

/* An image that holds the frame in its own format, for an external stage. If `fresh`, a temporary that
 * nothing else reads; else perhaps the image that the frame was loaded from. */
int pxf_frame_to_image(pxf_graph *graph, const pxf_frame *frame, bool fresh);

void pxf_frame_convert(pxf_graph *graph, pxf_frame *frame, const pxf_space *to);
void pxf_frame_to_rgb(pxf_graph *graph, pxf_frame *frame); /* with straight alpha */
void pxf_frame_to_rgb_or_gray(pxf_graph *graph, pxf_frame *frame);
void pxf_frame_to_full_chroma(pxf_graph *graph, pxf_frame *frame);
void pxf_frame_premultiply(pxf_graph *graph, pxf_frame *frame, bool premultiplied);

/* Between linear light and any SDR curve, which is taken for sRGB. Leaves every other pair alone. */
void pxf_frame_set_transfer(pxf_graph *graph, pxf_frame *frame, int transfer);

/* The frame's grids: 2 if its chroma is subsampled, else 1. pxf_frame_put() takes a grid's values back. */
int pxf_frame_grids(const pxf_frame *frame, pxf_grid grids[2]);
void pxf_frame_put(pxf_frame *frame, const pxf_grid *grid);

/* Where the chroma of a frame of that size lies, and where one field of a grid does (0 is the whole). Neither
 * adds a stage. */
pxf_grid pxf_chroma_grid(const pxf_space *space, int width, int height);
pxf_grid pxf_grid_field(pxf_grid grid, int field);

/* A value that is the same all over the frame. */
pxf_value pxf_frame_constant(pxf_graph *graph, const pxf_frame *frame, float value);

/* Calls `visit` for each grid of frames[0], with the values of the other frames, which are alike, behind its
 * own; the results become frames[0]. If `by_field`, an interlaced frame is visited field by field. */
typedef void pxf_visit(pxf_graph *graph, pxf_grid *grid, const void *data);
void pxf_frame_each_grid(pxf_graph *graph, pxf_frame *frames, int count, bool by_field, pxf_visit *visit,
                         const void *data);

void pxf_grid_visit(pxf_graph *graph, pxf_grid *grid, bool by_field, pxf_visit *visit, const void *data);

/* Visits whose data is a stage: they add it, or add it along y and then along x. */
pxf_visit pxf_visit_stage, pxf_visit_separable;

/* The usual spatial filter: premultiplies, then adds a copy of `stage` to each grid, field by field. */
void pxf_frame_filter(pxf_graph *graph, pxf_frame *frames, int count, const pxf_stage *stage);

/* The same for a stage that is alone and wants luma and chroma together: one copy gets the colours of every
 * frame, each at its own size. Colour is straight, and alpha passes by. */
void pxf_frame_filter_colors(pxf_graph *graph, pxf_frame *frames, int count, const pxf_stage *stage);

/* The same for a window whose result is no colour of the picture, such as a gradient: it gets RGB or gray,
 * and alpha stays as it was. */
void pxf_frame_derivative(pxf_graph *graph, pxf_frame *frame, const pxf_stage *stage);

/* Adds a copy of a point stage to each grid. */
void pxf_frame_point(pxf_graph *graph, pxf_frame *frames, int count, const pxf_stage *stage);
