/* The pixfuse command: runs what the command line names, and turns its status into an exit status. */
#include "cli.h"

#include <errno.h>
#include <pixfuse/media.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    cli_arguments arguments;
    pxf_media_silence();
    pxf_status status = cli_arguments_parse(argc, argv, &arguments);
    if (status == PXF_OK && arguments.command)
        status = arguments.command->run(&arguments);
    cli_arguments_free(&arguments);
    if (status == PXF_OK && fflush(stdout) != 0)
        status = pxf_fail(PXF_ERROR_FILE, "standard output: %s", strerror(errno));
    if (status == PXF_OK)
        return 0;
    fprintf(stderr, "pixfuse: %s\n", pxf_error_message());
    return status == PXF_ERROR_ARGUMENT || status == PXF_ERROR_CHAIN ? 2 : 1;
}
