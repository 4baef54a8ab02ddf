#include "signal_stacks.h"

#include "lib/base/footprint.h"
#include "lib/base/guest.h"
#include "runtime/core/handlers.h"
#include "runtime/core/settings.h"
#include "runtime/core/thread.h"

#include <string.h>
#include <sys/resource.h>

/* The signals whose handlers have SA_ONSTACK, and those to whose masks we have added the sampling
 * signal. */
static uint64_t on_stack, masked_by_us;
static bool has_small_stack;

uint64_t memory_allowance(void)
{
    return min_of(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA));
}

size_t signal_stack_size(void)
{
    enum { FOR_THREAD = 1 << 20, FOR_MAIN = 8 << 20, SHARE = 1024 };
    size_t most = SYSCALL(gettid, 0) == SYSCALL(getpid, 0) ? FOR_MAIN : FOR_THREAD;
    uint64_t share = footprint_would_be_locked() ? 0 : memory_allowance() / SHARE;

    return max_of(min_of(most, share) / FRUGAL_SIGNAL_STACK, 1) * FRUGAL_SIGNAL_STACK;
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
    bool is_on_stack = has_handler(&action) && (action.flags & SA_ONSTACK);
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

bool is_on_stack_signal(int signal)
{
    return LOAD(on_stack) & signal_bit(signal);
}

bool is_masked_by_us(int signal)
{
    return LOAD(masked_by_us) & signal_bit(signal);
}

static uint64_t programs_on_stack(void)
{
    enum { GLIBC_CANCEL = 32 };
    return LOAD(on_stack) & ~signal_bit(GLIBC_CANCEL) & ~signal_bit(RESERVED_SIGNAL);
}

/* Crash handlers don't count, since they need little room. */
bool would_draw_handlers(void)
{
    uint64_t crashes = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) |
                       signal_bit(SIGFPE) | signal_bit(SIGABRT) | signal_bit(SIGTRAP);
    return (programs_on_stack() & ~crashes) != 0;
}

static bool is_enabled(stack_t stack)
{
    return stack.ss_size && !(stack.ss_flags & SS_DISABLE);
}

bool is_same_stack(stack_t current, stack_t ours)
{
    return is_enabled(current) &&
           (char *)current.ss_sp + current.ss_size == (char *)ours.ss_sp + ours.ss_size;
}

static void change_stack(stack_t *current, stack_t wanted)
{
    if (SYSCALL(sigaltstack, &wanted, NULL) == 0)
        *current = wanted;
}

static bool has_room_for_signal(stack_t stack)
{
    enum { HANDLER_FRAMES = 256 };
    return stack.ss_size >= signal_frame_size() + HANDLER_FRAMES;
}

/* One that no handler runs on may be memory that the program has long since put to other use. */
static bool is_in_use(stack_t stack)
{
    return programs_on_stack() && has_room_for_signal(stack);
}

void signal_stack_fit(stack_t *current, stack_t ours, bool was_noticed)
{
    if (is_same_stack(*current, ours) && is_in_use(thread.program_stack))
        change_stack(current, thread.program_stack);
    if (is_same_stack(*current, ours)) {
        if (current->ss_size != ours.ss_size)
            change_stack(current, ours);
        return;
    }
    thread.program_stack = is_enabled(*current) ? *current : (stack_t){0};
    thread.program_stack.ss_flags &= ~SS_ONSTACK;
    if (!is_enabled(*current)) {
        if (!would_draw_handlers())
            change_stack(current, ours);
    } else if (!is_in_use(*current) && (was_noticed || !has_room_for_signal(*current))) {
        change_stack(current, ours);
    } else if (current->ss_size < ROOMY_SIGNAL_STACK &&
               !__atomic_exchange_n(&has_small_stack, true, __ATOMIC_ACQ_REL)) {
        signal_stacks_survey(0);
    }
}

bool is_on_small_stack(void)
{
    stack_t stack = thread.program_stack;
    return stack.ss_size < ROOMY_SIGNAL_STACK &&
           (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.ss_sp < stack.ss_size;
}

void signal_stack_withdraw(stack_t ours)
{
    stack_t current = {0};
    stack_t before = thread.program_stack;

    if (!before.ss_size)
        before.ss_flags = SS_DISABLE;
    if (SYSCALL(sigaltstack, NULL, &current) == 0 && is_same_stack(current, ours))
        SYSCALL(sigaltstack, &before, NULL);
}
