/* How the examples handle errors. */
#pragma once

#include <pixfuse/kernel.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(pxf_status status)
{
    if (status > PXF_END) {
        fprintf(stderr, "%s\n", pxf_error_message());
        exit(1);
    }
}
