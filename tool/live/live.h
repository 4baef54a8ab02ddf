/* The arenas of a profile's running programs, mapped one at a time. */
#ifndef ARCTALLY_TOOL_LIVE_LIVE_H
#define ARCTALLY_TOOL_LIVE_LIVE_H

#include "lib/base/text.h"
#include "lib/store/arena.h"

/* Calls `visit` with `arena` set to each. Fails if one can't be mapped. */
bool visit_live_arenas(const char *path, int directory, bool for_writing,
                       void (*visit)(const char *file, void *data), void *data,
                       struct failure *failure);

/* The lanes of the processes that still use `arena`, oldest first: a LIST of struct arena_lane *.
   From another host or PID namespace these can't be told from the rest, and it has all lanes. */
struct table running_lanes(struct zone *zone);

#endif
