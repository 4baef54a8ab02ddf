/* Walks an interrupted thread's stack. It takes no lock, allocates nothing, and asks the kernel
   whether a page can be read before it reads it, so wrong unwind data ends the walk and no more. */
#ifndef ARCTALLY_RUNTIME_UNWIND_H
#define ARCTALLY_RUNTIME_UNWIND_H

#include "cfi.h"

enum { CACHED_RULES = 512 };

/* Starts zeroed, and is kept between walks for its cache. */
struct unwinder {
    struct registers registers;
    bool is_interrupted; /* so `pc` is the instruction itself, and not a return address */
    uint64_t vector_granules;
    uint64_t readable_start, readable_end;
    struct registers caller;
    struct cfi_scratch scratch;
    struct cached_rules {
        uint64_t place;
        struct frame_rules rules;
    } cache[CACHED_RULES];
};

enum unwind_result { UNWIND_MORE, UNWIND_DONE, UNWIND_LOST };

void unwinder_start(struct unwinder *unwinder, const ucontext_t *context);

/* Gives the current frame's place, and moves on to its caller. */
enum unwind_result unwinder_step(struct unwinder *unwinder, uint64_t *place);

#endif
