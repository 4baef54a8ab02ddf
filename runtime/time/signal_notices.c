#include "signal_notices.h"

#include "runtime/core/lanes.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/core/thread.h"
#include "sampler.h"
#include "sampler_memory.h"
#include "ticks.h"

void sampler_before_action(int signal)
{
    if (!sampler_is_running())
        return;
    signal_stacks_restore_action(signal);
    if (signal == settings.signal && is_own_process())
        sampler_yield_signal();
}

void sampler_after_action(int signal)
{
    if (!sampler_is_running() || !is_own_process())
        return;
    if (signal != settings.signal) {
        uint64_t mask = block_signals();
        signal_stacks_survey(signal);
        if (thread.sampler_memory)
            fit_own_stack();
        restore_signals(mask);
    } else {
        sampler_reclaim_signal();
    }
}

void sampler_before_stack_change(void)
{
    const struct sampler_memory *memory = thread.sampler_memory;
    uint64_t ours = sampler_is_running() ? signal_bit(settings.signal) : 0;
    uint64_t previous = ours;

    if (!ours || !memory || !is_own_process())
        return;
    SYSCALL(rt_sigprocmask, SIG_BLOCK, &ours, &previous, sizeof ours);
    thread.held_signal |= ours & ~previous;
    signal_stack_withdraw(memory->signal_stack);
}

void sampler_after_stack_change(void)
{
    uint64_t mask = block_signals() & ~thread.held_signal;
    uint64_t ours = sampler_is_running() ? signal_bit(settings.signal) : 0;

    thread.held_signal = 0;
    if (ours && thread.sampler_memory && is_own_process()) {
        if (!fit_own_stack()) {
            give_up_on_thread(thread.lane);
            SYSCALL(rt_sigtimedwait, &ours, NULL, &(struct timespec){0}, sizeof ours);
        } else if (thread.lane->timer == NO_TIMER) {
            sampler_start_thread(thread.lane);
        }
    }
    restore_signals(mask);
}
