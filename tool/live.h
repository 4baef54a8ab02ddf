/* The arenas of a profile's running programs, mapped one at a time. */
#ifndef ARCTALLY_TOOL_LIVE_H
#define ARCTALLY_TOOL_LIVE_H

#include "runtime/arena.h"

/* Calls `visit` with `arena` set to each. Ends the program if one can't be mapped. */
void visit_live_arenas(const char *path, int directory, bool for_writing,
                       void (*visit)(const char *file, void *data), void *data);

/* The lanes of `arena`, oldest first: a LIST of struct arena_lane *. */
struct table live_lanes(struct region *region);

#endif
