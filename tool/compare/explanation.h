/* The functions and lines in which a failed verdict's growth lies. */
#ifndef ARCTALLY_TOOL_COMPARE_EXPLANATION_H
#define ARCTALLY_TOOL_COMPARE_EXPLANATION_H

#include "verdict.h"

/* If only some regions have failed, this takes all else out of the profile. */
void narrow_to_failure(const struct verdict *verdict, struct profile *profile);

/* The diff's models have to have lines, and its changes must be unsorted. */
void explain(struct verdict *verdict, const struct diff *diff);

#endif
