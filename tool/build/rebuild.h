/* The steps from one source to its packages in the output folder. */
#ifndef ARCTALLY_TOOL_BUILD_REBUILD_H
#define ARCTALLY_TOOL_BUILD_REBUILD_H

#include "rebuild_job.h"

/* Builds, checks and delivers the packages of a job that rebuild_identify has accepted, unless an
   earlier run has done so. If it returns false, the job's `failure` says why. */
bool rebuild_package(struct rebuild *job);

#endif
