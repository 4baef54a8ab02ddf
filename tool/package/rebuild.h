/* The steps from one source to its packages in the output folder. */
#ifndef ARCTALLY_TOOL_PACKAGE_REBUILD_H
#define ARCTALLY_TOOL_PACKAGE_REBUILD_H

#include "job.h"

/* These take a job that rebuild_identify has accepted, and set the result in its outcome. */

/* Builds, checks and delivers the packages, unless an earlier run has done so. */
void rebuild_package(struct rebuild *job);
/* Only sees to the build dependencies. If they are met, the job stays NOT_STARTED. */
void prepare_package(struct rebuild *job);

#endif
