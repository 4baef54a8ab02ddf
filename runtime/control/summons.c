#include "summons.h"

#include "lib/base/guest.h"
#include "runtime/core/handlers.h"
#include "runtime/core/settings.h"
#include "runtime/time/sampler.h"

static bool interrupts(int signal, int64_t restart)
{
    struct kernel_action action;

    return change_action(signal, NULL, &action) && (uintptr_t)action.handler > (uintptr_t)SIG_IGN &&
           (restart == ERESTARTNOHAND || (restart == ERESTARTSYS && !(action.flags & SA_RESTART)));
}

void summons_honour_signals(struct arctally_summons *summons)
{
    enum { RAX = 0, SYSCALL_SIZE = 2, LAST_SIGNAL = 64 };
    uint64_t pending = 0;

    /* Any handler's return makes the kernel forget how to restart such a call. */
    if (summons->restart == ERESTART_RESTARTBLOCK)
        sampler_hold_timer();
    SYSCALL(rt_sigpending, &pending, sizeof pending);
    for (int signal = 1; signal <= LAST_SIGNAL; signal++)
        if ((pending & ~summons->signal_mask & signal_bit(signal)) && signal != settings.signal &&
            interrupts(signal, summons->restart)) {
            summons->registers[RAX] = (uint64_t)-EINTR;
            summons->rip += SYSCALL_SIZE;
            return;
        }
}
