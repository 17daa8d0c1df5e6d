/* Colour conversions as matrices. */
#include "filters/color.h"

#include <math.h>

void pxf_luma_weights(pxf_matrix matrix, double weights[3])
{
    static const double red_and_blue[][2] = {
        [PXF_MATRIX_AUTO] = {0.299, 0.114},      [PXF_MATRIX_BT601] = {0.299, 0.114},
        [PXF_MATRIX_BT709] = {0.2126, 0.0722},   [PXF_MATRIX_BT2020] = {0.2627, 0.0593},
        [PXF_MATRIX_SMPTE240M] = {0.212, 0.087}, [PXF_MATRIX_FCC] = {0.30, 0.11},
    };
    weights[0] = red_and_blue[matrix][0];
    weights[2] = red_and_blue[matrix][1];
    weights[1] = 1 - weights[0] - weights[2];
}

static pxf_affine compose(const pxf_affine *second, const pxf_affine *first)
{
    pxf_affine both = {.rows = second->rows, .columns = first->columns};
    for (int i = 0; i < both.rows; i++) {
        both.m[i][PXF_CONSTANT] = second->m[i][PXF_CONSTANT];
        for (int j = 0; j <= PXF_CONSTANT; j++)
            for (int k = 0; k < first->rows; k++)
                both.m[i][j] += second->m[i][k] * first->m[k][j];
    }
    return both;
}

/* From luma in [0, 1] and chroma in [-1/2, 1/2] to the values of a space, or back. */
static pxf_affine range_coding(const pxf_space *space, bool decode)
{
    bool limited = space->range == PXF_RANGE_LIMITED;
    pxf_affine coding = {.rows = pxf_space_colors(space), .columns = pxf_space_colors(space)};
    for (int c = 0; c < coding.rows; c++) {
        double scale = !limited ? 1 : c ? 224.0 / 255 : 219.0 / 255;
        double offset = c ? 128.0 / 255 : limited ? 16.0 / 255 : 0;
        coding.m[c][c] = decode ? 1 / scale : scale;
        coding.m[c][PXF_CONSTANT] = decode ? -offset / scale : offset;
    }
    return coding;
}

static const pxf_affine identity = {3, 3, {{1}, {0, 1}, {0, 0, 1}}};

static pxf_affine to_rgb(const pxf_space *space)
{
    double k[3];
    pxf_luma_weights(space->matrix, k);
    double red = 2 * (1 - k[0]), blue = 2 * (1 - k[2]);
    pxf_affine matrix = {3, 3, {{1, 0, red}, {1, -blue * k[2] / k[1], -red * k[0] / k[1]}, {1, blue, 0}}};
    pxf_affine decoding = range_coding(space, true);
    return space->family == PXF_FAMILY_RGB ? identity : compose(&matrix, &decoding);
}

static pxf_affine from_rgb(const pxf_space *space)
{
    double k[3];
    pxf_luma_weights(space->matrix, k);
    double red = 2 * (1 - k[0]), blue = 2 * (1 - k[2]);
    pxf_affine matrix = {
        3, 3, {{k[0], k[1], k[2]}, {-k[0] / blue, -k[1] / blue, 0.5}, {0.5, -k[1] / red, -k[2] / red}}};
    pxf_affine coding = range_coding(space, false);
    return space->family == PXF_FAMILY_RGB ? identity : compose(&coding, &matrix);
}

pxf_affine pxf_color_conversion(const pxf_space *from, const pxf_space *to)
{
    pxf_affine first = to_rgb(from), second = from_rgb(to);
    return compose(&second, &first);
}

unsigned pxf_affine_mask(const pxf_affine *affine)
{
    unsigned mask = 0;
    for (int i = 0; i < affine->rows; i++)
        for (int j = 0; j < affine->columns; j++)
            mask |= (unsigned)(fabs(affine->m[i][j]) > 1e-9) << (4 * i + j);
    return mask;
}

pxf_stage pxf_affine_stage(const pxf_affine *affine, unsigned mask, int first, int count)
{
    pxf_stage stage = {.shape = PXF_SHAPE_AFFINE, .outputs = count};
    stage.mask = mask >> 4 * first & ((1U << 4 * count) - 1);
    for (int i = 0; i < count; i++)
        for (int j = 0; j <= PXF_CONSTANT; j++)
            stage.params[5 * i + j] = (float)affine->m[first + i][j];
    return stage;
}

void pxf_frame_scale(pxf_graph *graph, pxf_frame *frame, const double *scale, const double *offset)
{
    pxf_grid grids[2];
    for (int g = 0, count = pxf_frame_grids(frame, grids); g < count; g++) {
        pxf_affine affine = {.rows = grids[g].channels - grids[g].alpha};
        for (int c = 0; c < affine.rows; c++) {
            affine.m[c][c] = scale[grids[g].first + c];
            affine.m[c][PXF_CONSTANT] = offset[grids[g].first + c];
        }
        pxf_stage stage = pxf_affine_stage(&affine, 0x8421, 0, affine.rows); /* the diagonal */
        pxf_graph_add(graph, &grids[g], &stage);
        pxf_frame_put(frame, &grids[g]);
    }
}

void pxf_color_in(const pxf_space *space, const float *levels, int count, float color[PXF_MAX_CHANNELS])
{
    pxf_affine conversion = from_rgb(space);
    double alpha = !count ? 0 : count % 2 ? 1 : levels[count - 1] / 255.0;
    for (int i = 0; i < conversion.rows; i++) {
        double value = conversion.m[i][PXF_CONSTANT];
        for (int j = 0; j < 3 && count; j++)
            value += conversion.m[i][j] * levels[count < 3 ? 0 : j] / 255;
        color[i] = (float)(space->alpha && space->premultiplied ? value * alpha : value);
    }
    color[conversion.rows] = (float)alpha;
}
