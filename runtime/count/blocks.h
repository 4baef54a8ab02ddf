/* The threads' blocks of counters. */
#ifndef ARCTALLY_RUNTIME_BLOCKS_H
#define ARCTALLY_RUNTIME_BLOCKS_H

#include "lib/store/arena.h"

/* The distance from the segment's common block to the lane's own, which is taken if need be; or 0
 * if there is no memory. For the lane's thread, with its signals blocked. */
int64_t block_delta(struct arena_lane *lane, size_t segment);

/* At exit, adds the counts that this process had to keep in plain memory to the common blocks. */
void blocks_save_from_memory(void);

/* At exit, gives back the disk space that this process's other threads have not used, and on
 * request that of dead processes too. The calling thread keeps its own, since it may still run the
 * program's code. Signals must be blocked. */
void blocks_release_unused(bool of_dead_processes);

#endif
