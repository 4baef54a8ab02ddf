/* Finds benchmarks that a run has not measured. The profiles have to keep their regions apart. */
#ifndef ARCTALLY_TOOL_COMPARE_LOST_BENCHMARKS_H
#define ARCTALLY_TOOL_COMPARE_LOST_BENCHMARKS_H

#include "tool/input/profile.h"

/* Each returns the name of one such benchmark, or NULL. */
const char *failed_benchmark(const struct profile *profile);
/* A benchmark is a region that states its iterations, or one that is inside no other. */
const char *vanished_benchmark(const struct profile *before, const struct profile *after);

#endif
