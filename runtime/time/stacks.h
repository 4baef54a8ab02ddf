/* The tree in which a lane keeps its sampled stacks. */
#ifndef ARCTALLY_RUNTIME_STACKS_H
#define ARCTALLY_RUNTIME_STACKS_H

#include "lib/profile/stack.h"
#include "lib/store/arena.h"

/* For the lane's thread, with its signals blocked. Returns the innermost frame's number, or 0 if
 * there was no memory. */
uint32_t stacks_add(struct arena_lane *lane, const uint64_t *places, size_t depth, uint32_t cpu,
                    uint64_t nanoseconds, uint32_t samples);

/* The frame of the same stack that has this `cpu`, or 0. It changes nothing, so signals may come.
 */
uint32_t find_twin_frame(struct arena_lane *lane, uint32_t number, uint32_t cpu);

struct arena_frame *lane_frame(const struct arena_lane *lane, uint32_t number);

#endif
