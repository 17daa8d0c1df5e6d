/* Frames: their grids and fields, and their way from and to memory. */
#include "filters/frame.h"

#include <string.h>

pxf_space pxf_space_of(const pxf_image_desc *desc)
{
    const pxf_format_info *format = pxf_format_describe(desc->format);
    pxf_image_desc resolved = pxf_desc_resolve(desc);
    return (pxf_space){.family = format->family,
                       .chroma_x = format->chroma_x,
                       .chroma_y = format->chroma_y,
                       .alpha = format->alpha,
                       .premultiplied = format->alpha && desc->alpha == PXF_ALPHA_PREMULTIPLIED,
                       .matrix = format->family == PXF_FAMILY_YUV ? resolved.matrix : desc->matrix,
                       .range = resolved.range,
                       .siting = resolved.siting};
}

int pxf_space_colors(const pxf_space *space)
{
    return space->family == PXF_FAMILY_GRAY ? 1 : 3;
}

/* Guesses are made once: a later change of size must not change them. */
static void pin_tags(pxf_image_desc *desc)
{
    if (pxf_format_describe(desc->format)->family == PXF_FAMILY_YUV)
        *desc = pxf_desc_resolve(desc);
}

void pxf_frame_set_format(pxf_frame *frame, pxf_format format)
{
    pxf_image_desc *desc = &frame->desc;
    if (pxf_format_describe(format)->family != pxf_format_describe(desc->format)->family)
        desc->range = PXF_RANGE_AUTO;
    desc->bits = 0;
    desc->format = format;
    pin_tags(desc);
}

pxf_frame pxf_frame_load(pxf_graph *graph, int image)
{
    pxf_frame frame = {.desc = {.format = PXF_FORMAT_GRAY, .width = 1, .height = 1}};
    if (graph->status == PXF_OK)
        frame.desc = graph->plan.images[image].desc;
    pin_tags(&frame.desc);
    frame.space = pxf_space_of(&frame.desc);
    pxf_graph_load(graph, image, frame.values);
    return frame;
}

pxf_value pxf_frame_constant(pxf_graph *graph, const pxf_frame *frame, float value)
{
    pxf_grid grid = {.width = frame->desc.width, .height = frame->desc.height, .channels = 1};
    pxf_graph_add(graph, &grid,
                  &(pxf_stage){.shape = PXF_SHAPE_AFFINE, .name = "constant", .params[4] = value});
    return grid.values[0];
}

void pxf_frame_store(pxf_graph *graph, pxf_frame frame, int image)
{
    if (graph->status != PXF_OK)
        return;
    pxf_image_desc desc = graph->plan.images[image].desc;
    pxf_space space = pxf_space_of(&desc);
    pxf_frame_convert(graph, &frame, &space);
    if (pxf_format_describe(desc.format)->padding)
        frame.values[3] = pxf_frame_constant(graph, &frame, 1);
    pxf_graph_store(graph, image, frame.values);
}

/* The image that the frame is, whole and unchanged, or -1. */
static int loaded_from(const pxf_graph *graph, const pxf_frame *frame)
{
    int image = -1;
    for (int c = 0; c < pxf_space_colors(&frame->space) + frame->space.alpha; c++) {
        const pxf_stage *stage = pxf_graph_stage(graph, frame->values[c]);
        if (stage->shape != PXF_SHAPE_LOAD || (c && pxf_graph_image_of(graph, stage) != image))
            return -1;
        image = pxf_graph_image_of(graph, stage);
    }
    pxf_image_desc desc = graph->plan.images[image].desc;
    pxf_space space = pxf_space_of(&desc);
    pin_tags(&desc);
    bool usable = graph->plan.images[image].role == PXF_ROLE_INPUT || graph->plan.images[image].tight;
    bool same = memcmp(&desc, &frame->desc, sizeof desc) == 0 && space.family == frame->space.family;
    return usable && same ? image : -1;
}

int pxf_frame_to_image(pxf_graph *graph, const pxf_frame *frame, bool fresh)
{
    int image = fresh || graph->status != PXF_OK ? -1 : loaded_from(graph, frame);
    if (image >= 0)
        return image;
    image = pxf_graph_image(
        graph, &(pxf_plan_image){.role = PXF_ROLE_TEMPORARY, .desc = frame->desc, .tight = true});
    pxf_frame_store(graph, *frame, image);
    for (int i = graph->stage_count - 1; graph->status == PXF_OK && graph->stages[i].shape == PXF_SHAPE_STORE;
         i--)
        graph->stages[i].name = "a raw kernel or a callback needs a whole image";
    return image;
}

pxf_grid pxf_chroma_grid(const pxf_space *space, int width, int height)
{
    bool wide = space->chroma_x > 1, tall = space->chroma_y > 1;
    return (pxf_grid){.width = PXF_DIVIDE_UP(width, space->chroma_x),
                      .height = PXF_DIVIDE_UP(height, space->chroma_y),
                      .sub_x = space->chroma_x,
                      .sub_y = space->chroma_y,
                      .site_x = wide && space->siting == PXF_SITING_CENTER ? 0.5f : 0,
                      .site_y = tall && space->siting != PXF_SITING_TOP_LEFT ? 0.5f : 0,
                      .first = 1,
                      .channels = 2};
}

int pxf_frame_grids(const pxf_frame *frame, pxf_grid grids[2])
{
    const pxf_space *space = &frame->space;
    int count = space->chroma_x * space->chroma_y > 1 ? 2 : 1;
    grids[0] = (pxf_grid){.width = frame->desc.width,
                          .height = frame->desc.height,
                          .sub_x = 1,
                          .sub_y = 1,
                          .channels = count == 2 ? 1 : pxf_space_colors(space) + space->alpha,
                          .alpha = space->alpha};
    grids[1] = pxf_chroma_grid(space, frame->desc.width, frame->desc.height);
    for (int g = 0; g < count; g++)
        for (; grids[g].count < grids[g].channels; grids[g].count++)
            grids[g].values[grids[g].count] = frame->values[grids[g].first + grids[g].count];
    return count;
}

void pxf_frame_put(pxf_frame *frame, const pxf_grid *grid)
{
    for (int c = 0; c < grid->channels; c++)
        frame->values[grid->first + c] = grid->values[c];
}

pxf_grid pxf_grid_field(pxf_grid grid, int field)
{
    if (field) {
        grid.field = field;
        grid.height = (grid.height + 2 - field) / 2;
        grid.site_y += (float)((field - 1) * grid.sub_y);
        grid.sub_y *= 2;
    }
    return grid;
}

static pxf_grid view_field(pxf_graph *graph, const pxf_grid *grid, int field)
{
    pxf_grid view = pxf_grid_field(*grid, field);
    pxf_graph_view(graph, &view, 0, field - 1, view.width, view.height, 2);
    return view;
}

void pxf_grid_visit(pxf_graph *graph, pxf_grid *grid, bool by_field, pxf_visit *visit, const void *data)
{
    if (!by_field || grid->height < 2) {
        visit(graph, grid, data);
        return;
    }
    pxf_grid fields[2];
    pxf_graph_view(graph, grid, 0, 0, grid->width, grid->height, 1); /* stores it once for both */
    for (int f = 0; f < 2; f++) {
        fields[f] = view_field(graph, grid, f + 1);
        visit(graph, &fields[f], data);
    }
    pxf_graph_weave(graph, grid, fields);
}

/* The frames' grids, with the values of all in each. */
static int joint_grids(const pxf_frame *frames, int count, pxf_grid grids[2])
{
    int grid_count = pxf_frame_grids(frames, grids);
    for (int g = 0; g < grid_count; g++)
        for (int f = 1; f < count; f++)
            for (int c = 0; c < grids[g].channels; c++)
                grids[g].values[grids[g].count++] = frames[f].values[grids[g].first + c];
    return grid_count;
}

void pxf_frame_each_grid(pxf_graph *graph, pxf_frame *frames, int count, bool by_field, pxf_visit *visit,
                         const void *data)
{
    pxf_grid grids[2];
    for (int g = 0, grid_count = joint_grids(frames, count, grids); g < grid_count; g++) {
        pxf_grid_visit(graph, &grids[g], by_field && frames->desc.fields, visit, data);
        pxf_frame_put(frames, &grids[g]);
    }
}

void pxf_visit_stage(pxf_graph *graph, pxf_grid *grid, const void *stage)
{
    pxf_graph_add(graph, grid, stage);
}

void pxf_frame_filter(pxf_graph *graph, pxf_frame *frames, int count, const pxf_stage *stage)
{
    for (int f = 0; f < count; f++)
        pxf_frame_premultiply(graph, &frames[f], true);
    pxf_frame_each_grid(graph, frames, count, true, pxf_visit_stage, stage);
}

void pxf_frame_point(pxf_graph *graph, pxf_frame *frames, int count, const pxf_stage *stage)
{
    pxf_frame_each_grid(graph, frames, count, false, pxf_visit_stage, stage);
}

/* Adds one stage over the colours of all the grids. */
static void add_across_grids(pxf_graph *graph, pxf_grid *grids, int grid_count, int frames,
                             const pxf_stage *stage)
{
    pxf_grid all = {.width = grids->width, .height = grids->height};
    for (int f = 0; f < frames; f++)
        for (int g = 0; g < grid_count; g++)
            for (int c = 0; c < grids[g].channels - grids[g].alpha; c++)
                all.values[all.count++] = grids[g].values[f * grids[g].channels + c];
    all.channels = all.count / PXF_MAX(frames, 1);
    pxf_graph_add(graph, &all, stage);
    for (int g = 0; g < grid_count; g++) {
        grids[g].channels -= grids[g].alpha;
        for (int c = 0; c < grids[g].channels; c++)
            grids[g].values[c] = all.values[grids[g].first + c];
    }
}

void pxf_frame_filter_colors(pxf_graph *graph, pxf_frame *frames, int count, const pxf_stage *stage)
{
    pxf_grid grids[2], fields[2][2];
    for (int f = 0; f < count; f++)
        pxf_frame_premultiply(graph, &frames[f], false);
    int grid_count = joint_grids(frames, count, grids);
    bool by_field = frames->desc.fields && grids[grid_count - 1].height >= 2;
    if (!by_field)
        add_across_grids(graph, grids, grid_count, count, stage);
    for (int f = 0; f < 2 && by_field; f++) {
        for (int g = 0; g < grid_count; g++)
            fields[f][g] = view_field(graph, &grids[g], f + 1);
        add_across_grids(graph, fields[f], grid_count, count, stage);
    }
    for (int g = 0; g < grid_count; g++) {
        if (by_field)
            pxf_graph_weave(graph, &grids[g], (pxf_grid[]){fields[0][g], fields[1][g]});
        pxf_frame_put(frames, &grids[g]);
    }
}
