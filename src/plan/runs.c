/* See runs.h. */
#include "plan/runs.h"

static bool is_copy(const pxf_channel *in, const pxf_channel *out)
{
    return in->sample == out->sample && in->step == out->step && in->shift == out->shift &&
           in->max == out->max && in->scale == out->scale && in->bias == out->bias;
}

/* Takes the channels left in `*left` that share a pixel with `first`. */
static pxf_run take_run(const pxf_pass *pass, int first, unsigned *left)
{
    const pxf_channel *in = &pass->in[first], *out = &pass->out[first];
    pxf_run run = {.in = in, .channel = {-1, -1, -1, -1}, .direct = true};
    for (int c = 0; c < pass->stage.outputs; c++) {
        int place = pass->in[c].offset - in->offset;
        if (!(*left >> c & 1) || pass->in[c].buffer != in->buffer || pass->in[c].step != in->step ||
            place >= in->step || run.channel[place] >= 0)
            continue;
        *left &= ~(1u << c);
        run.channel[place] = c;
        run.samples = PXF_MAX(run.samples, (in->width - 1) * in->step + place + 1);
        run.direct &= is_copy(&pass->in[c], &pass->out[c]) && pass->out[c].buffer == out->buffer &&
                      pass->out[c].offset - out->offset == place;
    }
    for (int place = 0; place < in->step; place++)
        run.direct &= run.channel[place] >= 0;
    return run;
}

int pxf_pass_runs(const pxf_pass *pass, pxf_run runs[PXF_MAX_CHANNELS])
{
    int count = 0;
    for (unsigned left = (1u << pass->stage.outputs) - 1; left;) {
        int first = -1;
        for (int c = 0; c < pass->stage.outputs; c++)
            if (left >> c & 1 && (first < 0 || pass->in[c].offset < pass->in[first].offset))
                first = c;
        runs[count++] = take_run(pass, first, &left);
    }
    return count;
}
