/* Random chains give the same result fused, cut anywhere, and on each device as on the CPU.
 *
 * PIXFUSE_TEST_SEED is the first round and PIXFUSE_TEST_ROUNDS their number; a round depends on its own
 * number alone. A failing chain is printed without the stages that it does not need to fail. */
#include "draw.h"

#include "core/context.h"
#include "core/device.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FUSED = -1, EVERYWHERE = -2, NUDGES = 24 };

/* The device's own rule, with one more cut: at the planner's `extra`th question, or everywhere. */
static struct {
    const pxf_device_ops *own;
    int extra, asked;
} cutter;

static const char *cut_more(const struct pxf_stage *stage, const struct pxf_reach *reach)
{
    const char *reason = cutter.own->why_cut(stage, reach);
    if (!reason && (cutter.asked++ == cutter.extra || cutter.extra == EVERYWHERE))
        return "the test cuts here";
    return reason;
}

typedef struct trial {
    pxf_context *device, *cpu;
    drawing chain;
    picture inputs[2];
    char finding[1024];
} trial;

/* Leaves the result empty, and the reason in `finding`, if the chain fails to run. */
static picture run_cut(trial *t, pxf_context *context, const char *before, int extra)
{
    char text[CHAIN_TEXT];
    pxf_chain chain;
    pxf_image_desc desc;
    drawing_text(&t->chain, before, text);
    OK(pxf_chain_create(context, text, &chain));
    OK(pxf_chain_output(context, chain, t->chain.inputs, 2, &desc));
    picture result = picture_create(&desc);
    pxf_image images[3] = {picture_wrap(context, &t->inputs[0]), picture_wrap(context, &t->inputs[1]),
                           picture_wrap(context, &result)};

    pxf_device_ops ops = *(cutter.own = context->device->ops);
    ops.why_cut = cut_more;
    cutter.extra = extra;
    cutter.asked = 0;
    context->device->ops = &ops;
    pxf_status status = pxf_chain_run_with(context, chain, images, 2, &images[2]);
    context->device->ops = cutter.own;

    if (status != PXF_OK || !picture_guards_hold(&result)) {
        snprintf(t->finding, sizeof t->finding, "%s", status ? pxf_error_message() : "it wrote past a row");
        picture_free(&result);
    }
    for (int i = 0; i < 3; i++)
        pxf_image_destroy(context, images[i]);
    pxf_chain_destroy(context, chain);
    return result;
}

/* Colour under next to no alpha is rounding noise divided by rounding noise. */
static bool is_invisible(const picture *image, int c, int x, int y)
{
    int last = image->channels - 1;
    return image->format->alpha && c < last && picture_get(image, last, x, y) < 0.004 * picture_white(image);
}

/* Whether every sample is as close to `wanted` as the devices promise, or as one of the nudged results is. */
static bool is_close(trial *t, const picture *got, const picture *wanted, const picture *nudged, int count)
{
    int wrong = 0, first[3] = {0};
    for (int c = 0; c < got->channels; c++)
        for (int y = 0; y < picture_height(got, c); y++)
            for (int x = 0; x < picture_width(got, c); x++) {
                double value = picture_get(wanted, c, x, y), off = fabs(picture_get(got, c, x, y) - value);
                double allowed = picture_tolerance(got) * fmax(1, fabs(value) / picture_white(got));
                bool close = off <= allowed || is_invisible(wanted, c, x, y);
                for (int i = 0; i < count && !close; i++)
                    close = off <= allowed + 1.5 * fabs(picture_get(&nudged[i], c, x, y) - value);
                if (!close && !wrong++)
                    memcpy(first, (int[]){c, x, y}, sizeof first);
            }
    snprintf(
        t->finding, sizeof t->finding, "%d samples of %s:%dx%d differ; channel %d at (%d, %d) is %g, not %g",
        wrong, got->format->name, got->desc.width, got->desc.height, first[0], first[1], first[2],
        picture_get(got, first[0], first[1], first[2]), picture_get(wanted, first[0], first[1], first[2]));
    return wrong == 0;
}

/* Rounding may tip a tie at a threshold, or grow on a steep curve. So does a trace of noise before each
 * stage, at the same samples, which is how those are told from faults. */
static bool is_close_but_for_ties(trial *t, const picture *got, const picture *wanted)
{
    picture nudged[NUDGES];
    for (int i = 0; i < NUDGES; i++) {
        char nudge[64];
        snprintf(nudge, sizeof nudge, "noise(0.001, %d) | ", i);
        nudged[i] = run_cut(t, t->cpu, nudge, FUSED);
        assert_non_null(nudged[i].format);
    }
    bool close = is_close(t, got, wanted, nudged, NUDGES);
    for (int i = 0; i < NUDGES; i++)
        picture_free(&nudged[i]);
    return close;
}

static bool agrees(trial *t, int extra)
{
    picture wanted = run_cut(t, t->cpu, "", FUSED), got = {0};
    if (wanted.format)
        got = run_cut(t, t->device, "", extra);
    bool close =
        got.format && (is_close(t, &got, &wanted, NULL, 0) || is_close_but_for_ties(t, &got, &wanted));
    picture_free(&wanted);
    picture_free(&got);
    return close;
}

static void report(trial *t, int round, int extra)
{
    for (int i = t->chain.count - 1; i >= 0 && t->chain.count > 1; i--) {
        trial shorter = *t;
        pxf_image_desc unused;
        shorter.chain.count--;
        memmove(shorter.chain.stages[i], shorter.chain.stages + i + 1,
                (size_t)(shorter.chain.count - i) * STAGE_TEXT);
        if (drawing_fits(t->cpu, &shorter.chain, &unused) && !agrees(&shorter, extra))
            *t = shorter;
    }
    print_error("Round %d on %s, %s: ", round, test_device(), extra == FUSED ? "fused" : "cut");
    drawing_print(&t->chain);
    print_error("    %s\n", t->finding);
}

/* Each plan is a compile on the other devices, so only the CPU tries every single cut. */
static bool play_round(trial *t, int round, const pxf_filter_info *first)
{
    bool on_cpu = strcmp(test_device(), "cpu") == 0;
    uint64_t seed = (uint64_t)round * 0x9e3779b97f4a7c15U;
    t->chain = draw_chain(t->cpu, &seed, first, MOST_DRAWN, true);
    for (int i = 0; i < 2; i++)
        t->inputs[i] = picture_random(&t->chain.inputs[i], 12, seed + (uint64_t)i);

    int extra = FUSED;
    bool right = agrees(t, extra);
    int places = cutter.asked, small = t->chain.inputs->width * t->chain.inputs->height < 4000;
    if (right && (on_cpu || round % 4 == 0))
        right = agrees(t, extra = EVERYWHERE);
    for (int place = 0; right && on_cpu && place < places; place += small ? 1 + places / 40 : 1 + places / 3)
        right = agrees(t, extra = place);
    if (!right)
        report(t, round, extra);
    picture_free(&t->inputs[0]);
    picture_free(&t->inputs[1]);
    return right;
}

static void random_chains_agree(void **state)
{
    int usual = test_emulated() ? 8 : strcmp(test_device(), "cpu") ? 60 : 600;
    int start = setting_or("PIXFUSE_TEST_SEED", 0), rounds = setting_or("PIXFUSE_TEST_ROUNDS", usual);
    int filters = 0, failures = 0;
    trial t = {.device = *state};
    if (test_emulated()) /* which then checks every access of the generated kernels */
        OK(pxf_context_create(&(pxf_context_options){.device = "emulate", .check = true}, &t.device));
    OK(pxf_context_create(&(pxf_context_options){.device = "cpu", .threads = 1}, &t.cpu));
    while (pxf_filter_get(NULL, ++filters))
        continue;
    for (int round = start; round < start + rounds && failures < 20; round++)
        failures += !play_round(&t, round, pxf_filter_get(NULL, round % filters));
    pxf_context_destroy(t.cpu);
    pxf_context_destroy(t.device == *state ? NULL : t.device);
    assert_int_equal(failures, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_chains_agree)};
    return RUN_ON_DEVICES(tests, argc, argv);
}
