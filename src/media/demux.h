/* An input's container: its video packets, and those of its other streams, on the reader's clock. */
#pragma once

#include "media/av.h"
#include "media/reader.h"

typedef struct pxf_demuxer {
    pxf_reader *reader;
    AVIOContext *io;
    int64_t position;
    pxf_outcome io_failure;
    AVFormatContext *format;
    AVStream *video;
    struct pxf_demuxed_stream *streams; /* those known at the start */
    int stream_count;
    bool still, timed;  /* it is one image; it has times of its own */
    double origin;      /* the file's time at the reader's 0 */
    double jumps;       /* the sum of the breaks in a broadcast's clock so far */
    int64_t video_end;  /* the position after the last video packet */
    pxf_packets others; /* read, and not yet taken */
} pxf_demuxer;

/* Fills in the reader's `info` and `extras`, and seeks to somewhere before its `from`. Close it whatever the
 * result. */
pxf_status pxf_demuxer_open(pxf_demuxer *demuxer, pxf_reader *reader);
void pxf_demuxer_close(pxf_demuxer *demuxer);

/* The next video packet, or PXF_END. */
pxf_status pxf_demuxer_read(pxf_demuxer *demuxer, AVPacket *packet);

/* Once the video has reached the reader's `until`, reads on until the other streams have too. */
pxf_status pxf_demuxer_read_rest(pxf_demuxer *demuxer, AVPacket *scratch);

/* ---- What a sink takes from a reader whose source is pxf_av_source ---- */

/* The input as it was at the start, on the reader's clock. The demuxer's own changes while it runs. */
typedef struct pxf_av_origin {
    AVFormatContext *format; /* copies of the streams, the chapters and the tags */
    const AVStream *video;
    AVFrame *first;                  /* the first frame's properties, without pixels */
    enum AVPixelFormat pixel_format; /* as coded */
} pxf_av_origin;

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
