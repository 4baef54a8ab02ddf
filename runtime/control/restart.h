/* Stops a process that is being profiled, and starts it again, perhaps in another place. The
   runtime's lock must be held. `*mask` is the signal mask that unlocking will restore, in which the
   sampling signal may have to be unblocked. Each returns an error or 0. */
#ifndef ARCTALLY_RUNTIME_RESTART_H
#define ARCTALLY_RUNTIME_RESTART_H

#include "lib/store/arena_file.h"

/* After an error, profiling goes on. */
int process_stop(uint64_t *mask);

/* Stops, restores the code, and leaves the profile for good. After an error it is asleep all the
   same, but some of its code is as if woken. */
int process_fall_asleep(void);

/* With a negative descriptor, it stays where it is. */
int process_restart(struct arena_place place, enum switch_state state, uint64_t *mask);

#endif
