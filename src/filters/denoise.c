/* denoise: its declaration, its stage, and the layout of its work. denoise_job.h leads into the mathematics.
 */
#include "filters/filter.h"

#include "filters/denoise.h"

PXF_FILTER(denoise, PXF_PLANES, "Estimates the noise and removes it: the best result with no tuning",
           PXF_NUMBER(strength, 1, 0, 10, "Scales the noise that is assumed; less keeps more grain"),
           PXF_NUMBER(sigma, PXF_AUTO, 0, 255,
                      "Assume white noise of this many 8-bit levels in each channel"),
           PXF_OPTION(frames, INTEGER, 0, 0, PXF_MAX_FRAMES, 0, 1, "Neighbouring frames used, each side"))

enum { STRENGTH, SIGMA };      /* the stage's params */
enum { FAMILY };               /* its constants */
enum { SMALLEST_MOVING = 32 }; /* pixels each way; see denoise_motion.h */

_Static_assert(DENOISE_MOST_FRAMES == 2 * PXF_MAX_FRAMES + 1, "device code cannot see plan.h");

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const denoise_options *options = call->options;
    pxf_frame frames[DENOISE_MOST_FRAMES] = {*frame};
    int count = 1;
    for (int distance = 1; distance <= (int)options->frames; distance++) {
        count += call->neighbour(call, -distance, &frames[count]);
        count += call->neighbour(call, distance, &frames[count]);
    }
    const pxf_stage stage = {
        .shape = PXF_SHAPE_TRANSFORM,
        .constants = {[FAMILY] = frame->space.family},
        .params = {[STRENGTH] = options->strength, [SIGMA] = isnan(options->sigma) ? -1 : options->sigma},
        .state_bytes = sizeof(denoise_state),
    };
    pxf_frame_filter_colors(call->graph, frames, count, &stage);
    *frame = frames[0];
    return PXF_OK;
}

PXF_DEFINE_FILTER(denoise, .build = build);

/* Probes are at least three samples apart, and as evenly spread as the plane's shape allows. */
static void spread_probes(denoise_plane *plane)
{
    const double across = plane->width - 7, down = plane->height - 7;
    if (across < 1 || down < 1)
        return;
    const double step = fmax(3, sqrt(across * down / DENOISE_PROBES));
    plane->probe_columns = (int)fmin(ceil(across / step), DENOISE_PROBES);
    plane->probe_rows = (int)fmin(ceil(down / step), floor((double)DENOISE_PROBES / plane->probe_columns));
}

static void add_plane(denoise_job *job, int index, int width, int height)
{
    denoise_plane *plane = &job->plane[index];
    *plane = (denoise_plane){.width = width,
                             .height = height,
                             .pitch = 16LL * pxf_denoise_pieces(width, 16),
                             .offset = job->set_size};
    job->set_size += plane->pitch * 4 * pxf_denoise_pieces(height, 4);
    if (index < DENOISE_COARSE)
        spread_probes(plane);
}

/* Hands out the next `bytes` of the scratch, which may be NULL while it is being measured. */
static void *take(char *scratch, size_t *used, size_t bytes)
{
    void *start = scratch ? scratch + *used : NULL;
    *used += (bytes + 63) & ~(size_t)63;
    return start;
}

static size_t divide_scratch(denoise_job *job, char *scratch)
{
    const size_t set_bytes = job->set_size * sizeof(float), colors = job->colors;
    const size_t patches = (size_t)job->patch_columns * job->patch_rows;
    size_t used = 0;
    job->sets = job->merged = take(scratch, &used, job->frames * set_bytes);
    job->result = take(scratch, &used, set_bytes);
    if (job->frames > 1) {
        job->merged = take(scratch, &used, set_bytes);
        job->left = take(scratch, &used, job->plane[0].offset * sizeof(float));
        job->motions = take(scratch, &used, (job->frames - 1) * patches * sizeof(denoise_motion));
    }
    job->probes = take(scratch, &used, colors * DENOISE_PROBE_FIELDS * DENOISE_PROBES * sizeof(float));
    job->knots = take(scratch, &used, colors * DENOISE_KNOTS * sizeof(denoise_knot));
    return used;
}

size_t pxf_denoise_describe(const pxf_pass *pass, denoise_job *job)
{
    const pxf_stage *stage = &pass->stage;
    const pxf_channel *in = pass->in, *last = &in[stage->outputs - 1];
    const bool can_move = in->width >= SMALLEST_MOVING && in->height >= SMALLEST_MOVING;
    *job = (denoise_job){.colors = stage->outputs,
                         .rgb = stage->constants[FAMILY] == PXF_FAMILY_RGB,
                         .frames = can_move ? stage->inputs / stage->outputs : 1,
                         .chroma_x = last->width < in->width,
                         .chroma_y = last->height < in->height,
                         .strength = stage->params[STRENGTH],
                         .sigma = stage->params[SIGMA],
                         .patch_columns = pxf_denoise_pieces(in->width, DENOISE_PATCH),
                         .patch_rows = pxf_denoise_pieces(in->height, DENOISE_PATCH)};
    /* The coarse planes come first, so that `left` need hold no more than those. */
    for (int c = 0; c < job->colors; c++)
        add_plane(job, c + DENOISE_COARSE, pxf_denoise_pieces(in[c].width, 4),
                  pxf_denoise_pieces(in[c].height, 4));
    for (int c = 0; c < job->colors; c++) {
        add_plane(job, c, in[c].width, in[c].height);
        job->top[c] = in[c].max ? 255 * ((float)in[c].max * in[c].scale + in[c].bias) : 255;
    }
    return divide_scratch(job, NULL);
}

void pxf_denoise_place(denoise_job *job, void *scratch, void *state)
{
    divide_scratch(job, scratch);
    job->state = state;
}
