/* The streams of an output: the video, and each other one copied, converted or left out. */
#include "media/mux.h"

#include <libavutil/avstring.h>

/* Some muxers know a codec and still refuse its stream, which only writing a header shows. */
static pxf_status try_header(const pxf_muxer *muxer, const AVStream *stream, bool *taken)
{
    AVFormatContext *trial;
    if (avformat_alloc_output_context2(&trial, muxer->format->oformat, NULL, "") < 0)
        return pxf_out_of_memory();
    AVStream *copy;
    trial->io_open = pxf_av_open_nothing;
    int error = AVERROR(ENOMEM);
    if (pxf_av_copy_stream(trial, stream, &copy) == PXF_OK && avio_open_dyn_buf(&trial->pb) >= 0) {
        copy->codecpar->codec_tag = 0;
        error = avformat_write_header(trial, NULL);
        uint8_t *bytes;
        avio_close_dyn_buf(trial->pb, &bytes);
        av_free(bytes);
    }
    avformat_free_context(trial);
    *taken = error >= 0;
    return error == AVERROR(ENOMEM) ? pxf_out_of_memory() : PXF_OK;
}

static pxf_status can_copy(const pxf_muxer *muxer, const AVStream *stream, bool *can)
{
    bool attachment = stream->codecpar->codec_type == AVMEDIA_TYPE_ATTACHMENT;
    if (attachment || stream->disposition & AV_DISPOSITION_ATTACHED_PIC) {
        *can = pxf_muxer_is(muxer, attachment ? "matroska" : "matroska,mp4,ipod");
        return PXF_OK;
    }
    *can = pxf_muxer_holds(muxer, stream->codecpar->codec_id);
    return *can && pxf_muxer_is(muxer, PXF_MP4_FAMILY ",matroska,webm") ? try_header(muxer, stream, can)
                                                                        : PXF_OK;
}

/* Tracks that an MP4's muxer makes anew, from the chapters and from the video's "timecode" tag. */
static bool is_remade(const pxf_av_origin *origin, const AVStream *stream)
{
    return stream->codecpar->codec_type == AVMEDIA_TYPE_DATA &&
           (stream->codecpar->codec_tag == MKTAG('t', 'm', 'c', 'd') ||
            (stream->codecpar->codec_tag == MKTAG('t', 'e', 'x', 't') && origin->format->nb_chapters));
}

static pxf_status copy_stream(pxf_muxer *muxer, const AVStream *from, pxf_route *to)
{
    PXF_TRY(pxf_av_copy_stream(muxer->format, from, &to->stream));
    AVCodecParameters *codec = to->stream->codecpar;
    to->time_base = from->time_base;
    codec->codec_tag = 0;
    if (!(from->disposition & AV_DISPOSITION_ATTACHED_PIC) || !pxf_muxer_is(muxer, "matroska"))
        return PXF_OK;
    /* Matroska keeps a cover as an attached file. */
    av_freep(&codec->extradata);
    codec->codec_type = AVMEDIA_TYPE_ATTACHMENT;
    codec->extradata = av_mallocz(from->attached_pic.size + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!codec->extradata)
        return pxf_out_of_memory();
    memcpy(codec->extradata, from->attached_pic.data, codec->extradata_size = from->attached_pic.size);
    av_packet_unref(&to->stream->attached_pic);
    const char *name = codec->codec_id == AV_CODEC_ID_PNG ? "cover.png" : "cover.jpg";
    return av_dict_set(&to->stream->metadata, "filename", name, AV_DICT_DONT_OVERWRITE) < 0
               ? pxf_out_of_memory()
               : PXF_OK;
}

static enum AVCodecID substitute(const pxf_muxer *muxer, enum AVMediaType type)
{
    static const enum AVCodecID ids[] = {AV_CODEC_ID_AAC,      AV_CODEC_ID_OPUS,   AV_CODEC_ID_MP2,
                                         AV_CODEC_ID_MOV_TEXT, AV_CODEC_ID_SUBRIP, AV_CODEC_ID_WEBVTT};
    for (int i = 0; i < PXF_COUNT(ids); i++)
        if (avcodec_get_type(ids[i]) == type && pxf_muxer_holds(muxer, ids[i]))
            return ids[i];
    return type == AVMEDIA_TYPE_AUDIO ? muxer->format->oformat->audio_codec : AV_CODEC_ID_NONE;
}

static pxf_status recode_stream(pxf_muxer *muxer, const AVStream *from, pxf_route *to)
{
    PXF_TRY(pxf_recoder_open(from, substitute(muxer, from->codecpar->codec_type),
                             muxer->format->oformat->flags & AVFMT_GLOBALHEADER, &to->recoder));
    const AVCodecContext *encoder = pxf_recoder_encoder(to->recoder);
    AVStream *stream = to->stream = avformat_new_stream(muxer->format, NULL);
    if (!stream || avcodec_parameters_from_context(stream->codecpar, encoder) < 0 ||
        av_dict_copy(&stream->metadata, from->metadata, 0) < 0)
        return pxf_out_of_memory();
    stream->time_base = to->time_base = encoder->time_base;
    stream->disposition = from->disposition;
    return PXF_OK;
}

void pxf_muxer_warn_late(const pxf_muxer *muxer, int index)
{
    pxf_media_warn(&muxer->writer->options.hooks, muxer->writer->name,
                   "the input's stream %d begins too far into the file, and is left out", index);
}

static bool is_described(const AVStream *stream)
{
    const AVCodecParameters *codec = stream->codecpar;
    if (!codec->codec_id || stream->disposition & AV_DISPOSITION_ATTACHED_PIC)
        return true;
    return codec->codec_type == AVMEDIA_TYPE_AUDIO
               ? codec->sample_rate > 0
               : codec->codec_type != AVMEDIA_TYPE_VIDEO || codec->width > 0;
}

static pxf_status add_other(pxf_muxer *muxer, const AVStream *from, pxf_route *to)
{
    const pxf_writer *writer = muxer->writer;
    to->last_dts = AV_NOPTS_VALUE;
    if (!is_described(from)) {
        pxf_muxer_warn_late(muxer, from->index);
        return PXF_OK;
    }
    bool copies = false;
    PXF_TRY(can_copy(muxer, from, &copies));
    if (copies)
        return copy_stream(muxer, from, to);
    const AVCodecParameters *codec = from->codecpar;
    pxf_status status = recode_stream(muxer, from, to);
    if (status != PXF_OK && status != PXF_ERROR_UNSUPPORTED)
        return status;
    bool mixed = to->stream && to->stream->codecpar->ch_layout.nb_channels < codec->ch_layout.nb_channels;
    const char *type = av_get_media_type_string(codec->codec_type);
    pxf_media_warn(&writer->options.hooks, writer->name,
                   "cannot hold the input's stream %d (%s, %s), which is %s%s%s", from->index,
                   type ? type : "unknown",
                   codec->codec_id ? avcodec_get_name(codec->codec_id) : av_fourcc2str(codec->codec_tag),
                   to->stream ? "converted to " : "left out",
                   to->stream ? avcodec_get_name(to->stream->codecpar->codec_id) : "",
                   mixed ? " with fewer channels" : "");
    return PXF_OK;
}

const void *pxf_hdr_data(const pxf_av_origin *origin, const pxf_image_desc *desc,
                         enum AVPacketSideDataType type, size_t *size)
{
    if (!origin || !pxf_desc_is_hdr(desc))
        return NULL;
    const AVPacketSideData *of_stream = pxf_av_side_data(origin->video, type, 1);
    const AVFrameSideData *of_frame = av_frame_get_side_data(
        origin->first, type == AV_PKT_DATA_CONTENT_LIGHT_LEVEL ? AV_FRAME_DATA_CONTENT_LIGHT_LEVEL
                                                               : AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
    *size = of_stream ? of_stream->size : of_frame ? of_frame->size : 0;
    return of_stream ? of_stream->data : of_frame ? of_frame->data : NULL;
}

static pxf_status inherit_video(pxf_muxer *muxer, const pxf_av_origin *origin)
{
    static const enum AVPacketSideDataType hdr[] = {AV_PKT_DATA_MASTERING_DISPLAY_METADATA,
                                                    AV_PKT_DATA_CONTENT_LIGHT_LEVEL};
    static const enum AVPacketSideDataType others[] = {AV_PKT_DATA_SPHERICAL, AV_PKT_DATA_STEREO3D,
                                                       AV_PKT_DATA_ICC_PROFILE};
    for (int i = 0; i < PXF_COUNT(hdr); i++) {
        size_t size;
        const void *bytes = pxf_hdr_data(origin, &muxer->writer->stored, hdr[i], &size);
        if (bytes)
            PXF_TRY(pxf_av_add_side_data(muxer->video, hdr[i], bytes, size));
    }
    for (int i = 0; i < PXF_COUNT(others); i++) {
        const AVPacketSideData *data = pxf_av_side_data(origin->video, others[i], 1);
        if (data)
            PXF_TRY(pxf_av_add_side_data(muxer->video, data->type, data->data, data->size));
    }
    muxer->video->disposition = origin->video->disposition;
    for (const AVDictionaryEntry *tag = NULL; (tag = pxf_av_next_tag(origin->video->metadata, tag));) {
        bool stale = av_match_name(tag->key, "rotate,encoder,alpha_mode,vendor_id") ||
                     av_stristart(tag->key, "BPS", NULL) || av_stristart(tag->key, "DURATION", NULL) ||
                     av_stristart(tag->key, "NUMBER_OF_", NULL) ||
                     av_stristart(tag->key, "_STATISTICS", NULL) ||
                     (muxer->writer->options.source->options.start && av_match_name(tag->key, "timecode"));
        if (!stale && av_dict_set(&muxer->video->metadata, tag->key, tag->value, 0) < 0)
            return pxf_out_of_memory();
    }
    return PXF_OK;
}

static pxf_status add_video(pxf_muxer *muxer, const AVCodecContext *codec)
{
    AVStream *video = muxer->video = avformat_new_stream(muxer->format, NULL);
    if (!video || avcodec_parameters_from_context(video->codecpar, codec) < 0)
        return pxf_out_of_memory();
    video->time_base = muxer->video_time_base = codec->time_base;
    video->avg_frame_rate = codec->framerate;
    video->sample_aspect_ratio = codec->sample_aspect_ratio;
    if (codec->codec_id == AV_CODEC_ID_HEVC &&
        pxf_muxer_is(muxer, "mp4,mov")) /* the one that Apple's players take */
        video->codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');
    const pxf_av_origin *origin = pxf_av_origin_of(muxer->writer->options.source);
    return origin ? inherit_video(muxer, origin) : PXF_OK;
}

pxf_status pxf_muxer_add_streams(pxf_muxer *muxer, const AVCodecContext *video)
{
    if (!muxer->carries)
        return add_video(muxer, video);
    const pxf_av_origin *origin = pxf_av_origin_of(muxer->writer->options.source);
    muxer->routes = calloc(origin->format->nb_streams, sizeof *muxer->routes);
    if (!muxer->routes)
        return pxf_out_of_memory();
    muxer->route_count = (int)origin->format->nb_streams;
    for (int i = 0; i < muxer->route_count; i++) {
        const AVStream *stream = origin->format->streams[i];
        if (stream == origin->video)
            PXF_TRY(add_video(muxer, video));
        else if (!is_remade(origin, stream))
            PXF_TRY(add_other(muxer, stream, &muxer->routes[i]));
    }
    return PXF_OK;
}
