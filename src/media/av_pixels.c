/* FFmpeg's pixel formats and colour tags, to and from ours. */
#include "media/av.h"

#include <libavutil/imgutils.h>
#include <libavutil/intfloat.h>

/* Most formats have the same name in both. */
static enum AVPixelFormat namesake(pxf_format format)
{
    return format == PXF_FORMAT_RGBP      ? AV_PIX_FMT_GBRP
           : format == PXF_FORMAT_RGBPF32 ? AV_PIX_FMT_GBRPF32
                                          : av_get_pix_fmt(pxf_format_describe(format)->name);
}

static bool has_flag(enum AVPixelFormat format, uint64_t flags)
{
    return av_pix_fmt_desc_get(format)->flags & flags;
}

bool pxf_av_is_yuv(enum AVPixelFormat format)
{
    return av_pix_fmt_desc_get(format)->nb_components >= 3 && !has_flag(format, AV_PIX_FMT_FLAG_RGB) &&
           format != AV_PIX_FMT_XYZ12LE && format != AV_PIX_FMT_XYZ12BE;
}

bool pxf_av_is_yuvj(enum AVPixelFormat format)
{
    return !strncmp(av_get_pix_fmt_name(format), "yuvj", 4);
}

static pxf_format planar_yuv(int chroma_x, int chroma_y, int depth)
{
    pxf_format first = chroma_x == 1   ? PXF_FORMAT_YUV444P
                       : chroma_y == 1 ? PXF_FORMAT_YUV422P
                                       : PXF_FORMAT_YUV420P;
    return first + (depth > 8) + (depth > 10) + (depth > 12);
}

enum AVPixelFormat pxf_av_yuv(int chroma_x, int chroma_y, int depth)
{
    return namesake(planar_yuv(chroma_x, chroma_y, depth));
}

static pxf_format nearest(enum AVPixelFormat format)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(format);
    bool alpha = has_flag(format, AV_PIX_FMT_FLAG_ALPHA), floats = has_flag(format, AV_PIX_FMT_FLAG_FLOAT);
    int depth = layout->comp[has_flag(format, AV_PIX_FMT_FLAG_BAYER)].depth;
    if (has_flag(format, AV_PIX_FMT_FLAG_BAYER))
        depth *= 2;
    if (pxf_av_is_yuv(format) && !alpha)
        return planar_yuv(1 << layout->log2_chroma_w, 1 << layout->log2_chroma_h, depth);
    bool gray = layout->nb_components <= 2 && format != AV_PIX_FMT_PAL8 && !(floats && alpha);
    return pxf_interleaved_format((gray ? 1 : 3) + alpha, floats      ? PXF_SAMPLE_F32
                                                          : depth > 8 ? PXF_SAMPLE_U16
                                                                      : PXF_SAMPLE_U8);
}

pxf_format pxf_av_carrier(enum AVPixelFormat format, bool *exact)
{
    /* The "j" formats are plain ones in full range. */
    *exact = format == AV_PIX_FMT_YUVJ420P || format == AV_PIX_FMT_YUVJ422P || format == AV_PIX_FMT_YUVJ444P;
    for (pxf_format ours = PXF_FORMAT_NONE + 1; ours < PXF_FORMAT_COUNT && !*exact; ours++)
        if (namesake(ours) == format) {
            *exact = true;
            return ours;
        }
    return nearest(format);
}

enum AVPixelFormat pxf_av_planar(const pxf_image_desc *desc)
{
    const pxf_format_info *format = pxf_format_describe(desc->format);
    int depth = pxf_desc_depth(desc);
    if (format->family == PXF_FAMILY_YUV)
        return pxf_av_yuv(format->chroma_x, format->chroma_y, depth);
    if (format->family == PXF_FAMILY_GRAY)
        return namesake(desc->format);
    if (depth == PXF_FLOAT_DEPTH)
        return format->alpha ? AV_PIX_FMT_GBRAPF32 : AV_PIX_FMT_GBRPF32;
    return namesake(pxf_interleaved_format(3 + format->alpha, format->sample));
}

pxf_planes pxf_av_planes(const AVFrame *frame, enum AVPixelFormat format)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(format);
    bool green_first = has_flag(format, AV_PIX_FMT_FLAG_RGB);
    pxf_planes planes = {0};
    for (int i = 0; i < av_pix_fmt_count_planes(format); i++) {
        int plane = green_first ? layout->comp[i].plane : i;
        planes.data[i] = frame->data[plane];
        planes.stride[i] = frame->linesize[plane];
    }
    return planes;
}

/* ---- Formats that we lack ---- */

pxf_status pxf_av_allocate(const pxf_image_desc *desc, void **memory, pxf_planes *planes)
{
    enum { ALIGNMENT = 64 };
    pxf_layout layout;
    PXF_TRY(pxf_image_layout(desc, &layout));
    *planes = (pxf_planes){0};
    size_t bytes = 0;
    for (int i = 0; i < layout.planes; i++) {
        planes->stride[i] = (ptrdiff_t)PXF_ROUND_UP(layout.row_bytes[i], ALIGNMENT) + ALIGNMENT;
        bytes += planes->stride[i] * layout.rows[i];
    }
    char *at = *memory = av_malloc(bytes);
    if (!at)
        return pxf_out_of_memory();
    for (int i = 0; i < layout.planes; at += planes->stride[i] * layout.rows[i], i++)
        planes->data[i] = at;
    return PXF_OK;
}

static float half_to_float(uint32_t half)
{
    uint32_t bits = (half & 0x7FFF) << 13;
    float size = (half & 0x7C00) == 0x7C00 ? av_int2float(bits | 0x7F800000) : av_int2float(bits) * 0x1p112F;
    return half & 0x8000 ? -size : size;
}

/* swscale would clamp floats to 0..1. */
static pxf_status move_floats(const AVFrame *frame, const pxf_image_desc *desc, const pxf_planes *planes,
                              bool pack)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    int channels = pxf_format_describe(desc->format)->channels;
    uint32_t *line = av_malloc_array(desc->width, sizeof *line);
    if (!line)
        return pxf_out_of_memory();
    for (int y = 0; y < desc->height; y++)
        for (int channel = 0; channel < channels; channel++) {
            float *samples = (float *)((char *)planes->data[0] + y * planes->stride[0]) + channel;
            int component = layout->nb_components == 2 ? channel == 3 : channel;
            const AVComponentDescriptor *place = &layout->comp[component];
            if (pack) { /* encoders take whole native floats */
                uint8_t *row = frame->data[place->plane] + (ptrdiff_t)y * frame->linesize[place->plane];
                for (int x = 0; x < desc->width; x++)
                    memcpy(row + place->offset + (size_t)x * place->step, &samples[x * channels],
                           sizeof(float));
                continue;
            }
            av_read_image_line2(line, (const uint8_t **)frame->data, frame->linesize, layout, 0, y, component,
                                desc->width, 0, sizeof *line);
            for (int x = 0; x < desc->width; x++)
                samples[x * channels] = place->depth == 16 ? half_to_float(line[x]) : av_int2float(line[x]);
        }
    av_free(line);
    return PXF_OK;
}

static pxf_status convert(struct SwsContext **scaler, const AVFrame *frame, const pxf_image_desc *desc,
                          const pxf_planes *planes, bool pack)
{
    if (has_flag(frame->format, AV_PIX_FMT_FLAG_FLOAT))
        return move_floats(frame, desc, planes, pack);
    AVFrame ours = {.format = namesake(desc->format)};
    for (int i = 0; i < PXF_MAX_PLANES; i++) {
        ours.data[i] = planes->data[i];
        ours.linesize[i] = (int)planes->stride[i];
    }
    const AVFrame *from = pack ? &ours : frame, *to = pack ? frame : &ours;
    *scaler = sws_getCachedContext(
        *scaler, desc->width, desc->height, from->format, desc->width, desc->height, to->format,
        SWS_BILINEAR | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP, NULL, NULL, NULL);
    if (!*scaler)
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "FFmpeg cannot convert %s",
                        av_get_pix_fmt_name(frame->format));
    /* YUV keeps its range; with alpha, it travels as RGB. */
    bool guess_709 = frame->colorspace == AVCOL_SPC_UNSPECIFIED && pxf_usual_matrix(desc) == PXF_MATRIX_BT709;
    const int *matrix = sws_getCoefficients(guess_709 ? AVCOL_SPC_BT709 : (int)frame->colorspace);
    int full = frame->color_range == AVCOL_RANGE_JPEG;
    if (pxf_av_is_yuv(frame->format))
        sws_setColorspaceDetails(*scaler, matrix, full, matrix, full, 0, 1 << 16, 1 << 16);
    PXF_AV_TRY(sws_scale(*scaler, (const uint8_t *const *)from->data, from->linesize, 0, desc->height,
                         to->data, to->linesize),
               "cannot convert its pixels");
    return PXF_OK;
}

pxf_status pxf_av_unpack(struct SwsContext **scaler, const AVFrame *frame, const pxf_image_desc *desc,
                         const pxf_planes *to)
{
    return convert(scaler, frame, desc, to, false);
}

pxf_status pxf_av_pack(struct SwsContext **scaler, const pxf_planes *from, const pxf_image_desc *desc,
                       AVFrame *frame)
{
    return convert(scaler, frame, desc, from, true);
}

/* ---- Tags ---- */

static const enum AVColorSpace matrices[] = {
    [PXF_MATRIX_AUTO] = AVCOL_SPC_UNSPECIFIED,    [PXF_MATRIX_BT601] = AVCOL_SPC_SMPTE170M,
    [PXF_MATRIX_BT709] = AVCOL_SPC_BT709,         [PXF_MATRIX_BT2020] = AVCOL_SPC_BT2020_NCL,
    [PXF_MATRIX_SMPTE240M] = AVCOL_SPC_SMPTE240M, [PXF_MATRIX_FCC] = AVCOL_SPC_FCC,
};
static const enum AVChromaLocation sitings[] = {
    [PXF_SITING_AUTO] = AVCHROMA_LOC_UNSPECIFIED,
    [PXF_SITING_LEFT] = AVCHROMA_LOC_LEFT,
    [PXF_SITING_CENTER] = AVCHROMA_LOC_CENTER,
    [PXF_SITING_TOP_LEFT] = AVCHROMA_LOC_TOPLEFT,
};
static const enum AVColorRange ranges[] = {
    [PXF_RANGE_AUTO] = AVCOL_RANGE_UNSPECIFIED,
    [PXF_RANGE_LIMITED] = AVCOL_RANGE_MPEG,
    [PXF_RANGE_FULL] = AVCOL_RANGE_JPEG,
};

pxf_matrix pxf_av_matrix(enum AVColorSpace space)
{
    for (int i = 0; i < PXF_COUNT(matrices); i++)
        if (matrices[i] == space)
            return i;
    return space == AVCOL_SPC_BT470BG     ? PXF_MATRIX_BT601
           : space == AVCOL_SPC_BT2020_CL ? PXF_MATRIX_BT2020
                                          : PXF_MATRIX_AUTO;
}

void pxf_av_read_tags(const AVFrame *frame, pxf_image_desc *desc)
{
    pxf_family family = pxf_format_describe(desc->format)->family;
    desc->width = frame->width;
    desc->height = frame->height;
    desc->matrix = family == PXF_FAMILY_YUV ? pxf_av_matrix(frame->colorspace) : PXF_MATRIX_AUTO;
    for (int i = 0; family == PXF_FAMILY_YUV && i < PXF_COUNT(sitings); i++)
        desc->siting = sitings[i] == frame->chroma_location ? (pxf_siting)i : desc->siting;
    for (int i = 0; family != PXF_FAMILY_RGB && i < PXF_COUNT(ranges); i++)
        desc->range = ranges[i] == frame->color_range ? (pxf_range)i : desc->range;
    if (pxf_av_is_yuvj(frame->format))
        desc->range = PXF_RANGE_FULL;
    desc->transfer = frame->color_trc == AVCOL_TRC_UNSPECIFIED ? 0 : frame->color_trc;
    desc->primaries = frame->color_primaries == AVCOL_PRI_UNSPECIFIED ? 0 : frame->color_primaries;
#if PXF_FFMPEG_6_1
    bool interlaced = frame->flags & AV_FRAME_FLAG_INTERLACED,
         top_first = frame->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST;
#else
    bool interlaced = frame->interlaced_frame, top_first = frame->top_field_first;
#endif
    desc->fields = !interlaced ? PXF_PROGRESSIVE : top_first ? PXF_TOP_FIELD_FIRST : PXF_BOTTOM_FIELD_FIRST;
}

void pxf_av_write_tags(const pxf_image_desc *desc, AVFrame *frame)
{
    frame->width = desc->width;
    frame->height = desc->height;
    frame->colorspace = matrices[desc->matrix];
    frame->chroma_location = sitings[desc->siting];
    frame->color_range = ranges[desc->range];
    frame->color_trc = desc->transfer ? desc->transfer : AVCOL_TRC_UNSPECIFIED;
    frame->color_primaries = desc->primaries ? desc->primaries : AVCOL_PRI_UNSPECIFIED;
    bool interlaced = desc->fields != PXF_PROGRESSIVE, top_first = desc->fields == PXF_TOP_FIELD_FIRST;
#if PXF_FFMPEG_6_1
    frame->flags = interlaced * AV_FRAME_FLAG_INTERLACED | top_first * AV_FRAME_FLAG_TOP_FIELD_FIRST;
#else
    frame->interlaced_frame = interlaced;
    frame->top_field_first = top_first;
#endif
}
