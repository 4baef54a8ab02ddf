/* Held while modules attach and detach, regions change, and profiling starts and stops; never by a
 * hook or a signal handler. */
#ifndef ARCTALLY_RUNTIME_RUNTIME_LOCK_H
#define ARCTALLY_RUNTIME_RUNTIME_LOCK_H

#include <stdint.h>

/* Also blocks signals, and returns the mask to restore. */
uint64_t runtime_lock(void);
void runtime_unlock(uint64_t mask);

/* For a new child, where the thread that held the lock is gone. */
void runtime_lock_forget_parent(void);

#endif
