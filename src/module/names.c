/* Matching the names that users write with those that the compiler gives. */
#include "module/interface.h"

#include <ctype.h>
#include <string.h>

typedef char compact_name[1024];

const char *pxf_name_bare(const char *name, int *length)
{
    const char *end = name + strcspn(name, "<("), *start;
    while (end > name && end[-1] == ' ')
        end--;
    for (start = end; start > name && !strchr(": ", start[-1]);)
        start--;
    *length = (int)(end - start);
    return start;
}

/* Appends without spaces, and with one spelling for "unsigned int". */
static void compact(compact_name to, const char *from, size_t length)
{
    size_t used = strlen(to);
    for (size_t i = 0; i < length && used + 1 < sizeof(compact_name); i++) {
        if (i >= 8 && strncmp(from + i - 8, "unsigned int", 12) == 0)
            i += 3;
        else if (from[i] != ' ')
            to[used++] = from[i];
    }
    to[used] = '\0';
}

const char *pxf_name_after_stem(const char *wanted, const char *file)
{
    const char *stem = strrchr(file, '/'), *end = strstr(wanted, "::");
    stem = stem ? stem + 1 : file;
    if (!end)
        return NULL;
    for (; wanted < end; wanted++, stem++)
        if (!*stem || (*wanted != *stem && (*wanted != '_' || isalnum((unsigned char)*stem))))
            return NULL;
    return !*stem || *stem == '.' ? end + 2 : NULL;
}

static int match_compact(const char *wanted, const char *name)
{
    if (strcmp(wanted, name) == 0)
        return 2;
    size_t length = strlen(wanted), whole = strchr(wanted, '<') ? strlen(name) : strcspn(name, "<");
    if (!length || length > whole)
        return 0;
    size_t start = whole - length;
    return strncmp(name + start, wanted, length) == 0 &&
           (start == 0 || (name[start - 1] == ':' && start <= strcspn(name, "<")));
}

static int match_part(const char *wanted, size_t length, const char *name, const char *file)
{
    compact_name short_wanted = "", short_name = "";
    compact(short_wanted, wanted, length);
    compact(short_name, name, strlen(name));
    const char *rest = pxf_name_after_stem(short_wanted, file);
    int direct = match_compact(short_wanted, short_name);
    return direct || !rest ? direct : match_compact(rest, short_name);
}

int pxf_name_match(const char *wanted, const char *name, const char *file)
{
    return match_part(wanted, strlen(wanted), name, file);
}

static bool has_parameters(const pxf_signature *kernel, const char *list)
{
    compact_name wanted = "", actual = "(";
    compact(wanted, list, strlen(list));
    for (int i = 0; i < kernel->parameter_count; i++) {
        compact(actual, ",", i > 0);
        compact(actual, kernel->parameters[i].spelled, strlen(kernel->parameters[i].spelled));
    }
    compact(actual, ")", 1);
    return strcmp(wanted, actual) == 0;
}

int pxf_kernel_match(const char *wanted, const pxf_interface *interface, const pxf_signature *kernel)
{
    if (strcmp(wanted, kernel->id.symbol) == 0)
        return 2;
    size_t length = strcspn(wanted, "(");
    if (wanted[length] && !has_parameters(kernel, wanted + length))
        return 0;
    int best = match_part(wanted, length, kernel->id.name, kernel->info.file);
    for (int i = 0; i < interface->instance_count && !best && strchr(wanted, '<'); i++)
        if (strcmp(interface->instances[i].meaning, kernel->id.name) == 0)
            best = match_part(wanted, length, interface->instances[i].text, kernel->info.file);
    return best;
}
