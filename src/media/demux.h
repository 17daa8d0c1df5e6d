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
