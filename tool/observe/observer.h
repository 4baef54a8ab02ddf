/* Records where a command's wall-clock time goes. It is a thread of `arctally record`, since Yama
   lets only an ancestor look into a process. */
#ifndef ARCTALLY_TOOL_OBSERVE_OBSERVER_H
#define ARCTALLY_TOOL_OBSERVE_OBSERVER_H

#include "process_choice.h"

/* Call this before the command is started. `path` is the profile's. */
void observer_prepare(const char *path);
/* These do nothing unless it was prepared. The second is for processes that are running. */
void observer_start(pid_t command);
void observer_attach(struct process_choice selection);
/* Call this once the command has ended. It waits until the waits are in the profile. */
void observer_finish(void);

#endif
