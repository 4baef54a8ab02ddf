#include "signals.h"

#include "lib/base/system.h"
#include "tool/util/interrupt.h"
#include "tool/util/numbers.h"

#include <signal.h>
#include <time.h>

static sigset_t endings, events;
static int received;

void hold_signals(void)
{
    /* SIGTERM is how a run stops its workers. */
    endings = signal_set(SIGNALS(SIGTERM), SIGNALS(SIGHUP, SIGINT, SIGQUIT));
    events = endings;
    sigaddset(&events, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &events, NULL);
}

static void take_signal(const sigset_t *set, const struct timespec *patience)
{
    int number = sigtimedwait(set, NULL, patience);

    if (number > 0 && number != SIGCHLD && !received)
        received = number;
}

int interruption(void)
{
    take_signal(&endings, &(struct timespec){0});
    return received;
}

int take_interruption(void)
{
    int number = interruption();

    received = 0;
    return number;
}

uint64_t monotonic_ms(void)
{
    return clock_ns(CLOCK_MONOTONIC) / 1000000;
}

void await_event(uint64_t deadline_ms)
{
    uint64_t left = excess_over(deadline_ms, monotonic_ms());
    struct timespec patience = as_timespec(left * 1000000);

    take_signal(&events, deadline_ms == NO_DEADLINE ? NULL : &patience);
}
