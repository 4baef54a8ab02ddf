/* Tells `record --wall` where a running thread is while it holds a lock that others wait for. */
#ifndef ARCTALLY_RUNTIME_HELD_LOCKS_H
#define ARCTALLY_RUNTIME_HELD_LOCKS_H

#include "stacks.h"

/* For the lane's thread, with the stack that it was just sampled in. */
void show_held_locks(const struct arena_lane *lane, const struct stack *stack);

#endif
