/* See keys.h. */
#include "cpu/keys.h"
#include "cpu/codec.h"
#include "cpu/words.h"

static bool is_padded(const pxf_pass *pass, pxf_run run)
{
    bool padded =
        run.in->sample == PXF_SAMPLE_U8 && run.in->step == 4 && run.in->offset == 0 && run.channel[3] < 0;
    for (int place = 0; place < 3 && padded; place++) {
        const int c = run.channel[place];
        padded = c >= 0 && pxf_same_numbers(&pass->in[c], &pass->out[c]) && pass->out[c].step == 4 &&
                 pass->out[c].offset == place && pass->out[c].buffer == pass->out[run.channel[0]].buffer;
    }
    return padded;
}

void pxf_keys_choose(pxf_key_job *job, pxf_run run)
{
    const pxf_channel *in = run.in;
    job->run = run;
    job->rows_ahead = 2;
    job->padded = is_padded(job->pass, run);
    job->coding = in->max ? PXF_KEYS_PLAIN : in->sample == PXF_SAMPLE_F16 ? PXF_KEYS_HALVES : PXF_KEYS_FLOATS;
    job->key_bytes = pxf_sample_bytes(in->sample);
    if (job->pass->stage.constants[1] == SELECT_STRAIGHT) {
        const bool products = job->key_bytes == 1 && in->step == 4 && run.direct;
        job->coding = products ? PXF_KEYS_PRODUCTS : PXF_KEYS_STRAIGHT_U8 + job->key_bytes / 2;
        job->key_bytes = products ? 2 : 4;
        for (int lane = 0; lane < PXF_CPU_BLOCK; lane++) {
            const pxf_channel *channel = &job->pass->in[run.channel[lane % in->step]];
            job->scale[lane] = channel->scale;
            job->white[lane] = pxf_channel_white(channel);
            job->max[lane] = (float)channel->max;
        }
    }
    job->pixel_bytes = job->key_bytes * in->step;
}

int64_t pxf_keys_cut(pxf_key_job *job, int width, int height)
{
    const pxf_stage *stage = &job->pass->stage;
    job->tile_width = PXF_ROUND_UP(PXF_DIVIDE_UP(stage->width, PXF_DIVIDE_UP(stage->width, width)), 16);
    job->tile_height = PXF_MIN(height, stage->height);
    size_t bytes = (size_t)(job->tile_width + 2 * job->radius) * job->pixel_bytes;
    job->stride = (PXF_ROUND_UP(bytes, PXF_ROW_BLOCK) + 2 * PXF_ROW_BLOCK) | PXF_ROW_BLOCK;
    return (int64_t)PXF_DIVIDE_UP(stage->width, job->tile_width) *
           PXF_DIVIDE_UP(stage->height, job->tile_height);
}

int64_t pxf_keys_cut_evenly(pxf_key_job *job, int width, int height)
{
    const pxf_stage *stage = &job->pass->stage;
    const int least = stage->width <= width && pxf_cpu_threads(job->cpu) > 1 ? 2 : 1;
    const int bands = PXF_MAX(PXF_DIVIDE_UP(stage->height, height), least);
    return pxf_keys_cut(job, width, PXF_ROUND_UP(PXF_DIVIDE_UP(stage->height, bands), 8));
}

pxf_box pxf_keys_tile(const pxf_key_job *job, int64_t index)
{
    const pxf_stage *stage = &job->pass->stage;
    /* Down first: tiles side by side share cache lines on every row, and should not be made at once. */
    const int down = PXF_DIVIDE_UP(stage->height, job->tile_height);
    const int x = (int)(index / down) * job->tile_width, y = (int)(index % down) * job->tile_height;
    return (pxf_box){x, y, PXF_MIN(job->tile_width, stage->width - x),
                     PXF_MIN(job->tile_height, stage->height - y)};
}

static pxf_binding row_of(const pxf_key_job *job, const pxf_channel *channel, int x, int y)
{
    const pxf_binding *buffer = &job->buffers[channel->buffer];
    const ptrdiff_t sample = (ptrdiff_t)x * channel->step + channel->offset;
    return (pxf_binding){buffer->data + y * buffer->pitch + sample * pxf_sample_bytes(channel->sample),
                         buffer->pitch};
}

uintptr_t pxf_keys_place(const pxf_key_job *job, bool output, int x, int y)
{
    const pxf_binding top = row_of(job, output ? &job->pass->out[job->run.channel[0]] : job->run.in, x, 0);
    return (uintptr_t)top.data + (uintptr_t)(y * top.pitch);
}

pxf_box pxf_keys_inside(const pxf_key_job *job, const pxf_box *tile)
{
    const int from = PXF_MAX(tile->x - job->radius, 0);
    const int to = PXF_MIN(tile->x + tile->width + job->radius, job->pass->stage.width);
    return (pxf_box){from, tile->y, to - from, tile->height};
}

void pxf_keys_narrow(pxf_key_job *job, const pxf_box *tile)
{
    if (job->coding != PXF_KEYS_PRODUCTS)
        return;
    const pxf_box inside = pxf_keys_inside(job, tile);
    const int end = PXF_MIN(tile->y + tile->height + job->radius, job->run.in->height);
    for (int y = PXF_MAX(tile->y - job->radius, 0); y < end; y++) {
        const char *pixels = row_of(job, job->run.in, inside.x, y).data;
        uint32_t all = UINT32_MAX, pixel;
        for (long x = 0; x < inside.width; x++)
            all &= *(uint32_t *)memcpy(&pixel, pixels + 4 * x, sizeof pixel);
        if (all >> 24 != 255)
            return;
    }
    job->coding = PXF_KEYS_PLAIN;
    job->key_bytes = 1;
    job->pixel_bytes = 4;
}

void pxf_keys_read_inside(const pxf_key_job *job, const pxf_box *inside, int y, char *keys)
{
    const pxf_channel *in = job->run.in;
    const long samples =
        PXF_MIN((long)inside->width * in->step, job->run.samples - (long)inside->x * in->step);
    pxf_keys_recode(job, job->coding, keys, row_of(job, in, inside->x, pxf_mirror(y, in->height)),
                    samples * pxf_sample_bytes(in->sample), true);
}

PXF_FN void mirror_pixels(size_t pixel, char *keys, int from, int to, int width)
{
    for (int x = from < 0 ? from : width; x < to; x = x == -1 ? width : x + 1)
        memcpy(keys + (x - from) * pixel, keys + (pxf_mirror(x, width) - from) * pixel, pixel);
}

void pxf_keys_mirror(const pxf_key_job *job, const pxf_box *tile, char *keys)
{
    const int from = tile->x - job->radius, to = tile->x + tile->width + job->radius;
#define MIRROR(size)                                                                                         \
    if (job->pixel_bytes == (size))                                                                          \
        mirror_pixels(size, keys, from, to, job->pass->stage.width);
    PXF_EACH_PIXEL_SIZE(MIRROR)
}

void pxf_keys_read(const pxf_key_job *job, const pxf_box *tile, int y, char *keys)
{
    const pxf_box inside = pxf_keys_inside(job, tile);
    pxf_keys_read_inside(job, &inside, y,
                         keys + (size_t)(inside.x - tile->x + job->radius) * job->pixel_bytes);
    pxf_keys_mirror(job, tile, keys);
}

/* Writes keys to channels that are not laid out as the input's, by way of floats. */
static void convert(const pxf_key_job *job, const pxf_box *tile, int y, char *keys)
{
    enum { PIECE = 256 };
    pxf_channel from[PXF_MAX_CHANNELS], to[PXF_MAX_CHANNELS];
    _Alignas(PXF_ROW_BLOCK) float values[PXF_MAX_CHANNELS][PIECE];
    _Alignas(PXF_ROW_BLOCK) char samples[sizeof values];
    const bool straight = job->coding >= PXF_KEYS_PRODUCTS;
    const pxf_binding decoded = {samples, 0};
    float *const rows[] = {values[0], values[1], values[2], values[3]};
    int count = 0;
    for (int place = 0; place < job->run.in->step; place++) {
        if (job->run.channel[place] < 0)
            continue;
        from[count] = job->pass->in[job->run.channel[place]];
        from[count].buffer = 0;
        from[count].offset = place;
        from[count].sample = straight ? PXF_SAMPLE_F32 : from[count].sample;
        to[count++] = job->pass->out[job->run.channel[place]];
    }
    for (int x = 0; x < tile->width; x += PIECE) {
        const int width = PXF_MIN(PIECE, tile->width - x);
        pxf_keys_recode(job, straight ? PXF_KEYS_STRAIGHT_F32 : job->coding, keys + x * job->pixel_bytes,
                        decoded, width * job->pixel_bytes, false);
        pxf_cpu_read_row(job->cpu, from, count, &decoded, 0, 0, width, rows);
        pxf_cpu_write_row(job->cpu, to, count, job->buffers, tile->x + x, y, width,
                          (const float *const *)rows);
    }
}

/* Leaves each fourth byte with the value that it has. */
static void write_padded(char *restrict to, const char *restrict keys, long count)
{
    for (long x = 0; x < count; x++) {
        uint32_t old, pixel;
        memcpy(&old, to + 4 * x, sizeof old);
        memcpy(&pixel, keys + 4 * x, sizeof pixel);
        pixel = (pixel & 0xffffff) | (old & 0xff000000);
        memcpy(to + 4 * x, &pixel, sizeof pixel);
    }
}

void pxf_keys_write(const pxf_key_job *job, const pxf_box *tile, int y, char *keys)
{
    const pxf_channel *in = job->run.in;
    const pxf_binding to = row_of(job, &job->pass->out[job->run.channel[0]], tile->x, y);
    if (job->run.direct)
        pxf_keys_recode(job, job->coding, keys, to,
                        (long)tile->width * in->step * pxf_sample_bytes(in->sample), false);
    else if (job->padded)
        write_padded(to.data, keys, tile->width);
    else
        convert(job, tile, y, keys);
}
