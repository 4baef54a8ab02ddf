/* Ends a recording, for some of its members or for all. */
#ifndef ARCTALLY_TOOL_WAKE_ENDING_H
#define ARCTALLY_TOOL_WAKE_ENDING_H

#include "lib/base/text.h"
#include "roster.h"

#include <sys/types.h>

/* Puts to sleep the members that want it, or all if the roster is ending; and the forks that they
   make meanwhile. Returns false, and names the first, if one of them could not be. */
bool roster_dismiss(struct roster *roster, struct failure *failure);
/* No thread of a member that was dismissed waits for this keeper any more. */
void roster_end_leases(struct roster *roster);
/* That, and lets the `ctl sleep` go on that has asked for a dismissal. */
void roster_acknowledge(struct roster *roster);

/* `ctl sleep`. It asks the process's keeper, and does the work itself where there is none. */
bool put_to_sleep(pid_t pid, struct failure *failure);

#endif
