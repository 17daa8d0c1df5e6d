/* Routines: making a plan ready for the device, and running it. */
#include "api/chain.h"

#include <stdlib.h>
#include <string.h>

static void free_routine(pxf_context *context, pxf_routine *routine)
{
    if (!routine)
        return;
    for (int i = 0; routine->prepared && i < routine->plan.pass_count; i++)
        if (routine->prepared[i])
            context->device->ops->discard(context->device, routine->prepared[i]);
    pxf_plan_free(&routine->plan);
    free(routine->prepared);
    free(routine->bindings);
    free(routine->images);
    free(routine);
}

void pxf_routines_clear(pxf_context *context, pxf_runner *runner)
{
    for (int i = 0; i < PXF_ROUTINES; i++) {
        free_routine(context, runner->routines[i]);
        runner->routines[i] = NULL;
    }
}

/* Fills in the weights of the user's separable filters. */
static pxf_status weigh(pxf_device *device, const pxf_part *part)
{
    for (const pxf_stage *stage = part->stages; stage < part->stages + part->stage_count; stage++) {
        if (stage->shape != PXF_SHAPE_SEPARABLE || !stage->formula)
            continue;
        PXF_TRY(device->ops->weigh(device, stage, stage->table));
        double total = 0;
        for (int i = 0; i < stage->table_size; i++)
            total += stage->table[i];
        if (!isfinite(total) || total == 0)
            return pxf_fail(PXF_ERROR_CHAIN, "%s: its weights sum to %g", stage->name, total);
        for (int i = 0; i < stage->table_size; i++)
            stage->table[i] = (float)(stage->table[i] / total);
    }
    return PXF_OK;
}

static pxf_status make_routine(pxf_context *context, const pxf_script *script, pxf_routine *routine)
{
    pxf_device *device = context->device;
    pxf_plan *plan = &routine->plan;
    PXF_TRY(pxf_script_plan(script, &routine->request, device->ops, plan));
    routine->prepared = calloc((size_t)plan->pass_count, sizeof *routine->prepared);
    routine->bindings = calloc((size_t)plan->buffer_count, sizeof *routine->bindings);
    routine->images = calloc((size_t)plan->image_count, sizeof *routine->images);
    if (!routine->prepared || !routine->bindings || !routine->images)
        return pxf_out_of_memory();
    for (int i = 0; i < plan->pass_count; i++) {
        const pxf_pass *pass = &plan->passes[i];
        for (int p = 0; p < pass->part_count; p++)
            PXF_TRY(weigh(device, &pass->parts[p]));
        if (!pass->external.run)
            PXF_TRY(device->ops->prepare(device, plan, pass, &routine->prepared[i]));
    }
    return PXF_OK;
}

static bool matches(const pxf_routine *routine, const pxf_request *request)
{
    size_t bytes = offsetof(pxf_request, inputs) + (size_t)request->count * sizeof(pxf_image_desc);
    return routine && memcmp(&routine->request, request, bytes) == 0;
}

pxf_status pxf_routine_get(pxf_context *context, pxf_runner *runner, const pxf_request *request,
                           pxf_routine **routine)
{
    pxf_routine **routines = runner->routines;
    int index = 0;
    while (index < PXF_ROUTINES - 1 && !matches(routines[index], request))
        index++;
    if (!matches(routines[index], request)) {
        pxf_routine *made = calloc(1, sizeof *made);
        if (!made)
            return pxf_out_of_memory();
        made->request = *request;
        pxf_status status = make_routine(context, &runner->script, made);
        free_routine(context, status == PXF_OK ? routines[index] : made);
        PXF_TRY(status);
        routines[index] = made;
    }
    *routine = routines[index];
    memmove(&routines[1], &routines[0], (size_t)index * sizeof *routines);
    routines[0] = *routine;
    return PXF_OK;
}

/* A batch's temporary is one tall image: each item has the same rows of it that one image would have. */
static pxf_status make_temporary(pxf_context *context, const pxf_plan_image *image, int items,
                                 pxf_pixels **pixels)
{
    enum { ROW_SAMPLES = 64 / sizeof(float) };
    if (image->tight)
        return pxf_pixels_create(context, &image->desc, pixels);
    ptrdiff_t pitch = (ptrdiff_t)(PXF_ROUND_UP(image->desc.width, ROW_SAMPLES) * sizeof(float));
    pxf_block block;
    PXF_TRY(pxf_pool_take(&context->pool, (size_t)pitch * image->desc.height * items, &block));
    pxf_status status =
        pxf_pixels_wrap(&image->desc, &(pxf_planes){{block.data}, {pitch}}, PXF_MEMORY_DEVICE, pixels);
    if (status == PXF_OK)
        (*pixels)->block = block;
    else
        pxf_pool_give(&context->pool, &block);
    return status;
}

static void bind(const pxf_routine *routine, const pxf_run *run, int item, pxf_binding *bindings)
{
    const pxf_plan *plan = &routine->plan;
    for (int b = 0; b < plan->buffer_count; b++) {
        const pxf_view *buffer = &plan->buffers[b];
        const pxf_plan_image *image = &plan->images[buffer->image];
        if (!routine->images[buffer->image])
            continue;
        const pxf_planes *planes = &routine->images[buffer->image]->planes;
        ptrdiff_t row = buffer->first_row;
        if (image->role == PXF_ROLE_TEMPORARY)
            row += (ptrdiff_t)item * image->desc.height;
        else if (run->sources)
            planes = image->role == PXF_ROLE_INPUT ? &run->sources[item] : &run->results[item];
        ptrdiff_t stride = planes->stride[buffer->plane];
        bindings[b] = (pxf_binding){(char *)planes->data[buffer->plane] + row * stride + buffer->first_byte,
                                    stride * buffer->row_step};
    }
}

static pxf_status find_state(pxf_context *context, pxf_runner *runner, int index, const pxf_stage *stage,
                             void **state)
{
    if (index == runner->memo_count && !PXF_APPEND(runner->memos, runner->memo_count))
        return PXF_ERROR_MEMORY;
    pxf_memo *memo = &runner->memos[index];
    if (memo->bytes != stage->state_bytes) {
        pxf_pool_give(&context->pool, &memo->block);
        memo->bytes = 0;
        PXF_TRY(pxf_pool_take(&context->pool, stage->state_bytes, &memo->block));
        PXF_TRY(context->device->ops->zero(context->device, memo->block.data, stage->state_bytes));
        memo->bytes = stage->state_bytes;
    }
    memo->noise_channels = stage->shape == PXF_SHAPE_TRANSFORM ? stage->outputs : 0;
    *state = memo->block.data;
    return PXF_OK;
}

static pxf_status run_external(pxf_context *context, const pxf_routine *routine, const pxf_pass *pass,
                               int frame)
{
    pxf_pixels *images[PXF_COUNT(pass->external.images)];
    for (int k = 0; k < pass->external.image_count; k++)
        images[k] = routine->images[pass->external.images[k]];
    return pass->external.run(context, pass->external.data, images, frame + pass->stage.time);
}

typedef struct progress {
    pxf_runner *runner;
    pxf_routine *routine;
    const pxf_run *run;
    pxf_binding *bindings;
    int memos;
} progress;

static pxf_status run_pass(pxf_context *context, progress *p, int index)
{
    pxf_device *device = context->device;
    const pxf_plan *plan = &p->routine->plan;
    const pxf_pass *pass = &plan->passes[index];
    int items = p->run->items;
    for (int i = 0; i < plan->image_count; i++)
        if (plan->images[i].role == PXF_ROLE_TEMPORARY && plan->images[i].first_pass == index)
            PXF_TRY(make_temporary(context, &plan->images[i], items, &p->routine->images[i]));
    if (pass->external.run)
        return run_external(context, p->routine, pass, p->runner->frame);

    for (int item = 0; item < items; item++)
        bind(p->routine, p->run, item, p->bindings + (ptrdiff_t)item * plan->buffer_count);
    pxf_work work = {.items = pass->alone ? 1 : items,
                     .buffer_count = plan->buffer_count,
                     .boxes = p->run->boxes,
                     .frame = p->runner->frame};
    if (pass->stage.state_bytes)
        PXF_TRY(find_state(context, p->runner, p->memos++, &pass->stage, &work.state));
    for (int item = 0; item < items; item += work.items) {
        work.buffers = p->bindings + (ptrdiff_t)item * plan->buffer_count;
        if (work.state && p->run->sources) /* a batch's items are no clip */
            PXF_TRY(device->ops->zero(device, work.state, pass->stage.state_bytes));
        context->launches++;
        PXF_TRY(device->ops->run(device, pass, p->routine->prepared[index], &work));
    }
    return PXF_OK;
}

pxf_status pxf_routine_run(pxf_context *context, pxf_runner *runner, pxf_routine *routine, const pxf_run *run)
{
    const pxf_plan *plan = &routine->plan;
    progress p = {runner, routine, run, routine->bindings, 0};
    if (run->items > 1 && !(p.bindings = calloc((size_t)run->items * plan->buffer_count, sizeof *p.bindings)))
        return pxf_out_of_memory();
    for (int i = 0; i < plan->image_count; i++) {
        const pxf_plan_image *image = &plan->images[i];
        routine->images[i] = image->role == PXF_ROLE_INPUT    ? run->now[image->time].inputs[image->input]
                             : image->role == PXF_ROLE_OUTPUT ? run->output
                                                              : NULL;
    }

    pxf_status status = PXF_OK;
    runner->running = true;
    for (int index = 0; index < plan->pass_count && status == PXF_OK; index++) {
        status = run_pass(context, &p, index);
        for (int i = 0; i < plan->image_count; i++)
            if (plan->images[i].role == PXF_ROLE_TEMPORARY &&
                (plan->images[i].last_pass == index || status != PXF_OK)) {
                pxf_object_release(context, routine->images[i]);
                routine->images[i] = NULL;
            }
    }
    runner->running = false;
    if (run->items > 1)
        free(p.bindings);
    return status;
}
