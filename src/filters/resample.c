/* Moving a grid's samples to another grid: resizing, and chroma's subsampling and siting. */
#include "filters/resample.h"

static pxf_axis axis_of(const pxf_regrid *regrid, const pxf_grid *from, const pxf_grid *to, int axis)
{
    return (pxf_axis){.from = regrid->from[axis],
                      .length = regrid->length[axis],
                      .span = regrid->span[axis],
                      .in_size = axis ? from->height : from->width,
                      .out_size = axis ? to->height : to->width,
                      .in_sub = axis ? from->sub_y : from->sub_x,
                      .out_sub = axis ? to->sub_y : to->sub_x,
                      .in_site = axis ? from->site_y : from->site_x,
                      .out_site = axis ? to->site_y : to->site_x,
                      .method = regrid->method,
                      .border = regrid->border,
                      .boxed = regrid->boxed};
}

static bool is_identity(const pxf_axis *a)
{
    return !a->boxed && a->from == 0 && a->length == a->span && a->in_size == a->out_size &&
           a->in_sub == a->out_sub && a->in_site == a->out_site;
}

static void add_axis(pxf_graph *graph, pxf_grid *grid, const pxf_axis *resample, int axis, const char *name)
{
    pxf_stage stage = {.shape = PXF_SHAPE_RESAMPLE, .name = name, .axis = axis, .resample = *resample};
    *(axis ? &stage.height : &stage.width) = resample->upsampled ? resample->span : resample->out_size;
    pxf_graph_add(graph, grid, &stage);
}

/* The grid of the whole frame that a field is from, or the grid itself. */
static pxf_grid whole_grid(pxf_grid grid)
{
    if (grid.field) {
        grid.sub_y /= 2;
        grid.site_y -= (float)((grid.field - 1) * grid.sub_y);
    }
    return grid;
}

void pxf_visit_regrid(pxf_graph *graph, pxf_grid *grid, const void *data)
{
    const pxf_regrid *regrid = data;
    pxf_grid to = regrid->onto ? *regrid->onto : whole_grid(*grid);
    to.width = PXF_DIVIDE_UP(regrid->span[0], to.sub_x);
    to.height = PXF_DIVIDE_UP(regrid->span[1], to.sub_y);
    to = pxf_grid_field(to, grid->field);
    pxf_axis axes[2] = {axis_of(regrid, grid, &to, 0), axis_of(regrid, grid, &to, 1)};

    /* Along x is the dearer way, so it goes where there are fewer rows. */
    int first = regrid->boxed || regrid->length[1] * to.sub_y >= (double)regrid->span[1] * grid->sub_y;
    for (int i = 0, axis = first; i < 2; i++, axis = !axis)
        if (!is_identity(&axes[axis]))
            add_axis(graph, grid, &axes[axis], axis, NULL);
}

/* Where chroma comes straight from a resize, resizes it again with upsampling in the weights. That is the
 * same sum, and the first resize is then dead. Clears the `sub` of the axes that it has dealt with. */
static void upsample_within_resize(pxf_graph *graph, pxf_grid *grid, pxf_stage *up)
{
    pxf_stage found[2];
    int count = 0;
    pxf_value u = grid->values[0], v = grid->values[1];
    for (; count < 2 && graph->status == PXF_OK; count++) {
        const pxf_stage *stage = pxf_graph_stage(graph, u);
        const pxf_axis *a = &stage->resample;
        if (stage->shape != PXF_SHAPE_RESAMPLE || stage->outputs != 2 || v != u + 1 || a->upsampled ||
            a->border == PXF_BORDER_MIRROR || (count && stage->axis == found[0].axis))
            break;
        found[count] = *stage;
        u = stage->in[0];
        v = stage->in[1];
    }
    if (!count)
        return;
    grid->values[0] = u;
    grid->values[1] = v;
    pxf_graph_value_size(graph, u, &grid->width, &grid->height);
    while (count-- > 0) {
        pxf_stage *stage = &found[count];
        int *sub = stage->axis ? &up->sub_y : &up->sub_x;
        if (*sub == 2 && stage->resample.out_sub == 2 &&
            stage->resample.span == (stage->axis ? up->height : up->width) &&
            stage->resample.out_site == (stage->axis ? up->site_y : up->site_x)) {
            stage->resample.upsampled = 1;
            *sub = 1;
        }
        add_axis(graph, grid, &stage->resample, stage->axis, stage->name);
    }
}

/* Adds an UPSAMPLE or DOWNSAMPLE between two grids, where `coarse` is the subsampled one. */
static void halve_or_double(pxf_graph *graph, pxf_grid *grid, const pxf_grid *to, bool up)
{
    const pxf_grid *coarse = up ? grid : to, *fine = up ? to : grid;
    pxf_stage stage = {.shape = up ? PXF_SHAPE_UPSAMPLE : PXF_SHAPE_DOWNSAMPLE,
                       .name = up ? "upsample chroma" : "downsample chroma",
                       .width = to->width,
                       .height = to->height,
                       .sub_x = coarse->sub_x / fine->sub_x,
                       .sub_y = coarse->sub_y / fine->sub_y,
                       .site_x = coarse->site_x,
                       .site_y = coarse->site_y};
    if (up)
        upsample_within_resize(graph, grid, &stage);
    if (stage.sub_x * stage.sub_y > 1)
        pxf_graph_add(graph, grid, &stage);
}

void pxf_frame_move_chroma(pxf_graph *graph, pxf_frame *frame, const pxf_space *to)
{
    int width = frame->desc.width, height = frame->desc.height;
    pxf_grid grid = pxf_chroma_grid(&frame->space, width, height),
             target = pxf_chroma_grid(to, width, height);
    grid.values[grid.count++] = frame->values[1];
    grid.values[grid.count++] = frame->values[2];

    bool same_x = grid.sub_x == target.sub_x, same_y = grid.sub_y == target.sub_y;
    bool shifts = (same_x && grid.site_x != target.site_x) || (same_y && grid.site_y != target.site_y);
    bool by_field = frame->desc.fields && height > 2 && (!same_y || grid.site_y != target.site_y);
    if (shifts || by_field) {
        pxf_regrid regrid = {.length = {width, height},
                             .span = {width, height},
                             .method = PXF_BILINEAR,
                             .border = PXF_BORDER_FILL,
                             .onto = &target};
        pxf_grid_visit(graph, &grid, by_field, pxf_visit_regrid, &regrid);
    } else if (!same_x || !same_y) {
        halve_or_double(graph, &grid, &target, grid.sub_x * grid.sub_y > target.sub_x * target.sub_y);
    }
    pxf_frame_put(frame, &grid);
    frame->space.chroma_x = to->chroma_x;
    frame->space.chroma_y = to->chroma_y;
    frame->space.siting = to->siting;
}
