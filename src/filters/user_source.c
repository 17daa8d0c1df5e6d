/* A user's file as the compilers get it. It is C to one and C++ without a standard library to the other, and
 * on the GPU it shares a source with other files. */
#include "filters/user.h"

#include <string.h>

/* What filters use of the standard headers, besides the functions of <math.h>, which both compilers have. */
static const char prelude[] =
    "typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;\n"
    "typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;\n"
    "typedef unsigned long uint64_t;\n"
    "#ifndef M_PI\n#define M_PI 3.14159265358979323846\n#endif\n"
    "#ifndef FLT_MAX\n#define FLT_MAX 3.40282347e38f\n#define FLT_EPSILON 1.19209290e-7f\n#endif\n"
    "#ifndef INFINITY\n#define INFINITY pxf_from_bits(0x7f800000U)\n#endif\n"
    "#ifndef NAN\n#define NAN pxf_from_bits(0x7fc00000U)\n#endif\n"
    "#ifdef __cplusplus\n#define restrict __restrict__\n#endif\n";

/* What follows the directive, if the line is one of that name. */
static const char *after_directive(const char *line, const char *name)
{
    line += strspn(line, " \t");
    if (*line != '#')
        return NULL;
    line += 1 + strspn(line + 1, " \t");
    return strncmp(line, name, strlen(name)) == 0 ? line + strlen(name) + strspn(line + strlen(name), " \t")
                                                  : NULL;
}

/* Standard headers and the dialect's are there for an editor's sake. */
static bool is_left_out(const char *line, size_t length)
{
    const char *header = after_directive(line, "include"), *pragma = after_directive(line, "pragma");
    return (header && (*header == '<' || memmem(line, length, "dialect.h", strlen("dialect.h")))) ||
           (pragma && strncmp(pragma, "once", strlen("once")) == 0);
}

void pxf_user_source(const char *name, const char *source, pxf_text *text)
{
    pxf_text_add(text, prelude);
    pxf_text_add(text, "#line 1 ");
    pxf_text_quote_c(text, name);
    pxf_text_add(text, "\n");
    for (const char *line = source; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        pxf_text_append(text, line, is_left_out(line, length) ? 0 : length);
        pxf_text_add(text, "\n");
        line += length;
    }
    pxf_text_add(text, "\n");
    for (const char *line = source; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        const char *macro = after_directive(line, "define");
        int length = macro ? (int)strcspn(macro, " \t\n(\\/") : 0;
        if (length)
            pxf_text_print(text, "#undef %.*s\n", length, macro);
    }
}
