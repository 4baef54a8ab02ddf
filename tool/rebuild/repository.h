/* Makes the output folder an apt repository. */
#ifndef ARCTALLY_TOOL_REBUILD_REPOSITORY_H
#define ARCTALLY_TOOL_REBUILD_REPOSITORY_H

#include "run.h"

#define SOURCES_FILE "arctally.sources"

/* Indexes all the Debian packages in the folder, whichever run put them there, and writes the file
   that tells apt of it. Does nothing if there are none, and never were. */
bool index_repository(struct rebuild *shared);
/* Says how to install from it, if this run has built Debian packages. */
void print_installation_hint(const struct run *run);

#endif
