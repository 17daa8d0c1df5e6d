/* See keys.h. */
#include "cpu/keys.h"

void pxf_keys_choose(pxf_key_job *job, pxf_run run)
{
    const pxf_channel *in = run.in;
    job->run = run;
    job->straight = job->pass->stage.constants[1] == SELECT_STRAIGHT;
    job->key_bytes = pxf_sample_bytes(in->sample);
    if (job->straight)
        job->key_bytes = in->sample == PXF_SAMPLE_U8 && in->step == 4 && run.direct ? 2 : 4;
    job->pixel_bytes = job->key_bytes * in->step;
    for (int lane = 0; lane < PXF_CPU_BLOCK && job->straight; lane++) {
        const pxf_channel *channel = &job->pass->in[run.channel[lane % in->step]];
        job->lanes.scale[lane] = channel->scale;
        job->lanes.white[lane] = pxf_channel_white(channel);
        job->lanes.max[lane] = (float)channel->max;
    }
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

pxf_box pxf_keys_tile(const pxf_key_job *job, int64_t index)
{
    const pxf_stage *stage = &job->pass->stage;
    const int across = PXF_DIVIDE_UP(stage->width, job->tile_width);
    const int x = (int)(index % across) * job->tile_width, y = (int)(index / across) * job->tile_height;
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

/* `memory` is the one of the two that is in an image, where the same columns of a later row are prefetched.
 */
PXF_FN void copy_row(char *to, const char *from, long bytes, pxf_binding memory)
{
    enum { ROWS_AHEAD = 3 };
    const uintptr_t later = (uintptr_t)memory.data + ROWS_AHEAD * memory.pitch;
    if (bytes < PXF_ROW_BLOCK) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
    PXF_EACH_VECTOR(i, bytes, PXF_ROW_BLOCK, __builtin_prefetch((const void *)(later + i), 0, 2);
                    PXF_EACH_BELOW (k, PXF_ROW_BLOCK / PXF_VECTOR_BYTES)
                        pxf_vstore(to + i + k * PXF_VECTOR_BYTES, pxf_vload(from + i + k * PXF_VECTOR_BYTES)))
}

PXF_FN unsigned recode_one(unsigned word, int bits, bool to_keys)
{
    return to_keys ? select_float_key(word, 1u << (bits - 1), bits)
                   : select_float_raw(word, 1u << (bits - 1), bits);
}

/* Turns floats into keys, or back. */
PXF_FN void recode(pxf_sample sample, char *row, size_t bytes, bool to_keys)
{
    if (sample == PXF_SAMPLE_F32) {
        PXF_EACH_OF_ROW(i, uint32_t, bytes)
        ((uint32_t *)row)[i] = recode_one(((uint32_t *)row)[i], 32, to_keys);
    } else if (sample == PXF_SAMPLE_F16) {
        PXF_EACH_OF_ROW(i, uint16_t, bytes)
        ((uint16_t *)row)[i] = (uint16_t)recode_one(((uint16_t *)row)[i], 16, to_keys);
    }
}

pxf_box pxf_keys_inside(const pxf_key_job *job, const pxf_box *tile)
{
    const int from = PXF_MAX(tile->x - job->radius, 0);
    const int to = PXF_MIN(tile->x + tile->width + job->radius, job->pass->stage.width);
    return (pxf_box){from, tile->y, to - from, tile->height};
}

void pxf_keys_narrow(pxf_key_job *job, const pxf_box *tile)
{
    if (!job->straight || job->key_bytes != 2)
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
    job->straight = false;
    job->key_bytes = 1;
    job->pixel_bytes = 4;
}

/* Calls a function of straight.h with the size of a sample as a constant. */
#define BY_SIZE(function, row, samples, size, ...)                                                           \
    ((size) == 1   ? function(row, samples, 1, __VA_ARGS__)                                                  \
     : (size) == 2 ? function(row, samples, 2, __VA_ARGS__)                                                  \
                   : function(row, samples, 4, __VA_ARGS__))

/* What the keys are made from, if not integers. */
static pxf_sample keyed_sample(const pxf_key_job *job)
{
    return job->straight && job->key_bytes == 4 ? PXF_SAMPLE_F32 : job->run.in->sample;
}

void pxf_keys_read_inside(const pxf_key_job *job, const pxf_box *inside, int y, char *keys)
{
    const pxf_channel *in = job->run.in;
    const pxf_binding from = row_of(job, in, inside->x, pxf_mirror(y, in->height));
    const int size = pxf_sample_bytes(in->sample);
    const long samples = (long)inside->width * in->step;
    copy_row(keys, from.data, PXF_MIN(samples, job->run.samples - (long)inside->x * in->step) * size, from);
    if (job->straight && job->key_bytes == 2)
        pxf_straight_bytes_to_keys(keys, inside->width);
    else if (job->straight)
        BY_SIZE(pxf_straight_to_floats, keys, samples, size, in->step, &job->lanes);
    recode(keyed_sample(job), keys, (size_t)samples * job->key_bytes, true);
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

/* Writes samples that are laid out as the input's, by way of floats. */
static void convert(const pxf_key_job *job, const pxf_box *tile, int y, char *samples)
{
    enum { PIECE = 256 };
    pxf_channel from[PXF_MAX_CHANNELS], to[PXF_MAX_CHANNELS];
    _Alignas(PXF_ROW_BLOCK) float values[PXF_MAX_CHANNELS][PIECE];
    float *const rows[] = {values[0], values[1], values[2], values[3]};
    int count = 0;
    for (int place = 0; place < job->run.in->step; place++) {
        if (job->run.channel[place] < 0)
            continue;
        from[count] = job->pass->in[job->run.channel[place]];
        from[count].buffer = 0;
        from[count].offset = place;
        from[count].sample = keyed_sample(job);
        to[count++] = job->pass->out[job->run.channel[place]];
    }
    for (int x = 0; x < tile->width; x += PIECE) {
        const int width = PXF_MIN(PIECE, tile->width - x);
        pxf_cpu_read_row(job->cpu, from, count, &(pxf_binding){samples, 0}, x, 0, width, rows);
        pxf_cpu_write_row(job->cpu, to, count, job->buffers, tile->x + x, y, width,
                          (const float *const *)rows);
    }
}

void pxf_keys_write(const pxf_key_job *job, const pxf_box *tile, int y, char *keys)
{
    const pxf_channel *in = job->run.in;
    const int size = job->run.direct ? pxf_sample_bytes(in->sample) : job->key_bytes;
    const long samples = (long)tile->width * in->step;
    recode(keyed_sample(job), keys, (size_t)samples * job->key_bytes, false);
    if (job->straight && job->key_bytes == 2)
        pxf_straight_keys_to_bytes(keys, tile->width);
    else if (job->straight)
        BY_SIZE(pxf_straight_from_floats, keys, samples, size, in->step, &job->lanes);
    if (job->run.direct) {
        const pxf_binding to = row_of(job, &job->pass->out[job->run.channel[0]], tile->x, y);
        copy_row(to.data, keys, samples * size, to);
    } else {
        convert(job, tile, y, keys);
    }
}
