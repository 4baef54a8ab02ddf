/* The sampling signal's handler: decides whether a tick becomes a sample, and what that weighs. */
#ifndef ARCTALLY_RUNTIME_TICKS_H
#define ARCTALLY_RUNTIME_TICKS_H

#include "lib/store/arena.h"

#include <signal.h>

void take_sample(const siginfo_t *info, ucontext_t *context);

/* Has the calling thread's next sample stand for the time from now. */
void ticks_start_thread(void);
/* Samples the calling thread above the kernel's tick, if that is wanted and allowed. */
void ticks_start_event(void);
/* Has every thread skip its next tick and measure from there, because the time before was not
 * sampled. */
void ticks_start_over(void);

#endif
