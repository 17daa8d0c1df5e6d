/* See keys.h. */
#include "cpu/keys.h"

int64_t pxf_keys_cut(pxf_key_job *job, int width, int height)
{
    const pxf_stage *stage = &job->pass->stage;
    job->tile_width = PXF_ROUND_UP(PXF_DIVIDE_UP(stage->width, PXF_DIVIDE_UP(stage->width, width)), 16);
    job->tile_height = PXF_MIN(height, stage->height);
    size_t bytes = (size_t)(job->tile_width + 2 * job->radius) * job->pixel_bytes;
    job->stride = (PXF_ROUND_UP(bytes, PXF_ROW_BLOCK) + PXF_ROW_BLOCK) | PXF_ROW_BLOCK;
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

static char *row_of(const pxf_key_job *job, const pxf_channel *channel, int y)
{
    const pxf_binding *buffer = &job->buffers[channel->buffer];
    return buffer->data + y * buffer->pitch + channel->offset * job->key_bytes;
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

void pxf_keys_read_inside(const pxf_key_job *job, const pxf_box *inside, int y, char *keys)
{
    const pxf_channel *in = job->run.in;
    const size_t at = (size_t)inside->x * job->pixel_bytes, bytes = (size_t)inside->width * job->pixel_bytes;
    const size_t end = (size_t)job->run.samples * job->key_bytes;
    memcpy(keys, row_of(job, in, pxf_mirror(y, in->height)) + at, PXF_MIN(bytes, end - at));
    recode(in->sample, keys, bytes, true);
}

PXF_FN void mirror_pixels(size_t pixel, char *keys, int from, int to, int width)
{
    for (int x = from < 0 ? from : width; x < to; x = x == -1 ? width : x + 1)
        memcpy(keys + (x - from) * pixel, keys + (pxf_mirror(x, width) - from) * pixel, pixel);
}

void pxf_keys_mirror(const pxf_key_job *job, const pxf_box *tile, char *keys)
{
    const int from = tile->x - job->radius, to = tile->x + tile->width + job->radius;
    if (job->pixel_bytes == 1)
        mirror_pixels(1, keys, from, to, job->pass->stage.width);
    else if (job->pixel_bytes == 4)
        mirror_pixels(4, keys, from, to, job->pass->stage.width);
    else
        mirror_pixels(job->pixel_bytes, keys, from, to, job->pass->stage.width);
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
    const size_t bytes = (size_t)tile->width * job->pixel_bytes;
    recode(job->run.in->sample, keys, bytes, false);
    if (job->run.direct)
        memcpy(row_of(job, &job->pass->out[job->run.channel[0]], y) + (size_t)tile->x * job->pixel_bytes,
               keys, bytes);
    else
        convert(job, tile, y, keys);
}
