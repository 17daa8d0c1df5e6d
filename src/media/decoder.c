/* Decoding video through libavcodec. */
#include "media/decoder.h"
#include "media/queue.h"

/* Those that NVDEC decodes to the same bits as software. */
static bool suits_nvdec(const AVCodecParameters *stream)
{
    enum AVCodecID id = stream->codec_id;
    return id == AV_CODEC_ID_H264 || id == AV_CODEC_ID_HEVC || id == AV_CODEC_ID_VP8 ||
           id == AV_CODEC_ID_VP9 || id == AV_CODEC_ID_AV1;
}

static enum AVPixelFormat choose_format(AVCodecContext *codec, const enum AVPixelFormat *offered)
{
    const pxf_decoder *decoder = codec->opaque;
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(codec->sw_pix_fmt);
    /* NVDEC's other layouts are not ours, and it resamples the chroma of odd sizes. */
    bool fits = codec->hw_device_ctx && layout && pxf_av_is_yuv(codec->sw_pix_fmt) && !(codec->width % 2) &&
                !(codec->height % 2) &&
                (layout->log2_chroma_h || (!layout->log2_chroma_w && layout->comp[0].depth == 8));
    for (; *offered != AV_PIX_FMT_NONE; offered++) {
        bool software = !(av_pix_fmt_desc_get(*offered)->flags & AV_PIX_FMT_FLAG_HWACCEL);
        if ((*offered == AV_PIX_FMT_CUDA && fits) || (software && !decoder->on_trial))
            break;
    }
    return *offered;
}

/* With frame threads, H.264's flags of damage may be set after another thread has copied the frame. */
void pxf_av_note_concealment(const AVCodecContext *codec)
{
    if (codec->get_format == choose_format)
        ((pxf_decoder *)codec->opaque)->concealed = true;
}

static const AVCodec *find_codec(const AVStream *stream, bool hardware)
{
    enum AVCodecID id = stream->codecpar->codec_id;
    const AVCodec *named = NULL;
    if (hardware) /* FFmpeg's own, which for AV1 is not the default */
        return avcodec_find_decoder_by_name(avcodec_get_name(id));
    if (av_dict_get(stream->metadata, "alpha_mode", NULL, 0)) /* only libvpx reads WebM's alpha */
        named = avcodec_find_decoder_by_name(id == AV_CODEC_ID_VP9   ? "libvpx-vp9"
                                             : id == AV_CODEC_ID_VP8 ? "libvpx"
                                                                     : "");
    return named ? named : avcodec_find_decoder(id);
}

static pxf_status start(pxf_decoder *decoder, AVBufferRef *device)
{
    const AVStream *stream = decoder->demuxer->video;
    const AVCodec *kind = find_codec(stream, device);
    avcodec_free_context(&decoder->codec);
    decoder->on_trial = device;
    if (!kind)
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "this FFmpeg has no decoder for its video, which is %s",
                        avcodec_get_name(stream->codecpar->codec_id));
    AVCodecContext *codec = decoder->codec = avcodec_alloc_context3(kind);
    if (!codec || avcodec_parameters_to_context(codec, stream->codecpar) < 0)
        return pxf_out_of_memory();
    codec->get_format = choose_format;
    codec->opaque = decoder;
    codec->pkt_timebase = stream->time_base;
    codec->flags |= AV_CODEC_FLAG_UNALIGNED; /* else part of a crop at the left is not applied */
    codec->thread_count = device ? 1 : decoder->threads;
    if (decoder->demuxer->still) {
        codec->thread_type = FF_THREAD_SLICE;
        codec->err_recognition = decoder->demuxer->reader->options.salvage ? 0 : AV_EF_EXPLODE;
    }
    if (device) {
        codec->hw_device_ctx = av_buffer_ref(device);
        codec->extra_hw_frames =
            PXF_QUEUE_SLOTS + 3; /* one being queued, and two while the reader moves on */
#if PXF_FFMPEG_6_0
        codec->hwaccel_flags |= AV_HWACCEL_FLAG_UNSAFE_OUTPUT; /* the surface itself, as in 5.1 */
#endif
    }
    PXF_AV_TRY(avcodec_open2(codec, kind, NULL), "cannot decode its video");
    return PXF_OK;
}

pxf_status pxf_decoder_open(pxf_decoder *decoder, pxf_demuxer *demuxer, AVBufferRef *device, int threads)
{
    *decoder = (pxf_decoder){.demuxer = demuxer, .threads = threads, .packet = av_packet_alloc()};
    if (!decoder->packet)
        return pxf_out_of_memory();
    const AVStream *stream = demuxer->video;
    if (device && suits_nvdec(stream->codecpar) && !av_dict_get(stream->metadata, "alpha_mode", NULL, 0) &&
        start(decoder, device) == PXF_OK)
        return PXF_OK;
    return start(decoder, NULL);
}

void pxf_decoder_close(pxf_decoder *decoder)
{
    avcodec_free_context(&decoder->codec);
    av_packet_free(&decoder->packet);
    pxf_packets_free(&decoder->tried);
}

/* Damage has its message set. With `salvage`, the first gives a warning. */
static pxf_status damaged(pxf_decoder *decoder, pxf_status status)
{
    const pxf_reader *reader = decoder->demuxer->reader;
    if (status != PXF_ERROR_FILE || decoder->warned || decoder->unsettled)
        return status == PXF_ERROR_FILE ? PXF_OK : status;
    decoder->warned = true;
    if (!reader->options.salvage && !decoder->demuxer->still)
        return pxf_fail(status, "%s (--salvage takes what can be read)", pxf_error_message());
    return pxf_reader_damaged(reader, pxf_media_blame(reader->name, status));
}

static pxf_status incomplete(pxf_decoder *decoder)
{
    return damaged(decoder,
                   pxf_fail(PXF_ERROR_FILE, "the file is damaged or cut off: a frame is incomplete"));
}

static pxf_status failed(pxf_decoder *decoder, int error)
{
    if (decoder->on_trial)
        return start(decoder, NULL);
    return damaged(decoder, pxf_av_fail(error, "the file is damaged or cut off"));
}

static pxf_status feed(pxf_decoder *decoder)
{
    AVPacket *packet = decoder->packet;
    pxf_status status = PXF_OK;
    if (decoder->on_trial || !pxf_packets_take(&decoder->tried, packet))
        status = decoder->drained ? PXF_END : pxf_demuxer_read(decoder->demuxer, packet);
    if (status > PXF_END)
        return status;
    decoder->drained |= status == PXF_END;
    if (status == PXF_OK && !packet->size)
        return PXF_OK; /* a dropped frame, which the decoder would take for the end */
    if (status == PXF_OK && !decoder->fed)
        decoder->unsettled = !(packet->flags & AV_PKT_FLAG_KEY);
    decoder->fed = true;
    if (status == PXF_OK && packet->flags & AV_PKT_FLAG_CORRUPT &&
        !(decoder->demuxer->format->iformat->flags & AVFMT_TS_DISCONT))
        PXF_TRY(damaged(decoder, pxf_fail(PXF_ERROR_FILE, "the file is damaged or cut off")));
    pxf_av_clear_log();
    int error = avcodec_send_packet(decoder->codec, status == PXF_OK ? packet : NULL);
    if (decoder->on_trial && status == PXF_OK)
        PXF_TRY(pxf_packets_add(&decoder->tried, packet));
    return error < 0 && error != AVERROR_EOF ? failed(decoder, error) : PXF_OK;
}

/* What MP4's clean aperture or Matroska's crop hides, which FFmpeg reports from 7.1 on and leaves to us. */
static void apply_container_crop(const AVStream *stream, AVFrame *frame)
{
#if PXF_FFMPEG_7_1
    const AVPacketSideData *crop = pxf_av_side_data(stream, AV_PKT_DATA_FRAME_CROPPING, 4 * sizeof(uint32_t));
    if (!crop)
        return;
    bool pairs = frame->format == AV_PIX_FMT_CUDA || av_pix_fmt_desc_get(frame->format)->log2_chroma_w;
    size_t top = frame->crop_top + pxf_little32(crop->data), bottom = pxf_little32(crop->data + 4),
           left = frame->crop_left + (pxf_little32(crop->data + 8) & ~(size_t)pairs),
           right = pxf_little32(crop->data + 12);
    if (top + bottom >= (size_t)frame->height || left + right >= (size_t)frame->width)
        return;
    frame->crop_top = top;
    frame->crop_bottom = bottom;
    frame->crop_left = left;
    frame->crop_right = right;
    av_frame_apply_cropping(frame, AV_FRAME_CROP_UNALIGNED);
#else
    (void)stream, (void)frame;
#endif
}

pxf_status pxf_decoder_read(pxf_decoder *decoder, AVFrame *frame)
{
    for (;;) {
        pxf_av_clear_log();
        int error = avcodec_receive_frame(decoder->codec, frame);
        if (error >= 0)
            break;
        if (error == AVERROR_EOF && !decoder->on_trial) {
            PXF_TRY(decoder->concealed ? incomplete(decoder) : PXF_OK);
            return PXF_END;
        }
        PXF_TRY(error == AVERROR(EAGAIN) ? feed(decoder) : failed(decoder, error));
    }
    if (decoder->on_trial)
        pxf_packets_free(&decoder->tried);
    decoder->on_trial = false;
    apply_container_crop(decoder->demuxer->video, frame);
    if (frame->decode_error_flags || frame->flags & AV_FRAME_FLAG_CORRUPT)
        return incomplete(decoder);
    if (decoder->unsettled)
        decoder->concealed = false;
    decoder->unsettled &= frame->pict_type != AV_PICTURE_TYPE_I;
    return PXF_OK;
}
