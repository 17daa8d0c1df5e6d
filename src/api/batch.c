/* Many images, or many crops, through one chain. Items that can share a plan form a group, and run together.
 */
#include "api/chain.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ITEMS = 1 << 20, GROUP_ITEMS = 4096, GROUP_BYTES = 1 << 30, BOX_GRAIN = 64 };

typedef struct job {
    pxf_context *context;
    pxf_runner *runner;
    const pxf_batch *batch;
    int items;
    bool boxed;           /* the chain's first stage takes the boxes */
    pxf_pixels **sources; /* on the device */
    bool *done;
    pxf_image_desc result;
    pxf_layout layout; /* of one result */
    pxf_block staging; /* the tensor on the device, if the caller's is not */
    char *tensor;
    pxf_planes *from, *to; /* of the group's items */
    pxf_box *boxes;
} job;

static const pxf_pixels *source_of(const job *j, int item)
{
    return j->sources[j->batch->source_count > 1 ? item : 0];
}

static pxf_status check_box(const job *j, int item)
{
    const pxf_box *box = &j->batch->boxes[item];
    const pxf_image_desc *desc = &source_of(j, item)->desc;
    if (box->x < 0 || box->y < 0 || box->width < 1 || box->height < 1 || box->width > desc->width - box->x ||
        box->height > desc->height - box->y)
        return pxf_fail(PXF_ERROR_ARGUMENT, "box %d, %dx%d at (%d, %d), is not inside the %dx%d picture",
                        item, box->width, box->height, box->x, box->y, desc->width, desc->height);
    return PXF_OK;
}

/* An item's source, and what its plan depends on. Unless the chain takes boxes, a box becomes a window on the
 * source that starts on a chroma sample of the top field, and a crop of the few pixels that this adds. The
 * exception is interlaced 4:2:0, whose crop may interpolate chroma from outside the box. */
static void describe_item(const job *j, int item, pxf_image_desc *desc, pxf_box *crop, pxf_planes *planes)
{
    const pxf_pixels *source = source_of(j, item);
    const pxf_format_info *format = pxf_format_describe(source->desc.format);
    *desc = format->family == PXF_FAMILY_YUV ? pxf_desc_resolve(&source->desc) : source->desc;
    *planes = source->planes;
    *crop = (pxf_box){0};
    if (!j->batch->box_count || j->boxed)
        return;
    pxf_box box = *crop = j->batch->boxes[item];
    if (desc->fields && format->chroma_y > 1 && box.y % 4)
        return;
    *crop = (pxf_box){box.x % format->chroma_x, box.y % (format->chroma_y * (desc->fields ? 2 : 1)),
                      box.width, box.height};
    desc->width = crop->x + box.width;
    desc->height = crop->y + box.height;
    for (int c = 0; c < format->channels; c++) {
        int plane = format->channel[c].plane;
        ptrdiff_t x = (box.x - crop->x) / (c ? format->chroma_x : 1),
                  y = (box.y - crop->y) / (c ? format->chroma_y : 1);
        planes->data[plane] = (char *)source->planes.data[plane] + y * planes->stride[plane] +
                              x * format->channel[c].step * pxf_sample_bytes(format->sample);
    }
}

/* The first result fixes what all must be. */
static pxf_status check_result(job *j, const pxf_image_desc *result, int item)
{
    pxf_desc_name a, b;
    if (j->tensor && (result->format != j->result.format || result->width != j->result.width ||
                      result->height != j->result.height))
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "item %d comes out as %s, but item 0 as %s; resize them to one size", item,
                        pxf_desc_print(result, a), pxf_desc_print(&j->result, b));
    if (j->tensor)
        return PXF_OK;
    j->result = *result;
    PXF_TRY(pxf_image_layout(result, &j->layout));
    size_t bytes = j->layout.bytes * (size_t)j->items;
    if (j->batch->tensor_bytes < bytes)
        return pxf_fail(PXF_ERROR_ARGUMENT, "%d results of %s take %zu bytes, but the tensor has %zu",
                        j->items, pxf_desc_print(result, a), bytes, j->batch->tensor_bytes);
    if (j->batch->memory == PXF_MEMORY_HOST && !j->context->device->host_memory)
        PXF_TRY(pxf_take_for_pixels(j->context, result, bytes, &j->staging));
    j->tensor = j->staging.data ? j->staging.data : j->batch->tensor;
    return PXF_OK;
}

/* Each item of a group has temporaries of its own, and an external stage takes one item at a time. */
static int group_size(const pxf_plan *plan)
{
    for (int i = 0; i < plan->pass_count; i++)
        if (plan->passes[i].external.run)
            return 1;
    size_t bytes = 1;
    for (const pxf_plan_image *image = plan->images; image < plan->images + plan->image_count; image++)
        if (image->role == PXF_ROLE_TEMPORARY)
            bytes += (size_t)image->desc.width * image->desc.height * sizeof(float);
    return (int)PXF_MAX(PXF_MIN(GROUP_BYTES / bytes, GROUP_ITEMS), 1);
}

/* Boxes up to this size share a plan, so that it seldom changes from call to call. */
static pxf_box largest_box(const job *j, const pxf_image_desc *desc)
{
    pxf_box box = {0};
    for (int i = 0; i < j->items; i++) {
        box.width = PXF_MAX(box.width, j->batch->boxes[i].width);
        box.height = PXF_MAX(box.height, j->batch->boxes[i].height);
    }
    box.width = PXF_MIN(PXF_ROUND_UP(box.width, BOX_GRAIN), desc->width);
    box.height = PXF_MIN(PXF_ROUND_UP(box.height, BOX_GRAIN), desc->height);
    return box;
}

static pxf_status run_group(job *j, int first)
{
    pxf_request request = {.count = 1, .boxed = j->boxed};
    pxf_box crop;
    pxf_routine *routine;
    describe_item(j, first, request.inputs, &crop, j->from);
    request.box = j->boxed ? largest_box(j, request.inputs) : crop;
    PXF_TRY(pxf_routine_get(j->context, j->runner, &request, &routine));
    PXF_TRY(check_result(j, &routine->plan.output, first));

    int count = 0, most = group_size(&routine->plan);
    for (int item = first; item < PXF_MIN(j->items, first + GROUP_ITEMS) && count < most; item++) {
        pxf_image_desc desc;
        pxf_box own_crop;
        describe_item(j, item, &desc, &own_crop, &j->from[count]);
        if (j->done[item] || memcmp(&desc, request.inputs, sizeof desc) != 0 ||
            memcmp(&own_crop, &crop, sizeof crop) != 0)
            continue;
        j->done[item] = true;
        j->to[count] = (pxf_planes){.data = {j->tensor + (size_t)item * j->layout.bytes}};
        PXF_TRY(pxf_planes_complete(&j->result, &j->layout, &j->to[count]));
        j->boxes[count++] = j->boxed ? j->batch->boxes[item] : crop;
    }

    pxf_held now = {.count = 0};
    pxf_run run = {&now, NULL, count, j->from, j->to, j->boxed ? j->boxes : NULL};
    pxf_status status = pxf_pixels_wrap(request.inputs, j->from, PXF_MEMORY_DEVICE, now.inputs);
    if (status == PXF_OK)
        status = pxf_pixels_wrap(&j->result, j->to, PXF_MEMORY_DEVICE, &run.output);
    if (status == PXF_OK)
        status = pxf_routine_run(j->context, j->runner, routine, &run);
    pxf_object_release(j->context, run.output);
    pxf_object_release(j->context, now.inputs[0]);
    return status;
}

static pxf_status run_job(job *j)
{
    const pxf_batch *batch = j->batch;
    j->boxed = batch->box_count && pxf_script_takes_boxes(&j->runner->script);
    for (int i = 0; i < batch->source_count; i++) {
        pxf_pixels *source;
        PXF_TRY(pxf_pixels_find(j->context, batch->sources[i], &source));
        PXF_TRY(pxf_pixels_for_reading(j->context, source, &j->sources[i]));
        j->boxed &= !source->desc.fields;
    }
    for (int i = 0; i < batch->box_count; i++)
        PXF_TRY(check_box(j, i));
    for (int i = 0; i < j->items; i++)
        if (!j->done[i])
            PXF_TRY(run_group(j, i));
    j->runner->frame = (j->runner->frame + 1) % (1 << 30);
    if (!j->staging.data)
        return PXF_OK;
    j->context->downloads++;
    return pxf_download_bytes(j->context, batch->tensor, j->tensor, j->layout.bytes * (size_t)j->items);
}

static pxf_status run_batch(pxf_context *context, pxf_chain chain, const pxf_batch *batch)
{
    job j = {.context = context,
             .batch = batch,
             .items = batch->box_count ? batch->box_count : batch->source_count};
    PXF_TRY(pxf_runner_find(context, chain, &j.runner));
    if (j.items < 1 || j.items > MOST_ITEMS)
        return pxf_fail(PXF_ERROR_ARGUMENT, "a batch has 1 to %d items, not %d", MOST_ITEMS, j.items);
    if (batch->source_count != 1 && batch->source_count != j.items)
        return pxf_fail(PXF_ERROR_ARGUMENT, "%d boxes take 1 source or %d, not %d", j.items, j.items,
                        batch->source_count);
    size_t group = (size_t)PXF_MIN(j.items, GROUP_ITEMS);
    j.sources = calloc((size_t)batch->source_count, sizeof *j.sources);
    j.done = calloc((size_t)j.items, sizeof *j.done);
    j.from = malloc(group * sizeof *j.from);
    j.to = malloc(group * sizeof *j.to);
    j.boxes = malloc(group * sizeof *j.boxes);
    pxf_status status = j.sources && j.done && j.from && j.to && j.boxes ? run_job(&j) : pxf_out_of_memory();
    for (int i = 0; j.sources && i < batch->source_count; i++)
        pxf_object_release(context, j.sources[i]);
    pxf_pool_give(&context->pool, &j.staging);
    free(j.sources);
    free(j.done);
    free(j.from);
    free(j.to);
    free(j.boxes);
    return status;
}

pxf_status pxf_chain_run_batch(pxf_context *context, pxf_chain chain, const pxf_batch *batch)
{
    PXF_NEED(batch && batch->sources && batch->tensor && (batch->boxes || !batch->box_count));
    PXF_RETURN_INSIDE(context, run_batch(context, chain, batch));
}
