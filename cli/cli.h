/* The commands, and what they share. Each returns a status, which main() turns into a message and an exit
 * status: PXF_ERROR_ARGUMENT and PXF_ERROR_CHAIN are wrong usage. */
#pragma once

#include "arguments.h"

pxf_status cli_run(const cli_arguments *arguments);
pxf_status cli_play(const cli_arguments *arguments);
pxf_status cli_compare(const cli_arguments *arguments);
pxf_status cli_filters(const cli_arguments *arguments);
pxf_status cli_inspect(const cli_arguments *arguments);
pxf_status cli_explain(const cli_arguments *arguments);
pxf_status cli_bench(const cli_arguments *arguments);
pxf_status cli_devices(const cli_arguments *arguments);

/* Applies --load, -I, -D and --set to a new context, before any chain is made. A batch calls it for each of
 * its contexts, and the player whenever a loaded file changes. */
pxf_status cli_load(const cli_arguments *arguments, pxf_context *context);

/* Writes the buffers of --save, once `chain` has run. */
pxf_status cli_save(const cli_arguments *arguments, pxf_context *context, pxf_chain chain);

/* What --device, --threads and --check ask for, with warnings going to standard error. */
pxf_context_options cli_context_options(const cli_arguments *arguments);

/* A context with those options, after cli_load(). `device` stands in for a missing --device, and may be NULL.
 * Destroy `*context` whatever the result. */
pxf_status cli_open(const cli_arguments *arguments, const char *device, pxf_context **context);

/* Prints a warning on standard error, unless `arguments` has --quiet. Any thread may call it. */
void cli_warn(void *arguments, const char *message);

/* Print JSON values on standard output. A number that is not finite is null. */
void cli_json_string(const char *string);
void cli_json_number(double number);
