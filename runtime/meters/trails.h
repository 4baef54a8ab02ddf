/* Knows a stack again without walking it: by its site, its stack pointer, and the return addresses
   and frame pointers that lie where the walk found them. */
#ifndef ARCTALLY_RUNTIME_TRAILS_H
#define ARCTALLY_RUNTIME_TRAILS_H

#include "runtime/time/unwind.h"

struct trail_start {
    uint64_t site, function;
    uint64_t base; /* where a frame of the runtime's has saved the frame pointer */
};

struct trails;

/* `*trails` starts as NULL. */
void trails_add(struct trails **trails, struct trail_start start, const struct unwinder *walked,
                uint32_t frame);

/* The frame that was added for the calling thread's present stack, or 0. */
uint32_t trails_find(const struct trails *trails, struct trail_start start);

#endif
