/* The public calls that run a chain on one frame, or on a clip. */
#include "api/chain.h"

#include <limits.h>
#include <string.h>

static pxf_status request_of_images(pxf_context *context, const pxf_image *inputs, int count,
                                    pxf_pixels **pixels, pxf_request *request)
{
    PXF_TRY(pxf_request_of_descs(NULL, count, request));
    for (int i = 0; i < count; i++) {
        PXF_TRY(pxf_pixels_find(context, inputs[i], &pixels[i]));
        request->inputs[i] = pixels[i]->desc;
    }
    return PXF_OK;
}

void pxf_held_release(pxf_context *context, pxf_held *held)
{
    while (held->count > 0)
        pxf_object_release(context, held->inputs[--held->count]);
}

/* Whether the chain can write straight to the caller's image. */
static bool is_direct(const pxf_context *context, const pxf_pixels *dst, const pxf_held *now)
{
    bool direct = dst && pxf_pixels_on_device(context, dst);
    for (int i = 0; i < now->count && direct; i++)
        direct = !pxf_pixels_overlap(dst, now->inputs[i]);
    return direct;
}

void pxf_runner_advance(pxf_runner *runner)
{
    runner->frame = runner->frame < INT_MAX - 2 * PXF_MAX_LATENCY ? runner->frame + 1 : 0;
}

/* From images on the device, into `*dst` as pxf_chain_run() describes. */
static pxf_status make_frame(pxf_context *context, pxf_runner *runner, pxf_request *request, pxf_held *now,
                             pxf_image *dst)
{
    pxf_pixels *wanted = NULL, *output;
    pxf_routine *routine;
    if (dst->id) {
        PXF_TRY(pxf_pixels_find(context, *dst, &wanted));
        request->output = wanted->declared;
    }
    PXF_TRY(pxf_routine_get(context, runner, request, &routine));
    if (is_direct(context, wanted, now))
        output = pxf_object_hold(wanted);
    else
        PXF_TRY(pxf_pixels_create(context, &routine->plan.output, &output));

    if (wanted)
        pxf_object_hold(wanted); /* a callback might destroy it */
    pxf_status status =
        pxf_routine_run(context, runner, routine, &(pxf_run){.now = now, .output = output, .items = 1});
    if (status == PXF_OK && wanted && wanted != output)
        status = pxf_pixels_copy(context, output, wanted);
    if (status == PXF_OK && wanted)
        wanted->desc = routine->plan.output;
    else if (status == PXF_OK)
        status = pxf_handle_open(context, pxf_object_hold(output), &dst->id);
    pxf_object_release(context, wanted);
    pxf_object_release(context, output);
    if (status == PXF_OK)
        pxf_runner_advance(runner);
    return status;
}

/* Brings images to the device. If `copy`, the caller may then change its own. */
static pxf_status hold(pxf_context *context, pxf_pixels **pixels, int count, bool copy, pxf_held *held)
{
    for (held->count = 0; held->count < count; held->count++) {
        pxf_pixels *input = pixels[held->count], **kept = &held->inputs[held->count];
        pxf_status status =
            copy ? pxf_pixels_clone(context, input, kept) : pxf_pixels_for_reading(context, input, kept);
        if (status != PXF_OK) {
            pxf_held_release(context, held);
            return status;
        }
    }
    return PXF_OK;
}

static pxf_status run(pxf_context *context, pxf_chain chain, const pxf_image *inputs, int count,
                      pxf_image *dst)
{
    pxf_runner *runner;
    pxf_pixels *pixels[PXF_MAX_INPUTS];
    pxf_request request;
    pxf_held now;
    PXF_TRY(pxf_runner_find(context, chain, &runner));
    PXF_TRY(request_of_images(context, inputs, count, pixels, &request));
    const uint64_t refusals = context->pool.refusals;
    pxf_status status = hold(context, pixels, count, false, &now);
    if (status == PXF_OK)
        status = make_frame(context, runner, &request, &now, dst);
    pxf_held_release(context, &now);
    if (status != PXF_ERROR_MEMORY || context->pool.refusals == refusals || context->device->host_memory)
        return status;
    for (int i = 0; i < count; i++) /* a callback might have destroyed one */
        PXF_TRY(pxf_pixels_find(context, inputs[i], &pixels[i]));
    return pxf_runner_strips(context, runner, &request, pixels, dst);
}

pxf_status pxf_chain_run_with(pxf_context *context, pxf_chain chain, const pxf_image *inputs, int count,
                              pxf_image *dst)
{
    PXF_NEED(inputs && dst);
    PXF_RETURN_INSIDE(context, run(context, chain, inputs, count, dst));
}

pxf_status pxf_chain_run(pxf_context *context, pxf_chain chain, pxf_image src, pxf_image *dst)
{
    return pxf_chain_run_with(context, chain, &src, 1, dst);
}

static bool frame_is_ready(const pxf_runner *runner)
{
    return runner->held_count - runner->next > (runner->flushing ? 0 : runner->latency);
}

static pxf_status push(pxf_context *context, pxf_chain chain, const pxf_image *inputs, int count,
                       int64_t stamp)
{
    pxf_runner *runner;
    pxf_pixels *pixels[PXF_MAX_INPUTS];
    pxf_request request;
    PXF_TRY(pxf_runner_find(context, chain, &runner));
    PXF_TRY(request_of_images(context, inputs, count, pixels, &request));
    if (runner->flushing || frame_is_ready(runner))
        return PXF_AGAIN;
    PXF_TRY(hold(context, pixels, count, true, &runner->held[runner->held_count]));
    runner->held[runner->held_count++].stamp = stamp;
    return PXF_OK;
}

pxf_status pxf_chain_push(pxf_context *context, pxf_chain chain, const pxf_image *inputs, int count,
                          int64_t stamp)
{
    PXF_NEED(inputs);
    PXF_RETURN_INSIDE(context, push(context, chain, inputs, count, stamp));
}

static bool are_alike(const pxf_held *a, const pxf_held *b)
{
    bool alike = a->count == b->count;
    for (int i = 0; i < a->count && alike; i++)
        alike = memcmp(&a->inputs[i]->desc, &b->inputs[i]->desc, sizeof(pxf_image_desc)) == 0;
    return alike;
}

/* How many frames in one direction can serve as neighbours. A change of size or format ends them. */
static int neighbours(const pxf_held *now, int direction, int most)
{
    int count = 0;
    while (count < most && are_alike(now, now + (ptrdiff_t)direction * (count + 1)))
        count++;
    return count;
}

/* What stages have learnt stays readable, by pxf_chain_noise(), until the next frame starts afresh. */
static void end_clip(pxf_context *context, pxf_runner *runner, int frame)
{
    while (runner->held_count > 0)
        pxf_held_release(context, &runner->held[--runner->held_count]);
    for (int i = 0; i < runner->memo_count; i++)
        runner->memos[i].bytes = 0;
    runner->next = 0;
    runner->flushing = false;
    runner->frame = frame;
}

void pxf_runner_reset(pxf_context *context, pxf_runner *runner, int frame)
{
    end_clip(context, runner, frame);
    for (int i = 0; i < runner->memo_count; i++)
        pxf_pool_give(&context->pool, &runner->memos[i].block);
}

static pxf_status pull(pxf_context *context, pxf_chain chain, pxf_image *dst, int64_t *stamp)
{
    pxf_runner *runner;
    PXF_TRY(pxf_runner_find(context, chain, &runner));
    if (!frame_is_ready(runner)) {
        if (!runner->flushing)
            return PXF_AGAIN;
        end_clip(context, runner, 0);
        return PXF_END;
    }
    pxf_held *now = &runner->held[runner->next];
    pxf_request request = {.count = now->count,
                           .before = neighbours(now, -1, runner->next),
                           .after = neighbours(now, 1, runner->held_count - runner->next - 1)};
    for (int i = 0; i < now->count; i++)
        request.inputs[i] = now->inputs[i]->desc;
    PXF_TRY(make_frame(context, runner, &request, now, dst));
    if (stamp)
        *stamp = now->stamp;
    if (++runner->next > runner->latency) {
        pxf_held_release(context, runner->held);
        runner->next--;
        memmove(runner->held, runner->held + 1, (size_t)--runner->held_count * sizeof *runner->held);
    }
    return PXF_OK;
}

pxf_status pxf_chain_pull(pxf_context *context, pxf_chain chain, pxf_image *dst, int64_t *stamp)
{
    PXF_NEED(dst);
    PXF_RETURN_INSIDE(context, pull(context, chain, dst, stamp));
}

pxf_status pxf_chain_flush(pxf_context *context, pxf_chain chain)
{
    pxf_runner *runner;
    PXF_TRY(pxf_enter(context));
    pxf_status status = pxf_runner_find(context, chain, &runner);
    if (status == PXF_OK)
        runner->flushing = true;
    return pxf_leave(context, status);
}

pxf_status pxf_chain_latency(pxf_context *context, pxf_chain chain, int *frames)
{
    PXF_NEED(frames);
    pxf_runner *runner;
    PXF_TRY(pxf_enter(context));
    pxf_status status = pxf_runner_find(context, chain, &runner);
    if (status == PXF_OK)
        *frames = runner->latency;
    return pxf_leave(context, status);
}

pxf_status pxf_chain_reset(pxf_context *context, pxf_chain chain, int frame)
{
    if (frame < 0 || frame > INT_MAX / 2)
        return pxf_fail(PXF_ERROR_ARGUMENT, "a frame's number is from 0 to %d", INT_MAX / 2);
    pxf_runner *runner;
    PXF_TRY(pxf_enter(context));
    pxf_status status = pxf_runner_find(context, chain, &runner);
    if (status == PXF_OK)
        pxf_runner_reset(context, runner, frame);
    return pxf_leave(context, status);
}
