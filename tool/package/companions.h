/* Keeps rebuilt packages installable beside those of the archive that are tied to the old version:
   architecture-independent companions, and Multi-Arch twins for other architectures. */
#ifndef ARCTALLY_TOOL_PACKAGE_COMPANIONS_H
#define ARCTALLY_TOOL_PACKAGE_COMPANIONS_H

#include "job.h"

/* Changes the relations of the `packages` that need it, in place. Adds to the list a copy of each
   twin, with the rebuilt version. */
bool fit_to_companions(struct rebuild *job, struct table *packages);

#endif
