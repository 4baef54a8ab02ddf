/* The registers, memory and status of a thread that is stopped under ptrace. Any of these can fail,
   since it can be killed at any time. */
#ifndef ARCTALLY_TOOL_RECORD_TRACEE_H
#define ARCTALLY_TOOL_RECORD_TRACEE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#if defined(__x86_64__)
#include "arch/x86_64/registers.h"
#else
#include "arch/aarch64/registers.h"
#endif

bool tracee_get_registers(pid_t tid, struct user_regs_struct *registers);
bool tracee_set_registers(pid_t tid, struct user_regs_struct *registers);
bool tracee_read(pid_t tid, uint64_t address, void *buffer, size_t size);
bool tracee_write(pid_t tid, uint64_t address, void *buffer, size_t size);

/* Returns the ID of the thread's process, or `tid` if that can't be found. */
pid_t tracee_process(pid_t tid);
/* Whether the kernel would have discarded this signal, were the thread not traced. */
bool tracee_ignores(pid_t tid, int signal);
/* Whether the program at this path, as execveat takes it, has privileges that tracing denies. */
bool tracee_would_lose_privileges(pid_t tid, int directory, uint64_t path_address);

/* The name that this machine's headers have for a system call, or "". */
const char *native_syscall_name(long number);

#endif
