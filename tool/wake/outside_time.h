/* The CPU time of a member's threads that the runtime does not sample: those that have made no call
   since the waking, and those whose sandbox allows no timer. */
#ifndef ARCTALLY_TOOL_WAKE_OUTSIDE_TIME_H
#define ARCTALLY_TOOL_WAKE_OUTSIDE_TIME_H

#include "member.h"
#include "tool/observe/looks.h"

/* Accounts for the time since the last call, and marks the threads that have ended. */
void sample_from_outside(struct outlook *outlook, struct recording *recording);

/* Takes no more samples of the thread. */
void stop_sampling(struct outlook *outlook, struct thread *thread);

#endif
