/* The time axis of a profile that keeps its times. */
#ifndef ARCTALLY_TOOL_INPUT_TIME_AXIS_H
#define ARCTALLY_TOOL_INPUT_TIME_AXIS_H

#include "profile.h"

/* Finds its start. If the request needs times, this fails for a profile that is too old to have
   any, and leaves it only the samples, waits, stamps and long calls of the request's stretch. */
bool apply_time_axis(struct profile *profile, struct failure *failure);

/* Since 1970: when its first process started, or else its first stamp did; or 0. */
uint64_t start_of_run(const struct tally *tally);
/* Since 1970; 0 if it has no stamps. */
uint64_t end_of_stamps(const struct tally *tally);
/* The CPU time that no sample has seen. */
uint64_t unsampled_time(const struct tally *tally);

#endif
