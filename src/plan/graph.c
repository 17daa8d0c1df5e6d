/* Building the graph of stages. */
#include "plan/graph.h"

#include "core/text.h"

#include <stdlib.h>

enum { MOST_STAGES = 1 << 15 };

bool pxf_graph_check(pxf_graph *graph, pxf_status status)
{
    if (graph->status == PXF_OK)
        graph->status = status;
    return graph->status == PXF_OK;
}

/* Appends to one of the graph's arrays, unless the graph has failed. */
static void *grow(pxf_graph *graph, void *array, int *count, size_t size)
{
    void *element = graph->status == PXF_OK ? pxf_array_append(array, count, size) : NULL;
    if (!element)
        pxf_graph_check(graph, PXF_ERROR_MEMORY);
    return element;
}
#define GROW(graph, array, count) grow(graph, &(array), &(count), sizeof *(array))

int pxf_graph_append(pxf_graph *graph, const pxf_stage *stage)
{
    if (graph->status == PXF_OK && graph->stage_count == MOST_STAGES)
        graph->status = pxf_fail(PXF_ERROR_LIMIT, "the chain expands to more than %d steps", MOST_STAGES);
    pxf_stage copy = *stage; /* it may be one of the graph's own, which are about to move */
    pxf_stage *added = GROW(graph, graph->stages, graph->stage_count);
    if (!added)
        return 0;
    *added = copy;
    return graph->stage_count - 1;
}

/* Adds `weight` times `value` to one row of an affine stage. False if that takes a fifth input. */
static bool add_term(pxf_stage *stage, int row, pxf_value value, float weight)
{
    int column = 0;
    while (column < stage->inputs && stage->in[column] != value)
        column++;
    if (column == PXF_MAX_CHANNELS)
        return false;
    stage->in[column] = value;
    stage->inputs = PXF_MAX(stage->inputs, column + 1);
    stage->params[5 * row + column] += weight;
    stage->mask |= 1U << (4 * row + column);
    return true;
}

/* Rewrites an affine stage in terms of what its affine inputs read, and drops the inputs that it ignores. */
static void fold_affine(const pxf_graph *graph, pxf_stage *stage)
{
    pxf_stage folded = {.shape = PXF_SHAPE_AFFINE,
                        .name = stage->name,
                        .width = stage->width,
                        .height = stage->height,
                        .outputs = stage->outputs};
    for (int row = 0; row < stage->outputs; row++) {
        folded.params[5 * row + 4] = stage->params[5 * row + 4];
        for (int column = 0; column < stage->inputs; column++) {
            if (!(stage->mask >> (4 * row + column) & 1))
                continue;
            float weight = stage->params[5 * row + column];
            const pxf_stage *inner = pxf_graph_stage(graph, stage->in[column]);
            int from = PXF_CHANNEL_OF(stage->in[column]);
            if (inner->shape != PXF_SHAPE_AFFINE) {
                if (!add_term(&folded, row, stage->in[column], weight))
                    return;
                continue;
            }
            folded.params[5 * row + 4] += weight * inner->params[5 * from + 4];
            for (int k = 0; k < inner->inputs; k++)
                if (inner->mask >> (4 * from + k) & 1 &&
                    !add_term(&folded, row, inner->in[k], weight * inner->params[5 * from + k]))
                    return;
        }
    }
    *stage = folded;
}

void pxf_graph_add(pxf_graph *graph, pxf_grid *grid, const pxf_stage *stage)
{
    pxf_stage added = *stage;
    added.name = stage->name ? stage->name : graph->name;
    added.time = graph->time;
    added.width = grid->width = stage->width ? stage->width : grid->width;
    added.height = grid->height = stage->height ? stage->height : grid->height;
    added.outputs = stage->outputs ? stage->outputs : grid->channels;
    added.alpha = grid->alpha = grid->alpha && added.outputs == grid->channels;
    added.inputs = grid->count;
    for (int i = 0; i < grid->count; i++)
        added.in[i] = grid->values[i];
    if (added.shape == PXF_SHAPE_AFFINE && graph->status == PXF_OK)
        fold_affine(graph, &added);

    int index = pxf_graph_append(graph, &added);
    grid->count = grid->channels = added.outputs;
    for (int c = 0; c < added.outputs; c++)
        grid->values[c] = PXF_VALUE(index, c);
}

float *pxf_graph_table(pxf_graph *graph, size_t size)
{
    float **table = GROW(graph, graph->plan.tables, graph->plan.table_count);
    if (table && !(*table = calloc(PXF_MAX(size, 1), sizeof **table)))
        pxf_graph_check(graph, pxf_out_of_memory());
    return table ? *table : NULL;
}

int pxf_graph_image(pxf_graph *graph, const pxf_plan_image *image)
{
    pxf_plan *plan = &graph->plan;
    for (int i = 0; i < plan->image_count && image->role == PXF_ROLE_INPUT; i++)
        if (plan->images[i].role == PXF_ROLE_INPUT && plan->images[i].input == image->input &&
            plan->images[i].time == image->time)
            return i;
    pxf_plan_image copy = *image;
    pxf_plan_image *added = GROW(graph, plan->images, plan->image_count);
    if (!added)
        return 0;
    *added = copy;
    return plan->image_count - 1;
}

static int add_buffer(pxf_graph *graph, pxf_view buffer)
{
    pxf_view *added = GROW(graph, graph->plan.buffers, graph->plan.buffer_count);
    if (!added)
        return 0;
    *added = buffer;
    return graph->plan.buffer_count - 1;
}

/* The channels from `first` on that one LOAD or STORE takes: those of a plane that have one spacing. */
static pxf_stage access_stage(pxf_graph *graph, int image, int first, int end)
{
    const pxf_image_desc *desc = &graph->plan.images[image].desc;
    pxf_channel lead = pxf_channel_of(desc, first);
    int buffer = add_buffer(graph, (pxf_view){.image = image, .plane = lead.buffer, .row_step = 1});
    pxf_stage stage = {.width = lead.width, .height = lead.height};
    for (int c = first; c < end; c++) {
        pxf_channel channel = pxf_channel_of(desc, c);
        if (channel.buffer != lead.buffer || channel.step != lead.step)
            break;
        channel.buffer = buffer;
        stage.channel[stage.outputs++] = channel;
    }
    return stage;
}

void pxf_graph_load(pxf_graph *graph, int image, pxf_value *values)
{
    if (graph->status != PXF_OK)
        return;
    const pxf_format_info *format = pxf_format_describe(graph->plan.images[image].desc.format);
    for (int c = 0, end = format->channels - format->padding; c < end;) {
        pxf_stage load = access_stage(graph, image, c, end);
        load.shape = PXF_SHAPE_LOAD;
        int index = pxf_graph_append(graph, &load);
        for (int i = 0; i < load.outputs; i++)
            values[c++] = PXF_VALUE(index, i);
    }
}

void pxf_graph_store(pxf_graph *graph, int image, const pxf_value *values)
{
    if (graph->status != PXF_OK)
        return;
    const pxf_format_info *format = pxf_format_describe(graph->plan.images[image].desc.format);
    for (int c = 0; c < format->channels;) {
        pxf_stage store = access_stage(graph, image, c, format->channels);
        store.shape = PXF_SHAPE_STORE;
        for (; store.inputs < store.outputs; store.inputs++)
            store.in[store.inputs] = values[c++];
        store.outputs = 0;
        pxf_graph_append(graph, &store);
    }
}

static int float_plane(pxf_graph *graph, int width, int height)
{
    pxf_image_desc desc = {.format = PXF_FORMAT_GRAYF32, .width = width, .height = height};
    return pxf_graph_image(graph, &(pxf_plan_image){.role = PXF_ROLE_TEMPORARY, .desc = desc});
}

/* Stores a value to a plane of floats, and returns the STORE. */
static pxf_stage *store_plane(pxf_graph *graph, int image, pxf_value value, const char *reason)
{
    pxf_graph_store(graph, image, &value);
    if (graph->status != PXF_OK)
        return NULL;
    pxf_stage *store = &graph->stages[graph->stage_count - 1];
    store->name = reason;
    return store;
}

void pxf_graph_value_size(const pxf_graph *graph, pxf_value value, int *width, int *height)
{
    const pxf_stage *stage = pxf_graph_stage(graph, value);
    *width = stage->width;
    *height = stage->height;
    if (pxf_shape_is_alone(stage->shape))
        pxf_graph_value_size(graph, stage->in[PXF_CHANNEL_OF(value)], width, height);
}

pxf_value pxf_graph_spill(pxf_graph *graph, pxf_value value, const char *reason)
{
    int width, height;
    if (graph->status != PXF_OK)
        return value;
    pxf_graph_value_size(graph, value, &width, &height);
    int image = float_plane(graph, width, height);
    store_plane(graph, image, value, reason);
    pxf_graph_load(graph, image, &value);
    return value;
}

/* Makes a LOAD or STORE cover part of what it did. */
static void narrow(pxf_graph *graph, pxf_stage *stage, pxf_box box, int row_step)
{
    pxf_view buffer = graph->plan.buffers[stage->channel[0].buffer];
    buffer.first_byte += (size_t)box.x * stage->channel[0].step * pxf_sample_bytes(stage->channel[0].sample);
    buffer.first_row += box.y * buffer.row_step;
    buffer.row_step *= row_step;
    int index = add_buffer(graph, buffer);
    for (int c = 0; c < PXF_MAX_CHANNELS; c++) {
        stage->channel[c].buffer = index;
        stage->width = stage->channel[c].width = box.width;
        stage->height = stage->channel[c].height = box.height;
    }
}

void pxf_graph_view(pxf_graph *graph, pxf_grid *grid, int x, int y, int width, int height, int row_step)
{
    int whole = -1, narrowed = 0;
    for (int i = 0; i < grid->count && graph->status == PXF_OK; i++) {
        pxf_value value = grid->values[i];
        if (pxf_graph_stage(graph, value)->shape != PXF_SHAPE_LOAD)
            value = pxf_graph_spill(graph, value, "the next stage takes part of the picture");
        if (graph->status == PXF_OK && PXF_STAGE_OF(value) != whole) {
            whole = PXF_STAGE_OF(value);
            pxf_stage load = graph->stages[whole];
            narrow(graph, &load, (pxf_box){x, y, width, height}, row_step);
            narrowed = pxf_graph_append(graph, &load);
        }
        grid->values[i] = PXF_VALUE(narrowed, PXF_CHANNEL_OF(value));
    }
    grid->width = width;
    grid->height = height;
}

void pxf_graph_weave(pxf_graph *graph, pxf_grid *grid, const pxf_grid fields[2])
{
    grid->width = fields[0].width;
    grid->height = fields[0].height + fields[1].height;
    grid->count = grid->channels = fields[0].channels;
    for (int c = 0; c < grid->channels; c++) {
        int image = float_plane(graph, grid->width, grid->height);
        for (int f = 0; f < 2; f++) {
            pxf_stage *store =
                store_plane(graph, image, fields[f].values[c], "the two fields are woven together");
            if (store)
                narrow(graph, store, (pxf_box){0, f, grid->width, fields[f].height}, 2);
        }
        pxf_graph_load(graph, image, &grid->values[c]);
    }
}

void pxf_graph_external(pxf_graph *graph, const pxf_external *external)
{
    pxf_external *added = GROW(graph, graph->externals, graph->external_count);
    if (!added)
        return;
    *added = *external;
    pxf_graph_append(graph, &(pxf_stage){.shape = PXF_SHAPE_EXTERNAL,
                                         .name = graph->name,
                                         .time = graph->time,
                                         .constants = {graph->external_count - 1}});
}

void pxf_plan_free(pxf_plan *plan)
{
    for (int i = 0; i < plan->pass_count; i++)
        for (int p = 0; p < plan->passes[i].part_count; p++)
            free(plan->passes[i].parts[p].stages);
    for (int i = 0; i < plan->table_count; i++)
        free(plan->tables[i]);
    free(plan->tables);
    free(plan->passes);
    free(plan->buffers);
    free(plan->images);
    *plan = (pxf_plan){0};
}
