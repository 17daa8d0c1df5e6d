/* Images and textures as chains name them. */
#include "raw/view.h"

#include <string.h>

int pxf_picture_parse(const char *name, const char **rest)
{
    static const char *const names[] = {"src", "dst", "img"};
    size_t length = strcspn(name, ".");
    *rest = name + length + (name[length] == '.');
    if (length != 3)
        return -1;
    for (int i = 0; i < PXF_COUNT(names); i++)
        if (strncmp(name, names[i], length) == 0)
            return PXF_PICTURE_SRC + i;
    return strncmp(name, "in", 2) == 0 && name[2] >= '0' && name[2] < '0' + PXF_MAX_INPUTS ? name[2] - '0'
                                                                                           : -1;
}

bool pxf_plane_parse(const pxf_expression *expression, int *picture, int *plane)
{
    const char *rest;
    if (expression->kind != PXF_EXPRESSION_NAME ||
        (*picture = pxf_picture_parse(expression->text, &rest)) < 0)
        return false;
    *plane = *rest ? *rest - '0' : 0;
    return !*rest || (*plane >= 0 && *plane <= 9 && !rest[1]);
}

/* Gives the index of the item's name among `choices`, which end with NULL. */
static pxf_status choose(const pxf_expression *item, const char *const *choices, int *chosen)
{
    pxf_text list = {0};
    for (*chosen = 0; choices[*chosen]; ++*chosen)
        if (item->text && item->kind != PXF_EXPRESSION_CALL && strcmp(item->text, choices[*chosen]) == 0)
            return PXF_OK;
    for (int i = 0; choices[i]; i++)
        pxf_text_print(&list, "%s%s", i ? ", " : "", choices[i]);
    pxf_status status =
        pxf_fail(PXF_ERROR_CHAIN, "%s must be one of %s", item->key, list.failed ? "its names" : list.data);
    pxf_text_free(&list);
    return status;
}

static pxf_status read_option(const pxf_expression *item, pxf_texture_options *options)
{
    int chosen;
    if (strcmp(item->key, "read") == 0) {
        PXF_TRY(
            choose(item, (const char *[]){"normalized", "element", "normalised", "integer", NULL}, &chosen));
        options->integer_reads = chosen % 2;
    } else if (strcmp(item->key, "filter") == 0) {
        PXF_TRY(choose(item, (const char *[]){"point", "linear", NULL}, &chosen));
        options->linear = chosen;
    } else if (strcmp(item->key, "border") == 0) {
        PXF_TRY(choose(item, (const char *[]){"clamp", "wrap", "mirror", "border", "zero", NULL}, &chosen));
        options->address = PXF_MIN(chosen, PXF_ADDRESS_BORDER);
    } else if (strcmp(item->key, "coords") == 0) {
        PXF_TRY(choose(item, (const char *[]){"pixel", "normalized", "pixels", "normalised", NULL}, &chosen));
        options->normalized_coords = chosen % 2;
    } else {
        return pxf_fail(PXF_ERROR_CHAIN,
                        "a texture has no option '%.40s'; it has read, filter, border and coords", item->key);
    }
    return PXF_OK;
}

pxf_status pxf_sampling_parse(const pxf_expression *expression, pxf_sampling *sampling, int *at)
{
    bool surface = strcmp(expression->text, "surf") == 0;
    *sampling = (pxf_sampling){.picture = surface ? PXF_PICTURE_DST : PXF_PICTURE_SRC};
    for (int i = 0; i < expression->count; i++) {
        const pxf_expression *item = &expression->items[i];
        *at = item->at;
        if (item->key && !surface)
            PXF_TRY(read_option(item, &sampling->options));
        else if (i > 0 || item->key || !pxf_plane_parse(item, &sampling->picture, &sampling->options.plane) ||
                 (sampling->picture > PXF_PICTURE_SRC) != surface)
            return pxf_fail(PXF_ERROR_CHAIN, surface ? "a surface is over dst or img, or one plane of them"
                                                     : "a texture is over src, in0, in1, ... or one plane of "
                                                       "them, and then takes options by name");
    }
    return PXF_OK;
}
