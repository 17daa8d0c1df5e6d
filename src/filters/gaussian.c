/* gaussian: a separable blur or, where that would be too wide, the same blur on a coarser grid. */
#include "filters/blur.h"
#include "filters/filter.h"
#include "filters/resample.h"

PXF_FILTER(gaussian, PXF_PLANES, "Gaussian blur",
           PXF_OPTION(sigma, NUMBER, 1, 0, 5000, 0, 1,
                      "Standard deviation in pixels; the radius is ceil(3 sigma)"))

/* Sigma arrives as a float, in which 1/3 is a little over a third. */
static int radius_of(double sigma)
{
    return (int)ceil(3 * sigma * (1 - 1e-7));
}

/* The kernel ends at `reach`: a tap that straddles it counts for the part inside. */
static void add_axis(pxf_graph *graph, pxf_grid *grid, int axis, double sigma, double reach, int radius)
{
    pxf_stage stage = {
        .shape = PXF_SHAPE_SEPARABLE, .axis = axis, .radius = radius, .table_size = 2 * radius + 1};
    stage.table = pxf_graph_table(graph, (size_t)stage.table_size);
    if (!stage.table)
        return;
    double weights[2 * PXF_MAX_SEPARABLE_RADIUS + 1] = {0}, total = 0;
    for (int d = -radius; d <= radius; d++) {
        double inside = fmin(fmax(reach + 0.5 - fabs((double)d), 0), 1);
        total += weights[d + radius] = inside * exp(-d * d / (2 * sigma * sigma));
    }
    for (int i = 0; i < stage.table_size; i++)
        stage.table[i] = (float)(weights[i] / total);
    pxf_graph_add(graph, grid, &stage);
}

/* Shrinks by `step`, blurs and enlarges, with cubic kernels, which leave a smooth curve as it is. The coarse
 * grid reaches past the edges, so that the border is the fine grid's mirror image. */
static void blur_coarsely(pxf_graph *graph, pxf_grid *grid, const double sigma[2])
{
    enum { RADIUS = 19, MARGIN = RADIUS + 2 };
    const pxf_grid whole = *grid;
    int size[2] = {grid->width, grid->height}, step[2];
    pxf_regrid down = {.method = PXF_BICUBIC, .border = PXF_BORDER_MIRROR},
               up = {.method = PXF_BICUBIC, .border = PXF_BORDER_MIRROR};
    for (int a = 0; a < 2; a++) {
        step[a] = (int)ceil((radius_of(sigma[a]) + 0.5) / (RADIUS + 0.5));
        down.span[a] = PXF_DIVIDE_UP(size[a], step[a]) + 2 * MARGIN;
        down.from[a] = -MARGIN * step[a];
        down.length[a] = (double)down.span[a] * step[a];
        up.span[a] = size[a];
        up.from[a] = MARGIN;
        up.length[a] = (double)size[a] / step[a];
    }
    pxf_grid plain = whole;
    plain.sub_x = plain.sub_y = 1;
    plain.site_x = plain.site_y = 0;
    plain.field = 0;
    pxf_visit_regrid(graph, &plain, &down);
    for (int a = 1; a >= 0; a--) {
        double reach = (radius_of(sigma[a]) + 0.5) / step[a];
        add_axis(graph, &plain, a, sigma[a] / step[a], reach, (int)ceil(reach - 0.5));
    }
    pxf_visit_regrid(graph, &plain, &up);
    for (int c = 0; c < grid->channels; c++)
        grid->values[c] = plain.values[c];
}

/* A subsampled plane gets a narrower kernel, so that it is blurred as far as its luma. A field is a picture
 * of its own. */
static void blur(pxf_graph *graph, pxf_grid *grid, const void *data)
{
    double frame_sigma = *(const double *)data;
    double sigma[2] = {frame_sigma / grid->sub_x, frame_sigma / grid->sub_y * (grid->field ? 2 : 1)};
    if (radius_of(fmax(sigma[0], sigma[1])) > PXF_MAX_SEPARABLE_RADIUS) {
        blur_coarsely(graph, grid, sigma);
        return;
    }
    for (int axis = 1; axis >= 0; axis--)
        add_axis(graph, grid, axis, sigma[axis], INFINITY, radius_of(sigma[axis]));
}

void pxf_frame_gaussian(pxf_graph *graph, pxf_frame *frame, double sigma)
{
    if (sigma < 1e-3)
        return;
    pxf_frame_premultiply(graph, frame, true);
    pxf_frame_each_grid(graph, frame, 1, true, blur, &sigma);
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    pxf_frame_gaussian(call->graph, frame, ((const gaussian_options *)call->options)->sigma);
    return PXF_OK;
}

PXF_DEFINE_FILTER(gaussian, .build = build);
