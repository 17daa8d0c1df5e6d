/* Stacks that take turns on one thread. */
#pragma once

#include <stddef.h>

#if defined(__x86_64__) && !defined(PXF_EMU_UCONTEXT)
typedef struct pxf_emu_fiber {
    void *stack_pointer;
} pxf_emu_fiber;
#else
#include <ucontext.h>
typedef ucontext_t pxf_emu_fiber;
#define PXF_EMU_UCONTEXT 1
#endif

/* Both suspend the caller in `from`, and return when something switches to it. `body` must not return, and
 * `stack + bytes` must be a multiple of 16. */
void pxf_emu_fiber_switch(pxf_emu_fiber *from, pxf_emu_fiber *to);
void pxf_emu_fiber_start(pxf_emu_fiber *from, void *stack, size_t bytes, void (*body)(void *), void *data);

/* For a function that may be suspended and never resumed: ASan's marks would outlive its frame. */
#define PXF_EMU_SUSPENDS __attribute__((no_sanitize_address))
