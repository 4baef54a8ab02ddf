/* Finds work that a run has not measured, or that only one of two runs has. */
#ifndef ARCTALLY_TOOL_COMPARE_LOST_WORK_H
#define ARCTALLY_TOOL_COMPARE_LOST_WORK_H

#include "diff.h"

/* Each returns the name of such a benchmark, or NULL. The profiles have to keep their regions
 * apart. */
const char *failed_benchmark(const struct profile *profile);
/* A benchmark is a region that states its iterations, or one that is inside no other. */
const char *vanished_benchmark(const struct profile *before, const struct profile *after);

/* Why the instructions of the two can't be compared, or NULL. It is NULL too if neither has any. */
const char *why_blocks_differ(const struct model *const models[SIDES]);

#endif
