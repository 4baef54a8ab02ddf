/* Finds code whose instructions only one of two runs has counted. */
#ifndef ARCTALLY_TOOL_COMPARE_LOST_BLOCKS_H
#define ARCTALLY_TOOL_COMPARE_LOST_BLOCKS_H

#include "diff.h"

/* Why the instructions of the two can't be compared, or NULL. It is NULL too if neither has any. */
const char *why_blocks_differ(const struct model *const models[SIDES]);

#endif
