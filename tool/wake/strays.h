/* Finds the processes of a recording whose parents ended before they were seen, as a daemon's do.
 */
#ifndef ARCTALLY_TOOL_WAKE_STRAYS_H
#define ARCTALLY_TOOL_WAKE_STRAYS_H

#include "roster.h"

/* Takes in those that have one of its arenas mapped, or were passed its directory. */
void roster_find_strays(struct roster *roster);

#endif
