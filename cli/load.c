/* The user's own code on the command line: --load, --set, --save and `inspect`. */
#include "cli.h"

#include "core/text.h"

#include <errno.h>
#include <pixfuse/kernel.h>
#include <pixfuse/media.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_VARIABLE = 1 << 30 };

static const char **terminated(const cli_list *list)
{
    const char **copy = calloc((size_t)list->count + 1, sizeof *copy);
    for (int i = 0; copy && i < list->count; i++)
        copy[i] = list->items[i];
    return copy;
}

/* Call free_options() whatever the result. */
static pxf_status make_options(const cli_arguments *arguments, pxf_module_options *options)
{
    *options = (pxf_module_options){.include_folders = terminated(&arguments->includes),
                                    .defines = terminated(&arguments->defines)};
    return options->include_folders && options->defines ? PXF_OK : pxf_out_of_memory();
}

static void free_options(pxf_module_options *options)
{
    free((void *)options->include_folders);
    free((void *)options->defines);
}

/* Splits NAME=VALUE. */
static pxf_status split(const char *option, const char *text, pxf_text *name, const char **value)
{
    *value = strchr(text, '=');
    if (!*value || *value == text || !(*value)[1])
        return pxf_fail(PXF_ERROR_ARGUMENT, "--%s takes NAME=%s, not '%s'", option,
                        strcmp(option, "set") == 0 ? "VALUE" : "FILE", text);
    pxf_text_append(name, text, (size_t)((*value)++ - text));
    return pxf_text_status(name);
}

static pxf_status read_file(const char *path, pxf_text *contents)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return pxf_fail(PXF_ERROR_FILE, "%s: %s", path, strerror(errno));
    char block[16384];
    size_t got;
    do {
        got = fread(block, 1, sizeof block, file);
        pxf_text_append(contents, block, got);
    } while (got == sizeof block && contents->length <= LARGEST_VARIABLE && !contents->failed);
    int error = ferror(file) ? errno : 0;
    fclose(file);
    return error ? pxf_fail(PXF_ERROR_FILE, "%s: %s", path, strerror(error)) : pxf_text_status(contents);
}

/* A .txt or .csv file holds numbers as text, and any other the variable's bytes. */
static pxf_status set_from_file(pxf_context *context, const char *name, const char *path)
{
    const char *dot = strrchr(path, '.');
    bool is_text = dot && (strcasecmp(dot, ".txt") == 0 || strcasecmp(dot, ".csv") == 0);
    pxf_text contents = {0};
    pxf_status status = read_file(path, &contents);
    if (status == PXF_OK && is_text && strlen(contents.data) != contents.length)
        status = pxf_fail(PXF_ERROR_FILE, "%s: holds NUL bytes, so it is not UTF-8 text", path);
    else if (status == PXF_OK && is_text)
        status = pxf_global_parse(context, (pxf_module){0}, name,
                                  contents.data + (strncmp(contents.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0));
    else if (status == PXF_OK)
        status = pxf_global_set(context, (pxf_module){0}, name, contents.data, contents.length);
    pxf_text_free(&contents);
    return status;
}

static pxf_status set_variable(pxf_context *context, const char *setting)
{
    pxf_text name = {0};
    const char *value;
    pxf_status status = split("set", setting, &name, &value);
    if (status == PXF_OK)
        status = *value == '@' ? set_from_file(context, name.data, value + 1)
                               : pxf_global_parse(context, (pxf_module){0}, name.data, value);
    pxf_text_free(&name);
    return status;
}

static pxf_status write_buffer(pxf_context *context, pxf_buffer buffer, const char *path, bool overwrite)
{
    size_t bytes;
    PXF_TRY(pxf_buffer_describe(context, buffer, NULL, &bytes));
    void *data = malloc(bytes);
    pxf_status status = data ? pxf_buffer_read(context, buffer, 0, data, bytes) : pxf_out_of_memory();
    if (status == PXF_OK)
        status = pxf_media_write_bytes(path, data, bytes, overwrite);
    free(data);
    return status;
}

/* Before the chain has run, this only checks that it will be able to. */
pxf_status cli_save(const cli_arguments *arguments, pxf_context *context, pxf_chain chain)
{
    pxf_status status = PXF_OK;
    for (int i = 0; i < arguments->save.count && status == PXF_OK; i++) {
        pxf_text name = {0};
        pxf_buffer buffer = {0};
        const char *path;
        status = split("save", arguments->save.items[i], &name, &path);
        if (status == PXF_OK)
            status = pxf_chain_buffer(context, chain, name.data, &buffer);
        if (status == PXF_OK)
            status = write_buffer(context, buffer, path, arguments->overwrite);
        else if (status == PXF_AGAIN)
            status = arguments->overwrite || access(path, F_OK) != 0
                         ? PXF_OK
                         : pxf_fail(PXF_ERROR_FILE, "%s exists; -y replaces it", path);
        pxf_buffer_destroy(context, buffer);
        pxf_text_free(&name);
    }
    return status;
}

static pxf_status check_saves(const cli_arguments *arguments, pxf_context *context)
{
    pxf_chain chain;
    PXF_TRY(pxf_chain_create(context, arguments->chain, &chain));
    pxf_status status = cli_save(arguments, context, chain);
    pxf_chain_destroy(context, chain);
    return status;
}

pxf_status cli_load(const cli_arguments *arguments, pxf_context *context)
{
    pxf_module_options options;
    pxf_status status = make_options(arguments, &options);
    if (status == PXF_OK)
        status = pxf_context_load(context, arguments->load.items, arguments->load.count, &options);
    free_options(&options);
    for (int i = 0; i < arguments->set.count && status == PXF_OK; i++)
        status = set_variable(context, arguments->set.items[i]);
    return status == PXF_OK && arguments->save.count ? check_saves(arguments, context) : status;
}

pxf_status cli_inspect(const cli_arguments *arguments)
{
    pxf_module_options options;
    pxf_status status = make_options(arguments, &options);
    pxf_module_file *files = calloc((size_t)arguments->files.count, sizeof *files);
    char *text = NULL;
    for (int i = 0; files && i < arguments->files.count; i++)
        files[i].name = arguments->files.items[i];
    if (status == PXF_OK)
        status = files ? pxf_module_inspect(files, arguments->files.count, &options,
                                            arguments->json ? PXF_REPORT_JSON : PXF_REPORT_TEXT, &text)
                       : pxf_out_of_memory();
    if (text)
        fputs(text, stdout);
    pxf_free(text);
    free(files);
    free_options(&options);
    return status;
}
