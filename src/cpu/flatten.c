/* A pointwise part that treats its channels apart and alike is the same as one with a single channel: as wide
 * as all the samples of a row if they are interleaved, or else run once for each plane. Then nothing is
 * shuffled, and fewer streams of memory are open at once. */
#include "cpu/tiling.h"
#include "filters/list.h"

#include <stdlib.h>

/* A value is one `lane` of the samples that a flat stage makes: its place in a pixel, or its plane. */
typedef struct place {
    int stage, lane;
} place;

typedef struct flattener {
    const pxf_part *part;
    pxf_part *flat;
    place *places; /* of each value */
    int step, lanes;
    bool finite; /* whether all that is loaded is */
} flattener;

static bool same_stage(const pxf_stage *a, const pxf_stage *b)
{
    bool same = a->shape == b->shape && a->inputs == b->inputs && a->formula == b->formula &&
                a->channel[0].buffer == b->channel[0].buffer && pxf_same_numbers(a->channel, b->channel);
    for (int i = 0; i < a->inputs; i++)
        same &= a->in[i] == b->in[i];
    for (int i = 0; i < PXF_MAX_PARAMS; i++)
        same &= a->params[i] == b->params[i];
    return same;
}

/* Sets `made` to channel c of an AFFINE stage, and returns the one input that it reads; or -1. */
static int take_affine(const flattener *f, const pxf_stage *stage, int c, pxf_stage *made)
{
    int read = -1, count = 0;
    for (int j = 0; j < stage->inputs; j++) {
        const bool loaded = f->part->stages[PXF_STAGE_OF(stage->in[j])].shape == PXF_SHAPE_LOAD;
        if (stage->mask >> (4 * c + j) & 1 && !(stage->params[5 * c + j] == 0 && loaded && f->finite))
            read = j, count++;
    }
    if (count != 1)
        return -1;
    *made = (pxf_stage){.shape = PXF_SHAPE_AFFINE,
                        .mask = 1,
                        .params = {stage->params[5 * c + read], [4] = stage->params[5 * c + 4]}};
    return read;
}

/* Sets `made` to what channel c of a stage does, and returns its lane; or -1. */
static int take_channel(const flattener *f, const pxf_stage *stage, int c, int plane, pxf_stage *made)
{
    *made = *stage;
    int read = c, inputs = stage->shape != PXF_SHAPE_LOAD, lane = -1;
    if (stage->shape == PXF_SHAPE_AFFINE) {
        read = take_affine(f, stage, c, made);
    } else if (stage->shape == PXF_SHAPE_POINT) {
        read = pxf_formula_is_even_handed(stage->formula->id) && !stage->alpha ? c : -1;
        inputs = stage->inputs / stage->outputs;
    } else {
        const pxf_channel *channel = &stage->channel[c];
        lane = channel->offset + plane;
        read = channel->step == f->step ? c : -1;
        made->channel[0] = *channel;
        made->channel[0].buffer -= plane;
        made->channel[0].offset = 0;
        made->channel[0].step = 1;
    }
    for (int i = 0; i < inputs && read >= 0; i++) {
        const place from = f->places[stage->in[read + i * stage->outputs]];
        read = lane < 0 || lane == from.lane ? read : -1;
        lane = from.lane;
        made->in[i] = PXF_VALUE(from.stage, 0);
    }
    made->inputs = inputs;
    made->outputs = stage->shape != PXF_SHAPE_STORE;
    made->width = f->flat->width;
    made->height = f->flat->height;
    return read < 0 ? -1 : lane;
}

/* The LOADs or STOREs of an image's planes follow each other, and so do their buffers. */
static int plane_of(const flattener *f, const pxf_stage *stage, int before)
{
    const bool follows = f->step == 1 && stage > f->part->stages && stage->shape <= PXF_SHAPE_STORE &&
                         stage[-1].shape == stage->shape &&
                         stage[-1].channel[0].buffer + 1 == stage->channel[0].buffer;
    return follows && before + 1 < f->lanes ? before + 1 : 0;
}

/* Every lane of each stage must come out the same as the first. */
static bool take_stages(flattener *f)
{
    pxf_part *flat = f->flat;
    for (int s = 0, plane = 0, seen = 0; s < f->part->stage_count; s++) {
        const pxf_stage *stage = &f->part->stages[s];
        plane = plane_of(f, stage, plane);
        for (int c = 0; c < (stage->shape == PXF_SHAPE_STORE ? stage->inputs : stage->outputs); c++) {
            pxf_stage made;
            const int lane = take_channel(f, stage, c, plane, &made);
            const bool first = c + plane == 0;
            if (lane < 0 ||
                (first ? seen != 0 : !seen || !same_stage(&made, &flat->stages[flat->stage_count - 1])))
                return false;
            if (first)
                flat->stages[flat->stage_count++] = made;
            f->places[PXF_VALUE(s, c)] = (place){flat->stage_count - 1, lane};
            seen = (seen + 1) % f->lanes;
        }
        if (s + 1 == f->part->stage_count && seen)
            return false;
    }
    return true;
}

pxf_status pxf_part_flatten(const pxf_part *part, pxf_part *flat, int *planes)
{
    flattener f = {.part = part, .flat = flat, .step = part->stages[0].channel[0].step, .finite = true};
    *flat = (pxf_part){part->width * f.step, part->height, 0, NULL};
    *planes = 1;
    for (const pxf_stage *stage = part->stages; stage < part->stages + part->stage_count; stage++) {
        if (stage->shape > PXF_SHAPE_POINT)
            return PXF_OK;
        f.lanes += stage->shape == PXF_SHAPE_STORE ? stage->inputs : 0;
        f.finite &= stage->shape != PXF_SHAPE_LOAD || stage->channel[0].max;
    }
    if (f.lanes < 2 || (f.step != 1 && f.step != f.lanes))
        return PXF_OK;
    flat->stages = calloc((size_t)part->stage_count, sizeof *flat->stages);
    f.places = calloc((size_t)part->stage_count * PXF_MAX_CHANNELS, sizeof *f.places);
    const bool allocated = flat->stages && f.places;
    if (allocated && take_stages(&f))
        *planes = f.lanes / f.step;
    else
        flat->stage_count = 0;
    free(f.places);
    return allocated ? PXF_OK : pxf_out_of_memory();
}
