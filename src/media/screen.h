/* Two pictures in OpenGL, before and after, and the wipe between them. Chains write into OpenGL's own
 * buffers: through CUDA's interop where OpenGL is on the same card, so that frames never leave it, else as
 * host memory. Every call needs the OpenGL context current, with version 3.0 or newer. */
#pragma once

#include "media/common.h"

typedef struct pxf_screen pxf_screen;
typedef enum pxf_layer { PXF_LAYER_AFTER, PXF_LAYER_BEFORE } pxf_layer;

/* `lookup` finds OpenGL's functions. Close `*screen` whatever the result, and before the last CUDA context
 * that has drawn on it. */
pxf_status pxf_screen_open(void *(*lookup)(const char *name), pxf_screen **screen);
void pxf_screen_close(pxf_screen *screen);

/* Runs `chain` over `image` into a layer. */
pxf_status pxf_screen_put(pxf_screen *screen, pxf_layer layer, pxf_context *context, pxf_chain chain,
                          pxf_image image);

/* Whether the last picture stayed on the GPU. */
bool pxf_screen_is_direct(const pxf_screen *screen);

/* Fits the picture into the bound framebuffer. "Before" covers the share `wipe` of its width, from the left.
 */
void pxf_screen_draw(pxf_screen *screen, int width, int height, double pixel_aspect, double wipe);
