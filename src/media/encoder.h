/* Choosing and opening a video encoder: its codec, pixel format, clock and quality. */
#pragma once

#include "media/mux.h"

typedef struct pxf_encoder {
    AVCodecContext *codec;
    AVFrame *tags;                   /* a frame's properties, without pixels */
    enum AVPixelFormat pixel_format; /* of the samples, also where `codec` takes device frames */
    bool exact;                      /* the writer's `stored` format is that very one */
} pxf_encoder;

/* Fails if the writer's options name no encoder, or one whose codec the muxer cannot hold. */
pxf_status pxf_encoder_check(const pxf_writer *writer, const pxf_muxer *muxer);

/* For the writer's `given` frames; sets its `stored`, `depth` and `encoder`. Tries NVENC first. Close it
 * whatever the result. */
pxf_status pxf_encoder_open(pxf_encoder *encoder, pxf_writer *writer, const pxf_muxer *muxer);
void pxf_encoder_close(pxf_encoder *encoder);

/* ---- Its pixel format ---- */

bool pxf_is_nvenc(const AVCodec *kind);
bool pxf_is_lossless(enum AVCodecID id);

/* Not in a device's memory, and with neither a palette, single bits nor a mosaic. */
bool pxf_is_plain(enum AVPixelFormat format);

/* The given samples; but a lossy codec, or Y4M, gets the YUV that the source had, or that players expect. */
enum AVPixelFormat pxf_encoder_ideal_format(const pxf_writer *writer, const AVCodec *kind, bool full_chroma);

/* Of those that `kind` takes; AV_PIX_FMT_NONE if none will do. */
enum AVPixelFormat pxf_encoder_nearest_format(const pxf_writer *writer, const AVCodec *kind,
                                              enum AVPixelFormat ideal);

/* From the encoder's `pixel_format`, sets its `tags` and `exact`, and the writer's `stored` and `depth`. */
void pxf_encoder_describe(pxf_encoder *encoder, pxf_writer *writer, const AVCodec *kind);
