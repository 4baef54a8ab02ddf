/* Samples each thread's stack on a timer of its own CPU time. */
#ifndef ARCTALLY_RUNTIME_SAMPLER_H
#define ARCTALLY_RUNTIME_SAMPLER_H

#include "lib/store/arena.h"

enum { NO_TIMER = -1 };

/* Installs the handler, unless the program has one for that signal. */
void sampler_init(bool at_start_up);

/* Time used before now is not this process's to report. */
void sampler_reset_clock(void);

/* For the calling thread, whose signals are blocked. Returns those that it has to unblock. */
uint64_t sampler_start_thread(struct arena_lane *lane);

void sampler_delete_timer(struct arena_lane *lane);

/* Records the difference between the process's CPU time so far and its samples. Signals must be
   blocked. */
void sampler_settle(struct arena_lane *lane);
/* The same at the end. */
void sampler_finish(struct arena_lane *lane);

/* Gives back the timers, the signal and memory. The gate must be closed, and signals blocked. */
void sampler_stop(void);
/* Undoes that, under the same conditions. Returns the signals that this thread has to unblock. */
uint64_t sampler_restart(void);

/* Around the program's sigaction and sigaltstack, which then find nothing of ours in their way. The
   sampling signal is taken back unless the program has given it a handler. */
void sampler_before_action(int signal);
void sampler_after_action(int signal);
void sampler_before_stack_change(void);
void sampler_after_stack_change(void);

#endif
