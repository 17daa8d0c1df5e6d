/* The loops around a formula, written for the compiler to vectorise. Built-in formulas are put in them when
 * the library is built, and the users' at run time, from this same text. */
#pragma once

#include "filters/sampling.h"

/* Rows are padded to a multiple of this many floats: the widest vector. */
enum { PXF_CPU_BLOCK = 16 };

/* One row of a stage. */
typedef struct pxf_cpu_call {
    const float *params, *table;
    /* POINT: the rows for p->v, then four for p->w. WINDOW: the rows of each channel in turn, from the top,
     * at the column of the first centre. */
    const float *const *in;
    float *out; /* channel c is at out + c * stride; a GATHER gives x and y, in the input's samples */
    long stride;
    const int *xs, *ys; /* POINT: pixel i is at (x + xs[i], y + ys[i]) */
    int x, y, count;
    int width, height, frame, radius;
    int sub_x, sub_y;
    float site_x, site_y;
} pxf_cpu_call;

typedef void pxf_cpu_row(const pxf_cpu_call *call);

typedef struct pxf_cpu_formula {
    pxf_cpu_row *row[4][2]; /* [channels - 1][whether the last is alpha]; a GATHER has row[0][0] alone */
    float (*weight)(const float *params, float distance);
} pxf_cpu_formula;

/* ---- Pieces ---- */

#if defined(__clang__)
#define PXF_VECTORISE _Pragma("clang loop vectorize(assume_safety) interleave(disable)")
#else
#define PXF_VECTORISE _Pragma("GCC ivdep")
#endif

#define PXF_EACH_BELOW(i, count)                                                                             \
    PXF_UNROLL                                                                                               \
    for (int i = 0; i < (count); i++)

/* A loop over whole blocks, which needs no scalar remainder. */
#define PXF_EACH_PIXEL(i, count)                                                                             \
    PXF_VECTORISE                                                                                            \
    for (long i = 0; i < (((long)(count) + PXF_CPU_BLOCK - 1) & -(long)PXF_CPU_BLOCK); i++)

/* Copies of what the loop reads, which its stores cannot be suspected of changing. */
#define PXF_CPU_LOCALS(name, rows)                                                                           \
    const pxf_cpu_call call = *given;                                                                        \
    const name##_options options = *(const name##_options *)call.params;                                     \
    float *out[4];                                                                                           \
    PXF_EACH_BELOW (c, rows)                                                                                 \
    out[c] = call.out + c * call.stride

PXF_FN pxf_pixel pxf_cpu_pixel(const pxf_cpu_call *call, int channels, int colors, int radius, int x, int y)
{
    return (pxf_pixel){.channels = channels,
                       .colors = colors,
                       .radius = radius,
                       .x = call->x + x,
                       .y = call->y + y,
                       .width = call->width,
                       .height = call->height,
                       .frame = call->frame,
                       .table = call->table};
}

PXF_FN void pxf_cpu_get(float *values, const float *const *rows, int count, long i)
{
    PXF_EACH_BELOW (c, count)
        values[c] = rows[c][i];
}

PXF_FN void pxf_cpu_put(const float *values, float *const *rows, int count, long i)
{
    PXF_EACH_BELOW (c, count)
        rows[c][i] = values[c];
}

/* The rows of each channel at `dy` below the centre. */
PXF_FN void pxf_cpu_window_rows(const float **rows, const pxf_cpu_call *call, int channels, int radius,
                                int dy)
{
    PXF_EACH_BELOW (c, channels)
        rows[c] = call->in[c * (2 * radius + 1) + radius + dy];
}

/* ---- Shapes ---- */

#define PXF_CPU_POINT_ROW(name, channels, colors)                                                            \
    static void name##_row_##channels##_##colors(const pxf_cpu_call *given)                                  \
    {                                                                                                        \
        PXF_CPU_LOCALS(name, channels);                                                                      \
        const float *in[8];                                                                                  \
        PXF_EACH_BELOW (c, (channels) + 4)                                                                   \
            in[c] = call.in[c];                                                                              \
        PXF_EACH_PIXEL (i, call.count) {                                                                     \
            pxf_pixel p = pxf_cpu_pixel(&call, channels, colors, 0, call.xs[i], call.ys[i]);                 \
            pxf_cpu_get(p.v, in, channels, i);                                                               \
            pxf_cpu_get(p.w, in + (channels), 4, i);                                                         \
            name##_point(&options, &p);                                                                      \
            pxf_cpu_put(p.v, out, channels, i);                                                              \
        }                                                                                                    \
    }

/* Declares the centre `p` of window `i`. */
#define PXF_CPU_CENTRE(channels, colors, radius, i)                                                          \
    pxf_pixel p = pxf_cpu_pixel(&call, channels, colors, radius, (int)(i), 0);                               \
    pxf_cpu_get(p.v, centre, channels, i)

/* A window of one small radius is written out, so that its sums stay in registers and what depends on dx and
 * dy folds. */
#define PXF_CPU_SMALL_WINDOW(name, channels, colors, radius)                                                 \
    const float *rows[2 * (radius) + 1][4];                                                                  \
    PXF_EACH_BELOW (y, 2 * (radius) + 1)                                                                     \
        pxf_cpu_window_rows(rows[y], &call, channels, radius, y - (radius));                                 \
    PXF_EACH_PIXEL (i, call.count) {                                                                         \
        PXF_CPU_CENTRE(channels, colors, radius, i);                                                         \
        float sum[PXF_WINDOW_SUMS] = {0}, t[4] = {0};                                                        \
        name##_init(&options, &p, sum);                                                                      \
        PXF_EACH_BELOW (y, 2 * (radius) + 1)                                                                 \
            PXF_EACH_BELOW (x, 2 * (radius) + 1) {                                                           \
                pxf_cpu_get(t, rows[y], channels, i + x - (radius));                                         \
                name##_tap(&options, &p, sum, t, x - (radius), y - (radius));                                \
            }                                                                                                \
        name##_finish(&options, &p, sum);                                                                    \
        pxf_cpu_put(p.v, out, channels, i);                                                                  \
    }

/* Any other takes a run of windows through a few taps at a time. */
enum { PXF_CPU_RUN = 256 };

/* `step` changes `sum`, the sums of window `first + i`, which start at zero if `fresh`. */
#define PXF_CPU_EACH_WINDOW(channels, colors, fresh, step)                                                   \
    PXF_EACH_PIXEL (i, run) {                                                                                \
        PXF_CPU_CENTRE(channels, colors, call.radius, first + i);                                            \
        float sum[PXF_WINDOW_SUMS], t[4] PXF_UNUSED = {0};                                                   \
        PXF_EACH_BELOW (k, PXF_WINDOW_SUMS)                                                                  \
            sum[k] = (fresh) ? 0 : sums[k][i];                                                               \
        step;                                                                                                \
        PXF_EACH_BELOW (k, PXF_WINDOW_SUMS)                                                                  \
            sums[k][i] = sum[k];                                                                             \
    }

/* Takes `taps` at a time from `dx` on, while that many are left in the row, and would not leave one alone. */
#define PXF_CPU_TAPS(name, channels, colors, taps)                                                           \
    for (; dx + (taps) <= call.radius + 1 && dx + (taps) != call.radius; dx += (taps))                       \
    PXF_CPU_EACH_WINDOW(                                                                                     \
        channels, colors, false, PXF_EACH_BELOW (k, taps) {                                                  \
            pxf_cpu_get(t, row, channels, first + i + dx + k);                                               \
            name##_tap(&options, &p, sum, t, dx + k, dy);                                                    \
        })

#define PXF_CPU_ANY_WINDOW(name, channels, colors)                                                           \
    for (long first = 0; first < call.count; first += PXF_CPU_RUN) {                                         \
        long run = call.count - first < PXF_CPU_RUN ? call.count - first : PXF_CPU_RUN;                      \
        _Alignas(64) float sums[PXF_WINDOW_SUMS][PXF_CPU_RUN];                                               \
        PXF_CPU_EACH_WINDOW(channels, colors, true, name##_init(&options, &p, sum))                          \
        for (int dy = -call.radius; dy <= call.radius; dy++) {                                               \
            const float *row[4];                                                                             \
            pxf_cpu_window_rows(row, &call, channels, call.radius, dy);                                      \
            int dx = -call.radius;                                                                           \
            PXF_CPU_TAPS(name, channels, colors, 4)                                                          \
            PXF_CPU_TAPS(name, channels, colors, 5)                                                          \
            PXF_CPU_TAPS(name, channels, colors, 3)                                                          \
            PXF_CPU_TAPS(name, channels, colors, 1)                                                          \
        }                                                                                                    \
        PXF_CPU_EACH_WINDOW(channels, colors, false, name##_finish(&options, &p, sum);                       \
                            pxf_cpu_put(p.v, out, channels, first + i))                                      \
    }

/* `is_small` says whether the radius is the constant `small`. */
#define PXF_CPU_WINDOW_ROW_FOR(name, channels, colors, small, is_small)                                      \
    static void name##_row_##channels##_##colors(const pxf_cpu_call *given)                                  \
    {                                                                                                        \
        PXF_CPU_LOCALS(name, channels);                                                                      \
        const float *centre[4];                                                                              \
        pxf_cpu_window_rows(centre, &call, channels, (is_small) ? (small) : call.radius, 0);                 \
        if (is_small) {                                                                                      \
            PXF_CPU_SMALL_WINDOW(name, channels, colors, small)                                              \
        } else {                                                                                             \
            PXF_CPU_ANY_WINDOW(name, channels, colors)                                                       \
        }                                                                                                    \
    }

#define PXF_CPU_WINDOW_ROW(name, channels, colors)                                                           \
    PXF_CPU_WINDOW_ROW_FOR(name, channels, colors, 1, call.radius == 1)

/* For a radius that is known. Clang does not vectorise a larger window that is written out. */
#if defined(__clang__)
#define PXF_CPU_IS_SMALL(radius) ((radius) <= 1)
#else
#define PXF_CPU_IS_SMALL(radius) ((radius) <= 3)
#endif
#define PXF_CPU_WINDOW_ROW_OF(name, channels, colors, radius)                                                \
    PXF_CPU_WINDOW_ROW_FOR(name, channels, colors, PXF_CPU_IS_SMALL(radius) * (radius),                      \
                           PXF_CPU_IS_SMALL(radius))

/* Gray, gray and alpha, chroma, three colours, and three with alpha. */
// clang-format off
#define PXF_CPU_LAYOUTS(ROW, name, declaration) \
    ROW(name, 1, 1) ROW(name, 2, 1) ROW(name, 2, 2) ROW(name, 3, 3) ROW(name, 4, 3) \
    declaration = {.row = {{name##_row_1_1}, {name##_row_2_2, name##_row_2_1}, {name##_row_3_3}, \
                           {0, name##_row_4_3}}};
// clang-format on

/* Each of these defines the loops of a formula, and `declaration` as its pxf_cpu_formula. */
#define PXF_CPU_POINT(name, declaration) PXF_CPU_LAYOUTS(PXF_CPU_POINT_ROW, name, declaration)
#define PXF_CPU_WINDOW(name, declaration) PXF_CPU_LAYOUTS(PXF_CPU_WINDOW_ROW, name, declaration)

#define PXF_CPU_GATHER(name, declaration)                                                                    \
    static void name##_row_0_0(const pxf_cpu_call *given)                                                    \
    {                                                                                                        \
        PXF_CPU_LOCALS(name, 2);                                                                             \
        PXF_EACH_PIXEL (i, call.count) {                                                                     \
            pxf_place at = {pxf_gather_at(call.x + (int)i, call.sub_x, call.site_x),                         \
                            pxf_gather_at(call.y, call.sub_y, call.site_y), (float)call.width,               \
                            (float)call.height, call.frame};                                                 \
            name##_gather(&options, &at);                                                                    \
            out[0][i] = pxf_gather_from(at.x, call.sub_x, call.site_x);                                      \
            out[1][i] = pxf_gather_from(at.y, call.sub_y, call.site_y);                                      \
        }                                                                                                    \
    }                                                                                                        \
    declaration = {.row = {{name##_row_0_0}}};

#define PXF_CPU_SEPARABLE(name, declaration)                                                                 \
    static float name##_weigh(const float *params, float distance)                                           \
    {                                                                                                        \
        return name##_weight((const name##_options *)params, distance);                                      \
    }                                                                                                        \
    declaration = {.weight = name##_weigh};
