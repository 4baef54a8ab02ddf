/* Walks an interrupted thread's stack. It takes no lock, allocates nothing, and asks the kernel
   whether a page can be read before it reads it, so wrong unwind data ends the walk and no more. */
#ifndef ARCTALLY_RUNTIME_UNWIND_H
#define ARCTALLY_RUNTIME_UNWIND_H

#include "cfi.h"
#include "lib/profile/stack.h"

enum { CACHED_RULES = 512, NOTED_SLOTS = 128 };
/* The most frames to walk: as many 16-byte frames as fill a stack of 8 MB. */
enum { WALK_LIMIT = 1 << 19 };

/* Starts zeroed, and is kept between walks for its cache. */
struct unwinder {
    struct registers registers;
    bool is_interrupted; /* so `pc` is the instruction itself, and not a return address */
    uint64_t vector_granules;
    uint64_t readable_start, readable_end;
    unsigned steps;
    /* Where the words lie that have decided the walk: return addresses, and the saved frame
       pointers that were used. If there are more than fit, or others, the count is higher than
       NOTED_SLOTS. */
    unsigned slot_count;
    uint64_t slots[NOTED_SLOTS];
    uint64_t frame_pointer_slot; /* where that register's present value is from, or 0 */
    struct registers caller;
    struct cfi_scratch scratch;
    struct cached_rules {
        uint64_t place;
        /* For the usual frame, which has only saved some registers near its top: those, and how far
           down the lowest is. Otherwise 0. */
        uint64_t saved;
        uint32_t depth;
        struct frame_rules rules;
    } cache[CACHED_RULES];
};

/* For a function that stands between the program and a library. Stacks leave it out. */
#define UNSEEN_FRAME __attribute__((section("arctally_unseen")))

void unwinder_start(struct unwinder *unwinder, const ucontext_t *context);

/* Starts at the frame that a call returns to at `site`, given the registers of one that is inside
   that call. Fails if it can't get there. */
bool unwinder_start_at_site(struct unwinder *unwinder, const struct registers *inside,
                            uint64_t site);

/* Adds up to so many more frames to the stack. Returns whether there are still more. */
bool unwinder_walk(struct unwinder *unwinder, struct stack *stack, unsigned most);

#endif
