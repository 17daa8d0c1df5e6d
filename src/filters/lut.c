/* lut: applies a .cube file. */
#include "core/system.h"
#include "filters/cube.h"
#include "filters/filter.h"

#include <string.h>

PXF_FILTER(lut, PXF_RGB, "Applies a 1-D or 3-D look-up table, with tetrahedral interpolation",
           PXF_OPTION(file, TEXT, PXF_REQUIRED, 0, 0, 0, 0, "A .cube file"))

static pxf_status read_file(pxf_literal *argument)
{
    pxf_text text = {0};
    pxf_status status = pxf_file_read_text(argument->text, (size_t)1 << 30, &text);
    if (status == PXF_OK)
        status = pxf_cube_parse(argument->text, text.data, &argument->list, &argument->count);
    pxf_text_free(&text);
    return status;
}

static pxf_status build(const pxf_call *call, pxf_frame *frame)
{
    const float *triples = call->arguments->list + PXF_CUBE_HEADER;
    pxf_cube_table tables[2];
    memcpy(tables, call->arguments->list, sizeof tables);
    pxf_frame_to_rgb(call->graph, frame);
    for (int t = 0; t < 2; t++) {
        int size = (int)tables[t].size;
        if (!size)
            continue;
        pxf_stage stage = {.shape = PXF_SHAPE_POINT,
                           .formula = t ? &pxf_formula_cube : &pxf_formula_curves,
                           .params = {tables[t].size},
                           .table_size = 3 * (t ? size * size * size : size)};
        for (int c = 0; c < 3; c++) {
            stage.params[1 + c] = tables[t].low[c];
            stage.params[4 + c] = (tables[t].size - 1) / (tables[t].high[c] - tables[t].low[c]);
        }
        stage.table = pxf_graph_table(call->graph, (size_t)stage.table_size);
        if (stage.table)
            memcpy(stage.table, triples, (size_t)stage.table_size * sizeof *triples);
        pxf_frame_point(call->graph, frame, 1, &stage);
        triples += stage.table_size;
    }
    return PXF_OK;
}

PXF_DEFINE_FILTER(lut, .build = build, .read = read_file);
