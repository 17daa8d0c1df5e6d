/* Steps to a plan: each filter adds its stages to one graph. */
#include "chain/chain.h"
#include "filters/geometry.h"

typedef struct builder {
    const pxf_script *script;
    const pxf_request *request;
    pxf_graph graph;
    bool blamed;
} builder;

/* Where the builder is: before step `index` of `steps`, for the frame at `time`. */
typedef struct scope {
    union { /* first, so that a callback can find the rest */
        pxf_call call;
        pxf_external_call external;
    };
    builder *builder;
    const struct scope *parent; /* of steps in brackets */
    const pxf_steps *steps;
    int index, time;
    const pxf_frame *frame; /* the step's input */
} scope;

static pxf_frame build_steps(builder *b, const scope *parent, const pxf_steps *steps, int count, int time);

static pxf_frame build_input(builder *b, int index, int time)
{
    const pxf_request *request = b->request;
    if (index < 0 || index >= request->count) {
        if (b->graph.status == PXF_OK)
            b->graph.status = pxf_fail(PXF_ERROR_CHAIN, "the chain reads in%d, but has %d input%s", index,
                                       request->count, request->count == 1 ? "" : "s");
        index = 0;
    }
    pxf_plan_image image = {
        .role = PXF_ROLE_INPUT, .desc = request->inputs[index], .input = index, .time = time};
    pxf_frame frame = pxf_frame_load(&b->graph, pxf_graph_image(&b->graph, &image));
    if (index == 0 && request->box.width && !request->boxed)
        pxf_frame_crop(&b->graph, &frame, request->box);
    return frame;
}

/* The input of the step at `s`, at any time. */
static pxf_frame frame_before(const scope *s, int time)
{
    return time == s->time ? *s->frame : build_steps(s->builder, s->parent, s->steps, s->index, time);
}

static pxf_frame image_option(const pxf_call *call, int option)
{
    const scope *s = (const scope *)call;
    const pxf_steps *steps = &s->steps->items[s->index].images[option];
    return build_steps(s->builder, s, steps, steps->count, s->time);
}

static bool neighbour(const pxf_call *call, int offset, pxf_frame *frame)
{
    const scope *s = (const scope *)call;
    int time = s->time + offset;
    if (time < -s->builder->request->before || time > s->builder->request->after ||
        call->graph->status != PXF_OK)
        return false;
    *frame = frame_before(s, time);
    return true;
}

static pxf_frame external_input(const pxf_external_call *call, int index)
{
    const scope *s = (const scope *)call;
    return build_input(s->builder, index, s->time);
}

static void build_step(scope *s, pxf_frame *frame)
{
    builder *b = s->builder;
    const pxf_step *step = &s->steps->items[s->index];
    const pxf_frame before = *frame;
    int at = step->at;
    pxf_status status;
    s->frame = &before;
    b->graph.name = step->name;
    if (step->filter) {
        s->call = (pxf_call){.graph = &b->graph,
                             .filter = step->filter,
                             .options = step->options,
                             .arguments = step->arguments,
                             .boxed = b->request->boxed && !s->parent && s->index == 0,
                             .box = b->request->box,
                             .image = image_option,
                             .neighbour = neighbour};
        status = step->filter->build(&s->call, frame);
    } else {
        s->external = (pxf_external_call){b->script->context, &b->graph, step->bound, &at, external_input};
        status = b->script->external->build(&s->external, frame);
    }
    s->frame = NULL;
    pxf_layout layout;
    if (pxf_graph_check(&b->graph, status))
        pxf_graph_check(&b->graph, pxf_image_layout(&frame->desc, &layout));
    if (b->graph.status != PXF_OK && !b->blamed) {
        pxf_script_blame(b->script, at, b->graph.status);
        b->blamed = true;
    }
}

static pxf_frame build_steps(builder *b, const scope *parent, const pxf_steps *steps, int count, int time)
{
    const char *outer_name = b->graph.name;
    int outer_time = b->graph.time;
    b->graph.time = time;
    pxf_frame frame = steps->input < 0 && parent ? frame_before(parent, time)
                                                 : build_input(b, PXF_MAX(steps->input, 0), time);
    scope s = {.builder = b, .parent = parent, .steps = steps, .time = time};
    for (; s.index < count && b->graph.status == PXF_OK; s.index++)
        build_step(&s, &frame);
    b->graph.name = outer_name;
    b->graph.time = outer_time;
    return frame;
}

bool pxf_script_takes_boxes(const pxf_script *script)
{
    const pxf_step *step = script->steps.count && script->steps.input <= 0 ? script->steps.items : NULL;
    if (!step || !step->filter || !step->filter->takes_boxes || !step->filter->takes_boxes(step->options))
        return false;
    /* A later stage that reads the source again would see all of it. */
    for (int i = 1; (step = pxf_script_step(script, i)); i++) {
        if (!step->filter)
            return false;
        for (int k = 0; k < step->filter->info.option_count; k++)
            if (step->filter->info.options[k].kind == PXF_OPTION_IMAGE && step->images[k].input >= 0)
                return false;
    }
    return true;
}

/* The frame as the caller's image wants it. */
static pxf_status fit_output(pxf_graph *graph, pxf_frame *frame, const pxf_image_desc *wanted)
{
    pxf_image_desc *desc = &frame->desc;
    if (wanted->width != desc->width || wanted->height != desc->height)
        return pxf_fail(PXF_ERROR_ARGUMENT, "the chain makes %dx%d pixels, but the destination has %dx%d",
                        desc->width, desc->height, wanted->width, wanted->height);
    pxf_frame_set_transfer(graph, frame, wanted->transfer);
    pxf_frame_set_format(frame, wanted->format);
    desc->bits = wanted->bits;
    desc->alpha = wanted->alpha;
    desc->matrix = wanted->matrix ? wanted->matrix : desc->matrix;
    desc->range = wanted->range ? wanted->range : desc->range;
    desc->siting = wanted->siting ? wanted->siting : desc->siting;
    return PXF_OK;
}

pxf_status pxf_script_plan(const pxf_script *script, const pxf_request *request, const pxf_device_ops *device,
                           pxf_plan *plan)
{
    pxf_layout layout;
    for (int i = 0; i < request->count; i++)
        PXF_TRY(pxf_image_layout(&request->inputs[i], &layout));
    if (request->output.format)
        PXF_TRY(pxf_image_layout(&request->output, &layout));

    builder b = {.script = script,
                 .request = request,
                 .graph = {.name = "format", .fuses_selections = device->fuses_selections}};
    pxf_frame frame = build_steps(&b, NULL, &script->steps, script->steps.count, 0);
    if (b.graph.status == PXF_OK && request->output.format)
        pxf_graph_check(&b.graph, fit_output(&b.graph, &frame, &request->output));
    if (b.graph.status == PXF_OK) {
        b.graph.plan.output = frame.desc;
        int output =
            pxf_graph_image(&b.graph, &(pxf_plan_image){.role = PXF_ROLE_OUTPUT, .desc = frame.desc});
        pxf_frame_store(&b.graph, frame, output);
    }
    return pxf_graph_finish(&b.graph, device->why_cut, plan);
}
