/* The inputs of a chain. */
#include "media/feed.h"
#include "media/reader.h"

#include <math.h>
#include <string.h>

pxf_status pxf_feed_open(pxf_feed *feed, pxf_context *context, const char *path, const char *const *with,
                         int with_count, const pxf_reader_options *options)
{
    *feed = (pxf_feed){.context = context};
    if (with_count < 0 || with_count >= PXF_MAX_INPUTS || (with_count && !with))
        return pxf_fail(PXF_ERROR_ARGUMENT, "a chain takes at most %d more inputs", PXF_MAX_INPUTS - 1);
    for (; feed->count <= with_count; feed->count++)
        PXF_TRY(pxf_reader_open(context, feed->count ? with[feed->count - 1] : path, options,
                                &feed->readers[feed->count]));
    return PXF_OK;
}

void pxf_feed_close(pxf_feed *feed)
{
    while (feed->count)
        pxf_reader_close(feed->readers[--feed->count]);
}

pxf_status pxf_feed_advance(pxf_feed *feed)
{
    for (int i = 0; i < feed->count; i++) {
        pxf_media_frame frame;
        pxf_status status = pxf_reader_read(feed->readers[i], &frame);
        if (status == PXF_END && i)
            continue;
        PXF_TRY(status);
        if (!i)
            feed->frame = frame;
        feed->images[i] = frame.image;
        PXF_TRY(pxf_image_describe(feed->context, frame.image, &feed->descs[i], NULL, NULL));
    }
    return PXF_OK;
}

bool pxf_feed_can_seek(const pxf_feed *feed)
{
    for (int i = 0; i < feed->count; i++)
        if (feed->readers[i]->input.size < 0 || !strcmp(feed->readers[i]->path, "-"))
            return false;
    return true;
}

pxf_status pxf_feed_seek(pxf_feed *feed, double seconds)
{
    if (!pxf_feed_can_seek(feed))
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "cannot seek in a pipe");
    PXF_TRY(pxf_reader_seek(feed->readers[0], seconds));
    for (int i = 1; i < feed->count; i++) {
        const pxf_media_info *info = pxf_reader_info(feed->readers[i]);
        /* One that has ended by then must still give a frame. */
        if (info->kind != PXF_MEDIA_STILL)
            PXF_TRY(
                pxf_reader_seek(feed->readers[i], fmin(seconds, fmax(info->duration - 2 / info->rate, 0))));
    }
    return PXF_OK;
}
