/* Starts and stops the sampling of a process and its threads, and owns the sampling signal. */
#ifndef ARCTALLY_RUNTIME_SAMPLER_H
#define ARCTALLY_RUNTIME_SAMPLER_H

#include "lib/store/arena.h"
#include "runtime/core/handlers.h"

/* Installs the handler, unless the program has one for that signal. */
void sampler_init(bool at_start_up);
bool sampler_is_running(void);

/* Installs the handler again, if glibc has put its own in its place. */
bool sampler_claim_signal(void);
/* The action that the reserved signal would have without us, or NULL if it is not ours. */
struct kernel_action *sampler_displaced_action(void);

/* Whether the calling thread's seccomp filters let it take a tick. */
bool sampler_may_tick(void);
/* Discards the calling thread's tick, if one is pending. The signal must be blocked. */
void sampler_drop_tick(void);

/* The kernel drops a timer's pending signal at exec, but not an event's. Signals must be blocked.
 */
void sampler_prepare_exec(void);

/* For the calling thread, whose signals are blocked. Returns those that it has to unblock. */
uint64_t sampler_start_thread(struct arena_lane *lane);

/* Records the difference between the process's CPU time so far and its samples. Signals must be
   blocked. */
void sampler_settle(struct arena_lane *lane);
/* Settles, and takes no more samples of the calling thread. */
void sampler_finish(struct arena_lane *lane);

/* Gives back the timers, the signal and memory. The gate must be closed, and signals blocked. */
void sampler_stop(void);
/* Undoes that, under the same conditions. Returns the signals that this thread has to unblock. */
uint64_t sampler_restart(void);

/* For a signal that the user has chosen: pauses the timers and removes the handler, so that the
 * program finds the signal as it left it. */
void sampler_yield_signal(void);
/* Undoes that, unless the program has installed a handler meanwhile; then it records the loss. */
void sampler_reclaim_signal(void);

/* For a new child that is to stay asleep. */
void sampler_forget_parent(void);

#endif
