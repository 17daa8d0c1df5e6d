/* Between GStreamer's caps and frames, and pixfuse's images. */
#include "caps.h"

#include "cuda.h"

#define PAIR(theirs, ours) {GST_VIDEO_FORMAT_##theirs, PXF_FORMAT_##ours}
#if G_BYTE_ORDER == G_LITTLE_ENDIAN
#define WIDE(theirs, ours) PAIR(theirs##LE, ours)
#else
#define WIDE(theirs, ours) PAIR(theirs##BE, ours)
#endif

/* Where two differ only in the order of their planes, the usual one is first. */
static const struct {
    GstVideoFormat theirs;
    pxf_format ours;
} formats[] = {
    PAIR(I420, YUV420P),      PAIR(YV12, YUV420P),      PAIR(NV12, NV12),         PAIR(Y42B, YUV422P),
    PAIR(Y444, YUV444P),      PAIR(YUY2, YUYV422),      PAIR(UYVY, UYVY422),      PAIR(RGBx, RGB0),
    PAIR(BGRx, BGR0),         PAIR(RGB, RGB24),         PAIR(BGR, BGR24),         PAIR(RGBA, RGBA),
    PAIR(BGRA, BGRA),         PAIR(RGBP, RGBP),         PAIR(BGRP, RGBP),         PAIR(GBR, RGBP),
    WIDE(P010_10, P010),      WIDE(P012_, P012),        WIDE(P016_, P016),        WIDE(I420_10, YUV420P10),
    WIDE(I420_12, YUV420P12), WIDE(I422_10, YUV422P10), WIDE(I422_12, YUV422P12), WIDE(Y444_10, YUV444P10),
    WIDE(Y444_12, YUV444P12), WIDE(Y444_16, YUV444P16), WIDE(RGBA64_, RGBA64),    PAIR(GRAY8, GRAY),
    WIDE(GRAY16_, GRAY16),
};

static const GstVideoColorMatrix matrices[] = {
    [PXF_MATRIX_BT601] = GST_VIDEO_COLOR_MATRIX_BT601,
    [PXF_MATRIX_BT709] = GST_VIDEO_COLOR_MATRIX_BT709,
    [PXF_MATRIX_BT2020] = GST_VIDEO_COLOR_MATRIX_BT2020,
    [PXF_MATRIX_SMPTE240M] = GST_VIDEO_COLOR_MATRIX_SMPTE240M,
    [PXF_MATRIX_FCC] = GST_VIDEO_COLOR_MATRIX_FCC,
};

static const GstVideoChromaSite sitings[] = {
    [PXF_SITING_LEFT] = GST_VIDEO_CHROMA_SITE_MPEG2,
    [PXF_SITING_CENTER] = GST_VIDEO_CHROMA_SITE_JPEG,
    [PXF_SITING_TOP_LEFT] = GST_VIDEO_CHROMA_SITE_COSITED,
};

enum { ISO_UNSPECIFIED = 2 };

static GstCapsFeatures *features_for(gboolean cuda)
{
    return gst_caps_features_from_string(cuda ? CUDA_CAPS_FEATURE : GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY);
}

static gboolean is_cuda(const GstCaps *caps, guint index)
{
    GstCapsFeatures *features = gst_caps_get_features(caps, index);
    return !gst_caps_features_is_any(features) && gst_caps_features_contains(features, CUDA_CAPS_FEATURE);
}

gboolean caps_are_cuda(const GstCaps *caps)
{
    return is_cuda(caps, 0);
}

GstCaps *caps_template(void)
{
    GstVideoFormat all[G_N_ELEMENTS(formats)];
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        all[i] = formats[i].theirs;
    GstCaps *caps = gst_video_make_raw_caps(all, G_N_ELEMENTS(all));
    gst_caps_append(caps, gst_video_make_raw_caps_with_features(all, G_N_ELEMENTS(all), features_for(TRUE)));
    return caps;
}

static pxf_fields fields_of(const GstVideoInfo *info, GstBuffer *frame)
{
    gboolean mixed = info->interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED;
    if (!GST_VIDEO_INFO_IS_INTERLACED(info) ||
        (mixed && frame && !GST_BUFFER_FLAG_IS_SET(frame, GST_VIDEO_BUFFER_FLAG_INTERLACED)))
        return PXF_PROGRESSIVE;
    gboolean top_first = GST_VIDEO_INFO_FIELD_ORDER(info) != GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST;
    if (frame && GST_VIDEO_INFO_FIELD_ORDER(info) == GST_VIDEO_FIELD_ORDER_UNKNOWN)
        top_first = GST_BUFFER_FLAG_IS_SET(frame, GST_VIDEO_BUFFER_FLAG_TFF);
    return top_first ? PXF_TOP_FIELD_FIRST : PXF_BOTTOM_FIELD_FIRST;
}

static int known(guint code_point)
{
    return code_point == ISO_UNSPECIFIED ? 0 : (int)code_point;
}

pxf_image_desc caps_desc(const GstCaps *caps, const GstVideoInfo *info, GstBuffer *frame)
{
    const GstVideoColorimetry *color = &info->colorimetry;
    pxf_image_desc desc = {
        .width = info->width,
        .height = info->height,
        .transfer = known(gst_video_transfer_function_to_iso(color->transfer)),
        .primaries = known(gst_video_color_primaries_to_iso(color->primaries)),
        .alpha =
            info->flags & GST_VIDEO_FLAG_PREMULTIPLIED_ALPHA ? PXF_ALPHA_PREMULTIPLIED : PXF_ALPHA_STRAIGHT,
        .fields = fields_of(info, frame),
    };
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        if (formats[i].theirs == GST_VIDEO_INFO_FORMAT(info))
            desc.format = formats[i].ours;
    if (!GST_VIDEO_INFO_IS_RGB(info) && color->range != GST_VIDEO_COLOR_RANGE_UNKNOWN)
        desc.range = color->range == GST_VIDEO_COLOR_RANGE_0_255 ? PXF_RANGE_FULL : PXF_RANGE_LIMITED;
    if (!GST_VIDEO_INFO_IS_YUV(info))
        return desc;
    for (pxf_matrix matrix = 1; matrix < G_N_ELEMENTS(matrices); matrix++)
        if (matrices[matrix] == color->matrix)
            desc.matrix = matrix;
    /* GStreamer guesses centred chroma for small pictures that do not say; codecs mean left. */
    for (pxf_siting siting = 1; siting < G_N_ELEMENTS(sitings); siting++)
        if (sitings[siting] == (info->chroma_site & ~GST_VIDEO_CHROMA_SITE_ALT_LINE) &&
            gst_structure_has_field(gst_caps_get_structure(caps, 0), "chroma-site"))
            desc.siting = siting;
    return desc;
}

pxf_planes caps_planes(const GstVideoFrame *frame)
{
    pxf_planes planes = {0};
    guint count = GST_VIDEO_FRAME_N_PLANES(frame);
    for (guint p = 0; p < count; p++) {
        guint theirs = count == 3 ? GST_VIDEO_FRAME_COMP_PLANE(frame, p) : p;
        planes.data[p] = GST_VIDEO_FRAME_PLANE_DATA(frame, theirs);
        planes.stride[p] = GST_VIDEO_FRAME_PLANE_STRIDE(frame, theirs);
    }
    return planes;
}

/* What the chain makes of fixed caps. */
static gboolean find_result(Session *session, const GstCaps *input, GstVideoInfo *info,
                            pxf_image_desc *result)
{
    if (!session || !gst_caps_is_fixed(input) || !gst_video_info_from_caps(info, input))
        return FALSE;
    pxf_image_desc desc = caps_desc(input, info, NULL);
    return pxf_chain_output(session->context, session->chain, &desc, 1, result) == PXF_OK;
}

static void forget_color(GstStructure *structure)
{
    gst_structure_remove_fields(structure, "format", "colorimetry", "chroma-site", NULL);
}

/* Which traits of a picture the chain leaves alone, judged by two that differ in all. */
typedef struct traits {
    gboolean size, format, fields;
} traits;

static traits kept_traits(Session *session)
{
    static const pxf_image_desc probes[] = {{PXF_FORMAT_NV12, 3840, 2160},
                                            {PXF_FORMAT_BGRA, 644, 1084, .fields = PXF_TOP_FIELD_FIRST}};
    traits kept = {TRUE, TRUE, TRUE};
    for (const pxf_image_desc *probe = probes; probe < probes + G_N_ELEMENTS(probes); probe++) {
        pxf_image_desc result;
        if (!session || pxf_chain_output(session->context, session->chain, probe, 1, &result) != PXF_OK)
            return (traits){0};
        kept.size &= result.width == probe->width && result.height == probe->height;
        kept.format &= result.format == probe->format;
        kept.fields &= result.fields == probe->fields;
    }
    return kept;
}

static void keep_traits(GstStructure *structure, traits kept)
{
    if (!kept.size)
        gst_structure_remove_fields(structure, "width", "height", NULL);
    if (!kept.fields)
        gst_structure_remove_fields(structure, "interlace-mode", "field-order", NULL);
    if (!kept.format)
        forget_color(structure);
}

/* As in a file: the input's, unless the chain has turned the picture or resized it to square pixels. */
static void set_pixel_aspect(GstStructure *structure, const GstVideoInfo *input, const pxf_image_desc *result)
{
    if (input->par_n == input->par_d || (result->width == input->width && result->height == input->height))
        return;
    double shown = (double)input->par_n / input->par_d * input->width / input->height;
    if (result->width == input->height && result->height == input->width)
        gst_structure_set(structure, "pixel-aspect-ratio", GST_TYPE_FRACTION, input->par_d, input->par_n,
                          NULL);
    else if (ABS(shown * result->height / result->width - 1) < 0.01)
        gst_structure_set(structure, "pixel-aspect-ratio", GST_TYPE_FRACTION, 1, 1, NULL);
}

/* All but the colour, which caps_fixate() chooses. */
static void set_result(GstStructure *structure, const GstVideoInfo *input, const pxf_image_desc *result)
{
    forget_color(structure);
    gst_structure_set(structure, "width", G_TYPE_INT, result->width, "height", G_TYPE_INT, result->height,
                      NULL);
    set_pixel_aspect(structure, input, result);
    if (GST_VIDEO_INFO_IS_INTERLACED(input) && !result->fields) {
        gst_structure_set(structure, "interlace-mode", G_TYPE_STRING, "progressive", NULL);
        gst_structure_remove_field(structure, "field-order");
    }
    if (result->transfer != known(gst_video_transfer_function_to_iso(input->colorimetry.transfer)))
        gst_structure_remove_fields(structure, "mastering-display-info", "content-light-level", NULL);
}

GstCaps *caps_transform(Session *session, GstPadDirection direction, const GstCaps *caps, gboolean with_cuda)
{
    GstVideoInfo info;
    pxf_image_desc result;
    gboolean exact = direction == GST_PAD_SINK && find_result(session, caps, &info, &result);
    traits kept = exact ? (traits){0} : kept_traits(session);
    GstCaps *other = gst_caps_new_empty();
    /* Any format can be converted to any other, and either memory copied to the other, but that is second
     * best. */
    for (int round = 0; round < 4; round++)
        for (guint i = 0; i < gst_caps_get_size(caps); i++) {
            gboolean cuda = is_cuda(caps, i) != (round >= 2);
            if (!with_cuda && (cuda || is_cuda(caps, i)))
                continue;
            GstStructure *structure = gst_structure_copy(gst_caps_get_structure(caps, i));
            if (exact)
                set_result(structure, &info, &result);
            else
                keep_traits(structure, kept);
            if (round % 2)
                forget_color(structure);
            if (round % 2 && !exact && !kept.size)
                gst_structure_remove_field(structure, "pixel-aspect-ratio");
            other = gst_caps_merge_structure_full(other, structure, features_for(cuda));
        }
    return other;
}

/* What it costs to store a result in another format. Losing anything outweighs wasting space. */
static int conversion_cost(pxf_format result, pxf_format stored)
{
    const pxf_format_info *from = pxf_format_describe(result), *to = pxf_format_describe(stored);
    int depth = to->depth - MIN(from->depth, 16),
        sharing = to->chroma_x * to->chroma_y - from->chroma_x * from->chroma_y;
    gboolean colored = from->family != PXF_FAMILY_GRAY;
    int lost = 64 * (colored && to->family == PXF_FAMILY_GRAY) + 16 * (from->alpha && !to->alpha) +
               MAX(-depth, 0) + 2 * colored * MAX(sharing, 0);
    int wasted = (result != stored) + 16 * (from->family != to->family) + MAX(depth, 0) + MAX(-sharing, 0) +
                 (to->alpha != from->alpha);
    return 64 * lost + wasted;
}

/* Takes `value`. */
static void prefer(GstStructure *structure, const char *field, gchar *value)
{
    if (value && gst_structure_has_field(structure, field))
        gst_structure_fixate_field_string(structure, field, value);
    else if (value)
        gst_structure_set(structure, field, G_TYPE_STRING, value, NULL);
    g_free(value);
}

static void prefer_color(GstStructure *structure, const GstVideoInfo *input, const pxf_image_desc *result,
                         pxf_format stored)
{
    const pxf_format_info *to = pxf_format_describe(stored);
    gboolean same_family = pxf_format_describe(result->format)->family == to->family;
    GstVideoColorimetry color = input->colorimetry;
    if (result->transfer != known(gst_video_transfer_function_to_iso(color.transfer)))
        color.transfer = gst_video_transfer_function_from_iso((guint)result->transfer);
    if (result->primaries != known(gst_video_color_primaries_to_iso(color.primaries)))
        color.primaries = gst_video_color_primaries_from_iso((guint)result->primaries);
    gboolean full =
        same_family && result->range ? result->range == PXF_RANGE_FULL : to->family != PXF_FAMILY_YUV;
    color.range = full ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
    color.matrix = to->family == PXF_FAMILY_RGB ? GST_VIDEO_COLOR_MATRIX_RGB : GST_VIDEO_COLOR_MATRIX_UNKNOWN;
    if (to->family == PXF_FAMILY_YUV)
        color.matrix = matrices[same_family && result->matrix                  ? result->matrix
                                : result->width > 1024 || result->height > 576 ? PXF_MATRIX_BT709
                                                                               : PXF_MATRIX_BT601];
    prefer(structure, "colorimetry", gst_video_colorimetry_to_string(&color));
    if (to->chroma_x > 1)
        prefer(structure, "chroma-site",
               gst_video_chroma_site_to_string(sitings[result->siting ? result->siting : PXF_SITING_LEFT]));
}

static gboolean allows_format(const GstStructure *structure, GstVideoFormat format)
{
    const GValue *allowed = gst_structure_get_value(structure, "format");
    GValue name = G_VALUE_INIT;
    g_value_set_static_string(g_value_init(&name, G_TYPE_STRING), gst_video_format_to_string(format));
    return !allowed || gst_value_intersect(NULL, allowed, &name);
}

GstCaps *caps_fixate(Session *session, const GstCaps *input, GstCaps *offered)
{
    GstVideoInfo info;
    pxf_image_desc result;
    if (!find_result(session, input, &info, &result))
        return gst_caps_fixate(offered);
    int least = G_MAXINT;
    guint best_structure = 0, best_format = 0;
    for (guint i = 0; i < gst_caps_get_size(offered); i++)
        for (guint f = 0; f < G_N_ELEMENTS(formats); f++) {
            int cost = 4 * conversion_cost(result.format, formats[f].ours) +
                       2 * (is_cuda(offered, i) != caps_are_cuda(input)) +
                       (formats[f].theirs != GST_VIDEO_INFO_FORMAT(&info));
            if (cost < least && allows_format(gst_caps_get_structure(offered, i), formats[f].theirs)) {
                least = cost;
                best_structure = i;
                best_format = f;
            }
        }
    if (least == G_MAXINT)
        return gst_caps_fixate(offered);
    GstCaps *chosen = gst_caps_copy_nth(offered, best_structure);
    gst_caps_unref(offered);
    GstStructure *structure = gst_caps_get_structure(chosen, 0);
    gst_structure_set(structure, "format", G_TYPE_STRING,
                      gst_video_format_to_string(formats[best_format].theirs), NULL);
    prefer_color(structure, &info, &result, formats[best_format].ours);
    return gst_caps_fixate(chosen);
}
