/* Takes a run's sources through their steps, each in a process of its own. */
#ifndef ARCTALLY_TOOL_REBUILD_WORKERS_H
#define ARCTALLY_TOOL_REBUILD_WORKERS_H

#include "run.h"

/* Returns when each job has its result, or an interruption has ended those that were running. It
   shows the progress, and keeps results.json up to date. */
void build_all(struct run *run);

#endif
