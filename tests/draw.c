/* Random pictures and chains. Numbers are drawn near their defaults; lists and texts come from a table. */
#include "draw.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APPEND(text, size, ...) snprintf((text) + strlen(text), (size) - strlen(text), __VA_ARGS__)

static const struct {
    const char *option, *values[5];
} samples[] = {
    {"kernel",
     {"(1,2,1,2,4,2,1,2,1)", "(0,0,0,-1,1,0,0,0,0)", "(0,-1,0,-1,6,0,0,-2,0)",
      "(1,0,0,0,2,0,0,1,0,0,0,3,0,0,0,0,0,0,0,1,-1,0,2,0,0)", "(2)"}},
    {"matrix",
     {"(1,0,2,0,1,-3)", "(0.9,0.21,-1.3,-0.17,1.1,2.4)", "(1.1,0.1,0.3,0.05,0.9,1.2,0.0007,0.0004,1)"}},
    {"color", {"200", "(255,40,90)", "(10,200,30,128)"}},
    {"mean", {"0.45", "(0.485,0.456,0.406)"}},
    {"std", {"0.5", "(0.229,0.224,0.225)"}},
    {"image", {"in0", "in1", "[in1 | gaussian(0.8)]", "[in0 | invert | flip]"}},
    {"file", {"\"tests/samples/warm.cube\""}},
    {"sigma", {"0.5", "1", "1.7", "3", "11"}},
    {"radius", {"1", "1", "2", "3", "9"}},
    {"degrees", {"90", "180", "-90", "10", "131.5"}},
    {"search", {"3", "7"}},
};

int setting_or(const char *name, int otherwise)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static pxf_format draw_format(uint64_t *seed)
{
    static const pxf_format usual[] = {PXF_FORMAT_GRAY, PXF_FORMAT_RGB24, PXF_FORMAT_RGBA, PXF_FORMAT_NV12};
    return random_below(seed, 4) ? (pxf_format)(1 + random_below(seed, PXF_FORMAT_COUNT - 1))
                                 : usual[random_below(seed, COUNT(usual))];
}

pxf_image_desc draw_desc(uint64_t *seed, bool large)
{
    static const int widest[] = {4, 12, 70, 70, 700, 1300}, tallest[] = {4, 12, 50, 50, 200, 9};
    int kind = random_below(seed, large ? 6 : 4);
    pxf_image_desc desc = {.format = draw_format(seed)};
    const pxf_format_info *format = pxf_format_describe(desc.format);
    desc.width = 1 + random_below(seed, widest[kind]);
    desc.height = 1 + random_below(seed, tallest[kind]);
    if (format->family == PXF_FAMILY_YUV) {
        desc.matrix = (pxf_matrix)random_below(seed, 4);
        desc.range = (pxf_range)random_below(seed, 3);
        desc.siting = (pxf_siting)random_below(seed, 4);
    }
    if (format->alpha && !random_below(seed, 4))
        desc.alpha = PXF_ALPHA_PREMULTIPLIED;
    if (!random_below(seed, 6))
        desc.fields = (pxf_fields)(1 + random_below(seed, 2));
    if (!random_below(seed, 4))
        desc.transfer = random_below(seed, 2) ? PXF_TRANSFER_PQ : PXF_TRANSFER_HLG;
    return desc;
}

static double draw_number(uint64_t *seed, const pxf_option_info *option, const pxf_image_desc *now)
{
    bool across = !strcmp(option->name, "width") || !strcmp(option->name, "x");
    bool down = !strcmp(option->name, "height") || !strcmp(option->name, "y");
    int side = across ? now->width : now->height;
    double share = random_below(seed, 1000) / 1000.0, value;
    if (across || down)
        value = option->name[1] ? share * fmin(2.5 * side + 3, side + 300) : (share - 0.2) * side * 0.6;
    else if (isfinite(option->value) && option->value != 0)
        value = option->value * (0.4 + 1.3 * share);
    else
        value = share * (option->max > 200 && option->max < 1e6 ? 20 : 2);
    return fmin(fmax(option->kind == PXF_OPTION_INTEGER ? round(value) : value, option->min), option->max);
}

static void draw_choice(uint64_t *seed, const char *choices, char *text)
{
    int count = 1;
    for (const char *at = choices; *at; at++)
        count += *at == '|';
    for (int skip = random_below(seed, count); skip > 0; choices++)
        skip -= *choices == '|';
    APPEND(text, STAGE_TEXT, "%.*s", (int)strcspn(choices, "|"), choices);
}

static const char *draw_sample(uint64_t *seed, const char *option)
{
    if (!strcmp(option, "name"))
        return pxf_format_describe(draw_format(seed))->name;
    for (int i = 0; i < COUNT(samples); i++) {
        if (strcmp(option, samples[i].option) != 0)
            continue;
        const char *value = NULL;
        while (!value)
            value = samples[i].values[random_below(seed, COUNT(samples[i].values))];
        return value;
    }
    return NULL;
}

static void draw_stage(uint64_t *seed, const pxf_filter_info *filter, const pxf_image_desc *now, char *text)
{
    const char *comma = "";
    snprintf(text, STAGE_TEXT, "%s(", filter->name);
    for (int i = 0; i < filter->option_count; i++) {
        const pxf_option_info *option = &filter->options[i];
        const char *sample = draw_sample(seed, option->name);
        if (!isinf(option->value) && option->kind != PXF_OPTION_TEXT && !random_below(seed, 3))
            continue;
        APPEND(text, STAGE_TEXT, "%s%s=", comma, option->name);
        comma = ", ";
        if (option->kind == PXF_OPTION_CHOICE)
            draw_choice(seed, option->choices, text);
        else if (option->kind == PXF_OPTION_FLAG)
            APPEND(text, STAGE_TEXT, "%s", random_below(seed, 2) ? "true" : "false");
        else if (sample)
            APPEND(text, STAGE_TEXT, "%s", sample);
        else if (option->kind <= PXF_OPTION_INTEGER)
            APPEND(text, STAGE_TEXT, "%g", draw_number(seed, option, now));
        else
            fail_msg("%s: add values for the option %s to the table of samples", filter->name, option->name);
    }
    APPEND(text, STAGE_TEXT, ")");
}

void drawing_text(const drawing *chain, const char *before, char text[CHAIN_TEXT])
{
    text[0] = 0;
    for (int i = 0; i < chain->count; i++)
        APPEND(text, CHAIN_TEXT, "%s%s%s", i ? " | " : "", before, chain->stages[i]);
}

bool drawing_fits(pxf_context *context, const drawing *chain, pxf_image_desc *output)
{
    char text[CHAIN_TEXT];
    pxf_chain handle = {0};
    drawing_text(chain, "", text);
    pxf_status status = pxf_chain_create(context, text, &handle);
    if (status == PXF_OK)
        status = pxf_chain_output(context, handle, chain->inputs, 2, output);
    if (status != PXF_OK && status != PXF_ERROR_CHAIN)
        fail_msg("%s: %s", text, pxf_error_message());
    OK(pxf_chain_destroy(context, handle));
    return status == PXF_OK;
}

drawing draw_chain(pxf_context *context, uint64_t *seed, const pxf_filter_info *first, int most, bool large)
{
    drawing chain = {.inputs = {draw_desc(seed, large), draw_desc(seed, false)}};
    if (random_below(seed, 4)) {
        chain.inputs[1].width = chain.inputs[0].width;
        chain.inputs[1].height = chain.inputs[0].height;
    }
    int filters = 0, wanted = 1 + random_below(seed, most);
    while (pxf_filter_get(context, filters))
        filters++;
    pxf_image_desc now = chain.inputs[0];
    for (int tries = 0; chain.count < wanted; tries++) {
        const pxf_filter_info *filter = pxf_filter_get(context, random_below(seed, filters));
        draw_stage(seed, first && !chain.count ? first : filter, &now, chain.stages[chain.count]);
        chain.count++;
        chain.count -= !drawing_fits(context, &chain, &now);
        if (tries == 1000)
            fail_msg("no options were accepted: %s", pxf_error_message());
    }
    return chain;
}

void drawing_print(const drawing *chain)
{
    char text[CHAIN_TEXT];
    drawing_text(chain, "", text);
    print_error("'%s'", text);
    for (int i = 0; i <= (strstr(text, "in1") != NULL); i++) {
        const pxf_image_desc *d = &chain->inputs[i];
        print_error(" in%d %s:%dx%d (matrix %d, range %d, siting %d, alpha %d, fields %d, transfer %d)", i,
                    pxf_format_describe(d->format)->name, d->width, d->height, d->matrix, d->range, d->siting,
                    d->alpha, d->fields, d->transfer);
    }
    print_error("\n");
}
