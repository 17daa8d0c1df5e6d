/* Resampling along one axis, as plain data. NVRTC compiles this file too. */
#pragma once

typedef enum pxf_method { PXF_NEAREST, PXF_BILINEAR, PXF_BICUBIC, PXF_LANCZOS, PXF_AREA } pxf_method;

/* What lies past the edge: the mirror image without the edge pixel, the edge pixel, or a colour. For a
 * resampled axis, FILL leaves out the taps past the edge and weighs the rest up. */
typedef enum pxf_border { PXF_BORDER_MIRROR, PXF_BORDER_CLAMP, PXF_BORDER_FILL } pxf_border;

/* The span [from, from + length) of the input frame becomes the `span` pixels of the output frame. The
 * samples may be a subsampled plane or a field: sample i sits on the frame's pixel i * sub + site. */
typedef struct pxf_axis {
    double from, length;
    int span;
    int in_size, out_size; /* in samples */
    int in_sub, out_sub;
    float in_site, out_site;
    pxf_method method;
    pxf_border border;
    int upsampled; /* if set, the output is then brought to all `span` pixels, as by an UPSAMPLE stage */
    int boxed;     /* if set, each item of a batch has a span of its own, no longer than this one */
} pxf_axis;
