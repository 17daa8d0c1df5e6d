/* The pixel format and the colour tags that an encoder gets. */
#include "media/encoder.h"

enum { MOST_FORMATS = 128 };

bool pxf_is_nvenc(const AVCodec *kind)
{
    return strstr(kind->name, "_nvenc");
}

bool pxf_is_lossless(enum AVCodecID id)
{
    const AVCodecDescriptor *codec = avcodec_descriptor_get(id);
    return id == AV_CODEC_ID_EXR || (codec && !(codec->props & AV_CODEC_PROP_LOSSY));
}

static const enum AVPixelFormat *formats_of(const AVCodec *kind)
{
#if PXF_FFMPEG_7_1
    const void *formats = NULL;
    avcodec_get_supported_config(NULL, kind, AV_CODEC_CONFIG_PIX_FORMAT, 0, &formats, NULL);
    return formats;
#else
    return kind->pix_fmts;
#endif
}

bool pxf_is_plain(enum AVPixelFormat format)
{
    return !(av_pix_fmt_desc_get(format)->flags & (AV_PIX_FMT_FLAG_HWACCEL | AV_PIX_FMT_FLAG_PAL |
                                                   AV_PIX_FMT_FLAG_BITSTREAM | AV_PIX_FMT_FLAG_BAYER));
}

enum AVPixelFormat pxf_encoder_ideal_format(const pxf_writer *writer, const AVCodec *kind, bool full_chroma)
{
    const pxf_av_origin *origin = pxf_av_origin_of(writer->options.source);
    const pxf_format_info *given = pxf_format_describe(writer->given.format);
    bool y4m = kind->id == AV_CODEC_ID_WRAPPED_AVFRAME;
    bool unchanged = origin && writer->given.format == writer->options.source->info.desc.format;
    enum AVPixelFormat ideal = unchanged && pxf_is_plain(origin->pixel_format)
                                   ? origin->pixel_format
                                   : pxf_av_planar(&writer->given);
    bool keeps_any =
        y4m ? given->family == PXF_FAMILY_GRAY : pxf_is_lossless(kind->id) || writer->options.quality == 100;
    if (!pxf_av_is_yuv(ideal) && !keeps_any) {
        int depth = PXF_MIN(pxf_desc_depth(&writer->given), y4m ? 16 : 10), chroma = y4m ? 1 : 2;
        ideal = origin && pxf_av_is_yuv(origin->pixel_format) ? origin->pixel_format
                                                              : pxf_av_yuv(chroma, chroma, depth);
    }
    if (pxf_av_is_yuvj(ideal) || (pxf_av_is_yuv(ideal) && (full_chroma || y4m))) {
        const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(ideal);
        ideal = pxf_av_yuv(full_chroma ? 1 : 1 << layout->log2_chroma_w, 1 << layout->log2_chroma_h,
                           layout->comp[0].depth);
    }
    return y4m && !pxf_av_is_yuv(ideal) && (given->alpha || given->sample == PXF_SAMPLE_F32)
               ? (given->depth > 8 ? AV_PIX_FMT_GRAY16 : AV_PIX_FMT_GRAY8)
               : ideal;
}

static enum AVPixelFormat nvenc_format(enum AVPixelFormat ideal)
{
    return ideal == AV_PIX_FMT_YUV420P     ? AV_PIX_FMT_NV12
           : ideal == AV_PIX_FMT_YUV420P10 ? AV_PIX_FMT_P010
           : ideal == AV_PIX_FMT_YUV444P   ? ideal
                                           : AV_PIX_FMT_NONE;
}

enum AVPixelFormat pxf_encoder_nearest_format(const pxf_writer *writer, const AVCodec *kind,
                                              enum AVPixelFormat ideal)
{
    const enum AVPixelFormat *offered = formats_of(kind);
    if (pxf_is_nvenc(kind) || !offered)
        return offered ? nvenc_format(ideal) : ideal;
    /* The chain's alpha is kept where the encoder has a format for it. */
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(ideal);
    if (pxf_format_describe(writer->given.format)->alpha && pxf_av_is_yuv(ideal) &&
        layout->nb_components == 3)
        for (const enum AVPixelFormat *format = offered; *format != AV_PIX_FMT_NONE; format++)
            if (pxf_av_is_yuv(*format) && av_pix_fmt_desc_get(*format)->nb_components == 4 &&
                writer->options.source &&
                pxf_format_describe(writer->options.source->info.desc.format)->alpha)
                return *format;
    enum AVPixelFormat usable[MOST_FORMATS];
    int count = 0;
    for (; *offered != AV_PIX_FMT_NONE && count < MOST_FORMATS - 1; offered++)
        if (pxf_is_plain(*offered) && pxf_av_is_yuvj(*offered) == (kind->id == AV_CODEC_ID_MJPEG))
            usable[count++] = *offered;
    usable[count] = AV_PIX_FMT_NONE;
    return avcodec_find_best_pix_fmt_of_list(usable, ideal, layout->flags & AV_PIX_FMT_FLAG_ALPHA, NULL);
}

void pxf_encoder_describe(pxf_encoder *encoder, pxf_writer *writer, const AVCodec *kind)
{
    const pxf_image_desc *given = &writer->given;
    const pxf_av_origin *origin = pxf_av_origin_of(writer->options.source);
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(encoder->pixel_format);
    bool floats = layout->flags & AV_PIX_FMT_FLAG_FLOAT, yuv = pxf_av_is_yuv(encoder->pixel_format);
    bool given_yuv = pxf_format_describe(given->format)->family == PXF_FAMILY_YUV;
    pxf_image_desc desc = pxf_writer_interleaved(writer, floats ? PXF_FLOAT_DEPTH : 16, 0, false);
    desc.format = pxf_av_carrier(encoder->pixel_format, &encoder->exact);
    desc.bits = layout->comp[0].depth == 16 && !floats ? desc.bits : 0;
    if (yuv) {
        bool y4m = kind->id == AV_CODEC_ID_WRAPPED_AVFRAME;
        pxf_matrix usual = pxf_usual_matrix(&desc);
        pxf_matrix had = origin && !y4m ? pxf_av_matrix(origin->first->colorspace) : PXF_MATRIX_AUTO;
        if (had == PXF_MATRIX_BT2020 && given->primaries != PXF_PRIMARIES_BT2020)
            had = PXF_MATRIX_BT709;
        desc.matrix = given_yuv && given->matrix ? given->matrix : had ? had : usual;
        desc.range = given_yuv && given->range ? given->range : PXF_RANGE_LIMITED;
        if (!given_yuv && origin && layout->nb_components == 4 &&
            origin->first->color_range == AVCOL_RANGE_JPEG &&
            origin->pixel_format == encoder->pixel_format) /* it only travels as RGBA */
            desc.range = PXF_RANGE_FULL;
        desc.siting = given_yuv && given->siting ? given->siting : PXF_SITING_LEFT;
        if (y4m && desc.matrix != usual)
            pxf_media_warn(&writer->options.hooks, writer->name,
                           "cannot hold the input's matrix, which is not the usual one for its size");
    } else if (!given_yuv && layout->nb_components <= 2 && writer->many_frames) {
        desc.range = given->range ? given->range : PXF_RANGE_FULL;
    }
    if (kind->id == AV_CODEC_ID_MJPEG) {
        desc.matrix = PXF_MATRIX_BT601;
        desc.range = PXF_RANGE_FULL;
        desc.siting = PXF_SITING_CENTER;
    } else if (kind->id == AV_CODEC_ID_EXR) {
        desc.alpha = PXF_ALPHA_PREMULTIPLIED;
        if (desc.transfer == PXF_TRANSFER_SRGB || desc.transfer == PXF_TRANSFER_BT709)
            desc.transfer = PXF_TRANSFER_LINEAR;
    }
    pxf_av_write_tags(&desc, encoder->tags);
    if (layout->flags & AV_PIX_FMT_FLAG_RGB)
        encoder->tags->colorspace = AVCOL_SPC_RGB;
    /* FFmpeg has two names for BT.601, and some for matrices that we only carry along. */
    enum AVColorSpace named = origin ? origin->first->colorspace : AVCOL_SPC_UNSPECIFIED;
    if (yuv && given_yuv && named > AVCOL_SPC_RESERVED &&
        (pxf_av_matrix(named) == desc.matrix || !pxf_av_matrix(named)))
        encoder->tags->colorspace = named;
    if (pxf_format_describe(desc.format)->family == PXF_FAMILY_RGB)
        desc.range = PXF_RANGE_FULL;
    writer->stored = desc;
    writer->depth = floats ? 0 : layout->comp[0].depth;
}
