/* The public calls on contexts. */
#include "api/device.h"

#include <stdlib.h>

enum { MOST_THREADS = 1024 };
static const size_t default_pool_bytes = (size_t)512 << 20;

const char *pxf_version(void)
{
    return PXF_VERSION_STRING;
}

static pxf_status start(pxf_context *context)
{
    pxf_context_options *options = &context->options;
    const char *device = options->device ? options->device : getenv("PIXFUSE_DEVICE");
    options->device = NULL;
    if (options->threads < 0 || options->threads > MOST_THREADS)
        return pxf_fail(PXF_ERROR_ARGUMENT, "threads must be from 1 to %d, or 0 for every core",
                        MOST_THREADS);
    if (!options->threads)
        options->threads = PXF_MIN(pxf_core_count(), MOST_THREADS);
    if (!options->pool_bytes)
        options->pool_bytes = default_pool_bytes;
    context->pool.limit = options->pool_bytes;
    context->handles.first_serial = pxf_random_seed();

    PXF_TRY(pxf_fork_flag_create(&context->not_forked));
    PXF_TRY(pxf_threads_create(options->threads, &context->threads));
    PXF_TRY(pxf_device_open(context, device && *device ? device : "auto"));
    context->pool.device = context->device;
    return PXF_OK;
}

pxf_status pxf_context_create(const pxf_context_options *options, pxf_context **context)
{
    PXF_NEED(context);
    *context = NULL;
    pxf_context *made = calloc(1, sizeof *made);
    if (!made)
        return pxf_out_of_memory();
    pxf_mutex_init(&made->lock);
    if (options)
        made->options = *options;
    pxf_status status = start(made);
    if (status == PXF_OK)
        *context = made;
    else
        pxf_context_destroy(made);
    return status;
}

static pxf_status finish(pxf_context *context)
{
    return context->device->ops->finish ? context->device->ops->finish(context->device) : PXF_OK;
}

static void release_all(pxf_context *context, void *unused)
{
    (void)unused;
    finish(context);
    pxf_handle_close_all(context);
    pxf_pool_give(&context->pool, &context->tallies.block);
    pxf_pool_drain(&context->pool);
    finish(context); /* which destroys the texture objects */
}

void pxf_context_destroy(pxf_context *context)
{
    if (!context || (context->not_forked && !*context->not_forked))
        return; /* a forked child has neither the threads nor the driver's state to undo */
    if (context->device) {
        pxf_release_inside(context, release_all, NULL);
        pxf_device_close(context);
    }
    pxf_threads_destroy(context->threads);
    pxf_fork_flag_destroy(context->not_forked);
    pxf_mutex_destroy(&context->lock);
    free(context);
}

static pxf_status describe(const pxf_context *context, pxf_context_info *info)
{
    const pxf_device *device = context->device;
    *info = (pxf_context_info){.device = device->id,
                               .name = device->name,
                               .host_memory = device->host_memory,
                               .threads = context->options.threads,
                               .cuda_context = device->cuda_context,
                               .cuda_stream = device->cuda_stream,
                               .bytes_in_use = context->pool.bytes_in_use,
                               .bytes_idle = context->pool.bytes_idle,
                               .compiles = context->compiles,
                               .launches = context->launches,
                               .uploads = context->uploads,
                               .downloads = context->downloads};
    return PXF_OK;
}

pxf_status pxf_context_describe(pxf_context *context, pxf_context_info *info)
{
    PXF_NEED(info);
    PXF_RETURN_INSIDE(context, describe(context, info));
}

pxf_status pxf_context_finish(pxf_context *context)
{
    PXF_RETURN_INSIDE(context, finish(context));
}

static pxf_status set_stream(pxf_device *device, void *stream)
{
    return device->ops->set_stream ? device->ops->set_stream(device, stream) : PXF_OK;
}

pxf_status pxf_context_set_stream(pxf_context *context, void *cuda_stream)
{
    PXF_RETURN_INSIDE(context, set_stream(context->device, cuda_stream));
}
