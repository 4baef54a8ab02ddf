/* Gives back the disk space of the pages that a block of counters has never used.

   Hooks write to a block with no check, and a write to a page that the disk has no room for raises
   SIGBUS. So all of a block has its space reserved for as long as any code can write to it. On
   tmpfs, reading a hole through a mapping needs room too. */
#ifndef ARCTALLY_LIB_STORE_ARENA_HOLES_H
#define ARCTALLY_LIB_STORE_ARENA_HOLES_H

#include "arena.h"

/* Whether the arena is in a file, and has blocks that are large enough for this to pay. */
bool arena_has_large_blocks(void);

/* For a lane's block that no thread is using. Whoever uses it next must call arena_fill_holes.
 * Signals must be blocked. */
void arena_punch_block(arena_ref block);

/* The same for a block that a thread of this process may be using. First it maps the common block
 * over the unused pages, so that a count that comes later is kept there. */
void arena_punch_busy_block(arena_ref block);

/* Whether one of those two has been at the chunk. `chunk` may be 0, or in plain memory. */
bool arena_has_holes(arena_ref chunk);

/* Reserves the chunk's space again if it has holes. Returns false if there is no room. */
bool arena_fill_holes(arena_ref chunk);

#endif
