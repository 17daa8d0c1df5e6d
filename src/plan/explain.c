/* A plan, for people and for programs. */
#include "plan/explain.h"

#include <stdio.h>

typedef struct writer {
    const pxf_plan *plan;
    pxf_text *text;
    bool json;
    int listed;
    size_t read, written;
} writer;

static size_t bytes_of(const pxf_channel *channels, int count)
{
    size_t bytes = 0;
    for (int c = 0; c < count; c++)
        bytes += (size_t)channels[c].width * channels[c].height * pxf_sample_bytes(channels[c].sample);
    return bytes;
}

static void name_access(const pxf_plan *plan, const char *verb, const pxf_channel *channel, char *name,
                        size_t size)
{
    const pxf_view *buffer = &plan->buffers[channel->buffer];
    const pxf_plan_image *image = &plan->images[buffer->image];
    const pxf_format_info *format = pxf_format_describe(image->desc.format);
    char plane[16] = "", time[24] = "";
    if (format->planes > 1)
        snprintf(plane, sizeof plane, ".%d", buffer->plane);
    if (image->time)
        snprintf(time, sizeof time, ", frame %+d", image->time);
    if (image->role == PXF_ROLE_OUTPUT)
        snprintf(name, size, "%s out%s (%s)", verb, plane, format->name);
    else if (image->role == PXF_ROLE_INPUT)
        snprintf(name, size, "%s in%d%s (%s%s)", verb, image->input, plane, format->name, time);
    else
        snprintf(name, size, "%s temp%d%s (%s)", verb, buffer->image, plane, format->name);
}

static void list(writer *w, const char *name, bool starts_line)
{
    if (w->json) {
        pxf_text_add(w->text, w->listed++ ? ", " : "");
        pxf_text_quote_json(w->text, name);
    } else {
        pxf_text_print(w->text, "%s%s", starts_line ? "\n    " : " | ", name);
    }
}

static void list_stage(writer *w, const pxf_stage *stage, bool first)
{
    char name[160];
    if (stage->shape == PXF_SHAPE_LOAD) {
        w->read += bytes_of(stage->channel, stage->outputs);
        name_access(w->plan, "load", stage->channel, name, sizeof name);
    } else if (stage->shape == PXF_SHAPE_STORE) {
        w->written += bytes_of(stage->channel, stage->inputs);
        name_access(w->plan, "store", stage->channel, name, sizeof name);
    } else {
        bool one_axis = stage->shape == PXF_SHAPE_SEPARABLE || stage->shape == PXF_SHAPE_RESAMPLE;
        const char *detail = stage->shape == PXF_SHAPE_AFFINE ? " (matrix)"
                             : !one_axis                      ? ""
                             : stage->axis                    ? " (y)"
                                                              : " (x)";
        snprintf(name, sizeof name, "%s%s", stage->name, detail);
    }
    list(w, name, first);
}

static void list_alone(writer *w, const pxf_pass *pass)
{
    list(w, pass->stage.name, true);
    w->read += bytes_of(pass->in, pass->stage.inputs);
    w->written += bytes_of(pass->out, pass->stage.outputs);
    for (int k = 0; k < pass->external.image_count; k++) {
        pxf_layout layout;
        pxf_image_layout(&w->plan->images[pass->external.images[k]].desc, &layout);
        *(pass->external.writes >> k & 1 ? &w->written : &w->read) += layout.bytes;
    }
}

static void explain_pass(writer w, int index)
{
    const pxf_pass *pass = &w.plan->passes[index];
    const char *reason = pass->reason ? pass->reason : "it writes the output";
    if (w.json)
        pxf_text_print(w.text, "%s\n  {\"stages\": [", index ? "," : "");
    else
        pxf_text_print(w.text, "pass %d", index + 1);
    if (pass->alone)
        list_alone(&w, pass);
    for (int p = 0; p < pass->part_count; p++)
        for (int i = 0; i < pass->parts[p].stage_count; i++)
            list_stage(&w, &pass->parts[p].stages[i], i == 0);
    if (w.json)
        pxf_text_print(w.text, "], \"bytes_read\": %zu, \"bytes_written\": %zu, \"reason\": \"%s\"}", w.read,
                       w.written, reason);
    else
        pxf_text_print(w.text, "\n  reads %zu bytes and writes %zu; ends because %s\n", w.read, w.written,
                       reason);
}

void pxf_plan_explain(const pxf_plan *plan, bool json, pxf_text *text)
{
    const pxf_image_desc *output = &plan->output;
    const char *format = pxf_format_describe(output->format)->name;
    if (json)
        pxf_text_print(text,
                       "{\"output\": {\"format\": \"%s\", \"width\": %d, \"height\": %d}, \"passes\": [",
                       format, output->width, output->height);
    for (int i = 0; i < plan->pass_count; i++)
        explain_pass((writer){.plan = plan, .text = text, .json = json}, i);
    if (json)
        pxf_text_add(text, "\n]}\n");
    else
        pxf_text_print(text, "output: %s %dx%d\n", format, output->width, output->height);
}
