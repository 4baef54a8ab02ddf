/* The stack of a call that the calling thread is making of a library's function. */
#ifndef ARCTALLY_RUNTIME_SITE_STACKS_H
#define ARCTALLY_RUNTIME_SITE_STACKS_H

#include "runtime/time/unwind.h"

struct site_stack {
    uint64_t site;          /* the return address */
    const uint64_t *places; /* the function's comes first */
    size_t depth;
    const struct unwinder *unwinder; /* that has walked it, or NULL */
    uint32_t known_frame; /* if not 0, there are no places, and this is a frame of theirs */
};

/* Keeps a lane's walks of deep stacks from taking time in proportion to the depth. Starts zeroed.
 */
struct deep_walks {
    uint32_t frame; /* the innermost of the last that was whole */
    int64_t credit; /* in steps */
};

typedef void site_visitor(const struct site_stack *stack, void *data);

/* Calls `visit` where no tick can come, and on a stack with room if it can. If it can't, the stack
   that it passes is cut off at the site. `is_undisturbed` says that signals are blocked. */
void visit_site_stack(uint64_t site, uint64_t function, struct deep_walks *deep,
                      site_visitor *visit, void *data, bool is_undisturbed);

#endif
