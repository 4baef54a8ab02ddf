/* The functions and lines in which a failed verdict's growth lies. */
#ifndef ARCTALLY_TOOL_COMPARE_EXPLANATION_H
#define ARCTALLY_TOOL_COMPARE_EXPLANATION_H

#include "verdict.h"

/* A profile of the regions that have failed, or `profile` itself if its total has. */
struct profile *narrowed_to_failure(const struct verdict *verdict, struct profile *profile);

/* The diff's models have to have lines, and its changes must be unsorted. */
void explain(struct verdict *verdict, const struct diff *diff);

#endif
