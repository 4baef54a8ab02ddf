/* Looks at what a rebuilt package holds. */
#ifndef ARCTALLY_TOOL_PACKAGE_CONTENTS_H
#define ARCTALLY_TOOL_PACKAGE_CONTENTS_H

#include "job.h"

/* Counts the programs and libraries under `folder` in the job's outcome. Adds a remark for each one
   that can't be profiled, and for each file that would pass arctally's flags on to other builds. */
bool check_contents(struct rebuild *job, const char *package, const char *folder);

#endif
