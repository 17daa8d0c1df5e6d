/* An input's container, through libavformat. It gets bytes and no name, and may open nothing else. */
#include "media/demux.h"
#include "media/exr.h"
#include "media/names.h"

#include <libavutil/avstring.h>
#include <math.h>

/* How far streams may lie apart in a file, and the step of a broadcast's clock that counts as a break. */
static const double most_skew_seconds = 10;

typedef struct pxf_demuxed_stream {
    double next_time; /* where its next packet is expected, once one has been seen */
    bool seen, begun, ended;
} demuxed_stream;

static int read_bytes(void *opaque, uint8_t *bytes, int size)
{
    pxf_demuxer *demuxer = opaque;
    size_t got = size;
    pxf_status status = pxf_input_read(&demuxer->reader->input, demuxer->position, bytes, &got);
    if (status != PXF_OK) {
        pxf_outcome_keep(&demuxer->io_failure, status);
        return AVERROR(EIO);
    }
    demuxer->position += (int64_t)got;
    return got ? (int)got : AVERROR_EOF;
}

static int64_t seek_bytes(void *opaque, int64_t offset, int whence)
{
    pxf_demuxer *demuxer = opaque;
    int64_t size = demuxer->reader->input.size;
    if (whence & AVSEEK_SIZE)
        return size;
    whence &= ~AVSEEK_FORCE;
    offset += whence == SEEK_END ? size : whence == SEEK_CUR ? demuxer->position : 0;
    if (offset < 0)
        return AVERROR(EINVAL);
    demuxer->position = offset;
    return offset;
}

static pxf_status fail_reading(const pxf_demuxer *demuxer, int error, const char *doing)
{
    return demuxer->io_failure.status ? pxf_outcome_raise(&demuxer->io_failure) : pxf_av_fail(error, doing);
}

/* An MP4 whose index follows its frames, or an OpenEXR file. */
static bool must_seek(const pxf_input *input)
{
    return PXF_INPUT_HAS(input, 0, "v/1\x01") ||
           (PXF_INPUT_HAS(input, 4, "ftyp") && memmem(input->head, input->head_size, "mdat", 4));
}

static pxf_status open_format(pxf_demuxer *demuxer)
{
    pxf_input *input = &demuxer->reader->input;
    if (input->size < 0 && must_seek(input)) {
        PXF_TRY(pxf_input_spool(input));
        PXF_TRY(pxf_reader_damaged(demuxer->reader, pxf_input_check_whole(input)));
    }
    demuxer->io = pxf_av_make_io(demuxer, read_bytes, NULL, input->size < 0 ? NULL : seek_bytes);
    if (!demuxer->io)
        return pxf_out_of_memory();
    bool targa = pxf_name_is_one_of(demuxer->reader->path, "tga"); /* which has no signature */
    const AVInputFormat *kind = targa ? av_find_input_format("image2pipe") : NULL;
    int score = kind ? 0 : av_probe_input_buffer2(demuxer->io, &kind, "", NULL, 0, 0);
    PXF_TRY(pxf_outcome_raise(&demuxer->io_failure));
    if (PXF_INPUT_HAS(input, 0, "#EXTM3U") || (kind && av_match_name(kind->name, "hls,dash,concat,sdp,imf")))
        return pxf_fail(PXF_ERROR_FILE,
                        "it is a playlist; the files and addresses that it names are not opened");
    if (score < 0)
        return pxf_fail(PXF_ERROR_FILE, "it is not an image or video of a kind that can be read");

    AVFormatContext *format = demuxer->format = avformat_alloc_context();
    if (format)
        format->protocol_whitelist = av_strdup("none");
    if (!format || !format->protocol_whitelist)
        return pxf_out_of_memory();
    format->pb = demuxer->io;
    format->video_codec_id = targa ? AV_CODEC_ID_TARGA : AV_CODEC_ID_NONE;
    format->io_open = pxf_av_open_nothing;
    pxf_av_clear_log();
    int error = avformat_open_input(&demuxer->format, "", kind, NULL);
    if (error >= 0)
        error = avformat_find_stream_info(format, NULL);
    return error < 0 ? fail_reading(demuxer, error, "the file is damaged or cut off") : PXF_OK;
}

static pxf_status choose_video(pxf_demuxer *demuxer)
{
    const AVFormatContext *format = demuxer->format;
    int64_t best = -1;
    for (unsigned i = 0; i < format->nb_streams; i++) {
        AVStream *stream = format->streams[i];
        int64_t rank = (int64_t)stream->codecpar->width * stream->codecpar->height;
        rank += stream->disposition & AV_DISPOSITION_DEFAULT ? INT64_C(1) << 62 : 0;
        if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
            !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC) && rank > best) {
            demuxer->video = stream;
            best = rank;
        }
    }
    if (!demuxer->video)
        return pxf_fail(PXF_ERROR_FILE, "it has no picture or video");
    demuxer->stream_count = (int)format->nb_streams;
    demuxer->streams = calloc(PXF_MAX(format->nb_streams, 1), sizeof *demuxer->streams);
    return demuxer->streams ? PXF_OK : pxf_out_of_memory();
}

static bool has_tags(const AVFormatContext *format)
{
    for (const AVDictionaryEntry *tag = NULL; (tag = pxf_av_next_tag(format->metadata, tag));)
        if (!av_match_name(tag->key, PXF_AV_MUXER_TAGS))
            return true;
    return false;
}

static void fill_info(pxf_demuxer *demuxer)
{
    pxf_reader *reader = demuxer->reader;
    AVFormatContext *format = demuxer->format;
    AVStream *video = demuxer->video;
    enum AVCodecID id = video->codecpar->codec_id;
    const AVCodecDescriptor *codec = avcodec_descriptor_get(id);
    bool images = strstr(format->iformat->name, "_pipe") || !strcmp(format->iformat->name, "image2pipe");
    demuxer->timed = !images && !(format->iformat->flags & AVFMT_NOTIMESTAMPS);
    AVRational rate = av_guess_frame_rate(format, video, NULL);
    AVRational aspect = av_guess_sample_aspect_ratio(format, video, NULL);
    demuxer->still = images && !pxf_name_is_one_of(reader->path, "mjpeg mjpg");
    pxf_media_info *info = &reader->info;
    *info = (pxf_media_info){
        .kind = demuxer->still                                    ? PXF_MEDIA_STILL
                : id == AV_CODEC_ID_APNG || id == AV_CODEC_ID_GIF ? PXF_MEDIA_ANIMATION
                                                                  : PXF_MEDIA_VIDEO,
        .codec = avcodec_get_name(id),
        .lossless = codec && codec->props & AV_CODEC_PROP_LOSSLESS && !(codec->props & AV_CODEC_PROP_LOSSY),
        .duration = format->duration > 0 && !images ? (double)format->duration / AV_TIME_BASE : 0,
        .rate = rate.num > 0 && rate.den > 0 ? av_q2d(rate) : PXF_DEFAULT_RATE,
        .frames = video->nb_frames,
        .pixel_aspect = aspect.num > 0 && aspect.den > 0 ? av_q2d(aspect) : 1};
    if (!demuxer->timed && reader->options.rate)
        info->rate = reader->options.rate;
    reader->extras |= (format->nb_streams > 1 ? PXF_EXTRA_STREAMS : 0) |
                      (format->nb_chapters ? PXF_EXTRA_CHAPTERS : 0) |
                      (has_tags(format) ? PXF_EXTRA_TEXT : 0) |
                      (pxf_av_side_data(video, AV_PKT_DATA_DOVI_CONF, 0) ? PXF_EXTRA_DYNAMIC_HDR : 0);
}

static bool is_broadcast(const pxf_demuxer *demuxer)
{
    return demuxer->format->iformat->flags & AVFMT_TS_DISCONT;
}

static void seek_to_start(pxf_demuxer *demuxer)
{
    const pxf_reader *reader = demuxer->reader;
    AVFormatContext *format = demuxer->format;
    if (demuxer->still)
        return;
    /* A broadcast's clock starts anywhere. Other files keep their times, unless a part is cut out. */
    double first = demuxer->timed && format->start_time != AV_NOPTS_VALUE
                       ? (double)format->start_time / AV_TIME_BASE
                       : 0;
    demuxer->origin = reader->options.start || reader->options.duration
                          ? fmax(first, 0) + reader->options.start
                      : is_broadcast(demuxer) ? first
                                              : 0;
    /* Early, for frames that are shown before their key frame, and in a broadcast to meet a key frame at all.
     */
    double target = demuxer->origin + reader->from - (is_broadcast(demuxer) ? 2 * most_skew_seconds : 0.5);
    if (target > first && demuxer->timed && reader->input.size >= 0 && reader->info.kind == PXF_MEDIA_VIDEO)
        av_seek_frame(format, demuxer->video->index, llround(target / av_q2d(demuxer->video->time_base)),
                      AVSEEK_FLAG_BACKWARD); /* where it fails, the frames before are decoded and dropped */
}

pxf_status pxf_demuxer_open(pxf_demuxer *demuxer, pxf_reader *reader)
{
    demuxer->reader = reader;
    PXF_TRY(open_format(demuxer));
    PXF_TRY(choose_video(demuxer));
    fill_info(demuxer);
    seek_to_start(demuxer);
    return PXF_OK;
}

void pxf_demuxer_close(pxf_demuxer *demuxer)
{
    pxf_packets_free(&demuxer->others);
    avformat_close_input(&demuxer->format);
    pxf_av_free_io(&demuxer->io);
    free(demuxer->streams);
}

static bool is_continuous(const AVStream *stream)
{
    enum AVMediaType type = stream->codecpar->codec_type;
    return type == AVMEDIA_TYPE_AUDIO ||
           (type == AVMEDIA_TYPE_VIDEO && !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC));
}

/* Closes the gaps where a broadcast's clock breaks, as where two recordings were joined. */
static void mend_clock(pxf_demuxer *demuxer, AVPacket *packet)
{
    const AVStream *stream = demuxer->format->streams[packet->stream_index];
    demuxed_stream *state = &demuxer->streams[packet->stream_index];
    double tick = av_q2d(stream->time_base);
    if (packet->dts != AV_NOPTS_VALUE && is_continuous(stream)) {
        double step = (double)packet->dts * tick - demuxer->jumps - state->next_time;
        if (state->seen && (step < -0.2 || step > most_skew_seconds))
            demuxer->jumps += step;
        state->next_time = (double)(packet->dts + packet->duration) * tick - demuxer->jumps;
        state->seen = true;
    }
    int64_t shift = llround(demuxer->jumps / tick);
    packet->pts -= packet->pts == AV_NOPTS_VALUE ? 0 : shift;
    packet->dts -= packet->dts == AV_NOPTS_VALUE ? 0 : shift;
}

static double time_of(const pxf_demuxer *demuxer, const AVPacket *packet)
{
    int64_t stamp = packet->pts != AV_NOPTS_VALUE ? packet->pts : packet->dts;
    double tick = av_q2d(demuxer->format->streams[packet->stream_index]->time_base);
    return stamp == AV_NOPTS_VALUE ? NAN : (double)stamp * tick - demuxer->origin;
}

/* Keeps a packet of another stream if it is in the part that is read, and puts it on the reader's clock. */
static pxf_status keep_other(pxf_demuxer *demuxer, AVPacket *packet)
{
    const pxf_reader *reader = demuxer->reader;
    const AVStream *stream = demuxer->format->streams[packet->stream_index];
    demuxed_stream *state = &demuxer->streams[packet->stream_index];
    double tick = av_q2d(stream->time_base), time = time_of(demuxer, packet), early = reader->from - time;
    if (stream->disposition & AV_DISPOSITION_ATTACHED_PIC)
        return PXF_OK; /* the stream itself holds the picture */
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE && early > 0 &&
        early < (double)packet->duration * tick) {
        packet->duration -= llround(early / tick);
        packet->pts = packet->dts = llround((demuxer->origin + reader->from) / tick);
        early = 0;
    }
    state->begun |= !(early > PXF_TIME_SLACK) && (packet->flags & AV_PKT_FLAG_KEY || !is_continuous(stream));
    state->ended |= time >= reader->until;
    if (!state->begun || state->ended)
        return PXF_OK;
    int64_t shift = llround(demuxer->origin / tick);
    packet->pts -= packet->pts == AV_NOPTS_VALUE ? 0 : shift;
    packet->dts -= packet->dts == AV_NOPTS_VALUE ? 0 : shift;
    return pxf_packets_add(&demuxer->others, packet);
}

static pxf_status reach_end(pxf_demuxer *demuxer, int error)
{
    pxf_reader *reader = demuxer->reader;
    PXF_TRY(pxf_outcome_raise(&demuxer->io_failure));
    if (error != AVERROR_EOF)
        PXF_TRY(pxf_reader_damaged(
            reader, pxf_media_blame(reader->name, pxf_av_fail(error, "the file is damaged or cut off"))));
    else if (!strcmp(demuxer->format->iformat->name, "yuv4mpegpipe") && demuxer->video_end &&
             demuxer->video_end != demuxer->position) /* its demuxer takes half a frame for the end */
        PXF_TRY(pxf_reader_damaged(reader, pxf_input_cut_off(&reader->input)));
    else if (avio_feof(demuxer->io))
        PXF_TRY(pxf_reader_damaged(reader, pxf_input_check_piped(&reader->input, demuxer->position)));
    return PXF_END;
}

pxf_status pxf_demuxer_read(pxf_demuxer *demuxer, AVPacket *packet)
{
    for (;;) {
        av_packet_unref(packet);
        pxf_av_clear_log();
        int error = av_read_frame(demuxer->format, packet);
        if (error < 0)
            return reach_end(demuxer, error);
        if (packet->stream_index >= demuxer->stream_count) { /* for the muxer to warn of */
            PXF_TRY(pxf_packets_add(&demuxer->others, packet));
            continue;
        }
        if (is_broadcast(demuxer))
            mend_clock(demuxer, packet);
        if (packet->stream_index == demuxer->video->index) {
            demuxer->video_end = packet->pos + packet->size;
            if (demuxer->video->codecpar->codec_id == AV_CODEC_ID_EXR)
                demuxer->reader->extras |= pxf_exr_extras(packet->data, (size_t)packet->size);
            return PXF_OK;
        }
        PXF_TRY(keep_other(demuxer, packet));
    }
}

static bool others_go_on(const pxf_demuxer *demuxer)
{
    for (int i = 0; i < demuxer->stream_count; i++)
        if (i != demuxer->video->index && is_continuous(demuxer->format->streams[i]) &&
            !demuxer->streams[i].ended)
            return true;
    return false;
}

pxf_status pxf_demuxer_read_rest(pxf_demuxer *demuxer, AVPacket *scratch)
{
    while (others_go_on(demuxer)) {
        PXF_TRY(pxf_demuxer_read(demuxer, scratch));
        if (time_of(demuxer, scratch) > demuxer->reader->until + most_skew_seconds)
            break;
    }
    return PXF_END;
}
