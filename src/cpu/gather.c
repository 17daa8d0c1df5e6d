/* The loops of a GATHER stage. Its taps' pixels are copied into one row, which is then unpacked like any
 * other: that beats the processors' gather instructions, and suits every format. */
#include "cpu/loops.h"
#include "cpu/words.h"

enum { MOST_TAPS = 4 };

/* Brings indices that lie outside the input into it. */
static void apply_border(int *indices, int *inside, long count, int size, pxf_border border)
{
    int far = 0;
    if (border != PXF_BORDER_MIRROR) {
        PXF_EACH_PIXEL (i, count) {
            inside[i] = -((unsigned)indices[i] < (unsigned)size);
            indices[i] = pxf_clamp_index(indices[i], size);
        }
        return;
    }
    PXF_EACH_PIXEL (i, count) {
        int index = indices[i] < 0 ? -indices[i] : indices[i], back = 2 * size - 2 - index;
        indices[i] = index < back ? index : back;
        far |= back;
    }
    for (long i = 0; far < 0 && i < count; i++)
        indices[i] = pxf_mirror(indices[i], size);
}

PXF_FN void locate_by(const pxf_gathering *g, pxf_method method, int taps)
{
    const long count = g->count;
    for (int axis = 0; axis < 2; axis++) {
        const float *at = g->at[axis];
        float *weights = g->weights[axis];
        int *indices = axis ? g->ys : g->xs;
        PXF_EACH_PIXEL (i, count) {
            float weight[MOST_TAPS];
            int first = pxf_gather_taps(method, at[i], weight);
            PXF_EACH_BELOW (k, taps) {
                weights[k * count + i] = weight[k];
                indices[k * count + i] = first + k;
            }
        }
        apply_border(indices, g->inside[axis], taps * count, axis ? g->height : g->width, g->stage->border);
    }
    /* From the taps of each axis to those of the square, backwards so as to do it in place. */
    int *xs = g->xs, *ys = g->ys;
    for (int tap = taps * taps - 1; tap > 0; tap--)
        for (long i = 0; i < count; i += PXF_LANES) {
            pxf_vstore(xs + tap * count + i, pxf_vload(xs + tap % taps * count + i));
            pxf_vstore(ys + tap * count + i, pxf_vload(ys + tap / taps * count + i));
        }
}

void PXF_LOOP(locate)(const pxf_gathering *gathering)
{
    if (gathering->stage->method == PXF_NEAREST)
        locate_by(gathering, PXF_NEAREST, 1);
    else if (gathering->stage->method == PXF_BILINEAR)
        locate_by(gathering, PXF_BILINEAR, 2);
    else
        locate_by(gathering, PXF_BICUBIC, MOST_TAPS);
}

PXF_FN void collect_sized(char *pixels, const pxf_binding *from, size_t bytes, const int *xs, const int *ys,
                          long count)
{
    const char *data = from->data;
    const ptrdiff_t pitch = from->pitch;
    for (long first = 0; first < count; first += 4)
        PXF_EACH_BELOW (k, 4) {
            long i = first + k;
            memcpy(pixels + i * bytes, data + ys[i] * pitch + xs[i] * bytes, bytes);
        }
}

#define COLLECT(size) \
    if (bytes == (size)) \
        collect_sized(gathering->pixels, from, size, gathering->xs, gathering->ys, taps);

void PXF_LOOP(collect)(const pxf_gathering *gathering, const pxf_binding *from, int bytes, int taps)
{
    PXF_EACH_PIXEL_SIZE(COLLECT)
}

PXF_FN void blend_by(float *out, const float *samples, float fill, const pxf_gathering *given, int taps,
                     bool filled)
{
    const pxf_gathering g = *given;
    const long count = g.count;
    for (long i = 0; i < count; i += PXF_LANES) {
        pxf_vf sum = {0};
        PXF_EACH_BELOW (y, taps) {
            pxf_vf row = {0};
            PXF_EACH_BELOW (x, taps) {
                pxf_vf value = pxf_vload(samples + (y * taps + x) * count + i);
                if (filled)
                    value = pxf_vselect((pxf_vi)pxf_vload(g.inside[0] + x * count + i) &
                                            (pxf_vi)pxf_vload(g.inside[1] + y * count + i),
                                        value, pxf_vsplat(fill));
                row = taps == 1 ? value : pxf_vfma(pxf_vload(g.weights[0] + x * count + i), value, row);
            }
            sum = taps == 1 ? row : pxf_vfma(pxf_vload(g.weights[1] + y * count + i), row, sum);
        }
        pxf_vstore(out + i, sum);
    }
}

PXF_FN void blend_with(float *out, const float *samples, float fill, const pxf_gathering *g, int taps)
{
    if (g->stage->border == PXF_BORDER_FILL)
        blend_by(out, samples, fill, g, taps, true);
    else
        blend_by(out, samples, fill, g, taps, false);
}

void PXF_LOOP(blend)(float *out, const float *taps, float fill, const pxf_gathering *gathering)
{
    if (gathering->stage->method == PXF_NEAREST)
        blend_with(out, taps, fill, gathering, 1);
    else if (gathering->stage->method == PXF_BILINEAR)
        blend_with(out, taps, fill, gathering, 2);
    else
        blend_with(out, taps, fill, gathering, MOST_TAPS);
}
