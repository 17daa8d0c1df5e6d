/* Cutting the graph: where two stages cannot share a pass, the values between them go through memory. */
#include "plan/graph.h"

#include <stdlib.h>

enum { MOST_STAGES = 64 };

/* What is known of each stage of the uncut graph. */
typedef struct note {
    bool live;
    int uses[PXF_MAX_CHANNELS], stores[PXF_MAX_CHANNELS]; /* its live readers, and those that are STOREs */
    pxf_value now[PXF_MAX_CHANNELS];                      /* its values in the cut graph */
    bool in_memory[PXF_MAX_CHANNELS];
    pxf_reach reach;
} note;

static void find_live(const pxf_graph *graph, note *notes, bool *image_read)
{
    for (int i = graph->stage_count - 1; i >= 0; i--) {
        const pxf_stage *stage = &graph->stages[i];
        if (stage->shape == PXF_SHAPE_STORE) {
            int image = pxf_graph_image_of(graph, stage);
            notes[i].live = image_read[image] || graph->plan.images[image].role == PXF_ROLE_OUTPUT;
        } else if (stage->shape == PXF_SHAPE_EXTERNAL) {
            const pxf_external *external = &graph->externals[stage->constants[0]];
            notes[i].live = true;
            for (int k = 0; k < external->image_count; k++)
                image_read[external->images[k]] = true;
        } else if (stage->shape == PXF_SHAPE_LOAD && notes[i].live) {
            image_read[pxf_graph_image_of(graph, stage)] = true;
        }
        for (int k = 0; k < stage->inputs && notes[i].live; k++) {
            note *input = &notes[PXF_STAGE_OF(stage->in[k])];
            input->live = true;
            input->uses[PXF_CHANNEL_OF(stage->in[k])]++;
            input->stores[PXF_CHANNEL_OF(stage->in[k])] += stage->shape == PXF_SHAPE_STORE;
        }
    }
}

static const char *reason_to_cut(const pxf_stage *stage, const pxf_reach *reach, pxf_why_cut *why_cut)
{
    if (stage->shape == PXF_SHAPE_STORE)
        return NULL;
    if (pxf_shape_is_alone(stage->shape))
        return "the next stage has a schedule of its own";
    if (reach->producer->shape == PXF_SHAPE_DOWNSAMPLE)
        return "the next stage is on the chroma's grid";
    if (reach->stages > MOST_STAGES)
        return "it holds as many stages as one pass can";
    return why_cut(stage, reach);
}

static void spill(pxf_graph *graph, note *producer, int channel, const char *reason)
{
    producer->now[channel] = pxf_graph_spill(graph, producer->now[channel], reason);
    producer->in_memory[channel] = true;
}

static pxf_reach reach_of(const pxf_stage *stage, const note *notes)
{
    pxf_reach reach = {.shapes = 1U << stage->shape, .stages = 1, .producer = stage};
    for (int k = 0; k < stage->inputs; k++) {
        const note *input = &notes[PXF_STAGE_OF(stage->in[k])];
        reach.shapes |= 1U << PXF_SHAPE_LOAD;
        if (input->in_memory[PXF_CHANNEL_OF(stage->in[k])])
            continue;
        reach.shapes |= input->reach.shapes;
        reach.halo_x = PXF_MAX(reach.halo_x, input->reach.halo_x);
        reach.halo_y = PXF_MAX(reach.halo_y, input->reach.halo_y);
        reach.spatial = PXF_MAX(reach.spatial, input->reach.spatial);
        if (k == 0 || PXF_STAGE_OF(stage->in[k]) != PXF_STAGE_OF(stage->in[k - 1]))
            reach.stages += input->reach.stages;
    }
    bool window = stage->shape == PXF_SHAPE_WINDOW, separable = stage->shape == PXF_SHAPE_SEPARABLE;
    reach.halo_x += window || (separable && stage->axis == 0) ? stage->radius : 0;
    reach.halo_y += window || (separable && stage->axis == 1) ? stage->radius : 0;
    reach.spatial +=
        window || separable || stage->shape == PXF_SHAPE_RESAMPLE || stage->shape == PXF_SHAPE_GATHER;
    return reach;
}

static void copy_stage(pxf_graph *graph, const pxf_stage *stage, note *notes, note *own, pxf_why_cut *why_cut)
{
    pxf_stage copy = *stage;
    for (int k = 0; k < stage->inputs; k++) {
        note *input = &notes[PXF_STAGE_OF(stage->in[k])];
        int channel = PXF_CHANNEL_OF(stage->in[k]);
        const char *reason = input->in_memory[channel] ? NULL : reason_to_cut(stage, &input->reach, why_cut);
        if (reason)
            spill(graph, input, channel, reason);
        copy.in[k] = input->now[channel];
    }
    own->reach = reach_of(stage, notes);
    int index = pxf_graph_append(graph, &copy);
    for (int c = 0; c < stage->outputs; c++) {
        own->now[c] = PXF_VALUE(index, c);
        own->in_memory[c] = stage->shape == PXF_SHAPE_LOAD;
        /* A stage that is alone writes each output once: to the image that wants it, if that is its only use.
         */
        if (pxf_shape_is_alone(stage->shape) && (own->uses[c] != 1 || own->stores[c] != 1))
            spill(graph, own, c, "this stage has a schedule of its own");
    }
}

static pxf_status cut(pxf_graph *graph, pxf_why_cut *why_cut)
{
    pxf_stage *uncut = graph->stages;
    int count = graph->stage_count;
    note *notes = calloc((size_t)count, sizeof *notes);
    bool *image_read = calloc((size_t)graph->plan.image_count, sizeof *image_read);
    if (notes && image_read) {
        find_live(graph, notes, image_read);
        graph->stages = NULL;
        graph->stage_count = 0;
        for (int i = 0; i < count && graph->status == PXF_OK; i++)
            if (notes[i].live)
                copy_stage(graph, &uncut[i], notes, &notes[i], why_cut);
        free(uncut);
    } else {
        graph->status = pxf_out_of_memory();
    }
    free(image_read);
    free(notes);
    return graph->status;
}

pxf_status pxf_graph_finish(pxf_graph *graph, pxf_why_cut *why_cut, pxf_plan *plan)
{
    pxf_status status = graph->status;
    if (status == PXF_OK)
        status = cut(graph, why_cut);
    if (status == PXF_OK)
        status = pxf_graph_group(graph);
    if (status != PXF_OK)
        pxf_plan_free(&graph->plan);
    *plan = graph->plan;
    free(graph->stages);
    free(graph->externals);
    *graph = (pxf_graph){0};
    return status;
}
