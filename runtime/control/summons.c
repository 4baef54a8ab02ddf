#include "summons.h"

#include "lib/base/guest.h"
#include "runtime/core/handlers.h"
#include "runtime/core/settings.h"
#include "runtime/time/sampler.h"

static bool interrupts(int signal, int64_t restart)
{
    struct kernel_action action;

    return change_action(signal, NULL, &action) && has_handler(&action) &&
           (restart == ERESTARTNOHAND || !(action.flags & SA_RESTART));
}

void summons_honour_signals(struct arctally_summons *summons)
{
    /* Any handler's return makes the kernel forget how to restart such a call. */
    if (summons->restart == ERESTART_RESTARTBLOCK)
        sampler_hold_timer();
    if (summons->restart != ERESTARTNOHAND && summons->restart != ERESTARTSYS)
        return;
    for (int signal = 1; signal <= LAST_SIGNAL; signal++)
        if (!(summons->signal_mask & signal_bit(signal)) && signal != settings.signal &&
            interrupts(signal, summons->restart))
            summons->interrupting |= signal_bit(signal);
}
