/* Samples each thread's stack on a timer of its own CPU time. */
#ifndef ARCTALLY_RUNTIME_SAMPLER_H
#define ARCTALLY_RUNTIME_SAMPLER_H

#include "arena.h"

enum { NO_TIMER = -1 };

/* Installs the handler, unless the program has one for that signal. */
void sampler_init(bool at_start_up);

/* Time used before now is not this process's to report. */
void sampler_reset_clock(void);

/* For the calling thread, whose signals are blocked. Returns those that it has to unblock. */
uint64_t sampler_start_thread(struct arena_lane *lane);

void sampler_delete_timer(struct arena_lane *lane);

/* At the end: records the process's CPU time that no sample accounts for. Signals must be blocked.
 */
void sampler_finish(struct arena_lane *lane);

/* Gives back the timers, the signal and memory. The gate must be closed, and signals blocked. */
void sampler_stop(void);
/* Undoes that, under the same conditions. Returns the signals that this thread has to unblock. */
uint64_t sampler_restart(void);

#endif
