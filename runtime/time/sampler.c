#include "sampler.h"

#include "cpu_time.h"
#include "events.h"
#include "runtime/core/lanes.h"
#include "runtime/core/messages.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/core/thread.h"
#include "sampler_memory.h"
#include "ticks.h"
#include "timers.h"

static struct handler handler;
static bool is_sampling;
static bool is_signal_lost;

bool sampler_is_running(void)
{
    return is_sampling;
}

static void note_lost_signal(void)
{
    if (!__atomic_exchange_n(&is_signal_lost, true, __ATOMIC_ACQ_REL))
        note_loss(LOSS_SIGNAL, 1);
}

static bool is_tick(const siginfo_t *info)
{
    return is_from_our_timer(info) || (info->si_signo == RESERVED_SIGNAL && is_from_an_event(info));
}

static void take_signal(int signal, siginfo_t *info, void *context)
{
    if (is_tick(info))
        take_sample(info, context);
    else if (signal == RESERVED_SIGNAL)
        handler_pass_on(&handler, info, context);
}

bool sampler_claim_signal(void)
{
    return handler_install(&handler, settings.signal, take_signal);
}

struct kernel_action *sampler_displaced_action(void)
{
    return handler.signal == RESERVED_SIGNAL ? &handler.previous : NULL;
}

bool sampler_may_tick(void)
{
    /* A signal that the program can take over needs the means to get out of its way. */
    return may_call(SYS_rt_sigreturn) &&
           (settings.signal == RESERVED_SIGNAL ||
            (may_call(SYS_timer_settime) && may_call(SYS_rt_sigaction)));
}

void sampler_init(bool at_start_up)
{
    if (!settings.signal)
        return;
    timers_init();
    arena->sample_period_ns = settings.sample_period_ns;
    cpu_time_reset();
    signal_stacks_survey(0);
    is_sampling = sampler_claim_signal();
    if (!is_sampling && !may_call(SYS_rt_sigaction)) {
        note_loss(LOSS_SANDBOX, 1);
    } else if (!is_sampling) {
        note_lost_signal();
        say(at_start_up, "not measuring time: ",
            "the program handles the sampling signal; choose another with ARCTALLY_SIGNAL");
    }
}

uint64_t sampler_start_thread(struct arena_lane *lane)
{
    if (!is_sampling)
        return 0;
    if (!sampler_may_tick() || !may_use_timers() || !lane->tid) {
        note_loss(LOSS_SANDBOX, !process.is_summoned);
        return 0;
    }
    ticks_start_thread();
    if (!thread.sampler_memory)
        thread.sampler_memory = (void *)lane->sampler_memory;
    if (!thread.sampler_memory)
        thread.sampler_memory = map_sampler_memory();
    lane->sampler_memory = (uintptr_t)thread.sampler_memory;

    /* If the program has taken the signal since, a timer would call its handler for no reason. */
    if (thread.sampler_memory && sampler_claim_signal()) {
        fit_own_stack(false);
        event_start_over(&((struct sampler_memory *)thread.sampler_memory)->event);
        if (start_timer(lane)) {
            ticks_start_event();
            return signal_bit(settings.signal);
        }
    }
    note_loss(LOSS_TIMERS, 1);
    return 0;
}

void sampler_settle(struct arena_lane *lane)
{
    if (!settings.signal)
        return;
    if (is_sampling && !sampler_claim_signal())
        note_lost_signal();
    if (process.is_summoned)
        return;
    STORE(thread.is_settling, true);
    cpu_time_settle(lane);
    STORE(thread.is_settling, false);
}

void sampler_finish(struct arena_lane *lane)
{
    lane_delete_timer(lane);
    if (thread.sampler_memory)
        event_close(&((struct sampler_memory *)thread.sampler_memory)->event);
    sampler_settle(lane);
    thread.sampler_memory = NULL; /* a tick that is already pending does nothing */
}

/* A live thread's alternate stack stays mapped. A handler of the program's may be running on it,
   and one that runs elsewhere installs it again as it returns. */
static void stop_lane(struct arena_lane *lane, bool is_alive)
{
    struct sampler_memory *memory = (void *)lane->sampler_memory;

    lane_delete_timer(lane);
    if (memory && lane == thread.lane)
        signal_stack_withdraw(memory->signal_stack);
    if (memory && !is_alive && !lane_may_have_heir(lane)) {
        lane->sampler_memory = 0;
        unmap_sampler_memory(memory);
    } else if (memory) {
        empty_sampler_memory(memory);
    }
}

/* The reserved signal keeps its handler, since a late tick would otherwise kill the program. */
void sampler_stop(void)
{
    is_sampling = false;
    events_close_all();
    lanes_visit_own(stop_lane);
    events_remove_fallback();
    if (settings.signal != RESERVED_SIGNAL)
        handler_remove(&handler);
}

static void restart_lane(struct arena_lane *lane, bool is_alive)
{
    if (!is_alive || lane == thread.lane || !lane->tid)
        return;
    if (!lane->sampler_memory)
        lane->sampler_memory = (uintptr_t)map_sampler_memory();
    if (!start_timer(lane))
        note_loss(LOSS_TIMERS, 1);
}

uint64_t sampler_restart(void)
{
    ticks_start_over();
    sampler_init(false);
    /* The keeper samples the threads that may have got a filter of their own meanwhile. */
    if (is_sampling && sampler_may_tick() && (!is_serving() || summons.wish.are_threads_alike))
        lanes_visit_own(restart_lane);
    thread.sampler_memory = NULL;
    return thread.lane ? sampler_start_thread(thread.lane) : 0;
}

static void pause_lane(struct arena_lane *lane, bool is_alive)
{
    if (is_alive)
        set_timer(lane, 0);
}

static void resume_lane(struct arena_lane *lane, bool is_alive)
{
    if (is_alive)
        arm_timer(lane);
}

void sampler_drop_tick(void)
{
    uint64_t ours = signal_bit(settings.signal);

    for (siginfo_t info;
         SYSCALL(rt_sigtimedwait, &ours, &info, &(struct timespec){0}, sizeof ours) > 0;)
        if (!is_tick(&info))
            take_signal(settings.signal, &info, NULL);
}

void sampler_prepare_exec(void)
{
    struct sampler_memory *memory = thread.sampler_memory;

    if (memory && memory->event.period_ns) {
        event_close(&memory->event);
        sampler_drop_tick();
    }
}

void sampler_yield_signal(void)
{
    lanes_visit_own(pause_lane);
    handler_remove(&handler);
}

void sampler_reclaim_signal(void)
{
    if (sampler_claim_signal()) {
        if (LOAD(is_signal_lost)) /* the time since the last sample was spent elsewhere */
            ticks_start_over();
        lanes_visit_own(resume_lane);
    } else {
        note_lost_signal();
    }
}

void sampler_forget_parent(void)
{
    const struct sampler_memory *memory = thread.lane ? (void *)thread.lane->sampler_memory : NULL;

    is_sampling = false;
    if (memory)
        signal_stack_withdraw(memory->signal_stack);
}
