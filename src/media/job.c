/* One file through a chain into another. The reader and the writer have threads of their own, so this loop
 * only filters. */
#include "media/feed.h"
#include "media/writer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct run {
    pxf_context *context;
    pxf_chain chain;
    const pxf_job *job;
    pxf_job_report report;
    pxf_feed feed;
    pxf_writer *writer;
    pxf_image_desc inputs[PXF_MAX_INPUTS], output; /* of the frames in the chain */
    int latency;
    pxf_media_frame *waiting; /* the times of the frames in the chain, as a ring of latency + 1 */
    int64_t pushed;
} run;

static pxf_status write_frame(run *it, pxf_media_frame frame, pxf_image image)
{
    frame.image = image;
    PXF_TRY(pxf_writer_write(it->writer, &frame));
    pxf_job_report *report = &it->report;
    report->frames++;
    report->encoder = it->writer->encoder;
    if (report->info.duration > 0)
        report->fraction = fmin(fmax((frame.time + frame.duration) / report->info.duration, 0), 1);
    else if (report->info.frames > 0)
        report->fraction = fmin((double)report->frames / (double)report->info.frames, 1);
    if (it->job->progress)
        it->job->progress(it->job->user, report);
    return PXF_OK;
}

static pxf_status pull_ready(run *it)
{
    while (it->report.frames < it->pushed) {
        pxf_image image;
        int64_t stamp;
        PXF_TRY(pxf_writer_prepare(it->writer, &it->output, &image));
        pxf_status status = pxf_chain_pull(it->context, it->chain, &image, &stamp);
        if (status != PXF_OK)
            return status > PXF_END ? status : PXF_OK;
        PXF_TRY(write_frame(it, it->waiting[stamp % (it->latency + 1)], image));
    }
    return PXF_OK;
}

static pxf_status drain(run *it)
{
    if (it->report.frames == it->pushed)
        return PXF_OK;
    PXF_TRY(pxf_chain_flush(it->context, it->chain));
    return pull_ready(it);
}

/* Frames of another size or format are no neighbours to those before. */
static pxf_status follow_change(run *it)
{
    const pxf_feed *feed = &it->feed;
    bool reshaped = false, changed = false;
    for (int i = 0; i < feed->count; i++) {
        const pxf_image_desc *now = &feed->descs[i], *before = &it->inputs[i];
        changed |= !pxf_desc_equal(now, before);
        reshaped |=
            now->format != before->format || now->width != before->width || now->height != before->height;
    }
    if (!changed)
        return PXF_OK;
    if (reshaped || it->latency) {
        PXF_TRY(drain(it));
        PXF_TRY(pxf_chain_reset(it->context, it->chain, (int)it->pushed));
    }
    memcpy(it->inputs, feed->descs, sizeof it->inputs);
    return pxf_chain_output(it->context, it->chain, it->inputs, feed->count, &it->output);
}

static pxf_status filter_frame(run *it)
{
    const pxf_feed *feed = &it->feed;
    PXF_TRY(follow_change(it));
    if (it->latency) {
        it->waiting[it->pushed % (it->latency + 1)] = feed->frame;
        PXF_TRY(pxf_chain_push(it->context, it->chain, feed->images, feed->count, it->pushed++));
        return pull_ready(it);
    }
    pxf_image image;
    PXF_TRY(pxf_writer_prepare(it->writer, &it->output, &image));
    PXF_TRY(pxf_chain_run_with(it->context, it->chain, feed->images, feed->count, &image));
    it->pushed++;
    return write_frame(it, feed->frame, image);
}

static pxf_status run_job(run *it)
{
    const pxf_job *job = it->job;
    PXF_TRY(pxf_chain_latency(it->context, it->chain, &it->latency));
    it->waiting = calloc(it->latency + 1, sizeof *it->waiting);
    if (!it->waiting)
        return pxf_out_of_memory();
    PXF_TRY(pxf_feed_open(&it->feed, it->context, job->input, job->with, job->with_count, &job->read));
    pxf_writer_options options = job->write;
    options.source = it->feed.readers[0];
    it->report.info = options.source->info;
    if (job->read.rate && !job->with_count && fabs(it->report.info.rate / job->read.rate - 1) > 1e-3)
        pxf_media_warn(
            &job->read.hooks, options.source->name,
            "its frames have times of their own, which are kept; --rate is for those that have none");
    PXF_TRY(pxf_writer_open(it->context, job->output, &options, &it->writer));
    pxf_status status;
    do {
        status = pxf_feed_advance(&it->feed);
        if (status == PXF_OK)
            status = filter_frame(it);
    } while (status == PXF_OK);
    if (status == PXF_END) /* of the input, or of what the output holds */
        status = drain(it);
    return status > PXF_END ? status : pxf_writer_finish(it->writer);
}

static void count_copies(run *it, const pxf_context_info *before)
{
    pxf_context_info now;
    if (pxf_context_describe(it->context, &now) != PXF_OK)
        return;
    it->report.uploads = now.uploads - before->uploads;
    it->report.downloads = now.downloads - before->downloads;
    for (int i = 0; i < it->feed.count; i++)
        it->report.uploads += it->feed.readers[i]->uploads;
}

pxf_status pxf_media_run(pxf_context *context, pxf_chain chain, const pxf_job *job, pxf_job_report *report)
{
    PXF_NEED(context && job && job->input && job->output);
    run it = {.context = context,
              .chain = chain,
              .job = job,
              .report = {.input = job->input, .output = job->output, .fraction = -1}};
    pxf_context_info before;
    PXF_TRY(pxf_context_describe(context, &before));
    pxf_outcome outcome;
    pxf_outcome_keep(&outcome, run_job(&it));
    count_copies(&it, &before);
    pxf_writer_close(it.writer);
    pxf_feed_close(&it.feed);
    free(it.waiting);
    if (report)
        *report = it.report;
    return pxf_outcome_raise(&outcome);
}
