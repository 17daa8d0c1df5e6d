/* What the commands share: opening a context, warnings and JSON. */
#include "cli.h"
#include "core/text.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

void cli_warn(void *arguments, const char *message)
{
    if (!((const cli_arguments *)arguments)->quiet) /* on a terminal, over the progress bar */
        fprintf(stderr, "%spixfuse: warning: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", message);
}

pxf_context_options cli_context_options(const cli_arguments *arguments)
{
    return (pxf_context_options){.device = arguments->device,
                                 .threads = arguments->threads,
                                 .check = arguments->check,
                                 .warn = cli_warn,
                                 .user = (void *)arguments};
}

pxf_status cli_open(const cli_arguments *arguments, const char *device, pxf_context **context)
{
    pxf_context_options options = cli_context_options(arguments);
    if (!options.device)
        options.device = device;
    PXF_TRY(pxf_context_create(&options, context));
    return cli_load(arguments, *context);
}

void cli_json_string(const char *string)
{
    pxf_text quoted = {0};
    if (string)
        pxf_text_quote_json(&quoted, string);
    fputs(quoted.data && !quoted.failed ? quoted.data : "null", stdout);
    pxf_text_free(&quoted);
}

void cli_json_number(double number)
{
    if (isfinite(number))
        printf("%.10g", number);
    else
        fputs("null", stdout);
}
