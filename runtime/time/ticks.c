#include "ticks.h"

#include "cpu_time.h"
#include "lib/layout/counts.h"
#include "lib/store/switches.h"
#include "runtime/core/gate.h"
#include "runtime/core/lanes.h"
#include "runtime/core/settings.h"
#include "runtime/core/thread.h"
#include "sampler_memory.h"
#include "timers.h"

#include <sys/prctl.h>

enum {
    CLOCK_THREAD_USER_TIME = -3, /* the kernel has it, but glibc has no name for it */
    SAMPLES_PER_NAME = 64,
    /* A sample can take longer than a period, on a deep stack or under a tracer, and leave the
       program no time to run. So after a costly one, the timer rests for a multiple of its cost. */
    LONG_WALK_STEPS = 128,
    REST_PER_LONG_WALK = 20,
    LONGEST_WALK_REST_NS = 100000000,
    REST_PER_COSTLY_SAMPLE = 4,
};

static uint32_t sampling_round; /* counts the calls of ticks_start_over */

void ticks_start_thread(void)
{
    thread.sampling_round = LOAD(sampling_round);
    thread.sampled_until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    thread.user_ns = thread.sampled_until_ns;
    thread.rest_ns = 0;
}

void ticks_start_over(void)
{
    FETCH_ADD(sampling_round, 1);
}

static void rest_if_costly(const struct arena_lane *lane, unsigned steps)
{
    uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t cost = now - min_of(now, thread.sampled_until_ns);
    uint64_t rest = cost > true_period_ns() / 2 ? cost * REST_PER_COSTLY_SAMPLE : 0;

    if (steps >= LONG_WALK_STEPS)
        rest = max_of(rest, min_of(cost * REST_PER_LONG_WALK, LONGEST_WALK_REST_NS));
    thread.rest_ns = rest ? cost + rest : 0;
    if (rest > true_period_ns())
        set_timer(lane, rest);
}

/* A sample stands for the time since the last one. A thread's first stands for a whole period, and
   not for the thread's age: then threads that live for less are right on average. */
static void weigh_sample(struct arena_lane *lane, const ucontext_t *context, uint64_t elapsed)
{
    struct sampler_memory *memory = thread.sampler_memory;
    uint64_t weight = thread.was_sampled ? elapsed : max_of(elapsed, true_period_ns());
    uint64_t in_time =
        thread.rest_ns + 2 * max_of(settings.sample_period_ns, LONGEST_KERNEL_TICK_NS);
    uint64_t user_ns = clock_ns(CLOCK_THREAD_USER_TIME);
    /* A signal is late because of a long system call, or because it was blocked, as it is during a
     * handler on a small stack. Only in the second case does the thread's user time advance as
     * well. */
    bool was_blocked = elapsed > in_time && user_ns > thread.user_ns + in_time;
    unsigned steps = 0;

    thread.was_sampled = true;
    thread.user_ns = user_ns;
    cpu_time_add_sampled(weight);
    stack_clear(&memory->walker.stack);
    if (!is_off(LOAD(lane->control.state)) && was_blocked)
        sample_add_special(lane, PLACE_UNSAMPLED, weight);
    else if (!is_off(LOAD(lane->control.state)))
        steps = sample_add(lane, &memory->walker, context, weight);
    rest_if_costly(lane, steps);
}

struct tick {
    const siginfo_t *info;
    ucontext_t *context;
};

/* The thread's CPU clock; or where a sandbox hides that, what the timer makes of it. */
static uint64_t time_of(const struct tick *tick)
{
    uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t periods = 1 + (uint64_t)tick->info->si_overrun;
    return now ? now : thread.sampled_until_ns + periods * settings.sample_period_ns;
}

static void serve_tick(void *data)
{
    const struct tick *tick = data;
    struct arena_lane *lane = thread.lane;
    struct sampler_memory *memory = thread.sampler_memory;
    uint64_t now = time_of(tick);
    uint64_t elapsed = now - min_of(now, thread.sampled_until_ns);

    /* If another thread has restarted this one's timer, the tick is as a new thread's first. */
    if (thread.sampling_round != LOAD(sampling_round)) {
        thread.sampling_round = LOAD(sampling_round);
        thread.was_sampled = false;
        thread.rest_ns = elapsed = 0;
    }
    if (elapsed >= thread.rest_ns || !may_call(SYS_clock_gettime)) {
        thread.sampled_until_ns = now;
        if (memory->samples++ % SAMPLES_PER_NAME == 0)
            SYSCALL(prctl, PR_GET_NAME, lane->name);
        /* The kernel restores uc_stack when the handler returns. */
        signal_stack_fit(&tick->context->uc_stack, memory->signal_stack, false);
        weigh_sample(lane, tick->context, elapsed);
    }
    switch_serve(&lane->control);
}

/* The handler moves to the thread's work stack at once, unless it has arrived on a large alternate
 * stack. */
void take_sample(const siginfo_t *info, ucontext_t *context)
{
    const stack_t *stack = &context->uc_stack;
    struct tick tick = {info, context};

    if (!thread.lane || thread.is_settling || !gate_enter())
        return;
    if (thread.sampling_round != LOAD(sampling_round))
        thread.sampler_memory = (void *)thread.lane->sampler_memory;

    struct sampler_memory *memory = thread.sampler_memory;
    if (memory && stack->ss_size >= ROOMY_SIGNAL_STACK)
        serve_tick(&tick);
    else if (memory)
        call_on_stack(serve_tick, &tick, memory->work_stack + sizeof memory->work_stack);
    gate_leave();
}
