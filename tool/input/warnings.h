#ifndef ARCTALLY_TOOL_INPUT_WARNINGS_H
#define ARCTALLY_TOOL_INPUT_WARNINGS_H

#include "profile.h"

/* Adds a warning for everything that the profile says it lacks. */
void warn_of_losses(struct profile *profile);

/* The first warning that casts doubt on the counts, or NULL. Missing system calls do so only if
   they are wanted. */
const char *why_incomplete(const struct profile *profile, bool wants_syscalls);

#endif
