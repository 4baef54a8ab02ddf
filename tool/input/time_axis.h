/* The time axis of a profile that keeps its times. */
#ifndef ARCTALLY_TOOL_INPUT_TIME_AXIS_H
#define ARCTALLY_TOOL_INPUT_TIME_AXIS_H

#include "profile.h"

/* Finds its start. If the request needs times, this fails for a profile that is too old to have
   any, and leaves it only the samples, waits, stamps and long calls of the request's stretch. */
bool apply_time_axis(struct profile *profile, struct failure *failure);

#endif
