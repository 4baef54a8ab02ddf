/* `ctl sleep`. */
#ifndef ARCTALLY_TOOL_WAKE_SLEEP_H
#define ARCTALLY_TOOL_WAKE_SLEEP_H

#include "lib/base/text.h"

#include <sys/types.h>

/* It asks the process's keeper, and does the work itself where there is none. */
bool put_to_sleep(pid_t pid, struct failure *failure);

#endif
