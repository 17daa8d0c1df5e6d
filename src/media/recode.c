/* Audio or text subtitles in another codec. */
#include "media/recode.h"

#include <libswresample/swresample.h>

enum {
    SAMPLE_RATE = 48000,
    BITS_A_CHANNEL = 96000,
    USUAL_FRAME_SAMPLES = 1024,
    MOST_SUBTITLE_BYTES = 1 << 16
};

struct pxf_recoder {
    AVCodecContext *decoder, *encoder;
    SwrContext *resampler; /* also holds the samples that do not yet fill a frame */
    AVFrame *frame;
    AVPacket *packet;
    int64_t next_sample;
    int shape[3]; /* the format, rate and channels that the resampler takes */
};

static pxf_status unsupported(void)
{
    return pxf_fail(PXF_ERROR_UNSUPPORTED, "FFmpeg cannot convert the stream");
}

static enum AVSampleFormat first_sample_format(const AVCodec *kind)
{
#if PXF_FFMPEG_7_1
    const enum AVSampleFormat *formats = NULL;
    avcodec_get_supported_config(NULL, kind, AV_CODEC_CONFIG_SAMPLE_FORMAT, 0, (const void **)&formats, NULL);
#else
    const enum AVSampleFormat *formats = kind->sample_fmts;
#endif
    return formats ? formats[0] : AV_SAMPLE_FMT_S16;
}

static pxf_status set_up_audio(const AVCodecContext *decoder, AVCodecContext *encoder)
{
    av_channel_layout_default(&encoder->ch_layout, decoder->ch_layout.nb_channels);
    encoder->sample_fmt = first_sample_format(encoder->codec);
    encoder->sample_rate = SAMPLE_RATE;
    encoder->time_base = (AVRational){1, SAMPLE_RATE};
    encoder->bit_rate = (int64_t)BITS_A_CHANNEL * decoder->ch_layout.nb_channels;
    return decoder->ch_layout.nb_channels > 0 ? PXF_OK : unsupported();
}

static pxf_status set_up_subtitles(const AVCodecContext *decoder, AVCodecContext *encoder)
{
    if (!(decoder->codec_descriptor->props & AV_CODEC_PROP_TEXT_SUB) || !decoder->subtitle_header)
        return unsupported();
    encoder->time_base = decoder->pkt_timebase;
    encoder->subtitle_header =
        (uint8_t *)av_strndup((char *)decoder->subtitle_header, decoder->subtitle_header_size);
    encoder->subtitle_header_size = decoder->subtitle_header_size;
    return encoder->subtitle_header ? PXF_OK : pxf_out_of_memory();
}

pxf_status pxf_recoder_open(const AVStream *from, enum AVCodecID to, bool global_header,
                            pxf_recoder **recoder)
{
    const AVCodec *reading = avcodec_find_decoder(from->codecpar->codec_id),
                  *writing = avcodec_find_encoder(to);
    *recoder = NULL;
    if (!reading || !writing)
        return unsupported();
    pxf_recoder *made = *recoder = malloc(sizeof *made);
    if (!made)
        return pxf_out_of_memory();
    *made = (pxf_recoder){avcodec_alloc_context3(reading),
                          avcodec_alloc_context3(writing),
                          swr_alloc(),
                          av_frame_alloc(),
                          av_packet_alloc(),
                          .next_sample = AV_NOPTS_VALUE};
    if (!made->decoder || !made->encoder || !made->resampler || !made->frame || !made->packet ||
        avcodec_parameters_to_context(made->decoder, from->codecpar) < 0)
        return pxf_out_of_memory();
    made->decoder->pkt_timebase = from->time_base;
    if (avcodec_open2(made->decoder, reading, NULL) < 0)
        return unsupported();
    PXF_TRY((reading->type == AVMEDIA_TYPE_AUDIO ? set_up_audio : set_up_subtitles)(made->decoder,
                                                                                    made->encoder));
    made->encoder->flags |= global_header ? AV_CODEC_FLAG_GLOBAL_HEADER : 0;
    return avcodec_open2(made->encoder, writing, NULL) < 0 ? unsupported() : PXF_OK;
}

void pxf_recoder_close(pxf_recoder *recoder)
{
    if (!recoder)
        return;
    avcodec_free_context(&recoder->decoder);
    avcodec_free_context(&recoder->encoder);
    swr_free(&recoder->resampler);
    av_frame_free(&recoder->frame);
    av_packet_free(&recoder->packet);
    free(recoder);
}

const AVCodecContext *pxf_recoder_encoder(const pxf_recoder *recoder)
{
    return recoder->encoder;
}

static pxf_status encode_audio(pxf_recoder *recoder, const AVFrame *frame, pxf_packets *out)
{
    PXF_AV_TRY(avcodec_send_frame(recoder->encoder, frame), "cannot encode the audio");
    while (avcodec_receive_packet(recoder->encoder, recoder->packet) >= 0)
        PXF_TRY(pxf_packets_add(out, recoder->packet));
    return PXF_OK;
}

/* Encodes the samples that wait in the resampler, in whole frames unless these are the `last`. */
static pxf_status encode_waiting(pxf_recoder *recoder, bool last, pxf_packets *out)
{
    const AVCodecContext *encoder = recoder->encoder;
    AVFrame *frame = recoder->frame;
    int size = encoder->frame_size ? encoder->frame_size : USUAL_FRAME_SAMPLES;
    /* The resampler's filter holds back a few samples. */
    while (last || swr_get_delay(recoder->resampler, SAMPLE_RATE) >= 2 * size + USUAL_FRAME_SAMPLES) {
        av_frame_unref(frame);
        frame->format = encoder->sample_fmt;
        frame->nb_samples = size;
        if (av_channel_layout_copy(&frame->ch_layout, &encoder->ch_layout) < 0 ||
            av_frame_get_buffer(frame, 0) < 0)
            return pxf_out_of_memory();
        const uint8_t *nothing[AV_NUM_DATA_POINTERS * 8] = {0};
        frame->nb_samples =
            swr_convert(recoder->resampler, frame->extended_data, size, last ? NULL : nothing, 0);
        if (frame->nb_samples <= 0)
            break;
        frame->pts = recoder->next_sample;
        recoder->next_sample += frame->nb_samples;
        PXF_TRY(encode_audio(recoder, frame, out));
    }
    return PXF_OK;
}

static pxf_status resample(pxf_recoder *recoder, pxf_packets *out)
{
    AVCodecContext *encoder = recoder->encoder;
    AVFrame *frame = recoder->frame;
    if (frame->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC)
        av_channel_layout_default(&frame->ch_layout, frame->ch_layout.nb_channels);
    int shape[3] = {frame->format, frame->sample_rate, frame->ch_layout.nb_channels};
    if (memcmp(shape, recoder->shape, sizeof shape) != 0) { /* a broadcast may change its channels */
        memcpy(recoder->shape, shape, sizeof shape);
        PXF_AV_TRY(swr_alloc_set_opts2(&recoder->resampler, &encoder->ch_layout, encoder->sample_fmt,
                                       SAMPLE_RATE, &frame->ch_layout, frame->format, frame->sample_rate, 0,
                                       NULL),
                   "cannot convert the audio");
        PXF_AV_TRY(swr_init(recoder->resampler), "cannot convert the audio");
    }
    /* Follows the input's times across gaps, and ignores their rounding. */
    if (frame->pts != AV_NOPTS_VALUE) {
        int64_t first = av_rescale_q(frame->pts, recoder->decoder->pkt_timebase, encoder->time_base) -
                        swr_get_delay(recoder->resampler, SAMPLE_RATE);
        if (recoder->next_sample == AV_NOPTS_VALUE || first > recoder->next_sample + SAMPLE_RATE / 20)
            recoder->next_sample = first;
    } else if (recoder->next_sample == AV_NOPTS_VALUE) {
        recoder->next_sample = 0;
    }
    PXF_AV_TRY(
        swr_convert(recoder->resampler, NULL, 0, (const uint8_t **)frame->extended_data, frame->nb_samples),
        "cannot convert the audio");
    return encode_waiting(recoder, false, out);
}

static pxf_status recode_audio(pxf_recoder *recoder, AVPacket *packet, pxf_packets *out)
{
    avcodec_send_packet(recoder->decoder,
                        packet); /* a damaged packet leaves a gap, as it would in a player */
    while (avcodec_receive_frame(recoder->decoder, recoder->frame) >= 0)
        PXF_TRY(resample(recoder, out));
    if (packet || !swr_is_initialized(recoder->resampler))
        return PXF_OK;
    PXF_TRY(encode_waiting(recoder, true, out));
    return encode_audio(recoder, NULL, out);
}

static pxf_status recode_subtitle(pxf_recoder *recoder, AVPacket *packet, pxf_packets *out)
{
    AVSubtitle subtitle;
    int decoded = 0;
    PXF_AV_TRY(avcodec_decode_subtitle2(recoder->decoder, &subtitle, &decoded, packet),
               "cannot read a subtitle");
    if (!decoded)
        return PXF_OK;
    AVPacket *result = recoder->packet;
    int size = subtitle.num_rects ? av_new_packet(result, MOST_SUBTITLE_BYTES) : 0;
    if (subtitle.num_rects && size >= 0)
        size = avcodec_encode_subtitle(recoder->encoder, result->data, result->size, &subtitle);
    avsubtitle_free(&subtitle);
    if (size <= 0) {
        av_packet_unref(result);
        return size ? pxf_av_fail(size, "cannot convert a subtitle") : PXF_OK;
    }
    av_shrink_packet(result, size);
    result->pts = result->dts = packet->pts;
    result->duration = packet->duration;
    return pxf_packets_add(out, result);
}

pxf_status pxf_recoder_run(pxf_recoder *recoder, AVPacket *packet, pxf_packets *out)
{
    if (recoder->decoder->codec_type == AVMEDIA_TYPE_AUDIO)
        return recode_audio(recoder, packet, out);
    return packet ? recode_subtitle(recoder, packet, out) : PXF_OK;
}
