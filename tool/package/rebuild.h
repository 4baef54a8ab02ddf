/* The steps from one source to its packages in the output folder. */
#ifndef ARCTALLY_TOOL_PACKAGE_REBUILD_H
#define ARCTALLY_TOOL_PACKAGE_REBUILD_H

#include "job.h"

/* Builds, checks and delivers the packages, unless an earlier run has done so, and sets the result
   in the outcome. The job is one that rebuild_identify has accepted. With `only_prepares` it only
   sees to the build dependencies, and if they are met the job stays NOT_STARTED. */
void rebuild_package(struct rebuild *job, bool only_prepares);

#endif
