/* Hands lanes to threads. Nothing runs when a thread or a forked child ends: a later thread finds
 * that it is gone, and carries on in its lane. Takes no lock. */
#ifndef ARCTALLY_RUNTIME_LANES_H
#define ARCTALLY_RUNTIME_LANES_H

#include "lib/store/arena.h"

static inline struct arena_chunk *lane_chunk(const struct arena_lane *lane)
{
    return (struct arena_chunk *)lane - 1;
}

/* For the calling thread, whose signals must be blocked. NULL if there is no memory at all. Sets
 * `*was_orphaned` if the lane comes from a dead process, whose addresses mean nothing here. */
struct arena_lane *lane_acquire(bool *was_orphaned);

/* Goes through the arena's lanes, and then this process's lanes in plain memory. Start with NULL.
 */
struct arena_lane *next_lane(const struct arena_lane *lane);

/* Visits this process's lanes, and says of each whether its thread may be alive. */
void lanes_visit_own(void (*visit)(struct arena_lane *lane, bool is_alive));

/* If the lane's thread is dead, visits the lane while no other can adopt it, and returns true. */
bool lane_visit_if_dead(struct arena_lane *lane, void (*visit)(struct arena_lane *lane));

/* These two can be the `selects` of a struct order. */
bool lane_is_of_process(const struct arena_lane *lane, uint32_t number);
bool lane_is_of_process_or_ended(const struct arena_lane *lane, uint32_t number);

void lane_delete_timer(struct arena_lane *lane);

/* Whether a thread that started without notice may be going on in this dead one's lane: see
   thread_may_keep_lane. */
bool lane_may_have_heir(const struct arena_lane *lane);

/* For a new child that still has its parent's number. The lanes in plain memory are only copies,
   and the other threads' stacks will go to new threads. */
void lanes_forget_parent(void);

#endif
