/* Planning and running a stage. Planning rehearses the launch over images that have no memory, so that wrong
 * arguments are refused before anything runs. */
#include "raw/stage.h"

#include "module/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TEXTURES = 64, LARGEST_VECTOR = 32 };

#define BIT(picture) (1U << (picture))

/* A file-scope texture that the stage binds. */
typedef struct binding {
    int variable;
    int picture;
    pxf_view_desc desc;
} binding;

/* What a plan keeps of a stage. */
typedef struct planned {
    const pxf_raw_stage *stage;
    const pxf_edition *edition; /* in which the bindings were found */
    pxf_image_desc descs[PXF_PICTURES];
    int slots[PXF_PICTURES]; /* among the external's images, or -1 */
    int result;              /* the picture that goes on */
    int binding_count;
    binding bindings[];
} planned;

/* One run of a stage, or its rehearsal. */
typedef struct performance {
    pxf_context *context;
    const planned *plan;
    bool rehearsal;
    pxf_pixels *pictures[PXF_PICTURES];
    pxf_surroundings around;
    int view_count;
    pxf_raw_view *views[PXF_MAX_PARAMETERS + MOST_TEXTURES];
    char vectors[PXF_MAX_PARAMETERS][LARGEST_VECTOR];
    pxf_raw_call call;
} performance;

static void begin(performance *it, pxf_context *context, const planned *plan, int frame, bool rehearsal)
{
    it->context = context;
    it->plan = plan;
    it->rehearsal = rehearsal;
    it->view_count = 0;
    it->around = (pxf_surroundings){.frame = frame, .at = -1};
    for (int p = 0; p < PXF_PICTURES; p++)
        it->around.pictures[p] = plan->descs[p].format ? &plan->descs[p] : NULL;
}

static void end(performance *it)
{
    for (int i = 0; i < it->view_count; i++)
        pxf_object_release(it->context, it->views[i]);
}

static pxf_status make_view(performance *it, int picture, const pxf_view_desc *desc, pxf_raw_view **view)
{
    if (!it->rehearsal)
        PXF_TRY(pxf_view_create(it->context, it->pictures[picture], desc, false, view));
    else if ((*view = pxf_object_create(&pxf_texture_class, sizeof **view)))
        (*view)->desc = *desc;
    else
        return PXF_ERROR_MEMORY;
    it->views[it->view_count++] = *view;
    return pxf_view_check(desc);
}

static pxf_status give_view(performance *it, const pxf_sampling *sampling, pxf_argument *argument)
{
    pxf_view_desc desc = {.options = sampling->options, .surface = sampling->picture > PXF_PICTURE_SRC};
    pxf_raw_view *view;
    PXF_TRY(pxf_view_describe_plane(&it->plan->descs[sampling->picture], &desc));
    PXF_TRY(make_view(it, sampling->picture, &desc, &view));
    *argument =
        (pxf_argument){desc.surface ? PXF_ARGUMENT_SURFACE : PXF_ARGUMENT_TEXTURE, {.pointer = view}, 0};
    return PXF_OK;
}

static pxf_status give_buffer(performance *it, const pxf_operand *operand, pxf_argument *argument)
{
    static const pxf_raw_buffer none = {0};
    struct pxf_shelved *shelved = &it->plan->stage->shelf->items[operand->shelved];
    const pxf_expression *size = operand->expression->count == 2 ? &operand->expression->items[1] : NULL;
    double bytes = 0;
    if (size)
        PXF_TRY(pxf_raw_evaluate(size, &it->around, &bytes));
    if (size && (bytes < 1 || bytes > 0x1p40 || bytes != floor(bytes)))
        return pxf_fail(PXF_ERROR_CHAIN, "a buffer takes a whole number of bytes, from 1 to 2^40, not %g",
                        bytes);
    if (size == shelved->size && !it->rehearsal) {
        if (!shelved->buffer || shelved->buffer->bytes != (size_t)bytes) {
            pxf_object_release(it->context, shelved->buffer);
            shelved->buffer = NULL;
            PXF_TRY(pxf_raw_buffer_create(it->context, (size_t)bytes, &shelved->buffer));
        }
        PXF_TRY(
            it->context->device->ops->zero(it->context->device, shelved->buffer->block.data, (size_t)bytes));
    }
    if (!it->rehearsal && (!shelved->buffer || (size && shelved->buffer->bytes != (size_t)bytes)))
        return pxf_fail(PXF_ERROR_CHAIN, "the buffer '%s' is used before it is made, or with two sizes",
                        shelved->name);
    *argument = (pxf_argument){PXF_ARGUMENT_BUFFER, {.pointer = it->rehearsal ? &none : shelved->buffer}, 0};
    return PXF_OK;
}

static pxf_status give_number(performance *it, const pxf_expression *expression, pxf_argument *argument)
{
    double value;
    PXF_TRY(pxf_raw_evaluate(expression, &it->around, &value));
    *argument = pxf_number_from(value, pxf_raw_is_real(expression));
    return PXF_OK;
}

/* `(1, 2)` for a float2 or an int2. */
static pxf_status give_vector(performance *it, int index, const pxf_expression *list, pxf_argument *argument)
{
    const pxf_type *type = &it->call.kernel->signature->parameters[index].type;
    size_t bytes = (size_t)type->element_bytes;
    if (type->kind != PXF_PARAMETER_STRUCT || !bytes || type->lanes != list->count)
        return pxf_raw_refuse(&it->call, index, "it cannot take a list of %d numbers", list->count);
    for (int i = 0; i < list->count; i++) {
        PXF_TRY(give_number(it, &list->items[i], argument));
        const char *loss =
            pxf_number_store(argument, type->element, bytes, it->vectors[index] + (size_t)i * bytes);
        if (loss)
            return pxf_raw_refuse(&it->call, index, "%.17g %s", pxf_number_value(argument), loss);
    }
    *argument = pxf_arg_bytes(it->vectors[index], bytes * (size_t)list->count);
    return PXF_OK;
}

static pxf_status give_argument(performance *it, int index)
{
    const pxf_operand *operand = &it->plan->stage->operands[index];
    pxf_argument *argument = &it->call.arguments[index];
    it->around.at = operand->expression->at;
    switch (operand->kind) {
    case PXF_OPERAND_NUMBER:
        return give_number(it, operand->expression, argument);
    case PXF_OPERAND_VECTOR:
        return give_vector(it, index, operand->expression, argument);
    case PXF_OPERAND_VIEW:
        return give_view(it, &operand->sampling, argument);
    case PXF_OPERAND_BUFFER:
        return give_buffer(it, operand, argument);
    case PXF_OPERAND_IMAGE:
        *argument = (pxf_argument){PXF_ARGUMENT_IMAGE,
                                   {.pointer = it->pictures[operand->sampling.picture]},
                                   (size_t)operand->sampling.options.plane};
        return PXF_OK;
    default:
        *argument = pxf_arg_pointer(NULL);
        return PXF_OK;
    }
}

static pxf_status fill_call(performance *it)
{
    const pxf_raw_stage *stage = it->plan->stage;
    pxf_raw_call *call = &it->call;
    call->kernel = stage->kernel;
    call->count = stage->count;
    call->frame = it->pictures[it->plan->result];
    call->launch = (pxf_launch){0};
    for (int i = 0; i < stage->count; i++)
        PXF_TRY(give_argument(it, i));
    PXF_TRY(pxf_raw_evaluate_sizes(stage->keyed[PXF_KEY_BLOCK], &it->around, 1, 3, call->launch.block));
    PXF_TRY(pxf_raw_evaluate_sizes(stage->keyed[PXF_KEY_GRID], &it->around, 1, 3, call->launch.grid));
    return pxf_raw_evaluate_sizes(stage->keyed[PXF_KEY_SHARED], &it->around, 0, 1,
                                  &call->launch.shared_bytes);
}

/* A later edition may have put the variable elsewhere among its own. */
static int find_variable(const planned *plan, const binding *bound)
{
    const pxf_symbol *id = &plan->edition->code.interface.variables[bound->variable].id;
    const pxf_interface *now = pxf_raw_interface(plan->stage->kernel->module);
    for (int i = 0; i < now->variable_count; i++)
        if (now->variables[i].id.unit == id->unit && strcmp(now->variables[i].id.name, id->name) == 0)
            return i;
    return -1;
}

static pxf_status bind_textures(performance *it)
{
    const pxf_raw_module *module = it->plan->stage->kernel->module;
    for (const binding *bound = it->plan->bindings; bound < it->plan->bindings + it->plan->binding_count;
         bound++) {
        int index = find_variable(it->plan, bound);
        pxf_raw_view *view;
        void *pointer;
        if (index < 0 || module->edition->variables[index].bound)
            continue;
        PXF_TRY(make_view(it, bound->picture, &bound->desc, &view));
        PXF_TRY(pxf_view_fill(it->context, view));
        PXF_TRY(pxf_raw_locate(module->cuda, module->edition, index, &pointer));
        PXF_TRY(pxf_raw_store(module->cuda, pointer, &view->handle, sizeof view->handle));
    }
    return PXF_OK;
}

static pxf_status run_kernel(performance *it)
{
    PXF_TRY(fill_call(it));
    PXF_TRY(bind_textures(it));
    return pxf_raw_launch(it->context, &it->call);
}

static pxf_status run_callback(performance *it)
{
    const pxf_raw_stage *stage = it->plan->stage;
    const pxf_device *device = it->context->device;
    double numbers[PXF_MAX_PARAMETERS];
    for (int i = 0; i < stage->count; i++)
        PXF_TRY(pxf_raw_evaluate(stage->operands[i].expression, &it->around, &numbers[i]));
    pxf_pixels *dst = it->pictures[it->plan->result],
               *src = it->plan->result == PXF_PICTURE_IMG ? dst : it->pictures[PXF_PICTURE_SRC],
               *tight = NULL;
    if (!pxf_raw_is_tight(src))
        PXF_TRY(pxf_pixels_clone(it->context, src, &tight));
    pxf_callback_frame frame = {src->desc,
                                dst->desc,
                                (tight ? tight : src)->planes,
                                dst->planes,
                                device->host_memory || device->cuda->driver.emulator,
                                device->cuda_stream,
                                it->around.frame,
                                stage->count,
                                numbers};
    pxf_status status = stage->callback->call(stage->callback->user, &frame);
    pxf_object_release(it->context, tight);
    if (status == PXF_OK)
        return PXF_OK;
    return pxf_fail(status > PXF_END ? status : PXF_ERROR_ARGUMENT, "%s: %s", stage->callback->name,
                    status > PXF_END ? pxf_error_message() : "a callback must return PXF_OK or an error");
}

static pxf_status run(pxf_context *context, void *data, pxf_pixels *const *images, int frame)
{
    const planned *plan = data;
    performance it;
    begin(&it, context, plan, frame, false);
    for (int p = 0; p < PXF_PICTURES; p++)
        it.pictures[p] = plan->slots[p] < 0 ? NULL : images[plan->slots[p]];
    const pxf_pixels *dst = it.pictures[PXF_PICTURE_DST];
    if (dst)
        PXF_TRY(context->device->ops->zero(context->device, dst->planes.data[0], dst->layout.bytes));
    pxf_status status = plan->stage->kernel ? run_kernel(&it) : run_callback(&it);
    end(&it);
    return status;
}

static pxf_status rehearse(const pxf_external_call *call, const planned *plan)
{
    pxf_pixels empty[PXF_PICTURES] = {0};
    performance it;
    begin(&it, call->context, plan, 0, true);
    for (int p = 0; p < PXF_PICTURES; p++) {
        it.pictures[p] = &empty[p];
        empty[p].desc = plan->descs[p];
        if (plan->descs[p].format)
            PXF_TRY(pxf_image_layout(&plan->descs[p], &empty[p].layout));
    }
    pxf_status status = fill_call(&it);
    if (status == PXF_OK) {
        status = pxf_raw_check(call->context, &it.call);
        it.around.at = it.call.faulty < 0 ? -1 : plan->stage->operands[it.call.faulty].expression->at;
    }
    if (status != PXF_OK && it.around.at >= 0)
        *call->at = it.around.at;
    end(&it);
    return status;
}

/* Of a file-scope texture, or of a variable that was set to one. */
static bool find_source(const pxf_edition *edition, int index, pxf_sampling *source)
{
    const pxf_raw_variable *state = &edition->variables[index];
    *source = state->has_source ? state->source : (pxf_sampling){.picture = PXF_PICTURE_SRC};
    return state->has_source ||
           (!state->bound && edition->code.interface.variables[index].type.kind == PXF_PARAMETER_TEXTURE);
}

static pxf_status describe_picture(const pxf_external_call *call, planned *plan, pxf_frame *frames,
                                   int picture)
{
    if (picture < PXF_PICTURE_SRC && !plan->descs[picture].format) {
        frames[picture] = call->input(call, picture);
        plan->descs[picture] = frames[picture].desc;
    }
    return call->graph->status;
}

/* Every texture that can be bound is, since a macro may hide a use. One that cannot is refused if it is seen
 * to be used. */
static pxf_status plan_textures(const pxf_external_call *call, planned *plan, pxf_frame *frames,
                                unsigned *pictures)
{
    const pxf_interface *interface = &plan->edition->code.interface;
    for (int i = 0; i < interface->variable_count; i++) {
        const pxf_variable *variable = &interface->variables[i];
        pxf_sampling source;
        if (!find_source(plan->edition, i, &source))
            continue;
        PXF_TRY(describe_picture(call, plan, frames, source.picture));
        pxf_view_desc desc = {.options = source.options};
        pxf_status status = pxf_view_describe_plane(&plan->descs[source.picture], &desc);
        if (status == PXF_OK && (status = pxf_raw_suit_variable(variable, &desc)) == PXF_OK)
            status = pxf_view_check(&desc);
        if (status != PXF_OK && (!variable->users || pxf_raw_uses(plan->stage->kernel, variable)))
            return status;
        if (status == PXF_OK && plan->binding_count == MOST_TEXTURES)
            return pxf_fail(PXF_ERROR_LIMIT, "a chain binds at most %d textures of a module", MOST_TEXTURES);
        if (status == PXF_OK) {
            plan->bindings[plan->binding_count++] = (binding){i, source.picture, desc};
            *pictures |= BIT(source.picture);
        }
    }
    return PXF_OK;
}

static pxf_status describe_dst(const pxf_external_call *call, planned *plan, pxf_frame dst)
{
    const pxf_expression *asked = plan->stage->keyed[PXF_KEY_SIZE];
    pxf_surroundings around = {0};
    unsigned size[2] = {(unsigned)dst.desc.width, asked ? 0 : (unsigned)dst.desc.height};
    for (int p = 0; p < PXF_PICTURES; p++)
        around.pictures[p] = plan->descs[p].format ? &plan->descs[p] : NULL;
    pxf_status status = pxf_raw_evaluate_sizes(asked, &around, 1, 2, size);
    if (status == PXF_OK && !size[1])
        status = pxf_fail(PXF_ERROR_CHAIN, "size takes (width, height)");
    if (status != PXF_OK) {
        *call->at = around.at;
        return status;
    }
    if (plan->stage->format)
        pxf_frame_set_format(&dst, plan->stage->format);
    dst.desc.width = (int)size[0];
    dst.desc.height = (int)size[1];
    plan->descs[PXF_PICTURE_DST] = dst.desc;
    return pxf_image_layout(&dst.desc, &(pxf_layout){0});
}

static pxf_status add_external(pxf_graph *graph, planned *plan, const pxf_frame *frames, unsigned pictures,
                               pxf_frame *result)
{
    pxf_external external = {.run = run, .data = plan};
    for (int p = 0; p < PXF_PICTURES; p++) {
        plan->slots[p] = pictures & BIT(p) ? external.image_count : -1;
        if (plan->slots[p] < 0)
            continue;
        if (external.image_count == PXF_COUNT(external.images))
            return pxf_fail(PXF_ERROR_LIMIT, "a stage takes at most %d images", external.image_count);
        external.writes |= (unsigned)(p > PXF_PICTURE_SRC) << external.image_count;
        external.images[external.image_count++] =
            p == PXF_PICTURE_DST ? pxf_graph_image(graph, &(pxf_plan_image){.role = PXF_ROLE_TEMPORARY,
                                                                            .desc = plan->descs[p],
                                                                            .tight = true})
                                 : pxf_frame_to_image(graph, &frames[p], p == PXF_PICTURE_IMG);
    }
    PXF_TRY(graph->status);
    pxf_graph_external(graph, &external);
    *result = pxf_frame_load(graph, external.images[plan->slots[plan->result]]);
    return graph->status;
}

static pxf_status build(const pxf_external_call *call, pxf_frame *frame)
{
    const pxf_raw_stage *stage = call->bound;
    const pxf_edition *edition = stage->kernel ? stage->kernel->module->edition : NULL;
    size_t bytes = sizeof(planned) + (edition && edition->has_textures ? MOST_TEXTURES : 0) * sizeof(binding);
    planned *plan = (planned *)pxf_graph_table(call->graph, PXF_DIVIDE_UP(bytes, sizeof(float)));
    if (!plan)
        return call->graph->status;
    plan->stage = stage;
    plan->edition = edition;
    unsigned pictures = stage->pictures;
    plan->result = pictures & BIT(PXF_PICTURE_DST)   ? PXF_PICTURE_DST
                   : pictures & BIT(PXF_PICTURE_IMG) ? PXF_PICTURE_IMG
                                                     : PXF_PICTURE_SRC;

    pxf_frame frames[PXF_PICTURES];
    frames[PXF_PICTURE_SRC] = frames[PXF_PICTURE_IMG] = *frame;
    plan->descs[PXF_PICTURE_SRC] = plan->descs[PXF_PICTURE_IMG] = frame->desc;
    for (int p = 0; p < PXF_PICTURE_SRC; p++)
        if ((pictures | stage->measured) & BIT(p))
            PXF_TRY(describe_picture(call, plan, frames, p));
    PXF_TRY(describe_dst(call, plan, *frame));
    if (edition && edition->has_textures)
        PXF_TRY(plan_textures(call, plan, frames, &pictures));
    if (stage->kernel)
        PXF_TRY(rehearse(call, plan));
    return add_external(call->graph, plan, frames, pictures | BIT(plan->result), frame);
}

const pxf_external_ops pxf_raw_stages = {pxf_raw_stage_exists, pxf_raw_stage_bind, pxf_raw_stage_release,
                                         build};
