/* Sampled stacks: one as it is walked, and the tree in which a lane keeps them all. */
#ifndef ARCTALLY_RUNTIME_STACKS_H
#define ARCTALLY_RUNTIME_STACKS_H

#include "arena.h"

enum { STACK_DEPTH_LIMIT = 512, STACK_WALK_LIMIT = 8192 };

/* Innermost first, with room for a PLACE_CUT_OFF after the limit. */
struct stack {
    size_t depth;
    uint64_t places[STACK_DEPTH_LIMIT + 1];
};

/* Leaves out each round of a recursion that shows no caller and callee that the stack doesn't
   already have. Otherwise the tree would grow with the run time. Returns false if it is full. */
bool stack_add_caller(struct stack *stack, uint64_t place);

/* For the lane's thread, with its signals blocked. Returns false if there was no memory. */
bool stacks_add(struct arena_lane *lane, const uint64_t *places, size_t depth, uint32_t cpu,
                uint64_t nanoseconds, uint32_t samples);

#endif
