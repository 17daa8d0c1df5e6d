/* What the filters that move pixels share. */
#pragma once

#include "filters/filter.h"

/* The box is inside the frame. */
void pxf_frame_crop(pxf_graph *graph, pxf_frame *frame, pxf_box box);

/* Puts the frame at (x, y) of a larger or smaller one. `color` is as for pxf_color_in(). */
void pxf_frame_place(pxf_graph *graph, pxf_frame *frame, pxf_box box, pxf_border border,
                     const pxf_literal *color);

typedef struct pxf_gather {
    pxf_stage stage;
    int width, height;        /* of the result */
    const pxf_literal *color; /* for PXF_BORDER_FILL; may be NULL */
    bool exact; /* whole pixels move, and their chroma samples with them: nothing is interpolated */
} pxf_gather;

void pxf_frame_gather(pxf_graph *graph, pxf_frame *frame, const pxf_gather *gather);

/* A GATHER stage that takes the output's (x, y) from (m[0] x + m[1] y + m[2], m[3] x + m[4] y + m[5]). */
pxf_stage pxf_affine_gather(const double m[6]);

/* Flips and quarter turns: transposes if asked, then mirrors the result. */
void pxf_frame_reorient(pxf_graph *graph, pxf_frame *frame, bool transpose, bool mirror_x, bool mirror_y);

/* Refuses a colour that is not 1 to 4 numbers. */
pxf_status pxf_check_color(const pxf_literal *color);

#define PXF_COLOR_OPTION                                                                                     \
    PXF_OPTION(color, LIST, 0, 0, 255, 0, 0,                                                                 \
               "Gray or (r, g, b), then perhaps alpha; by default black, or transparent")

/* These are in the order of pxf_border and pxf_method. */
#define PXF_BORDER_OPTION                                                                                    \
    PXF_OPTION(border, CHOICE, 0, 0, 0, "mirror|clamp|fill", 1,                                              \
               "What lies past the edge; giving a color means fill")
#define PXF_METHOD_OPTION PXF_OPTION(method, CHOICE, 1, 0, 0, "nearest|bilinear|bicubic", 1, "Interpolation")

/* Half of a margin, rounded down to a chroma sample. */
static inline int pxf_centered(int margin, int sub)
{
    return margin / 2 / sub * sub;
}
