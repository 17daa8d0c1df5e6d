/* What an OpenEXR file holds that FFmpeg does not read. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Its header's pxf_extra bits. A damaged header is the decoder's to refuse. */
unsigned pxf_exr_extras(const uint8_t *file, size_t size);
