/* Follows a thread's calls from one sighting in a wait to the next, by its counters in the arena.
 */
#ifndef ARCTALLY_TOOL_OBSERVE_BLOCKED_CALLS_H
#define ARCTALLY_TOOL_OBSERVE_BLOCKED_CALLS_H

#include "looks.h"

/* This adds the sighting's stack, from its frame, and the means to read counters. */
void track_blocked_calls(struct outlook *outlook, struct thread *thread,
                         struct call_sighting sighting);

#endif
