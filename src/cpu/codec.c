/* Reading and writing rows of channels. The loops are in pack.c. */
#include "cpu/isa.h"
#include "filters/dialect.h"

pxf_codec pxf_codec_for_unpacking(const pxf_channel *channels, int count)
{
    pxf_codec codec = {.sample = channels->sample,
                       .step = channels->step,
                       .bytes = channels->step * pxf_sample_bytes(channels->sample),
                       .shift = channels->shift,
                       .count = count,
                       .rows = count,
                       .slot = {{.row = -1}, {.row = -1}, {.row = -1}, {.row = -1}}};
    for (int c = 0; c < count; c++)
        codec.slot[channels[c].offset] =
            (struct pxf_codec_slot){c, channels[c].scale, channels[c].bias, (float)channels[c].max};
    return codec;
}

pxf_codec pxf_codec_for_packing(const pxf_channel *channels, int count)
{
    pxf_codec codec = pxf_codec_for_unpacking(channels, count);
    for (int c = 0; c < count; c++) {
        struct pxf_codec_slot *slot = &codec.slot[channels[c].offset];
        slot->scale = pxf_channel_white(&channels[c]);
        slot->bias = -channels[c].bias * slot->scale;
    }
    return codec;
}

/* How many of the channels can be moved together with the first. */
static int count_together(const pxf_channel *channels, int count)
{
    unsigned seen = 0;
    int c = 0;
    while (c < count && channels[c].buffer == channels->buffer && channels[c].step == channels->step &&
           !(seen >> channels[c].offset & 1))
        seen |= 1U << channels[c++].offset;
    return c;
}

static void unpack_at(const pxf_cpu *cpu, const pxf_codec *codec, const char *row, int x, int width,
                      float *const *rows, int at)
{
    float *shifted[PXF_MAX_CHANNELS];
    for (int c = 0; c < codec->count; c++)
        shifted[c] = rows[c] + at;
    cpu->isa->unpack(codec, row + (ptrdiff_t)x * codec->bytes, shifted, width, 0);
}

static void read_mirrored(const pxf_cpu *cpu, const pxf_codec *codec, const char *row, int size, int x,
                          int width, float *const *rows)
{
    int low = PXF_MAX(x, 0), high = PXF_MIN(x + width, size);
    if (low < high)
        unpack_at(cpu, codec, row, low, high - low, rows, low - x);
    for (int i = x; i < x + width; i++) {
        int from = pxf_mirror(i, size);
        if (from == i)
            i = high - 1;
        else if (from < low || from >= high)
            unpack_at(cpu, codec, row, from, 1, rows, i - x);
        else
            for (int c = 0; c < codec->count; c++)
                rows[c][i - x] = rows[c][from - x];
    }
}

void pxf_cpu_read_row(const pxf_cpu *cpu, const pxf_channel *channels, int count, const pxf_binding *buffers,
                      int x, int y, int width, float *const *rows)
{
    y = pxf_mirror(y, channels->height);
    for (int c = 0; c < count;) {
        pxf_codec codec = pxf_codec_for_unpacking(channels + c, count_together(channels + c, count - c));
        const pxf_binding *buffer = &buffers[channels[c].buffer];
        read_mirrored(cpu, &codec, buffer->data + y * buffer->pitch, channels->width, x, width, rows + c);
        c += codec.count;
    }
}

void pxf_cpu_write_row(const pxf_cpu *cpu, const pxf_channel *channels, int count, const pxf_binding *buffers,
                       int x, int y, int width, const float *const *rows)
{
    for (int c = 0; c < count;) {
        pxf_codec codec = pxf_codec_for_packing(channels + c, count_together(channels + c, count - c));
        const pxf_binding *buffer = &buffers[channels[c].buffer];
        cpu->isa->pack(&codec, buffer->data + y * buffer->pitch + (ptrdiff_t)x * codec.bytes, rows + c, width,
                       0);
        c += codec.count;
    }
}
