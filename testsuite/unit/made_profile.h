/* Profiles made by hand, for the tests of the model and the views. */
#ifndef ARCTALLY_TESTSUITE_UNIT_MADE_PROFILE_H
#define ARCTALLY_TESTSUITE_UNIT_MADE_PROFILE_H

#include "tool/model/model.h"

/* Its one module, "prog", has an instrumented function for each letter from a to z, in "a.c". */
struct profile *start_profile(unsigned labels);
uint32_t add_thread(struct profile *profile, uint32_t id, const char *region);

/* Each function has one site for each callee. A `caller` of 0 is plain code. */
void add_calls(struct profile *profile, uint32_t thread, char caller, char callee, uint64_t calls);
/* `stack` has a letter for each function, from the root. Each millisecond is a sample. */
void add_stack(struct profile *profile, uint32_t thread, const char *stack, uint64_t milliseconds);

const struct model *finish_profile(struct profile *profile);
const struct function *function_named(const struct model *model, char name);
/* NULL if there is none. */
const struct arc *arc_between(const struct model *model, char caller, char callee);

static inline uint64_t milliseconds_of(const struct figures *figures, enum figure figure)
{
    return figures->of[figure].value / 1000000;
}

#endif
