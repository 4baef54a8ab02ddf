/* How a system call stands in a tally. */
#ifndef ARCTALLY_TOOL_INPUT_SYSCALL_CAUSE_H
#define ARCTALLY_TOOL_INPUT_SYSCALL_CAUSE_H

#include "lib/profile/tally.h"

enum { SYSCALL_NAME_SIZE = 32 };

/* A call goes by its number, written into `buffer`, if its name is "" or it is a 32-bit call. */
struct cause syscall_cause(char buffer[SYSCALL_NAME_SIZE], uint32_t number, bool is_32_bit,
                           const char *name);

#endif
