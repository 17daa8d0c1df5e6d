/* Switching stacks. swapcontext() makes a system call, so x86-64 has its own few instructions. */
#include "emulate/fiber.h"

#ifdef PXF_EMU_UCONTEXT

PXF_EMU_SUSPENDS void pxf_emu_fiber_switch(pxf_emu_fiber *from, pxf_emu_fiber *to)
{
    swapcontext(from, to);
}

PXF_EMU_SUSPENDS void pxf_emu_fiber_start(pxf_emu_fiber *from, void *stack, size_t bytes,
                                          void (*body)(void *), void *data)
{
    ucontext_t fresh;
    getcontext(&fresh);
    fresh.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    fresh.uc_link = NULL;
    makecontext(&fresh, (void (*)(void))body, 1, data);
    swapcontext(from, &fresh);
}

#else

#define SUSPEND "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15; mov %rsp, (%rdi);"
#define UNUSED __attribute__((unused))
#define NAKED __attribute__((naked, noinline, no_stack_protector, no_profile_instrument_function))

NAKED PXF_EMU_SUSPENDS void pxf_emu_fiber_switch(UNUSED pxf_emu_fiber *from, UNUSED pxf_emu_fiber *to)
{
    __asm__(SUSPEND "mov (%rsi), %rsp; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

/* The null return address ends a debugger's backtrace. */
NAKED PXF_EMU_SUSPENDS void pxf_emu_fiber_start(UNUSED pxf_emu_fiber *from, UNUSED void *stack,
                                                UNUSED size_t bytes, UNUSED void (*body)(void *),
                                                UNUSED void *data)
{
    __asm__(SUSPEND "lea (%rsi,%rdx), %rsp; mov %r8, %rdi; xor %ebp, %ebp; push %rbp; jmp *%rcx");
}

#endif
