/* Choosing and opening a video encoder, and its settings. */
#include "media/encoder.h"

#include <libavutil/avstring.h>
#include <libavutil/hwcontext.h>
#include <libavutil/mastering_display_metadata.h>
#include <libavutil/opt.h>
#include <math.h>

enum { DEFAULT_QUALITY = 90, MOST_CANDIDATES = 4 };

/* The codecs that an output takes over from its input, with their encoders, best first. */
static const struct family {
    enum AVCodecID id;
    const char *encoders[MOST_CANDIDATES - 1];
} families[] = {
    {AV_CODEC_ID_H264, {"h264_nvenc", "libx264", "libopenh264"}},
    {AV_CODEC_ID_HEVC, {"hevc_nvenc", "libx265"}},
    {AV_CODEC_ID_AV1, {"av1_nvenc", "libsvtav1", "libaom-av1"}},
    {AV_CODEC_ID_VP9, {"libvpx-vp9"}},
    {AV_CODEC_ID_VP8, {"libvpx"}},
    {AV_CODEC_ID_PRORES, {"prores_ks"}},
    {AV_CODEC_ID_FFV1, {"ffv1"}},
};

/* Options as key=value pairs set apart by spaces. The quality option's value is crf_scale times x264's. */
static const struct tuning {
    const char *encoders, *always, *quality_option, *lossless;
    double crf_scale;
} tunings[] = {
    {"libx264,libx264rgb", "preset=fast", "crf", "qp=0", 1},
    {"libx265", "preset=fast", "crf", "", 1.1},
    {"libvpx-vp9", "b=0 row-mt=1 cpu-used=4", "crf", "lossless=1", 1.23},
    {"libvpx", "b=100M cpu-used=4 auto-alt-ref=0", "crf", NULL, 0.6},
    {"libaom-av1", "b=0 row-mt=1 cpu-used=6", "crf", "aom-params=lossless=1", 1.23},
    {"libsvtav1", "preset=8", "crf", NULL, 1.23},
    {"h264_nvenc,hevc_nvenc,av1_nvenc", "preset=p5 rc=vbr b=0", "cq", NULL, 1},
    {"ffv1", "slicecrc=1", NULL, "", 0},
    {"exr", "compression=zip16", NULL, "", 0},
    {"png,apng", "pred=mixed", NULL, "", 0},
};

/* ---- Which encoders ---- */

typedef struct candidates {
    const AVCodec *kinds[MOST_CANDIDATES];
    int count;
    bool software;
} candidates;

static candidates encoders_of(enum AVCodecID id)
{
    candidates found = {0};
    for (int i = 0; i < PXF_COUNT(families); i++)
        for (int j = 0; families[i].id == id && j < MOST_CANDIDATES - 1 && families[i].encoders[j]; j++) {
            const AVCodec *kind = avcodec_find_encoder_by_name(families[i].encoders[j]);
            found.kinds[found.count] = kind;
            found.count += kind != NULL;
            found.software |= kind && !pxf_is_nvenc(kind);
        }
    const AVCodec *any = found.count ? NULL : avcodec_find_encoder(id);
    return any ? (candidates){{any}, 1, true} : found;
}

static pxf_status named_encoders(const pxf_writer *writer, const pxf_muxer *muxer, candidates *found)
{
    const char *name = writer->options.codec;
    const AVCodecDescriptor *codec =
        avcodec_descriptor_get_by_name(av_match_name(name, "h265") ? "hevc" : name);
    const AVCodec *kind = avcodec_find_encoder_by_name(name);
    *found = codec ? encoders_of(codec->id) : (candidates){{kind}, kind != NULL, true};
    if (!found->count || found->kinds[0]->type != AVMEDIA_TYPE_VIDEO)
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "this FFmpeg has no video encoder for '%s'; try h264, hevc, vp9, av1 or ffv1", name);
    if (!pxf_muxer_holds(muxer, found->kinds[0]->id))
        return pxf_fail(PXF_ERROR_ARGUMENT, "%s: such a file cannot hold %s; .mkv holds most codecs",
                        writer->name, name);
    return PXF_OK;
}

static pxf_status find_encoders(const pxf_writer *writer, const pxf_muxer *muxer, candidates *found)
{
    if (writer->options.codec)
        return named_encoders(writer, muxer, found);
    const pxf_av_origin *origin = pxf_av_origin_of(writer->options.source);
    enum AVCodecID inherited = AV_CODEC_ID_NONE;
    for (int i = 0; origin && i < PXF_COUNT(families); i++)
        inherited = families[i].id == origin->video->codecpar->codec_id ? families[i].id : inherited;
    /* FFV1 is in no player but those that read these containers. */
    bool archive =
        pxf_writer_wants_lossless(writer) && av_match_name(muxer->format->oformat->name, "matroska,avi,nut");
    const enum AVCodecID choices[] = {archive ? AV_CODEC_ID_FFV1 : AV_CODEC_ID_NONE,
                                      inherited == AV_CODEC_ID_FFV1 ? AV_CODEC_ID_NONE : inherited,
                                      AV_CODEC_ID_H264, AV_CODEC_ID_VP9, muxer->usual_codec};
    for (int i = 0; i < PXF_COUNT(choices); i++) {
        *found = encoders_of(choices[i]);
        if (choices[i] && found->software && pxf_muxer_holds(muxer, choices[i]))
            return PXF_OK;
    }
    return pxf_fail(PXF_ERROR_UNSUPPORTED, "%s: this FFmpeg has no encoder for such a file", writer->name);
}

pxf_status pxf_encoder_check(const pxf_writer *writer, const pxf_muxer *muxer)
{
    candidates found;
    return find_encoders(writer, muxer, &found);
}

/* ---- Settings ---- */

/* The source's, unless the chain has turned the picture or resized it to square pixels. */
static AVRational pixel_aspect(const pxf_writer *writer)
{
    if (!writer->options.source)
        return (AVRational){1, 1};
    const pxf_media_info *source = &writer->options.source->info;
    int width = writer->given.width, height = writer->given.height;
    double aspect = source->pixel_aspect, shown = aspect * source->desc.width / source->desc.height;
    if (width == source->desc.width && height == source->desc.height)
        return av_d2q(aspect, UINT16_MAX);
    if (width == source->desc.height && height == source->desc.width)
        return av_d2q(1 / aspect, UINT16_MAX);
    return av_d2q(fabs(shown * height / width - 1) < 0.01 ? 1 : aspect, UINT16_MAX);
}

static void set_up(const pxf_encoder *encoder, const pxf_writer *writer, const pxf_muxer *muxer)
{
    AVCodecContext *codec = encoder->codec;
    const AVFrame *tags = encoder->tags;
    const pxf_av_origin *origin = pxf_av_origin_of(writer->options.source);
    codec->width = tags->width;
    codec->height = tags->height;
    codec->pix_fmt = encoder->pixel_format;
    codec->colorspace = tags->colorspace;
    codec->color_range = tags->color_range;
    codec->color_trc = tags->color_trc;
    codec->color_primaries = tags->color_primaries;
    codec->chroma_sample_location = tags->chroma_location;
    codec->sample_aspect_ratio = encoder->tags->sample_aspect_ratio = pixel_aspect(writer);
    codec->framerate = av_d2q(writer->options.rate, 240000);
    bool counts_frames =
        muxer->fixed_rate || av_match_name(codec->codec->name, "mpeg1video,mpeg2video,mpeg4,libtheora");
    codec->time_base = counts_frames ? av_inv_q(codec->framerate)
                       : origin      ? origin->video->time_base
                                     : (AVRational){1, 90000};
    pxf_fields fields = writer->stored.fields;
    codec->field_order = !fields                         ? AV_FIELD_PROGRESSIVE
                         : fields == PXF_TOP_FIELD_FIRST ? AV_FIELD_TT
                                                         : AV_FIELD_BB;
    if (fields && av_match_name(codec->codec->name, "libx264,libx264rgb,mpeg2video,mpeg4,prores_ks,dnxhd"))
        codec->flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
    if (muxer->format->oformat->flags & AVFMT_GLOBALHEADER)
        codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
}

/* x265 prints unless told not to, and before FFmpeg 7 learns of HDR only this way. */
static pxf_status set_x265_parameters(const pxf_writer *writer, AVDictionary **options)
{
    const pxf_av_origin *origin = pxf_av_origin_of(writer->options.source);
    char text[512] = "log-level=none";
    if (writer->options.quality == 100)
        av_strlcatf(text, sizeof text, ":lossless=1");
    size_t size;
    const AVMasteringDisplayMetadata *display =
        pxf_hdr_data(origin, &writer->stored, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, &size);
    const AVContentLightMetadata *light =
        pxf_hdr_data(origin, &writer->stored, AV_PKT_DATA_CONTENT_LIGHT_LEVEL, &size);
    if (display && display->has_primaries && display->has_luminance) {
        av_strlcatf(text, sizeof text, ":master-display=");
        for (int i = 0; i < 4; i++) {
            const AVRational *point = i < 3 ? display->display_primaries[(i + 1) % 3] : display->white_point;
            av_strlcatf(text, sizeof text, "%s(%.0f,%.0f)", (const char *[]){"G", "B", "R", "WP"}[i],
                        av_q2d(point[0]) * 50000, av_q2d(point[1]) * 50000);
        }
        av_strlcatf(text, sizeof text, "L(%.0f,%.0f)", av_q2d(display->max_luminance) * 10000,
                    av_q2d(display->min_luminance) * 10000);
    }
    if (light)
        av_strlcatf(text, sizeof text, ":max-cll=%u,%u", light->MaxCLL, light->MaxFALL);
    const AVDictionaryEntry *own = av_dict_get(*options, "x265-params", NULL, 0);
    char *joined = av_asprintf("%s%s%s", text, own ? ":" : "", own ? own->value : "");
    if (!joined || av_dict_set(options, "x265-params", joined, AV_DICT_DONT_STRDUP_VAL) < 0)
        return pxf_out_of_memory();
    return PXF_OK;
}

/* Adds our defaults to the user's options. */
static pxf_status tune(const pxf_writer *writer, AVCodecContext *codec, AVDictionary **options)
{
    int quality = writer->options.quality ? writer->options.quality : DEFAULT_QUALITY;
    bool rate_given = av_dict_get(*options, "b", NULL, 0) || av_dict_get(*options, "qp", NULL, 0);
    const struct tuning *tuning = tunings, *end = tunings + PXF_COUNT(tunings);
    while (tuning < end && !av_match_name(codec->codec->name, tuning->encoders))
        tuning++;
    if (tuning == end) {
        if (!rate_given && !pxf_is_lossless(codec->codec_id) && codec->codec_id != AV_CODEC_ID_PRORES) {
            codec->flags |= AV_CODEC_FLAG_QSCALE;
            codec->global_quality = (int)(FF_QP2LAMBDA * (1 + (100 - quality) * 0.15));
        }
        return PXF_OK;
    }
    bool lossless = quality == 100 && tuning->lossless;
    if (av_dict_parse_string(options, tuning->always, "=", " ", AV_DICT_DONT_OVERWRITE) < 0 ||
        (lossless && av_dict_parse_string(options, tuning->lossless, "=", " ", AV_DICT_DONT_OVERWRITE) < 0))
        return pxf_out_of_memory();
    long crf = lround((51 - 0.365 * quality) * tuning->crf_scale);
    if (!lossless && !rate_given && tuning->quality_option &&
        av_dict_set_int(options, tuning->quality_option, crf, AV_DICT_DONT_OVERWRITE) < 0)
        return pxf_out_of_memory();
    return strcmp(codec->codec->name, "libx265") == 0 ? set_x265_parameters(writer, options) : PXF_OK;
}

static pxf_status use_device_frames(pxf_encoder *encoder, const pxf_writer *writer)
{
    pxf_context_info info;
    PXF_TRY(pxf_context_describe(writer->context, &info));
    info.cuda_stream = NULL; /* the context's may change; frames are complete before they are sent */
    AVBufferRef *device = pxf_av_cuda_device(&info);
    AVCodecContext *codec = encoder->codec;
    codec->hw_frames_ctx = device ? av_hwframe_ctx_alloc(device) : NULL;
    av_buffer_unref(&device);
    if (!codec->hw_frames_ctx)
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "%s needs a CUDA device", codec->codec->name);
    AVHWFramesContext *frames = (AVHWFramesContext *)codec->hw_frames_ctx->data;
    frames->format = codec->pix_fmt = AV_PIX_FMT_CUDA;
    frames->sw_format = encoder->pixel_format;
    frames->width = codec->width;
    frames->height = codec->height;
    PXF_AV_TRY(av_hwframe_ctx_init(codec->hw_frames_ctx), "cannot make frames for NVENC");
    return PXF_OK;
}

/* Sets the user's options that are the encoder's aside in `options`. The muxer takes its own. */
static pxf_status gather_options(pxf_encoder *encoder, const pxf_writer *writer, const pxf_muxer *muxer,
                                 AVDictionary **options)
{
    for (int i = 0; i < writer->options.encode_count; i++) {
        pxf_key key;
        const char *value = pxf_writer_option(writer, i, key);
        if (!strcmp(key, "pix_fmt")) {
            encoder->pixel_format = av_get_pix_fmt(value);
            if (encoder->pixel_format == AV_PIX_FMT_NONE || !pxf_is_plain(encoder->pixel_format))
                return pxf_fail(PXF_ERROR_ARGUMENT, "'%s' is not a pixel format that can be written", value);
        } else if (av_opt_find(encoder->codec, key, NULL, 0, AV_OPT_SEARCH_CHILDREN)) {
            pxf_av_clear_log();
            if (av_opt_set(encoder->codec, key, value, AV_OPT_SEARCH_CHILDREN) < 0)
                return pxf_fail(PXF_ERROR_ARGUMENT, "%s does not take %s=%s", encoder->codec->codec->name,
                                key, value);
            if (av_dict_set(options, key, value, 0) < 0)
                return pxf_out_of_memory();
        } else if (!av_opt_find(muxer->format, key, NULL, 0, AV_OPT_SEARCH_CHILDREN)) {
            return pxf_fail(PXF_ERROR_ARGUMENT, "%s has no option '%s'; 'ffmpeg -h encoder=%s' lists them",
                            encoder->codec->codec->name, key, encoder->codec->codec->name);
        }
    }
    return PXF_OK;
}

static pxf_status start(pxf_encoder *encoder, pxf_writer *writer, const pxf_muxer *muxer,
                        AVDictionary **options)
{
    AVCodecContext *codec = encoder->codec;
    const AVCodec *kind = codec->codec;
    pxf_context_info info;
    PXF_TRY(pxf_context_describe(writer->context, &info));
    codec->thread_count = writer->many_frames ? pxf_av_thread_count(&info) : 1;
    PXF_TRY(gather_options(encoder, writer, muxer, options));
    if (encoder->pixel_format == AV_PIX_FMT_NONE)
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "%s takes no format like %s", kind->name,
                        pxf_format_describe(writer->given.format)->name);
    pxf_encoder_describe(encoder, writer, kind);
    set_up(encoder, writer, muxer);
    if (pxf_is_nvenc(kind))
        PXF_TRY(use_device_frames(encoder, writer));
    PXF_TRY(tune(writer, codec, options));
    encoder->tags->quality = codec->global_quality;
    char doing[128];
    snprintf(doing, sizeof doing, "%s cannot encode %dx%d in %s", kind->name, codec->width, codec->height,
             av_get_pix_fmt_name(encoder->pixel_format));
    PXF_AV_TRY(avcodec_open2(codec, kind, options), doing);
    writer->encoder = kind->id == AV_CODEC_ID_WRAPPED_AVFRAME ? "y4m" : kind->name;
    return PXF_OK;
}

static pxf_status try_encoder(pxf_encoder *encoder, pxf_writer *writer, const pxf_muxer *muxer,
                              const AVCodec *kind)
{
    /* These take 4:2:0 only in whole blocks. Finer chroma keeps the size, where padding would not. */
    bool blocks = av_match_name(kind->name, "libx264,libx265,libsvtav1,libopenh264") || pxf_is_nvenc(kind);
    enum AVPixelFormat ideal = pxf_encoder_ideal_format(writer, kind, false);
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(ideal);
    int rows = 1 << layout->log2_chroma_h << (writer->given.fields != PXF_PROGRESSIVE);
    bool odd = blocks && (writer->given.width % (1 << layout->log2_chroma_w) || writer->given.height % rows);
    if (layout->flags & AV_PIX_FMT_FLAG_RGB && !strcmp(kind->name, "libx264") &&
        avcodec_find_encoder_by_name("libx264rgb"))
        kind = avcodec_find_encoder_by_name("libx264rgb");
    pxf_encoder_close(encoder);
    encoder->pixel_format =
        pxf_encoder_nearest_format(writer, kind, odd ? pxf_encoder_ideal_format(writer, kind, true) : ideal);
    encoder->codec = avcodec_alloc_context3(kind);
    encoder->tags = av_frame_alloc();
    if (!encoder->codec || !encoder->tags)
        return pxf_out_of_memory();
    AVDictionary *options = NULL;
    pxf_status status = start(encoder, writer, muxer, &options);
    av_dict_free(&options);
    if (status == PXF_OK && odd && !av_pix_fmt_desc_get(encoder->pixel_format)->log2_chroma_w)
        pxf_media_warn(&writer->options.hooks, writer->name,
                       "%s cannot subsample the chroma of %dx%d, so it is 4:4:4, which some players refuse; "
                       "crop to an even size to avoid that",
                       kind->name, writer->given.width, writer->given.height);
    return status;
}

pxf_status pxf_encoder_open(pxf_encoder *encoder, pxf_writer *writer, const pxf_muxer *muxer)
{
    candidates found;
    PXF_TRY(find_encoders(writer, muxer, &found));
    const pxf_writer_options *options = &writer->options;
    bool software = options->software || options->quality == 100 || writer->given.fields;
    pxf_outcome first = {0}; /* the failure of the best software encoder says the most */
    for (int i = 0; i < found.count; i++) {
        bool optional = pxf_is_nvenc(found.kinds[i]) && found.count > 1;
        pxf_status status =
            optional && software ? PXF_AGAIN : try_encoder(encoder, writer, muxer, found.kinds[i]);
        if (status == PXF_OK)
            return PXF_OK;
        if (!optional && !first.status)
            pxf_outcome_keep(&first, status);
    }
    return pxf_outcome_raise(&first);
}

void pxf_encoder_close(pxf_encoder *encoder)
{
    avcodec_free_context(&encoder->codec);
    av_frame_free(&encoder->tags);
}
