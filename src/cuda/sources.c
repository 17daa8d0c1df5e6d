/* Compiling a plan's programs side by side. */
#include "cuda/sources.h"

#include "core/context.h"
#include "jit/cache.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_COMPILERS = 8 }; /* each takes a few hundred megabytes */

pxf_status pxf_sources_take(pxf_sources *sources, pxf_text *source)
{
    pxf_status status = pxf_text_status(source);
    bool wanted = status == PXF_OK;
    for (int i = 0; i < sources->count && wanted; i++)
        wanted = strcmp(sources->texts[i].data, source->data) != 0;
    pxf_text *added = wanted ? PXF_APPEND(sources->texts, sources->count) : NULL;
    if (added)
        *added = *source;
    else
        pxf_text_free(source);
    *source = (pxf_text){0};
    return wanted && !added ? PXF_ERROR_MEMORY : status;
}

typedef struct batch {
    pxf_device *device;
    const pxf_sources *sources;
} batch;

static void compile_one(void *data, int64_t index, int worker)
{
    (void)worker;
    const batch *b = data;
    pxf_program *program;
    pxf_program_get(b->device, b->sources->texts[index].data, &program);
}

pxf_status pxf_sources_compile(pxf_device *device, const pxf_sources *sources)
{
    int unknown = 0;
    for (int i = 0; i < sources->count; i++)
        unknown += !pxf_program_known(device, sources->texts[i].data);
    int count = PXF_MIN(PXF_MIN(unknown, MOST_COMPILERS), pxf_threads_count(device->context->threads));
    if (count > 1) {
        pxf_threads *threads; /* not the context's own, which may be at work */
        PXF_TRY(pxf_threads_create(count, &threads));
        pxf_cache_check(device->context);
        pxf_threads_run(threads, sources->count, compile_one, &(batch){device, sources});
        pxf_threads_destroy(threads);
    }
    /* What failed on another thread fails again here, where the caller finds its message. */
    pxf_program *program;
    for (int i = 0; i < sources->count; i++)
        PXF_TRY(pxf_program_get(device, sources->texts[i].data, &program));
    return PXF_OK;
}

void pxf_sources_free(pxf_sources *sources)
{
    for (int i = 0; i < sources->count; i++)
        pxf_text_free(&sources->texts[i]);
    free(sources->texts);
}
