/* Opens a profile from whichever source its path names. */
#ifndef ARCTALLY_TOOL_INPUT_OPEN_H
#define ARCTALLY_TOOL_INPUT_OPEN_H

#include "profile.h"

/* NULL on a failure. The path and the request's selection have to outlive the profile. */
struct profile *profile_open(const char *path, struct profile_request request,
                             struct failure *failure);

#endif
