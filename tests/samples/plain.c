/* A filter in ordinary C, with the headers and habits that come with it. It takes 0.25 to 1. */
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "filters/dialect.h"

/* PXF_FILTER(old, ...) was here. */
#define TWICE(x) (2 * (x))

typedef struct curve {
    float gain;
    bool on;
} curve;

static const float gains[3] = {0.5f, 1.5f, 4.0f};

static float helper(const float *restrict x, uint8_t index)
{
    curve chosen = {gains[index % 3], *x < FLT_MAX && *x > -INFINITY && !isnan(*x)};
    return chosen.on ? TWICE(sqrtf(*x)) * chosen.gain + fmaxf(cos(M_PI), -0.5) : NAN;
}

PXF_FILTER(plain, PXF_PLANES, "Ordinary C")

PXF_POINT(plain)
{
    p->v[0] = helper(p->v, p->x + 1);
}
