/* Reading the arguments of a stage when its chain is made, and registering callbacks. */
#include "raw/stage.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void destroy_callback(pxf_context *context, pxf_object *object)
{
    (void)context;
    free(object);
}

static void destroy_shelf(pxf_context *context, pxf_object *object)
{
    pxf_shelf *shelf = (pxf_shelf *)object;
    for (int i = 0; i < shelf->count; i++)
        pxf_object_release(context, shelf->items[i].buffer);
    free(shelf->items);
    free(shelf);
}

static const pxf_class callback_class = {.name = "callback", .destroy = destroy_callback};
static const pxf_class shelf_class = {.name = "shelf", .destroy = destroy_shelf};

static pxf_raw_callback *find_callback(pxf_context *context, const char *name, pxf_nearest *nearest)
{
    int cursor = 0;
    for (pxf_raw_callback *callback; (callback = pxf_handle_next(context, &callback_class, &cursor));) {
        if (strcmp(callback->name, name) == 0)
            return callback;
        if (nearest)
            pxf_nearest_offer(nearest, callback->name);
    }
    return NULL;
}

static pxf_status add_callback(pxf_context *context, const char *name, pxf_callback *call, void *user)
{
    size_t length = 0;
    while (isalpha((unsigned char)name[length]) || name[length] == '_' ||
           (length && isdigit((unsigned char)name[length])))
        length++;
    if (!length || name[length])
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "'%.60s' cannot name a stage; use letters, digits and underscores", name);
    bool taken = find_callback(context, name, NULL);
    const pxf_filter_info *filter;
    for (int i = 0; !taken && (filter = pxf_filter_get(context, i)); i++)
        taken = strcmp(filter->name, name) == 0;
    if (taken)
        return pxf_fail(PXF_ERROR_ARGUMENT, "there is already a stage called '%s'", name);
    pxf_raw_callback *callback = pxf_object_create(&callback_class, sizeof *callback + length + 1);
    if (!callback)
        return PXF_ERROR_MEMORY;
    callback->call = call;
    callback->user = user;
    memcpy(callback->name, name, length + 1);
    return pxf_handle_open(context, callback, &(uint64_t){0});
}

pxf_status pxf_callback_register(pxf_context *context, const char *name, pxf_callback *callback, void *user)
{
    PXF_NEED(name && callback);
    PXF_RETURN_INSIDE(context, add_callback(context, name, callback, user));
}

bool pxf_raw_stage_exists(pxf_context *context, const char *name, pxf_nearest *nearest)
{
    return find_callback(context, name, nearest) || pxf_raw_has_kernel(context, NULL, name, nearest);
}

static int find_shelved(const pxf_shelf *shelf, const char *name)
{
    for (int i = 0; shelf && i < shelf->count; i++)
        if (strcmp(shelf->items[i].name, name) == 0)
            return i;
    return -1;
}

pxf_status pxf_shelf_open(pxf_context *context, const pxf_shelf *shelf, const char *name, pxf_buffer *buffer)
{
    int index = find_shelved(shelf, name);
    if (index < 0)
        return pxf_fail(PXF_ERROR_ARGUMENT, "the chain has no buffer(%.60s, bytes)", name);
    if (!shelf->items[index].buffer)
        return pxf_fail(PXF_AGAIN, "the buffer '%s' is empty until the chain has run", name);
    return pxf_handle_open(context, pxf_object_hold(shelf->items[index].buffer), &buffer->id);
}

static bool is_named(const pxf_expression *expression, const char *name)
{
    return (expression->kind == PXF_EXPRESSION_NAME || expression->kind == PXF_EXPRESSION_CALL) &&
           strcmp(expression->text, name) == 0;
}

static bool is_word(const pxf_expression *expression)
{
    return expression->kind == PXF_EXPRESSION_NAME || expression->kind == PXF_EXPRESSION_TEXT;
}

static pxf_status read_buffer(pxf_shelf *shelf, pxf_operand *operand, pxf_surroundings *around)
{
    const pxf_expression *call = operand->expression;
    if (call->count < 1 || call->count > 2 || !is_word(&call->items[0]))
        return pxf_fail(
            PXF_ERROR_CHAIN,
            "expected buffer(name, bytes), or buffer(name) for one that an earlier stage has named");
    operand->shelved = find_shelved(shelf, call->items[0].text);
    if (operand->shelved < 0) {
        if (call->count == 1)
            return pxf_fail(PXF_ERROR_CHAIN,
                            "no earlier stage has the buffer '%.60s'; give its size: buffer(%.60s, bytes)",
                            call->items[0].text, call->items[0].text);
        operand->shelved = shelf->count;
        struct pxf_shelved *added = PXF_APPEND(shelf->items, shelf->count);
        if (!added)
            return PXF_ERROR_MEMORY;
        *added = (struct pxf_shelved){.name = call->items[0].text, .size = &call->items[1]};
    }
    return call->count == 2 ? pxf_raw_check_names(&call->items[1], around) : PXF_OK;
}

static pxf_status read_operand(pxf_raw_stage *stage, const pxf_expression *item, pxf_surroundings *around)
{
    pxf_operand *operand = &stage->operands[stage->count++];
    pxf_sampling *sampling = &operand->sampling;
    operand->expression = item;
    if (pxf_plane_parse(item, &sampling->picture, &sampling->options.plane)) {
        operand->kind = PXF_OPERAND_IMAGE;
    } else if (is_named(item, "tex") || is_named(item, "surf")) {
        operand->kind = PXF_OPERAND_VIEW;
        PXF_TRY(pxf_sampling_parse(item, sampling, &around->at));
    } else if (is_named(item, "buffer")) {
        operand->kind = PXF_OPERAND_BUFFER;
        return read_buffer(stage->shelf, operand, around);
    } else if (item->kind == PXF_EXPRESSION_NAME && is_named(item, "null")) {
        operand->kind = PXF_OPERAND_NULL;
        return PXF_OK;
    } else {
        pxf_status status = pxf_raw_check_names(item, around);
        operand->shelved = status != PXF_OK && item->kind == PXF_EXPRESSION_NAME
                               ? find_shelved(stage->shelf, item->text)
                               : -1;
        operand->kind = operand->shelved >= 0               ? PXF_OPERAND_BUFFER
                        : item->kind == PXF_EXPRESSION_LIST ? PXF_OPERAND_VECTOR
                                                            : PXF_OPERAND_NUMBER;
        return operand->shelved >= 0 ? PXF_OK : status;
    }
    stage->pictures |= 1U << sampling->picture;
    return PXF_OK;
}

static pxf_status read_keyed(pxf_raw_stage *stage, const pxf_expression *item, pxf_surroundings *around)
{
    static const char *const keys[PXF_KEYS] = {"block", "grid", "shared", "format", "size"};
    int key = stage->kernel ? 0 : PXF_KEY_FORMAT;
    while (key < PXF_KEYS && strcmp(item->key, keys[key]) != 0)
        key++;
    if (key == PXF_KEYS)
        return pxf_fail(PXF_ERROR_CHAIN,
                        "arguments go in order, without names, and '%.60s' is not %sformat or size",
                        item->key, stage->kernel ? "block, grid, shared, " : "");
    if (stage->keyed[key])
        return pxf_fail(PXF_ERROR_CHAIN, "%s is given twice", item->key);
    stage->keyed[key] = item;
    if (key != PXF_KEY_FORMAT)
        return pxf_raw_check_names(item, around);
    if (!is_word(item))
        return pxf_fail(PXF_ERROR_CHAIN, "format takes the name of a pixel format");
    return pxf_format_parse(item->text, &stage->format);
}

static pxf_status read_arguments(pxf_raw_stage *stage, const pxf_expression *arguments,
                                 pxf_surroundings *around)
{
    int start = around->at;
    for (const pxf_expression *item = arguments->items; item && item < arguments->items + arguments->count;
         item++) {
        around->at = item->at;
        PXF_TRY(item->key ? read_keyed(stage, item, around) : read_operand(stage, item, around));
        if (stage->callback && !item->key && stage->operands[stage->count - 1].kind != PXF_OPERAND_NUMBER)
            return pxf_fail(PXF_ERROR_CHAIN, "%s is a callback, which takes only numbers",
                            stage->callback->name);
    }
    around->at = start;
    stage->measured = around->measured;
    bool reshapes = stage->keyed[PXF_KEY_FORMAT] || stage->keyed[PXF_KEY_SIZE];
    if (stage->callback)
        stage->pictures = reshapes ? 1U << PXF_PICTURE_SRC | 1U << PXF_PICTURE_DST : 1U << PXF_PICTURE_IMG;
    if (reshapes && !(stage->pictures & 1U << PXF_PICTURE_DST))
        return pxf_fail(PXF_ERROR_CHAIN, "format= and size= describe dst, which is not among the arguments");
    return stage->kernel ? pxf_raw_check_count(stage->kernel->signature, stage->count) : PXF_OK;
}

static pxf_status fill_stage(pxf_context *context, const char *name, void **common, pxf_raw_stage *stage)
{
    stage->shelf = *common ? pxf_object_hold(*common) : pxf_object_create(&shelf_class, sizeof *stage->shelf);
    if (!stage->shelf)
        return PXF_ERROR_MEMORY;
    if ((stage->callback = find_callback(context, name, NULL))) {
        pxf_object_hold(stage->callback);
        return PXF_OK;
    }
    pxf_raw_kernel *kernel = NULL;
    PXF_TRY(pxf_raw_find_kernel(context, NULL, name, &kernel));
    stage->kernel = kernel;
    pxf_object_hold(kernel->module);
    return PXF_OK;
}

pxf_status pxf_raw_stage_bind(pxf_context *context, const char *name, const pxf_expression *arguments,
                              void **common, int *at, void **bound)
{
    if (arguments->count > PXF_MAX_PARAMETERS)
        return pxf_fail(PXF_ERROR_CHAIN, "a stage takes at most %d arguments", PXF_MAX_PARAMETERS);
    pxf_raw_stage *stage = calloc(1, sizeof *stage + (size_t)arguments->count * sizeof *stage->operands);
    if (!stage)
        return pxf_out_of_memory();
    pxf_surroundings around = {.at = *at};
    pxf_status status = fill_stage(context, name, common, stage);
    if (status == PXF_OK)
        status = read_arguments(stage, arguments, &around);
    *at = around.at;
    if (status != PXF_OK) {
        pxf_raw_stage_release(context, stage);
        return status;
    }
    *common = stage->shelf;
    *bound = stage;
    return PXF_OK;
}

void pxf_raw_stage_release(pxf_context *context, void *bound)
{
    pxf_raw_stage *stage = bound;
    if (stage->kernel)
        pxf_object_release(context, stage->kernel->module);
    pxf_object_release(context, stage->callback);
    pxf_object_release(context, stage->shelf);
    free(stage);
}
