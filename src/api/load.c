/* Loading a list of the user's files, whatever each holds. */
#include "raw/module.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool holds_filters(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".c") == 0;
}

static pxf_status load_modules(pxf_context *context, const pxf_module_file *files, int count,
                               const pxf_module_options *options, pxf_module *modules)
{
    pxf_status status = PXF_OK;
    bool built = true;
    for (int i = 0; i < count && status == PXF_OK; i++)
        status = pxf_raw_link(context, &files[i], 1, options, &modules[i], &built);
    for (int i = 0; i < count && status != PXF_OK; i++)
        pxf_module_destroy(context, modules[i]);
    /* If what failed was not an unresolved name, it fails again in the same words. */
    if (status == PXF_ERROR_COMPILE && !built && count > 1)
        return pxf_module_link(context, files, count, options, modules);
    return status;
}

pxf_status pxf_context_load(pxf_context *context, const char *const *paths, int count,
                            const pxf_module_options *options)
{
    PXF_NEED(context && count >= 0 && (paths || count == 0));
    for (int i = 0; i < count; i++) {
        PXF_NEED(paths[i]);
        if (holds_filters(paths[i]))
            PXF_TRY(pxf_filter_load(context, paths[i]));
    }
    pxf_module_file *files = calloc((size_t)count + 1, sizeof *files);
    pxf_module *modules = calloc((size_t)count + 1, sizeof *modules);
    int file_count = 0;
    for (int i = 0; files && i < count; i++)
        if (!holds_filters(paths[i]))
            files[file_count++].name = paths[i];
    pxf_status status =
        files && modules ? load_modules(context, files, file_count, options, modules) : pxf_out_of_memory();
    free(files);
    free(modules);
    return status;
}
