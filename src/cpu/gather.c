/* The loops of a GATHER stage. Its taps' pixels are copied into one row, which is then unpacked like any
 * other: that beats the processors' gather instructions, and suits every format. */
#include "cpu/loops.h"
#include "cpu/words.h"

enum { MOST_TAPS = 4 };

/* Calls a function with the taps along an axis, as a constant, for its last argument. */
#define BY_TAPS(gathering, function, ...)                                                                    \
    ((gathering)->taps == 1   ? function(__VA_ARGS__, 1)                                                     \
     : (gathering)->taps == 2 ? function(__VA_ARGS__, 2)                                                     \
                              : function(__VA_ARGS__, MOST_TAPS))

/* ---- Locating ---- */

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

PXF_FN void locate_by(pxf_gathering *g, int taps)
{
    const pxf_method method = taps == 1 ? PXF_NEAREST : taps == 2 ? PXF_BILINEAR : PXF_BICUBIC;
    const long count = g->count;
    int margins = 0; /* negative if any is */
    for (int axis = 0; axis < 2; axis++) {
        const float *at = g->at[axis];
        const int last = g->size[axis] - taps - !axis;
        float *weights = g->weights[axis];
        int *indices = g->indices[axis];
        PXF_EACH_PIXEL (i, count) {
            float weight[MOST_TAPS];
            indices[i] = pxf_gather_taps(method, at[i], weight);
            margins |= indices[i] | (last - indices[i]);
            PXF_EACH_BELOW (k, taps)
                weights[k * count + i] = weight[k];
        }
    }
    g->interior = margins >= 0;
    for (int axis = 0; axis < 2 && !g->interior; axis++) {
        int *indices = g->indices[axis];
        PXF_EACH_PIXEL (i, count)
            PXF_EACH_BELOW (k, taps)
                indices[k * count + i] = indices[i] + k;
        apply_border(indices, g->inside[axis], taps * count, g->size[axis], g->stage->border);
    }
}

void PXF_LOOP(locate)(pxf_gathering *gathering)
{
    BY_TAPS(gathering, locate_by, gathering);
}

/* ---- Collecting ---- */

/* Each row of a pixel's taps is one copy, which may take in part of the next pixel to be a round size. */
PXF_FN void collect_interior(const pxf_gathering g, const pxf_binding from, long bytes, long taps)
{
    const long size = taps * bytes, copied = size % 3 == 0 && size / 3 <= bytes ? size / 3 * 4 : size;
    for (long first = 0; first < g.count; first += 4) {
        const char *source = NULL;
        PXF_EACH_BELOW (k, 4) {
            const long i = first + k;
            source = from.data + g.indices[1][i] * from.pitch + g.indices[0][i] * bytes;
            PXF_EACH_BELOW (y, taps)
                memcpy(g.pixels + (y * g.count + i) * size, source + y * from.pitch,
                       (size_t)(k == 3 && i + 1 == g.count ? size : copied));
        }
        /* The next rows of the output are likely to read just below this one. */
        __builtin_prefetch((const void *)((uintptr_t)source + (taps + 1) * from.pitch));
    }
}

PXF_FN void collect_by(const pxf_gathering *given, const pxf_binding from, long bytes, int taps)
{
    const pxf_gathering g = *given;
    if (g.interior) {
        collect_interior(g, from, bytes, taps);
        return;
    }
    for (long y = 0, end = g.count; y < taps; y++)
        for (long i = 0; i < end; i++) {
            const char *row = from.data + g.indices[1][y * end + i] * from.pitch;
            PXF_EACH_BELOW (x, taps)
                memcpy(g.pixels + ((y * end + i) * taps + x) * bytes, row + g.indices[0][x * end + i] * bytes,
                       (size_t)bytes);
        }
}

#define COLLECT(size)                                                                                        \
    if (bytes == (size))                                                                                     \
        BY_TAPS(gathering, collect_by, gathering, *from, size);

void PXF_LOOP(collect)(const pxf_gathering *gathering, const pxf_binding *from, int bytes)
{
    PXF_EACH_PIXEL_SIZE(COLLECT)
}

/* ---- Blending ---- */

PXF_FN pxf_vf blend_vector(const pxf_gathering *g, const float *samples, long i, float fill, bool filled,
                           int taps)
{
    const long count = g->count;
    pxf_vf sum = {0};
    PXF_EACH_BELOW (y, taps) {
        pxf_vu values[MOST_TAPS];
        pxf_vf row = {0};
        pxf_load_words((const char *)(samples + (y * count + i) * taps), 4 * taps, values);
        PXF_EACH_BELOW (x, taps) {
            pxf_vf value = (pxf_vf)values[x];
            if (filled)
                value = pxf_vselect((pxf_vi)pxf_vload(g->inside[0] + x * count + i) &
                                        (pxf_vi)pxf_vload(g->inside[1] + y * count + i),
                                    value, pxf_vsplat(fill));
            row = taps == 1 ? value : pxf_vfma(pxf_vload(g->weights[0] + x * count + i), value, row);
        }
        sum = taps == 1 ? row : pxf_vfma(pxf_vload(g->weights[1] + y * count + i), row, sum);
    }
    return sum;
}

PXF_FN void blend_by(float *out, const float *samples, float fill, const pxf_gathering g, int taps)
{
    const bool filled = !g.interior && g.stage->border == PXF_BORDER_FILL;
    for (long i = 0; i < g.count; i += PXF_LANES)
        pxf_vstore(out + i, filled ? blend_vector(&g, samples, i, fill, true, taps)
                                   : blend_vector(&g, samples, i, fill, false, taps));
}

void PXF_LOOP(blend)(float *out, const float *taps, float fill, const pxf_gathering *gathering)
{
    BY_TAPS(gathering, blend_by, out, taps, fill, *gathering);
}
