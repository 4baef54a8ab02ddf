#include "signal_stacks.h"

#include "lib/base/guest.h"
#include "runtime/core/handlers.h"
#include "runtime/core/settings.h"

#include <string.h>
#include <sys/resource.h>

/* The signals whose handlers have SA_ONSTACK, and those to whose masks we have added the sampling
 * signal. */
static uint64_t on_stack, masked_by_us;
static bool has_small_stack;

size_t signal_stack_size(void)
{
    enum { FRUGAL = 128 << 10, FOR_THREAD = 1 << 20, FOR_MAIN = 8 << 20 };
    struct rlimit address_space = {.rlim_cur = RLIM_INFINITY};

    SYSCALL(prlimit64, 0, RLIMIT_AS, NULL, &address_space);
    if (address_space.rlim_cur != RLIM_INFINITY)
        return FRUGAL;
    return SYSCALL(gettid, 0) == SYSCALL(getpid, 0) ? FOR_MAIN : FOR_THREAD;
}

static void set_member(uint64_t *set, int signal, bool is_member)
{
    if (is_member)
        __atomic_fetch_or(set, signal_bit(signal), __ATOMIC_RELAXED);
    else if (LOAD(*set) & signal_bit(signal))
        __atomic_fetch_and(set, ~signal_bit(signal), __ATOMIC_RELAXED);
}

/* Adds the sampling signal to a handler's mask, or removes it. If another thread has changed the
 * action meanwhile, that change is put back and this fails. */
static bool flip_mask(int signal, const struct kernel_action *expected)
{
    struct kernel_action wanted = *expected;
    struct kernel_action found = {0};

    wanted.mask ^= signal_bit(settings.signal);
    if (!change_action(signal, &wanted, &found))
        return false;
    if (memcmp(&found, expected, sizeof found) == 0)
        return true;
    change_action(signal, &found, NULL);
    return false;
}

static void survey_one(int signal)
{
    struct kernel_action action = {0};

    if (signal == settings.signal || signal == settings.toggle_signal ||
        !change_action(signal, NULL, &action))
        return;
    bool is_on_stack =
        (uintptr_t)action.handler > (uintptr_t)SIG_IGN && (action.flags & SA_ONSTACK);
    if (!is_on_stack || !(action.mask & signal_bit(settings.signal)))
        set_member(&masked_by_us, signal,
                   is_on_stack && LOAD(has_small_stack) && flip_mask(signal, &action));
    set_member(&on_stack, signal, is_on_stack);
}

void signal_stacks_survey(int signal)
{
    for (int each = 1; each <= LAST_SIGNAL; each++)
        if (!signal || each == signal)
            survey_one(each);
}

void signal_stacks_restore_action(int signal)
{
    struct kernel_action action = {0};

    if (signal >= 1 && signal <= LAST_SIGNAL && (LOAD(masked_by_us) & signal_bit(signal)) &&
        change_action(signal, NULL, &action) && (action.mask & signal_bit(settings.signal)))
        flip_mask(signal, &action);
}

/* Whether an alternate stack of ours would make the program's SA_ONSTACK handlers run on it. Crash
 * handlers and glibc's own don't count, since they need little room.
 */
static bool would_draw_handlers(void)
{
    enum { GLIBC_CANCEL = 32, GLIBC_SET_ID };
    uint64_t harmless = signal_bit(GLIBC_CANCEL) | signal_bit(GLIBC_SET_ID) | signal_bit(SIGSEGV) |
                        signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE) |
                        signal_bit(SIGABRT) | signal_bit(SIGTRAP);
    return (LOAD(on_stack) & ~harmless) != 0;
}

static void change_stack(stack_t *current, stack_t wanted)
{
    if (SYSCALL(sigaltstack, &wanted, NULL) == 0)
        *current = wanted;
}

bool signal_stack_fit(stack_t *current, stack_t ours)
{
    enum { HANDLER_FRAMES = 256 };

    if (!current->ss_size || (current->ss_flags & SS_DISABLE)) {
        if (!would_draw_handlers())
            change_stack(current, ours);
        return true;
    }
    if (current->ss_sp == ours.ss_sp) {
        if (would_draw_handlers())
            change_stack(current, (stack_t){.ss_flags = SS_DISABLE});
        return true;
    }
    if (current->ss_size < ROOMY_SIGNAL_STACK &&
        !__atomic_exchange_n(&has_small_stack, true, __ATOMIC_ACQ_REL))
        signal_stacks_survey(0);
    return current->ss_size >= signal_frame_size() + HANDLER_FRAMES;
}

bool signal_stack_withdraw(stack_t ours)
{
    stack_t current = {0};
    return SYSCALL(sigaltstack, NULL, &current) == 0 &&
           (current.ss_sp != ours.ss_sp ||
            SYSCALL(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}
