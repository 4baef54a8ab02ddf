/* Held while modules attach and detach, regions change, and profiling starts and stops; never by a
 * hook or a signal handler. */
#ifndef ARCTALLY_RUNTIME_RUNTIME_LOCK_H
#define ARCTALLY_RUNTIME_RUNTIME_LOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Also blocks signals, and returns the mask to restore. */
uint64_t runtime_lock(void);
void runtime_unlock(uint64_t mask);

/* For a thread that may hold what the lock's holder waits for. Signals must be blocked. */
bool runtime_lock_briefly(void);
/* Undoes that; and serves a new child, where the thread that held the lock is gone. */
void runtime_release(void);

#endif
