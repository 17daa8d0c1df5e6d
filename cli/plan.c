/* pixfuse explain and pixfuse bench: a chain over described inputs, without pixels from files. */
#include "cli.h"

#include <pixfuse/media.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct subject {
    pxf_context *context;
    pxf_chain chain;
    pxf_image_desc inputs[PXF_MAX_INPUTS];
    int count;
} subject;

static pxf_status describe_file(pxf_context *context, const char *path, pxf_image_desc *desc)
{
    pxf_reader *reader;
    PXF_TRY(pxf_reader_open(context, path, NULL, &reader));
    *desc = pxf_reader_info(reader)->desc;
    pxf_reader_close(reader);
    return PXF_OK;
}

static pxf_status parse_input(pxf_context *context, const char *text, pxf_image_desc *desc)
{
    if (access(text, F_OK) == 0)
        return describe_file(context, text, desc);
    char name[32], width[10], height[10];
    int length = 0;
    if (sscanf(text, "%31[^:]:%9[0-9]%*1[xX]%9[0-9]%n", name, width, height, &length) != 3 || text[length])
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "--input takes FORMAT:WIDTHxHEIGHT, such as nv12:1920x1080, or a file; not '%s'",
                        text);
    *desc = (pxf_image_desc){.width = (int)strtol(width, NULL, 10), .height = (int)strtol(height, NULL, 10)};
    return pxf_format_parse(name, &desc->format);
}

static pxf_status open_subject(const cli_arguments *arguments, const char *device, subject *it)
{
    const cli_list *inputs = &arguments->inputs;
    if (!arguments->filters.count)
        return pxf_fail(PXF_ERROR_ARGUMENT, "a chain is needed: -f CHAIN");
    if (inputs->count > PXF_MAX_INPUTS)
        return pxf_fail(PXF_ERROR_ARGUMENT, "a chain has at most %d inputs", PXF_MAX_INPUTS);
    PXF_TRY(cli_open(arguments, device, &it->context));
    it->count = PXF_MAX(inputs->count, 1);
    for (int i = 0; i < it->count; i++)
        PXF_TRY(
            parse_input(it->context, inputs->count ? inputs->items[i] : "rgb24:1920x1080", &it->inputs[i]));
    return pxf_chain_create(it->context, arguments->chain, &it->chain);
}

static pxf_status explain(const cli_arguments *arguments, subject *it)
{
    if (arguments->json && arguments->source)
        return pxf_fail(PXF_ERROR_ARGUMENT, "--json and --source cannot be given together");
    PXF_TRY(open_subject(arguments, "cpu", it));
    pxf_report report = arguments->source ? PXF_REPORT_SOURCE : PXF_REPORT_TEXT;
    char *text;
    PXF_TRY(pxf_chain_explain(it->context, it->chain, it->inputs, it->count,
                              arguments->json ? PXF_REPORT_JSON : report, &text));
    printf("%s%s", text, *text && text[strlen(text) - 1] != '\n' ? "\n" : "");
    pxf_free(text);
    return PXF_OK;
}

static pxf_status bench(const cli_arguments *arguments, subject *it)
{
    PXF_TRY(open_subject(arguments, NULL, it));
    double median_us;
    pxf_context_info info;
    PXF_TRY(pxf_chain_bench(it->context, it->chain, it->inputs, it->count,
                            arguments->seconds ? arguments->seconds : 1, &median_us));
    PXF_TRY(pxf_context_describe(it->context, &info));
    const pxf_image_desc *input = &it->inputs[0];
    const char *format = pxf_format_describe(input->format)->name;
    if (!arguments->json) {
        printf("%.1f us a frame, %.1f frames/s: %s:%dx%d on %s (%s)\n", median_us, 1e6 / median_us, format,
               input->width, input->height, info.device, info.name);
        return PXF_OK;
    }
    fputs("{\"median_us\": ", stdout);
    cli_json_number(median_us);
    fputs(", \"chain\": ", stdout);
    cli_json_string(arguments->chain);
    printf(", \"input\": \"%s:%dx%d\", \"threads\": %d, \"device\": \"%s\", \"device_name\": ", format,
           input->width, input->height, info.threads, info.device);
    cli_json_string(info.name);
    puts("}");
    return PXF_OK;
}

static pxf_status with_subject(const cli_arguments *arguments,
                               pxf_status (*action)(const cli_arguments *, subject *))
{
    subject it = {0};
    pxf_status status = action(arguments, &it);
    pxf_context_destroy(it.context);
    return status;
}

pxf_status cli_explain(const cli_arguments *arguments)
{
    return with_subject(arguments, explain);
}

pxf_status cli_bench(const cli_arguments *arguments)
{
    return with_subject(arguments, bench);
}
