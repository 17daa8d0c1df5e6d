/* The object behind an image handle. */
#pragma once

#include "core/context.h"
#include "core/format.h"

typedef struct pxf_pixels {
    pxf_object object;
    pxf_image_desc desc;     /* of its pixels: a chain that writes it fills in the tags that were AUTO */
    pxf_image_desc declared; /* as it was made */
    pxf_layout layout;
    pxf_planes planes; /* every pointer and stride filled in */
    pxf_memory memory;
    pxf_block block; /* if the memory is the pool's */
} pxf_pixels;

extern const pxf_class pxf_image_class;

/* Both give an object with one reference and no handle. */
pxf_status pxf_pixels_create(pxf_context *context, const pxf_image_desc *desc, pxf_pixels **pixels);
pxf_status pxf_pixels_wrap(const pxf_image_desc *desc, const pxf_planes *planes, pxf_memory memory,
                           pxf_pixels **pixels);

pxf_status pxf_pixels_find(pxf_context *context, pxf_image image, pxf_pixels **pixels);

/* Between images of one layout. */
pxf_status pxf_pixels_copy(pxf_context *context, const pxf_pixels *from, const pxf_pixels *to);

/* A copy in the device's memory. */
pxf_status pxf_pixels_clone(pxf_context *context, const pxf_pixels *pixels, pxf_pixels **clone);

/* Whether the device can use the image's pointers. */
bool pxf_pixels_on_device(const pxf_context *context, const pxf_pixels *pixels);

/* A new reference to `pixels` if it is on the device, else to a copy that is. */
pxf_status pxf_pixels_for_reading(pxf_context *context, pxf_pixels *pixels, pxf_pixels **readable);

bool pxf_pixels_overlap(const pxf_pixels *a, const pxf_pixels *b);

/* Fills in the pointers and strides that a caller may leave zero, and checks the rest. */
pxf_status pxf_planes_complete(const pxf_image_desc *desc, const pxf_layout *layout, pxf_planes *planes);

/* Pool memory for images of one kind. A row of packed 4:2:2 with an odd width has room for a sample that no
 * stage writes, so theirs is cleared, lest it show an earlier image. */
pxf_status pxf_take_for_pixels(pxf_context *context, const pxf_image_desc *desc, size_t bytes,
                               pxf_block *block);
