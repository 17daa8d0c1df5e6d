/* Taking a frame from one space to another: alpha, colour and chroma. */
#include "filters/color.h"
#include "filters/filter.h"
#include "filters/resample.h"

void pxf_frame_premultiply(pxf_graph *graph, pxf_frame *frame, bool premultiplied)
{
    if (!frame->space.alpha || frame->space.premultiplied == premultiplied)
        return;
    const pxf_formula *formula = premultiplied ? &pxf_formula_premultiply : &pxf_formula_unpremultiply;
    pxf_frame_point(graph, frame, 1,
                    &(pxf_stage){.shape = PXF_SHAPE_POINT, .name = formula->name, .formula = formula});
    frame->space.premultiplied = premultiplied;
}

void pxf_frame_to_full_chroma(pxf_graph *graph, pxf_frame *frame)
{
    pxf_space full = frame->space;
    full.chroma_x = full.chroma_y = 1;
    pxf_frame_move_chroma(graph, frame, &full);
}

/* Adds some rows of a matrix, over the frame's colours, on a grid of the size of `shape`. */
static void add_rows(pxf_graph *graph, const pxf_frame *from, const pxf_affine *affine, pxf_grid shape,
                     pxf_frame *to)
{
    pxf_stage stage = pxf_affine_stage(affine, pxf_affine_mask(affine), shape.first, shape.channels);
    for (shape.count = 0; shape.count < affine->columns; shape.count++)
        shape.values[shape.count] = from->values[shape.count];
    pxf_graph_add(graph, &shape, &stage);
    pxf_frame_put(to, &shape);
}

static void convert_colors(pxf_graph *graph, pxf_frame *frame, const pxf_space *to)
{
    enum { LUMA_READS_CHROMA = 0x6 };
    int width = frame->desc.width, height = frame->desc.height;
    pxf_affine affine = pxf_color_conversion(&frame->space, to);
    pxf_frame source = *frame, full = *frame;
    pxf_space *space = &frame->space;
    /* Chroma that comes from chroma alone, or from nothing, stays on its grid. */
    bool apart = to->family == PXF_FAMILY_YUV && space->family != PXF_FAMILY_RGB;
    if (to->family == PXF_FAMILY_RGB || pxf_affine_mask(&affine) & LUMA_READS_CHROMA)
        pxf_frame_to_full_chroma(graph, &full);
    if (!apart || space->family == PXF_FAMILY_GRAY) {
        space->chroma_x = apart ? to->chroma_x : 1;
        space->chroma_y = apart ? to->chroma_y : 1;
        space->siting = to->siting;
    }
    add_rows(graph, &full, &affine, (pxf_grid){width, height, .channels = apart ? 1 : affine.rows}, frame);
    if (apart)
        add_rows(graph, &source, &affine, pxf_chroma_grid(space, width, height), frame);
    if (space->alpha)
        frame->values[affine.rows] = source.values[affine.columns];
    space->family = to->family;
    space->range = to->range;
}

static bool has_offset(const pxf_space *space)
{
    return space->family == PXF_FAMILY_YUV || space->range == PXF_RANGE_LIMITED;
}

void pxf_frame_convert(pxf_graph *graph, pxf_frame *frame, const pxf_space *to)
{
    pxf_space *space = &frame->space;
    bool recolor = space->family != to->family || space->range != to->range ||
                   (to->family == PXF_FAMILY_YUV && space->matrix != to->matrix);
    /* A matrix with a constant term does not commute with alpha. */
    bool shifts_black = recolor && (has_offset(space) || has_offset(to));
    if (!to->alpha || shifts_black)
        pxf_frame_premultiply(graph, frame, false);
    space->alpha &= to->alpha;
    if (recolor)
        convert_colors(graph, frame, to);
    space->matrix = to->matrix;
    pxf_frame_move_chroma(graph, frame, to);
    if (to->alpha && !space->alpha) {
        frame->values[pxf_space_colors(to)] = pxf_frame_constant(graph, frame, 1);
        *space = *to;
    }
    pxf_frame_premultiply(graph, frame, to->premultiplied);
}

/* The space with another family, full range, no subsampling and straight alpha. */
static pxf_space plain_space(const pxf_space *space, pxf_family family)
{
    pxf_space plain = *space;
    plain.family = family;
    plain.chroma_x = plain.chroma_y = 1;
    plain.range = PXF_RANGE_FULL;
    plain.premultiplied = false;
    return plain;
}

void pxf_frame_to_rgb(pxf_graph *graph, pxf_frame *frame)
{
    pxf_space rgb = plain_space(&frame->space, PXF_FAMILY_RGB);
    pxf_frame_convert(graph, frame, &rgb);
}

void pxf_frame_to_rgb_or_gray(pxf_graph *graph, pxf_frame *frame)
{
    bool gray = frame->space.family == PXF_FAMILY_GRAY;
    pxf_space plain = plain_space(&frame->space, gray ? PXF_FAMILY_GRAY : PXF_FAMILY_RGB);
    pxf_frame_convert(graph, frame, &plain);
}

void pxf_frame_derivative(pxf_graph *graph, pxf_frame *frame, const pxf_stage *stage)
{
    pxf_frame_to_rgb_or_gray(graph, frame);
    pxf_frame colors = *frame;
    pxf_frame_premultiply(graph, &colors, true);
    colors.space.alpha = false;
    pxf_frame_filter(graph, &colors, 1, stage);
    for (int c = 0; c < pxf_space_colors(&frame->space); c++)
        frame->values[c] = colors.values[c];
}

void pxf_frame_set_transfer(pxf_graph *graph, pxf_frame *frame, int transfer)
{
    int from = frame->desc.transfer;
    bool hdr = from == PXF_TRANSFER_PQ || from == PXF_TRANSFER_HLG || transfer == PXF_TRANSFER_PQ ||
               transfer == PXF_TRANSFER_HLG;
    if (!transfer || hdr || (from == PXF_TRANSFER_LINEAR) == (transfer == PXF_TRANSFER_LINEAR))
        return;
    const pxf_formula *formula =
        transfer == PXF_TRANSFER_LINEAR ? &pxf_formula_to_linear : &pxf_formula_to_srgb;
    pxf_frame_to_rgb_or_gray(graph, frame);
    pxf_frame_point(graph, frame, 1,
                    &(pxf_stage){.shape = PXF_SHAPE_POINT, .name = formula->name, .formula = formula});
    frame->desc.transfer = transfer;
}
