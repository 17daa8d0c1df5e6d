/* What the libvips source and sink share. */
#pragma once

#include "media/reader.h"

#include <vips/vips.h>

/* Metadata of our own: see pxf_chunks.kept. */
#define PXF_META_PNG_CHUNKS "pixfuse-png-chunks"
#define PXF_META_JPEG_CHUNKS "pixfuse-jpeg-chunks"

pxf_status pxf_vips_start(void);

/* libvips has one error text for the whole process, to which even calls that succeed add. So `work` that
 * fails is done again, with no other running, and the reason is then its own. It must not call a hook. */
pxf_status pxf_vips_attempt(pxf_status (*work)(void *state), void *state);

/* Fails with "DOING: " and libvips' own message. For use within an attempt. */
pxf_status pxf_vips_fail(pxf_status status, const char *doing);

/* Sets an option that is not set yet, if this version of the operation has it. */
void pxf_vips_default(VipsOperation *operation, const char *name, int value);

/* An image with the metadata of the reader's current frame, or NULL. It lasts until the next frame. */
VipsImage *pxf_vips_metadata(pxf_reader *reader);

static inline void pxf_vips_replace(VipsImage **image, VipsImage *by)
{
    if (*image)
        g_object_unref(*image);
    *image = by;
}
