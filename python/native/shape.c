/* Between arrays' shapes and pixel formats.
 *
 * A format is packed (HWC), planar (CHW), or stacked: its planes lie below one another in a 2-D array, as in
 * OpenCV. */
#include "native.h"

static const element elements[] = {[PXF_SAMPLE_U8] = {DL_UINT, 1},
                                   [PXF_SAMPLE_U16] = {DL_UINT, 2},
                                   [PXF_SAMPLE_F16] = {DL_FLOAT, 2},
                                   [PXF_SAMPLE_F32] = {DL_FLOAT, 4}};

/* -1 if no format has such samples. */
static int sample_of(element type)
{
    for (int i = 0; i < COUNT(elements); i++)
        if (elements[i].code == type.code && elements[i].bytes == type.bytes)
            return i;
    return -1;
}

static bool is_stacked(const pxf_format_info *format)
{
    return format->planes > 1 && format->chroma_x > 1;
}

/* The length of the channel axis. */
static int channels_of(const pxf_format_info *format)
{
    return format->planes > 1 ? format->planes : format->channel[0].step;
}

/* The rows of a stacked format for each two of the image. */
static int rows_per_pair(const pxf_format_info *format)
{
    return 2 + 4 / (format->chroma_x * format->chroma_y);
}

static channel_axis axis_of(const pxf_format_info *format)
{
    return is_stacked(format) || channels_of(format) == 1 ? AXIS_NONE
           : format->planes > 1                           ? AXIS_FIRST
                                                          : AXIS_LAST;
}

pxf_format packed_format(element type, int64_t channels)
{
    static const pxf_format formats[COUNT(elements)][PXF_MAX_CHANNELS + 1] = {
        [PXF_SAMPLE_U8] = {[1] = PXF_FORMAT_GRAY, [3] = PXF_FORMAT_RGB24, PXF_FORMAT_RGBA},
        [PXF_SAMPLE_U16] = {[1] = PXF_FORMAT_GRAY16, [3] = PXF_FORMAT_RGB48, PXF_FORMAT_RGBA64},
        [PXF_SAMPLE_F32] = {[1] = PXF_FORMAT_GRAYF32, [3] = PXF_FORMAT_RGBF32, PXF_FORMAT_RGBAF32},
    };
    int sample = sample_of(type);
    return sample >= 0 && channels <= PXF_MAX_CHANNELS ? formats[sample][channels] : PXF_FORMAT_NONE;
}

static pxf_format planar_format(element type, int64_t channels)
{
    static const pxf_format formats[] = {[PXF_SAMPLE_U8] = PXF_FORMAT_RGBP,
                                         [PXF_SAMPLE_F16] = PXF_FORMAT_RGBPF16,
                                         [PXF_SAMPLE_F32] = PXF_FORMAT_RGBPF32};
    return channels == 3 ? formats[sample_of(type)] : packed_format(type, channels);
}

static bool refuse_shape(const array *opened, const char *why, const char *format)
{
    short_text type;
    PyObject *shape = tuple_of(opened->shape, opened->ndim);
    if (shape)
        PyErr_Format(PyExc_ValueError, "a %s array of shape %R %s%s", element_name(opened->type, type), shape,
                     why, format);
    Py_XDECREF(shape);
    return false;
}

static bool infer(const array *opened, picture *found)
{
    int64_t first = 0, last = 1;
    if (opened->ndim > 2) {
        first = opened->shape[opened->ndim - 3];
        last = opened->shape[opened->ndim - 1];
    }
    bool planar = first == 1 || first == 3, packed = last == 1 || last == 3 || last == 4;
    if (planar && packed)
        return refuse_shape(opened, "could be HWC or CHW; say which with format=, such as 'rgb24' or 'rgbp'",
                            "");
    if (!planar && !packed)
        return refuse_shape(opened,
                            "is neither HWC with 1, 3 or 4 channels nor CHW with 1 or 3; say what it is with "
                            "format= ('gray' for a batch of gray images)",
                            "");
    found->axis = opened->ndim == 2 ? AXIS_NONE : packed ? AXIS_LAST : AXIS_FIRST;
    found->desc.format = packed ? packed_format(opened->type, last) : planar_format(opened->type, first);
    return found->desc.format ||
           refuse_shape(
               opened, "fits no pixel format: uint16 colour must be HWC, and float16 must be CHW colour", "");
}

static bool fit(const array *opened, const pxf_format_info *format, picture *found)
{
    short_text wanted, is;
    if (sample_of(opened->type) != (int)format->sample)
        return refuse(PyExc_TypeError, "%s needs an array of %s, not %s", format->name,
                      element_name(elements[format->sample], wanted), element_name(opened->type, is));
    found->axis = axis_of(format);
    if (channels_of(format) == 1 && opened->ndim > 2)
        found->axis = opened->shape[opened->ndim - 1] == 1 ? AXIS_LAST
                      : opened->ndim == 4                  ? AXIS_FIRST
                                                           : AXIS_NONE;
    bool fits = found->axis == AXIS_NONE
                    ? opened->ndim < 4
                    : opened->ndim > 2 && opened->shape[opened->ndim - (found->axis == AXIS_LAST ? 1 : 3)] ==
                                              channels_of(format);
    return fits || refuse_shape(opened, "cannot hold ", format->name);
}

/* Counted from the end, since a batch's axis comes first. */
static int row_axis(const array *opened, const picture *found)
{
    return opened->ndim - (found->axis == AXIS_LAST ? 3 : 2);
}

static bool measure(const array *opened, picture *found)
{
    const pxf_format_info *format = pxf_format_describe(found->desc.format);
    int64_t height = opened->shape[row_axis(opened, found)],
            width = opened->shape[row_axis(opened, found) + 1];
    found->batch = opened->ndim == (found->axis == AXIS_NONE ? 3 : 4);
    int64_t count = found->batch ? opened->shape[0] : 1;
    if (width % format->chroma_x || (is_stacked(format) && 2 * height % rows_per_pair(format)))
        return refuse_shape(opened, "cannot hold ", format->name);
    height = is_stacked(format) ? 2 * height / rows_per_pair(format) : height;
    if (width < 1 || height < 1)
        return refuse_shape(opened, "has no pixels", "");
    if (width > PXF_MAX_SIDE || height > PXF_MAX_SIDE || count > PXF_MAX_SIDE)
        return refuse_shape(opened, "is too large: an axis has at most 4194304 elements", "");
    found->desc.width = (int)width;
    found->desc.height = (int)height;
    found->count = (int)count;
    return true;
}

bool picture_of(const array *opened, const pxf_image_desc *given, picture *found)
{
    short_text type;
    *found = (picture){.desc = opened->image ? opened->image->desc : *given, .count = 1};
    if (opened->image)
        return true;
    if (sample_of(opened->type) < 0)
        return refuse(PyExc_TypeError, "an image is an array of uint8, uint16, float16 or float32, not %s",
                      element_name(opened->type, type));
    if (opened->ndim < 2 || opened->ndim > 4)
        return refuse_shape(opened, "is no image: expected HW, HWC or CHW, or a batch of them", "");
    return (given->format ? fit(opened, pxf_format_describe(given->format), found) : infer(opened, found)) &&
           measure(opened, found);
}

/* Gray has a channel axis if the input was gray with one, or had it first, or if a batch would be unclear
 * without one. */
picture picture_for(const pxf_image_desc *result, const picture *input)
{
    const pxf_format_info *format = pxf_format_describe(result->format);
    picture made = {
        {.format = result->format, .width = result->width, .height = result->height, .bits = result->bits},
        axis_of(format),
        input->batch,
        input->count};
    if (channels_of(format) > 1)
        return made;
    if (channels_of(pxf_format_describe(input->desc.format)) == 1 || input->axis == AXIS_FIRST)
        made.axis = input->axis;
    else if (input->batch)
        made.axis = AXIS_LAST;
    return made;
}

bool picture_shape(const picture *wanted, int64_t shape[MOST_AXES], int *ndim, element *type)
{
    const pxf_image_desc *desc = &wanted->desc;
    const pxf_format_info *format = pxf_format_describe(desc->format);
    if (desc->width % format->chroma_x || desc->height % format->chroma_y)
        return refuse(PyExc_ValueError,
                      "%s of %dx%d fits no array, because of its odd size; convert it to rgb24 or yuv444p",
                      format->name, desc->width, desc->height);
    int64_t *next = shape;
    if (wanted->batch)
        *next++ = wanted->count;
    if (wanted->axis == AXIS_FIRST)
        *next++ = channels_of(format);
    *next++ = is_stacked(format) ? desc->height * rows_per_pair(format) / 2 : desc->height;
    *next++ = desc->width;
    if (wanted->axis == AXIS_LAST)
        *next++ = channels_of(format);
    *ndim = (int)(next - shape);
    *type = elements[format->sample];
    return true;
}

/* The bytes from one row, pixel and channel to the next. */
typedef struct steps {
    int64_t row, pixel, channel;
} steps;

static bool place(char *data, steps step, const pxf_image_desc *desc, pxf_planes *planes)
{
    const pxf_format_info *format = pxf_format_describe(desc->format);
    int64_t sample = elements[format->sample].bytes, pixel = format->channel[0].step * sample,
            row = pixel * desc->width;
    step.row = desc->height == 1 && !is_stacked(format) ? row : step.row;
    if ((desc->width > 1 && step.pixel != pixel) || llabs(step.row) < row ||
        ((intptr_t)data | step.row | step.channel) % sample)
        return false;
    *planes = (pxf_planes){{data}, {step.row}};
    if (format->planes == 1)
        return pixel == sample || step.channel == sample;
    if (is_stacked(format) && format->planes == 3)
        return step.row == row; /* two rows of chroma share one of the array */
    for (int p = 1; p < format->planes; p++) {
        planes->data[p] = data + p * (is_stacked(format) ? step.row * desc->height : step.channel);
        planes->stride[p] = step.row;
    }
    return is_stacked(format) || step.channel != 0;
}

bool picture_planes(const array *opened, const picture *found, bool any_order, pxf_image_desc *desc,
                    pxf_planes *planes)
{
    /* Formats of the same samples: after a transpose of the axes, or with the channels reversed. */
    static const struct {
        pxf_format seen, stored;
        bool reversed;
    } twins[] = {
        {PXF_FORMAT_RGB24, PXF_FORMAT_RGBP},        {PXF_FORMAT_RGBP, PXF_FORMAT_RGB24},
        {PXF_FORMAT_RGBF32, PXF_FORMAT_RGBPF32},    {PXF_FORMAT_RGBPF32, PXF_FORMAT_RGBF32},
        {PXF_FORMAT_RGB24, PXF_FORMAT_BGR24, true}, {PXF_FORMAT_RGBP, PXF_FORMAT_BGR24, true},
        {PXF_FORMAT_BGR24, PXF_FORMAT_RGB24, true},
    };
    *desc = found->desc;
    if (opened->image) {
        *planes = opened->image->planes;
        return true;
    }
    int y = row_axis(opened, found);
    steps step = {opened->stride[y], opened->stride[y + 1], 0};
    if (found->axis != AXIS_NONE)
        step.channel = opened->stride[found->axis == AXIS_LAST ? y + 2 : y - 1];
    if (found->count > 1 && opened->stride[0] % opened->type.bytes)
        return false;
    if (place(opened->data, step, desc, planes))
        return true;
    for (int i = 0; any_order && i < COUNT(twins); i++) {
        bool reversed = twins[i].reversed;
        desc->format = twins[i].stored;
        if (twins[i].seen == found->desc.format &&
            place(opened->data + (reversed ? 2 * step.channel : 0),
                  (steps){step.row, step.pixel, reversed ? -step.channel : step.channel}, desc, planes))
            return true;
    }
    return false;
}
