/* Writing the stages of a generated kernel, as calls of the schedules in cuda/shapes.cuh. */
#include "cuda/emit.h"

#include "filters/filter.h"
#include "filters/sampling.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { OPTION_FLOATS = 14 }; /* see Padded */

void pxf_emit(pxf_emitter *e, const char *format, ...)
{
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof line)
        e->status = pxf_fail(PXF_ERROR_LIMIT, "a filter's name is too long");
    e->depth -= line[0] == '}';
    pxf_text_append(&e->body, "                                ", (size_t)PXF_MIN(4 * e->depth, 32));
    pxf_text_add(&e->body, line);
    pxf_text_add(&e->body, "\n");
    e->depth += length > 0 && line[strlen(line) - 1] == '{';
}

void pxf_emit_member(pxf_emitter *e, const char *type, const char *name, int id, const void *value,
                     size_t bytes)
{
    pxf_text_print(&e->members, "    %s %s%d;\n", type, name, id);
    pxf_text_append(&e->out->numbers, value, bytes);
}

/* The namespace of a formula's source is f<result>. */
static int namespace_of(pxf_emitter *e, const pxf_formula *formula)
{
    int index = 0;
    while (index < e->formula_count && e->formulas[index]->source != formula->source)
        index++;
    if (index == e->formula_count && index < PXF_COUNT(e->formulas))
        e->formulas[e->formula_count++] = formula;
    return index;
}

static void *append(pxf_emitter *e, void *array, int *count, size_t size)
{
    void *element = pxf_array_append(array, count, size);
    e->status = element ? e->status : PXF_ERROR_MEMORY;
    return element;
}

static bool has_bias(const pxf_channel *channel)
{
    return fabsf(channel->bias) > 1e-9f;
}

static pxf_plane_use *plane_of(pxf_emitter *e, const pxf_stage *stage)
{
    pxf_generated *out = e->out;
    for (int i = 0; i < out->plane_count; i++)
        if (out->planes[i].buffer == stage->channel->buffer)
            return &out->planes[i];
    pxf_plane_use *plane = append(e, &out->planes, &out->plane_count, sizeof *plane);
    if (plane)
        *plane = (pxf_plane_use){stage->channel->buffer, 1};
    return plane;
}

/* How a stage that sums its source can read it: see Sum in cuda/shapes.cuh. */
typedef struct reading {
    enum { VALUES, CODES, STRAIGHT_CODES } kind;
    int stage; /* whose inputs are the source */
    float scale;
} reading;

static reading reading_of(const pxf_emitter *e, int index)
{
    const pxf_stage *stages = e->part->stages, *stage = &stages[index],
                    *before = &stages[PXF_STAGE_OF(stage->in[0])];
    const reading plain = {VALUES, index, 0};
    pxf_move move;
    bool separable = stage->shape == PXF_SHAPE_SEPARABLE;
    if (pxf_reads_tile(&e->tiling, e->part, stage) || pxf_moves_blocks(e->part, stage, &move) ||
        (!separable && stage->shape != PXF_SHAPE_RESAMPLE && stage->shape != PXF_SHAPE_GATHER))
        return plain;
    bool straight =
        !separable && before->formula == &pxf_formula_premultiply && before->outputs == stage->inputs;
    reading found = {straight ? STRAIGHT_CODES : CODES, straight ? (int)(before - stages) : index, 0};
    for (int k = 0; k < stage->inputs; k++) {
        pxf_value value = stages[found.stage].in[k];
        const pxf_channel *channel = &stages[PXF_STAGE_OF(value)].channel[PXF_CHANNEL_OF(value)];
        float scale = ldexpf(channel->scale, -channel->shift);
        if (stages[PXF_STAGE_OF(value)].shape != PXF_SHAPE_LOAD || !channel->max || has_bias(channel) ||
            (k && scale != found.scale) || (straight && stage->in[k] != PXF_VALUE(found.stage, k)))
            return plain;
        found.scale = scale;
    }
    return found;
}

/* ---- Once for each stage ---- */

/* Floats are written as their bits, which no locale changes. */
static void emit_per_channel(pxf_emitter *e, const char *name, const float *values)
{
    pxf_emit(
        e,
        "PXF_FN float %s(int c) { return pxf_from_bits(c == 0 ? %#x : c == 1 ? %#x : c == 2 ? %#x : %#x); }",
        name, pxf_bits(values[0]), pxf_bits(values[1]), pxf_bits(values[2]), pxf_bits(values[3]));
}

static void emit_layout(pxf_emitter *e, const pxf_stage *stage, int id)
{
    const pxf_channel *channel = stage->channel;
    int count = stage->inputs + stage->outputs, offsets = 0;
    float scale[PXF_MAX_CHANNELS] = {0}, bias[PXF_MAX_CHANNELS] = {0}, share[PXF_MAX_CHANNELS] = {0};
    for (int c = 0; c < count; c++) {
        double of_max = 1 / ((double)channel[c].scale * PXF_MAX(channel->max, 1));
        offsets |= channel[c].offset << 4 * c;
        scale[c] = channel[c].scale;
        bias[c] = has_bias(&channel[c]) ? channel[c].bias : 0;
        share[c] = fabs(of_max - 1) < 1e-6 ? 1 : (float)of_max;
    }
    pxf_emit(e, "struct Layout%d {", id);
    pxf_emit(e, "static constexpr int SAMPLE = %d, STEP = %d, SHIFT = %d, MAX = %d, COUNT = %d;",
             (int)channel->sample, channel->step, channel->shift, channel->max, count);
    pxf_emit(e, "PXF_FN int offset(int c) { return %#x >> 4 * c & 15; }", (unsigned)offsets);
    emit_per_channel(e, "bias", bias);
    emit_per_channel(e, stage->inputs ? "share" : "scale", stage->inputs ? share : scale);
    pxf_emit(e, "};");
}

void pxf_emit_types(pxf_emitter *e, int index)
{
    static const char *const steps[] = {"init", "tap", "finish"};
    const pxf_stage *stage = &e->part->stages[index];
    if (stage->shape == PXF_SHAPE_LOAD || stage->shape == PXF_SHAPE_STORE)
        emit_layout(e, stage, e->first + index);
    if (stage->shape != PXF_SHAPE_WINDOW || !stage->formula)
        return;
    pxf_emit(e, "struct Window%d {", e->first + index);
    for (int i = 0; i < PXF_COUNT(steps); i++)
        pxf_emit(e, "template <class... T> PXF_FN void %s(T... values) { f%d::%s_%s(values...); }", steps[i],
                 namespace_of(e, stage->formula), stage->formula->name, steps[i]);
    pxf_emit(e, "};");
}

/* Gives a table its place, and the kernel that place as the member `name`. */
static void place_table(pxf_emitter *e, const pxf_stage *stage, int id, bool axis)
{
    pxf_generated *out = e->out;
    size_t *end = axis ? &out->weight_bytes : &out->table_bytes;
    pxf_table_use *use = axis ? append(e, &out->axes, &out->axis_count, sizeof *use)
                              : append(e, &out->tables, &out->table_count, sizeof *use);
    if (use)
        *use = (pxf_table_use){stage, *end};
    size_t floats = axis ? (size_t)pxf_axis_size(&stage->resample) *
                               (2 + (size_t)pxf_weights_row_bytes(stage) / sizeof(float))
                         : (size_t)stage->table_size;
    pxf_emit_member(e, "unsigned", "table", id, &(unsigned){(unsigned)(*end / 16)}, sizeof(unsigned));
    *end += PXF_ROUND_UP(floats * sizeof(float), 16);
}

static void emit_formula_variables(pxf_emitter *e, const pxf_stage *stage, int id)
{
    char type[400];
    snprintf(type, sizeof type, "Padded<f%d::%s_options>", namespace_of(e, stage->formula),
             stage->formula->name);
    pxf_emit_member(e, type, "options", id, stage->params, OPTION_FLOATS * sizeof(float));
    pxf_emit_member(e, "int", "time", id, &stage->time, sizeof(int));
    if (stage->shape == PXF_SHAPE_GATHER) {
        const pxf_stage *input = &e->part->stages[PXF_STAGE_OF(stage->in[0])];
        struct {
            int sizes[4];
            float site[2], fill[PXF_MAX_CHANNELS];
        } gathering = {{input->width, input->height, stage->frame_width, stage->frame_height},
                       {stage->site_x, stage->site_y}};
        memcpy(gathering.fill, stage->fill, sizeof gathering.fill);
        pxf_emit_member(e, "Gathering", "gathering", id, &gathering, sizeof gathering);
        return;
    }
    place_table(e, stage, id, false);
    pxf_emit(e,
             "const Setting setting%d = {a.size%d, a.frame + a.time%d, (const float *)(a.tables + 16ULL * "
             "a.table%d)};",
             id, id, id, id);
}

static void emit_move_variables(pxf_emitter *e, const pxf_stage *stage, const pxf_move *move, int id)
{
    struct {
        int places[6];
        float fill[PXF_MAX_CHANNELS];
    } numbers = {{move->size[0], move->size[1], move->origin[0], move->origin[1],
                  move->across[0] + move->down[0] < 0, move->across[1] + move->down[1] < 0}};
    memcpy(numbers.fill, stage->fill, sizeof numbers.fill);
    pxf_emit_member(e, "Move", "move", id, &numbers, sizeof numbers);
}

static void emit_numbers(pxf_emitter *e, int id, const float *numbers, int count)
{
    pxf_text_print(&e->members, "    float numbers%d[%d];\n", id, count);
    pxf_text_append(&e->out->numbers, (const char *)numbers, (size_t)count * sizeof *numbers);
}

void pxf_emit_variables(pxf_emitter *e, int index)
{
    const pxf_stage *stage = &e->part->stages[index];
    int id = e->first + index;
    pxf_move move;
    pxf_emit_member(e, "Size", "size", id, (int[]){stage->width, stage->height}, 2 * sizeof(int));
    if (stage->shape == PXF_SHAPE_LOAD || stage->shape == PXF_SHAPE_STORE) {
        const pxf_plane_use *plane = plane_of(e, stage);
        pxf_emit(e, "const Plane plane%d = plane_of(a, %d);", id, plane ? (int)(plane - e->out->planes) : 0);
    } else if (stage->shape == PXF_SHAPE_AFFINE) {
        emit_numbers(e, id, stage->params, 5 * stage->outputs);
    } else if (stage->shape == PXF_SHAPE_SEPARABLE && stage->table) {
        float weights[2 * PXF_MAX_SEPARABLE_RADIUS + 1];
        for (int i = 0; i < stage->table_size; i++)
            weights[i] = stage->table[i] * (reading_of(e, index).kind == VALUES ? 1 : 0x1p100f);
        emit_numbers(e, id, weights, stage->table_size);
    } else if (stage->shape == PXF_SHAPE_RESAMPLE) {
        place_table(e, stage, id, true);
        pxf_emit_member(e, "int", "row_bytes", id, &(int){pxf_weights_row_bytes(stage)}, sizeof(int));
        pxf_emit(e,
                 "const Weights weights%d = {a.weights + blockIdx.y * a.item_weights + 16ULL * a.table%d, "
                 "a.size%d.%s, a.row_bytes%d};",
                 id, id, id, stage->axis ? "height" : "width", id);
    } else if (pxf_moves_blocks(e->part, stage, &move)) {
        emit_move_variables(e, stage, &move, id);
    } else if (stage->formula) {
        emit_formula_variables(e, stage, id);
    }
}

/* ---- Blocks ---- */

void pxf_emit_inputs(pxf_emitter *e, pxf_scope *scope, int index)
{
    const pxf_stage *stage = &e->part->stages[index];
    int id = e->first + index, first = PXF_STAGE_OF(stage->in[0]);
    bool whole = stage->inputs == e->part->stages[first].outputs;
    for (int k = 0; k < stage->inputs; k++) {
        pxf_emit_stage(e, scope, PXF_STAGE_OF(stage->in[k]));
        whole &= stage->in[k] == PXF_VALUE(first, k);
    }
    if (whole) {
        pxf_emit(e, "const auto &in%d = s%d;", id, e->first + first);
        return;
    }
    pxf_emit(e, "Block<decltype(s%d)::W, decltype(s%d)::H, %d> in%d;", e->first + first, e->first + first,
             stage->inputs, id);
    pxf_emit(e, "PXF_EACH (j, decltype(in%d)::H) PXF_EACH (i, decltype(in%d)::W) {", id, id);
    for (int k = 0; k < stage->inputs; k++)
        pxf_emit(e, "in%d.v[j][i][%d] = s%d.v[j][i][%d];", id, k, e->first + PXF_STAGE_OF(stage->in[k]),
                 PXF_CHANNEL_OF(stage->in[k]));
    pxf_emit(e, "}");
}

/* Writes source<id>, which gives a stage's inputs on an area whose core has `columns`, and the type Sum<id>
 * that adds them up. */
static void emit_source(pxf_emitter *e, int index, int columns)
{
    const pxf_stage *stage = &e->part->stages[index];
    int id = e->first + index;
    reading how = reading_of(e, index);
    pxf_emit(e, "using Sum%d = Sum<Reading(%d), %#x>;", id, (int)how.kind, pxf_bits(how.scale));
    pxf_emit(e, "const auto source%d = [&](auto at) PXF_INLINE {", id);
    if (pxf_reads_tile(&e->tiling, e->part, stage)) {
        pxf_emit(e, "return read_tile<%d>(tile%d, at);", stage->inputs, id);
    } else {
        pxf_emit_inputs(e, &(pxf_scope){.columns = columns, .codes = how.kind != VALUES}, how.stage);
        pxf_emit(e, "return in%d;", e->first + how.stage);
    }
    pxf_emit(e, "};");
}

static void emit_load(pxf_emitter *e, const pxf_scope *scope, const pxf_stage *stage, int id)
{
    pxf_plane_use *plane = plane_of(e, stage);
    int bytes = scope->columns * stage->channel->step * pxf_sample_bytes(stage->channel->sample);
    int vector = PXF_MIN(bytes & -bytes, 16);
    if (plane && vector >= 4)
        plane->alignment = PXF_MAX(plane->alignment, vector);
    pxf_emit(e, "const auto s%d = load<Layout%d, %d>(plane%d, a.size%d, at);", id, id, scope->codes, id, id);
}

static void emit_store(pxf_emitter *e, pxf_scope *scope, int index)
{
    const pxf_stage *before = &e->part->stages[PXF_STAGE_OF(e->part->stages[index].in[0])];
    int id = e->first + index;
    pxf_emit_inputs(e, scope, index);
    if (before->shape == PXF_SHAPE_DOWNSAMPLE)
        pxf_emit(e, "store<Layout%d>(plane%d, a.size%d, coarse_area<%d, %d>(at), in%d);", id, id, id,
                 before->sub_x, before->sub_y, id);
    else
        pxf_emit(e, "store<Layout%d>(plane%d, a.size%d, at, in%d);", id, id, id, id);
}

static void emit_affine(pxf_emitter *e, pxf_scope *scope, const pxf_stage *stage, int id)
{
    if (stage->inputs)
        pxf_emit_inputs(e, scope, id - e->first);
    else
        pxf_emit(e, "const BlockOf<decltype(at), 1> in%d = {};", id);
    pxf_emit(e, "const auto s%d = affine<%d, %#x>(in%d, a.numbers%d);", id, stage->outputs, stage->mask, id,
             id);
}

static void emit_chroma(pxf_emitter *e, pxf_scope *scope, const pxf_stage *stage, int id)
{
    char sampling[48];
    snprintf(sampling, sizeof sampling, "%d, %d, %d, %d", stage->sub_x, stage->site_x != 0, stage->sub_y,
             stage->site_y != 0);
    if (stage->shape == PXF_SHAPE_UPSAMPLE) {
        emit_source(e, id - e->first, PXF_MAX(scope->columns / stage->sub_x, 1));
        pxf_emit(e, "const auto s%d = upsample<%s>(at, source%d);", id, sampling, id);
    } else {
        pxf_emit_inputs(e, scope, id - e->first);
        pxf_emit(e, "const auto s%d = downsample<%s>(at, in%d, a.size%d);", id, sampling, id,
                 e->first + PXF_STAGE_OF(stage->in[0]));
    }
}

/* Writes the type Combine<id> and the pointer weights<id>, as a Line takes them. */
static void emit_combining(pxf_emitter *e, const pxf_stage *stage, int id)
{
    if (stage->table) {
        pxf_emit(e, "using Combine%d = %s;", id,
                 stage->constants[0] == PXF_EQUAL_WEIGHTS ? "Mean" : "Weighted");
        pxf_emit(e, "const float *weights%d = a.numbers%d;", id, id);
        return;
    }
    e->chooses = true;
    pxf_emit(e, "using Combine%d = Extreme<%d, %d, Sum<Reading(%d)>>;", id,
             stage->constants[0] == PXF_GREATEST, pxf_reads_finite(e->part, stage),
             (int)reading_of(e, id - e->first).kind);
    pxf_emit(e, "const float *weights%d = nullptr;", id);
}

static void emit_separable(pxf_emitter *e, const pxf_scope *scope, const pxf_stage *stage, int id)
{
    emit_combining(e, stage, id);
    if (stage->axis == 0) {
        pxf_emit(e, "const auto s%d = separable_x<%d, Combine%d, %d>(at, tile%d, weights%d);", id,
                 stage->radius, id, stage->outputs, id, id);
        return;
    }
    int words = PXF_DIVIDE_UP(scope->columns * pxf_widest_pixel(e->part, stage), 4);
    int most = pxf_reads_tile(&e->tiling, e->part, stage) ? 1 : PXF_MAX(PXF_MIN(32 / words, 14), 4);
    emit_source(e, id - e->first, scope->columns);
    pxf_emit(e, "const auto s%d = separable_y<Sum%d, %d, Combine%d, %d, %d>(at, weights%d, source%d);", id,
             id, stage->radius, id, stage->outputs, most, id, id);
}

static void emit_window(pxf_emitter *e, const pxf_stage *stage, int id)
{
    int colors = stage->outputs - stage->alpha;
    if (stage->constants[0] == PXF_MEDIAN) {
        e->chooses = true;
        pxf_emit(e, "const auto s%d = median_window<%d, %d>(at, tile%d);", id, stage->radius, stage->outputs,
                 id);
        return;
    }
    if (pxf_reads_tile(&e->tiling, e->part, stage)) {
        pxf_emit(
            e, "const auto s%d = window<Window%d, %d, %d, %d>(at, tile%d, setting%d, &a.options%d.options);",
            id, id, stage->radius, stage->outputs, colors, id, id, id);
        return;
    }
    emit_source(e, id - e->first, 1);
    pxf_emit(e,
             "const auto s%d = wide_window<Window%d, %d, %d, %d, %d>(at, a.aligned, setting%d, "
             "&a.options%d.options, source%d);",
             id, id, stage->radius, stage->outputs, colors, stage->border == PXF_BORDER_MIRROR, id, id, id);
}

static void emit_resample(pxf_emitter *e, const pxf_scope *scope, const pxf_stage *stage, int id)
{
    int fixed = pxf_fixed_taps(stage), tiled = pxf_reads_tile(&e->tiling, e->part, stage);
    bool short_kernel = stage->resample.method != PXF_LANCZOS && stage->resample.method != PXF_BICUBIC;
    bool runs = pxf_resamples_runs(e->part, stage) && reading_of(e, id - e->first).kind == CODES;
    emit_source(e, id - e->first, stage->axis ? scope->columns : 1);
    if (runs)
        pxf_emit(e, "const auto s%d = resample_runs<Sum%d, %d, %d>(at, weights%d, source%d);", id, id, fixed,
                 stage->outputs, id, id);
    else
        pxf_emit(
            e, "const auto s%d = resample_%c<Sum%d, %d, %d, %d, %d>(at, a.aligned, weights%d, source%d);", id,
            stage->axis ? 'y' : 'x', id, fixed, tiled && short_kernel ? 2 : 4, tiled, stage->outputs, id, id);
}

static void emit_move(pxf_emitter *e, const pxf_scope *scope, const pxf_stage *stage, const pxf_move *move,
                      int id)
{
    int turned = !move->across[0];
    emit_source(e, id - e->first, turned ? scope->rows : scope->columns);
    pxf_emit(e, "const auto s%d = move<%d, %d, %d>(at, a.aligned, a.move%d, source%d);", id, turned,
             stage->border == PXF_BORDER_FILL, stage->outputs, id, id);
}

static void emit_formula_stage(pxf_emitter *e, pxf_scope *scope, const pxf_stage *stage, int id)
{
    bool point = stage->shape == PXF_SHAPE_POINT;
    pxf_emit(e, "const auto formula%d = [&](auto *p) PXF_INLINE { f%d::%s_%s(&a.options%d.options, p); };",
             id, namespace_of(e, stage->formula), stage->formula->name, point ? "point" : "gather", id);
    if (point) {
        pxf_emit_inputs(e, scope, id - e->first);
        pxf_emit(e, "const auto s%d = point<%d, %d>(at, in%d, setting%d, formula%d);", id, stage->outputs,
                 stage->outputs - stage->alpha, id, id, id);
        return;
    }
    emit_source(e, id - e->first, 1);
    pxf_emit(e,
             "const auto s%d = gather<Sum%d, pxf_method(%d), pxf_border(%d), %d, %d, %d>(at, a.aligned, "
             "a.gathering%d, "
             "a.frame + a.time%d, formula%d, source%d);",
             id, id, (int)stage->method, (int)stage->border, stage->sub_x, stage->sub_y, stage->outputs, id,
             id, id, id);
}

void pxf_emit_stage(pxf_emitter *e, pxf_scope *scope, int index)
{
    const pxf_stage *stage = &e->part->stages[index];
    int id = e->first + index;
    pxf_move move;
    if (scope->made[index])
        return;
    scope->made[index] = true;
    switch (stage->shape) {
    case PXF_SHAPE_LOAD:
        emit_load(e, scope, stage, id);
        break;
    case PXF_SHAPE_STORE:
        emit_store(e, scope, index);
        break;
    case PXF_SHAPE_AFFINE:
        emit_affine(e, scope, stage, id);
        break;
    case PXF_SHAPE_UPSAMPLE:
    case PXF_SHAPE_DOWNSAMPLE:
        emit_chroma(e, scope, stage, id);
        break;
    case PXF_SHAPE_SEPARABLE:
        emit_separable(e, scope, stage, id);
        break;
    case PXF_SHAPE_WINDOW:
        emit_window(e, stage, id);
        break;
    case PXF_SHAPE_RESAMPLE:
        emit_resample(e, scope, stage, id);
        break;
    default:
        if (pxf_moves_blocks(e->part, stage, &move))
            emit_move(e, scope, stage, &move, id);
        else
            emit_formula_stage(e, scope, stage, id);
    }
}
