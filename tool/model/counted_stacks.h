/* Puts calls or instructions, which are counted without stacks, on stacks. Where a function has one
   caller, that is certain. Else they follow the calls, as far as the samples agree. */
#ifndef ARCTALLY_TOOL_MODEL_COUNTED_STACKS_H
#define ARCTALLY_TOOL_MODEL_COUNTED_STACKS_H

#include "counted_work.h"

/* Which figures of a node are estimates. */
enum {
    TOTAL_IS_ESTIMATE = 1 << 0, /* the total of its function, over all stacks */
    ARC_IS_ESTIMATE = 1 << 1,   /* the part of that total that one caller has */
    STACK_IS_ESTIMATE = 1 << 2, /* `under` */
};

/* A parent precedes its children. */
struct counted_node {
    uint32_t parent; /* or NO_INDEX */
    uint32_t function;
    uint64_t is_inlined; /* as wide as this, the key has no padding */
    uint64_t own, under;
    uint32_t outer; /* the nearest node above it that has its function, or NO_INDEX */
    uint32_t estimates;
};

/* Returns a table of struct counted_node, in which some have nothing under them. `figure` is
   INSTRUCTIONS or CALL_COUNT. Its cost follows the size of the work, and not that of the model. */
struct table stack_counts(const struct model *model, const struct counted_work *work,
                          enum figure figure, struct zone *zone);

#endif
