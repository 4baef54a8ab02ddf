/* A stack as it is walked. */
#ifndef ARCTALLY_LIB_PROFILE_STACK_H
#define ARCTALLY_LIB_PROFILE_STACK_H

#include <stddef.h>
#include <stdint.h>

enum { STACK_DEPTH_LIMIT = 8192, STACK_BUCKETS = 1024 };

/* Starts zeroed. The places are innermost first. Those of one bucket are chained, outermost first,
   by their index + 1. */
struct stack {
    size_t depth;
    uint16_t buckets[STACK_BUCKETS];
    uint16_t chain[STACK_DEPTH_LIMIT];
    uint64_t places[STACK_DEPTH_LIMIT];
};

void stack_clear(struct stack *stack);

/* Leaves out each round of a recursion that shows no caller and callee that the stack doesn't
   already have. Otherwise the tree would grow with the run time. A stack that is full keeps both
   its ends, with a PLACE_CUT_OFF between them. */
void stack_add_caller(struct stack *stack, uint64_t place);

#endif
