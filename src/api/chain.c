/* The public calls that make, change and describe chains. */
#include "api/chain.h"

#include "cuda/pass.h"
#include "plan/explain.h"
#include "raw/stage.h"

#include <stdlib.h>

static void destroy(pxf_context *context, pxf_object *object)
{
    pxf_runner *runner = (pxf_runner *)object;
    pxf_runner_reset(context, runner, 0);
    pxf_routines_clear(context, runner);
    pxf_script_free(&runner->script);
    free(runner->memos);
    free(runner);
}

static const pxf_class chain_class = {.name = "chain", .destroy = destroy};

pxf_status pxf_runner_find(pxf_context *context, pxf_chain chain, pxf_runner **runner)
{
    *runner = pxf_handle_find(context, chain.id, &chain_class);
    if (*runner && (*runner)->running)
        return pxf_fail(PXF_ERROR_ARGUMENT, "a chain cannot be used from one of its own callbacks");
    return *runner ? PXF_OK : PXF_ERROR_HANDLE;
}

static pxf_status create(pxf_context *context, const char *text, pxf_chain *chain)
{
    pxf_runner *runner = pxf_object_create(&chain_class, sizeof *runner);
    if (!runner)
        return PXF_ERROR_MEMORY;
    runner->script = (pxf_script){.context = context, .external = &pxf_raw_stages};
    pxf_status status = pxf_script_parse(&runner->script, text);
    if (status != PXF_OK) {
        pxf_object_release(context, runner);
        return status;
    }
    runner->latency = pxf_script_latency(&runner->script);
    return pxf_handle_open(context, runner, &chain->id);
}

pxf_status pxf_chain_create(pxf_context *context, const char *text, pxf_chain *chain)
{
    PXF_NEED(text && chain);
    PXF_RETURN_INSIDE(context, create(context, text, chain));
}

static pxf_status close_chain(pxf_context *context, pxf_chain chain)
{
    pxf_runner *runner;
    if (chain.id)
        PXF_TRY(pxf_runner_find(context, chain, &runner));
    return pxf_handle_close(context, chain.id, &chain_class);
}

pxf_status pxf_chain_destroy(pxf_context *context, pxf_chain chain)
{
    PXF_RETURN_INSIDE(context, close_chain(context, chain));
}

pxf_status pxf_request_of_descs(const pxf_image_desc *inputs, int count, pxf_request *request)
{
    if (count < 1 || count > PXF_MAX_INPUTS)
        return pxf_fail(PXF_ERROR_ARGUMENT, "a chain takes 1 to %d inputs, not %d", PXF_MAX_INPUTS, count);
    *request = (pxf_request){.count = count};
    for (int i = 0; i < count && inputs; i++)
        request->inputs[i] = inputs[i];
    return PXF_OK;
}

/* The plan for a frame in the middle of a clip. */
static pxf_status plan_for(pxf_context *context, pxf_chain chain, const pxf_image_desc *inputs, int count,
                           const pxf_device_ops *device, pxf_plan *plan)
{
    pxf_runner *runner;
    pxf_request request;
    PXF_TRY(pxf_runner_find(context, chain, &runner));
    PXF_TRY(pxf_request_of_descs(inputs, count, &request));
    request.before = request.after = runner->latency;
    return pxf_script_plan(&runner->script, &request, device, plan);
}

pxf_status pxf_chain_output(pxf_context *context, pxf_chain chain, const pxf_image_desc *inputs, int count,
                            pxf_image_desc *output)
{
    PXF_NEED(inputs && output);
    pxf_plan plan;
    PXF_TRY(pxf_enter(context));
    PXF_TRY(pxf_leave(context, plan_for(context, chain, inputs, count, context->device->ops, &plan)));
    *output = plan.output;
    pxf_plan_free(&plan);
    return PXF_OK;
}

static pxf_status explain(pxf_context *context, pxf_chain chain, const pxf_image_desc *inputs, int count,
                          pxf_report report, pxf_text *text)
{
    pxf_plan plan;
    PXF_TRY(plan_for(context, chain, inputs, count, &pxf_cuda_ops, &plan));
    if (report != PXF_REPORT_SOURCE)
        pxf_plan_explain(&plan, report == PXF_REPORT_JSON, text);
    for (int i = 0; i < plan.pass_count && report == PXF_REPORT_SOURCE; i++) {
        pxf_text_print(text, "// ==== pass %d ====\n", i + 1);
        if (!plan.passes[i].external.run)
            pxf_cuda_source(&pxf_typical_card, &plan.passes[i], text);
    }
    pxf_plan_free(&plan);
    return pxf_text_status(text);
}

pxf_status pxf_chain_explain(pxf_context *context, pxf_chain chain, const pxf_image_desc *inputs, int count,
                             pxf_report report, char **text)
{
    PXF_NEED(inputs && text);
    pxf_text written = {0};
    PXF_TRY(pxf_enter(context));
    pxf_status status = pxf_leave(context, explain(context, chain, inputs, count, report, &written));
    if (status != PXF_OK)
        pxf_text_free(&written);
    *text = written.data;
    return status;
}

static pxf_status set(pxf_context *context, pxf_chain chain, const pxf_setting *setting)
{
    pxf_runner *runner;
    pxf_change change;
    PXF_TRY(pxf_runner_find(context, chain, &runner));
    PXF_TRY(pxf_change_begin(&runner->script, setting, &change));
    if (setting->text || change.argument.list || change.step->options[change.option] != change.number)
        pxf_routines_clear(context, runner);
    pxf_change_end(&change, true);
    return PXF_OK;
}

pxf_status pxf_chain_set(pxf_context *context, pxf_chain chain, const pxf_setting *setting)
{
    PXF_NEED(setting && setting->label && setting->option);
    PXF_RETURN_INSIDE(context, set(context, chain, setting));
}

static pxf_status get(pxf_context *context, pxf_chain chain, const char *label, const char *option,
                      double *number)
{
    pxf_runner *runner;
    pxf_step *step;
    int index;
    PXF_TRY(pxf_runner_find(context, chain, &runner));
    PXF_TRY(pxf_script_find(&runner->script, label, option, &step, &index));
    if (step->filter->info.options[index].kind > PXF_OPTION_CHOICE)
        return pxf_fail(PXF_ERROR_CHAIN, "%s: %s is not a number", step->name, option);
    *number = step->options[index];
    return PXF_OK;
}

pxf_status pxf_chain_get(pxf_context *context, pxf_chain chain, const char *label, const char *option,
                         double *number)
{
    PXF_NEED(label && option && number);
    PXF_RETURN_INSIDE(context, get(context, chain, label, option, number));
}

static pxf_status find_label(pxf_context *context, pxf_chain chain, int index, const char **label,
                             const pxf_filter_info **filter)
{
    pxf_runner *runner;
    const pxf_step *step;
    PXF_TRY(pxf_runner_find(context, chain, &runner));
    for (int i = 0; (step = pxf_script_step(&runner->script, i)); i++)
        if (step->label && step->filter && index-- == 0) {
            *label = step->label;
            *filter = &step->filter->info;
            return PXF_OK;
        }
    return PXF_END;
}

pxf_status pxf_chain_label(pxf_context *context, pxf_chain chain, int index, const char **label,
                           const pxf_filter_info **filter)
{
    PXF_NEED(label && filter);
    PXF_RETURN_INSIDE(context, find_label(context, chain, index, label, filter));
}

/* Plans with a change that is then taken back. On success the runner is held, as the plan has its names. */
static pxf_status plan_ahead(pxf_context *context, pxf_chain chain, const pxf_request *request,
                             const pxf_setting *setting, pxf_runner **runner, pxf_plan *plan)
{
    pxf_change change;
    PXF_TRY(pxf_runner_find(context, chain, runner));
    if (setting)
        PXF_TRY(pxf_change_begin(&(*runner)->script, setting, &change));
    pxf_status status = pxf_script_plan(&(*runner)->script, request, context->device->ops, plan);
    if (setting)
        pxf_change_end(&change, false);
    if (status == PXF_OK)
        pxf_object_hold(*runner);
    return status;
}

static pxf_status compile_ahead(pxf_context *context, pxf_chain chain, const pxf_request *request,
                                const pxf_setting *change)
{
    pxf_runner *runner = NULL;
    pxf_plan plan = {0};
    PXF_TRY(pxf_enter(context));
    PXF_TRY(pxf_leave(context, plan_ahead(context, chain, request, change, &runner, &plan)));

    pxf_status status = context->device->ops->compile(context->device, &plan);
    pxf_plan_free(&plan);
    pxf_release_inside(context, pxf_object_release, runner);
    return status;
}

pxf_status pxf_chain_prepare(pxf_context *context, pxf_chain chain, const pxf_image_desc *inputs, int count,
                             const pxf_image_desc *output, const pxf_setting *change)
{
    PXF_NEED(inputs && (!change || (change->label && change->option)));
    pxf_request request;
    int latency;
    PXF_TRY(pxf_request_of_descs(inputs, count, &request));
    PXF_TRY(pxf_chain_latency(context, chain, &latency));
    if (output)
        request.output = *output;
    /* The first and last frames of a clip have fewer neighbours, and plans of their own. */
    for (int frame = 0; frame <= 2 * latency; frame++) {
        request.before = PXF_MIN(frame, latency);
        request.after = PXF_MIN(2 * latency - frame, latency);
        PXF_TRY(compile_ahead(context, chain, &request, change));
    }
    return PXF_OK;
}

static pxf_status read_noise(pxf_context *context, pxf_chain chain, double *sigma, int *channels)
{
    pxf_runner *runner;
    PXF_TRY(pxf_runner_find(context, chain, &runner));
    *channels = 0;
    for (int i = 0; i < runner->memo_count && !*channels; i++) {
        float levels[PXF_MAX_CHANNELS];
        const pxf_memo *memo = &runner->memos[i];
        if (!memo->block.data || !memo->noise_channels)
            continue;
        PXF_TRY(pxf_download_bytes(context, levels, memo->block.data,
                                   (size_t)memo->noise_channels * sizeof *levels));
        for (; *channels < memo->noise_channels; ++*channels)
            sigma[*channels] = levels[*channels];
    }
    return PXF_OK;
}

pxf_status pxf_chain_noise(pxf_context *context, pxf_chain chain, double sigma[PXF_MAX_CHANNELS],
                           int *channels)
{
    PXF_NEED(sigma && channels);
    PXF_RETURN_INSIDE(context, read_noise(context, chain, sigma, channels));
}

static pxf_status open_buffer(pxf_context *context, pxf_chain chain, const char *name, pxf_buffer *buffer)
{
    pxf_runner *runner;
    PXF_TRY(pxf_runner_find(context, chain, &runner));
    return pxf_shelf_open(context, runner->script.common, name, buffer);
}

pxf_status pxf_chain_buffer(pxf_context *context, pxf_chain chain, const char *name, pxf_buffer *buffer)
{
    PXF_NEED(name && buffer);
    PXF_RETURN_INSIDE(context, open_buffer(context, chain, name, buffer));
}
