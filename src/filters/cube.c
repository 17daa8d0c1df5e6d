/* Reading .cube files. */
#include "filters/cube.h"

#include "core/system.h"

#include <math.h>
#include <string.h>
#include <strings.h>

typedef struct reader {
    pxf_cube_table tables[2];
    float **numbers;
    int *count;
} reader;

static const char *skip_blanks(const char *c)
{
    for (c += strspn(c, " \t\v\f\x1a"); strncmp(c, "\xc2\xa0", 2) == 0;)
        c += 2 + strspn(c + 2, " \t");
    return c;
}

static bool at_end(const char *c)
{
    return !*c || *c == '\n' || *c == '#';
}

/* The rest of a line: exactly `count` numbers. */
static pxf_status read_numbers(const char *c, int count, float *numbers)
{
    for (int i = 0; i <= count; i++) {
        const char *end;
        c = skip_blanks(c);
        if (at_end(c) || i == count)
            return at_end(c) && i == count ? PXF_OK : pxf_fail(PXF_ERROR_FILE, "expected %d numbers", count);
        numbers[i] = (float)pxf_parse_number(c, &end);
        if (end == c || !isfinite(numbers[i]) || (!at_end(end) && skip_blanks(end) == end))
            return pxf_fail(PXF_ERROR_FILE, "'%.*s' is not a number%s", (int)PXF_MIN(strcspn(c, " \t\n"), 40),
                            c, *end == ',' ? ": use a decimal point, and spaces between numbers" : "");
        c = end;
    }
    return PXF_OK;
}

/* Whether the line starts with `keyword`; if so, moves past it. */
static bool take(const char **c, const char *keyword)
{
    size_t length = strlen(keyword);
    bool found = strncasecmp(*c, keyword, length) == 0;
    *c += found ? length : 0;
    return found;
}

static pxf_status read_size(const char *c, float *size, int most)
{
    PXF_TRY(read_numbers(c, 1, size));
    if (*size < 2 || *size > (float)most || *size != floorf(*size))
        return pxf_fail(PXF_ERROR_FILE, "the size must be a whole number from 2 to %d", most);
    return PXF_OK;
}

static pxf_status read_range(const char *c, pxf_cube_table *table)
{
    float range[2];
    PXF_TRY(read_numbers(c, 2, range));
    for (int i = 0; i < 3; i++) {
        table->low[i] = range[0];
        table->high[i] = range[1];
    }
    return PXF_OK;
}

static pxf_status read_domain(const char *c, float *first, float *second)
{
    PXF_TRY(read_numbers(c, 3, first));
    memcpy(second, first, 3 * sizeof *first);
    return PXF_OK;
}

static pxf_status read_line(reader *r, const char *c)
{
    pxf_cube_table *curves = &r->tables[0], *cube = &r->tables[1];
    if (at_end(c) || take(&c, "TITLE"))
        return PXF_OK;
    if (take(&c, "LUT_1D_SIZE"))
        return read_size(c, &curves->size, 65536);
    if (take(&c, "LUT_3D_SIZE"))
        return read_size(c, &cube->size, 256);
    if (take(&c, "LUT_1D_INPUT_RANGE"))
        return read_range(c, curves);
    if (take(&c, "LUT_3D_INPUT_RANGE"))
        return read_range(c, cube);
    if (take(&c, "DOMAIN_MIN"))
        return read_domain(c, curves->low, cube->low);
    if (take(&c, "DOMAIN_MAX"))
        return read_domain(c, curves->high, cube->high);
    if (strncasecmp(c, "LUT_", 4) == 0) /* such as LUT_IN_VIDEO_RANGE, which changes what the numbers mean */
        return pxf_fail(PXF_ERROR_FILE, "%.*s is not supported", (int)PXF_MIN(strcspn(c, " \t\n"), 40), c);

    float triple[3];
    PXF_TRY(read_numbers(c, 3, triple));
    for (int i = 0; i < 3; i++) {
        float *slot = PXF_APPEND(*r->numbers, *r->count);
        if (!slot)
            return PXF_ERROR_MEMORY;
        *slot = triple[i];
    }
    return PXF_OK;
}

pxf_status pxf_cube_parse(const char *name, const char *text, float **numbers, int *count)
{
    reader r = {{{.high = {1, 1, 1}}, {.high = {1, 1, 1}}}, numbers, count};
    for (int i = 0; i < PXF_CUBE_HEADER; i++)
        if (!PXF_APPEND(*numbers, *count))
            return PXF_ERROR_MEMORY;
    for (int line = 1; *text; line++) {
        pxf_status status = read_line(&r, skip_blanks(text));
        if (status != PXF_OK)
            return pxf_fail(status, "%s:%d: %s", name, line, pxf_error_message());
        text += strcspn(text, "\n");
        text += *text == '\n';
    }

    int side = (int)r.tables[1].size, wanted = (int)r.tables[0].size + side * side * side;
    int rows = (*count - PXF_CUBE_HEADER) / 3;
    if (!wanted)
        return pxf_fail(PXF_ERROR_FILE, "%s: has no LUT_1D_SIZE or LUT_3D_SIZE line", name);
    if (rows != wanted)
        return pxf_fail(PXF_ERROR_FILE, "%s: has %d rows of colours, but its size calls for %d", name, rows,
                        wanted);
    for (int i = 0; i < 6; i++)
        if (r.tables[i / 3].low[i % 3] >= r.tables[i / 3].high[i % 3])
            return pxf_fail(PXF_ERROR_FILE, "%s: its domain's minimum is not below its maximum", name);
    memcpy(*numbers, r.tables, sizeof r.tables);
    return PXF_OK;
}
