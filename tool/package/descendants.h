/* Ends all that a step has started, even what has left its process group, as servers do. */
#ifndef ARCTALLY_TOOL_PACKAGE_DESCENDANTS_H
#define ARCTALLY_TOOL_PACKAGE_DESCENDANTS_H

#include <stdint.h>
#include <sys/types.h>

/* From now on, orphaned descendants become this process's children. It must have no children but
   those of its steps. */
void adopt_orphans(void);

/* Asks the process group and all adopted processes to end, kills what is left after `grace_ms`, and
   waits for them. `leader` is a child that has not been waited for, or 0 if there is no group. */
void end_descendants(pid_t leader, uint64_t grace_ms);

#endif
