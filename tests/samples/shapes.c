/* A filter of each shape, as a user would write them. */

PXF_FILTER(vignette, PXF_RGB, "Darkens the corners", PXF_NUMBER(strength, 0.5, 0, 1, "At a corner"))

PXF_POINT(vignette)
{
    float x = (p->x + 0.5f) / p->width - 0.5f, y = (p->y + 0.5f) / p->height - 0.5f;
    PXF_EACH_COLOR (c)
        p->v[c] *= 1 - 2 * o->strength * (x * x + y * y);
}

PXF_FILTER(ripple, PXF_PLANES, "Shifts rows or columns along a wave",
           PXF_INTEGER(reach, 2, -50, 50, "In pixels"), PXF_CHOICE(along, "rows|columns", "What is shifted"))

PXF_GATHER(ripple)
{
    if (o->along == 0)
        at->x += o->reach * pxf_sin(at->y / 3);
    else
        at->y += o->reach * pxf_sin(at->x / 3);
}

PXF_FILTER(lean, PXF_PLANES, "A mean that leans to the right and down", PXF_RADIUS(1, 8, "Pixels each way"),
           PXF_FLAG(bright, false, "Never darker than the pixel"))

PXF_TAP(lean)
{
    float weight = 1 + 3 * p->radius + 2 * dx + dy;
    PXF_EACH_CHANNEL (c)
        sum[c] += weight * t[c];
    sum[4] += weight;
}

PXF_FINISH(lean)
{
    PXF_EACH_CHANNEL (c)
        p->v[c] = o->bright ? pxf_max(sum[c] / sum[4], p->v[c]) : sum[c] / sum[4];
}

PXF_FILTER(trail, PXF_PLANES, "A blur that is heavier on one side", PXF_RADIUS(2, 24, "Pixels each way"))

PXF_WEIGHT(trail)
{
    return o->radius + 1 + d;
}
