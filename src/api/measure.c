/* The public calls that measure images. */
#include "plan/measure.h"

#include "core/image.h"
#include "filters/reduce.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int channels_of(const pxf_pixels *pixels)
{
    const pxf_format_info *format = pxf_format_describe(pixels->desc.format);
    return format->channels - format->padding;
}

static pxf_measured view_of(const pxf_pixels *pixels, int index)
{
    pxf_channel channel = pxf_channel_of(&pixels->desc, index);
    return (pxf_measured){channel,
                          {pixels->planes.data[channel.buffer], pixels->planes.stride[channel.buffer]}};
}

/* The moments of each channel of one image, or of its distances from a second. */
static pxf_status measure(pxf_context *context, pxf_pixels *const *images, int count, pxf_moments *moments)
{
    pxf_pixels *readable[2] = {0};
    pxf_status status = PXF_OK;
    for (int i = 0; i < count && status == PXF_OK; i++)
        status = pxf_pixels_for_reading(context, images[i], &readable[i]);
    for (int c = 0; c < channels_of(images[0]) && status == PXF_OK; c++) {
        const pxf_measured views[] = {view_of(readable[0], c), view_of(readable[count - 1], c)};
        status = context->device->ops->moments(context->device, views, count, &moments[c]);
    }
    for (int i = 0; i < count; i++)
        if (readable[i])
            pxf_object_release(context, readable[i]);
    return status;
}

static pxf_status describe(pxf_context *context, pxf_image image, pxf_statistics *statistics)
{
    pxf_pixels *pixels;
    pxf_moments moments[PXF_MAX_CHANNELS] = {0};
    PXF_TRY(pxf_pixels_find(context, image, &pixels));
    PXF_TRY(measure(context, &pixels, 1, moments));
    *statistics = (pxf_statistics){.channels = channels_of(pixels)};
    for (int c = 0; c < statistics->channels; c++) {
        const pxf_moments *m = &moments[c];
        double mean = m->min == m->max ? m->min : m->sum / m->count;
        double variance = m->min == m->max ? 0 : m->squares / m->count - mean * mean;
        statistics->min[c] = m->count > 0 ? m->min : NAN;
        statistics->max[c] = m->count > 0 ? m->max : NAN;
        statistics->mean[c] = mean;
        statistics->deviation[c] = variance < 0 ? 0 : sqrt(variance);
    }
    return PXF_OK;
}

pxf_status pxf_image_statistics(pxf_context *context, pxf_image image, pxf_statistics *statistics)
{
    PXF_NEED(statistics);
    PXF_RETURN_INSIDE(context, describe(context, image, statistics));
}

static pxf_status compare(pxf_context *context, pxf_image a, pxf_image b, pxf_difference *difference)
{
    pxf_pixels *images[2];
    PXF_TRY(pxf_pixels_find(context, a, &images[0]));
    PXF_TRY(pxf_pixels_find(context, b, &images[1]));
    const pxf_image_desc *one = &images[0]->desc, *other = &images[1]->desc;
    if (one->format != other->format || one->width != other->width || one->height != other->height) {
        pxf_desc_name names[2];
        return pxf_fail(PXF_ERROR_ARGUMENT, "cannot compare %s with %s", pxf_desc_print(one, names[0]),
                        pxf_desc_print(other, names[1]));
    }
    int max = pxf_channel_of(one, 0).max;
    if (max != pxf_channel_of(other, 0).max)
        return pxf_fail(PXF_ERROR_ARGUMENT, "cannot compare images that use different numbers of bits");

    pxf_moments moments[PXF_MAX_CHANNELS] = {0}, all = pxf_no_moments();
    PXF_TRY(measure(context, images, 2, moments));
    for (int c = 0; c < channels_of(images[0]); c++)
        all = pxf_moments_add(all, moments[c]);
    *difference = (pxf_difference){20 * log10(max ? max : 1) - 10 * log10(all.squares / all.count), all.max};
    return PXF_OK;
}

pxf_status pxf_image_compare(pxf_context *context, pxf_image a, pxf_image b, pxf_difference *difference)
{
    PXF_NEED(difference);
    PXF_RETURN_INSIDE(context, compare(context, a, b, difference));
}

/* ---- Histograms ---- */

pxf_status pxf_queue_histogram(pxf_context *context, const pxf_measured *view, const pxf_binning *binning,
                               const uint64_t **counts)
{
    pxf_tallies *tallies = &context->tallies;
    if (!tallies->block.data) {
        PXF_TRY(pxf_pool_take(&context->pool, sizeof(uint64_t) * 2 * PXF_MAX_BINS, &tallies->block));
        pxf_status status =
            context->device->ops->zero(context->device, tallies->block.data, tallies->block.bytes);
        if (status != PXF_OK) {
            pxf_pool_give(&context->pool, &tallies->block);
            return status;
        }
    }
    uint64_t *halves = tallies->block.data;
    pxf_tally tally = {*view, binning, halves + tallies->clean * PXF_MAX_BINS,
                       halves + !tallies->clean * PXF_MAX_BINS, tallies->used};
    PXF_TRY(context->device->ops->histogram(context->device, &tally));
    tallies->clean = !tallies->clean;
    tallies->used = binning->bins;
    *counts = tally.counts;
    return PXF_OK;
}

static pxf_status count_bins(pxf_context *context, const pxf_measured *view, int bins, uint64_t *counts)
{
    const pxf_binning binning = {bins, (float)bins / (float)(view->channel.max + 1), 0};
    const uint64_t *on_device;
    PXF_TRY(pxf_queue_histogram(context, view, &binning, &on_device));
    return pxf_download_bytes(context, counts, on_device, bins * sizeof *counts);
}

static pxf_status count_view(pxf_context *context, const pxf_measured *view, int bins, uint64_t *counts)
{
    const int codes = view->channel.max + 1;
    if ((int64_t)codes * bins <= 1 << 24 || (bins & (bins - 1)) == 0)
        return count_bins(context, view, bins, counts);

    /* A float would round a code's place among these bins. */
    uint64_t *of_code = malloc(codes * sizeof *of_code);
    if (!of_code)
        return pxf_out_of_memory();
    pxf_status status = count_bins(context, view, codes, of_code);
    memset(counts, 0, bins * sizeof *counts);
    for (int code = 0; code < codes && status == PXF_OK; code++)
        counts[(int64_t)code * bins / codes] += of_code[code];
    free(of_code);
    return status;
}

static pxf_status count_channel(pxf_context *context, pxf_image image, int channel, int bins,
                                uint64_t *counts)
{
    pxf_pixels *pixels;
    PXF_TRY(pxf_pixels_find(context, image, &pixels));
    if (channel < 0 || channel >= channels_of(pixels))
        return pxf_fail(PXF_ERROR_ARGUMENT, "%s has no channel %d",
                        pxf_format_describe(pixels->desc.format)->name, channel);
    PXF_TRY(pxf_pixels_for_reading(context, pixels, &pixels));
    const pxf_measured view = view_of(pixels, channel);
    pxf_status status = count_view(context, &view, bins, counts);
    pxf_object_release(context, pixels);
    return status;
}

pxf_status pxf_image_histogram(pxf_context *context, pxf_image image, int channel, int bins, uint64_t *counts)
{
    PXF_NEED(counts);
    if (bins < 1 || bins > PXF_MAX_BINS)
        return pxf_fail(PXF_ERROR_ARGUMENT, "a histogram has 1 to %d bins, not %d", PXF_MAX_BINS, bins);
    PXF_RETURN_INSIDE(context, count_channel(context, image, channel, bins, counts));
}
