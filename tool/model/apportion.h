/* Shares some work among its candidates. Counts of calls have no noise but do not know what a call
   costs, and samples know that but are few. So the counts decide, except where samples refute them.
 */
#ifndef ARCTALLY_TOOL_MODEL_APPORTION_H
#define ARCTALLY_TOOL_MODEL_APPORTION_H

#include "metrics.h"

#include <stddef.h>

/* Sampled time. Samples differ in weight, so its variance has to be kept with it. */
struct evidence {
    double time, variance;
};

static inline void add_evidence(struct evidence *sum, struct evidence more)
{
    sum->time += more.time;
    sum->variance += more.variance;
}

struct evidence evidence_of(struct amount time);

struct claim {
    uint32_t subject; /* for the caller's use */
    double expected;  /* by the counts, in any unit */
    struct evidence seen;
    double share; /* the result */
};

/* The shares add up to 1, unless there are neither counts nor samples. */
void apportion(struct claim *claims, size_t count);

#endif
