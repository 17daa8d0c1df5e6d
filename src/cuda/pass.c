/* The device table's entries for passes. A pass goes to a schedule of its own, or to the generator. */
#include "cuda/pass.h"

#include "core/context.h"
#include "cuda/channel.h"
#include "cuda/generate.h"
#include "cuda/sources.h"
#include "cuda/tiling.h"
#include "cuda/weights.h"
#include "filters/sampling.h"

#include <stdlib.h>
#include <string.h>

extern const char pxf_source_filters_dialect_h[], pxf_source_plan_axis_h[], pxf_source_filters_sampling_h[],
    pxf_source_cuda_weights_h[], pxf_source_cuda_weights_cuh[], pxf_source_cuda_channel_h[],
    pxf_source_cuda_channel_cuh[];

const pxf_card pxf_typical_card = {.architecture = 90,
                                   .multiprocessors = 132,
                                   .shared_per_block = 227 << 10,
                                   .shared_per_multiprocessor = 228 << 10,
                                   .threads_per_multiprocessor = 2048};

typedef struct prepared {
    pxf_generated generated;
    pxf_program *program, *weights_program;
    pxf_program_kernel *kernel;
    pxf_block tables, weights; /* the weights are here unless they depend on boxes */
    pxf_pass_header *argument;
} prepared;

static pxf_status write_source(const pxf_card *card, const pxf_pass *pass, pxf_generated *generated)
{
    pxf_text_add(&generated->source, pxf_source_filters_dialect_h);
    if (!pass->alone)
        return pxf_generate(card, pass, generated);
    pxf_cuda_schedule_of(pass->stage.shape)->source(card, pass, &generated->source);
    return pxf_text_status(&generated->source);
}

void pxf_cuda_source(const pxf_card *card, const pxf_pass *pass, pxf_text *source)
{
    pxf_generated generated = {0};
    if (write_source(card, pass, &generated) == PXF_OK)
        pxf_text_add(source, generated.source.data);
    else
        source->failed = true;
    pxf_generated_free(&generated);
}

/* Of the kernel that computes resampling weights. */
static void write_weights_source(pxf_text *source)
{
    pxf_text_print(source, "%s%s%s%s%s%s%s", pxf_source_filters_dialect_h, pxf_source_cuda_channel_h,
                   pxf_source_cuda_channel_cuh, pxf_source_plan_axis_h, pxf_source_filters_sampling_h,
                   pxf_source_cuda_weights_h, pxf_source_cuda_weights_cuh);
}

/* Of a kernel that evaluates the formula of a separable stage. */
static void write_weigher_source(const pxf_stage *stage, pxf_text *source)
{
    const char *name = stage->formula->name;
    pxf_text_print(
        source,
        "%snamespace user {\n%s\n}\n"
        "struct Argument { float *weights; float params[%d]; };\n"
        "extern \"C\" __global__ void weigh(const Argument a) {\n"
        "    user::%s_options o;\n"
        "    memcpy(&o, a.params, sizeof o);\n"
        "    a.weights[threadIdx.x] = user::%s_weight(&o, (float)((int)threadIdx.x - (int)blockDim.x / 2));\n"
        "}\n",
        pxf_source_filters_dialect_h, stage->formula->source, PXF_MAX_PARAMS, name, name);
}

/* Adds the sources of all that a pass runs. */
static pxf_status list_sources(const pxf_card *card, const pxf_pass *pass, pxf_sources *sources)
{
    pxf_generated generated = {0};
    pxf_status status = write_source(card, pass, &generated);
    pxf_text *source = &generated.source;
    if (status == PXF_OK)
        status = pxf_sources_take(sources, source);
    if (status == PXF_OK && generated.axis_count) {
        write_weights_source(source);
        status = pxf_sources_take(sources, source);
    }
    for (const pxf_part *part = pass->parts; part < pass->parts + pass->part_count; part++)
        for (int i = 0; i < part->stage_count && status == PXF_OK; i++)
            if (part->stages[i].shape == PXF_SHAPE_SEPARABLE && part->stages[i].formula) {
                write_weigher_source(&part->stages[i], source);
                status = pxf_sources_take(sources, source);
            }
    pxf_generated_free(&generated);
    return status;
}

pxf_status pxf_cuda_compile(pxf_device *device, const pxf_plan *plan)
{
    pxf_sources sources = {0};
    pxf_status status = PXF_OK;
    for (int i = 0; i < plan->pass_count && status == PXF_OK; i++)
        if (!plan->passes[i].external.run)
            status = list_sources(pxf_cuda_card(device), &plan->passes[i], &sources);
    if (status == PXF_OK)
        status = pxf_sources_compile(device, &sources);
    pxf_sources_free(&sources);
    return status;
}

/* Compiles a source, and frees it. If it is new, so may the rest of its plan be, which is compiled with it.
 */
static pxf_status get_program(pxf_device *device, const pxf_plan *plan, pxf_text *source,
                              pxf_program **program)
{
    pxf_status status = pxf_text_status(source);
    *program = status == PXF_OK ? pxf_program_known(device, source->data) : NULL;
    if (status == PXF_OK && !*program && plan)
        status = pxf_cuda_compile(device, plan);
    if (status == PXF_OK && !*program)
        status = pxf_program_get(device, source->data, program);
    pxf_text_free(source);
    return status;
}

static pxf_status get_programs(pxf_device *device, const pxf_plan *plan, const pxf_pass *pass, prepared *p)
{
    pxf_text *source = &p->generated.source;
    PXF_TRY(write_source(pxf_cuda_card(device), pass, &p->generated));
    PXF_TRY(get_program(device, plan, source, &p->program));
    if (!p->generated.axis_count)
        return PXF_OK;
    write_weights_source(source);
    return get_program(device, plan, source, &p->weights_program);
}

static bool takes_boxes(const pxf_generated *generated)
{
    for (int i = 0; i < generated->axis_count; i++)
        if (generated->axes[i].stage->resample.boxed)
            return true;
    return false;
}

static pxf_status make_weights(pxf_device *device, const prepared *p, int items, const void *boxes,
                               pxf_block *weights)
{
    enum { THREADS = 64 };
    const pxf_generated *generated = &p->generated;
    PXF_TRY(pxf_pool_take(&device->context->pool, generated->weight_bytes * (size_t)items, weights));
    for (int first = 0; first < generated->axis_count; first += PXF_AXES_A_LAUNCH) {
        pxf_weights_argument argument = {weights->data, (long long)generated->weight_bytes, boxes};
        int count = PXF_MIN(generated->axis_count - first, PXF_AXES_A_LAUNCH), longest = 0;
        for (int k = 0; k < count; k++) {
            const pxf_table_use *use = &generated->axes[first + k];
            const pxf_axis *axis = &use->stage->resample;
            argument.jobs[k] = (pxf_weights_job){*axis, use->stage->axis, pxf_weights_row_bytes(use->stage),
                                                 pxf_fixed_taps(use->stage), (long long)use->offset};
            longest = PXF_MAX(longest, pxf_axis_size(axis));
        }
        pxf_program_launch launch = {
            {PXF_DIVIDE_UP(longest, THREADS), count, items}, {THREADS}, 0, &argument, true};
        PXF_TRY(pxf_cuda_launch_named(device, p->weights_program, "weights", &launch));
    }
    return PXF_OK;
}

static pxf_status prepare(pxf_device *device, const pxf_plan *plan, const pxf_pass *pass, prepared *p)
{
    const pxf_generated *generated = &p->generated;
    PXF_TRY(get_programs(device, plan, pass, p));
    if (pass->alone)
        return PXF_OK;
    PXF_TRY(pxf_program_find(device, p->program, "pass", &p->kernel));
    if (generated->table_bytes)
        PXF_TRY(pxf_pool_take(&device->context->pool, generated->table_bytes, &p->tables));
    for (const pxf_table_use *use = generated->tables; use < generated->tables + generated->table_count;
         use++)
        if (use->stage->table_size)
            PXF_TRY(pxf_upload_bytes(device->context, (char *)p->tables.data + use->offset, use->stage->table,
                                     (size_t)use->stage->table_size * sizeof(float)));
    if (generated->axis_count && !takes_boxes(generated))
        PXF_TRY(make_weights(device, p, 1, NULL, &p->weights));

    size_t numbers = sizeof *p->argument + (size_t)generated->plane_count * sizeof(pxf_cuda_plane);
    p->argument =
        calloc(1, numbers + generated->numbers.length + sizeof(void *)); /* the struct's own padding */
    if (!p->argument)
        return pxf_out_of_memory();
    p->argument->tables = p->tables.data;
    memcpy((char *)p->argument + numbers, generated->numbers.data, generated->numbers.length);
    return PXF_OK;
}

pxf_status pxf_cuda_prepare(pxf_device *device, const pxf_plan *plan, const pxf_pass *pass, void **result)
{
    prepared *p = calloc(1, sizeof *p);
    if (!p)
        return pxf_out_of_memory();
    pxf_status status = prepare(device, plan, pass, p);
    if (status == PXF_OK)
        *result = p;
    else
        pxf_cuda_discard(device, p);
    return status;
}

void pxf_cuda_discard(pxf_device *device, void *made)
{
    prepared *p = made;
    pxf_pool_give(&device->context->pool, &p->tables);
    pxf_pool_give(&device->context->pool, &p->weights);
    pxf_generated_free(&p->generated);
    free(p->argument);
    free(p);
}

/* Writes the planes of each item. Returns whether all are aligned as the kernel's loads ask. */
static bool list_planes(const pxf_generated *generated, const pxf_work *work, pxf_cuda_plane *planes)
{
    bool aligned = true;
    for (ptrdiff_t item = 0; item < work->items; item++)
        for (int i = 0; i < generated->plane_count; i++) {
            const pxf_binding *at = &work->buffers[item * work->buffer_count + generated->planes[i].buffer];
            *planes++ = (pxf_cuda_plane){at->data, (int)at->pitch, 0};
            aligned &=
                (((uintptr_t)at->data | (uintptr_t)at->pitch) & (generated->planes[i].alignment - 1U)) == 0;
        }
    return aligned;
}

static pxf_status launch(pxf_device *device, const prepared *p, int items)
{
    pxf_program_launch launch = {
        {p->generated.blocks, items}, {PXF_PASS_THREADS}, p->generated.shared_bytes, p->argument, true};
    return pxf_program_run(device, p->kernel, &launch);
}

/* The items' planes and boxes travel in one upload. */
static pxf_status run_items(pxf_device *device, const prepared *p, const pxf_work *work, char *list,
                            size_t planes, size_t bytes)
{
    pxf_pool *pool = &device->context->pool;
    pxf_block uploaded, weights = {0};
    p->argument->aligned = list_planes(&p->generated, work, (pxf_cuda_plane *)list);
    if (bytes > planes)
        memcpy(list + planes, work->boxes, bytes - planes);
    PXF_TRY(pxf_pool_take(pool, bytes, &uploaded));
    pxf_status status = pxf_upload_bytes(device->context, uploaded.data, list, bytes);
    if (status == PXF_OK && bytes > planes) {
        status = make_weights(device, p, work->items, (char *)uploaded.data + planes, &weights);
        p->argument->weights = weights.data;
        p->argument->item_weights = (long long)p->generated.weight_bytes;
    }
    p->argument->items = uploaded.data;
    if (status == PXF_OK)
        status = launch(device, p, work->items);
    pxf_pool_give(pool, &weights);
    pxf_pool_give(pool, &uploaded);
    return status;
}

pxf_status pxf_cuda_run(pxf_device *device, const pxf_pass *pass, void *made, const pxf_work *work)
{
    const prepared *p = made;
    if (pass->alone)
        return pxf_cuda_schedule_of(pass->stage.shape)->run(device, p->program, pass, work);
    *p->argument =
        (pxf_pass_header){.tables = p->tables.data, .weights = p->weights.data, .frame = work->frame};
    bool boxed = takes_boxes(&p->generated);
    if (work->items == 1 && !boxed) {
        p->argument->aligned = list_planes(&p->generated, work, (pxf_cuda_plane *)(p->argument + 1));
        return launch(device, p, 1);
    }
    size_t planes = (size_t)work->items * p->generated.plane_count * sizeof(pxf_cuda_plane);
    size_t bytes = planes + (boxed ? (size_t)work->items * sizeof(pxf_box) : 0);
    char *list = malloc(bytes);
    pxf_status status = list ? run_items(device, p, work, list, planes, bytes) : pxf_out_of_memory();
    free(list);
    return status;
}

pxf_status pxf_cuda_weigh(pxf_device *device, const pxf_stage *stage, float *weights)
{
    pxf_program *program;
    pxf_block block;
    pxf_text source = {0};
    write_weigher_source(stage, &source);
    PXF_TRY(get_program(device, NULL, &source, &program));
    size_t bytes = (size_t)stage->table_size * sizeof *weights;
    PXF_TRY(pxf_pool_take(&device->context->pool, bytes, &block));
    struct {
        float *weights;
        float params[PXF_MAX_PARAMS];
    } argument = {block.data};
    memcpy(argument.params, stage->params, sizeof argument.params);
    pxf_status status = pxf_cuda_launch_named(
        device, program, "weigh", &(pxf_program_launch){.block = {stage->table_size}, .argument = &argument});
    if (status == PXF_OK)
        status = pxf_download_bytes(device->context, weights, block.data, bytes);
    pxf_pool_give(&device->context->pool, &block);
    return status;
}
