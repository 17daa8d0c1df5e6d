/* denoise on CUDA: its source, and its launches. */
#include "filters/denoise.h"

#include "core/context.h"
#include "cuda/denoise_arguments.h"

#include <limits.h>

extern const char pxf_source_filters_denoise_job_h[], pxf_source_filters_denoise_sample_h[],
    pxf_source_filters_denoise_block_weights_h[], pxf_source_filters_denoise_block_h[],
    pxf_source_filters_denoise_estimate_weights_h[], pxf_source_filters_denoise_estimate_h[],
    pxf_source_filters_denoise_motion_h[], pxf_source_cuda_denoise_arguments_h[],
    pxf_source_cuda_denoise_pictures_cuh[], pxf_source_cuda_denoise_planes_cuh[];

static void print_source(const pxf_card *card, const pxf_pass *pass, pxf_text *source)
{
    const char *const parts[] = {
        pxf_source_filters_denoise_job_h,
        pxf_source_filters_denoise_sample_h,
        pxf_source_filters_denoise_block_weights_h,
        pxf_source_filters_denoise_block_h,
        pxf_source_filters_denoise_estimate_weights_h,
        pxf_source_filters_denoise_estimate_h,
        pxf_source_filters_denoise_motion_h,
        pxf_source_cuda_denoise_arguments_h,
        pxf_source_cuda_denoise_pictures_cuh,
        pxf_source_cuda_denoise_planes_cuh,
    };
    denoise_job job;
    (void)card;
    pxf_denoise_describe(pass, &job);
    pxf_cuda_print_channels(pass, source);
    pxf_cuda_print_constant(source, "RGB", job.rgb);
    pxf_cuda_print_constant(source, "COLORS", job.colors);
    pxf_text_print(source, "#define MOVING %d\n", pass->stage.inputs > pass->stage.outputs);
    for (int i = 0; i < PXF_COUNT(parts); i++)
        pxf_text_add(source, parts[i]);
}

/* Numbers the tiles of every plane, and returns how many there are. */
static int number_tiles(denoise_arguments *arguments)
{
    int tiles = 0;
    for (int i = 0; i < DENOISE_PLANES; i++) {
        const denoise_plane *plane = &arguments->job.plane[i];
        arguments->first_tile[i] = tiles;
        tiles += pxf_denoise_pieces(plane->width, DENOISE_STRIP) *
                 pxf_denoise_pieces(plane->height, 8 * arguments->bands);
    }
    return tiles;
}

/* Each tile filters one band more than it makes, and tiles run in waves that fill the card. */
static int choose_tiles(const pxf_card *card, denoise_arguments *arguments)
{
    int best = 1;
    long long least = LLONG_MAX;
    for (arguments->bands = 1; arguments->bands <= DENOISE_MOST_BANDS; arguments->bands++) {
        const int waves =
            pxf_denoise_pieces(number_tiles(arguments), card->multiprocessors * DENOISE_RESIDENT);
        const long long time = (long long)waves * (2 * arguments->bands + 3);
        if (time < least) {
            least = time;
            best = arguments->bands;
        }
    }
    arguments->bands = best;
    return number_tiles(arguments);
}

typedef struct launcher {
    pxf_device *device;
    pxf_program *program;
    const pxf_pass *pass;
    const pxf_work *work;
    denoise_arguments planes;
} launcher;

static pxf_status launch(const launcher *self, const char *name, void *argument, long long across, int down,
                         int threads)
{
    const pxf_program_launch shape = {.grid = {across, down}, .block = {threads}, .argument = argument};
    return pxf_cuda_launch_named(self->device, self->program, name, &shape);
}

static denoise_pictures pictures_of(const launcher *self, int frame)
{
    denoise_pictures pictures = {.job = self->planes.job, .frame = frame};
    for (int c = 0; c < pictures.job.colors; c++) {
        const pxf_channel *in = &self->pass->in[frame * pictures.job.colors + c], *out = &self->pass->out[c];
        pictures.in[c] = pxf_cuda_reader(in, &self->work->buffers[in->buffer]);
        pictures.out[c] = pxf_cuda_writer(out, &self->work->buffers[out->buffer]);
    }
    return pictures;
}

static pxf_status launch_columns(const launcher *self, const char *name, int frame)
{
    denoise_pictures pictures = pictures_of(self, frame);
    const denoise_job *job = &pictures.job;
    const long long blocks = (long long)pxf_denoise_pieces(job->plane[0].width, DENOISE_THREADS) *
                             pxf_denoise_pieces(job->plane[0].height, 4 * DENOISE_RUN);
    return launch(self, name, &pictures, blocks, job->rgb ? 1 : job->colors, DENOISE_THREADS);
}

static pxf_status launch_all(launcher *self)
{
    denoise_arguments *planes = &self->planes;
    const denoise_job *job = &planes->job;
    if (job->sigma < 0) {
        denoise_pictures pictures = pictures_of(self, 0);
        PXF_TRY(launch(self, "survey", &pictures, DENOISE_PROBES / DENOISE_SURVEYED, job->colors,
                       8 * DENOISE_SURVEYED));
        PXF_TRY(launch(self, "fit", planes, DENOISE_KNOTS, job->colors, DENOISE_FIT_THREADS));
    }
    PXF_TRY(launch(self, "settle", planes, 1, 1, DENOISE_SETTLE_THREADS));
    for (int frame = 0; frame < job->frames; frame++)
        PXF_TRY(launch_columns(self, "prepare", frame));
    if (job->frames > 1) {
        const long long patches = (long long)job->patch_columns * job->patch_rows;
        const int patches_a_block = DENOISE_THREADS / 16;
        PXF_TRY(launch(self, "track", planes, patches, job->frames - 1, DENOISE_TRACK_THREADS));
        PXF_TRY(launch(self, "merge", planes, patches / patches_a_block + 1, job->colors, DENOISE_THREADS));
    }
    const int tiles = choose_tiles(pxf_cuda_card(self->device), planes);
    PXF_TRY(launch(self, "filter", planes, tiles, 1, DENOISE_THREADS));
    return launch_columns(self, "finish", 0);
}

static pxf_status run(pxf_device *device, pxf_program *program, const pxf_pass *pass, const pxf_work *work)
{
    launcher self = {.device = device, .program = program, .pass = pass, .work = work};
    pxf_block scratch;
    PXF_TRY(pxf_pool_take(&device->context->pool, pxf_denoise_describe(pass, &self.planes.job), &scratch));
    pxf_denoise_place(&self.planes.job, scratch.data, work->state);
    const pxf_status status = launch_all(&self);
    pxf_pool_give(&device->context->pool, &scratch);
    return status;
}

const pxf_cuda_schedule pxf_cuda_transform_schedule = {print_source, run};
