/* The commands that read files. */
#include "cli.h"

pxf_status cli_run(const cli_arguments *arguments)
{
    return pxf_fail(PXF_ERROR_UNSUPPORTED, "this build cannot read %s", arguments->files.items[0]);
}

pxf_status cli_play(const cli_arguments *arguments)
{
    return cli_run(arguments);
}

pxf_status cli_compare(const cli_arguments *arguments)
{
    return cli_run(arguments);
}
