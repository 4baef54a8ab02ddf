#include "signals.h"

#include "runtime/core/gate.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/core/thread.h"
#include "runtime/lifecycle/thread_starts.h"
#include "runtime/time/events.h"
#include "runtime/time/sampler.h"
#include "runtime/time/sampler_memory.h"
#include "runtime/time/timers.h"

#include <setjmp.h>
#include <sys/single_threaded.h>

/* Runs `function`, unless sampling is being rearranged or this is a child of vfork. */
static void adjust(void (*function)(void *), void *argument)
{
    if (!is_own_process() || !gate_enter())
        return;
    if (sampler_is_running())
        call_with_room(function, argument, false);
    gate_leave();
}

/* No tick may come between the program's change and our answer to it. */
static bool before_signal_stack(struct detour *call, uint64_t *arguments)
{
    if (!process.number || !thread.lane || !thread.lane->sampler_memory)
        return false;
    call->kept[0] = arguments[0] ? block_signals() : 0;
    return true;
}

static void after_signal_stack(struct detour *call, const uint64_t *arguments)
{
    const struct sampler_memory *memory = (const void *)thread.lane->sampler_memory;
    stack_t *old = (stack_t *)arguments[1];

    if (!has_failed(call) && old && memory && is_same_stack(*old, memory->signal_stack)) {
        stack_t own = thread.program_stack;
        *old = (stack_t){own.ss_sp, own.ss_size ? own.ss_flags | old->ss_flags : SS_DISABLE,
                         own.ss_size};
    }
    if (!arguments[0])
        return;
    if (is_own_process() && gate_enter()) {
        fit_own_stack(true);
        gate_leave();
    }
    restore_signals(call->kept[0]);
}

const struct notice signal_stack_notice = {before_signal_stack, after_signal_stack};

static void claim_signal(void *unused)
{
    (void)unused;
    sampler_claim_signal();
}

/* glibc installs its own handler for the reserved signal when it starts its first thread. */
static bool before_thread(struct detour *call, uint64_t *arguments)
{
    (void)call, (void)arguments;
    return sampler_is_running() && settings.signal == RESERVED_SIGNAL && __libc_single_threaded;
}

static void after_thread(struct detour *call, const uint64_t *arguments)
{
    (void)call, (void)arguments;
    adjust(claim_signal, NULL);
}

const struct notice thread_notice = {before_thread, after_thread};

/* The arguments are the thread's function and that one's. */
static bool before_new_thread(struct detour *call, uint64_t *arguments)
{
    call->kept[0] = (uintptr_t)prepare_thread_start(&arguments[0], &arguments[1]);
    call->kept[1] = before_thread(call, arguments);
    return call->kept[0] || call->kept[1];
}

static void after_new_thread(struct detour *call, const uint64_t *arguments)
{
    if ((int)call->result)
        cancel_thread_start((struct thread_start *)call->kept[0]);
    if (call->kept[1])
        after_thread(call, arguments);
}

static bool before_posix_thread(struct detour *call, uint64_t *arguments)
{
    return before_new_thread(call, arguments + 2);
}

static bool before_c_thread(struct detour *call, uint64_t *arguments)
{
    return before_new_thread(call, arguments + 1);
}

const struct notice posix_thread_notice = {before_posix_thread, after_new_thread};
const struct notice c_thread_notice = {before_c_thread, after_new_thread};

static void yield_signal(void *unused)
{
    (void)unused;
    sampler_yield_signal();
}

static void reclaim_signal(void *unused)
{
    (void)unused;
    sampler_reclaim_signal();
}

static bool before_handler(struct detour *call, uint64_t *arguments)
{
    (void)call;
    if (process.number && (int)arguments[0] == SIGIO)
        events_yield_fallback();
    if (!sampler_is_running() || (int)arguments[0] != settings.signal)
        return false;
    if (settings.signal != RESERVED_SIGNAL)
        adjust(yield_signal, NULL);
    return true;
}

/* For the reserved signal this follows glibc's own call, which only a static link shows. */
static void after_handler(struct detour *call, const uint64_t *arguments)
{
    (void)call, (void)arguments;
    adjust(settings.signal == RESERVED_SIGNAL ? claim_signal : reclaim_signal, NULL);
}

const struct notice handler_notice = {before_handler, after_handler};

static bool before_any_action(struct detour *call, uint64_t *arguments, bool may_be_on_stack)
{
    int signal = (int)arguments[0];

    if (!sampler_is_running() || signal < 1 || signal > LAST_SIGNAL)
        return false;
    return before_handler(call, arguments) || may_be_on_stack || is_on_stack_signal(signal);
}

static void survey(void *signal)
{
    signal_stacks_survey((int)(intptr_t)signal);
    if (thread.program_stack.ss_size)
        fit_own_stack(false);
}

/* `old_mask` is in the action that the program has been given back. */
static void after_any_action(struct detour *call, const uint64_t *arguments, uint64_t *old_mask)
{
    int signal = (int)arguments[0];
    bool was_drawing = would_draw_handlers();

    if (signal == settings.signal) {
        after_handler(call, arguments);
        return;
    }
    if (!has_failed(call) && arguments[2] && is_masked_by_us(signal))
        *old_mask &= ~signal_bit(settings.signal);
    if (arguments[1])
        adjust(survey, (void *)(intptr_t)signal);

    const struct sampler_memory *memory = thread.sampler_memory;
    if (!was_drawing && would_draw_handlers() && memory && !thread.program_stack.ss_size)
        signal_stack_withdraw(memory->signal_stack);
}

static bool before_action(struct detour *call, uint64_t *arguments)
{
    const struct sigaction *action = (const void *)arguments[1];
    int signal = (int)arguments[0];

    /* glibc checks the signal before it reads the action. */
    return before_any_action(call, arguments,
                             action && signal >= 1 && signal <= LAST_SIGNAL &&
                                 (action->sa_flags & SA_ONSTACK));
}

static void after_action(struct detour *call, const uint64_t *arguments)
{
    after_any_action(call, arguments,
                     (uint64_t *)(arguments[2] + offsetof(struct sigaction, sa_mask)));
}

const struct notice action_notice = {before_action, after_action};

/* Stands in for `syscall`. The reserved signal's action changes only as far as the program can
   tell, since its default would let the next tick kill. */
static long exchange_reserved_action(long number, int signal, const struct kernel_action *action,
                                     struct kernel_action *old)
{
    struct kernel_action *displaced = sampler_displaced_action();
    struct kernel_action before = *displaced;

    (void)number, (void)signal;
    if (action)
        *displaced = *action;
    if (old)
        *old = before;
    return 0;
}

static bool before_raw_action(struct detour *call, uint64_t *arguments)
{
    if ((int)arguments[0] != RESERVED_SIGNAL)
        return before_any_action(call, arguments, arguments[1] != 0);
    if (sampler_displaced_action() && arguments[3] == sizeof(uint64_t) && is_own_process() &&
        (!arguments[1] || seems_readable(arguments[1])) &&
        (!arguments[2] || seems_readable(arguments[2])))
        call->function = (uintptr_t)exchange_reserved_action;
    return false;
}

static void after_raw_action(struct detour *call, const uint64_t *arguments)
{
    after_any_action(call, arguments,
                     (uint64_t *)(arguments[2] + offsetof(struct kernel_action, mask)));
}

const struct notice raw_action_notice = {before_raw_action, after_raw_action};

/* Stands in for sigprocmask and pthread_sigmask, which would unblock the reserved signal. */
static int set_mask_on_small_stack(int how, const uint64_t *wanted, uint64_t *old)
{
    enum { GLIBC_CANCEL = 32 };
    uint64_t mask = (*wanted & ~signal_bit(GLIBC_CANCEL)) | signal_bit(settings.signal);

    return (int)raw_syscall(SYS_rt_sigprocmask, how, (long)&mask, (long)old, sizeof mask, 0, 0);
}

static bool before_signal_mask(struct detour *call, uint64_t *arguments)
{
    if (!sampler_is_running() || (int)arguments[0] != SIG_SETMASK || !arguments[1])
        return false;
    thread.thinks_tick_blocked = false;
    if (is_on_small_stack())
        call->function = (uintptr_t)set_mask_on_small_stack;
    return false;
}

const struct notice signal_mask_notice = {before_signal_mask, NULL};

/* The reserved signal is left out of the set, as glibc does, but reads back as it was asked for. */
static bool before_raw_signal_mask(struct detour *call, uint64_t *arguments)
{
    const uint64_t ours = signal_bit(RESERVED_SIGNAL);
    int how = (int)arguments[0];

    if (!sampler_displaced_action() || process.is_asleep || arguments[3] != sizeof ours ||
        (arguments[1] && !seems_readable(arguments[1])))
        return false;
    call->kept[1] = thread.thinks_tick_blocked;
    if (!arguments[1])
        return true;
    uint64_t set = *(const uint64_t *)arguments[1];
    if (how == SIG_SETMASK || (set & ours))
        call->kept[1] = (set & ours) && how != SIG_UNBLOCK;
    call->kept[0] = (how == SIG_UNBLOCK) != is_on_small_stack() ? set | ours : set & ~ours;
    arguments[1] = (uintptr_t)&call->kept[0];
    return true;
}

static void after_raw_signal_mask(struct detour *call, const uint64_t *arguments)
{
    if (has_failed(call))
        return;
    if (arguments[2] && thread.thinks_tick_blocked)
        *(uint64_t *)arguments[2] |= signal_bit(RESERVED_SIGNAL);
    thread.thinks_tick_blocked = call->kept[1];
}

const struct notice raw_signal_mask_notice = {before_raw_signal_mask, after_raw_signal_mask};

static void put_off_tick(void *unused)
{
    (void)unused;
    set_timer(thread.lane, 2 * true_period_ns());
    sampler_drop_tick();
}

/* A jump that unblocks a signal most likely leaves its handler, and the code that was interrupted.
 */
static bool unblocks_a_signal(const struct __jmp_buf_tag *target)
{
    uint64_t blocked = 0;

    return target->__mask_was_saved &&
           SYSCALL(rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked) == 0 &&
           (blocked & ~target->__saved_mask.__val[0]);
}

/* A jump out of a handler on a small stack must not take a tick on its way, nor leave our signal
   blocked. */
static bool before_jump(struct detour *call, uint64_t *arguments)
{
    (void)call;
    if (thread.lane && !process.is_asleep && !thread.has_left_handler &&
        unblocks_a_signal((const void *)arguments[0]) && gate_enter()) {
        thread.has_left_handler = true;
        note_loss(LOSS_ABANDONED, 1);
        gate_leave();
    }
    if (sampler_is_running() && thread.lane && is_on_small_stack()) {
        adjust(put_off_tick, NULL);
        SYSCALL(rt_sigprocmask, SIG_UNBLOCK, &(uint64_t){signal_bit(settings.signal)}, NULL,
                sizeof(uint64_t));
    }
    return false;
}

const struct notice jump_notice = {before_jump, NULL};
