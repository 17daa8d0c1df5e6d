/* Reads the command line. Two tables, of commands and of options, drive both the parser and the help. */
#include "cli.h"
#include "core/text.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum group {
    CHAIN = 1 << 0,
    READ = 1 << 1,
    WRITE = 1 << 2,
    PLAY = 1 << 3,
    PLAN = 1 << 4,
    SOURCE = 1 << 5,
    TIMING = 1 << 6,
    LOAD = 1 << 7,
    COMPILE = 1 << 8,
    JSON = 1 << 9,
    EVERY = 1 << 10,
    RUNS = CHAIN | LOAD | COMPILE,
};

static const cli_command commands[] = {
    {"run", "INPUT... -o OUTPUT [-f CHAIN]", "Filter images and video",
     "  pixfuse run noisy.jpg -o clean.png -f denoise\n"
     "  pixfuse run in.mp4 -o out.mp4 -f 'nlmeans(h=8) | resize(1280, 720) | unsharp'\n"
     "  pixfuse run photos/*.jpg -o 'small/{name}.webp' -f 'resize(width=800)'\n"
     "  pixfuse run in.mp4 -o 'frames/{frame}.png' --start 60 --duration 2\n"
     "  pixfuse run a.png -o b.png --load vignette.c -f 'vignette(strength=0.7)'\n\n"
     "The output's extension chooses its kind. In its name, {name}, {ext} and {dir} are the input's, and\n"
     "{frame} numbers one image a frame (in an input's name too). - is standard input, or Y4M on standard\n"
     "output; null discards. An output appears whole or not at all.\n",
     RUNS | READ | WRITE | JSON, 1, INT_MAX, cli_run},
    {"play", "INPUT [-f CHAIN]", "Show a filtered clip or image in a window",
     "  pixfuse play in.mp4 --load mine.cu -f 'format(rgba) | mine(dst, src, width, height)'\n\n"
     "A loaded file is reloaded when it is saved. There is no sound.\n\n"
     "  Space        pause             Left, Right  5 seconds back, on\n"
     "  . and ,      step on, back     Down, Up     a minute back, on\n"
     "  W, or drag   before/after      Home         the start\n"
     "  F            full screen       Q, Escape    quit\n",
     RUNS | READ | PLAY, 1, 1, cli_play},
    {"filters", "[NAME]", "List the filters, or one's options, defaults and ranges",
     "  pixfuse filters nlmeans\n", LOAD | COMPILE | JSON, 0, 1, cli_filters},
    {"inspect", "FILE...", "List the kernels, signatures and globals of CUDA files; needs no GPU",
     "  pixfuse inspect mine.cu\n", COMPILE | JSON, 1, INT_MAX, cli_inspect},
    {"explain", "-f CHAIN [--input FORMAT:WxH]", "Show a chain's plan for the GPU; needs no GPU",
     "  pixfuse explain -f 'format(gray) | gaussian(1) | sobel' --input nv12:3840x2160\n",
     RUNS | PLAN | SOURCE | JSON, 0, 0, cli_explain},
    {"bench", "-f CHAIN [--input FORMAT:WxH]", "Time a chain, with the data already on the device",
     "  pixfuse bench -f 'nlmeans(h=15)' --input gray:1920x1080\n", RUNS | PLAN | TIMING | JSON, 0, 0,
     cli_bench},
    {"compare", "A B", "Print the PSNR and the largest difference of two images or clips",
     "  pixfuse compare clean.png denoised.png\n\n"
     "The difference is in the code values of the deeper file.\n",
     READ | JSON, 2, 2, cli_compare},
    {"devices", "", "Show what was found, what is missing and how to get it", NULL, JSON, 0, 0, cli_devices},
};

enum kind { FLAG, TEXT, LIST, INTEGER, NUMBER, TIME };

typedef struct option_entry {
    const char *name;
    char letter;
    enum group group;
    enum kind kind;
    size_t offset;
    const char *value, *help;
    double min, max;
} option_entry;

#define OPTION(name_, letter_, group_, kind_, field, ...)                                                    \
    {name_, letter_, group_, kind_, .offset = offsetof(cli_arguments, field), __VA_ARGS__}

static const option_entry options[] = {
    OPTION("output", 'o', WRITE, TEXT, output, "FILE", "where the result goes"),
    OPTION("filter", 'f', CHAIN, LIST, filters, "CHAIN", "filters joined by |; see 'pixfuse filters'"),
    OPTION("with", 0, WRITE | PLAY, LIST, with, "FILE", "one more input for the chain: in1, in2, ..."),
    OPTION("input", 0, PLAN, LIST, inputs, "FORMAT:WxH", "the input, or a file; default rgb24:1920x1080"),
    OPTION("source", 0, SOURCE, FLAG, source, NULL, "print the generated CUDA code"),
    OPTION("seconds", 0, TIMING, NUMBER, seconds, "S", "how long to measure; default 1", 0.001, 3600),
    OPTION("overwrite", 'y', WRITE, FLAG, overwrite, NULL, "replace an output that exists"),
    OPTION("codec", 0, WRITE, TEXT, codec, "NAME", "h264, hevc, vp9, av1, ffv1, ... or an FFmpeg encoder"),
    OPTION("quality", 0, WRITE, INTEGER, quality, "Q", "1 to 100; 100 is lossless where that exists", 1, 100),
    OPTION("encode", 0, WRITE, LIST, encode, "KEY=VALUE", "an option of the encoder, such as crf=20"),
    OPTION("strip", 0, WRITE, FLAG, strip, NULL, "drop metadata"),
    OPTION("skip-existing", 0, WRITE, FLAG, skip_existing, NULL, "pass over inputs whose output exists"),
    OPTION("shard", 0, WRITE, TEXT, shard, "I/N", "take share I of the inputs, from 0 to N-1"),
    OPTION("start", 0, READ, TIME, start, "S", "begin this far in: seconds, M:S or H:M:S", 0, 1e9),
    OPTION("duration", 0, READ, TIME, duration, "S", "stop after this long", 1e-6, 1e9),
    OPTION("bits", 0, READ, INTEGER, bits, "N", "how many bits of a 16-bit file are used", 8, 16),
    OPTION("rate", 0, READ, NUMBER, rate, "FPS", "for frames that have no times; default 25", 0.001, 1e5),
    OPTION("software", 0, READ, FLAG, software, NULL, "use neither NVDEC nor NVENC"),
    OPTION("salvage", 0, READ, FLAG, salvage, NULL, "take what can be read of a damaged file"),
    OPTION("loop", 0, PLAY, FLAG, loop, NULL, "start again at the end"),
    OPTION("load", 0, LOAD, LIST, load, "FILE", "your filters (.c) or kernels (.cu, PTX, cubin, fatbin)"),
    OPTION("include", 'I', COMPILE, LIST, includes, "DIR", "a folder of headers for your kernels"),
    OPTION("define", 'D', COMPILE, LIST, defines, "NAME[=VALUE]", "a macro for your kernels"),
    OPTION("set", 0, CHAIN, LIST, set, "NAME=VALUE", "fill a kernel's variable: 1,2,3 or @FILE or tex(...)"),
    OPTION("save", 0, WRITE, LIST, save, "NAME=FILE", "write the chain's buffer(NAME) at the end"),
    OPTION("check", 0, CHAIN, FLAG, check, NULL, "run your kernels on the CPU, checking every access"),
    OPTION("device", 0, EVERY, TEXT, device, "NAME", "auto, cpu, cuda[:N] or, for a batch, cuda:all"),
    OPTION("threads", 0, EVERY, INTEGER, threads, "N", "CPU threads; default: every core", 0, 1024),
    OPTION("json", 0, JSON, FLAG, json, NULL, "report as JSON"),
    OPTION("verbose", 'v', EVERY, FLAG, verbose, NULL, "say what was used, and the noise that denoise found"),
    OPTION("quiet", 'q', EVERY, FLAG, quiet, NULL, "print errors only"),
    OPTION("help", 'h', EVERY, FLAG, help, NULL, "show this"),
};

enum { FIRST_LONG_OPTION = 256 };

static bool takes(const cli_command *command, const option_entry *option)
{
    return option->group & (command->groups | EVERY);
}

static void print_overview(FILE *stream)
{
    fputs("pixfuse runs chains of image and video filters, built in or your own, on the GPU or the CPU.\n\n"
          "usage: pixfuse COMMAND [OPTION...]\n\n",
          stream);
    for (int i = 0; i < PXF_COUNT(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\n  pixfuse run noisy.jpg -o clean.png -f denoise\n\n"
          "'pixfuse COMMAND --help' has the options. Exit status: 0 done, 1 failed, 2 wrong usage.\n",
          stream);
}

static void print_help(const cli_command *command)
{
    printf("usage: pixfuse %s %s\n\n%s.\n\n", command->name, command->usage, command->summary);
    if (command->details)
        printf("%s\n", command->details);
    for (const option_entry *option = options; option < options + PXF_COUNT(options); option++) {
        if (!takes(command, option))
            continue;
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s %s", option->name, option->value ? option->value : "");
        printf("%*s%s\n", 29 - width, "", option->help);
    }
}

static pxf_status append(cli_list *list, const char *value)
{
    const char **item = PXF_APPEND(list->items, list->count);
    if (!item)
        return PXF_ERROR_MEMORY;
    *item = value;
    return PXF_OK;
}

static pxf_status store_number(const option_entry *option, const char *text, void *field)
{
    char *end;
    double number = strtod(text, &end);
    for (int colons = 0; option->kind == TIME && colons < 2 && isdigit((unsigned char)*text) && *end == ':' &&
                         isdigit((unsigned char)end[1]);
         colons++) {
        double part = strtod(end + 1, &end);
        number = part < 60 ? 60 * number + part : NAN;
    }
    bool whole = option->kind == INTEGER;
    if (end == text || *end || !(number >= option->min && number <= option->max) ||
        (whole && number != floor(number)))
        return pxf_fail(PXF_ERROR_ARGUMENT, "--%s takes a %snumber from %g to %g%s, not '%s'", option->name,
                        whole ? "whole " : "", option->min, option->max,
                        option->kind == TIME ? " of seconds, or M:S or H:M:S" : "", text);
    if (whole)
        *(int *)field = (int)number;
    else
        *(double *)field = number;
    return PXF_OK;
}

static pxf_status store(cli_arguments *arguments, const option_entry *option, const char *value)
{
    void *field = (char *)arguments + option->offset;
    if (!takes(arguments->command, option))
        return pxf_fail(PXF_ERROR_ARGUMENT, "'%s' has no option --%s; see 'pixfuse %s --help'",
                        arguments->command->name, option->name, arguments->command->name);
    switch (option->kind) {
    case FLAG:
        *(bool *)field = true;
        return PXF_OK;
    case TEXT:
        if (*(const char **)field && strcmp(*(const char **)field, value) != 0)
            return pxf_fail(PXF_ERROR_ARGUMENT, "--%s was given twice", option->name);
        *(const char **)field = value;
        return PXF_OK;
    case LIST:
        return append(field, value);
    default:
        return store_number(option, value, field);
    }
}

static const option_entry *find_option(int code)
{
    for (int i = 0; i < PXF_COUNT(options); i++)
        if (code == FIRST_LONG_OPTION + i || (code && code == options[i].letter))
            return &options[i];
    return NULL;
}

/* For getopt_long()'s refusals, which leave the option in `optopt`, or 0 there for an unknown `word`. */
static pxf_status refuse_option(const cli_command *command, const char *word)
{
    const option_entry *known = find_option(optopt);
    if (known)
        return pxf_fail(PXF_ERROR_ARGUMENT, "--%s %s", known->name,
                        known->value ? "needs a value" : "takes no value");
    if (optopt == 'i')
        return pxf_fail(PXF_ERROR_ARGUMENT, "unknown option -i; usage: pixfuse %s %s", command->name,
                        command->usage);
    if (optopt)
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "unknown option -%c; see 'pixfuse %s --help' (a file whose name begins with a dash "
                        "goes after --)",
                        optopt, command->name);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    pxf_nearest nearest = {.wanted = name};
    for (int i = 0; i < PXF_COUNT(options); i++)
        if (takes(command, &options[i]))
            pxf_nearest_offer(&nearest, options[i].name);
    pxf_hint hint;
    const char *advice = pxf_nearest_hint(&nearest, hint);
    if (*advice)
        return pxf_fail(PXF_ERROR_ARGUMENT, "unknown option --%s%s", name, advice);
    return pxf_fail(PXF_ERROR_ARGUMENT, "unknown option --%s; see 'pixfuse %s --help'%s", name, command->name,
                    command->groups & WRITE ? " (an encoder's options go in --encode KEY=VALUE)" : "");
}

static bool is_filter(const char *name)
{
    const pxf_filter_info *filter;
    for (int i = 0; (filter = pxf_filter_get(NULL, i)); i++)
        if (!strcmp(name, filter->name))
            return true;
    return false;
}

static pxf_status find_command(const char *name, const cli_command **command)
{
    pxf_nearest nearest = {.wanted = name};
    for (*command = commands; *command < commands + PXF_COUNT(commands); ++*command) {
        if (!strcmp(name, (*command)->name))
            return PXF_OK;
        pxf_nearest_offer(&nearest, (*command)->name);
    }
    if (is_filter(name))
        return pxf_fail(PXF_ERROR_ARGUMENT, "%s is a filter; usage: pixfuse run INPUT -o OUTPUT -f %s", name,
                        name);
    if (*name == '-' || access(name, F_OK) == 0)
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "a command comes before '%s', as in: pixfuse run INPUT -o OUTPUT -f CHAIN", name);
    pxf_hint hint;
    const char *advice = pxf_nearest_hint(&nearest, hint);
    return pxf_fail(PXF_ERROR_ARGUMENT, "unknown command '%s'%s", name,
                    *advice ? advice : "; see 'pixfuse --help'");
}

/* `argv[0]` is the command's name. */
static pxf_status read_options(int argc, char **argv, cli_arguments *arguments)
{
    struct option long_options[PXF_COUNT(options) + 1] = {0};
    char letters[2 * PXF_COUNT(options) + 3] = "-:"; /* files in place, and no messages of getopt's */
    char *end = letters + 2;
    for (int i = 0; i < PXF_COUNT(options); i++) {
        long_options[i] = (struct option){options[i].name, !!options[i].value, NULL, FIRST_LONG_OPTION + i};
        if (options[i].letter)
            end += sprintf(end, "%c%s", options[i].letter, options[i].value ? ":" : "");
    }
    for (int code; (code = getopt_long(argc, argv, letters, long_options, NULL)) != -1;) {
        const option_entry *option = find_option(code);
        if (!option && code != 1)
            return refuse_option(arguments->command, argv[optind - 1]);
        PXF_TRY(option ? store(arguments, option, optarg) : append(&arguments->files, optarg));
    }
    while (optind < argc)
        PXF_TRY(append(&arguments->files, argv[optind++]));
    return PXF_OK;
}

static pxf_status join_chain(cli_arguments *arguments)
{
    pxf_text chain = {0};
    for (int i = 0; i < arguments->filters.count; i++)
        pxf_text_print(&chain, "%s%s", i ? " | " : "", arguments->filters.items[i]);
    arguments->chain = chain.data ? chain.data : strdup("");
    return arguments->chain ? pxf_text_status(&chain) : pxf_out_of_memory();
}

pxf_status cli_arguments_parse(int argc, char **argv, cli_arguments *arguments)
{
    *arguments = (cli_arguments){0};
    if (argc < 2) {
        print_overview(stderr);
        return pxf_fail(PXF_ERROR_ARGUMENT, "a command is needed");
    }
    if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V") || !strcmp(argv[1], "version")) {
        printf("pixfuse %s\n", pxf_version());
        return PXF_OK;
    }
    bool help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    if (help && argc == 2) {
        print_overview(stdout);
        return PXF_OK;
    }
    PXF_TRY(find_command(argv[1 + help], &arguments->command));
    const cli_command *command = arguments->command;
    PXF_TRY(read_options(argc - 1 - help, argv + 1 + help, arguments));
    if (help || arguments->help) {
        print_help(command);
        arguments->command = NULL;
        return PXF_OK;
    }
    if (arguments->files.count < command->least_files)
        return pxf_fail(PXF_ERROR_ARGUMENT, "a file is missing; usage: pixfuse %s %s", command->name,
                        command->usage);
    if (arguments->files.count > command->most_files)
        return pxf_fail(PXF_ERROR_ARGUMENT, "'%s' is not expected; usage: pixfuse %s %s",
                        arguments->files.items[command->most_files], command->name, command->usage);
    return join_chain(arguments);
}

void cli_arguments_free(cli_arguments *arguments)
{
    for (int i = 0; i < PXF_COUNT(options); i++)
        if (options[i].kind == LIST)
            free(((cli_list *)((char *)arguments + options[i].offset))->items);
    free(arguments->files.items);
    free(arguments->chain);
}
