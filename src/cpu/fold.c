/* Folding a stage into the LOAD or STORE beside it, which saves its rows a trip through the cache. */
#include "cpu/tiling.h"
#include "filters/list.h"

static const pxf_stage *producer(const pxf_part *part, pxf_value value)
{
    return &part->stages[PXF_STAGE_OF(value)];
}

static void become_load(pxf_node *node, const pxf_stage *load, const pxf_codec *codec)
{
    node->kind = PXF_NODE_LOAD;
    node->codec = *codec;
    node->buffer = load->channel[0].buffer;
    node->inputs = 0;
}

/* ---- Copies ---- */

static bool same_coding(const pxf_channel *a, const pxf_channel *b)
{
    return a->offset == b->offset && a->step == b->step && pxf_same_numbers(a, b);
}

/* The bits of a fourth byte that is white whatever the picture, as in rgb0; or 0. */
static uint32_t padding_of(const pxf_node *store, const pxf_part *part)
{
    if (store->inputs != 4 || store->codec.bytes != 4)
        return 0;
    const pxf_stage *last = producer(part, store->in[3]);
    const bool white = last->shape == PXF_SHAPE_AFFINE && !last->inputs &&
                       last->params[5 * PXF_CHANNEL_OF(store->in[3]) + 4] == 1;
    return white ? 0xffU << 8 * store->stage->channel[3].offset : 0;
}

bool pxf_fold_move(pxf_node *store, const pxf_part *part, const pxf_cpu_isa *isa)
{
    const pxf_stage *first = producer(part, store->in[0]), *load = NULL;
    const pxf_stage *gather = first->shape == PXF_SHAPE_GATHER ? first : NULL;
    const uint32_t padding = padding_of(store, part);
    const float *fill[PXF_MAX_CHANNELS] = {[3] = &(float){1}};
    for (int i = 0; i < store->inputs - (padding != 0); i++) {
        if (producer(part, store->in[i]) != first)
            return false;
        pxf_value value = gather ? gather->in[PXF_CHANNEL_OF(store->in[i])] : store->in[i];
        load = load ? load : producer(part, value);
        if (producer(part, value) != load || load->shape != PXF_SHAPE_LOAD ||
            !same_coding(&load->channel[PXF_CHANNEL_OF(value)], &store->stage->channel[i]))
            return false;
        fill[i] = &first->fill[PXF_CHANNEL_OF(store->in[i])];
    }
    if (!load || store->inputs != store->codec.step ||
        !pxf_move_of(gather, load->width, load->height, &store->move))
        return false;
    isa->pack(&store->codec, store->move.fill, fill, 1, 0);
    store->padding = padding;
    store->kind = PXF_NODE_MOVE;
    store->moves = true;
    store->source_buffer = load->channel[0].buffer;
    store->inputs = 0;
    return true;
}

/* ---- AFFINE stages ---- */

/* A value as a bias and a weighted sum of others. */
typedef struct terms {
    int count;
    pxf_value value[PXF_MAX_CHANNELS];
    float weight[PXF_MAX_CHANNELS], bias;
} terms;

static terms terms_of(const pxf_stage *affine, int row)
{
    terms sum = {.bias = affine->params[5 * row + 4]};
    for (int j = 0; j < affine->inputs; j++)
        if (affine->mask >> (4 * row + j) & 1) {
            sum.value[sum.count] = affine->in[j];
            sum.weight[sum.count++] = affine->params[5 * row + j];
        }
    return sum;
}

/* The node's input for a value, which is added if need be; -1 if that would take more than `most`. */
static int input_for(pxf_node *node, pxf_value value, int most)
{
    int i = 0;
    while (i < node->inputs && node->in[i] != value)
        i++;
    if (i >= most)
        return -1;
    node->in[i] = value;
    node->inputs = PXF_MAX(node->inputs, i + 1);
    return i;
}

static bool loads_floats(const pxf_part *part)
{
    for (int s = 0; s < part->stage_count; s++)
        if (part->stages[s].shape == PXF_SHAPE_LOAD && !part->stages[s].channel[0].max)
            return true;
    return false;
}

/* Gives the first slots a matrix. Its zeros would let a NaN in one float channel reach the others. */
static bool mix_slots(pxf_node *node, const terms *sums, int slots, const pxf_part *part)
{
    for (int s = 0; s < slots; s++) {
        if (sums[s].count < PXF_MIXED_SLOTS && loads_floats(part))
            return false;
        for (int k = 0; k < sums[s].count; k++) {
            int row = input_for(node, sums[s].value[k], PXF_MIXED_SLOTS);
            if (row < 0)
                return false;
            node->codec.matrix[s][row] += sums[s].weight[k] * node->codec.slot[s].scale;
        }
    }
    return node->inputs == PXF_MIXED_SLOTS && node->codec.count == node->codec.step;
}

/* Whether an AFFINE stage is made for a DOWNSAMPLE anyway. */
static bool is_downsampled(const pxf_stage *affine, const pxf_part *part)
{
    for (const pxf_stage *stage = affine; stage < part->stages + part->stage_count; stage++)
        if (stage->shape == PXF_SHAPE_DOWNSAMPLE && producer(part, stage->in[0]) == affine)
            return true;
    return false;
}

bool pxf_fold_store(pxf_node *store, const pxf_part *part)
{
    if (is_downsampled(producer(part, store->in[0]), part))
        return false;
    pxf_node node = *store;
    pxf_codec *codec = &node.codec;
    terms sums[PXF_MAX_CHANNELS] = {0};
    for (int i = 0; i < store->inputs; i++) {
        const pxf_stage *stage = producer(part, store->in[i]);
        terms *sum = &sums[store->stage->channel[i].offset];
        *sum = stage->shape == PXF_SHAPE_AFFINE ? terms_of(stage, PXF_CHANNEL_OF(store->in[i]))
                                                : (terms){1, {store->in[i]}, {1}, 0};
        codec->scaled |= stage->shape == PXF_SHAPE_AFFINE;
        codec->mixed |= sum->count > 1;
    }
    const int mixed_slots = codec->mixed ? PXF_MIN(codec->step, PXF_MIXED_SLOTS) : 0;
    node.inputs = 0;
    if (!codec->scaled || (codec->mixed && !mix_slots(&node, sums, mixed_slots, part)) || sums[3].count > 1)
        return false;
    for (int s = 0; s < codec->step; s++) {
        struct pxf_codec_slot *slot = &codec->slot[s];
        slot->bias += sums[s].bias * slot->scale;
        slot->scale *= sums[s].weight[0];
        if (s >= mixed_slots && sums[s].count)
            slot->row = input_for(&node, sums[s].value[0], PXF_MAX_CHANNELS);
    }
    for (int s = 0; s < codec->step; s++)
        if (codec->slot[s].row >= 0 && !sums[s].count)
            codec->slot[s].row = node.inputs;
    codec->rows = node.inputs + 1;
    *store = node;
    return true;
}

bool pxf_fold_load(pxf_node *affine, const pxf_part *part)
{
    const pxf_stage *load = affine->inputs ? producer(part, affine->in[0]) : NULL;
    if ((affine->outputs != 1 && affine->outputs != PXF_MIXED_SLOTS) || !load ||
        load->shape != PXF_SHAPE_LOAD || !load->channel[0].max || load->channel[0].step < PXF_MIXED_SLOTS)
        return false;
    pxf_codec codec = pxf_codec_for_unpacking(load->channel, load->outputs);
    for (int r = 0; r < affine->outputs; r++) {
        const terms sum = terms_of(affine->stage, r);
        codec.slot[r].bias = sum.bias;
        for (int k = 0; k < sum.count; k++) {
            const pxf_channel *channel = &load->channel[PXF_CHANNEL_OF(sum.value[k])];
            if (producer(part, sum.value[k]) != load || channel->offset >= PXF_MIXED_SLOTS || channel->shift)
                return false;
            codec.matrix[r][channel->offset] += sum.weight[k] * channel->scale;
            codec.slot[r].bias += sum.weight[k] * channel->bias;
        }
    }
    codec.mixed = true;
    codec.rows = affine->outputs;
    become_load(affine, load, &codec);
    return true;
}

/* ---- YUV ---- */

/* Whether a value is loaded from bytes, and perhaps scaled. Sets `channel` to one that would give it at once.
 */
static bool is_of_bytes(const pxf_part *part, pxf_value value, pxf_channel *channel)
{
    terms sum = {1, {value}, {1}, 0};
    if (producer(part, value)->shape == PXF_SHAPE_AFFINE)
        sum = terms_of(producer(part, value), PXF_CHANNEL_OF(value));
    const pxf_stage *load = producer(part, sum.value[0]);
    *channel = load->channel[PXF_CHANNEL_OF(sum.value[0])];
    channel->scale *= sum.weight[0];
    channel->bias = channel->bias * sum.weight[0] + sum.bias;
    return sum.count == 1 && load->shape == PXF_SHAPE_LOAD && channel->sample == PXF_SAMPLE_U8;
}

/* Sets what a node needs to run an AFFINE stage from memory, if it can. */
static bool read_yuv(pxf_node *node, const pxf_stage *affine, const pxf_part *part)
{
    if (affine->shape != PXF_SHAPE_AFFINE || affine->inputs != 3 || affine->outputs != 3)
        return false;
    const pxf_stage *up = producer(part, affine->in[1]);
    if (up->shape != PXF_SHAPE_UPSAMPLE || up->sub_x != 2 || producer(part, affine->in[2]) != up)
        return false;
    pxf_channel in[3];
    for (int j = 0; j < 3; j++)
        if (!is_of_bytes(part, j ? up->in[PXF_CHANNEL_OF(affine->in[j])] : affine->in[0], &in[j]))
            return false;
    if (in[0].step != 1)
        return false;
    const bool interleaved = in[1].step == 2 && in[1].buffer == in[2].buffer && in[1].offset != in[2].offset;
    if (!interleaved && (in[1].step != 1 || in[2].step != 1))
        return false;
    node->yuv = (pxf_yuv){.buffers = {in[0].buffer, in[1].buffer, in[2].buffer},
                          .interleaved = interleaved,
                          .site = up->site_x};
    for (int r = 0; r < 3; r++) {
        node->yuv.matrix[r][3] = affine->params[5 * r + 4];
        for (int j = 0; j < 3; j++) {
            const float weight = affine->mask >> (4 * r + j) & 1 ? affine->params[5 * r + j] : 0;
            node->yuv.matrix[r][j && interleaved ? 1 + in[j].offset : j] = weight * in[j].scale;
            node->yuv.matrix[r][3] += weight * in[j].bias;
        }
    }
    node->upsample = up;
    node->chroma_width = in[1].width;
    node->chroma_height = in[1].height;
    node->inputs = 0;
    return true;
}

bool pxf_fold_yuv(pxf_node *affine, const pxf_part *part)
{
    const bool folds = read_yuv(affine, affine->stage, part);
    affine->kind = folds ? PXF_NODE_YUV : affine->kind;
    return folds;
}

bool pxf_fold_yuv_store(pxf_node *store, const pxf_part *part)
{
    const float most_weight = 1000; /* keeps the codes within what pxf_store_bytes() takes */
    const pxf_stage *affine = producer(part, store->in[0]);
    pxf_node node = *store;
    if (node.codec.sample != PXF_SAMPLE_U8 || node.inputs != node.codec.step || node.inputs < 3 ||
        !read_yuv(&node, affine, part))
        return false;
    node.yuv.bytes = node.codec.step;
    for (int i = 0; i < store->inputs; i++) {
        const pxf_stage *source = producer(part, store->in[i]);
        const int offset = store->stage->channel[i].offset;
        const struct pxf_codec_slot *slot = &node.codec.slot[offset];
        node.yuv.source[offset] = i;
        if (i < 3 ? source != affine || PXF_CHANNEL_OF(store->in[i]) != i
                  : source->shape != PXF_SHAPE_AFFINE || source->inputs)
            return false;
        if (i == 3)
            node.yuv.fourth = pxf_clamp(
                terms_of(source, PXF_CHANNEL_OF(store->in[i])).bias * slot->scale + slot->bias, 0, 255);
        for (int j = 0; j < 4 && i < 3; j++) {
            float *weight = &node.yuv.matrix[i][j];
            *weight = *weight * slot->scale + (j == 3 ? slot->bias : 0);
            if (!(pxf_abs(*weight) < most_weight))
                return false;
        }
    }
    *store = node;
    return true;
}

/* ---- Alpha ---- */

/* The stage whose outputs, in order, are all the node's inputs; or NULL. */
static const pxf_stage *sole_source(const pxf_node *node, const pxf_part *part)
{
    const pxf_stage *source = producer(part, node->in[0]);
    for (int i = 0; i < node->inputs; i++)
        if (node->in[i] != PXF_VALUE(PXF_STAGE_OF(node->in[0]), i))
            return NULL;
    return source->outputs == node->inputs ? source : NULL;
}

static bool ends_in_alpha(const pxf_codec *codec)
{
    return codec->count == codec->step && codec->step % 2 == 0 &&
           codec->slot[codec->step - 1].row == codec->step - 1;
}

bool pxf_fold_premultiply(pxf_node *point, const pxf_part *part)
{
    const pxf_stage *load = sole_source(point, part);
    if (point->stage->formula->id != PXF_FORMULA_premultiply || !load || load->shape != PXF_SHAPE_LOAD)
        return false;
    pxf_codec codec = pxf_codec_for_unpacking(load->channel, load->outputs);
    codec.premultiplied = true;
    if (!ends_in_alpha(&codec))
        return false;
    become_load(point, load, &codec);
    return true;
}

bool pxf_fold_unpremultiply(pxf_node *store, const pxf_part *part)
{
    const pxf_stage *point = sole_source(store, part);
    if (!point || point->shape != PXF_SHAPE_POINT || point->formula->id != PXF_FORMULA_unpremultiply ||
        !ends_in_alpha(&store->codec))
        return false;
    for (int i = 0; i < store->inputs; i++)
        store->in[i] = point->in[i];
    store->codec.premultiplied = true;
    return true;
}
