/* Pictures in host memory, for the tests. */
#include "support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD = 0xa5, PADDING = 16 };

picture picture_create(const pxf_image_desc *desc)
{
    picture image = {.desc = *desc, .format = pxf_format_describe(desc->format)};
    OK(pxf_image_layout(desc, &image.layout));
    image.channels = image.format->channels - image.format->padding;
    for (int p = 0; p < image.layout.planes; p++) {
        size_t stride = image.layout.row_bytes[p] + PADDING, bytes = stride * (size_t)image.layout.rows[p];
        image.planes.stride[p] = (ptrdiff_t)stride;
        image.planes.data[p] = malloc(bytes);
        assert_non_null(image.planes.data[p]);
        memset(image.planes.data[p], GUARD, bytes);
    }
    return image;
}

void picture_free(picture *image)
{
    for (int p = 0; p < image->layout.planes; p++)
        free(image->planes.data[p]);
    *image = (picture){0};
}

int picture_width(const picture *image, int channel)
{
    int sub = channel ? image->format->chroma_x : 1;
    return (image->desc.width + sub - 1) / sub;
}

int picture_height(const picture *image, int channel)
{
    return image->layout.rows[image->format->channel[channel].plane];
}

double picture_white(const picture *image)
{
    int bits = image->desc.bits ? image->desc.bits : image->format->depth;
    return image->format->sample >= PXF_SAMPLE_F16 ? 1 : (1 << bits) - 1;
}

static void *sample_at(const picture *image, int channel, int x, int y)
{
    static const ptrdiff_t bytes[] = {1, 2, 2, 4};
    int plane = image->format->channel[channel].plane;
    int index = image->format->channel[channel].offset + x * image->format->channel[channel].step;
    return (char *)image->planes.data[plane] + y * image->planes.stride[plane] +
           index * bytes[image->format->sample];
}

static double from_half(int bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

static int to_half(double value)
{
    if (!(fabs(value) < 65520))
        return isnan(value) ? 0x7e00 : value < 0 ? 0xfc00 : 0x7c00;
    int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
    return (value < 0 ? 0x8000 : 0) + ((exponent + 14) << 10) + (int)lrint(ldexp(fabs(value), 10 - exponent));
}

double picture_get(const picture *image, int channel, int x, int y)
{
    const void *at = sample_at(image, channel, x, y);
    switch (image->format->sample) {
    case PXF_SAMPLE_U8:
        return *(const uint8_t *)at;
    case PXF_SAMPLE_U16:
        return *(const uint16_t *)at >> image->format->shift;
    case PXF_SAMPLE_F16:
        return from_half(*(const uint16_t *)at);
    default:
        return *(const float *)at;
    }
}

void picture_set(const picture *image, int channel, int x, int y, double code)
{
    void *at = sample_at(image, channel, x, y);
    long whole = lrint(fmin(fmax(code, 0), picture_white(image)));
    switch (image->format->sample) {
    case PXF_SAMPLE_U8:
        *(uint8_t *)at = (uint8_t)whole;
        break;
    case PXF_SAMPLE_U16:
        *(uint16_t *)at = (uint16_t)(whole << image->format->shift);
        break;
    case PXF_SAMPLE_F16:
        *(uint16_t *)at = (uint16_t)to_half(code);
        break;
    default:
        *(float *)at = (float)code;
    }
}

picture picture_random(const pxf_image_desc *desc, double noise, uint64_t seed)
{
    picture image = picture_create(desc);
    for (int c = 0; c < image.channels; c++) {
        double phase = random_below(&seed, 628) / 100.0;
        for (int y = 0; y < picture_height(&image, c); y++)
            for (int x = 0; x < picture_width(&image, c); x++) {
                double level = 100 + 50 * sin(0.21 * x + 0.13 * y + phase) + ((x + c) / 9 + y / 7) % 2 * 60;
                level += noise * (random_below(&seed, 1001) + random_below(&seed, 1001) - 1000) / 408;
                picture_set(&image, c, x, y, fmin(fmax(level, 0), 255) / 255 * picture_white(&image));
            }
    }
    return image;
}

double picture_difference(const picture *a, const picture *b)
{
    assert_int_equal(a->desc.format, b->desc.format);
    assert_int_equal(a->desc.width, b->desc.width);
    assert_int_equal(a->desc.height, b->desc.height);
    double largest = 0;
    for (int c = 0; c < a->channels; c++)
        for (int y = 0; y < picture_height(a, c); y++)
            for (int x = 0; x < picture_width(a, c); x++) {
                double one = picture_get(a, c, x, y), other = picture_get(b, c, x, y);
                largest = isnan(one) != isnan(other) ? INFINITY : fmax(largest, fabs(one - other));
            }
    return largest;
}

double picture_tolerance(const picture *image)
{
    double white = picture_white(image);
    return image->format->sample == PXF_SAMPLE_F16 ? 1e-3 : white == 1 ? 1e-4 : fmax(1, 1e-4 * white);
}

pxf_image picture_wrap(pxf_context *context, const picture *image)
{
    pxf_image handle;
    OK(pxf_image_wrap(context, &image->desc, &image->planes, PXF_MEMORY_HOST, &handle));
    return handle;
}

bool picture_guards_hold(const picture *image)
{
    for (int p = 0; p < image->layout.planes; p++)
        for (ptrdiff_t y = 1; y <= image->layout.rows[p]; y++)
            for (int i = 1; i <= PADDING; i++)
                if (((uint8_t *)image->planes.data[p])[y * image->planes.stride[p] - i] != GUARD)
                    return false;
    return true;
}

picture picture_run(pxf_context *context, const char *chain, const picture *inputs, int count)
{
    pxf_chain handle;
    pxf_image sources[PXF_MAX_INPUTS];
    pxf_image_desc descs[PXF_MAX_INPUTS], desc;
    for (int i = 0; i < count; i++) {
        sources[i] = picture_wrap(context, &inputs[i]);
        descs[i] = inputs[i].desc;
    }
    OK(pxf_chain_create(context, chain, &handle));
    OK(pxf_chain_output(context, handle, descs, count, &desc));
    picture result = picture_create(&desc);
    pxf_image dst = picture_wrap(context, &result);
    OK(pxf_chain_run_with(context, handle, sources, count, &dst));
    assert_true(picture_guards_hold(&result));
    for (int i = 0; i < count; i++)
        OK(pxf_image_destroy(context, sources[i]));
    OK(pxf_image_destroy(context, dst));
    OK(pxf_chain_destroy(context, handle));
    return result;
}
