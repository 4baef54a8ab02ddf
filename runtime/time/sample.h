/* Takes one sample: walks the interrupted stack, and stores it. */
#ifndef ARCTALLY_RUNTIME_SAMPLE_H
#define ARCTALLY_RUNTIME_SAMPLE_H

#include "stacks.h"
#include "unwind.h"

/* Starts zeroed. */
struct walker {
    struct unwinder unwinder;
    struct stack stack;
};

/* The stack must be clear. Returns the number of frames that it walked. */
unsigned sample_add(struct arena_lane *lane, struct walker *walker, const ucontext_t *context,
                    uint64_t nanoseconds);

/* Gives the last sample more time. */
bool sample_extend(struct arena_lane *lane, const struct walker *walker, uint64_t nanoseconds);

/* Adds time under one of the special places. */
void sample_add_special(struct arena_lane *lane, enum special_place place, uint64_t nanoseconds);

#endif
