/* Choosing a device. */
#pragma once

#include "core/context.h"

/* Sets context->device from a name such as "auto" or "cuda:1". The context's options and threads are ready.
 */
pxf_status pxf_device_open(pxf_context *context, const char *name);

/* Destroys context->device, once every object of the context is gone. */
void pxf_device_close(pxf_context *context);
