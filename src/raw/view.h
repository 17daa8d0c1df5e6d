/* Buffers and CUDA arrays, and the textures and surfaces over them or over images. */
#pragma once

#include "chain/expression.h"
#include "core/image.h"
#include "cuda/device.h"

#include <pixfuse/kernel.h>

/* buffer.c */

typedef struct pxf_raw_buffer {
    pxf_object object;
    pxf_block block;
    size_t bytes;
} pxf_raw_buffer;

extern const pxf_class pxf_buffer_class;

/* Its contents are undefined. */
pxf_status pxf_raw_buffer_create(pxf_context *context, size_t bytes, pxf_raw_buffer **buffer);

/* array.c */

typedef struct pxf_raw_array {
    pxf_object object;
    pxf_cuda *cuda;
    pxf_array_desc desc; /* with `channels` filled in */
    CUarray array;
} pxf_raw_array;

extern const pxf_class pxf_array_class;

typedef struct pxf_texel_info {
    const char *name;
    int format, bytes; /* the driver's, and of one channel */
    pxf_parameter_kind kind;
} pxf_texel_info;

/* For a texel that pxf_texel_check() accepts. */
const pxf_texel_info *pxf_texel_describe(pxf_texel texel);
pxf_status pxf_texel_check(pxf_texel texel, int channels);

/* The samples in one row of a plane that make a pixel, or a pair of pixels if `widest`. */
int pxf_plane_step(const pxf_format_info *format, int plane, bool widest);

/* One plane of an image as an array would hold it. */
pxf_status pxf_plane_as_array(const pxf_image_desc *desc, int plane, pxf_array_desc *array);

pxf_status pxf_raw_array_create(pxf_context *context, const pxf_array_desc *desc, pxf_raw_array **array);

/* Copies between an array and one plane of an image of its size, wherever that is. */
pxf_status pxf_raw_array_exchange(pxf_context *context, const pxf_raw_array *array, const pxf_pixels *pixels,
                                  int plane, bool to_array);

/* view.c */

typedef struct pxf_view_desc {
    pxf_texture_options options;
    pxf_array_desc texels;
    bool surface;
    bool flat;     /* one long row, for tex1Dfetch() */
    int used_bits; /* of an image's integer samples, if fewer than all */
} pxf_view_desc;

/* A texture or a surface. */
typedef struct pxf_raw_view {
    pxf_object object;
    pxf_cuda *cuda;
    pxf_view_desc desc;
    unsigned long long handle;
    pxf_object *source; /* an image, an array or a buffer */
    bool holds_source;

    /* Where the card cannot use an image as it lies, it uses one of these. */
    pxf_block copy;
    char *copy_start;
    size_t copy_stride;
    pxf_raw_array *copy_array;
} pxf_raw_view;

extern const pxf_class pxf_texture_class, pxf_surface_class;

/* Fills in what depends on the image; `options.plane` says which plane. */
pxf_status pxf_view_describe_plane(const pxf_image_desc *image, pxf_view_desc *desc);

/* Refuses what the hardware would quietly do otherwise. */
pxf_status pxf_view_check(const pxf_view_desc *desc);

/* The source must outlive the view, unless that holds it. */
pxf_status pxf_view_create(pxf_context *context, void *source, const pxf_view_desc *desc, bool hold,
                           pxf_raw_view **view);

static inline bool pxf_view_has_copy(const pxf_raw_view *view)
{
    return view->copy_start || view->copy_array;
}

/* Before and after a launch that uses the view. */
pxf_status pxf_view_fill(pxf_context *context, const pxf_raw_view *view);
pxf_status pxf_view_drain(pxf_context *context, const pxf_raw_view *view);

/* sampling.c: images and textures as chains name them. */

enum {
    PXF_PICTURE_SRC = PXF_MAX_INPUTS,
    PXF_PICTURE_DST,
    PXF_PICTURE_IMG,
    PXF_PICTURES
}; /* after in0, in1, ... */

/* Which of those a name such as "dst" or "in1.2" begins with, or -1. `*rest` is what follows the dot, or "".
 */
int pxf_picture_parse(const char *name, const char **rest);

/* Whether the expression is a picture or one plane of it. */
bool pxf_plane_parse(const pxf_expression *expression, int *picture, int *plane);

typedef struct pxf_sampling {
    int picture;
    pxf_texture_options options;
} pxf_sampling;

/* Reads `tex`, `tex(...)`, `surf` or `surf(...)`. After a failure, `*at` is where the fault is. */
pxf_status pxf_sampling_parse(const pxf_expression *expression, pxf_sampling *sampling, int *at);
