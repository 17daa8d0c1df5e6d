/* An output's container: the filtered video, with the source's other streams, chapters and tags. */
#pragma once

#include "media/origin.h"
#include "media/recode.h"
#include "media/writer.h"

/* Where a stream of the source goes. */
typedef struct pxf_route {
    AVStream *stream; /* NULL if it is left out */
    AVRational time_base;
    pxf_recoder *recoder;
    int64_t last_dts;
} pxf_route;

typedef struct pxf_muxer {
    pxf_writer *writer;
    AVFormatContext *format;
    enum AVCodecID usual_codec;
    bool image, fixed_rate; /* it holds one frame; it holds a rate but no times */
    bool carries;           /* it takes the source's other packets */
    pxf_outcome io_failure;
    AVStream *video;
    AVRational video_time_base;
    int64_t last_video_dts, read_position;
    pxf_route *routes; /* for each stream of the source */
    int route_count;
    int late_count; /* streams that the source has shown since */
    AVPacket *packet;
} pxf_muxer;

/* Close it whatever the result. */
pxf_status pxf_muxer_open(pxf_muxer *muxer, pxf_writer *writer);
void pxf_muxer_close(pxf_muxer *muxer);

/* `names` are FFmpeg's, with commas between. */
bool pxf_muxer_is(const pxf_muxer *muxer, const char *names);
#define PXF_MP4_FAMILY "mp4,mov,ipod,3gp,3g2,ismv"

bool pxf_muxer_holds(const pxf_muxer *muxer, enum AVCodecID id);

/* Warns of the streams that it cannot hold. */
pxf_status pxf_muxer_add_streams(pxf_muxer *muxer, const AVCodecContext *video);

/* Says that a stream of the source is left out, since too little was known of it for the header. */
void pxf_muxer_warn_late(const pxf_muxer *muxer, int index);

/* Adds the streams, sets the writer's `holds` and writes the header. */
pxf_status pxf_muxer_start(pxf_muxer *muxer, const AVCodecContext *video);

/* These may run on another thread, and empty what they are given. */
pxf_status pxf_muxer_write_video(pxf_muxer *muxer, AVPacket *packet);
pxf_status pxf_muxer_write_others(pxf_muxer *muxer, pxf_packets *packets);
pxf_status pxf_muxer_finish(pxf_muxer *muxer);

/* The source's mastering display or light level, if it has that and `desc` is still HDR. `origin` may be
 * NULL. */
const void *pxf_hdr_data(const pxf_av_origin *origin, const pxf_image_desc *desc,
                         enum AVPacketSideDataType type, size_t *size);
