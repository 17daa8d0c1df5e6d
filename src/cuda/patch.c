/* The PATCH shape on CUDA: fitting the kernel of cuda/patch.cuh to the problem and the card, and launching
 * it. */
#include "cuda/patch.h"

#include "core/context.h"
#include "filters/nlmeans.h"

#include <math.h>

extern const char pxf_source_filters_nlmeans_h[], pxf_source_cuda_patch_h[], pxf_source_cuda_patch_cuh[];

enum {
    SCHEDULERS = 4,            /* of a multiprocessor */
    SCHEDULER_REGISTERS = 512, /* for each lane */
    RESERVED_SHARED = 1024,    /* bytes, for each block */
    MAX_WARPS = 16,
    MAX_BLOCKS = 4,
    MAX_INSTRUCTIONS = 2000, /* of a step: more would compile slowly, and miss the instruction cache */
    MIN_TILE_HEIGHT = 8,
    MAX_TILE_HEIGHT = 512, /* bounds the rounding that a sliding sum collects */
};

/* The kernel's constants, and what follows from them. */
typedef struct design {
    int planes, patch, search, frames;
    bool exact, mutual;
    int columns, group, depth, layers, warps, blocks, fetchers, collectors, row, slack;
    int rounds, tile_width, shared_bytes;
    double cost;
} design;

static int own_move(const design *d)
{
    return d->mutual ? d->group / 2 : 0;
}

static int other_move(const design *d)
{
    return d->group - 1 - own_move(d);
}

static int vertical_offsets(const design *d)
{
    return d->mutual ? d->search / 2 + 1 : d->search;
}

/* For one weight. */
static double instructions(const design *d)
{
    return 7.3 + 5.4 * d->planes + (d->columns == 4 ? 1.5 + 0.5 * d->planes : 0) -
           (d->mutual ? 0 : d->planes + 1);
}

/* The most horizontal offsets whose sums fit beside a thread's other registers. */
static int largest_group(const design *d)
{
    int resident = PXF_DIVIDE_UP(d->warps * d->blocks, SCHEDULERS);
    int registers = PXF_MIN(SCHEDULER_REGISTERS / resident / 8 * 8, 255);
    int rows =
        PATCH_RING_TAPS(d->patch, 1, d->slack) + PATCH_RING_TAPS(d->patch, d->depth, d->slack) * d->layers;
    int fetched = rows * d->planes * (d->columns / d->fetchers + 1);
    registers -= d->columns * (4 * d->planes + 2) + fetched + (d->mutual ? 36 : 26);
    if (registers < d->search * d->columns || d->depth < vertical_offsets(d) || d->layers < d->frames)
        registers -= 16; /* for going round more than once */
    return PXF_MIN(registers, (int)(MAX_INSTRUCTIONS / instructions(d))) / d->columns;
}

static int ring_rows(const design *d, int height)
{
    const int taps = PATCH_RING_TAPS(d->patch, height, d->slack);
    return taps * PATCH_RING_SLOTS(d->patch, height, taps) * d->planes;
}

static void lay_out_shared_memory(design *d)
{
    int quads = 32 + PXF_DIVIDE_UP(PXF_MAX(own_move(d), other_move(d)) + d->patch / 2, d->columns);
    /* The two parts of a row start 16 banks apart. */
    d->row = d->columns * (d->columns == 4 ? quads : PXF_ROUND_UP(quads - 4, 8) + 4);
    int lines = 2 * d->depth * d->layers + (d->mutual ? d->depth + 1 : 0);
    int rows = ring_rows(d, 1) + ring_rows(d, d->depth) * d->layers + lines * (d->planes + 1);
    d->shared_bytes = rows * d->row * (int)sizeof(float);
}

/* The columns beyond a tile whose weights its pixels need, for the group that starts at offset `dx`. */
static int margin(const design *d, int dx)
{
    return d->mutual ? PXF_MAX(own_move(d), -dx) + PXF_MAX(0, dx + other_move(d)) : 0;
}

/* Fills in the rest from `columns`, `depth`, `layers` and `blocks`. The cost is infinite if it does not fit.
 */
static design complete(const pxf_card *card, design d)
{
    d.cost = INFINITY;
    d.warps = d.depth * d.layers;
    if (d.blocks == 1) /* warps that cost no registers can take over some fetching and collecting */
        d.warps = PXF_ROUND_UP(d.warps, SCHEDULERS);
    d.collectors = PXF_MIN(PXF_MAX(d.warps / 2, 1), 4);
    d.fetchers = PXF_MIN(PXF_MAX(d.warps - d.collectors, 1), d.columns == 8 ? 3 : 5);
    if (d.warps > MAX_WARPS || 32 * d.warps * d.blocks > card->threads_per_multiprocessor)
        return d;

    const int fitting = largest_group(&d), groups = PXF_DIVIDE_UP(d.search, PXF_MAX(fitting, 1)),
              reach = d.search / 2;
    d.group = PXF_DIVIDE_UP(d.search, groups);
    d.rounds = groups * PXF_DIVIDE_UP(vertical_offsets(&d), d.depth) * (d.frames / d.layers);
    d.tile_width =
        32 * d.columns - (d.patch - 1) - PXF_MAX(margin(&d, -reach), margin(&d, reach + 1 - d.group));
    lay_out_shared_memory(&d);
    if (d.tile_width < 1 || d.shared_bytes > card->shared_per_block ||
        (d.shared_bytes + RESERVED_SHARED) * d.blocks > card->shared_per_multiprocessor)
        return d;

    /* Few warps leave latency unhidden; many blocks make tiles short, and their first rows count for more. */
    int resident = PXF_DIVIDE_UP(d.warps * d.blocks, SCHEDULERS);
    double step = d.group * d.columns * instructions(&d) + 100 + 15 * d.columns;
    step *= fitting < 1 ? 4 : 1; /* its registers spill */
    d.cost = d.rounds * step * (resident + 0.6) / d.blocks * (1 + 0.02 * d.blocks * d.columns) / d.tile_width;
    return d;
}

/* Whether every sum of squared differences is a whole number that a float holds. */
static bool can_be_exact(const pxf_pass *pass)
{
    for (int i = 0; i < pass->stage.inputs; i++)
        if (pass->in[i].sample != PXF_SAMPLE_U8 || pass->in[i].scale != pass->in[0].scale)
            return false;
    return pass->stage.constants[NLMEANS_PATCH] * pass->stage.outputs * 255 * 255 < 1 << 24;
}

static design cheapest(const pxf_card *card, design d)
{
    design best = d;
    const int offsets = vertical_offsets(&d);
    for (d.layers = 1; d.layers <= d.frames; d.layers += 2)
        for (d.depth = 1; d.frames % d.layers == 0 && d.depth * d.layers <= MAX_WARPS; d.depth++) {
            if (d.depth != PXF_DIVIDE_UP(offsets, PXF_DIVIDE_UP(offsets, d.depth)))
                continue; /* a lesser depth takes no more rounds */
            for (d.columns = 4; d.columns <= 8; d.columns += 4)
                for (d.blocks = 1; d.blocks <= MAX_BLOCKS; d.blocks++) {
                    design candidate = complete(card, d);
                    if (candidate.cost < best.cost)
                        best = candidate;
                }
        }
    return best;
}

static design choose_design(const pxf_card *card, const pxf_pass *pass)
{
    const int *constants = pass->stage.constants;
    design d = {.planes = pass->stage.outputs,
                .patch = constants[NLMEANS_PATCH],
                .search = constants[NLMEANS_SEARCH],
                .frames = constants[NLMEANS_FRAMES],
                .exact = can_be_exact(pass),
                .mutual = constants[NLMEANS_FRAMES] == 1,
                .slack = 12,
                .cost = INFINITY};
    const design best = cheapest(card, d);
    d.slack = 0;
    return isinf(best.cost) ? cheapest(card, d) : best;
}

static void patch_source(const pxf_card *card, const pxf_pass *pass, pxf_text *source)
{
    const design d = choose_design(card, pass);
    if (isinf(d.cost))
        return; /* patch_run() says why */
    const struct {
        const char *name;
        int value;
    } constants[] = {
        {"PLANES", d.planes}, {"PATCH", d.patch},       {"SEARCH", d.search},         {"FRAMES", d.frames},
        {"EXACT", d.exact},   {"COLUMNS", d.columns},   {"GROUP", d.group},           {"DEPTH", d.depth},
        {"LAYERS", d.layers}, {"WARPS", d.warps},       {"BLOCKS", d.blocks},         {"ROW", d.row},
        {"SLACK", d.slack},   {"FETCHERS", d.fetchers}, {"COLLECTORS", d.collectors},
    };
    pxf_cuda_print_channels(pass, source);
    for (int i = 0; i < PXF_COUNT(constants); i++)
        pxf_cuda_print_constant(source, constants[i].name, constants[i].value);
    pxf_text_add(source, pxf_source_filters_nlmeans_h);
    pxf_text_add(source, pxf_source_cuda_patch_h);
    pxf_text_add(source, pxf_source_cuda_patch_cuh);
    pxf_text_print(source, "static_assert(FLOATS * sizeof(float) == %d);\n", d.shared_bytes);
}

/* Tiles run in waves that fill the card, and each has rows to work through before its first. */
static int choose_tile_height(const pxf_card *card, const design *d, int across, int height)
{
    const int wave = card->multiprocessors * d->blocks,
              lead = d->patch / 2 + (d->mutual ? d->search / 2 : 0) + 2;
    const int fewest = (int)PXF_DIVIDE_UP((int64_t)across * PXF_DIVIDE_UP(height, MAX_TILE_HEIGHT), wave);
    int best = MIN_TILE_HEIGHT;
    int64_t least = INT64_MAX;
    for (int waves = fewest; waves < fewest + 6; waves++) {
        int64_t down = (int64_t)waves * wave / across;
        int rows = (int)PXF_MAX(PXF_DIVIDE_UP(height, down), MIN_TILE_HEIGHT);
        int64_t steps = (int64_t)waves * (rows + lead);
        if (steps < least)
            least = steps, best = rows;
    }
    return best;
}

/* The kernel works on codes if it is exact, and else on values times the gain. */
static void bind_channels(const design *d, const pxf_pass *pass, const pxf_work *work,
                          pxf_patch_launch *launch)
{
    const float h = pass->stage.params[0], level = 255 * pass->in[0].scale;
    const float gain = nlmeans_gain(h, d->patch, d->planes);
    launch->rate = d->exact ? nlmeans_rate(h, d->patch, d->planes) * level * level : NLMEANS_BOUNDED_RATE;
    for (int i = 0; i < d->frames * d->planes; i++) {
        const pxf_channel *in =
            &pass->in[i % pass->stage.inputs]; /* a frame that is missing is still fetched */
        launch->in[i] = pxf_cuda_reader(in, &work->buffers[in->buffer]);
        launch->in[i].scale *= gain;
        launch->in[i].bias *= gain;
    }
    for (int p = 0; p < d->planes; p++) {
        pxf_cuda_channel *out = &launch->out[p];
        *out = pxf_cuda_writer(&pass->out[p], &work->buffers[pass->out[p].buffer]);
        out->bias += d->exact ? pass->in[p].bias * out->scale : 0;
        out->scale *= d->exact ? pass->in[p].scale : 1 / gain;
    }
}

static pxf_status patch_run(pxf_device *device, pxf_program *program, const pxf_pass *pass,
                            const pxf_work *work)
{
    const pxf_card *card = pxf_cuda_card(device);
    const design d = choose_design(card, pass);
    const int width = pass->stage.width, height = pass->stage.height;
    if (isinf(d.cost) || d.tile_width < 1)
        return pxf_fail(PXF_ERROR_LIMIT,
                        "nlmeans: this card has too little shared memory for patch=%d, search=%d", d.patch,
                        d.search);

    pxf_patch_launch argument = {.frames = pass->stage.inputs / d.planes,
                                 .across = PXF_DIVIDE_UP(width, d.tile_width)};
    argument.tile_width = PXF_DIVIDE_UP(width, argument.across);
    argument.tile_height = choose_tile_height(card, &d, argument.across, height);
    bind_channels(&d, pass, work, &argument);
    pxf_block partial = {0};
    if (d.rounds > 1)
        PXF_TRY(
            pxf_pool_take(&device->context->pool, sizeof(float) * (d.planes + 1) * width * height, &partial));
    argument.partial = partial.data;

    pxf_program_launch launch = {
        .grid = {(unsigned)argument.across * PXF_DIVIDE_UP(height, argument.tile_height)},
        .block = {32 * d.warps},
        .shared_bytes = d.shared_bytes,
        .argument = &argument};
    pxf_status status = pxf_cuda_launch_named(device, program, "patch_search", &launch);
    pxf_pool_give(&device->context->pool, &partial);
    return status;
}

const pxf_cuda_schedule pxf_cuda_patch_schedule = {patch_source, patch_run};
