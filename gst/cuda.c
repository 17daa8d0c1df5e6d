/* Opens GStreamer's CUDA library. */
#include "cuda.h"

#include <gmodule.h>

/* How GstCudaMemory and GstCudaBufferPool begin. */
typedef struct CudaMemory {
    GstMemory base;
    GstObject *context;
} CudaMemory;

typedef struct CudaPool {
    GstBufferPool base;
    GstObject *context;
} CudaPool;

static gpointer open_library(gpointer unused)
{
    (void)unused;
    static CudaLibrary library;
    gboolean (*load_driver)(void);
    void (*register_memory)(void);
    const struct {
        const char *name;
        void *address;
    } symbols[] = {
        {"gst_cuda_load_library", &load_driver},
        {"gst_cuda_memory_init_once", &register_memory},
        {"gst_cuda_ensure_element_context", &library.ensure_element_context},
        {"gst_cuda_handle_set_context", &library.handle_set_context},
        {"gst_cuda_handle_context_query", &library.handle_context_query},
        {"gst_cuda_context_get_handle", &library.context_get_handle},
        {"gst_cuda_buffer_pool_new", &library.buffer_pool_new},
        {"gst_cuda_buffer_pool_get_type", &library.buffer_pool_get_type},
        {"gst_is_cuda_memory", &library.is_cuda_memory},
    };
    GModule *module = g_module_open("libgstcuda-1.0.so.0", G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);
    for (gsize i = 0; i < G_N_ELEMENTS(symbols); i++)
        if (!module || !g_module_symbol(module, symbols[i].name, symbols[i].address))
            return NULL;
    g_module_symbol(module, "gst_cuda_memory_sync", (gpointer *)&library.memory_sync);
    if (!load_driver())
        return NULL;
    register_memory();
    return &library;
}

const CudaLibrary *cuda_library(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, open_library, NULL);
}

gboolean cuda_buffer_ready(GstBuffer *buffer, GstObject *context)
{
    if (!context || gst_buffer_n_memory(buffer) != 1)
        return FALSE;
    const CudaLibrary *library = cuda_library();
    GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
    if (!library->is_cuda_memory(memory) ||
        library->context_get_handle(((CudaMemory *)memory)->context) != library->context_get_handle(context))
        return FALSE;
    if (library->memory_sync)
        library->memory_sync(memory);
    return TRUE;
}

gboolean cuda_pool_belongs(GstBufferPool *pool, GstObject *context)
{
    return G_TYPE_CHECK_INSTANCE_TYPE(pool, cuda_library()->buffer_pool_get_type()) &&
           ((CudaPool *)pool)->context == context;
}
