/* Keeps or drops whole stacks, by the functions on them. */
#ifndef ARCTALLY_TOOL_MODEL_STACK_FILTER_H
#define ARCTALLY_TOOL_MODEL_STACK_FILTER_H

#include "model.h"

/* Both lists are of const char *: patterns for names. A stack is kept if it has a function of the
   first list, or that list is empty; and none of the second. */
struct stack_filter {
    struct table focus, ignore;
    bool is_for_comparison; /* so a function may be on one side only */
};

static inline bool filters_stacks(const struct stack_filter *filter)
{
    return filter->focus.count || filter->ignore.count;
}

/* Takes the other stacks' time out of a profile that has just been read. Inlined functions count,
   whether or not they will be shown. Fails if a pattern names no function. */
bool filter_stacks(struct profile *profile, const struct stack_filter *filter,
                   struct failure *failure);

#endif
