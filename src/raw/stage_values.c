/* The arithmetic in the arguments of a stage. */
#include "raw/stage.h"

#include <math.h>
#include <string.h>

enum { WIDTH, HEIGHT, ROW_BYTES, CHANNELS, MEASURES };
static const char *const measures[MEASURES] = {"width", "height", "row_bytes", "channels"};

static const struct {
    const char *name;
    double (*apply)(double);
} functions[] = {{"ceil", ceil}, {"floor", floor}, {"round", round}, {"int", trunc}, {"float", NULL}};

/* "width", "dst.width" or "src.1.width". */
typedef struct measure {
    int picture, plane, what;
} measure;

static bool parse_measure(const char *name, measure *found)
{
    const char *rest;
    *found = (measure){.picture = pxf_picture_parse(name, &rest)};
    if (found->picture < 0) {
        found->picture = PXF_PICTURE_SRC;
        rest = name;
    } else if (rest[0] >= '0' && rest[0] <= '9' && rest[1] == '.') {
        found->plane = rest[0] - '0';
        rest += 2;
    }
    while (found->what < MEASURES && strcmp(rest, measures[found->what]) != 0)
        found->what++;
    return found->what < MEASURES;
}

static int find_function(const pxf_expression *call)
{
    for (int i = 0; i < PXF_COUNT(functions); i++)
        if (strcmp(call->text, functions[i].name) == 0 && call->count == 1 && !call->items[0].key)
            return i;
    return -1;
}

static bool is_flag(const char *name)
{
    return strcmp(name, "true") == 0 || strcmp(name, "false") == 0;
}

static pxf_status refuse_name(const pxf_expression *expression)
{
    static const char *const names[] = {"width", "height", "row_bytes", "channels", "frame",  "src",
                                        "dst",   "img",    "tex",       "surf",     "buffer", "null"};
    pxf_nearest nearest = {.wanted = expression->text};
    pxf_hint hint;
    for (int i = 0; i < PXF_COUNT(names); i++)
        if (strcmp(names[i], expression->text) != 0)
            pxf_nearest_offer(&nearest, names[i]);
    return pxf_fail(PXF_ERROR_CHAIN, "'%.60s' is not a number that a chain knows%s", expression->text,
                    pxf_nearest_hint(&nearest, hint));
}

pxf_status pxf_raw_check_names(const pxf_expression *expression, pxf_surroundings *around)
{
    measure found;
    around->at = expression->at;
    if (expression->kind == PXF_EXPRESSION_TEXT)
        return pxf_fail(PXF_ERROR_CHAIN, "a kernel cannot take text");
    if (expression->kind == PXF_EXPRESSION_CALL && find_function(expression) < 0)
        return pxf_fail(
            PXF_ERROR_CHAIN,
            "'%.60s' is not a function of one number; there are ceil, floor, round, int and float",
            expression->text);
    if (expression->kind == PXF_EXPRESSION_NAME && strcmp(expression->text, "frame") != 0 &&
        !is_flag(expression->text)) {
        if (!parse_measure(expression->text, &found))
            return refuse_name(expression);
        around->measured |= 1U << found.picture;
    }
    for (int i = 0; i < expression->count; i++)
        PXF_TRY(pxf_raw_check_names(&expression->items[i], around));
    return PXF_OK;
}

static pxf_status take_measure(const pxf_image_desc *desc, const measure *asked, double *value)
{
    const pxf_format_info *format = pxf_format_describe(desc->format);
    pxf_layout layout;
    PXF_TRY(pxf_image_layout(desc, &layout));
    if (asked->plane >= layout.planes)
        return pxf_fail(PXF_ERROR_CHAIN, "%s has no plane %d", format->name, asked->plane);
    int width = asked->plane ? PXF_DIVIDE_UP(desc->width, format->chroma_x) : desc->width;
    const double values[MEASURES] = {width, layout.rows[asked->plane], (double)layout.row_bytes[asked->plane],
                                     pxf_plane_step(format, asked->plane, false)};
    *value = values[asked->what];
    return PXF_OK;
}

static pxf_status look_up(void *data, const pxf_expression *name, double *value)
{
    pxf_surroundings *around = data;
    measure asked;
    if (name->kind == PXF_EXPRESSION_CALL) {
        double (*apply)(double) = functions[find_function(name)].apply;
        PXF_TRY(pxf_expression_evaluate(&name->items[0], look_up, data, value));
        *value = apply ? apply(*value) : *value;
        return PXF_OK;
    }
    if (!parse_measure(name->text, &asked)) {
        *value = is_flag(name->text) ? name->text[0] == 't' : around->frame;
        return PXF_OK;
    }
    if (!around->pictures[asked.picture])
        return pxf_fail(PXF_ERROR_CHAIN, "'%s' is not known here", name->text);
    return take_measure(around->pictures[asked.picture], &asked, value);
}

pxf_status pxf_raw_evaluate(const pxf_expression *expression, pxf_surroundings *around, double *value)
{
    around->at = expression->at;
    return pxf_expression_evaluate(expression, look_up, around, value);
}

bool pxf_raw_is_real(const pxf_expression *expression)
{
    if (expression->kind == PXF_EXPRESSION_NUMBER)
        return expression->text && !strpbrk(expression->text, "xX") && strpbrk(expression->text, ".eE");
    if (expression->kind == PXF_EXPRESSION_CALL)
        return strcmp(expression->text, "float") == 0;
    return expression->kind == PXF_EXPRESSION_OPERATOR &&
           (pxf_raw_is_real(&expression->items[0]) || pxf_raw_is_real(&expression->items[1]));
}

pxf_status pxf_raw_evaluate_sizes(const pxf_expression *expression, pxf_surroundings *around, unsigned least,
                                  int most, unsigned *sizes)
{
    if (!expression)
        return PXF_OK;
    bool is_list = expression->kind == PXF_EXPRESSION_LIST;
    int count = is_list ? expression->count : 1;
    around->at = expression->at;
    if (count < 1 || count > most)
        return pxf_fail(PXF_ERROR_CHAIN, "%s takes %s%d number%s", expression->key, most > 1 ? "1 to " : "",
                        most, most > 1 ? "s" : "");
    for (int i = 0; i < count; i++) {
        double value;
        PXF_TRY(pxf_raw_evaluate(is_list ? &expression->items[i] : expression, around, &value));
        if (value != floor(value))
            return pxf_fail(PXF_ERROR_CHAIN, "%s takes whole numbers, not %g; use ceil() or floor()",
                            expression->key, value);
        if (value < least || value > INT32_MAX)
            return pxf_fail(PXF_ERROR_CHAIN, "%s takes numbers from %u to %d, not %.0f", expression->key,
                            least, INT32_MAX, value);
        sizes[i] = (unsigned)value;
    }
    return PXF_OK;
}
