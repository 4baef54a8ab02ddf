/* The stack of a call that the calling thread is making of a library's function. */
#ifndef ARCTALLY_RUNTIME_SITE_STACKS_H
#define ARCTALLY_RUNTIME_SITE_STACKS_H

#include "runtime/time/unwind.h"

struct site_stack {
    uint64_t site;          /* the return address */
    const uint64_t *places; /* the function's comes first */
    size_t depth;
};

typedef void site_visitor(const struct site_stack *stack, void *data);

/* Calls `visit` where no tick can come, and on a stack with room if it can. If it can't, the stack
   that it passes is cut off at the site. */
void visit_site_stack(uint64_t site, uint64_t function, site_visitor *visit, void *data);

#endif
