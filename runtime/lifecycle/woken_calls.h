/* The slow paths of woken code. */
#ifndef ARCTALLY_RUNTIME_WOKEN_CALLS_H
#define ARCTALLY_RUNTIME_WOKEN_CALLS_H

#include "runtime/count/modules.h"

/* Returns the block that the thread is to count in. */
uint64_t thread_block(uint32_t segment);

/* Counts the call by which a thread has come to the module's door, as the stubs would have.
   `saved` is what the door has saved. */
void count_arrival(const struct attachment *attachment, const uint64_t *saved);

#endif
