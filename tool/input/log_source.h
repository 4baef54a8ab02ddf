/* Reads an interval of a snapshot log. */
#ifndef ARCTALLY_TOOL_INPUT_LOG_SOURCE_H
#define ARCTALLY_TOOL_INPUT_LOG_SOURCE_H

#include "profile.h"

/* Fills in the tally, the call graph, the warnings and the timeline. */
bool read_log(struct profile *profile, int fd, struct failure *failure);

#endif
