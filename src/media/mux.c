/* An output's container, through libavformat. It gets a descriptor and no name, and may open nothing else. */
#include "media/mux.h"
#include "media/names.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <math.h>
#include <unistd.h>

/* ---- The kind of file ---- */

bool pxf_muxer_is(const pxf_muxer *muxer, const char *names)
{
    return av_match_name(muxer->format->oformat->name, names);
}

static const AVOutputFormat *find_format(const char *path, enum AVCodecID *usual_codec)
{
    char name[32]; /* FFmpeg sees the extension alone */
    const char *extension = strcmp(path, "-") != 0 ? pxf_name_extension(path) : "y4m";
    if (extension[strspn(extension, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789")])
        return NULL;
    snprintf(name, sizeof name, "a.%s", extension);
    const AVOutputFormat *kind = av_guess_format(NULL, name, NULL);
    *usual_codec = kind ? av_guess_codec(kind, NULL, name, NULL, AVMEDIA_TYPE_VIDEO) : AV_CODEC_ID_NONE;
    if (!*usual_codec || pxf_name_is_one_of(name, "mp3 m4a m4b flac aif aiff"))
        return NULL; /* the picture of these is a cover */
    if (!strcmp(kind->name, "image2"))
        return av_guess_format("image2pipe", NULL, NULL);
    return kind->flags & AVFMT_NOFILE ? NULL : kind;
}

bool pxf_av_writes(const char *path)
{
    enum AVCodecID id;
    return find_format(path, &id);
}

bool pxf_muxer_holds(const pxf_muxer *muxer, enum AVCodecID id)
{
    const char *name = avcodec_get_name(id);
    if (muxer->image || muxer->format->oformat->flags & AVFMT_NOTIMESTAMPS)
        return id == muxer->usual_codec;
    if (pxf_muxer_is(muxer, "mpegts")) /* it takes any codec, as private data that nothing plays */
        return av_match_name(name,
                             "h264,hevc,mpeg1video,mpeg2video,mpeg4,aac,aac_latm,ac3,eac3,mp2,mp3,opus,dts,"
                             "truehd,dvb_subtitle,dvb_teletext,timed_id3,klv");
    return id && avformat_query_codec(muxer->format->oformat, id, FF_COMPLIANCE_NORMAL) == 1;
}

static int write_bytes(void *opaque, pxf_av_written_byte *bytes, int size)
{
    pxf_muxer *muxer = opaque;
    pxf_status status = pxf_output_write(&muxer->writer->output, bytes, size);
    if (status != PXF_OK)
        pxf_outcome_keep(&muxer->io_failure, status);
    return status == PXF_OK ? size : AVERROR(EIO);
}

static int64_t seek_bytes(void *opaque, int64_t offset, int whence)
{
    const pxf_muxer *muxer = opaque;
    return whence & AVSEEK_SIZE ? AVERROR(ENOSYS) : lseek(muxer->writer->output.descriptor, offset, whence);
}

/* To move an MP4's index to the front, its muxer reads back what it wrote. */
static int read_back(void *opaque, uint8_t *bytes, int size)
{
    pxf_muxer *muxer = opaque;
    ssize_t got = pread(muxer->writer->output.descriptor, bytes, size, muxer->read_position);
    muxer->read_position += PXF_MAX(got, 0);
    return got > 0 ? (int)got : got ? AVERROR(errno) : AVERROR_EOF;
}

static int64_t seek_back(void *opaque, int64_t offset, int whence)
{
    if (whence != SEEK_SET)
        return AVERROR(ENOSYS);
    ((pxf_muxer *)opaque)->read_position = offset;
    return offset;
}

static int open_read_back(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                          AVDictionary **options)
{
    (void)url, (void)options;
    if (flags != AVIO_FLAG_READ)
        return AVERROR(EPERM);
    *io = pxf_av_make_io(format->opaque, read_back, NULL, seek_back);
    return *io ? 0 : AVERROR(ENOMEM);
}

static int close_read_back(AVFormatContext *format, AVIOContext *io)
{
    (void)format;
    pxf_av_free_io(&io);
    return 0;
}

pxf_status pxf_muxer_open(pxf_muxer *muxer, pxf_writer *writer)
{
    muxer->writer = writer;
    muxer->last_video_dts = AV_NOPTS_VALUE;
    const AVOutputFormat *kind = find_format(writer->path, &muxer->usual_codec);
    const pxf_reader *source = writer->options.source;
    if (muxer->usual_codec == AV_CODEC_ID_PNG && source && source->info.kind == PXF_MEDIA_ANIMATION &&
        !writer->part) {
        kind = av_guess_format("apng", NULL, NULL);
        muxer->usual_codec = AV_CODEC_ID_APNG;
    }
    muxer->packet = av_packet_alloc();
    if (!muxer->packet || avformat_alloc_output_context2(&muxer->format, kind, NULL, "") < 0)
        return pxf_out_of_memory();
    AVFormatContext *format = muxer->format;
    format->pb = pxf_av_make_io(muxer, NULL, write_bytes, writer->output.seekable ? seek_bytes : NULL);
    format->opaque = muxer;
    format->io_open = open_read_back;
    format->io_close2 = close_read_back;
    format->strict_std_compliance = FF_COMPLIANCE_UNOFFICIAL; /* Y4M above 8 bits, and MP4's 3D tags */
    muxer->image = pxf_muxer_is(muxer, "image2pipe");
    muxer->fixed_rate = kind->flags & AVFMT_NOTIMESTAMPS || pxf_muxer_is(muxer, "yuv4mpegpipe,avi,mxf");
    muxer->carries = pxf_av_origin_of(writer->options.source) && !writer->part && kind->audio_codec;
    return format->pb ? PXF_OK : pxf_out_of_memory();
}

void pxf_muxer_close(pxf_muxer *muxer)
{
    for (int i = 0; i < muxer->route_count; i++)
        pxf_recoder_close(muxer->routes[i].recoder);
    free(muxer->routes);
    av_packet_free(&muxer->packet);
    AVIOContext *io = muxer->format ? muxer->format->pb : NULL;
    avformat_free_context(muxer->format);
    pxf_av_free_io(&io);
}

/* ---- Tags and the header ---- */

/* MP4 has a place, which more players read, for the usual tags and a cover; and another for any tags, but no
 * cover. */
static void make_room_in_mp4(pxf_muxer *muxer, const char *key)
{
    static const char usual[] =
        "title,artist,album_artist,album,composer,date,comment,genre,copyright,grouping,lyrics,"
        "description,synopsis,show,episode_id,network,keywords,track,disc,compilation,"
        "season_number,episode_sort,media_type,creation_time,location,location-eng,timecode";
    if (av_match_name(key, usual))
        return;
    for (unsigned i = 0; i < muxer->format->nb_streams; i++)
        if (muxer->format->streams[i]->attached_pic.size) {
            pxf_media_warn(&muxer->writer->options.hooks, muxer->writer->name,
                           "cannot hold the input's tag '%s' as well as its cover", key);
            return;
        }
    av_opt_set(muxer->format->priv_data, "movflags", "+use_metadata_tags", 0);
}

static pxf_status copy_tags(pxf_muxer *muxer, const pxf_av_origin *origin)
{
    AVFormatContext *format = muxer->format;
    bool cut = muxer->writer->options.source->options.start;
    for (const AVDictionaryEntry *tag = NULL; (tag = pxf_av_next_tag(origin->format->metadata, tag));) {
        if (av_match_name(tag->key, PXF_AV_MUXER_TAGS) || (cut && av_match_name(tag->key, "timecode")))
            continue;
        if (av_dict_set(&format->metadata, tag->key, tag->value, 0) < 0)
            return pxf_out_of_memory();
        if (pxf_muxer_is(muxer, PXF_MP4_FAMILY))
            make_room_in_mp4(muxer, tag->key);
    }
    return pxf_av_copy_chapters(format, origin->format, -INFINITY, INFINITY, 0);
}

/* Leaves what a player needs to tell streams apart and to use attached fonts. */
static pxf_status strip_stream_tags(AVStream *stream)
{
    AVDictionary *all = stream->metadata;
    stream->metadata = NULL;
    int error = 0;
    for (const AVDictionaryEntry *tag = NULL; error >= 0 && (tag = pxf_av_next_tag(all, tag));)
        if (av_match_name(tag->key, "language,filename,mimetype"))
            error = av_dict_set(&stream->metadata, tag->key, tag->value, 0);
    av_dict_free(&all);
    return error < 0 ? pxf_out_of_memory() : PXF_OK;
}

static pxf_status set_options(pxf_muxer *muxer)
{
    const pxf_writer *writer = muxer->writer;
    if (pxf_muxer_is(muxer, PXF_MP4_FAMILY))
        av_opt_set(muxer->format->priv_data, "movflags",
                   writer->output.seekable ? "+faststart" : "+frag_keyframe+empty_moov", 0);
    if (pxf_muxer_is(muxer, "apng"))
        av_opt_set_int(muxer->format->priv_data, "plays",
                       writer->options.source ? writer->options.source->plays : 0, 0);
    for (int i = 0; i < writer->options.encode_count; i++) {
        pxf_key key;
        const char *value = pxf_writer_option(writer, i, key);
        int error = av_opt_set(muxer->format, key, value, AV_OPT_SEARCH_CHILDREN);
        if (error < 0 && error != AVERROR_OPTION_NOT_FOUND)
            return pxf_fail(PXF_ERROR_ARGUMENT, "%s does not take %s=%s", muxer->format->oformat->name, key,
                            value);
    }
    return PXF_OK;
}

static unsigned extras_held(const pxf_muxer *muxer, const AVCodecContext *video)
{
    const char *codec = avcodec_get_name(video->codec_id);
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(video->pix_fmt);
    bool rich = pxf_muxer_is(muxer, PXF_MP4_FAMILY ",matroska,webm"),
         tagged = av_match_name(codec, "h264,hevc,av1,mpeg2video");
    unsigned holds = layout->flags & AV_PIX_FMT_FLAG_ALPHA ? PXF_EXTRA_ALPHA : 0;
    holds |= rich || tagged ? PXF_EXTRA_HDR : 0;
    holds |= muxer->image ? 0 : PXF_EXTRA_ASPECT;
    holds |= av_match_name(codec, "h264,mpeg2video,mpeg4,ffv1,prores,dnxhd,wrapped_avframe") ||
                     pxf_muxer_is(muxer, "matroska,mov")
                 ? PXF_EXTRA_FIELDS
                 : 0;
    if (muxer->carries)
        holds |= PXF_EXTRA_STREAMS |
                 (rich || pxf_muxer_is(muxer, "nut,asf,ogg,ogv") ? PXF_EXTRA_CHAPTERS | PXF_EXTRA_TEXT : 0) |
                 (pxf_muxer_is(muxer, "avi,flv") ? PXF_EXTRA_TEXT : 0) |
                 (pxf_muxer_is(muxer, "mp4,mov") ? PXF_EXTRA_ICC : 0);
    return holds;
}

static pxf_status written(const pxf_muxer *muxer, int error)
{
    PXF_TRY(pxf_outcome_raise(&muxer->io_failure));
    return error < 0 ? pxf_av_fail(error, "cannot write it") : PXF_OK;
}

pxf_status pxf_muxer_start(pxf_muxer *muxer, const AVCodecContext *video)
{
    pxf_writer *writer = muxer->writer;
    AVFormatContext *format = muxer->format;
    PXF_TRY(pxf_muxer_add_streams(muxer, video));
    if (muxer->carries && !writer->options.strip)
        PXF_TRY(copy_tags(muxer, pxf_av_origin_of(writer->options.source)));
    for (unsigned i = 0; writer->options.strip && i < format->nb_streams; i++)
        PXF_TRY(strip_stream_tags(format->streams[i]));
    writer->holds = extras_held(muxer, video);
    PXF_TRY(set_options(muxer));
    pxf_av_clear_log();
    PXF_TRY(written(muxer, avformat_write_header(format, NULL)));
    for (unsigned i = 0; i < format->nb_streams; i++) {
        AVPacket *cover = &format->streams[i]->attached_pic;
        cover->stream_index = (int)i;
        cover->pts = cover->dts = 0;
        if (cover->size)
            PXF_TRY(written(muxer, av_write_frame(format, cover)));
    }
    return PXF_OK;
}

/* ---- Packets ---- */

static pxf_status write_packet(pxf_muxer *muxer, AVPacket *packet, const AVStream *stream, int64_t *last_dts)
{
    /* A coarser clock can make two times equal, and damaged sources have some that fall. */
    if (packet->dts != AV_NOPTS_VALUE) {
        if (*last_dts != AV_NOPTS_VALUE)
            packet->dts =
                FFMAX(packet->dts, *last_dts + !(muxer->format->oformat->flags & AVFMT_TS_NONSTRICT));
        packet->pts = FFMAX(packet->pts, packet->dts);
        *last_dts = packet->dts;
    }
    packet->stream_index = stream->index;
    pxf_av_clear_log();
    return written(muxer, av_interleaved_write_frame(muxer->format, packet));
}

pxf_status pxf_muxer_write_video(pxf_muxer *muxer, AVPacket *packet)
{
    if (packet->duration &&
        pxf_muxer_is(muxer, "apng")) /* it tells the other delays from the next frame's time */
        av_opt_set_q(muxer->format->priv_data, "final_delay",
                     av_d2q((double)packet->duration * av_q2d(muxer->video_time_base), UINT16_MAX), 0);
    av_packet_rescale_ts(packet, muxer->video_time_base, muxer->video->time_base);
    return write_packet(muxer, packet, muxer->video, &muxer->last_video_dts);
}

static pxf_status write_routed(pxf_muxer *muxer, pxf_route *to)
{
    av_packet_rescale_ts(muxer->packet, to->time_base, to->stream->time_base);
    return write_packet(muxer, muxer->packet, to->stream, &to->last_dts);
}

static pxf_status write_recoded(pxf_muxer *muxer, pxf_route *to, AVPacket *packet)
{
    pxf_packets recoded = {0};
    pxf_status status = pxf_recoder_run(to->recoder, packet, &recoded);
    while (pxf_packets_take(&recoded, muxer->packet))
        status = status == PXF_OK ? write_routed(muxer, to) : status;
    return status;
}

pxf_status pxf_muxer_write_others(pxf_muxer *muxer, pxf_packets *packets)
{
    while (pxf_packets_take(packets, muxer->packet)) {
        int index = muxer->packet->stream_index;
        if (index >= muxer->route_count) {
            while (muxer->route_count + muxer->late_count <= index)
                pxf_muxer_warn_late(muxer, muxer->route_count + muxer->late_count++);
            continue;
        }
        pxf_route *to = &muxer->routes[index];
        if (to->stream)
            PXF_TRY(to->recoder ? write_recoded(muxer, to, muxer->packet) : write_routed(muxer, to));
    }
    return PXF_OK;
}

pxf_status pxf_muxer_finish(pxf_muxer *muxer)
{
    for (pxf_route *to = muxer->routes; to && to < muxer->routes + muxer->route_count; to++)
        if (to->stream && to->recoder)
            PXF_TRY(write_recoded(muxer, to, NULL));
    pxf_av_clear_log();
    return written(muxer, av_write_trailer(muxer->format));
}
