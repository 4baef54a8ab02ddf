/* Adds an arena's counts and samples to the tally, once its other parts have been read. */
#ifndef ARCTALLY_LIB_STORE_ARENA_COUNTS_H
#define ARCTALLY_LIB_STORE_ARENA_COUNTS_H

#include "arena_parts.h"

void read_arena_counts(struct reader *reader);

#endif
