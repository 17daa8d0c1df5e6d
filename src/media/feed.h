/* The inputs of a chain: a file, and the others that advance with it. */
#pragma once

#include "media/common.h"

typedef struct pxf_feed {
    pxf_reader *readers[PXF_MAX_INPUTS];
    pxf_image images[PXF_MAX_INPUTS];
    pxf_image_desc descs[PXF_MAX_INPUTS];
    int count;
    pxf_context *context;
    pxf_media_frame frame; /* the first file's */
} pxf_feed;

/* Close it whatever the result. */
pxf_status pxf_feed_open(pxf_feed *feed, pxf_context *context, const char *path, const char *const *with,
                         int with_count, const pxf_reader_options *options);
void pxf_feed_close(pxf_feed *feed);

/* PXF_END at the end of the first file. The others stay at their last frame. */
pxf_status pxf_feed_advance(pxf_feed *feed);

bool pxf_feed_can_seek(const pxf_feed *feed);
pxf_status pxf_feed_seek(pxf_feed *feed, double seconds);
