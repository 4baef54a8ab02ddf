/* Where a thread can be borrowed to load a library and return, with nothing of its own disturbed.
 */
#ifndef ARCTALLY_TOOL_WAKE_SAFE_POINT_H
#define ARCTALLY_TOOL_WAKE_SAFE_POINT_H

#include "tool/record/trace_modules.h"
#include "tool/record/tracee.h"

enum disturbance {
    NO_DISTURBANCE,
    LONGER_WAIT, /* its timeout would start over */
    TOO_MUCH,    /* it would write short, or may hold a lock */
};

/* What stopping the thread would do to it, as far as can be seen from outside. */
enum disturbance disturbance_of_stop(pid_t pid, pid_t tid);

/* For a stopped thread: whether it is outside the allocator, the loader, the runtime and any signal
   handler. `is_waiting` says that it was stopped in a system call that waits. */
bool is_at_safe_point(pid_t tid, const struct code_map *map, struct user_regs_struct *registers,
                      bool is_waiting);

#endif
