/* The loops of the users' formulas: formula.h around their source, compiled by the system's compiler. */
#include "cpu/user.h"

#include "jit/host.h"

#include <stdlib.h>
#include <string.h>

extern const char pxf_source_filters_dialect_h[], pxf_source_plan_axis_h[], pxf_source_filters_sampling_h[],
    pxf_source_cpu_formula_h[], pxf_source_cpu_prelude_h[];

/* The device's list of these only grows, so reading it needs no lock. */
typedef struct pxf_cpu_compiled {
    struct pxf_cpu_compiled *next;
    pxf_text text; /* what follows the library's own source */
    pxf_shared_object object;
    const pxf_cpu_formula *formula;
} compiled;

#define EXPORTED "__attribute__((visibility(\"default\"))) const pxf_cpu_formula pxf_user_formula"

/* The formula, and the one loop that the stage needs. */
static void print_instance(pxf_text *text, const pxf_stage *stage)
{
    const char *name = stage->formula->name;
    pxf_text_add(text, stage->formula->source);
    pxf_text_add(text, "\n#line 1 \"<pixfuse>\"\n");
    if (stage->shape == PXF_SHAPE_SEPARABLE || stage->shape == PXF_SHAPE_GATHER) {
        pxf_text_print(text, "PXF_CPU_%s(%s, " EXPORTED ")\n",
                       stage->shape == PXF_SHAPE_GATHER ? "GATHER" : "SEPARABLE", name);
        return;
    }
    int channels = stage->outputs, colors = channels - stage->alpha;

    if (stage->shape == PXF_SHAPE_POINT)
        pxf_text_print(text, "PXF_CPU_POINT_ROW(%s, %d, %d)\n", name, channels, colors);
    else
        pxf_text_print(text, "PXF_CPU_WINDOW_ROW_OF(%s, %d, %d, %d)\n", name, channels, colors,
                       stage->radius);
    pxf_text_print(text, EXPORTED " = {.row[%d][%d] = %s_row_%d_%d};\n", channels - 1, stage->alpha, name,
                   channels, colors);
}

static pxf_status compile(const pxf_cpu *cpu, compiled *made)
{
    const char *flags[16] = {"-std=c17",
                             "-ffp-contract=off",
                             "-fno-math-errno",
                             "-fno-trapping-math",
                             "-fvisibility=hidden",
                             "-Werror=implicit-function-declaration",
                             "-Wl,--no-as-needed",
                             "-lm"};
    const char **next = flags;
    while (*next)
        next++;
    for (const char *const *flag = cpu->isa->flags; *flag; flag++)
        *next++ = *flag;

    const char *const pieces[] = {"#include <math.h>\n#include <stdbool.h>\n",
                                  pxf_source_cpu_prelude_h,
                                  pxf_source_filters_dialect_h,
                                  pxf_source_plan_axis_h,
                                  pxf_source_filters_sampling_h,
                                  pxf_source_cpu_formula_h,
                                  made->text.data};
    pxf_text source = {0};
    for (int i = 0; i < PXF_COUNT(pieces); i++) {
        pxf_text_add(&source, "#line 1 \"<pixfuse>\"\n");
        pxf_text_add(&source, pieces[i]);
    }
    pxf_status status = pxf_text_status(&source);
    if (status == PXF_OK)
        status = pxf_host_compile(cpu->device.context, source.data, flags, &made->object);
    pxf_text_free(&source);
    PXF_TRY(status);
    made->formula = pxf_library_symbol(made->object.library, "pxf_user_formula");
    return made->formula ? PXF_OK : pxf_fail(PXF_ERROR_COMPILE, "the compiled filter exports nothing");
}

static void free_compiled(compiled *made)
{
    pxf_shared_object_unload(&made->object);
    pxf_text_free(&made->text);
    free(made);
}

static const compiled *find(const pxf_cpu *cpu, const char *text)
{
    const compiled *known = cpu->compiled;
    while (known && strcmp(known->text.data, text) != 0)
        known = known->next;
    return known;
}

pxf_status pxf_cpu_formula_of(pxf_cpu *cpu, const pxf_stage *stage, const pxf_cpu_formula **formula)
{
    if (stage->formula->id >= 0) {
        *formula = cpu->isa->formulas[stage->formula->id];
        return PXF_OK;
    }
    compiled *made = calloc(1, sizeof *made);
    if (!made)
        return pxf_out_of_memory();
    print_instance(&made->text, stage);
    pxf_status status = pxf_text_status(&made->text);
    const compiled *known = status == PXF_OK ? find(cpu, made->text.data) : NULL;
    if (status == PXF_OK && !known)
        status = compile(cpu, made);
    if (status == PXF_OK)
        *formula = (known ? known : made)->formula;
    if (status != PXF_OK || known) {
        free_compiled(made);
        return status;
    }
    while (!atomic_compare_exchange_weak(&cpu->compiled, &made->next, made))
        continue;
    return PXF_OK;
}

void pxf_cpu_unload_formulas(pxf_cpu *cpu)
{
    for (compiled *made = cpu->compiled, *next; made; made = next) {
        next = made->next;
        free_compiled(made);
    }
}
