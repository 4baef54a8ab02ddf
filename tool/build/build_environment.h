/* Sets the environment so that GCC instruments whatever a build compiles, with no flag.

   GCC looks along LIBRARY_PATH for TRIPLET/VERSION/specs, however it was called, so a build has no
   new compiler to record. A cross compiler ignores that variable, and one that was moved finds its
   own specs file first: these get wrappers on PATH, which add nothing outside `arctally build`. */
#ifndef ARCTALLY_TOOL_BUILD_BUILD_ENVIRONMENT_H
#define ARCTALLY_TOOL_BUILD_BUILD_ENVIRONMENT_H

#include "instrumentation.h"

bool enter_build_environment(const struct instrumentation *instrumentation,
                             struct failure *failure);

/* Sets an environment variable, or ends the program if memory has run out. */
void set_variable(const char *name, const char *value);

#endif
