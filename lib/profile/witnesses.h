/* Finds the counters that change whenever some call is made. As long as they stand still, the call
   that is on a thread's stack is the same one. */
#ifndef ARCTALLY_LIB_PROFILE_WITNESSES_H
#define ARCTALLY_LIB_PROFILE_WITNESSES_H

#include "description.h"

enum { MOST_WITNESSES = 3 };

/* Indexes of a module's counters. */
struct witnesses {
    uint32_t count;
    uint32_t counters[MOST_WITNESSES];
};

/* For a direct call, whose instruction ends at `address`. */
struct witnesses witnesses_of_site(const struct description *description, uint64_t address);
/* The cold part of a function does not tell which of its clones was entered. */
static inline bool has_entry_witnesses(const struct module_function *function)
{
    return is_instrumented(function) && !(function->flags & (FUNCTION_COLD | ARCTALLY_EXCLUDED));
}

/* For a function that was reached through a pointer or from plain code, perhaps by way of tail
   calls. This may go through all of the module's sites. */
struct witnesses witnesses_of_entry(const struct description *description,
                                    const struct module_function *function);

/* Tells the sum of some counters from an equal sum of others. It is 0 if the sum is, since code
   that was running before it was woken has not counted. */
static inline uint64_t testimony_of(const struct witnesses *witnesses, uint64_t sum)
{
    return sum ? sum ^ (uint64_t)witnesses->counters[0] << 40 : 0;
}

#endif
