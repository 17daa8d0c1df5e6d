/* The commands that read files: run, play and compare. */
#include "cli.h"
#include "progress.h"

#include <math.h>
#include <pixfuse/media.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_int caught_signal;

static void catch_signal(int number)
{
    caught_signal = number;
}

static bool interrupted(void *user)
{
    (void)user;
    return caught_signal;
}

/* A first signal lets the work take back what it has written; a second ends the process at once. A closed
 * pipe or a file past its limit becomes a failed write. */
static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (int i = 0; i < PXF_COUNT(numbers); i++) {
        struct sigaction old, action = {.sa_handler = catch_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
        if (!sigaction(numbers[i], NULL, &old) && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static pxf_status load(void *arguments, pxf_context *context)
{
    return cli_load(arguments, context);
}

static pxf_recipe recipe(const cli_arguments *arguments)
{
    return (pxf_recipe){.context = cli_context_options(arguments),
                        .load = load,
                        .user = (void *)arguments,
                        .chain = arguments->chain};
}

static pxf_reader_options reader_options(const cli_arguments *arguments)
{
    return (pxf_reader_options){.start = arguments->start,
                                .duration = arguments->duration,
                                .rate = arguments->rate,
                                .bits = arguments->bits,
                                .software = arguments->software,
                                .salvage = arguments->salvage,
                                .hooks = {cli_warn, interrupted, (void *)arguments}};
}

/* ---- run ---- */

typedef struct session {
    const cli_arguments *arguments;
    cli_progress progress;
} session;

static void show_frame(void *user, const pxf_job_report *report)
{
    cli_progress_show(&((session *)user)->progress, report->fraction, report->frames, "frames");
}

static void tell(const session *run, const pxf_file_result *result, const pxf_context_info *device,
                 const double *sigma, int channels)
{
    const pxf_job_report *report = &result->report;
    const pxf_image_desc *desc = &report->info.desc;
    fprintf(stderr, "%s (%s%s, %s:%dx%d) -> %s (%s): %lld frame%s on %s (%s)", report->input,
            report->info.codec, report->info.hardware ? " by NVDEC" : "",
            pxf_format_describe(desc->format)->name, desc->width, desc->height, report->output,
            report->encoder, (long long)report->frames, report->frames == 1 ? "" : "s", device->device,
            device->name);
    if (result->total == 1)
        fprintf(stderr, " in %.2f s", cli_progress_seconds(&run->progress));
    for (int i = 0; i < channels; i++)
        fprintf(stderr, "%s %.1f", i ? "," : "\n  noise found, in 8-bit levels: sigma", sigma[i]);
    fputc('\n', stderr);
}

static void tell_json(const pxf_file_result *result, const pxf_context_info *device, const double *sigma,
                      int channels)
{
    const pxf_job_report *report = &result->report;
    const char *const fields[][2] = {{"input", report->input},
                                     {"output", report->output},
                                     {"status", result->skipped  ? "skipped"
                                                : result->status ? "failed"
                                                                 : "done"},
                                     {"error", result->status ? pxf_error_message() : NULL},
                                     {"device", device->device},
                                     {"decoder", report->info.hardware ? "nvdec" : report->info.codec},
                                     {"encoder", report->encoder}};
    for (int i = 0; i < PXF_COUNT(fields); i++) {
        printf("%s\"%s\": ", i ? ", " : "{", fields[i][0]);
        cli_json_string(fields[i][1]);
    }
    printf(", \"frames\": %lld, \"uploads\": %llu, \"downloads\": %llu, \"noise\": [",
           (long long)report->frames, (unsigned long long)report->uploads,
           (unsigned long long)report->downloads);
    for (int i = 0; i < channels; i++) {
        fputs(i ? ", " : "", stdout);
        cli_json_number(sigma[i]);
    }
    puts("]}");
}

static pxf_status file_finished(void *user, const pxf_file_result *result)
{
    session *run = user;
    const cli_arguments *arguments = run->arguments;
    bool done = result->status == PXF_OK && !result->skipped, batch = arguments->files.count > 1;
    pxf_context_info device = {0};
    double sigma[PXF_MAX_CHANNELS];
    int channels = 0;
    if (arguments->verbose || !batch || result->status != PXF_OK)
        cli_progress_clear(&run->progress);
    if (batch && result->status != PXF_OK && !caught_signal)
        fprintf(stderr, "pixfuse: %s\n", pxf_error_message());
    if (done && (arguments->verbose || arguments->json)) {
        PXF_TRY(pxf_context_describe(result->context, &device));
        PXF_TRY(pxf_chain_noise(result->context, result->chain, sigma, &channels));
    }
    if (done && arguments->verbose)
        tell(run, result, &device, sigma, channels);
    if (arguments->json)
        tell_json(result, &device, sigma, channels);
    if (batch)
        cli_progress_show(&run->progress, (double)result->done / result->total, result->done, "files");
    return done ? cli_save(arguments, result->context, result->chain) : result->status;
}

static pxf_status parse_shard(const char *text, pxf_file_batch *batch)
{
    char share[8], shares[8];
    int length = 0;
    if (sscanf(text, "%7[0-9]/%7[0-9]%n", share, shares, &length) == 2 && !text[length]) {
        batch->shard = (int)strtol(share, NULL, 10);
        batch->shards = (int)strtol(shares, NULL, 10);
    }
    if (!batch->shards || batch->shard > batch->shards)
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "--shard takes I/N, with I from 0 to N-1 or from 1 to N; not '%s'", text);
    return PXF_OK;
}

/* A word that has strayed from the chain would be taken for a second input. */
static pxf_status check_strays(const cli_arguments *arguments)
{
    for (int i = 1; i < arguments->files.count; i++) {
        const char *word = arguments->files.items[i];
        if (!strchr(word, '/') && !strchr(word, '.') && strcmp(word, "-") != 0 && access(word, F_OK) != 0)
            return pxf_fail(PXF_ERROR_ARGUMENT,
                            "'%s' is not a file; a chain goes after -f, in quotes: -f 'gaussian(2) | invert'",
                            word);
    }
    return PXF_OK;
}

static pxf_status check_run(const cli_arguments *arguments)
{
    if (!arguments->output)
        return pxf_fail(PXF_ERROR_ARGUMENT, "an output is needed: -o FILE, or -o null to discard it");
    if (arguments->save.count && arguments->files.count > 1)
        return pxf_fail(PXF_ERROR_ARGUMENT, "--save writes one file, so it takes one input");
    if (arguments->json && !strcmp(arguments->output, "-"))
        return pxf_fail(PXF_ERROR_ARGUMENT, "--json and -o - would both write to standard output");
    if (!arguments->filters.count && (arguments->load.count || arguments->with.count))
        cli_warn((void *)arguments, "with no chain (-f), what --load and --with name is not used");
    /* Where outputs have names of their own, a missing file only fails itself. */
    return strpbrk(arguments->output, "{/") || !strcmp(arguments->output, "null") ? PXF_OK
                                                                                  : check_strays(arguments);
}

pxf_status cli_run(const cli_arguments *arguments)
{
    bool several = arguments->files.count > 1;
    PXF_TRY(check_run(arguments));
    session run = {arguments, cli_progress_start(arguments->quiet)};
    pxf_reader_options read = reader_options(arguments);
    pxf_file_batch batch = {.recipe = recipe(arguments),
                            .inputs = arguments->files.items,
                            .input_count = arguments->files.count,
                            .job = {.output = arguments->output,
                                    .with = arguments->with.items,
                                    .with_count = arguments->with.count,
                                    .read = read,
                                    .write = {.codec = arguments->codec,
                                              .quality = arguments->quality,
                                              .encode = arguments->encode.items,
                                              .encode_count = arguments->encode.count,
                                              .overwrite = arguments->overwrite,
                                              .strip = arguments->strip,
                                              .software = arguments->software,
                                              .hooks = read.hooks},
                                    .progress = several ? NULL : show_frame,
                                    .user = &run},
                            .skip_existing = arguments->skip_existing,
                            .finished = file_finished};
    if (arguments->shard)
        PXF_TRY(parse_shard(arguments->shard, &batch));
    setenv("SVT_LOG", "1", 0); /* the only way to stop SVT-AV1's banner */
    catch_signals();
    pxf_status status = pxf_media_run_batch(&batch);
    cli_progress_clear(&run.progress);
    if (caught_signal && status != PXF_OK) { /* so that a shell's loop ends too */
        fprintf(stderr, "pixfuse: %s\n", pxf_error_message());
        fflush(stdout);
        raise(caught_signal);
    }
    return status;
}

/* ---- play and compare ---- */

pxf_status cli_play(const cli_arguments *arguments)
{
    pxf_player_options options = {.recipe = recipe(arguments),
                                  .with = arguments->with.items,
                                  .with_count = arguments->with.count,
                                  .watch = arguments->load.items,
                                  .watch_count = arguments->load.count,
                                  .read = reader_options(arguments),
                                  .loop = arguments->loop};
    return pxf_media_play(arguments->files.items[0], &options);
}

pxf_status cli_compare(const cli_arguments *arguments)
{
    pxf_context *context = NULL;
    pxf_reader_options options = reader_options(arguments);
    pxf_difference difference;
    int64_t frames;
    pxf_status status = cli_open(arguments, NULL, &context);
    if (status == PXF_OK)
        status = pxf_media_compare(context, arguments->files.items[0], arguments->files.items[1], &options,
                                   &difference, &frames);
    pxf_context_destroy(context);
    PXF_TRY(status);
    if (!arguments->json) {
        printf("PSNR %.2f dB, largest difference %g", difference.psnr, difference.largest);
        if (frames > 1)
            printf(", over %lld frames", (long long)frames);
        puts(isinf(difference.psnr) && difference.psnr > 0 ? ": identical" : "");
        return PXF_OK;
    }
    fputs("{\"psnr\": ", stdout);
    cli_json_number(difference.psnr);
    fputs(", \"largest\": ", stdout);
    cli_json_number(difference.largest);
    printf(", \"identical\": %s, \"frames\": %lld}\n", difference.largest == 0 ? "true" : "false",
           (long long)frames);
    return PXF_OK;
}
