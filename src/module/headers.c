/* Stand-ins for the headers that device code usually includes. NVRTC has the functions and CUDA's types built
 * in, so these add only typedefs, constants and the names in std. */
#include "module/source.h"

extern const char pxf_source_module_standard_headers_cuh[];

int pxf_standard_headers(const char *names[PXF_STANDARD_HEADERS], const char *texts[PXF_STANDARD_HEADERS])
{
    static const char *const headers[] = {
        "assert.h",
        "cassert",
        "cfloat",
        "climits",
        "cmath",
        "cstddef",
        "cstdint",
        "cstdio",
        "cstdlib",
        "cstring",
        "cuda.h",
        "cuda_runtime.h",
        "cuda_runtime_api.h",
        "device_launch_parameters.h",
        "device_functions.h",
        "float.h",
        "inttypes.h",
        "limits.h",
        "math.h",
        "stdbool.h",
        "stddef.h",
        "stdint.h",
        "stdio.h",
        "stdlib.h",
        "string.h",
    };
    _Static_assert(PXF_COUNT(headers) <= PXF_STANDARD_HEADERS, "room for each");
    for (int i = 0; i < PXF_COUNT(headers); i++) {
        names[i] = headers[i];
        texts[i] = pxf_source_module_standard_headers_cuh;
    }
    return PXF_COUNT(headers);
}
