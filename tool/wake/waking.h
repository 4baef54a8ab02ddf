/* Takes a member from dormant to awake, a step at a time, so that one keeper serves many. */
#ifndef ARCTALLY_TOOL_WAKE_WAKING_H
#define ARCTALLY_TOOL_WAKE_WAKING_H

#include "member.h"

/* Does what is due, and waits for nothing that the process has to do. */
void member_step(struct member *member, uint64_t now);

/* Whether a thread is being served, so that the next step should come soon. */
bool is_being_served(const struct member *member, uint64_t now);
/* Whether all of its calls count from now on, or it is known that they won't. */
bool is_settled(const struct member *member, uint64_t now);

/* Stops saying that we are there to wake it. It also ends a parent's vigil, or a dead keeper's. */
void end_vigil(struct member *member);

/* The profile says of it that it has time but no calls; or no longer does. */
void count_as_unwoken(struct member *member, bool is_unwoken);

#endif
