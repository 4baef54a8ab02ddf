/* The system calls that this machine's headers know. */
#ifndef ARCTALLY_TOOL_RECORD_SYSCALL_NAMES_H
#define ARCTALLY_TOOL_RECORD_SYSCALL_NAMES_H

/* "" for a number that has none. */
const char *native_syscall_name(long number);

#endif
