/* The table of pixel formats, and the sizes and value ranges that follow from it. */
#include "core/format.h"

#include "core/text.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

// clang-format off
#define FORMAT(id, text, family_, sample_, depth_, ...) \
    [PXF_FORMAT_##id] = {.name = text, .family = PXF_FAMILY_##family_, .sample = PXF_SAMPLE_##sample_, \
                         .depth = depth_, __VA_ARGS__}
#define WHOLE .chroma_x = 1, .chroma_y = 1
#define GRAY WHOLE, .planes = 1, .channels = 1, .channel = {{0, 0, 1}}
#define GRAY_ALPHA WHOLE, .planes = 1, .channels = 2, .alpha = true, .channel = {{0, 0, 2}, {0, 1, 2}}
#define PACKED3(r, b) WHOLE, .planes = 1, .channels = 3, .channel = {{0, r, 3}, {0, 1, 3}, {0, b, 3}}
#define PACKED4(r, b, fourth) \
    WHOLE, .planes = 1, .channels = 4, .fourth = true, .channel = {{0, r, 4}, {0, 1, 4}, {0, b, 4}, {0, 3, 4}}
#define PLANAR(x, y) \
    .chroma_x = x, .chroma_y = y, .planes = 3, .channels = 3, .channel = {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}
#define SEMIPLANAR(shift_) .shift = shift_, \
    .chroma_x = 2, .chroma_y = 2, .planes = 2, .channels = 3, .channel = {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}
#define PACKED422(y, u) \
    .chroma_x = 2, .chroma_y = 1, .planes = 1, .channels = 3, .channel = {{0, y, 2}, {0, u, 4}, {0, (u) + 2, 4}}
#define YUV_PLANAR(name, x, y) \
    FORMAT(YUV##name##P, "yuv" #name "p", YUV, U8, 8, PLANAR(x, y)), \
    FORMAT(YUV##name##P10, "yuv" #name "p10", YUV, U16, 10, PLANAR(x, y)), \
    FORMAT(YUV##name##P12, "yuv" #name "p12", YUV, U16, 12, PLANAR(x, y)), \
    FORMAT(YUV##name##P16, "yuv" #name "p16", YUV, U16, 16, PLANAR(x, y))

static const pxf_format_info formats[PXF_FORMAT_COUNT] = {
    FORMAT(GRAY,    "gray",    GRAY, U8,  8,  GRAY),
    FORMAT(GRAY10,  "gray10",  GRAY, U16, 10, GRAY),
    FORMAT(GRAY12,  "gray12",  GRAY, U16, 12, GRAY),
    FORMAT(GRAY16,  "gray16",  GRAY, U16, 16, GRAY),
    FORMAT(GRAYF32, "grayf32", GRAY, F32, 32, GRAY),
    FORMAT(YA8,     "ya8",     GRAY, U8,  8,  GRAY_ALPHA),
    FORMAT(YA16,    "ya16",    GRAY, U16, 16, GRAY_ALPHA),
    FORMAT(RGB24,   "rgb24",   RGB,  U8,  8,  PACKED3(0, 2)),
    FORMAT(BGR24,   "bgr24",   RGB,  U8,  8,  PACKED3(2, 0)),
    FORMAT(RGBA,    "rgba",    RGB,  U8,  8,  PACKED4(0, 2, alpha)),
    FORMAT(BGRA,    "bgra",    RGB,  U8,  8,  PACKED4(2, 0, alpha)),
    FORMAT(RGB0,    "rgb0",    RGB,  U8,  8,  PACKED4(0, 2, padding)),
    FORMAT(BGR0,    "bgr0",    RGB,  U8,  8,  PACKED4(2, 0, padding)),
    FORMAT(RGB48,   "rgb48",   RGB,  U16, 16, PACKED3(0, 2)),
    FORMAT(RGBA64,  "rgba64",  RGB,  U16, 16, PACKED4(0, 2, alpha)),
    FORMAT(RGBF32,  "rgbf32",  RGB,  F32, 32, PACKED3(0, 2)),
    FORMAT(RGBAF32, "rgbaf32", RGB,  F32, 32, PACKED4(0, 2, alpha)),
    FORMAT(RGBP,    "rgbp",    RGB,  U8,  8,  PLANAR(1, 1)),
    FORMAT(RGBPF16, "rgbpf16", RGB,  F16, 16, PLANAR(1, 1)),
    FORMAT(RGBPF32, "rgbpf32", RGB,  F32, 32, PLANAR(1, 1)),
    FORMAT(NV12,    "nv12",    YUV,  U8,  8,  SEMIPLANAR(0)),
    FORMAT(P010,    "p010",    YUV,  U16, 10, SEMIPLANAR(6)),
    FORMAT(P012,    "p012",    YUV,  U16, 12, SEMIPLANAR(4)),
    FORMAT(P016,    "p016",    YUV,  U16, 16, SEMIPLANAR(0)),
    FORMAT(YUYV422, "yuyv422", YUV,  U8,  8,  PACKED422(0, 1)),
    FORMAT(UYVY422, "uyvy422", YUV,  U8,  8,  PACKED422(1, 0)),
    YUV_PLANAR(420, 2, 2),
    YUV_PLANAR(422, 2, 1),
    YUV_PLANAR(444, 1, 1),
};
// clang-format on

const pxf_format_info *pxf_format_describe(pxf_format format)
{
    return format > PXF_FORMAT_NONE && format < PXF_FORMAT_COUNT ? &formats[format] : NULL;
}

pxf_status pxf_format_parse(const char *name, pxf_format *format)
{
    PXF_NEED(name && format);
    pxf_nearest nearest = {.wanted = name};
    for (pxf_format f = PXF_FORMAT_NONE + 1; f < PXF_FORMAT_COUNT; f++) {
        size_t length = strlen(formats[f].name);
        /* FFmpeg prints its names with their byte order. */
        if (strncasecmp(name, formats[f].name, length) == 0 &&
            (!name[length] || (formats[f].depth > 8 && strcasecmp(name + length, "le") == 0))) {
            *format = f;
            return PXF_OK;
        }
        pxf_nearest_offer(&nearest, formats[f].name);
    }
    pxf_hint hint;
    return pxf_fail(PXF_ERROR_ARGUMENT, "unknown pixel format '%.60s'%s", name,
                    pxf_nearest_hint(&nearest, hint));
}

/* 1 or 3. */
static int colors_of(const pxf_format_info *format)
{
    return format->family == PXF_FAMILY_GRAY ? 1 : 3;
}

static bool is_chroma(const pxf_format_info *format, int channel)
{
    return format->family == PXF_FAMILY_YUV && channel > 0;
}

static void channel_size(const pxf_image_desc *desc, int channel, int *width, int *height)
{
    const pxf_format_info *format = &formats[desc->format];
    bool chroma = is_chroma(format, channel);
    *width = chroma ? PXF_DIVIDE_UP(desc->width, format->chroma_x) : desc->width;
    *height = chroma ? PXF_DIVIDE_UP(desc->height, format->chroma_y) : desc->height;
}

static pxf_status check_desc(const pxf_image_desc *desc)
{
    const pxf_format_info *format = pxf_format_describe(desc->format);
    if (!format)
        return pxf_fail(PXF_ERROR_ARGUMENT, "%d is not a pixel format", (int)desc->format);
    if (desc->width < 1 || desc->height < 1)
        return pxf_fail(PXF_ERROR_ARGUMENT, "an image cannot be %dx%d", desc->width, desc->height);
    if (PXF_MAX(desc->width, desc->height) > PXF_MAX_SIDE ||
        (int64_t)desc->width * desc->height > PXF_MAX_PIXELS)
        return pxf_fail(PXF_ERROR_LIMIT, "%dx%d is past the limit of %d pixels a side and %lld in all",
                        desc->width, desc->height, PXF_MAX_SIDE, (long long)PXF_MAX_PIXELS);
    if ((unsigned)desc->matrix > PXF_MATRIX_FCC || (unsigned)desc->range > PXF_RANGE_FULL ||
        (unsigned)desc->siting > PXF_SITING_TOP_LEFT || (unsigned)desc->alpha > PXF_ALPHA_PREMULTIPLIED ||
        (unsigned)desc->fields > PXF_BOTTOM_FIELD_FIRST)
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "an image's matrix, range, siting, alpha or fields is out of range");
    if (desc->bits && (format->sample != PXF_SAMPLE_U16 || desc->bits < 1 || desc->bits > format->depth))
        return pxf_fail(PXF_ERROR_ARGUMENT, "%s cannot hold %d-bit samples", format->name, desc->bits);
    return PXF_OK;
}

pxf_status pxf_image_layout(const pxf_image_desc *desc, pxf_layout *layout)
{
    PXF_NEED(desc && layout);
    PXF_TRY(check_desc(desc));
    const pxf_format_info *format = &formats[desc->format];
    *layout = (pxf_layout){.planes = format->planes};
    for (int c = 0; c < format->channels; c++) {
        int plane = format->channel[c].plane, width;
        channel_size(desc, c, &width, &layout->rows[plane]);
        size_t bytes = (size_t)width * format->channel[c].step * pxf_sample_bytes(format->sample);
        layout->row_bytes[plane] = PXF_MAX(layout->row_bytes[plane], bytes);
    }
    for (int p = 0; p < format->planes; p++)
        layout->bytes += layout->row_bytes[p] * (size_t)layout->rows[p];
    return PXF_OK;
}

pxf_image_desc pxf_desc_resolve(const pxf_image_desc *desc)
{
    pxf_image_desc resolved = *desc;
    pxf_family family = formats[desc->format].family;
    if (!desc->matrix)
        resolved.matrix = desc->width > 1024 || desc->height > 576 ? PXF_MATRIX_BT709 : PXF_MATRIX_BT601;
    if (!desc->range || family == PXF_FAMILY_RGB)
        resolved.range = family == PXF_FAMILY_YUV ? PXF_RANGE_LIMITED : PXF_RANGE_FULL;
    if (!desc->siting)
        resolved.siting = PXF_SITING_LEFT;
    return resolved;
}

pxf_channel pxf_channel_of(const pxf_image_desc *desc, int channel)
{
    const pxf_format_info *format = &formats[desc->format];
    pxf_channel result = {.buffer = format->channel[channel].plane,
                          .sample = format->sample,
                          .offset = format->channel[channel].offset,
                          .step = format->channel[channel].step,
                          .shift = format->shift,
                          .scale = 1};
    channel_size(desc, channel, &result.width, &result.height);
    if (format->sample >= PXF_SAMPLE_F16)
        return result;

    /* Limited-range codes double with each bit; full-range codes reach the top at every depth. */
    double levels = 1 << (desc->bits ? desc->bits : format->depth);
    bool limited = pxf_desc_resolve(desc).range == PXF_RANGE_LIMITED && channel < colors_of(format);
    result.max = (int)levels - 1;
    result.scale = (float)(limited ? 256 / (255 * levels) : 1 / (levels - 1));
    if (!limited && is_chroma(format, channel))
        result.bias = (float)(128.0 / 255 - levels / 2 / (levels - 1));
    return result;
}

const char *pxf_desc_print(const pxf_image_desc *desc, pxf_desc_name buffer)
{
    snprintf(buffer, sizeof(pxf_desc_name), "%s %dx%d", formats[desc->format].name, desc->width,
             desc->height);
    return buffer;
}
