/* Each thread's timer on its own CPU clock. */
#ifndef ARCTALLY_RUNTIME_TIMERS_H
#define ARCTALLY_RUNTIME_TIMERS_H

#include "lib/store/arena.h"

#include <signal.h>

enum { LONGEST_KERNEL_TICK_NS = 10000000 };

/* Learns the length of the kernel's tick. */
void timers_init(void);

/* The period that was asked for, or the kernel's tick if that is longer: timers fire only on a
 * tick. */
uint64_t true_period_ns(void);

uint64_t kernel_tick_ns(void);

/* Whether the calling thread's seccomp filters allow all that follows. */
bool may_use_timers(void);

/* Creates the timer of a lane of this process, and arms it. */
bool start_timer(struct arena_lane *lane);
/* Has it fire after `first_ns`, and every period from then on. A `first_ns` of 0 stops it,
   and is all that has an effect on a timer that is held for a sandbox. */
void set_timer(const struct arena_lane *lane, uint64_t first_ns);
/* Has it fire on each of the kernel's ticks, as a perf event needs beside it. */
void hurry_timer(const struct arena_lane *lane);
/* Has it fire at a random moment of the coming period. */
void arm_timer(const struct arena_lane *lane);

/* Whether one of these timers sent the signal. */
bool is_from_our_timer(const siginfo_t *info);

#endif
