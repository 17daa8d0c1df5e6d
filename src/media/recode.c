/* Audio or text subtitles in another codec. */
#include "media/recode.h"

#include <libavutil/audio_fifo.h>
#include <libswresample/swresample.h>

enum {
    SAMPLE_RATE = 48000,
    BITS_A_CHANNEL = 96000,
    USUAL_FRAME_SAMPLES = 1024,
    MOST_SUBTITLE_BYTES = 1 << 16
};

struct pxf_recoder {
    AVCodecContext *decoder, *encoder;
    SwrContext *resampler;
    AVAudioFifo *waiting; /* the samples that do not yet fill a frame */
    AVFrame *decoded, *converted;
    AVPacket *packet;
    int64_t next_sample;
    int shape[3]; /* the format, rate and channels that the resampler takes */
};

static pxf_status unsupported(void)
{
    return pxf_fail(PXF_ERROR_UNSUPPORTED, "FFmpeg cannot convert the stream");
}

static pxf_status open_codec(AVCodecContext *codec)
{
    int error = avcodec_open2(codec, NULL, NULL);
    return error == AVERROR(ENOMEM) ? pxf_out_of_memory() : error < 0 ? unsupported() : PXF_OK;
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

static pxf_status make_encoder(pxf_recoder *recoder, const AVCodec *kind, bool global_header)
{
    avcodec_free_context(&recoder->encoder);
    recoder->encoder = avcodec_alloc_context3(kind);
    if (!recoder->encoder)
        return pxf_out_of_memory();
    recoder->encoder->flags |= global_header ? AV_CODEC_FLAG_GLOBAL_HEADER : 0;
    return PXF_OK;
}

static pxf_status try_audio(pxf_recoder *recoder, const AVCodec *kind, bool global_header, int channels)
{
    PXF_TRY(make_encoder(recoder, kind, global_header));
    AVCodecContext *encoder = recoder->encoder;
    av_channel_layout_default(&encoder->ch_layout, channels);
    encoder->sample_fmt = first_sample_format(kind);
    encoder->sample_rate = SAMPLE_RATE;
    encoder->time_base = (AVRational){1, SAMPLE_RATE};
    encoder->bit_rate = (int64_t)BITS_A_CHANNEL * channels;
    PXF_TRY(open_codec(encoder));
    recoder->waiting = av_audio_fifo_alloc(encoder->sample_fmt, channels, USUAL_FRAME_SAMPLES);
    return recoder->waiting ? PXF_OK : pxf_out_of_memory();
}

/* Encoders and players agree only on mono, stereo, 5.1 and 7.1, so other layouts go into the next larger. */
static pxf_status open_audio(pxf_recoder *recoder, const AVCodec *kind, bool global_header)
{
    int channels = recoder->decoder->ch_layout.nb_channels;
    if (channels < 1)
        return unsupported();
    if (channels > 2 && !av_get_exact_bits_per_sample(kind->id))
        channels = channels <= 6 ? 6 : 8;
    pxf_status status = try_audio(recoder, kind, global_header, channels);
    return status == PXF_ERROR_UNSUPPORTED && channels > 2 ? try_audio(recoder, kind, global_header, 2)
                                                           : status;
}

static pxf_status open_subtitles(pxf_recoder *recoder, const AVCodec *kind, bool global_header)
{
    const AVCodecContext *decoder = recoder->decoder;
    if (!(decoder->codec_descriptor->props & AV_CODEC_PROP_TEXT_SUB) || !decoder->subtitle_header)
        return unsupported();
    PXF_TRY(make_encoder(recoder, kind, global_header));
    AVCodecContext *encoder = recoder->encoder;
    encoder->time_base = decoder->pkt_timebase;
    encoder->subtitle_header =
        (uint8_t *)av_strndup((char *)decoder->subtitle_header, decoder->subtitle_header_size);
    encoder->subtitle_header_size = decoder->subtitle_header_size;
    if (!encoder->subtitle_header)
        return pxf_out_of_memory();
    return open_codec(encoder);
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
    *made = (pxf_recoder){.decoder = avcodec_alloc_context3(reading),
                          .resampler = swr_alloc(),
                          .decoded = av_frame_alloc(),
                          .converted = av_frame_alloc(),
                          .packet = av_packet_alloc(),
                          .next_sample = AV_NOPTS_VALUE};
    if (!made->decoder || !made->resampler || !made->decoded || !made->converted || !made->packet ||
        avcodec_parameters_to_context(made->decoder, from->codecpar) < 0)
        return pxf_out_of_memory();
    made->decoder->pkt_timebase = from->time_base;
    PXF_TRY(open_codec(made->decoder));
    return (reading->type == AVMEDIA_TYPE_AUDIO ? open_audio : open_subtitles)(made, writing, global_header);
}

void pxf_recoder_close(pxf_recoder *recoder)
{
    if (!recoder)
        return;
    avcodec_free_context(&recoder->decoder);
    avcodec_free_context(&recoder->encoder);
    swr_free(&recoder->resampler);
    if (recoder->waiting)
        av_audio_fifo_free(recoder->waiting);
    av_frame_free(&recoder->decoded);
    av_frame_free(&recoder->converted);
    av_packet_free(&recoder->packet);
    free(recoder);
}

const AVCodecContext *pxf_recoder_encoder(const pxf_recoder *recoder)
{
    return recoder->encoder;
}

/* NULL is the end. */
static pxf_status encode_audio(pxf_recoder *recoder, const AVFrame *frame, pxf_packets *out)
{
    PXF_AV_TRY(avcodec_send_frame(recoder->encoder, frame), "cannot encode the audio");
    int error;
    while ((error = avcodec_receive_packet(recoder->encoder, recoder->packet)) >= 0)
        PXF_TRY(pxf_packets_add(out, recoder->packet));
    return error == AVERROR(EAGAIN) || error == AVERROR_EOF ? PXF_OK
                                                            : pxf_av_fail(error, "cannot encode the audio");
}

/* Gives `converted` room of its own, since the encoder may keep the last. */
static pxf_status make_room(pxf_recoder *recoder, int samples)
{
    AVFrame *frame = recoder->converted;
    av_frame_unref(frame);
    frame->format = recoder->encoder->sample_fmt;
    frame->sample_rate = SAMPLE_RATE;
    frame->nb_samples = samples;
    if (av_channel_layout_copy(&frame->ch_layout, &recoder->encoder->ch_layout) < 0 ||
        av_frame_get_buffer(frame, 0) < 0)
        return pxf_out_of_memory();
    return PXF_OK;
}

/* In whole frames, unless these are the `last` samples. */
static pxf_status encode_waiting(pxf_recoder *recoder, bool last, pxf_packets *out)
{
    AVFrame *frame = recoder->converted;
    int size = recoder->encoder->frame_size ? recoder->encoder->frame_size : USUAL_FRAME_SAMPLES;
    while (av_audio_fifo_size(recoder->waiting) >= (last ? 1 : size)) {
        PXF_TRY(make_room(recoder, size));
        frame->nb_samples = av_audio_fifo_read(recoder->waiting, (void **)frame->extended_data, size);
        frame->pts = recoder->next_sample;
        recoder->next_sample += frame->nb_samples;
        PXF_TRY(encode_audio(recoder, frame, out));
    }
    return PXF_OK;
}

/* Adds to the waiting samples. NULL adds those that the resampler's filter holds back. */
static pxf_status resample(pxf_recoder *recoder, const AVFrame *frame)
{
    if (!swr_is_initialized(recoder->resampler))
        return PXF_OK;
    int given = frame ? frame->nb_samples : 0;
    PXF_TRY(make_room(recoder, PXF_MAX(swr_get_out_samples(recoder->resampler, given), 1)));
    uint8_t **room = recoder->converted->extended_data;
    int made = swr_convert(recoder->resampler, room, recoder->converted->nb_samples,
                           frame ? (const uint8_t **)frame->extended_data : NULL, given);
    PXF_AV_TRY(made, "cannot convert the audio");
    return av_audio_fifo_write(recoder->waiting, (void **)room, made) < 0 ? pxf_out_of_memory() : PXF_OK;
}

/* A broadcast may change its channels. */
static pxf_status follow_shape(pxf_recoder *recoder, AVFrame *frame)
{
    AVCodecContext *encoder = recoder->encoder;
    if (frame->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC)
        av_channel_layout_default(&frame->ch_layout, frame->ch_layout.nb_channels);
    int shape[3] = {frame->format, frame->sample_rate, frame->ch_layout.nb_channels};
    if (memcmp(shape, recoder->shape, sizeof shape) == 0)
        return PXF_OK;
    memcpy(recoder->shape, shape, sizeof shape);
    PXF_TRY(resample(recoder, NULL));
    PXF_AV_TRY(swr_alloc_set_opts2(&recoder->resampler, &encoder->ch_layout, encoder->sample_fmt, SAMPLE_RATE,
                                   &frame->ch_layout, frame->format, frame->sample_rate, 0, NULL),
               "cannot convert the audio");
    PXF_AV_TRY(swr_init(recoder->resampler), "cannot convert the audio");
    return PXF_OK;
}

/* Follows the input's times across gaps, and ignores their rounding. */
static void follow_time(pxf_recoder *recoder, const AVFrame *frame)
{
    bool begins = recoder->next_sample == AV_NOPTS_VALUE;
    int64_t first = 0;
    if (frame->pts != AV_NOPTS_VALUE)
        first = av_rescale_q(frame->pts, recoder->decoder->pkt_timebase, recoder->encoder->time_base) -
                swr_get_delay(recoder->resampler, SAMPLE_RATE) - av_audio_fifo_size(recoder->waiting);
    if (begins || (frame->pts != AV_NOPTS_VALUE && first > recoder->next_sample + SAMPLE_RATE / 20))
        recoder->next_sample = first;
}

static pxf_status recode_audio(pxf_recoder *recoder, AVPacket *packet, pxf_packets *out)
{
    /* A damaged packet leaves a gap, as it would in a player. */
    int error = avcodec_send_packet(recoder->decoder, packet);
    while (error != AVERROR(ENOMEM) &&
           (error = avcodec_receive_frame(recoder->decoder, recoder->decoded)) >= 0) {
        PXF_TRY(follow_shape(recoder, recoder->decoded));
        follow_time(recoder, recoder->decoded);
        PXF_TRY(resample(recoder, recoder->decoded));
        PXF_TRY(encode_waiting(recoder, false, out));
    }
    if (error == AVERROR(ENOMEM))
        return pxf_out_of_memory();
    if (packet)
        return PXF_OK;
    PXF_TRY(resample(recoder, NULL));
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
