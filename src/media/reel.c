/* What the player shows. */
#include "media/reel.h"

#include <math.h>
#include <stdlib.h>

pxf_status pxf_reel_open(pxf_reel *reel, const char *path, const pxf_player_options *options)
{
    *reel = (pxf_reel){0};
    PXF_TRY(pxf_recipe_make(&options->recipe, &reel->context, &reel->chain));
    PXF_TRY(pxf_chain_create(reel->context, "", &reel->plain));
    PXF_TRY(pxf_chain_latency(reel->context, reel->chain, &reel->latency));
    reel->waiting = calloc(reel->latency + 1, sizeof *reel->waiting);
    if (!reel->waiting)
        return pxf_out_of_memory();
    return pxf_feed_open(&reel->feed, reel->context, path, options->with, options->with_count,
                         &options->read);
}

void pxf_reel_close(pxf_reel *reel)
{
    pxf_feed_close(&reel->feed);
    pxf_context_destroy(reel->context);
    free(reel->waiting);
    *reel = (pxf_reel){0};
}

static pxf_status push_next(pxf_reel *reel)
{
    pxf_feed *feed = &reel->feed;
    pxf_status status = reel->flushed ? PXF_END : pxf_feed_advance(feed);
    if (status == PXF_END && !reel->flushed) {
        reel->flushed = true;
        return pxf_chain_flush(reel->context, reel->chain);
    }
    PXF_TRY(status);
    pxf_media_frame *copy = &reel->waiting[reel->pushed % (reel->latency + 1)];
    pxf_image_destroy(reel->context, copy->image);
    *copy = (pxf_media_frame){.time = feed->frame.time, .duration = feed->frame.duration};
    PXF_TRY(pxf_image_create(reel->context, &feed->descs[0], &copy->image));
    PXF_TRY(pxf_image_copy(reel->context, feed->frame.image, copy->image));
    return pxf_chain_push(reel->context, reel->chain, feed->images, feed->count, reel->pushed++);
}

static pxf_status filter_next(pxf_reel *reel, pxf_image *result)
{
    pxf_feed *feed = &reel->feed;
    if (!reel->latency) {
        PXF_TRY(pxf_feed_advance(feed));
        reel->before = feed->frame;
        return pxf_chain_run_with(reel->context, reel->chain, feed->images, feed->count, result);
    }
    int64_t stamp;
    pxf_status status;
    while ((status = pxf_chain_pull(reel->context, reel->chain, result, &stamp)) == PXF_AGAIN)
        PXF_TRY(push_next(reel));
    if (status == PXF_OK)
        reel->before = reel->waiting[stamp % (reel->latency + 1)];
    return status;
}

pxf_status pxf_reel_advance(pxf_reel *reel)
{
    pxf_image result = {0};
    PXF_TRY(filter_next(reel, &result));
    pxf_image_destroy(reel->context, reel->after);
    reel->after = result;
    return PXF_OK;
}

pxf_status pxf_reel_seek(pxf_reel *reel, double seconds)
{
    PXF_TRY(pxf_feed_seek(&reel->feed, seconds));
    reel->flushed = false;
    double frame = fmax(seconds, 0) * pxf_reader_info(reel->feed.readers[0])->rate;
    return pxf_chain_reset(reel->context, reel->chain, (int)fmin(round(frame), INT32_MAX));
}

pxf_status pxf_reel_show(pxf_reel *reel, pxf_screen *screen, pxf_layer layer)
{
    pxf_image image = layer == PXF_LAYER_AFTER ? reel->after : reel->before.image;
    pxf_image_desc desc;
    PXF_TRY(pxf_image_describe(reel->context, image, &desc, NULL, NULL));
    if (pxf_desc_is_hdr(&desc) && !reel->tonemap.id)
        PXF_TRY(pxf_chain_create(reel->context, "tonemap", &reel->tonemap));
    return pxf_screen_put(screen, layer, reel->context, pxf_desc_is_hdr(&desc) ? reel->tonemap : reel->plain,
                          image);
}
