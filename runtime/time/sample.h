/* Takes one sample: walks the interrupted stack, and stores it. */
#ifndef ARCTALLY_RUNTIME_SAMPLE_H
#define ARCTALLY_RUNTIME_SAMPLE_H

#include "diary.h"
#include "stacks.h"
#include "unwind.h"

/* Starts zeroed. */
struct walker {
    struct diarist diarist;
    struct unwinder unwinder;
    struct stack stack;
};

struct weight {
    uint64_t nanoseconds;
    uint64_t passed_ns; /* the CPU time since the last sample, of which others may get a part */
    uint64_t period_ns; /* what a sample weighs if it is in time */
    bool is_one_stay;   /* it is late because of one long stay in the kernel */
};

/* The stack must be clear. Returns the number of frames that it walked. */
unsigned sample_add(struct arena_lane *lane, struct walker *walker, const ucontext_t *context,
                    struct weight weight);

/* Gives the last sample more time. */
bool sample_extend(struct arena_lane *lane, const struct walker *walker, uint64_t nanoseconds);

/* Adds time under one of the special places. */
void sample_add_special(struct arena_lane *lane, enum special_place place, uint64_t nanoseconds);

#endif
