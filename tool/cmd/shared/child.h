/* Runs a command so that whoever started arctally sees no difference from running it directly. */
#ifndef ARCTALLY_TOOL_CMD_SHARED_CHILD_H
#define ARCTALLY_TOOL_CMD_SHARED_CHILD_H

#include "tool/util/subprocess.h"

#include <stdnoreturn.h>

/* Ends the program as run_child would, if no file of that name can be run. */
void require_program(const char *name);

/* Passes signals on until the command ends, and returns its wait status. Ends the program, as a
   shell would, if the command can't be started. Signals stay blocked afterwards. `hook` may be
   NULL. */
int run_child(char **command, child_hook *hook, void *context);

/* Exits with that status, or dies of the same signal. */
noreturn void end_like(int wait_status);

#endif
