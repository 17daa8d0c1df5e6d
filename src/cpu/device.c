/* The CPU as a device: its instruction set, memory and threads. */
#include "cpu/pass.h"
#include "cpu/user.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

/* ---- Threads ---- */

typedef struct round_of_tasks {
    const pxf_cpu *cpu;
    pxf_cpu_task *task;
    void *data;
} round_of_tasks;

/* Weights that have faded to denormals would cost a hundred cycles each on some processors. */
static void run_task(void *data, int64_t index, int worker)
{
    const round_of_tasks *tasks = data;
#if defined(__x86_64__)
    enum { DENORMALS_ARE_ZERO = 0x40 };
    unsigned before = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | DENORMALS_ARE_ZERO);
#endif
    tasks->task(tasks->data, index, tasks->cpu->scratch[worker].data);
#if defined(__x86_64__)
    _mm_setcsr(before);
#endif
}

pxf_status pxf_cpu_parallel(pxf_cpu *cpu, int64_t count, size_t scratch_bytes, pxf_cpu_task *task, void *data)
{
    for (int worker = 0; worker < (count > 1 ? pxf_cpu_threads(cpu) : 1); worker++) {
        pxf_block *scratch = &cpu->scratch[worker];
        if (scratch->bytes >= scratch_bytes)
            continue;
        pxf_aligned_free(scratch->data);
        scratch->data = pxf_aligned_allocate(scratch_bytes);
        scratch->bytes = scratch->data ? scratch_bytes : 0;
        if (!scratch->data)
            return pxf_out_of_memory();
    }
    pxf_threads_divide(cpu->device.context->threads, count, run_task, &(round_of_tasks){cpu, task, data});
    return PXF_OK;
}

typedef struct in_turn {
    pxf_cpu_task *task;
    void *data;
    int64_t count;
} in_turn;

static void run_in_turn(void *data, int64_t index, void *scratch)
{
    const in_turn *tasks = data;
    for (; index < tasks->count; index++)
        tasks->task(tasks->data, index, scratch);
}

pxf_status pxf_cpu_share(pxf_cpu *cpu, double work, int64_t count, size_t scratch_bytes, pxf_cpu_task *task,
                         void *data)
{
    if (work >= 2 * PXF_LEAST_WORK)
        return pxf_cpu_parallel(cpu, count, scratch_bytes, task, data);
    return pxf_cpu_parallel(cpu, 1, scratch_bytes, run_in_turn, &(in_turn){task, data, count});
}

/* ---- Memory ---- */

static pxf_status allocate(pxf_device *device, pxf_memory where, size_t bytes, void **memory)
{
    (void)device, (void)where;
    *memory = pxf_aligned_allocate(bytes);
    return *memory ? PXF_OK : pxf_out_of_memory();
}

static void release(pxf_device *device, pxf_memory where, void *memory)
{
    (void)device, (void)where;
    pxf_aligned_free(memory);
}

static pxf_status copy(pxf_device *device, const pxf_copy *what)
{
    (void)device;
    pxf_copy_on_host(what);
    return PXF_OK;
}

static pxf_status zero(pxf_device *device, void *memory, size_t bytes)
{
    (void)device;
    memset(memory, 0, bytes);
    return PXF_OK;
}

/* ---- Passes ---- */

typedef struct prepared_pass {
    const pxf_cpu_schedule *schedule;
    void *data;
} prepared_pass;

static pxf_status compile(pxf_device *device, const pxf_plan *plan)
{
    const pxf_cpu_formula *formula;
    for (const pxf_pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++)
        for (const pxf_part *part = pass->parts; part < pass->parts + pass->part_count; part++)
            for (const pxf_stage *stage = part->stages; stage < part->stages + part->stage_count; stage++)
                if (stage->formula)
                    PXF_TRY(pxf_cpu_formula_of((pxf_cpu *)device, stage, &formula));
    return PXF_OK;
}

static pxf_status prepare(pxf_device *device, const pxf_plan *plan PXF_UNUSED, const pxf_pass *pass,
                          void **prepared)
{
    pxf_cpu *cpu = (pxf_cpu *)device;
    const pxf_cpu_schedule *schedule = pass->alone ? cpu->isa->alone[pass->stage.shape] : &pxf_cpu_tiles;
    if (!schedule)
        return pxf_fail(PXF_ERROR_DEVICE, "the CPU has no schedule for %s", pass->stage.name);
    prepared_pass *made = calloc(1, sizeof *made);
    if (!made)
        return pxf_out_of_memory();
    made->schedule = schedule;
    pxf_status status = schedule->prepare ? schedule->prepare(cpu, pass, &made->data) : PXF_OK;
    if (status == PXF_OK)
        *prepared = made;
    else
        free(made);
    return status;
}

static void discard(pxf_device *device, void *prepared)
{
    prepared_pass *made = prepared;
    if (made && made->schedule->discard)
        made->schedule->discard((pxf_cpu *)device, made->data);
    free(made);
}

static pxf_status run(pxf_device *device, const pxf_pass *pass, void *prepared, const pxf_work *work)
{
    const prepared_pass *made = prepared;
    return made->schedule->run((pxf_cpu *)device, pass, made->data, work);
}

static pxf_status weigh(pxf_device *device, const pxf_stage *stage, float *weights)
{
    const pxf_cpu_formula *formula;
    PXF_TRY(pxf_cpu_formula_of((pxf_cpu *)device, stage, &formula));
    for (int d = -stage->radius; d <= stage->radius; d++)
        weights[d + stage->radius] = formula->weight(stage->params, (float)d);
    return PXF_OK;
}

/* ---- Measuring ---- */

static pxf_status moments(pxf_device *device, const pxf_measured *views, int count,
                          struct pxf_moments *result)
{
    return ((pxf_cpu *)device)->isa->moments((pxf_cpu *)device, views, count, result);
}

static pxf_status histogram(pxf_device *device, const pxf_tally *tally)
{
    return ((pxf_cpu *)device)->isa->histogram((pxf_cpu *)device, tally);
}

/* ---- The device ---- */

static void destroy(pxf_device *device)
{
    pxf_cpu *cpu = (pxf_cpu *)device;
    for (int worker = 0; worker < pxf_cpu_threads(cpu); worker++)
        pxf_aligned_free(cpu->scratch[worker].data);
    pxf_cpu_unload_formulas(cpu);
    free(cpu);
}

static const pxf_device_ops ops = {.destroy = destroy,
                                   .allocate = allocate,
                                   .release = release,
                                   .copy = copy,
                                   .zero = zero,
                                   .why_cut = pxf_cpu_why_cut,
                                   .compile = compile,
                                   .prepare = prepare,
                                   .discard = discard,
                                   .run = run,
                                   .weigh = weigh,
                                   .moments = moments,
                                   .histogram = histogram};

static pxf_status choose_isa(const pxf_cpu_isa **isa)
{
    const char *cap = getenv("PIXFUSE_CPU");
    cap = cap && *cap ? cap : "avx512";
    int allowed = !strcmp(cap, "base") ? 0 : !strcmp(cap, "avx2") ? 1 : !strcmp(cap, "avx512") ? 2 : -1;
    if (allowed < 0)
        return pxf_fail(PXF_ERROR_ARGUMENT, "PIXFUSE_CPU is '%.40s'; it may be base, avx2 or avx512", cap);
    *isa = &pxf_cpu_isa_base;
#if defined(__x86_64__)
#define HAS __builtin_cpu_supports
    if (!HAS("sse4.2") || !HAS("popcnt"))
        return pxf_fail(PXF_ERROR_DEVICE, "this processor lacks SSE4.2");
    if (allowed < 1 || !HAS("avx2") || !HAS("fma") || !HAS("bmi2"))
        return PXF_OK;
    bool wide = allowed > 1 && HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") && HAS("avx512vl");
    *isa = wide ? &pxf_cpu_isa_avx512 : &pxf_cpu_isa_avx2;
#endif
    return PXF_OK;
}

pxf_status pxf_cpu_open(pxf_context *context)
{
    const pxf_cpu_isa *isa;
    PXF_TRY(choose_isa(&isa));
    int threads = pxf_threads_count(context->threads);
    pxf_cpu *cpu = calloc(1, sizeof *cpu + (size_t)threads * sizeof(pxf_block));
    if (!cpu)
        return pxf_out_of_memory();
    cpu->device = (pxf_device){.ops = &ops, .context = context, .id = "cpu", .host_memory = true};
    snprintf(cpu->device.name, sizeof cpu->device.name, "CPU (%s)", isa->name);
    cpu->isa = isa;
    cpu->scratch = (pxf_block *)(cpu + 1);
    context->device = &cpu->device;
    return PXF_OK;
}
