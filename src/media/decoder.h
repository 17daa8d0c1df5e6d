/* The frames of a demuxer's video: from NVDEC where that takes the stream, else from software. */
#pragma once

#include "media/demux.h"

typedef struct pxf_decoder {
    pxf_demuxer *demuxer;
    AVCodecContext *codec;
    AVPacket *packet;
    int threads;
    bool on_trial;         /* NVDEC has yet to give a frame */
    pxf_packets tried;     /* what it was sent meanwhile, for software to start again with */
    bool fed, drained;     /* a packet has been sent; the demuxer has ended */
    bool unsettled;        /* it began between key frames, and none has come out yet */
    atomic_bool concealed; /* the log has told of damage */
    bool warned;           /* of damage */
} pxf_decoder;

/* `device` is FFmpeg's CUDA device, or NULL. Close it whatever the result. */
pxf_status pxf_decoder_open(pxf_decoder *decoder, pxf_demuxer *demuxer, AVBufferRef *device, int threads);
void pxf_decoder_close(pxf_decoder *decoder);

/* The next frame, or PXF_END. */
pxf_status pxf_decoder_read(pxf_decoder *decoder, AVFrame *frame);
