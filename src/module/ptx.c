/* Reads the declarations of PTX. The driver judges the rest. */
#include "module/binary.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A word, which may begin with a dot, or one sign. Empty at the end. */
typedef struct scanner {
    const char *word;
    size_t length;
} scanner;

/* What the directives so far in a declaration have said. */
typedef struct declared {
    pxf_found found;
    pxf_parameter_kind kind;
    size_t lanes;
    bool has_space;
} declared;

static bool in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%';
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n");
        const char *end = strncmp(at, "/*", 2) == 0 ? strstr(at + 2, "*/") : NULL;
        if (end)
            at = end + 2;
        else if (*at == '#' || strncmp(at, "//", 2) == 0)
            at += strcspn(at, "\n");
        else
            return at;
    }
}

static bool next(scanner *in)
{
    const char *at = in->word = skip_blanks(in->word + in->length);
    if (*at == '"') {
        at += 1 + strcspn(at + 1, "\"\n");
        at += *at == '"';
    } else if (*at == '.' || in_word(*at)) {
        for (at++; in_word(*at);)
            at++;
    } else {
        at += *at != '\0';
    }
    in->length = (size_t)(at - in->word);
    return in->length > 0;
}

static bool is(const scanner *in, const char *word)
{
    return in->length == strlen(word) && memcmp(in->word, word, in->length) == 0;
}

static bool is_name(const scanner *in)
{
    return in_word(*in->word) && !isdigit((unsigned char)*in->word);
}

/* Moves from an opening bracket to its partner. */
static bool skip_brackets(scanner *in)
{
    for (int depth = 1; depth > 0;) {
        if (!next(in))
            return false;
        depth += (*in->word == '{' || *in->word == '(') - (*in->word == '}' || *in->word == ')');
    }
    return true;
}

/* Takes note of ".u32", ".v4" or ".ptr". */
static void read_type(const scanner *in, declared *it)
{
    if (is(in, ".ptr"))
        it->kind = PXF_PARAMETER_POINTER;
    if (in->length < 3 || in->word[0] != '.' || !isdigit((unsigned char)in->word[2]))
        return;
    size_t number = strtoul(in->word + 2, NULL, 10) % 1024;
    if (in->word[1] == 'v') {
        it->lanes = number;
    } else {
        it->found.bytes = number / 8;
        it->kind = in->word[1] == 'f'   ? PXF_PARAMETER_FLOAT
                   : in->word[1] == 'b' ? PXF_PARAMETER_UNKNOWN
                                        : PXF_PARAMETER_INTEGER;
    }
}

/* Reads a name and its extents, and stops at what follows. Gives its size. */
static size_t read_declarator(scanner *in, declared *it)
{
    size_t bytes = it->found.bytes * PXF_MAX(it->lanes, 1);
    it->found.symbol = in->word;
    it->found.symbol_length = in->length;
    while (next(in) && is(in, "[") && next(in)) {
        bytes *= strtoul(in->word, NULL, 0);
        it->kind = PXF_PARAMETER_STRUCT;
        if (!is(in, "]"))
            next(in);
    }
    return bytes;
}

/* From just after the "(". Gives their number, or -1. */
static int read_parameters(scanner *in, pxf_parameter *parameters)
{
    int count = 0;
    for (declared it = {0}; !is(in, ")");) {
        if (!is_name(in)) {
            read_type(in, &it);
            if (!next(in))
                return -1;
        } else if (count == PXF_MAX_PARAMETERS) {
            return -1;
        } else {
            size_t bytes = read_declarator(in, &it);
            bool is_float = it.kind == PXF_PARAMETER_FLOAT;
            parameters[count++] = (pxf_parameter){.type = {.kind = it.kind,
                                                           .element = it.kind,
                                                           .element_bytes = is_float ? (int)bytes : 0,
                                                           .lanes = 1},
                                                  .bytes = bytes};
            it = (declared){0};
        }
    }
    return count;
}

/* From ".entry" or ".func" to the end of the body or prototype. */
static bool read_function(scanner *in, declared *it, pxf_interface *interface)
{
    pxf_parameter parameters[PXF_MAX_PARAMETERS];
    pxf_found *found = &it->found;
    found->what = is(in, ".entry") ? PXF_FOUND_KERNEL : PXF_FOUND_FUNCTION;
    while (next(in) && !is_name(in))
        if (is(in, "(") && !skip_brackets(in))
            return false;
    found->symbol = in->word;
    found->symbol_length = in->length;
    if (next(in) && is(in, "(") && found->what == PXF_FOUND_KERNEL)
        found->parameter_count = read_parameters(in, parameters);
    while (in->length && !is(in, "{") && !is(in, ";"))
        next(in);
    bool has_body = is(in, "{");
    if (!in->length || found->parameter_count < 0 || (has_body && !skip_brackets(in)))
        return false;
    pxf_found whole = *found;
    whole.parameters = parameters;
    if (has_body || found->linkage == PXF_NEEDED)
        pxf_interface_add(interface, &whole);
    return true;
}

/* From the first name to the semicolon. */
static bool read_variables(scanner *in, declared *it, pxf_interface *interface)
{
    do {
        size_t bytes = read_declarator(in, it);
        pxf_found found = it->found;
        found.bytes = bytes;
        found.initialised = is(in, "=");
        for (; !is(in, ",") && !is(in, ";"); next(in))
            if (!in->length || (is(in, "{") && !skip_brackets(in)))
                return false;
        pxf_interface_add(interface, &found);
    } while (is(in, ",") && next(in));
    return true;
}

static void read_heading(scanner *in, pxf_code_kind *code)
{
    bool is_version = is(in, ".version");
    char *end;
    next(in);
    if (is_version) {
        long major = strtol(in->word, &end, 10) % 1000;
        code->ptx_version = (int)(major * 10 + (*end == '.' ? strtol(end + 1, NULL, 10) % 10 : 0));
    } else if (strncmp(in->word, "sm_", 3) == 0) {
        code->architecture = (int)(strtol(in->word + 3, NULL, 10) % 10000);
    }
}

static void read_qualifier(const scanner *in, declared *it)
{
    if (is(in, ".visible") || is(in, ".extern") || is(in, ".weak") || is(in, ".common"))
        it->found.linkage = is(in, ".visible") ? PXF_DEFINED : is(in, ".extern") ? PXF_NEEDED : PXF_WEAK;
    if (is(in, ".const") || is(in, ".global")) {
        it->found.what = is(in, ".const") ? PXF_FOUND_CONSTANT : PXF_FOUND_VARIABLE;
        it->has_space = true;
    }
    read_type(in, it);
}

pxf_status pxf_ptx_read(const pxf_binary *binary, pxf_interface *interface)
{
    const declared blank = {.found.unit = binary->unit};
    pxf_code_kind code = {.unit = binary->unit};
    declared it = blank;
    bool whole = true;
    for (scanner in = {.word = binary->data}; whole && next(&in);) {
        if (is(&in, ".version") || is(&in, ".target")) {
            read_heading(&in, &code);
        } else if (is(&in, ".entry") || is(&in, ".func")) {
            whole = read_function(&in, &it, interface);
        } else if (it.has_space && is_name(&in)) {
            whole = read_variables(&in, &it, interface);
        } else if (is(&in, "{") || is(&in, "(")) {
            whole = skip_brackets(&in);
            continue;
        } else if (!is(&in, ";")) {
            read_qualifier(&in, &it);
            continue;
        }
        it = blank;
    }
    if (!whole || code.ptx_version <= 0 || code.architecture <= 0)
        return pxf_fail(PXF_ERROR_COMPILE,
                        "%s: the PTX is damaged or cut off, or a kernel has more than %d parameters",
                        binary->name, PXF_MAX_PARAMETERS);
    pxf_code_kind *added = PXF_INTERFACE_ADD(interface, codes, code_count);
    if (added)
        *added = code;
    return PXF_OK;
}
