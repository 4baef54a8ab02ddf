/* Starts profiling in a process: opens the store, and sets up every other part of the runtime. */
#ifndef ARCTALLY_RUNTIME_START_H
#define ARCTALLY_RUNTIME_START_H

#include <stdbool.h>

/* Only the first call tries to start. Returns whether this process is being profiled. The runtime's
 * lock must be held. */
bool process_start(const void *first_module, bool at_start_up);

#endif
