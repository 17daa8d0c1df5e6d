/* Grouping a cut graph into passes. A stage's level is how many trips through memory lie behind it; the
 * STOREs of one level can run together, and those that share stages must. */
#include "plan/graph.h"

#include "core/text.h"

#include <stdlib.h>

typedef struct note {
    int level;
    bool done; /* a STORE that is in a pass */
    int copy;  /* while a part is collected: its index there, or -1 */
} note;

typedef struct grouper {
    pxf_graph *graph;
    note *notes;
    int levels;
} grouper;

static pxf_status find_levels(grouper *g)
{
    const pxf_graph *graph = g->graph;
    int *ready =
        calloc((size_t)graph->plan.image_count, sizeof *ready); /* the first level that may read each */
    if (!ready)
        return pxf_out_of_memory();
    for (int i = 0, after_external = 0; i < graph->stage_count; i++) {
        const pxf_stage *stage = &graph->stages[i];
        note *own = &g->notes[i];
        own->level = stage->shape == PXF_SHAPE_LOAD ? ready[pxf_graph_image_of(graph, stage)] : 0;
        for (int k = 0; k < stage->inputs; k++) {
            own->level = PXF_MAX(own->level, g->notes[PXF_STAGE_OF(stage->in[k])].level);
        }
        if (stage->shape == PXF_SHAPE_STORE) {
            int *image = &ready[pxf_graph_image_of(graph, stage)];
            *image = PXF_MAX(*image, own->level + 1);
        } else if (stage->shape == PXF_SHAPE_EXTERNAL) {
            const pxf_external *external = &graph->externals[stage->constants[0]];
            own->level = after_external;
            for (int k = 0; k < external->image_count; k++)
                own->level = PXF_MAX(own->level, ready[external->images[k]]);
            after_external = own->level + 1;
            for (int k = 0; k < external->image_count; k++)
                if (external->writes >> k & 1)
                    ready[external->images[k]] = after_external;
        }
        g->levels = PXF_MAX(g->levels, own->level + 1);
    }
    free(ready);
    return PXF_OK;
}

static void use_image(pxf_plan *plan, int image)
{
    pxf_plan_image *used = &plan->images[image];
    used->last_pass = plan->pass_count - 1;
    if (used->first_pass < 0)
        used->first_pass = used->last_pass;
}

/* Moves the channels that stage `index` makes from their STOREs to its pass. */
static void claim_outputs(grouper *g, int index, pxf_pass *pass)
{
    pxf_graph *graph = g->graph;
    for (int i = index + 1; i < graph->stage_count; i++) {
        pxf_stage *store = &graph->stages[i];
        if (store->shape != PXF_SHAPE_STORE)
            continue;
        int kept = 0;
        for (int k = 0; k < store->inputs; k++) {
            if (PXF_STAGE_OF(store->in[k]) == index) {
                pass->out[PXF_CHANNEL_OF(store->in[k])] = store->channel[k];
                pass->reason = store->name ? store->name : pass->reason;
                use_image(&graph->plan, graph->plan.buffers[store->channel[k].buffer].image);
            } else {
                store->in[kept] = store->in[k];
                store->channel[kept++] = store->channel[k];
            }
        }
        store->inputs = kept;
        g->notes[i].done |= kept == 0;
    }
}

static pxf_status add_alone(grouper *g, int index)
{
    pxf_graph *graph = g->graph;
    pxf_pass *pass = PXF_APPEND(graph->plan.passes, graph->plan.pass_count);
    if (!pass)
        return PXF_ERROR_MEMORY;
    pass->alone = true;
    pass->stage = graph->stages[index];
    if (pass->stage.shape == PXF_SHAPE_EXTERNAL) {
        pass->external = graph->externals[pass->stage.constants[0]];
        pass->reason = "a raw kernel or a callback works on whole images";
        for (int k = 0; k < pass->external.image_count; k++)
            use_image(&graph->plan, pass->external.images[k]);
    }
    for (int k = 0; k < pass->stage.inputs; k++) {
        const pxf_stage *load = pxf_graph_stage(graph, pass->stage.in[k]);
        pass->in[k] = load->channel[PXF_CHANNEL_OF(pass->stage.in[k])];
        use_image(&graph->plan, pxf_graph_image_of(graph, load));
    }
    claim_outputs(g, index, pass);
    return PXF_OK;
}

/* The stage whose grid a STORE's part covers. */
static const pxf_stage *grid_of(const pxf_graph *graph, const pxf_stage *store)
{
    const pxf_stage *producer = pxf_graph_stage(graph, store->in[0]);
    return producer->shape == PXF_SHAPE_DOWNSAMPLE ? pxf_graph_stage(graph, producer->in[0]) : store;
}

static void mark(grouper *g, int index)
{
    const pxf_stage *stage = &g->graph->stages[index];
    if (g->notes[index].copy >= 0)
        return;
    g->notes[index].copy = 0;
    for (int k = 0; k < stage->inputs; k++)
        mark(g, PXF_STAGE_OF(stage->in[k]));
}

static bool touches_marked(const grouper *g, int index)
{
    const pxf_stage *stage = &g->graph->stages[index];
    bool found = g->notes[index].copy >= 0;
    for (int k = 0; k < stage->inputs && !found; k++)
        if (k == 0 || PXF_STAGE_OF(stage->in[k]) != PXF_STAGE_OF(stage->in[k - 1]))
            found = touches_marked(g, PXF_STAGE_OF(stage->in[k]));
    return found;
}

static bool is_pending(const grouper *g, int index, int level)
{
    return g->graph->stages[index].shape == PXF_SHAPE_STORE && !g->notes[index].done &&
           g->notes[index].level == level;
}

/* Marks the STORE `first`, those that belong with it, and all that they read. */
static void mark_part(grouper *g, int first)
{
    enum { MOST_STORES = 8 };
    const pxf_graph *graph = g->graph;
    const pxf_stage *grid = grid_of(graph, &graph->stages[first]);
    for (int i = 0; i < graph->stage_count; i++)
        g->notes[i].copy = -1;
    for (int i = first, stores = 0; i < graph->stage_count && stores < MOST_STORES; i++) {
        if (!is_pending(g, i, g->notes[first].level))
            continue;
        const pxf_stage *other = grid_of(graph, &graph->stages[i]);
        bool alike = other->width == grid->width && other->height == grid->height;
        if (i == first || (alike && touches_marked(g, i))) {
            mark(g, i);
            g->notes[i].done = true;
            stores++;
        }
    }
}

static pxf_status add_part(grouper *g, int first, pxf_pass *pass)
{
    pxf_graph *graph = g->graph;
    const pxf_stage *grid = grid_of(graph, &graph->stages[first]);
    pxf_part *part = &pass->parts[pass->part_count++];
    *part = (pxf_part){.width = grid->width, .height = grid->height};
    mark_part(g, first);
    for (int i = 0; i < graph->stage_count; i++) {
        if (g->notes[i].copy < 0)
            continue;
        g->notes[i].copy = part->stage_count;
        pxf_stage *stage = PXF_APPEND(part->stages, part->stage_count);
        if (!stage)
            return PXF_ERROR_MEMORY;
        *stage = graph->stages[i];
        for (int k = 0; k < stage->inputs; k++)
            stage->in[k] = PXF_VALUE(g->notes[PXF_STAGE_OF(stage->in[k])].copy, PXF_CHANNEL_OF(stage->in[k]));
        if (stage->shape == PXF_SHAPE_LOAD || stage->shape == PXF_SHAPE_STORE)
            use_image(&graph->plan, pxf_graph_image_of(graph, stage));
        if (stage->shape == PXF_SHAPE_STORE && stage->name)
            pass->reason = stage->name;
    }
    return PXF_OK;
}

static pxf_status add_level(grouper *g, int level)
{
    pxf_graph *graph = g->graph;
    for (int i = 0; i < graph->stage_count; i++)
        if (pxf_shape_is_alone(graph->stages[i].shape) && g->notes[i].level == level)
            PXF_TRY(add_alone(g, i));
    pxf_pass *pass = NULL;
    for (int i = 0; i < graph->stage_count; i++) {
        if (!is_pending(g, i, level))
            continue;
        if (!pass || pass->part_count == PXF_MAX_PARTS)
            pass = PXF_APPEND(graph->plan.passes, graph->plan.pass_count);
        if (!pass)
            return PXF_ERROR_MEMORY;
        PXF_TRY(add_part(g, i, pass));
    }
    return PXF_OK;
}

pxf_status pxf_graph_group(pxf_graph *graph)
{
    grouper g = {.graph = graph, .notes = calloc((size_t)graph->stage_count, sizeof *g.notes)};
    pxf_status status = g.notes ? find_levels(&g) : pxf_out_of_memory();
    for (int i = 0; i < graph->plan.image_count; i++)
        graph->plan.images[i].first_pass = graph->plan.images[i].last_pass = -1;
    for (int level = 0; level < g.levels && status == PXF_OK; level++)
        status = add_level(&g, level);
    free(g.notes);
    return status;
}
