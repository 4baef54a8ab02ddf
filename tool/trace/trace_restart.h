/* Hides the interruptions that only tracing causes. A traced thread is woken by signals that it
   ignores, and can meet a sampling tick on its way into a call. The kernel restarts most calls when
   no handler runs. The rest would fail with EINTR or write short, and are made again from here. */
#ifndef ARCTALLY_TOOL_TRACE_TRACE_RESTART_H
#define ARCTALLY_TOOL_TRACE_TRACE_RESTART_H

#include "tool/record/tracee.h"

/* The kernel returns these, negated, from a call that it will restart. Only a tracer sees them. */
enum restart_code {
    ERESTARTSYS = 512,           /* unless a handler without SA_RESTART runs */
    ERESTARTNOHAND = 514,        /* unless any handler runs */
    ERESTART_RESTARTBLOCK = 516, /* likewise, by restart_syscall */
};

/* A thread's latest native system call, over all attempts at it. */
struct traced_call {
    uint64_t number, arguments[6];
    uint64_t next_instruction, stack;
    uint64_t started_ns;
    int64_t result;
    uint64_t written;         /* by earlier attempts */
    bool is_rewound;          /* the thread is about to make it again */
    bool has_other_arguments; /* the tracer has changed this attempt's arguments */
};

/* At a running thread's first stop: has a wait that this has ended made again, in full. */
void restart_after_seizing(pid_t tid);
bool is_interruption(int64_t result);

/* At the entry of a call that was rewound: leaves it only the time and the bytes that remain. */
void restart_enter(pid_t tid, struct traced_call *call);
/* At each exit, once `result` is set: gives the program its own arguments and the whole result. */
void restart_leave(pid_t tid, struct traced_call *call);

/* At the exit: rewinds the call if it is a wait that failed with EINTR. */
void restart_wait(pid_t tid, struct traced_call *call);
bool is_short_write(const struct traced_call *call);
/* At a signal that the program won't see: rewinds a short write, if that is where the thread is. */
void restart_write(pid_t tid, struct traced_call *call);
/* The interruption was real after all: lets a rewound call return. */
void restart_cancel(pid_t tid, struct traced_call *call);

#endif
