/* Fetches source packages from the machine's own repositories, without root or deb-src lines. */
#ifndef ARCTALLY_TOOL_BUILD_REBUILD_APT_H
#define ARCTALLY_TOOL_BUILD_REBUILD_APT_H

#include "rebuild_job.h"

/* Downloads into the work folder, and returns the .dsc file, or NULL. */
const char *apt_fetch(struct rebuild *job);

/* Removes the lists that the first fetch downloaded. */
void apt_forget(void);

#endif
