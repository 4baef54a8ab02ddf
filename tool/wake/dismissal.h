/* Puts a member to sleep. Its counts end at once, from outside. Its code is restored by the next
   thread that runs it, with no keeper. */
#ifndef ARCTALLY_TOOL_WAKE_DISMISSAL_H
#define ARCTALLY_TOOL_WAKE_DISMISSAL_H

#include "member.h"

/* For a member that has been surveyed. On failure its obstacle says why. */
bool send_back_to_sleep(struct member *member);

/* Whether a thread has yet to restore its code. */
bool is_sleep_pending(const struct member *member);
/* False if that thread has failed. */
bool has_slept_well(struct member *member);
/* Ends the dismissal, whether or not a thread has come, and returns the same. */
bool conclude_sleep(struct member *member);

/* If no process is to write to the arena any more, puts a copy in its place. That one is finished
   for all readers, and out of the reach of the processes that still map the old file. With
   `ends_all`, all of its processes are counted out first. */
void seal_arena(int directory, uint64_t id, bool ends_all);

#endif
