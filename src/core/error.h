/* Passing failures up. pxf_fail() is in the public header. */
#pragma once

#include <pixfuse/pixfuse.h>

/* Returns from the caller unless `call` gives PXF_OK. */
#define PXF_TRY(call)                                                                                        \
    do {                                                                                                     \
        pxf_status tried_ = (call);                                                                          \
        if (tried_ != PXF_OK)                                                                                \
            return tried_;                                                                                   \
    } while (0)

#define PXF_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PXF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PXF_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PXF_DIVIDE_UP(a, b) (((a) + (b) - 1) / (b))
#define PXF_ROUND_UP(a, b) (PXF_DIVIDE_UP(a, b) * (b))

/* Lets the compiler and the analyser see that a failure is never PXF_OK. */
#define pxf_fail(status, ...) ((void)(pxf_fail)(status, __VA_ARGS__), (status))

static inline pxf_status pxf_out_of_memory(void)
{
    return pxf_fail(PXF_ERROR_MEMORY, "out of memory");
}

static inline pxf_status pxf_null_argument(const char *call)
{
    return pxf_fail(PXF_ERROR_ARGUMENT, "%s: an argument that is needed is NULL", call);
}

/* For public calls: fails unless `condition`, which tests their pointers. */
#define PXF_NEED(condition)                                                                                  \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            return pxf_null_argument(__func__);                                                              \
    } while (0)
