/* Where work grows because unchanged code is called more often, this finds who makes the calls. */
#ifndef ARCTALLY_TOOL_COMPARE_FURTHER_CALLS_H
#define ARCTALLY_TOOL_COMPARE_FURTHER_CALLS_H

#include "diff.h"

/* The change whose calls have grown most, beyond what follows from its own entries. NO_INDEX unless
   they cost at least so many instructions. */
uint32_t maker_of_further_calls(const struct diff *diff, uint64_t least);

#endif
