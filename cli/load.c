/* The user's own code on the command line. */
#include "cli.h"

pxf_status cli_load(const cli_arguments *arguments, pxf_context *context)
{
    (void)context;
    if (arguments->load.count || arguments->set.count)
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "this build cannot load code");
    return PXF_OK;
}

pxf_status cli_save(const cli_arguments *arguments, pxf_context *context, pxf_chain chain)
{
    (void)context, (void)chain;
    return arguments->save.count ? pxf_fail(PXF_ERROR_UNSUPPORTED, "this build cannot save buffers") : PXF_OK;
}

pxf_status cli_inspect(const cli_arguments *arguments)
{
    (void)arguments;
    return pxf_fail(PXF_ERROR_UNSUPPORTED, "this build cannot inspect kernels");
}
