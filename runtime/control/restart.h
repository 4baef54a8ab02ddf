/* Stops a process that is being profiled, and starts it again, perhaps in another directory.
   The runtime's lock must be held. `*mask` is the signal mask that unlocking will restore, in which
   the sampling signal may have to be unblocked. Each returns an error or 0. */
#ifndef ARCTALLY_RUNTIME_RESTART_H
#define ARCTALLY_RUNTIME_RESTART_H

#include <stdint.h>

/* After an error, profiling goes on. */
int process_stop(uint64_t *mask);

/* `directory` is at `path`, or is negative to stay in the same one. */
int process_restart(int directory, const char *path, uint64_t *mask);

#endif
