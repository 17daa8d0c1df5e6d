/* Reads the part of the Itanium C++ ABI's mangling that kernels' names and parameters use. */
#include "module/type.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM = 32768, MOST_SUBSTITUTIONS = 128, MOST_ARGUMENTS = 32, DEEPEST = 32 };

/* A type's spelling has a place where a further declarator goes: before the "[9]" of "float[9]". */
typedef struct spelling {
    const char *before, *after;
} spelling;

typedef struct reader {
    const char *at;
    bool failed;
    int depth, substitution_count, argument_count;
    spelling substitutions[MOST_SUBSTITUTIONS];
    spelling arguments[MOST_ARGUMENTS]; /* of the function template */
    size_t used;
    char room[ROOM];
} reader;

/* What is known of a name besides its spelling. */
typedef struct naming {
    bool of_function, is_template;
} naming;

static const spelling nothing = {"", ""};

static spelling read_type(reader *in);
static const char *read_encoding(reader *in, const char **parameters);

static spelling give_up(reader *in)
{
    in->failed = true;
    in->at = "";
    return nothing;
}

PXF_PRINTF(2, 3) static const char *print(reader *in, const char *format, ...)
{
    char fresh[2048]; /* the arguments point into `room` */
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(fresh, sizeof fresh, format, arguments) + 1;
    va_end(arguments);
    if (size > sizeof fresh || size > ROOM - in->used)
        return give_up(in).before;
    in->used += size;
    return memcpy(in->room + in->used - size, fresh, size);
}

static spelling plain(const char *text)
{
    return (spelling){text, ""};
}

static bool take(reader *in, const char *prefix)
{
    bool found = strncmp(in->at, prefix, strlen(prefix)) == 0;
    in->at += found ? strlen(prefix) : 0;
    return found;
}

/* Takes the "E" that ends a list, if it comes next. */
static bool ends(reader *in)
{
    if (!*in->at)
        give_up(in);
    return in->failed || take(in, "E");
}

static spelling remember(reader *in, spelling part)
{
    if (in->substitution_count == MOST_SUBSTITUTIONS)
        return give_up(in);
    return in->substitutions[in->substitution_count++] = part;
}

static const char *join(reader *in, const char *list, const char *separator, spelling item)
{
    return print(in, "%s%s%s%s", list, *list && *item.before ? separator : "", item.before, item.after);
}

/* "_" is entry 0, "0_" is entry 1, and so on. */
static spelling read_reference(reader *in, int base, const spelling *table, int count)
{
    char *end = (char *)in->at;
    long index = isalnum((unsigned char)*in->at) ? strtol(in->at, &end, base) : -1;
    in->at = end;
    return take(in, "_") && index < count - 1 ? table[index + 1] : give_up(in);
}

static spelling read_substitution(reader *in)
{
    return take(in, "t") ? plain("std") : read_reference(in, 36, in->substitutions, in->substitution_count);
}

/* The namespaces that stand for "this file only" have no spelling. */
static spelling read_identifier(reader *in)
{
    take(in, "L");
    char *end = NULL;
    size_t length = isdigit((unsigned char)*in->at) ? strtoul(in->at, &end, 10) : 0;
    if (!length || strnlen(end, PXF_MIN(length, ROOM)) < length)
        return give_up(in);
    in->at = end + length;
    if (strncmp(end, "_GLOBAL__N", 10) == 0 || strncmp(end, "_INTERNAL", 9) == 0)
        return nothing;
    return plain(print(in, "%.*s", (int)length, end));
}

static spelling read_literal(reader *in)
{
    const char *parameters, *text;
    if (take(in, "_Z")) {
        text = read_encoding(in, &parameters);
    } else {
        bool is_flag = *in->at == 'b';
        read_type(in);
        const char *sign = take(in, "n") ? "-" : "";
        int digits = (int)strspn(in->at, "0123456789");
        text = !is_flag ? print(in, "%s%.*s", sign, digits, in->at) : *in->at == '0' ? "false" : "true";
        in->at += digits;
    }
    return take(in, "E") ? plain(text) : give_up(in);
}

static const char *read_arguments(reader *in, bool of_function);

static spelling read_argument(reader *in)
{
    if (take(in, "L"))
        return read_literal(in);
    if (take(in, "J"))
        return plain(read_arguments(in, false));
    if (!take(in, "XadL"))
        return read_type(in);
    spelling address = plain(print(in, "&%s", read_literal(in).before));
    return take(in, "E") ? address : give_up(in);
}

static const char *read_arguments(reader *in, bool of_function)
{
    spelling arguments[MOST_ARGUMENTS];
    const char *list = "";
    int count = 0;
    for (in->depth++; !ends(in); count++) {
        if (count == MOST_ARGUMENTS || in->depth > DEEPEST)
            return give_up(in).before;
        arguments[count] = read_argument(in);
        list = join(in, list, ", ", arguments[count]);
    }
    in->depth--;
    if (of_function) {
        memcpy(in->arguments, arguments, (size_t)count * sizeof *arguments);
        in->argument_count = count;
    }
    return list;
}

static spelling add_arguments(reader *in, spelling name, naming *facts)
{
    facts->is_template = true;
    return plain(print(in, "%s<%s>", name.before, read_arguments(in, facts->of_function)));
}

/* Every prefix of a name can be referred to later; the whole name is remembered by whoever reads it as a
 * type. */
static spelling read_name(reader *in, naming *facts)
{
    bool nested = take(in, "N"), in_std = !nested && take(in, "St");
    spelling name = plain(in_std ? "std" : "");
    if (!nested) {
        name = plain(join(in, name.before, "::", read_identifier(in)));
        return take(in, "I") ? add_arguments(in, remember(in, name), facts) : name;
    }
    for (bool is_new = false; !ends(in);) {
        if (is_new)
            remember(in, name);
        facts->is_template = false;
        is_new = !take(in, "S");
        if (!is_new)
            name = read_substitution(in);
        else if (take(in, "I"))
            name = add_arguments(in, name, facts);
        else
            name = plain(join(in, name.before, "::", read_identifier(in)));
    }
    return name;
}

static const char *read_parameters(reader *in)
{
    const char *list = "";
    if (!take(in, "v"))
        while (*in->at && *in->at != 'E')
            list = join(in, list, ", ", read_type(in));
    return list;
}

static spelling read_qualified(reader *in)
{
    take(in, "r");
    take(in, "V");
    bool is_const = take(in, "K");
    spelling type = read_type(in);
    size_t length = strlen(type.before);
    if (is_const)
        type.before =
            print(in, length && type.before[length - 1] == '*' ? "%sconst" : "const %s", type.before);
    return type;
}

static spelling read_pointer(reader *in, const char *symbol)
{
    spelling type = read_type(in);
    if (*type.after && *type.after != ')')
        return (spelling){print(in, "%s (%s", type.before, symbol),
                          print(in, ")%s", type.after + (*type.after == ' '))};
    size_t length = strlen(type.before);
    type.before =
        print(in, "%s%s%s", type.before, length && type.before[length - 1] == '*' ? "" : " ", symbol);
    return type;
}

static spelling read_array(reader *in)
{
    const char *extent = in->at;
    int digits = (int)strspn(extent, "0123456789");
    in->at += digits;
    spelling type = take(in, "_") ? read_type(in) : give_up(in);
    return (spelling){type.before, print(in, "[%.*s]%s", digits, extent, type.after)};
}

static spelling read_function(reader *in)
{
    take(in, "Y");
    spelling result = read_type(in);
    const char *parameters = read_parameters(in);
    return take(in, "E") ? (spelling){result.before, print(in, " (%s)", parameters)} : give_up(in);
}

static spelling read_compound(reader *in)
{
    naming facts = {0};
    if (*in->at && strchr("rVK", *in->at))
        return read_qualified(in);
    if (take(in, "P"))
        return read_pointer(in, "*");
    if (take(in, "R"))
        return read_pointer(in, "&");
    if (take(in, "A"))
        return read_array(in);
    if (take(in, "F"))
        return read_function(in);
    if (strncmp(in->at, "DpT", 3) == 0 && take(in, "Dp"))
        return read_type(in);
    if (take(in, "T"))
        return read_reference(in, 10, in->arguments, in->argument_count);
    return read_name(in, &facts);
}

static spelling read_type(reader *in)
{
    static const char *const built_in[][2] = {
        {"v", "void"},
        {"b", "bool"},
        {"c", "char"},
        {"a", "signed char"},
        {"h", "unsigned char"},
        {"s", "short"},
        {"t", "unsigned short"},
        {"i", "int"},
        {"j", "unsigned"},
        {"l", "long"},
        {"m", "unsigned long"},
        {"x", "long long"},
        {"y", "unsigned long long"},
        {"f", "float"},
        {"d", "double"},
        {"w", "wchar_t"},
        {"n", "__int128"},
        {"o", "unsigned __int128"},
        {"Ds", "char16_t"},
        {"Di", "char32_t"},
        {"DF16_", "_Float16"},
    };
    for (int i = 0; i < PXF_COUNT(built_in); i++)
        if (take(in, built_in[i][0]))
            return plain(built_in[i][1]);
    if (in->failed || ++in->depth > DEEPEST)
        return give_up(in);
    spelling type;
    if (strncmp(in->at, "St", 2) != 0 && take(in, "S")) {
        type = read_substitution(in);
        if (take(in, "I"))
            type = remember(in, add_arguments(in, type, &(naming){0}));
    } else {
        type = remember(in, read_compound(in));
    }
    in->depth--;
    return type;
}

/* Gives the name, or "" if that is not understood. `*parameters` is NULL for a variable, or if they are not.
 */
static const char *read_encoding(reader *in, const char **parameters)
{
    naming facts = {.of_function = true};
    const char *name = read_name(in, &facts).before;
    *parameters = NULL;
    if (in->failed || !*in->at || *in->at == 'E')
        return in->failed ? "" : name;
    if (facts.is_template)
        read_type(in); /* the result */
    const char *list = read_parameters(in);
    *parameters = in->failed ? NULL : list;
    return name;
}

static reader *open_reader(const char *mangled, pxf_text *result)
{
    reader *in = malloc(sizeof *in);
    result->failed |= !in;
    if (in) {
        memset(in, 0, offsetof(reader, substitutions));
        in->at = mangled;
        in->used = 0;
    }
    return in;
}

/* With -rdc, nvcc puts "__nv_static_N_", N characters and "_" before what is static. */
static const char *skip_static_prefix(const char *symbol)
{
    if (strncmp(symbol, "__nv_static_", 12) != 0)
        return symbol;
    char *end;
    size_t length = strtoul(symbol + 12, &end, 10);
    return length < ROOM && strlen(end) > length + 2 ? end + length + 2 : symbol;
}

void pxf_demangle(const char *symbol, pxf_text *name, pxf_text *parameters)
{
    symbol = skip_static_prefix(symbol);
    reader *in = open_reader(symbol, name);
    if (!in)
        return;
    const char *list = NULL, *spelled = take(in, "_Z") ? read_encoding(in, &list) : "";
    pxf_text_add(name, *spelled ? spelled : symbol);
    if (list)
        pxf_text_add(parameters, list);
    free(in);
}

void pxf_demangle_type(const char *mangled, pxf_text *type)
{
    reader *in = open_reader(mangled, type);
    if (!in)
        return;
    spelling spelled = read_type(in);
    if (!in->failed && !*in->at)
        pxf_text_print(type, "%s%s", spelled.before, spelled.after);
    free(in);
}
