/* Turns a kernel's segmentation fault into a fault of its launch.
 *
 * Signals belong to the program, so the handler is there only during a launch, and only if the program has
 * none of its own. It has then nothing to remember: any other fault gets the default action, as it would
 * have. */
#include "emulate/emulator.h"

#include <signal.h>
#include <ucontext.h>

static _Thread_local pxf_emu_worker *guarded;

static const char *faulting_instruction(const ucontext_t *machine)
{
#if defined(__x86_64__)
    return (const char *)machine->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return (const char *)machine->uc_mcontext.pc;
#else
    return (void)machine, NULL;
#endif
}

PXF_EMU_SUSPENDS static void handle_fault(int number, siginfo_t *details, void *machine)
{
    if (!guarded || details->si_code <= 0) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    pxf_emu_describe_crash(guarded, details->si_code == SI_KERNEL ? NULL : &details->si_addr,
                           faulting_instruction(machine));
    pxf_emu_abandon(guarded);
}

bool pxf_emu_guard_install(void)
{
    const struct sigaction ours = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO | SA_NODEFER};
    struct sigaction before;
    return sigaction(SIGSEGV, NULL, &before) == 0 && before.sa_handler == SIG_DFL &&
           sigaction(SIGSEGV, &ours, NULL) == 0;
}

void pxf_emu_guard_remove(void)
{
    struct sigaction now;
    if (sigaction(SIGSEGV, NULL, &now) == 0 && now.sa_sigaction == handle_fault)
        signal(SIGSEGV, SIG_DFL);
}

void pxf_emu_guard_worker(pxf_emu_worker *worker)
{
    guarded = worker;
}
