/* The system calls that this machine's headers know. */
#ifndef ARCTALLY_TOOL_RECORD_SYSCALL_NAMES_H
#define ARCTALLY_TOOL_RECORD_SYSCALL_NAMES_H

#include <stdint.h>

struct native_syscall {
    uint32_t number;
    const char *name;
};

/* Ends with a NULL name. */
extern const struct native_syscall native_syscalls[];

/* "" for a number that has none. */
const char *native_syscall_name(long number);

#endif
