/* What the player shows: a file through a chain, a frame at a time, in a context of its own. */
#pragma once

#include "media/feed.h"
#include "media/screen.h"

typedef struct pxf_reel {
    pxf_context *context;
    pxf_chain chain, plain, tonemap;
    pxf_feed feed;
    int latency;
    pxf_media_frame *waiting; /* copies of the frames in the chain, as a ring of latency + 1 */
    int64_t pushed;
    bool flushed;
    pxf_media_frame before; /* the current frame, and its result */
    pxf_image after;
} pxf_reel;

/* Close it whatever the result. */
pxf_status pxf_reel_open(pxf_reel *reel, const char *path, const pxf_player_options *options);
void pxf_reel_close(pxf_reel *reel);

/* Filters the next frame. PXF_END leaves the current one. */
pxf_status pxf_reel_advance(pxf_reel *reel);

/* There is no current frame until the next advance that succeeds. */
pxf_status pxf_reel_seek(pxf_reel *reel, double seconds);

/* Puts the current frame or its result on a layer, in SDR. */
pxf_status pxf_reel_show(pxf_reel *reel, pxf_screen *screen, pxf_layer layer);
