/* Chooses the version of a source to rebuild. `apt-get source` would take the highest, even a
   backport that apt would never install. */
#ifndef ARCTALLY_TOOL_PACKAGE_CANDIDATE_H
#define ARCTALLY_TOOL_PACKAGE_CANDIDATE_H

#include "job.h"

/* Returns SOURCE=VERSION for the packages that the machine would have after `apt upgrade`, or for
   those that apt would install. Returns NULL if the user has named a version, or apt knows no
   binary package to go by. */
const char *candidate_source(struct rebuild *job);

#endif
