/* Adds an arena to a tally. */
#ifndef ARCTALLY_LIB_STORE_ARENA_READER_H
#define ARCTALLY_LIB_STORE_ARENA_READER_H

#include "lib/profile/tally.h"

/* `arena` is a copy of all that is in use. One that `is_live` was changing while it was copied, so
   what does not fit together in it is skipped instead of refused. */
bool arena_parse(struct tally *tally, struct bytes arena, bool is_live, struct failure *failure);

bool arena_read(struct tally *tally, int fd, bool is_live, struct failure *failure);

#endif
