/* What the libvips source and sink share. */
#pragma once

#include "media/reader.h"

#include <vips/vips.h>

/* Metadata of our own: see pxf_chunks.kept. */
#define PXF_META_PNG_CHUNKS "pixfuse-png-chunks"
#define PXF_META_JPEG_CHUNKS "pixfuse-jpeg-chunks"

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
