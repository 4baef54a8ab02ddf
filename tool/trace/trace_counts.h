/* Puts a traced thread's system calls on record, each with its stack, its thread and its region. */
#ifndef ARCTALLY_TOOL_TRACE_TRACE_COUNTS_H
#define ARCTALLY_TOOL_TRACE_TRACE_COUNTS_H

#include "tool/observe/looks.h"

/* A thread's latest call, until it is counted. */
struct counted_syscall {
    uint32_t origin, frame; /* in the record; the frame is NO_INDEX while profiling is off */
    uint64_t nanoseconds;
    bool has_returned, has_failed;
    bool is_runtimes;
};

/* Brings what is known of the thread's process up to date. */
void look_anew(struct outlook *outlook, struct thread *thread);
/* Gives the thread a life if it has none, and returns that in the region that it is in. */
uint32_t find_origin(struct outlook *outlook, struct thread *thread);
/* Notes who makes a call. The thread has stopped at its entry. */
void locate_syscall(struct outlook *outlook, struct thread *thread, struct cause call,
                    struct counted_syscall *counted);
/* Does nothing unless the call has returned. */
void count_syscall(struct outlook *outlook, struct counted_syscall *counted);

#endif
