/* What a sink takes from a reader whose source is pxf_av_source. */
#pragma once

#include "media/demux.h"

/* The input as it was at the start, on the reader's clock. The demuxer's own changes while it runs. */
typedef struct pxf_av_origin {
    AVFormatContext *format; /* copies of the streams, the chapters and the tags */
    const AVStream *video;
    AVFrame *first;                  /* the first frame's properties, without pixels */
    enum AVPixelFormat pixel_format; /* as coded */
} pxf_av_origin;

/* All but what the first frame will tell. Free it whatever the result. */
pxf_status pxf_av_origin_copy(pxf_av_origin *origin, const pxf_demuxer *demuxer);
void pxf_av_origin_free(pxf_av_origin *origin);

/* NULL for another kind of reader, or for none. */
const pxf_av_origin *pxf_av_origin_of(pxf_reader *reader);

/* Moves the packets that came with the frames read so far. */
void pxf_av_take_packets(pxf_reader *reader, pxf_packets *to);

/* Gives `frame` the closed captions of the recent frame at `time`. */
pxf_status pxf_av_copy_captions(pxf_reader *reader, double time, AVFrame *frame);

/* A format that we lack may not survive the way to its carrier and back. So if `planes` hold just what the
 * current frame became, and `to` is of its kind, this copies the frame itself there. `reader` may be any, or
 * NULL. */
bool pxf_av_copy_unchanged(pxf_reader *reader, const pxf_image_desc *desc, const pxf_planes *planes,
                           AVFrame *to);

/* Adds a stream like `from` to `format`, with its tags and side data. */
pxf_status pxf_av_copy_stream(AVFormatContext *format, const AVStream *from, AVStream **copy);

/* Copies the chapters that lie between `begin` and `end`, made earlier by `shift`; all in seconds. */
pxf_status pxf_av_copy_chapters(AVFormatContext *to, const AVFormatContext *from, double begin, double end,
                                double shift);
