/* Reading a whole profile directory, and compacting its dead processes into the total. */
#ifndef ARCTALLY_LIB_STORE_LOAD_H
#define ARCTALLY_LIB_STORE_LOAD_H

#include "lib/profile/tally.h"

/* Adds the profile in tally->directory to the tally, with every module's description. Takes no
   lock. A message starts with the name of the file at fault. After a transient failure, start again
   with a new tally. */
bool profile_load(struct tally *tally, struct failure *failure);

/* Compacts if enough dead arenas have gathered, and nobody else is at it. On any failure the
   profile stays as it was. Returns whether it compacted. */
bool profile_compact(int directory);

/* Removes all that dead processes have left, but for the modules' descriptions. */
int profile_drop_dead(int directory);

#endif
