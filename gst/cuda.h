/* GStreamer's CUDA library, opened at run time: it comes with the "bad" plug-ins, which may not be installed,
 * and its headers need the CUDA toolkit's. What is declared here is the same in 1.22 and 1.28. */
#pragma once

#include <gst/gst.h>

#define CUDA_CAPS_FEATURE "memory:CUDAMemory"
#define CUDA_MAP_FLAG ((GstMapFlags)(GST_MAP_FLAG_LAST << 1))

/* A context is a GstCudaContext, and a card of -1 is any. */
typedef struct CudaLibrary {
    gboolean (*ensure_element_context)(GstElement *element, gint card, GstObject **context);
    gboolean (*handle_set_context)(GstElement *element, GstContext *offered, gint card, GstObject **context);
    gboolean (*handle_context_query)(GstElement *element, GstQuery *query, GstObject *context);
    gpointer (*context_get_handle)(GstObject *context);
    GstBufferPool *(*buffer_pool_new)(GstObject *context);
    GType (*buffer_pool_get_type)(void);
    gboolean (*is_cuda_memory)(GstMemory *memory);
    void (*memory_sync)(GstMemory *memory); /* NULL before 1.24, where each element finishes its own work */
} CudaLibrary;

/* NULL if it, or the driver, is missing. */
const CudaLibrary *cuda_library(void);

/* Whether a buffer's pixels are in this context's memory; if so, work queued on them has finished. `context`
 * may be NULL. */
gboolean cuda_buffer_ready(GstBuffer *buffer, GstObject *context);
gboolean cuda_pool_belongs(GstBufferPool *pool, GstObject *context);
