/* Keeps the profile of a package's own tests apart from the rest of its build. */
#ifndef ARCTALLY_TOOL_PACKAGE_TESTS_H
#define ARCTALLY_TOOL_PACKAGE_TESTS_H

#include "job.h"

#define TESTS_VARIABLE "ARCTALLY_TESTS_DIR"
#define BEGIN_TESTS_IN_SHELL "export ARCTALLY_DIR=\"$" TESTS_VARIABLE "\"\n"

/* Adds the changes to `environment` that give the tests a profile of their own. */
bool tests_prepare(struct rebuild *job, struct table *environment);

/* Moves the profile to the output folder, and says where it is. */
bool tests_keep_profile(struct rebuild *job);

#endif
