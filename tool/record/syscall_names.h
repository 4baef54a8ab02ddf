/* The system calls that this machine's headers know. */
#ifndef ARCTALLY_TOOL_RECORD_SYSCALL_NAMES_H
#define ARCTALLY_TOOL_RECORD_SYSCALL_NAMES_H

#include "lib/profile/tally.h"

enum { SYSCALL_NAME_SIZE = 32 };

/* "" for a number that has none. */
const char *native_syscall_name(long number);
/* A call goes by its number, written into `buffer`, if its name is "" or it is a 32-bit call. */
struct cause syscall_cause(char buffer[SYSCALL_NAME_SIZE], uint32_t number, bool is_32_bit,
                           const char *name);

#endif
