/* Records where a command's wall-clock time goes. It is a thread of `arctally record`, since Yama
   lets only an ancestor look into a process. */
#ifndef ARCTALLY_TOOL_OBSERVE_OBSERVER_H
#define ARCTALLY_TOOL_OBSERVE_OBSERVER_H

#include <sys/types.h>

/* Call this before the command is started. `path` is the profile's. */
void observer_prepare(const char *path);
/* Does nothing unless it was prepared. */
void observer_start(pid_t command);
/* Call this once the command has ended. It waits until the waits are in the profile. */
void observer_finish(void);

#endif
