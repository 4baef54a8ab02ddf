/* What `arctally ctl status` prints. */
#ifndef ARCTALLY_TOOL_LIVE_CTL_STATUS_H
#define ARCTALLY_TOOL_LIVE_CTL_STATUS_H

#include "tool/input/profile.h"
#include "tool/util/destination.h"

/* Of every running process, or of `pid` unless that is 0. */
bool print_status(const struct destination *destination, struct profile *profile, uint32_t pid,
                  struct failure *failure);

#endif
