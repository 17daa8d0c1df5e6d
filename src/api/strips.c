/* Running a chain on strips of rows, when the whole image does not fit in the GPU's memory. Each strip has as
 * many rows to spare, above and below, as the chain can reach. */
#include "api/chain.h"

#include "filters/list.h"
#include "filters/nlmeans.h"

#include <string.h>

enum {
    ROW_GRAIN = 4, /* keeps chroma rows and fields in step */
    FEWEST_ROWS = 16,
    ANY_ROW = PXF_MAX_SIDE,
};

typedef struct strips {
    pxf_context *context;
    pxf_runner *runner;
    pxf_pixels *const *inputs;
    pxf_pixels *output;
    pxf_request request;
    pxf_plan whole;
    int spare;
    bool refused;
} strips;

/* In rows of the stage's own grid. */
static int stage_reach(const pxf_stage *stage)
{
    switch (stage->shape) {
    case PXF_SHAPE_LOAD:
    case PXF_SHAPE_STORE:
    case PXF_SHAPE_AFFINE:
        return 0;
    case PXF_SHAPE_POINT:
    case PXF_SHAPE_WINDOW:
        return !stage->formula || pxf_formula_is_rowless(stage->formula->id) ? stage->radius : ANY_ROW;
    case PXF_SHAPE_UPSAMPLE:
    case PXF_SHAPE_DOWNSAMPLE:
        return ROW_GRAIN;
    case PXF_SHAPE_SEPARABLE:
        return stage->axis == 1 ? stage->radius : 0;
    case PXF_SHAPE_SELECT:
    case PXF_SHAPE_RUNNING:
        return stage->radius;
    case PXF_SHAPE_PATCH:
        return stage->constants[NLMEANS_PATCH] / 2 + stage->constants[NLMEANS_SEARCH] / 2;
    default:
        return ANY_ROW;
    }
}

/* The stages of all passes in turn; NULL past the last. */
static const pxf_stage *stage_at(const pxf_plan *plan, int index)
{
    for (const pxf_pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        if (!pass->part_count && index-- == 0)
            return &pass->stage;
        for (const pxf_part *part = pass->parts; part < pass->parts + pass->part_count; part++) {
            if (index < part->stage_count)
                return &part->stages[index];
            index -= part->stage_count;
        }
    }
    return NULL;
}

/* At least as many rows of the image as a result depends on, each way. */
static int plan_reach(const pxf_plan *plan)
{
    const int height = plan->output.height;
    int64_t rows = 0;
    const pxf_stage *stage;
    for (int i = 0; rows < ANY_ROW && (stage = stage_at(plan, i)); i++) {
        const bool coarser = stage->height != height || pxf_shape_is_alone(stage->shape);
        rows += (int64_t)stage_reach(stage) * (coarser ? ROW_GRAIN : 1);
    }
    return (int)PXF_ROUND_UP(PXF_MIN(rows, ANY_ROW), ROW_GRAIN);
}

/* A chain may choose by the size, as it does the colour matrix. */
static bool compute_alike(const pxf_plan *a, const pxf_plan *b)
{
    for (int i = 0;; i++) {
        const pxf_stage *first = stage_at(a, i), *second = stage_at(b, i);
        if (!first || !second)
            return first == second;
        if (first->shape != second->shape || first->radius != second->radius ||
            pxf_hash(first->params, sizeof first->params) != pxf_hash(second->params, sizeof second->params))
            return false;
    }
}

static pxf_status refuse(strips *job)
{
    job->refused = true;
    return pxf_fail(PXF_ERROR_MEMORY,
                    "the image is too large for the GPU's free memory, and this chain cannot "
                    "run on strips of it; use the CPU");
}

/* Rows of an image, where they are. The result is not an object, and needs no release. */
static pxf_pixels rows_of(const pxf_pixels *image, int top, int count)
{
    pxf_pixels view = {.desc = image->desc, .planes = image->planes, .memory = image->memory};
    view.desc.height = count;
    pxf_image_layout(&view.desc, &view.layout);
    for (int p = 0; p < view.layout.planes; p++) {
        const int row = image->layout.rows[p] < image->desc.height ? top / 2 : top;
        view.planes.data[p] = (char *)view.planes.data[p] + row * view.planes.stride[p];
    }
    return view;
}

/* Gives `count` rows of the result, from `top` on, of which those near a cut are wrong. */
static pxf_status compute(strips *job, int top, int count, pxf_held *held, pxf_pixels **result)
{
    pxf_routine *routine;
    job->request.output.height = count;
    for (; held->count < job->request.count; held->count++) {
        const pxf_pixels view = rows_of(job->inputs[held->count], top, count);
        job->request.inputs[held->count].height = count;
        PXF_TRY(pxf_pixels_clone(job->context, &view, &held->inputs[held->count]));
    }
    const pxf_status status = pxf_routine_get(job->context, job->runner, &job->request, &routine);
    if (status == PXF_ERROR_ARGUMENT || status == PXF_ERROR_CHAIN ||
        (status == PXF_OK && !compute_alike(&job->whole, &routine->plan)))
        return refuse(job);
    PXF_TRY(status);
    PXF_TRY(pxf_pixels_create(job->context, &routine->plan.output, result));
    return pxf_routine_run(job->context, job->runner, routine,
                           &(pxf_run){.now = held, .output = *result, .items = 1});
}

static pxf_status run_strip(strips *job, int top, int count)
{
    const int first = PXF_MAX(top - job->spare, 0);
    const int end = PXF_MIN(top + count + job->spare, job->whole.output.height);
    pxf_held held = {0};
    pxf_pixels *result = NULL;
    pxf_status status = compute(job, first, end - first, &held, &result);
    if (status == PXF_OK) {
        const pxf_pixels from = rows_of(result, top - first, count), to = rows_of(job->output, top, count);
        status = pxf_pixels_copy(job->context, &from, &to);
    }
    pxf_object_release(job->context, result);
    pxf_held_release(job->context, &held);
    return status;
}

/* Halves the strips until they fit. */
static pxf_status run_strips(strips *job)
{
    const int height = job->whole.output.height;
    for (int top = 0, rows = PXF_ROUND_UP(height / 2, ROW_GRAIN); top < height;) {
        const pxf_status status = run_strip(job, top, PXF_MIN(rows, height - top));
        if (status == PXF_OK)
            top += rows;
        else if (status == PXF_ERROR_MEMORY && !job->refused && rows > PXF_MAX(FEWEST_ROWS, job->spare / 2))
            rows = PXF_ROUND_UP(rows / 2, ROW_GRAIN);
        else
            return status;
    }
    return PXF_OK;
}

static bool can_be_cut(const strips *job)
{
    const int height = job->whole.output.height;
    bool can = height >= 2 * FEWEST_ROWS && job->spare < height / 2;
    for (int i = 0; i < job->request.count && can; i++)
        can = job->inputs[i]->desc.height == height &&
              !(job->output && pxf_pixels_overlap(job->output, job->inputs[i]));
    return can;
}

static pxf_status run_planned(strips *job, pxf_image *dst)
{
    job->spare = plan_reach(&job->whole);
    if (!can_be_cut(job))
        return refuse(job);
    job->request.output = job->whole.output;
    for (int i = 0; i < job->request.count; i++)
        job->request.inputs[i] = pxf_desc_resolve(&job->request.inputs[i]);
    pxf_pixels *made = NULL;
    if (!job->output)
        PXF_TRY(pxf_pixels_create(job->context, &job->whole.output, &made));
    job->output = made ? made : pxf_object_hold(job->output);
    pxf_status status = run_strips(job);
    if (status == PXF_OK && dst->id)
        job->output->desc = job->whole.output;
    else if (status == PXF_OK)
        status = pxf_handle_open(job->context, pxf_object_hold(job->output), &dst->id);
    pxf_object_release(job->context, job->output);
    return status;
}

pxf_status pxf_runner_strips(pxf_context *context, pxf_runner *runner, const pxf_request *request,
                             pxf_pixels *const *inputs, pxf_image *dst)
{
    strips job = {.context = context, .runner = runner, .inputs = inputs, .request = *request};
    if (dst->id) {
        PXF_TRY(pxf_pixels_find(context, *dst, &job.output));
        job.request.output = job.output->declared;
    }
    PXF_TRY(pxf_script_plan(&runner->script, &job.request, context->device->ops, &job.whole));
    const pxf_status status = run_planned(&job, dst);
    pxf_plan_free(&job.whole);
    if (status == PXF_OK)
        pxf_runner_advance(runner);
    return status;
}
