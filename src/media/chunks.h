/* The parts of PNG, JPEG and WebP files that libvips passes over, or gets wrong. */
#pragma once

#include "media/output.h"
#include "media/reader.h"

#include <glib.h>

typedef struct pxf_chunks {
    unsigned extras;   /* of pxf_extra */
    bool needs_ffmpeg; /* an animated PNG, or a JPEG that is lossless or above 8 bits */
    bool lossless;
    int plays, transfer, primaries;
    GByteArray *kept; /* whole, for a file of the same kind: a PNG's colour chunks, or a JPEG's comments */
} pxf_chunks;

/* For a loaded file of any kind. The caller releases `kept`. */
pxf_chunks pxf_chunks_scan(const pxf_input *input);

/* These write a file that libvips has encoded, with what was `kept`. */
pxf_status pxf_png_write(pxf_output *output, const uint8_t *file, size_t size, const uint8_t *kept,
                         size_t kept_size, const pxf_image_desc *desc);
pxf_status pxf_jpeg_write(pxf_output *output, const uint8_t *file, size_t size, const uint8_t *kept,
                          size_t kept_size);

/* libvips 8.14 makes up an EXIF chunk even when told to strip. Returns the size without it. */
size_t pxf_webp_drop_exif(uint8_t *file, size_t size);
