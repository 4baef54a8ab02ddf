#include "ticks.h"

#include "cpu_time.h"
#include "events.h"
#include "lib/base/hash.h"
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
    CLOCK_THREAD_TICKS = -4,     /* likewise: user and system time, as counted by ticks */
    SAMPLES_PER_NAME = 64,
    /* A sample can take longer than a period, on a deep stack or under a tracer, and leave the
       program no time to run. So after a costly one, the timer rests for a multiple of its cost. */
    LONG_WALK_STEPS = 128,
    REST_PER_LONG_WALK = 20,
    LONGEST_WALK_REST_NS = 100000000,
    REST_PER_COSTLY_SAMPLE = 4,
    /* An event is taken to be dead if so many of the timer's ticks in a row find it silent. */
    MOST_SILENT_TICKS = 12,
    /* An event gives almost no samples of a thread that lives in the kernel, and makes each of its
       context switches dearer. So it rests while over seven ticks in eight fall there. */
    SCORE_FOR_REST = 32,
    SCORE_OF_USER_TICK = 7,
    /* Past a period, so many ticks in the kernel show one stay there: see was_one_stay. */
    STEADY_STAY_TICKS = 2,
    INTERRUPTED_STAY_TICKS = 7,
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

static void rest_if_costly(const struct arena_lane *lane, unsigned steps, uint64_t period_ns)
{
    uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t cost = now - min_of(now, thread.sampled_until_ns);
    uint64_t rest = cost > period_ns / 2 ? cost * REST_PER_COSTLY_SAMPLE : 0;

    if (steps >= LONG_WALK_STEPS)
        rest = max_of(rest, min_of(cost * REST_PER_LONG_WALK, LONGEST_WALK_REST_NS));
    /* A rest of one length could fall in step with the program. */
    rest = rest ? rest / 2 + hash_word(now, cost) % rest : 0;
    thread.rest_ns = rest ? cost + rest : 0;
    if (rest > true_period_ns())
        set_timer(lane, rest);
}

/* Once the timer is due, a tick that finds the thread in the kernel fires it, and its signal waits
   for the way out. So more ticks there than a period has show that the thread has stayed. But one
   that leaves the CPU meets the ticks by chance, and takes more of them to show it. */
static bool was_one_stay(struct sampler_memory *memory, uint64_t user_ns, uint64_t elapsed)
{
    uint64_t ticks_ns = clock_ns(CLOCK_THREAD_TICKS), tick_ns = kernel_tick_ns(),
             now = clock_ns(CLOCK_MONOTONIC);
    uint64_t system_ns = ticks_ns - min_of(ticks_ns, user_ns),
             stayed = system_ns - min_of(system_ns, memory->system_ns);
    bool has_kept_cpu = now - memory->ticked_ns < elapsed + tick_ns / 4;

    memory->system_ns = system_ns;
    memory->ticked_ns = now;
    return thread.was_sampled && !thread.rest_ns && stayed < elapsed + 2 * tick_ns &&
           stayed > elapsed / 2 &&
           stayed + tick_ns / 2 >=
               true_period_ns() +
                   (has_kept_cpu ? STEADY_STAY_TICKS : INTERRUPTED_STAY_TICKS) * tick_ns;
}

static void add_sample(struct arena_lane *lane, const ucontext_t *context, struct weight weight)
{
    struct sampler_memory *memory = thread.sampler_memory;
    bool is_on = !is_off(LOAD(lane->control.state));
    unsigned steps = 0;

    if (!thread.was_sampled || !is_on)
        diarist_start_over(&memory->walker.diarist);
    thread.was_sampled = true;
    cpu_time_add_sampled(weight.nanoseconds);
    stack_clear(&memory->walker.stack);
    if (is_on && !context)
        sample_add_special(lane, PLACE_UNSAMPLED, weight.nanoseconds);
    else if (is_on)
        steps = sample_add(lane, &memory->walker, context, weight);
    rest_if_costly(lane, steps, weight.period_ns);
}

/* A sample stands for the time since the last one. The timer's first, in a new thread or after an
   event, comes at a random moment and stands for a whole period: then the code that runs before a
   period has passed is right on average. */
static void take_timer_tick(struct arena_lane *lane, const ucontext_t *context, uint64_t elapsed)
{
    struct event *event = &((struct sampler_memory *)thread.sampler_memory)->event;
    uint64_t passed = thread.was_sampled ? elapsed : max_of(elapsed, true_period_ns());
    uint64_t weight = event->has_just_ended ? max_of(elapsed, true_period_ns()) : passed;
    uint64_t in_time =
        thread.rest_ns + 2 * max_of(settings.sample_period_ns, LONGEST_KERNEL_TICK_NS);
    uint64_t user_ns = clock_ns(CLOCK_THREAD_USER_TIME);
    /* A signal is late because of a long system call, or because it was blocked, as it is during a
     * handler on a small stack. Only in the second case does the thread's user time advance as
     * well. */
    bool was_blocked = elapsed > in_time && user_ns > thread.user_ns + in_time;

    thread.user_ns = user_ns;
    event->has_just_ended = false;
    add_sample(lane, was_blocked ? NULL : context,
               (struct weight){weight, passed, true_period_ns(),
                               was_one_stay(thread.sampler_memory, user_ns, elapsed)});
}

/* An event that falls due in the kernel sends no signal. That time is not its next sample's. */
static void take_event_tick(struct arena_lane *lane, const ucontext_t *context, uint64_t elapsed)
{
    struct event *event = &((struct sampler_memory *)thread.sampler_memory)->event;
    uint64_t in_time = thread.rest_ns + event->period_ns;
    uint64_t weight = elapsed < in_time + event->period_ns / 2 ? elapsed : in_time;

    event->kernel_ns += elapsed - weight;
    event->silent_ticks = 0;
    add_sample(lane, context, (struct weight){weight, elapsed, event->period_ns, false});
}

/* It goes to the timer's ticks that have fallen in the kernel, whose signals come on the way out.
   Returns whether this was one. */
static bool take_tick_beside_event(struct arena_lane *lane, const ucontext_t *context,
                                   uint64_t elapsed)
{
    struct sampler_memory *memory = thread.sampler_memory;
    struct event *event = &memory->event;
    uint64_t user_ns = clock_ns(CLOCK_THREAD_USER_TIME), before = memory->system_ns;
    bool is_one_stay = was_one_stay(memory, user_ns, elapsed);

    thread.user_ns = user_ns;
    if (memory->system_ns < before + kernel_tick_ns() / 2) {
        event->silent_ticks++;
        return false;
    }
    event->kernel_ns += elapsed;
    uint64_t weight = min_of(event->kernel_ns, memory->system_ns - before + kernel_tick_ns());
    event->kernel_ns -= weight;
    add_sample(lane, context, (struct weight){weight, elapsed, event->period_ns, is_one_stay});
    return true;
}

void ticks_start_event(void)
{
    struct sampler_memory *memory = thread.sampler_memory;

    event_open(&memory->event);
    if (!memory->event.page)
        return;
    hurry_timer(thread.lane);
    was_one_stay(memory, clock_ns(CLOCK_THREAD_USER_TIME),
                 0); /* the time in the kernel counts from here */
}

static void renew_event(struct event *event)
{
    uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    if (event->silent_ticks >= MOST_SILENT_TICKS)
        event_give_up(event);
    else
        event_open(event);
    event->has_just_ended = event->period_ns && !LOAD(event->page);
    if (event->has_just_ended)
        arm_timer(thread.lane);
    else if (event->period_ns)
        hurry_timer(thread.lane);
    /* The next sample must not take this for time in which the program ran. */
    uint64_t cost = max_of(clock_ns(CLOCK_THREAD_CPUTIME_ID), before) - before;
    event->kernel_ns += cost;
    thread.sampled_until_ns += cost;
}

static void rest_while_in_kernel(struct event *event, bool was_in_kernel)
{
    uint32_t score = event->kernel_score;

    event->kernel_score = (uint32_t)(was_in_kernel ? min_of(score + 1, SCORE_FOR_REST)
                                                   : score - min_of(score, SCORE_OF_USER_TICK));
    if (event->kernel_score == SCORE_FOR_REST && LOAD(event->page) && !settings.starts_fast) {
        event->is_resting = true;
        event_close(event);
    }
    event->is_resting &= event->kernel_score > 0;
}

struct tick {
    const siginfo_t *info;
    ucontext_t *context;
};

/* The thread's CPU clock; or where a sandbox hides that, what the timer makes of it. */
static uint64_t time_of(const struct tick *tick)
{
    uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t periods = is_from_an_event(tick->info) ? 0 : 1 + (uint64_t)tick->info->si_overrun;
    return now ? now : thread.sampled_until_ns + periods * settings.sample_period_ns;
}

static void serve_tick(void *data)
{
    const struct tick *tick = data;
    struct arena_lane *lane = thread.lane;
    struct sampler_memory *memory = thread.sampler_memory;
    struct event *event = &memory->event;
    bool is_event = is_from_an_event(tick->info);
    uint64_t now = time_of(tick);
    uint64_t elapsed = now - min_of(now, thread.sampled_until_ns);

    /* If another thread has restarted this one's timer, the tick is as a new thread's first. */
    if (thread.sampling_round != LOAD(sampling_round)) {
        thread.sampling_round = LOAD(sampling_round);
        thread.was_sampled = false;
        thread.rest_ns = elapsed = 0;
    }
    /* Signals of an event that have queued up while they were blocked come all at once. */
    if (elapsed >= max_of(thread.rest_ns, is_event ? event->period_ns / 4 : 0) ||
        !may_call(SYS_clock_gettime)) {
        uint64_t before = thread.sampled_until_ns, system_ns = memory->system_ns;
        thread.sampled_until_ns = now;
        if (memory->samples++ % SAMPLES_PER_NAME == 0)
            SYSCALL(prctl, PR_GET_NAME, lane->name);
        /* The kernel restores uc_stack when the handler returns. */
        signal_stack_fit(&tick->context->uc_stack, memory->signal_stack, false);
        if (is_event)
            take_event_tick(lane, tick->context, elapsed);
        else if (!LOAD(event->page))
            take_timer_tick(lane, tick->context, elapsed);
        else if (!take_tick_beside_event(lane, tick->context, elapsed))
            thread.sampled_until_ns = before;
        if (!is_event)
            rest_while_in_kernel(event, memory->system_ns >= system_ns + kernel_tick_ns() / 2);
    }
    if (is_event
            ? LOAD(event->page) && (--event->signals_left == 0 || tick->info->si_code == POLL_HUP)
            : !event->is_over && !event->is_resting &&
                  (!LOAD(event->page) || event->silent_ticks >= MOST_SILENT_TICKS))
        renew_event(event);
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
