/* A thread that has nothing to do waits for as long as the run lasts. So its waiting grows with any
   delay, and in a comparison it would take the blame for that delay. */
#ifndef ARCTALLY_TOOL_COMPARE_IDLE_WAITS_H
#define ARCTALLY_TOOL_COMPARE_IDLE_WAITS_H

#include "tool/input/profile.h"

/* If both have waits, and work is held up in either, this replaces both with profiles that lack the
   idle waits, and returns true. They have to keep their threads apart. */
bool drop_idle_waits(struct profile **before, struct profile **after);

#endif
