/* Audio or text subtitles in another codec, for a container that cannot hold the one they are in. */
#pragma once

#include "media/av.h"

typedef struct pxf_recoder pxf_recoder;

/* PXF_ERROR_UNSUPPORTED if FFmpeg cannot do it. Close `*recoder` whatever the result. */
pxf_status pxf_recoder_open(const AVStream *from, enum AVCodecID to, bool global_header,
                            pxf_recoder **recoder);
void pxf_recoder_close(pxf_recoder *recoder);

/* Its time base is that of the packets that come out. */
const AVCodecContext *pxf_recoder_encoder(const pxf_recoder *recoder);

/* Adds what becomes of `packet` to `out`. NULL is the end of the stream. */
pxf_status pxf_recoder_run(pxf_recoder *recoder, AVPacket *packet, pxf_packets *out);
