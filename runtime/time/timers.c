#include "timers.h"

#include "lib/base/hash.h"
#include "runtime/core/lanes.h"
#include "runtime/core/settings.h"
#include "runtime/core/thread.h"

static uint64_t tick_ns;
/* Our timers' signals carry this variable's address. */
static char our_mark;

void timers_init(void)
{
    struct timespec tick = {0};
    SYSCALL(clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    tick_ns = min_of((uint64_t)tick.tv_nsec, LONGEST_KERNEL_TICK_NS);
}

uint64_t true_period_ns(void)
{
    return max_of(settings.sample_period_ns, tick_ns);
}

uint64_t kernel_tick_ns(void)
{
    return tick_ns;
}

static void set_times(const struct arena_lane *lane, uint64_t first_ns, uint64_t period_ns)
{
    struct itimerspec times = {as_timespec(period_ns), as_timespec(first_ns)};
    if (lane->timer != NO_TIMER && (!first_ns || LOAD(lane_chunk(lane)->timer_hold) == TIMER_FREE))
        SYSCALL(timer_settime, lane->timer, 0, &times, NULL);
}

void set_timer(const struct arena_lane *lane, uint64_t first_ns)
{
    set_times(lane, first_ns, settings.sample_period_ns);
}

void hurry_timer(const struct arena_lane *lane)
{
    if (settings.sample_period_ns > tick_ns / 2)
        set_times(lane, tick_ns / 2, tick_ns / 2);
}

/* The phase is random, and early by a tick so that any moment of a thread's life is as likely to be
   sampled as any other. */
void arm_timer(const struct arena_lane *lane)
{
    uint64_t phase = hash_word(lane->tid, thread.sampled_until_ns) % true_period_ns();
    set_timer(lane, phase > tick_ns ? phase - tick_ns : 1);
}

bool may_use_timers(void)
{
    return may_call(SYS_timer_create) && may_call(SYS_timer_settime) && may_call(SYS_timer_delete);
}

bool start_timer(struct arena_lane *lane)
{
    /* The kernel's name for a thread's CPU clock. */
    clockid_t clock =
        lane == thread.lane ? CLOCK_THREAD_CPUTIME_ID : (clockid_t)(~lane->tid << 3 | 6);
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = settings.signal,
        .sigev_value.sival_ptr = &our_mark,
        ._sigev_un._tid = (pid_t)lane->tid,
    };
    int timer = NO_TIMER;

    if (SYSCALL(timer_create, clock, &event, &timer) != 0)
        return false;
    lane->timer = timer;
    arm_timer(lane);
    return true;
}

bool is_from_our_timer(const siginfo_t *info)
{
    return info->si_code == SI_TIMER && info->si_value.sival_ptr == &our_mark;
}
