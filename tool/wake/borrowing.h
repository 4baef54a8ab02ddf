/* Stops one thread with ptrace, and sends it to an address with a summons on its stack. */
#ifndef ARCTALLY_TOOL_WAKE_BORROWING_H
#define ARCTALLY_TOOL_WAKE_BORROWING_H

#include "tool/record/tracee.h"

enum borrowing {
    BORROWED,
    NOT_NOW,
    SUSPENDED, /* by a stop signal, or in the kernel for long */
    REFUSED,   /* errno says why */
};

struct stopped_thread {
    pid_t tid;
    struct user_regs_struct registers;
    int restart; /* enum restart_code, if a system call was interrupted; else 0 */
    int signal;  /* one that it was about to take, or 0 */
};

struct errand {
    uint64_t door;
    int request;
    uint32_t serial;
    const char *text;
};

/* Why no thread of the process could come back from a door, or NULL. */
const char *obstacle_to_borrowing(pid_t pid);

/* The thread has to be released only if the result is BORROWED. */
enum borrowing stop_thread(pid_t tid, struct stopped_thread *thread);
bool send_thread(const struct stopped_thread *thread, const struct errand *errand);
void release_thread(const struct stopped_thread *thread);

#endif
