/* Puts the archive's packages back in place of the rebuilt ones. */
#ifndef ARCTALLY_TOOL_REBUILD_RESTORE_H
#define ARCTALLY_TOOL_REBUILD_RESTORE_H

#include "tool/package/job.h"

/* Fails if any rebuilt package is still installed. */
bool restore_archive_packages(const struct rebuild_options *options, struct failure *failure);

#endif
