/* gaussian: a separable blur or, where that would be too wide, the same blur on a coarser grid. */
#include "filters/blur.h"
#include "filters/filter.h"
#include "filters/resample.h"

#include <stdlib.h>

PXF_FILTER(gaussian, PXF_PLANES, "Gaussian blur",
           PXF_OPTION(sigma, NUMBER, 1, 0, 5000, 0, 1,
                      "Standard deviation in pixels; the radius is ceil(3 sigma)"))

/* Sigma arrives as a float, in which 1/3 is a little over a third. */
static int radius_of(double sigma)
{
    return (int)ceil(3 * sigma * (1 - 1e-7));
}

/* The kernel ends at `reach`: a tap that straddles it counts for the part inside. One that is wider than
 * `radius` is folded: a mirrored row repeats, so distant taps are near ones again. */
static void add_axis(pxf_graph *graph, pxf_grid *grid, int axis, double sigma, double reach, int radius)
{
    int last = (int)ceil(reach - 0.5), folded = last <= radius ? radius + 1
                                                : axis         ? grid->height
                                                               : grid->width;
    pxf_stage stage = {
        .shape = PXF_SHAPE_SEPARABLE, .axis = axis, .radius = radius, .table_size = 2 * radius + 1};
    stage.table = pxf_graph_table(graph, (size_t)stage.table_size);
    if (!stage.table)
        return;
    double weights[PXF_MAX_SEPARABLE_RADIUS + 1] = {0}, total = 0;
    for (int d = -last; d <= last; d++) {
        double weight = fmin(reach + 0.5 - fabs((double)d), 1) * exp(-(double)d * d / (2 * sigma * sigma));
        weights[pxf_mirror(d, folded)] += weight;
        total += weight;
    }
    for (int d = -radius; d <= radius; d++)
        stage.table[d + radius] = (float)(weights[abs(d)] / (d ? 2 * total : total));
    pxf_graph_add(graph, grid, &stage);
}

/* Resamples with a cubic kernel, which leaves a smooth curve as it is. The first and last samples stay where
 * they are, so that both grids have the same mirror image. */
static void stretch(pxf_graph *graph, pxf_grid *grid, const int size[2])
{
    const int from[2] = {grid->width, grid->height};
    pxf_regrid regrid = {.span = {size[0], size[1]}, .method = PXF_BICUBIC, .border = PXF_BORDER_MIRROR};
    for (int a = 0; a < 2; a++) {
        double step = size[a] > 1 ? (from[a] - 1.0) / (size[a] - 1) : 1;
        regrid.from[a] = (1 - step) / 2;
        regrid.length[a] = step * size[a];
    }
    pxf_visit_regrid(graph, grid, &regrid);
}

/* Shrinks until the kernel is narrow or the picture is tiny, blurs, and enlarges. */
static void blur_coarsely(pxf_graph *graph, pxf_grid *grid, const double sigma[2])
{
    enum { RADIUS = 19, MOST_SHRINK = 8 }; /* in several steps, each has enough outputs to share out */
    const int size[2] = {grid->width, grid->height};
    int steps[2], coarse[2];
    for (int a = 0; a < 2; a++) {
        steps[a] = PXF_DIVIDE_UP(radius_of(sigma[a]), RADIUS);
        coarse[a] =
            PXF_MAX(PXF_DIVIDE_UP(size[a] - 1, steps[a]), PXF_MIN(size[a] - 1, PXF_MAX_SEPARABLE_RADIUS)) + 1;
    }
    pxf_grid plain = *grid;
    plain.sub_x = plain.sub_y = 1;
    plain.site_x = plain.site_y = 0;
    plain.field = 0;
    while (graph->status == PXF_OK && (plain.width > coarse[0] || plain.height > coarse[1]))
        stretch(graph, &plain,
                (int[]){PXF_MAX(coarse[0], PXF_DIVIDE_UP(plain.width - 1, MOST_SHRINK) + 1),
                        PXF_MAX(coarse[1], PXF_DIVIDE_UP(plain.height - 1, MOST_SHRINK) + 1)});
    for (int a = 1; a >= 0; a--) {
        double step = size[a] > 1 ? (size[a] - 1.0) / (coarse[a] - 1) : 1;
        double reach = radius_of(sigma[a]) + 0.5;
        /* The radius is compiled in, so it suits the shortest step that any size could give. */
        double least_step = steps[a] * (1 - 1.0 / PXF_MAX_SEPARABLE_RADIUS);
        bool tiny = coarse[a] <= PXF_MAX_SEPARABLE_RADIUS + 1;
        add_axis(graph, &plain, a, sigma[a] / step, reach / step,
                 tiny ? PXF_MAX_SEPARABLE_RADIUS : (int)ceil(reach / least_step - 0.5));
    }
    stretch(graph, &plain, size);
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
        add_axis(graph, grid, axis, sigma[axis], radius_of(sigma[axis]) + 0.5, radius_of(sigma[axis]));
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
