/* Adds the system calls of a profile of version 2, which are in files of their own, to its tally.
 */
#ifndef ARCTALLY_TOOL_INPUT_OLD_SYSCALLS_H
#define ARCTALLY_TOOL_INPUT_OLD_SYSCALLS_H

#include "lib/profile/tally.h"

/* The tally has its modules already. */
bool read_old_syscalls(struct tally *tally, struct failure *failure);

#endif
