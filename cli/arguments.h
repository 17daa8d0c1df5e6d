/* The command line: the commands, their options and their help. */
#pragma once

#include "core/error.h"

/* The values of an option that may be given several times. */
typedef struct cli_list {
    const char **items;
    int count;
} cli_list;

typedef struct cli_arguments cli_arguments;

typedef struct cli_command {
    const char *name, *usage, *summary, *details;
    unsigned groups;             /* of the options that it takes */
    int least_files, most_files; /* arguments that are not options */
    pxf_status (*run)(const cli_arguments *arguments);
} cli_command;

struct cli_arguments {
    const cli_command *command; /* NULL if help or the version was asked for, and has been printed */
    cli_list files;
    char *chain; /* every -f, joined */
    cli_list filters, with, inputs, encode;
    cli_list load, includes, defines, set, save;
    const char *output, *device, *codec, *shard;
    int threads, quality, bits;
    double start, duration, rate, seconds;
    bool json, source, check, verbose, quiet, help;
    bool overwrite, strip, skip_existing, software, salvage, loop;
};

/* The strings stay those of `argv`. Call cli_arguments_free() whatever the result. */
pxf_status cli_arguments_parse(int argc, char **argv, cli_arguments *arguments);
void cli_arguments_free(cli_arguments *arguments);
