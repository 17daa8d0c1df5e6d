/* Choosing a device. */
#include "api/device.h"

pxf_status pxf_device_open(pxf_context *context, const char *name)
{
    (void)context;
    return pxf_fail(PXF_ERROR_DEVICE, "unknown device '%.40s'", name);
}
