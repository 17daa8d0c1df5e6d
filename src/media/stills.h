/* What the libvips source and sink share. */
#pragma once

#include "media/reader.h"

#include <vips/vips.h>

/* The start of a PNG, up to the end of its first chunk. */
enum { PXF_PNG_HEADER_BYTES = 33 };

/* Metadata of our own: a PNG's gAMA, cHRM and sRGB chunks, whole, which libvips passes over. */
#define PXF_META_PNG_COLOR "pixfuse-png-color"

pxf_status pxf_vips_start(void);

/* Fails with "DOING: " and libvips' own message. */
pxf_status pxf_vips_fail(pxf_status status, const char *doing);

/* An image with the metadata of the reader's current frame, or NULL. It lasts until the next frame. */
VipsImage *pxf_vips_metadata(pxf_reader *reader);

static inline void pxf_vips_replace(VipsImage **image, VipsImage *by)
{
    if (*image)
        g_object_unref(*image);
    *image = by;
}
