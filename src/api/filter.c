/* The public calls on filters. */
#include "filters/user.h"

const pxf_filter_info *pxf_filter_get(pxf_context *context, int index)
{
    if (context && pxf_enter(context) != PXF_OK)
        return NULL;
    const pxf_filter *filter = pxf_filter_at(context, index);
    if (context)
        pxf_leave(context, PXF_OK);
    return filter ? &filter->info : NULL;
}

pxf_status pxf_filter_load_source(pxf_context *context, const char *name, const char *source)
{
    PXF_NEED(name && source);
    PXF_RETURN_INSIDE(context, pxf_filters_add(context, name, source));
}

pxf_status pxf_filter_load(pxf_context *context, const char *path)
{
    PXF_NEED(path);
    pxf_text source = {0};
    pxf_status status = pxf_file_read_text(path, (size_t)16 << 20, &source);
    if (status == PXF_OK)
        status = pxf_filter_load_source(context, path, source.data);
    pxf_text_free(&source);
    return status;
}
