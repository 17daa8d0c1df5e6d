/* The checks of a kernel's memory accesses, and the heap that kernels allocate from. */
#include "emulate/emulator.h"
#include "emulate/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    HEAP_LIMIT = 8 << 20, /* as on a GPU, by default */
    NEAR = 1 << 26,       /* an access further than this from a buffer is not blamed on it */
};

/* Memory that a report can name. */
typedef struct buffer {
    const char *start;
    size_t bytes;
    const char *kind, *name;
} buffer;

static bool holds(const void *start, size_t size, const void *address, size_t bytes)
{
    const size_t offset = (uintptr_t)address - (uintptr_t)start;
    return offset <= size && bytes <= size - offset;
}

static const char *symbol_start(const pxf_emu_worker *worker, const pxf_emu_symbol *symbol)
{
    return (const char *)((symbol->shared ? (uintptr_t)worker->shared : 0) + symbol->place);
}

static pxf_emu_range *recent_range(pxf_emu_worker *worker, const void *address)
{
    const uintptr_t page = (uintptr_t)address >> 12;
    return &worker->recent[(page ^ page >> 4) %
                           PXF_COUNT(worker->recent)]; /* shared arrays are 16 pages apart */
}

/* Whether the range holds the access. If so, it is tried first for others in the same page. */
static bool allows(pxf_emu_worker *worker, const void *start, size_t size, const void *address, size_t bytes)
{
    if (!holds(start, size, address, bytes))
        return false;
    *recent_range(worker, address) = (pxf_emu_range){start, size};
    return true;
}

static bool in_regions(pxf_emu_worker *worker, const void *address, size_t bytes)
{
    const pxf_emulator *emulator = worker->launch->emulator;
    for (int i = emulator->region_count - 1; i >= 0; i--)
        if (allows(worker, emulator->regions[i].start, emulator->regions[i].bytes, address, bytes))
            return true;
    return false;
}

static bool in_module(pxf_emu_worker *worker, const void *address, size_t bytes, bool write)
{
    const pxf_emu_loaded *module = worker->launch->function->module;
    for (const pxf_emu_symbol *symbol = module->symbols; symbol < module->symbols + module->symbol_count;
         symbol++) {
        const char *start = symbol_start(worker, symbol);
        if (symbol->read_only ? !write && holds(start, symbol->bytes, address, bytes)
                              : allows(worker, start, symbol->bytes, address, bytes))
            return true;
    }
    return allows(worker, worker->shared, worker->launch->shared_bytes, address, bytes);
}

/* What the device headers read: the block, the arguments and the textures. */
static bool in_emulator(pxf_emu_worker *worker, const void *address, size_t bytes)
{
    const struct pxf_emu_block *block = &worker->block;
    return allows(worker, worker, sizeof *worker, address, bytes) ||
           allows(worker, block->arguments, worker->launch->argument_bytes, address, bytes) ||
           allows(worker, block->textures, block->texture_count * sizeof *block->textures, address, bytes);
}

static bool in_heap(pxf_emulator *emulator, const void *address, size_t bytes)
{
    bool found = false;
    pxf_mutex_lock(&emulator->heap_lock);
    for (int i = emulator->heap_count - 1; i >= 0 && !found; i--)
        found = holds(emulator->heap[i].start, emulator->heap[i].bytes, address, bytes);
    pxf_mutex_unlock(&emulator->heap_lock);
    return found;
}

static size_t distance(buffer from, const char *address)
{
    const uintptr_t at = (uintptr_t)address, start = (uintptr_t)from.start;
    return at < start ? start - at : at - start < from.bytes ? 0 : at - start - from.bytes + 1;
}

static void offer(buffer *nearest, buffer candidate, const char *address)
{
    if (distance(candidate, address) < (nearest->kind ? distance(*nearest, address) : NEAR))
        *nearest = candidate;
}

/* The name, ending at a comma, of the first parameter that points into the region; or NULL. */
static const char *parameter_for(const pxf_emu_launch *launch, const pxf_emu_region *region)
{
    const struct pxf_emu_export *kernel = launch->function->export;
    const char *name = kernel->parameter_names;
    for (int i = 0; kernel->parameters[i].size && *name; i++, name = strchr(name, ',') + 1)
        if (kernel->parameters[i].size == sizeof(void *) &&
            holds(region->start, region->bytes, *(void **)launch->arguments[i], 1))
            return name;
    return NULL;
}

/* A buffer that the kernel was given is likelier to be meant than a nearer one that it was not. */
static buffer nearest_buffer(const pxf_emu_worker *worker, const char *address)
{
    const pxf_emu_launch *launch = worker->launch;
    const pxf_emu_loaded *module = launch->function->module;
    buffer given = {0}, other = {0};
    for (int i = 0; i < launch->emulator->region_count; i++) {
        const pxf_emu_region *region = &launch->emulator->regions[i];
        const char *name = parameter_for(launch, region);
        offer(name ? &given : &other, (buffer){region->start, region->bytes, "global buffer", name}, address);
    }
    for (const pxf_emu_symbol *symbol = module->symbols; symbol < module->symbols + module->symbol_count;
         symbol++)
        if (symbol->declared)
            offer(&given,
                  (buffer){symbol_start(worker, symbol), symbol->bytes,
                           symbol->shared ? "shared variable" : "variable", symbol->name},
                  address);
    if (module->has_dynamic_shared)
        offer(&given, (buffer){(char *)worker->shared, launch->shared_bytes, "dynamic shared memory", NULL},
              address);
    return given.kind ? given : other;
}

/* Ends a fault's message with where the address lies. */
static void describe_address(pxf_emu_worker *worker, const char *address)
{
    const buffer near = nearest_buffer(worker, address);
    const size_t length = strlen(worker->fault.what), room = sizeof worker->fault.what - length;
    char *end = worker->fault.what + length, name[80] = "";
    if (near.name && *near.name != ',')
        snprintf(name, sizeof name, " '%.*s'", (int)strcspn(near.name, ","), near.name);
    if ((uintptr_t)address < NEAR / 64)
        snprintf(end, room, " through a null pointer");
    else if (!near.kind)
        snprintf(end, room, " at %p, which is near no buffer", (const void *)address);
    else
        snprintf(end, room, " at byte %td of the %s%s, which has %zu bytes",
                 (ptrdiff_t)((uintptr_t)address - (uintptr_t)near.start), near.kind, name, near.bytes);
}

PXF_EMU_SUSPENDS static void check_access(struct pxf_emu_block *block, unsigned thread, const void *address,
                                          size_t bytes, int write, const void *caller)
{
    pxf_emu_worker *worker = (pxf_emu_worker *)block;
    const pxf_emu_range *recent = recent_range(worker, address);
    const char *frame = __builtin_frame_address(0);
    if (holds(recent->start, recent->bytes, address, bytes) || bytes == 0 ||
        holds(frame, pxf_emu_stack_top(worker) - frame, address, bytes) ||
        in_emulator(worker, address, bytes) || in_regions(worker, address, bytes) ||
        in_module(worker, address, bytes, write) || in_heap(worker->launch->emulator, address, bytes))
        return;
    pxf_emu_describe_fault(worker, thread, (struct pxf_emu_site){0}, "out-of-bounds %s of %zu byte%s",
                           write ? "write" : "read", bytes, bytes == 1 ? "" : "s");
    worker->fault.caller = caller;
    describe_address(worker, address);
    pxf_emu_abandon(worker);
}

PXF_EMU_SUSPENDS static void report_misaligned(struct pxf_emu_block *block, unsigned thread,
                                               struct pxf_emu_site site, const void *address,
                                               const char *type)
{
    pxf_emu_worker *worker = (pxf_emu_worker *)block;
    pxf_emu_describe_fault(worker, thread, site, "misaligned access to a %s", type);
    describe_address(worker, address);
    pxf_emu_abandon(worker);
}

void pxf_emu_describe_crash(pxf_emu_worker *worker, void *const *address, const char *instruction)
{
    pxf_emu_describe_fault(worker, PXF_EMU_UNKNOWN_THREAD, (struct pxf_emu_site){0},
                           address ? "illegal access" : "illegal or misaligned access");
    worker->fault.caller = instruction + 1;
    if (address)
        describe_address(worker, *address);
}

static void *allocate(pxf_emulator *emulator, size_t bytes)
{
    char *memory = bytes <= HEAP_LIMIT - emulator->heap_bytes ? malloc(PXF_MAX(bytes, 1)) : NULL;
    pxf_emu_region *region = memory ? PXF_APPEND(emulator->heap, emulator->heap_count) : NULL;
    if (!region) {
        free(memory);
        return NULL;
    }
    *region = (pxf_emu_region){.start = memory, .bytes = bytes};
    emulator->heap_bytes += bytes;
    return memory;
}

static bool release(pxf_emulator *emulator, void *memory)
{
    for (int i = emulator->heap_count - 1; i >= 0; i--) {
        if (emulator->heap[i].start == memory) {
            emulator->heap_bytes -= emulator->heap[i].bytes;
            emulator->heap[i] = emulator->heap[--emulator->heap_count];
            free(memory);
            return true;
        }
    }
    return false;
}

PXF_EMU_SUSPENDS static void *use_heap(struct pxf_emu_block *block, unsigned thread, void *memory,
                                       size_t bytes)
{
    pxf_emu_worker *worker = (pxf_emu_worker *)block;
    pxf_emulator *emulator = worker->launch->emulator;
    pxf_mutex_lock(&emulator->heap_lock);
    void *allocated = memory ? NULL : allocate(emulator, bytes);
    const bool valid = !memory || release(emulator, memory);
    pxf_mutex_unlock(&emulator->heap_lock);
    if (!valid)
        block->fault(block, thread, (struct pxf_emu_site){0}, "free()",
                     "was given memory that no kernel allocated");
    return allocated;
}

void pxf_emu_offer_memory_services(struct pxf_emu_block *block)
{
    block->access = check_access;
    block->misaligned = report_misaligned;
    block->heap = use_heap;
}

/* addr2line comes with the linker. It lists inlined calls from the inside out. */
void pxf_emu_locate(const pxf_emu_loaded *module, const void *caller, pxf_text *place)
{
    pxf_path program;
    char file[48], address[24];
    snprintf(file, sizeof file, "/proc/%d/fd/%d", (int)getpid(), module->object.file);
    snprintf(address, sizeof address, "%tx", (const char *)caller - 1 - module->base);
    const char *const argv[] = {program, "-i", "-e", file, address, NULL};
    pxf_text lines = {0};
    if (pxf_executable_find("addr2line", program) && pxf_spawn(argv, &lines) == PXF_OK && lines.data) {
        for (char *rest, *line = strtok_r(lines.data, "\n", &rest); line && !place->data;
             line = strtok_r(NULL, "\n", &rest)) {
            const char *remark = strstr(line, " (discriminator");
            if (*line != '?' && !strstr(line, "/" PXF_EMU_HEADERS "/"))
                pxf_text_append(place, line, remark ? (size_t)(remark - line) : strlen(line));
        }
    }
    pxf_text_free(&lines);
}
