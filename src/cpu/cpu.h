/* The CPU back end, and what it offers to schedules. */
#pragma once

#include "core/context.h"
#include "plan/plan.h"

/* Sets context->device. $PIXFUSE_CPU ("base", "avx2" or "avx512") caps the instruction set. */
pxf_status pxf_cpu_open(pxf_context *context);

/* ---- Within src/cpu ---- */

typedef struct pxf_cpu {
    pxf_device device;
    const struct pxf_cpu_isa *isa;
    pxf_block *scratch;                        /* one for each worker */
    struct pxf_cpu_compiled *_Atomic compiled; /* the users' formulas; see user.h */
} pxf_cpu;

/* `scratch` is the worker's own, aligned to 64 bytes, and holds whatever was last left there. */
typedef void pxf_cpu_task(void *data, int64_t index, void *scratch);

/* Runs tasks 0 to count - 1 on the context's threads. They round to nearest and flush denormals to zero. */
pxf_status pxf_cpu_parallel(pxf_cpu *cpu, int64_t count, size_t scratch_bytes, pxf_cpu_task *task,
                            void *data);

/* The same for tasks that are together about `work` taps. If few, they are not worth another thread's waking.
 */
enum { PXF_LEAST_WORK = 200000 };
pxf_status pxf_cpu_share(pxf_cpu *cpu, double work, int64_t count, size_t scratch_bytes, pxf_cpu_task *task,
                         void *data);

static inline int pxf_cpu_threads(const pxf_cpu *cpu)
{
    return pxf_threads_count(cpu->device.context->threads);
}

/* Reads samples [x, x + width) of row y of `count` channels of one size into rows[0..count), as floats.
 * Places outside the channels are mirrored. Neighbouring channels of one buffer are read together, which is
 * faster than one by one. */
void pxf_cpu_read_row(const pxf_cpu *cpu, const pxf_channel *channels, int count, const pxf_binding *buffers,
                      int x, int y, int width, float *const *rows);

/* The reverse, inside the channels. Touches no byte of any other sample. */
void pxf_cpu_write_row(const pxf_cpu *cpu, const pxf_channel *channels, int count, const pxf_binding *buffers,
                       int x, int y, int width, const float *const *rows);

/* How a shape that is alone runs; see alone.h. `prepare` and `discard` are optional. */
typedef struct pxf_cpu_schedule {
    pxf_status (*prepare)(pxf_cpu *cpu, const pxf_pass *pass, void **prepared);
    void (*discard)(pxf_cpu *cpu, void *prepared);
    pxf_status (*run)(pxf_cpu *cpu, const pxf_pass *pass, void *prepared, const pxf_work *work);
} pxf_cpu_schedule;
