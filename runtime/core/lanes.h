/* Hands lanes to threads. Nothing runs when a thread or a forked child ends: a later thread finds
   that it is gone, and carries on in its lane. Takes no lock. */
#ifndef ARCTALLY_RUNTIME_LANES_H
#define ARCTALLY_RUNTIME_LANES_H

#include "lib/store/arena.h"

/* For the calling thread, whose signals must be blocked. NULL if there is no memory at all. */
struct arena_lane *lane_acquire(void);

/* For struct order. */
bool lane_is_of_process(const struct arena_lane *lane, uint32_t number);
bool lane_is_of_process_or_ended(const struct arena_lane *lane, uint32_t number);

void lanes_visit_own(void (*visit)(struct arena_lane *lane, bool is_alive));

/* In a new child: the lanes in plain memory are copies of the parent's. */
void lanes_forget_parent(void);

/* graph_chain_doubt for every lane of this process. */
void lanes_doubt_arcs(uint64_t start, uint64_t end);

/* Moves the counts that this process had to keep in plain memory to the common blocks. */
void lanes_save_memory_counters(void);

#endif
