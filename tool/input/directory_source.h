/* Reads a profile directory. */
#ifndef ARCTALLY_TOOL_INPUT_DIRECTORY_SOURCE_H
#define ARCTALLY_TOOL_INPUT_DIRECTORY_SOURCE_H

#include "profile.h"

/* Fills in the tally, the call graph and the warnings. */
bool read_directory(struct profile *profile, struct failure *failure);

bool profile_is_empty(const struct profile *profile);
/* The likely reason for that. */
extern const char empty_profile_advice[];

#endif
