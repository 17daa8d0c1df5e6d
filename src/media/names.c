/* File names: their parts, and the fields in braces. */
#include "media/names.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const char *pxf_name_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *pxf_name_extension(const char *path)
{
    const char *dot = strrchr(pxf_name_base(path), '.');
    return dot ? dot + 1 : path + strlen(path);
}

char *pxf_name_folder(const char *path)
{
    const char *base = pxf_name_base(path);
    return base == path ? strdup(".") : strndup(path, PXF_MAX(base - path - 1, 1));
}

bool pxf_name_is_one_of(const char *path, const char *extensions)
{
    const char *extension = pxf_name_extension(path);
    for (const char *at = extensions; *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (length == strlen(extension) && !strncasecmp(at, extension, length))
            return true;
        at += length;
    }
    return false;
}

bool pxf_name_discards(const char *path)
{
    return !strcmp(path, "null") || !strcmp(path, "/dev/null");
}

static bool is_folder(const char *pattern)
{
    return *pattern && !*pxf_name_base(pattern);
}

bool pxf_name_is_pattern(const char *pattern)
{
    return is_folder(pattern) || strstr(pattern, "{name}") || strstr(pattern, "{ext}") ||
           strstr(pattern, "{dir}");
}

static bool skip(const char **at, const char *field)
{
    bool found = !strncmp(*at, field, strlen(field));
    *at += found ? strlen(field) : 0;
    return found;
}

char *pxf_name_fill(const char *pattern, const char *input)
{
    const char *base = pxf_name_base(input), *extension = pxf_name_extension(input);
    int stem = (int)(*extension ? extension - 1 - base : extension - base);
    char *name = NULL;
    size_t length;
    FILE *text = open_memstream(&name, &length);
    if (!text)
        return NULL;
    for (const char *at = pattern; *at;) {
        if (skip(&at, "{name}"))
            fprintf(text, "%.*s", stem, base);
        else if (skip(&at, "{ext}"))
            fputs(extension, text);
        else if (skip(&at, "{dir}"))
            fprintf(text, "%.*s", base == input ? 1 : (int)(base - input - 1), base == input ? "." : input);
        else
            fputc(*at++, text);
    }
    fputs(is_folder(pattern) ? base : "", text);
    bool failed = ferror(text);
    if (fclose(text) == 0 && !failed)
        return name;
    free(name);
    return NULL;
}

const char *pxf_name_frame_field(const char *pattern)
{
    const char *last = NULL;
    for (const char *at = pattern; (at = strstr(at, PXF_FRAME_FIELD)); at++)
        last = at;
    return last;
}

char *pxf_name_number(const char *pattern, int64_t frame)
{
    const char *field = pxf_name_frame_field(pattern);
    char *name;
    int length = asprintf(&name, "%.*s%06lld%s", (int)(field - pattern), pattern, (long long)frame,
                          field + strlen(PXF_FRAME_FIELD));
    return length < 0 ? NULL : name;
}

char *pxf_name_canonical(const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved || errno == ENOMEM)
        return resolved;
    if (!strcmp(path, ".") || !strcmp(path, "/"))
        return strdup(path);
    char *folder = pxf_name_folder(path), *parent = folder ? pxf_name_canonical(folder) : NULL;
    const char *base = pxf_name_base(path);
    free(folder);
    if (!parent || !*base || !strcmp(base, "."))
        return parent;
    if (!strcmp(base, ".."))
        resolved = pxf_name_folder(parent);
    else if (asprintf(&resolved, "%s/%s", strcmp(parent, "/") != 0 ? parent : "", base) < 0)
        resolved = NULL;
    free(parent);
    return resolved;
}

pxf_status pxf_name_make_folders(const char *path)
{
    char *folder = strdup(path);
    if (!folder)
        return pxf_out_of_memory();
    pxf_status status = PXF_OK;
    for (char *slash = folder + (*folder == '/'); status == PXF_OK && (slash = strchr(slash, '/'));
         *slash++ = '/') {
        *slash = 0;
        if (mkdir(folder, 0777) && errno != EEXIST)
            status = pxf_media_fail_errno(folder);
    }
    free(folder);
    return status;
}
